//! The secret, the key, the models and the recording.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use pgtp::codec::Direction;
use pgtp::codec::mix::{Level, Mix, Model};
use pgtp::net;
use pgtp::traffic::{Recorder, RecorderConfig};
use pgtp::transport::{Compression, SecretKey, SharedSecret};

use crate::claims::{Use, claim};
use crate::output::{note, warning};
use crate::{interrupt, model};

fn read<T>(path: &Path, parse: fn(PathBuf) -> io::Result<T>) -> Result<T> {
    let read = claim(path, Use::Input).and_then(|_| Ok(parse(path.into())?));
    read.with_context(|| format!("cannot read {}", path.display()))
}

pub fn client_secret(path: &Path) -> Result<SharedSecret> {
    if !path.exists() {
        let name = path.display();
        bail!("there is no {name}; copy the server's secret file there, or name it with --secret");
    }
    read(path, net::read_secret)
}

/// Makes the file if there is none.
pub fn server_secret(path: &Path) -> Result<SharedSecret> {
    if !path.exists() {
        let name = path.display();
        let uninterrupted = interrupt::unfinished();
        net::write_secret(path, &SharedSecret::generate())
            .with_context(|| format!("cannot write {name}"))?;
        drop(uninterrupted);
        note!("wrote a new secret to {name}; give each client a copy");
    }
    read(path, net::read_secret)
}

/// Without a named file, clients know the server by the secret alone. Its key is kept all the same:
/// after a restart, only the same key can tell them that their flows are gone.
pub fn key(named: Option<&Path>, secret: &Path) -> Result<SecretKey> {
    if let Some(path) = named {
        return read(path, net::read_key);
    }
    let mut path = secret.as_os_str().to_owned();
    path.push(".key");
    let path = Path::new(&path);
    if !path.exists() {
        let (key, _uninterrupted) = (SecretKey::generate(), interrupt::unfinished());
        if let Err(error) = net::write_key(path, &key) {
            let name = path.display();
            let cost = "players will wait for --timeout after a crash";
            warning!("cannot write {name}: {error}; without it or --key, {cost}");
            return Ok(key);
        }
    }
    read(path, net::read_key)
}

pub fn codecs(models: &[PathBuf]) -> Result<Vec<Compression>> {
    if models.is_empty() {
        return Ok(vec![Compression::mix()]);
    }
    let load = |path: &PathBuf| Ok(compression(&model::load(path)?));
    models.iter().map(load).collect()
}

/// Without history, a packet's own start is all that there is to learn from.
fn compression(model: &Model) -> Compression {
    let [down, up] = Direction::ALL.map(|direction| {
        Box::new(Mix::trained(Level::Default, model, direction).learning_within_packets())
    });
    Compression::trained(down, up)
}

pub fn start_recording(path: &Path) -> Result<Recorder> {
    let failure = || format!("cannot write {}", path.display());
    claim(path, Use::Output).with_context(failure)?;
    // A limit on the size of files must end the recording, and not the game.
    #[cfg(unix)]
    // SAFETY: ignoring a signal installs no code.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
    match Recorder::create(path, RecorderConfig::default()) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            let name = path.display();
            bail!("{name} exists, and a recording is never overwritten; name another file")
        }
        created => created.with_context(failure),
    }
}

pub fn finish_recording(recorder: Recorder, path: &Path) -> Result<()> {
    let name = path.display();
    let recorded = recorder.finish();
    let recorded = recorded.with_context(|| format!("cannot write {name}"))?;
    let missed = recorded.dropped + recorded.over_cap;
    if missed > 0 {
        let why = "the file reached 1 GiB, or the disk fell behind";
        warning!("{name} lacks {missed} packets: {why}");
    }
    if recorded.messages == 0 {
        // An empty file would only block the next try.
        note!("there was nothing to record");
        return std::fs::remove_file(path).with_context(|| format!("cannot remove {name}"));
    }
    let count = recorded.messages;
    note!("recorded {count} packets in {name}");
    Ok(())
}
