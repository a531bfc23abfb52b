//! A hand-off, a suspension, a new socket and a crash, with each server in a process of its own.

use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Command, Stdio};

use pgtp::net::Host;
use pgtp::transport::{CloseReason, Config, Event, PeerId, Target};

use crate::support::{KEY, ORDERED, config, ms};

const TEST: &str = "processes::a_client_is_handed_off_and_then_fails_over";
/// Makes this program a server. It holds the other server's target, or nothing.
const ROLE: &str = "PGTP_TEST_NEIGHBOUR";
const HAND_OFF_AT: u32 = 50;

fn quick() -> Config {
    config(|config| config.keepalive = ms(100))
}

/// Answers each message with the count so far, which a hand-off carries on.
fn serve(neighbour: Option<Target>, backup: Option<Target>) {
    let mut config = quick();
    config.backups.extend(backup.map(|backup| backup.server()));
    let mut host = Host::listen("127.0.0.1:0", config, KEY.clone()).unwrap();
    println!(
        "\n{}",
        host.target(host.local_addr().unwrap()).unwrap().reveal()
    );
    let mut count = 0u32;
    while let Some(event) = host.wait(Some(ms(60_000))).unwrap() {
        match (event, &neighbour) {
            (Event::Arrived { state, .. }, _) => {
                count = u32::from_be_bytes(state.try_into().unwrap())
            }
            (Event::Message { peer, data, .. }, _) => {
                host.send(peer, &[&data[..], &count.to_be_bytes()].concat(), ORDERED)
                    .unwrap();
                count += 1;
                if count == HAND_OFF_AT && neighbour.is_some() {
                    host.drain(peer).unwrap();
                }
            }
            (Event::Drained { peer }, Some(target)) => {
                host.hand_off(peer, target, &count.to_be_bytes()).unwrap()
            }
            _ => {}
        }
    }
}

struct Process {
    child: Child,
    target: Target,
    _output: Lines<BufReader<ChildStdout>>,
}

impl Process {
    fn start(neighbour: Option<&Self>, backup: Option<&Self>) -> Self {
        let text =
            |other: Option<&Self>| other.map(|other| other.target.reveal()).unwrap_or_default();
        let mut child = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", TEST, "--nocapture"])
            .env(ROLE, format!("{},{}", text(neighbour), text(backup)))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
        let target = output.find_map(|line| line.unwrap().parse().ok()).unwrap();
        Self {
            child,
            target,
            _output: output,
        }
    }

    #[cfg(target_os = "linux")]
    fn signal(&self, signal: i32) {
        let id = self.child.id() as libc::pid_t;
        // SAFETY: neither call is given any memory, and the id is that of our own child.
        unsafe {
            assert_eq!(libc::kill(id, signal), 0);
            // Its threads run on for a moment after the signal.
            if signal == libc::SIGSTOP {
                assert_eq!(libc::waitpid(id, std::ptr::null_mut(), libc::WUNTRACED), id);
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

struct Player {
    host: Host,
    peer: PeerId,
    sent: u32,
    answered: u32,
    events: Vec<Event>,
}

impl Player {
    fn send(&mut self, count: u32) {
        for _ in 0..count {
            self.host
                .send(self.peer, &self.sent.to_be_bytes(), ORDERED)
                .unwrap();
            self.sent += 1;
            self.listen();
        }
    }

    /// Each answer must hold the next number twice: as it was sent, and as the servers counted.
    fn listen(&mut self) {
        assert!(self.host.now() < ms(60_000), "{:?}", self.events);
        while let Some(event) = self.host.wait(Some(ms(2))).unwrap() {
            let Event::Message { data, .. } = event else {
                self.events.push(event);
                continue;
            };
            assert_eq!(data, self.answered.to_be_bytes().repeat(2));
            self.answered += 1;
        }
    }

    fn settle(&mut self) {
        while self.answered < self.sent {
            self.listen();
        }
    }
}

#[test]
fn a_client_is_handed_off_and_then_fails_over() {
    if let Some((neighbour, backup)) = std::env::var(ROLE).unwrap_or_default().split_once(',') {
        return serve(neighbour.parse().ok(), backup.parse().ok());
    }
    let backup = Process::start(None, None);
    let second = Process::start(None, Some(&backup));
    let first = Process::start(Some(&second), None);
    let server = first.target.server();
    let (host, peer) = Host::connect(server.address, quick(), server.key, b"").unwrap();
    let mut player = Player {
        host,
        peer,
        sent: 0,
        answered: 0,
        events: Vec::new(),
    };
    while player.events.is_empty() {
        player.send(1);
    }
    player.send(20);
    player.settle();
    let new = second.target.server().address;
    assert!(matches!(player.events[..], [Event::HandedOff { address, .. }] if address == new));

    #[cfg(target_os = "linux")]
    {
        second.signal(libc::SIGSTOP);
        player.send(50);
        assert_eq!(player.answered + 50, player.sent);
        second.signal(libc::SIGCONT);
    }
    player.host.rebind("127.0.0.1:0").unwrap();
    player.send(20);
    player.settle();

    // A restart tells the client without a wait for a timeout.
    drop(second);
    // Wine frees a port a moment after its process has ended.
    let mut restarted = loop {
        match Host::listen(new, quick(), KEY.clone()) {
            Ok(host) => break host,
            Err(_) => player.listen(),
        }
    };
    let unacknowledged = player.host.send(peer, b"lost", ORDERED).unwrap();
    while player.events.len() < 3 {
        assert!(restarted.poll().unwrap().is_none());
        player.listen();
    }
    let [_, Event::Closed { closed, .. }, Event::Connected { peer }] = &player.events[..] else {
        panic!("{:?}", player.events);
    };
    assert_eq!(
        (&closed.reason, &closed.unacknowledged[..]),
        (&CloseReason::Reset, &[unacknowledged][..])
    );
    assert_eq!(closed.successor, Some(*peer));
    (player.peer, player.sent, player.answered) = (*peer, 0, 0);
    player.send(5);
    player.settle();
}
