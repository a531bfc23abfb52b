//! Writes a game's plain messages as a capture.

mod frame;
mod label;
mod queue;
mod writer;

use std::hash::BuildHasher;
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use foldhash::quality::FixedState;

pub(super) use self::frame::SERVER;
pub use self::label::{Channel, Label};
use self::queue::{QUEUED_OVERHEAD, Queued, Shared};
use crate::codec::{Direction, MAX_PACKET};

/// The server's port, if the game names none.
const DEFAULT_PORT: u16 = 7700;
const FILE_HEADER: u64 = 24;
const RECORD_HEADER: usize = 16;

/// What a [`Recorder`] keeps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RecorderConfig {
    /// The share of connections to record, from 0 to 1. Each is recorded whole or not at all, by a
    /// hash of its number. Default: 1.
    pub sample: f64,
    /// Recording stops for good at the first message that would take the file past this many
    /// bytes. Default: 1 GiB.
    pub max_file_bytes: u64,
    /// Memory for messages that wait for the disk. Past it they are dropped. Default: 32 MiB.
    pub max_queued_bytes: usize,
}

impl Default for RecorderConfig {
    fn default() -> Self {
        Self {
            sample: 1.0,
            max_file_bytes: 1 << 30,
            max_queued_bytes: 32 << 20,
        }
    }
}

/// What became of the messages of the sampled connections.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recorded {
    /// Written, or waiting to be.
    pub messages: u64,
    /// Dropped because the disk fell behind or failed.
    pub dropped: u64,
    /// Dropped because the file is at its cap.
    pub over_cap: u64,
    /// Dropped because they are longer than [`MAX_PACKET`].
    pub too_long: u64,
}

/// Records messages before they are encrypted, as a pcap file that every `pgtp` command reads.
///
/// [`record`](Self::record) only copies the message to a queue, and may be called from many
/// threads. A thread of the recorder's own writes the file. Dropping the recorder waits for that
/// thread; [`finish`](Self::finish) also says how it went.
///
/// ```
/// use pgtp::codec::Direction;
/// use pgtp::traffic::{Channel, Label, Recorder, RecorderConfig};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("match.pcap");
/// let recorder = Recorder::create(path, RecorderConfig::default())?;
/// recorder.set_port(28785);
/// recorder.record(7, Direction::Down, b"snapshot");
/// let chat = Label::new(7).channel(Channel::ReliableOrdered(0));
/// recorder.record(chat, Direction::Down, b"welcome");
/// assert_eq!(recorder.finish()?.messages, 2);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Recorder {
    config: RecorderConfig,
    started: Instant,
    port: OnceLock<u16>,
    shared: Arc<Shared>,
    writer: Option<(Sender<Queued>, JoinHandle<()>)>,
}

impl Recorder {
    /// Records to a new file, which only its owner can read. An existing file is an error.
    pub fn create(path: impl AsRef<Path>, config: RecorderConfig) -> io::Result<Self> {
        config.check()?;
        Self::new(crate::common::create_private(path.as_ref())?, config)
    }

    /// Records to any writer.
    pub fn new(output: impl Write + Send + 'static, config: RecorderConfig) -> io::Result<Self> {
        config.check()?;
        let shared = Arc::new(Shared {
            file_bytes: FILE_HEADER.into(),
            ..Shared::default()
        });
        let (sender, queue) = mpsc::channel();
        let (state, started) = (Arc::clone(&shared), Instant::now());
        let thread = thread::Builder::new()
            .name("pgtp-recorder".into())
            .spawn(move || {
                if let Err(error) = writer::write_all(output, &queue, &state, started) {
                    state.error.get_or_init(|| error);
                }
            })?;
        Ok(Self {
            config,
            started,
            port: OnceLock::new(),
            shared,
            writer: Some((sender, thread)),
        })
    }

    /// Names the game server's port, so that `--port` finds it in the file. Only the first call
    /// counts. A host that records makes it itself. Default: 7700.
    pub fn set_port(&self, port: u16) {
        self.port.get_or_init(|| port);
    }

    /// Whether this connection is among those sampled.
    pub fn samples(&self, connection: u64) -> bool {
        let hash = FixedState::default().hash_one(connection);
        ((hash >> 32) as f64) < self.config.sample * (1u64 << 32) as f64
    }

    /// Queues a message, or counts it as dropped. It never waits. The label is at least a
    /// connection number that no other in the file has.
    pub fn record(&self, label: impl Into<Label>, direction: Direction, payload: &[u8]) {
        self.record_at(label, direction, self.started.elapsed(), payload);
    }

    /// The same at the game's own time since the start, for a simulation or a demo that does not
    /// run in real time. `acked` mode is trained and measured by these times.
    pub fn record_at(
        &self,
        label: impl Into<Label>,
        direction: Direction,
        time: Duration,
        payload: &[u8],
    ) {
        let label = label.into();
        if self.samples(label.connection) {
            self.enqueue(label, direction, time, payload)
                .fetch_add(1, Relaxed);
        }
    }

    /// Returns the counter for what became of the message.
    fn enqueue(
        &self,
        label: Label,
        direction: Direction,
        time: Duration,
        payload: &[u8],
    ) -> &AtomicU64 {
        let (config, shared) = (&self.config, &self.shared);
        if payload.len() > MAX_PACKET {
            return &shared.too_long;
        }
        let memory = payload.len() + QUEUED_OVERHEAD;
        let reserve =
            |queued: usize| Some(queued + memory).filter(|&q| q <= config.max_queued_bytes);
        if shared
            .queued_bytes
            .fetch_update(Relaxed, Relaxed, reserve)
            .is_err()
        {
            return &shared.dropped;
        }
        let size = (RECORD_HEADER + frame::length(payload.len())) as u64;
        if shared.file_bytes.fetch_add(size, Relaxed) + size > config.max_file_bytes {
            shared.queued_bytes.fetch_sub(memory, Relaxed);
            return &shared.over_cap;
        }
        let queued = Queued {
            time,
            connection: label.connection,
            port: (label.port.or(self.port.get().copied())).unwrap_or(DEFAULT_PORT),
            channel: label.channel,
            direction,
            payload: payload.into(),
        };
        match self.writer.as_ref().map(|(sender, _)| sender.send(queued)) {
            Some(Ok(())) => &shared.messages,
            _ => &shared.dropped,
        }
    }

    /// The counts so far.
    pub fn recorded(&self) -> Recorded {
        Recorded {
            messages: self.shared.messages.load(Relaxed),
            dropped: self.shared.dropped.load(Relaxed),
            over_cap: self.shared.over_cap.load(Relaxed),
            too_long: self.shared.too_long.load(Relaxed),
        }
    }

    /// The error that stopped the recording, if one has.
    pub fn error(&self) -> Option<&io::Error> {
        self.shared.error.get()
    }

    /// Waits until all that is queued has been written.
    pub fn finish(mut self) -> io::Result<Recorded> {
        self.stop();
        match self.error() {
            Some(error) => Err(io::Error::new(error.kind(), error.to_string())),
            None => Ok(self.recorded()),
        }
    }

    fn stop(&mut self) {
        let Some((sender, writer)) = self.writer.take() else {
            return;
        };
        drop(sender);
        writer.thread().unpark();
        if writer.join().is_err() {
            self.shared
                .error
                .get_or_init(|| io::Error::other("the recorder's output panicked"));
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.stop();
    }
}

impl RecorderConfig {
    fn check(&self) -> io::Result<()> {
        let problem = match self {
            _ if !(0.0..=1.0).contains(&self.sample) => "`sample` must be from 0 to 1",
            _ if self.max_file_bytes < FILE_HEADER => "`max_file_bytes` is less than a pcap header",
            _ => return Ok(()),
        };
        Err(io::Error::new(io::ErrorKind::InvalidInput, problem))
    }
}
