//! The two processes.

use std::io::{BufRead, BufReader, Lines};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

/// Only a hang takes this long. The ends run on the real clock, so a test may wait for one of their
/// timers to run out, but never needs to be quicker than one.
pub const HANG: Duration = Duration::from_secs(60);

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < HANG, "never happened: {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

/// Runs the cases side by side, since they mostly wait.
pub fn for_each<T: Send>(cases: impl IntoIterator<Item = T>, check: impl Fn(T) + Sync) {
    thread::scope(|scope| {
        for case in cases {
            scope.spawn(|| check(case));
        }
    });
}

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, line: &str) -> Command {
        // `.ci/windows` names another platform's program for either end.
        let other = match line.split(' ').nth(1) {
            Some("serve") => env::var("PGTP_TEST_SERVER").ok(),
            Some("connect") => env::var("PGTP_TEST_CLIENT").ok(),
            _ => None,
        };
        let mut command = Command::new(other.as_deref().unwrap_or(env!("CARGO_BIN_EXE_pgtp")));
        command.args(line.split_whitespace());
        command.current_dir(self.0.path());
        command
    }

    /// Runs a command that must succeed, and returns its output.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        assert!(output.status.success(), "{line}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    pub fn fails(&self, line: &str, saying: &str) {
        let mut end = self.spawn(line);
        assert!(!end.succeeds(), "{line}");
        end.says(saying);
    }

    pub fn spawn(&self, line: &str) -> End {
        Self::launch(self.command(line))
    }

    /// As [`start`](Self::start), for an end whose files cannot pass 64 blocks.
    pub fn start_with_little_room(&self, line: &str) -> End {
        let mut command = Command::new("sh");
        let script = format!("ulimit -f 64; exec \"$0\" tunnel {line} --json");
        command.args(["-c", &script, env!("CARGO_BIN_EXE_pgtp")]);
        command.current_dir(self.0.path());
        let mut end = Self::launch(command);
        end.layout = end.next_line();
        end
    }

    fn launch(mut command: Command) -> End {
        let log = NamedTempFile::new().unwrap();
        command.stdout(Stdio::piped()).stderr(log.reopen().unwrap());
        let mut child = command.spawn().unwrap();
        End {
            lines: BufReader::new(child.stdout.take().unwrap()).lines(),
            child,
            log,
            layout: Value::Null,
        }
    }

    /// Returns once the end listens.
    pub fn start(&self, line: &str) -> End {
        let mut end = self.spawn(&format!("tunnel {line} --json"));
        end.layout = end.next_line();
        end
    }

    pub fn serve(&self, options: &str) -> End {
        self.start(&format!("serve --listen 127.0.0.1:0 {options}"))
    }

    /// Listens for both protocols. Unless the options say, a slow handshake drops no datagram.
    pub fn connect(&self, server: SocketAddr, options: &str) -> End {
        let lifetime = if options.contains("--lifetime") {
            ""
        } else {
            "--lifetime 1m"
        };
        self.start(&format!(
            "connect {server} --udp 0 --tcp 0 {lifetime} {options}"
        ))
    }

    /// A server with `target`, and a client. Both get `options`.
    pub fn pair(&self, target: &str, options: &str) -> [End; 2] {
        let server = self.serve(&format!("{target} {options}"));
        let client = self.connect(server.address("server"), options);
        [server, client]
    }
}

/// It is killed when dropped.
pub struct End {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    log: NamedTempFile,
    layout: Value,
}

impl End {
    pub fn address(&self, name: &str) -> SocketAddr {
        self.layout[name].as_str().unwrap().parse().unwrap()
    }

    pub fn addresses(&self, name: &str) -> Vec<SocketAddr> {
        serde_json::from_value(self.layout[name].clone()).unwrap()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    #[track_caller]
    pub fn says(&self, text: &str) {
        eventually(&format!("{text:?} after {:?}", self.log()), || {
            self.log().contains(text)
        });
    }

    pub fn next_line(&mut self) -> Value {
        let line = self.lines.next();
        let line = line.unwrap_or_else(|| panic!("it ended: {}", self.log()));
        serde_json::from_str(&line.unwrap()).unwrap()
    }

    /// Waits until so many flows have been opened, and all have ended.
    #[track_caller]
    pub fn settles_after(&mut self, flows: u64) {
        eventually("all flows end", || {
            let totals = self.next_line();
            totals["flows"] == 0 && totals["all_flows"] == flows
        });
    }

    pub fn signal(&self, name: &str) {
        let line = format!("kill -{name} {}", self.child.id());
        let sent = Command::new("sh").args(["-c", &line]).status();
        assert!(sent.unwrap().success());
    }

    /// Waits for its end.
    pub fn succeeds(&mut self) -> bool {
        eventually("it ends", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().success()
    }

    /// Stops it as Ctrl-C does, and returns all that it has yet to print.
    pub fn interrupt(&mut self) -> Vec<String> {
        self.signal("INT");
        assert!(self.succeeds(), "{}", self.log());
        self.lines.by_ref().map(Result::unwrap).collect()
    }

    /// Stops it, and returns its last totals.
    pub fn stop(&mut self) -> Value {
        serde_json::from_str(self.interrupt().last().unwrap()).unwrap()
    }

    /// The most memory that it has held, in bytes.
    #[cfg(target_os = "linux")]
    pub fn peak_memory(&self) -> usize {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let mut words = status.split_whitespace().skip_while(|&it| it != "VmHWM:");
        words.nth(1).unwrap().parse::<usize>().unwrap() << 10
    }
}

impl Drop for End {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        if thread::panicking() {
            eprintln!("{}", self.log());
        }
    }
}
