//! An endpoint's settings.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::crypto::random;
use super::time::{SECOND, Time, nanos};
use super::wire::{MAX_BACKUPS, MAX_OFFERS, Parameters};
use super::{Compression, Delivery, Error, History, PeerId, Server, SharedSecret};
use crate::codec::Direction;
use crate::power;

/// The longest datagram that any endpoint takes.
pub(crate) const MAX_DATAGRAM: usize = 9000;
const MIB: usize = 1 << 20;

/// Who gets a connection to a server.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Admission {
    /// Each client raises [`Event::Request`](super::Event::Request), and waits for the verdict.
    #[default]
    Ask,
    /// Every client, whatever its token. A sealed client connects one round trip sooner.
    Everyone,
}

/// Sees every message that is sent or delivered, except secret ones.
pub trait Tap: Send + Sync {
    /// Called on the endpoint's thread, with the endpoint's time.
    fn message(
        &self,
        peer: PeerId,
        direction: Direction,
        time: Duration,
        delivery: Delivery,
        data: &[u8],
    );

    /// Hears the server's port before any message, if the endpoint knows it.
    fn server_port(&self, _port: u16) {}
}

impl fmt::Debug for dyn Tap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Tap")
    }
}

/// An endpoint's settings. The default is safe for a public server: it adapts to the path, bounds what
/// each peer and all peers can cost, and lets no message's size reveal another's content.
///
/// Most games only call [`compress`](Self::compress) and [`with_history`](Self::with_history). The two
/// ends need not agree: each tells the other its limits, and the sender keeps to them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// The codecs to use, the favourite first; a client offers at most 7. [`Compression`] says which
    /// is chosen. Default: none.
    pub compression: Vec<Compression>,
    /// The messages that a codec may compress against earlier ones, if the peer names them too. See
    /// [`with_history`](Self::with_history). Default: none.
    pub history: History,
    /// Only ends that hold the same secret connect. It needs sealing. Default: none.
    pub shared_secret: Option<SharedSecret>,
    /// Records the plain messages, for training. Default: none.
    pub tap: Option<Arc<dyn Tap>>,
    /// How many ordered channels the peer may send on, from 1 to 64, each for reliable and for
    /// unreliable messages. One costs memory only once used, its `stream` codec above all.
    /// Default: 1.
    pub channels: u8,
    /// The time between probes, which measure RTT and loss and keep NAT bindings. Default: 5 s.
    pub keepalive: Duration,
    /// The longest outage that a connection survives; at least twice `keepalive`. One may begin just
    /// before a probe, so the silence that breaks it is up to `keepalive` and 1.5 s longer.
    /// Default: 20 s.
    pub timeout: Duration,
    /// Client: lets the radio sleep when the game allows. Default: none, so it stays on.
    pub power: Option<power::Settings>,
    /// Server: who gets a connection. Default: the game is asked.
    pub admission: Admission,
    /// Server: where clients go if this one fails, in order; at most 4. It needs sealing.
    /// Default: none.
    pub backups: Vec<Server>,
    /// Bounds on memory and time, which few games need to change.
    pub limits: Limits,
    /// Details of the protocol, which few games need to change.
    pub tuning: Tuning,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            compression: Vec::new(),
            history: History::NONE,
            shared_secret: None,
            tap: None,
            channels: 1,
            keepalive: Duration::from_secs(5),
            timeout: Duration::from_secs(20),
            power: None,
            admission: Admission::Ask,
            backups: Vec::new(),
            limits: Limits::default(),
            tuning: Tuning::default(),
        }
    }
}

/// What peers may cost this end, in memory and in time. The defaults are safe for a public server.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// Server: the most connections at once. Default: 16,384.
    pub max_connections: usize,
    /// Server: the most handshakes a second. A tenth of it is open to addresses that have shown no
    /// cookie, and a tenth to any one address. Default: 1,000.
    pub handshake_rate: u32,
    /// The longest message that the peer may send. Default: 16 MiB.
    pub max_message: usize,
    /// The bytes that may wait to be sent or acknowledged, per connection. Past it, a channel
    /// that holds under 64 KiB can still send. Default: 32 MiB.
    pub send_queue: usize,
    /// The same for all connections together. Past half of it, each may take only a part of what
    /// is left. Default: 512 MiB.
    pub total_send_queue: usize,
    /// The bytes that the peer may have on their way, and so the most that reassembly holds for
    /// it. From `max_message` to 1 GiB. Default: 32 MiB.
    pub receive_budget: usize,
    /// The bytes that reassembly holds for all peers together. Past it, the peer that has held
    /// more than an even share for longest is closed. Default: 512 MiB.
    pub total_receive_budget: usize,
    /// The bytes of one peer's messages that may lie unread. At half of it the peer is asked to
    /// wait, and past it its records are treated as lost. Default: 4 MiB.
    pub max_unread: usize,
    /// The bytes a second that this end decompresses for one peer, from 16 KiB to 1 GiB. A message
    /// counts as at least 32. The peer sends the rest raw. Default: 1 MiB.
    pub decompression_rate: usize,
    /// The bytes a second that a server decompresses, and again that it compresses, for all peers'
    /// heavy traffic together; a client does four times as much. One call does 8 ms' worth, or a
    /// tick's if it is polled less often.
    /// The rest waits its turn to be decoded, or is sent raw. With a
    /// [stopwatch](super::Endpoint::set_stopwatch), each 50 ns counts as a byte, so the default is a
    /// sixth of a core each way. From 64 KiB to 1 GiB. Default: 3 MiB.
    pub coding_rate: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_connections: 16_384,
            handshake_rate: 1000,
            max_message: 16 * MIB,
            send_queue: 32 * MIB,
            total_send_queue: 512 * MIB,
            receive_budget: 32 * MIB,
            total_receive_budget: 512 * MIB,
            max_unread: 4 * MIB,
            decompression_rate: MIB,
            coding_rate: 3 * MIB,
        }
    }
}

/// How the protocol trades bytes against delay. The defaults suit games on the internet.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuning {
    /// The longest UDP payload, from 512 to 9000. If the path carries less, down to 548, that is
    /// found out. Default: 1232, which fits a 1280-byte path.
    pub max_datagram: usize,
    /// The most messages in one datagram; 1 turns bundling off. Default: as many as fit.
    pub max_bundle: usize,
    /// The unacknowledged bytes on each reliable channel, from 1 KiB to 16 MiB. Default: 128 KiB.
    pub window: usize,
    /// How long an acknowledgement waits for a datagram to ride on, up to 1 s. Default: 150 ms.
    pub ack_delay: Duration,
    /// Whether small reliable messages are repeated ahead of need on a lossy path. Default: yes.
    pub redundancy: bool,
    /// Whether this end keeps to the rate that the path can carry. Turn it off only on a network of
    /// your own. Default: yes.
    pub congestion_control: bool,
    /// How long OPEN is retried, and how long a server waits for the proof. A hand-off gets at
    /// least `timeout`. Default: 10 s.
    pub connect_timeout: Duration,
    /// How long the server's game may take to accept or refuse. Default: 60 s.
    pub admission_timeout: Duration,
    /// Where this end's sequence numbers start, for repeatable runs. Default: at random.
    #[doc(hidden)]
    pub first_number: Option<u32>,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            max_datagram: 1232,
            max_bundle: usize::MAX,
            window: 128 << 10,
            ack_delay: Duration::from_millis(150),
            redundancy: true,
            congestion_control: true,
            connect_timeout: Duration::from_secs(10),
            admission_timeout: Duration::from_secs(60),
            first_number: None,
        }
    }
}

impl Config {
    /// Adds a codec, after those already added.
    #[must_use]
    pub fn compress(mut self, compression: Compression) -> Self {
        self.compression.push(compression);
        self
    }

    /// Lets the codec compress messages of this delivery and channel against earlier ones, which
    /// saves most of the bytes. Call it at both ends.
    ///
    /// A message's size then shows whether it repeats an earlier one. So use it for the game's
    /// state, and not where a player's text travels with a secret, as in chat.
    #[must_use]
    pub fn with_history(mut self, delivery: Delivery) -> Self {
        self.history = self.history.with(delivery);
        self
    }

    /// Sets the [`tap`](Self::tap).
    #[must_use]
    pub fn record(mut self, tap: Arc<dyn Tap>) -> Self {
        self.tap = Some(tap);
        self
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        for backup in &self.backups {
            backup.key.check()?;
        }
        let Self { limits, tuning, .. } = self;
        let datagrams = usize::from(Parameters::MIN_DATAGRAM)..=MAX_DATAGRAM;
        let rule = if !(1..=Parameters::MAX_CHANNELS).contains(&self.channels) {
            "channels must be from 1 to 64"
        } else if !datagrams.contains(&tuning.max_datagram) {
            "max_datagram must be from 512 to 9000"
        } else if tuning.max_bundle == 0 {
            "max_bundle must be at least 1"
        } else if !(limits.max_message..=1024 * MIB).contains(&limits.receive_budget) {
            "receive_budget must be from max_message to 1 GiB"
        } else if limits.max_unread == 0 {
            "max_unread must be at least 1"
        } else if !(1024..=16 * MIB).contains(&tuning.window) {
            "window must be from 1 KiB to 16 MiB"
        } else if !(16 << 10..=1024 * MIB).contains(&limits.decompression_rate) {
            "decompression_rate must be from 16 KiB to 1 GiB"
        } else if !(64 << 10..=1024 * MIB).contains(&limits.coding_rate) {
            "coding_rate must be from 64 KiB to 1 GiB"
        } else if tuning.ack_delay > Duration::from_secs(1) {
            "ack_delay must be at most 1 s"
        } else if self.keepalive < Duration::from_millis(10) {
            "keepalive must be at least 10 ms"
        } else if self.timeout / 2 < self.keepalive {
            "timeout must be at least twice keepalive"
        } else if limits.handshake_rate < 10 {
            "handshake_rate must be at least 10"
        } else if self.backups.len() > MAX_BACKUPS {
            "a server names at most 4 backups"
        } else {
            return Ok(());
        };
        Err(Error::Config(rule))
    }

    pub(crate) fn check_for_client(&self) -> Result<(), Error> {
        // One place is kept for the fallback.
        (self.compression.len() < MAX_OFFERS)
            .then_some(())
            .ok_or(Error::Config("a client offers at most 7 codecs"))
    }

    pub(crate) fn check_for_plain(&self) -> Result<(), Error> {
        (self.shared_secret.is_none() && self.backups.is_empty())
            .then_some(())
            .ok_or(Error::Config("a shared secret and backups need sealing"))
    }

    /// The silence after which a connection is broken: the outage, the wait for a probe before it,
    /// and the wait for one after it and for its answer.
    pub(crate) fn silence_limit(&self) -> Time {
        let keepalive = nanos(self.keepalive);
        nanos(self.timeout) + keepalive + keepalive.min(SECOND) * 3 / 2
    }

    /// How long a handshake may take. A hand-off's must outlast what a connection would.
    pub(crate) fn handshake_time(&self, hands_off: bool) -> Time {
        nanos(self.tuning.connect_timeout).max(if hands_off { self.silence_limit() } else { 0 })
    }

    /// The parameters for one more connection. `check` has made sure that they fit.
    pub(crate) fn parameters(&self) -> Parameters {
        Parameters {
            first_number: self
                .tuning
                .first_number
                .unwrap_or_else(|| u32::from_be_bytes(random())),
            max_datagram: self.tuning.max_datagram as u16,
            channels: self.channels,
            ack_delay_ms: self.tuning.ack_delay.as_micros().div_ceil(1000) as u16,
            max_message: self.limits.max_message as u32,
            receive_budget: self.limits.receive_budget as u32,
            window: self.tuning.window as u32,
            decompression_rate: self.limits.decompression_rate as u32,
            history: self.history,
        }
    }
}
