//! What a capture holds.

use std::collections::BTreeMap;
use std::time::Duration;

use super::copies::RepeatCounts;
use super::rhythm::Rhythm;
use super::sniff::Sniffer;
use super::{Endpoint, Protocol, Unread, Warning, recorder};

/// The payloads that went one way. Retransmissions and duplicates are not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// Datagrams or segments.
    pub packets: u64,
    /// Payload bytes on the wire.
    pub bytes: u64,
    /// Those of them that the capture holds: fewer under a short snap length.
    pub captured_bytes: u64,
}

impl Totals {
    /// Whether the mean lengths are within a factor of two.
    pub(super) fn has_lengths_like(self, other: Self) -> bool {
        let [one, other] = [self, other].map(|it| it.bytes / it.packets.max(1));
        is_near(one, other, 2)
    }
}

pub(super) fn is_near(one: u64, other: u64, factor: u64) -> bool {
    one.max(other) <= one.min(other).saturating_mul(factor)
}

/// One direction of one connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Flow {
    /// As in [`Packet::connection`](super::Packet::connection).
    pub connection: u64,
    /// UDP or TCP.
    pub protocol: Protocol,
    /// The sender.
    pub source: Endpoint,
    /// The receiver.
    pub destination: Endpoint,
    /// What it carried.
    pub totals: Totals,
    /// From the connection's first payload to its last, in either direction.
    pub duration: Duration,
    /// Whether [a model](super::generate) made it.
    pub generated: bool,
}

/// The same for both directions between two ends.
pub(super) type Key = (Protocol, Endpoint, Endpoint);

#[inline(always)]
pub(super) fn key(protocol: Protocol, [a, b]: [Endpoint; 2]) -> Key {
    if a.precedes(&b) {
        (protocol, a, b)
    } else {
        (protocol, b, a)
    }
}

/// Both directions between two ends.
#[derive(Clone, Debug)]
pub(super) struct Connection {
    pub number: u64,
    pub protocol: Protocol,
    /// The end that was seen first, then the other.
    pub ends: [Endpoint; 2],
    /// The end that a TCP handshake shows to be the server.
    pub listener: Option<u8>,
    /// What each end sent.
    pub sent: [Totals; 2],
    pub first: Duration,
    pub last: Duration,
    pub generated: bool,
    /// Whether its payloads are WebSocket messages.
    pub websocket: bool,
    /// Payloads that are longer than a link carries, and came in one piece.
    pub oversized: u64,
    /// The connection whose payloads it passes on.
    pub relayed_from: Option<u64>,
    pub rhythm: [Rhythm; 2],
    pub repeats: [RepeatCounts; 2],
    pub sniffer: Sniffer,
}

impl Connection {
    pub fn new(number: u64, protocol: Protocol, ends: [Endpoint; 2], generated: bool) -> Self {
        Self {
            number,
            protocol,
            ends,
            listener: None,
            sent: Default::default(),
            first: Duration::MAX,
            last: Duration::ZERO,
            generated,
            websocket: false,
            oversized: 0,
            relayed_from: None,
            rhythm: Default::default(),
            repeats: Default::default(),
            sniffer: Sniffer::default(),
        }
    }

    pub fn key(&self) -> Key {
        key(self.protocol, self.ends)
    }

    #[inline]
    pub fn is_recorded(&self) -> bool {
        self.ends.iter().any(|end| end.address == recorder::SERVER)
    }

    /// Whether a snap length cut next to nothing of it.
    pub fn is_whole(&self) -> bool {
        (self.sent.iter()).all(|sent| sent.captured_bytes >= sent.bytes - sent.bytes / 10)
    }

    /// The end that sent more bytes.
    pub fn busier(&self) -> usize {
        usize::from(self.sent[1].bytes > self.sent[0].bytes)
    }

    pub fn bytes(&self) -> u64 {
        self.sent[0].bytes + self.sent[1].bytes
    }

    pub fn packets(&self) -> u64 {
        self.sent[0].packets + self.sent[1].packets
    }

    fn flow(&self, sender: usize) -> Flow {
        Flow {
            connection: self.number,
            protocol: self.protocol,
            source: self.ends[sender],
            destination: self.ends[1 - sender],
            totals: self.sent[sender],
            duration: self.last.saturating_sub(self.first),
            generated: self.generated,
        }
    }
}

/// What [`read`](super::read) found.
#[derive(Clone, Debug)]
pub struct Summary {
    pub(super) frames: u64,
    /// Never empty. Those with payloads, the busiest first.
    pub(super) connections: Vec<Connection>,
    pub(super) skipped: BTreeMap<Unread, u64>,
    pub(super) warnings: Vec<Warning>,
}

impl Summary {
    /// The number of frames, with or without a payload.
    pub fn frames(&self) -> u64 {
        self.frames
    }

    /// The time of the first payload, since the Unix epoch.
    pub fn start(&self) -> Duration {
        let firsts = self.connections.iter().map(|connection| connection.first);
        firsts.min().unwrap_or_default()
    }

    /// Every flow with a payload. The busiest connection comes first, and its busier direction.
    pub fn flows(&self) -> impl Iterator<Item = Flow> {
        let both = self.connections.iter().flat_map(|connection| {
            let busier = connection.busier();
            [connection.flow(busier), connection.flow(1 - busier)]
        });
        both.filter(|flow| flow.totals.packets > 0)
    }

    /// The frames that held nothing to read, counted by kind. Those that were damaged, or seen
    /// twice, are in the warnings.
    #[doc(hidden)]
    pub fn skipped(&self) -> impl Iterator<Item = (Unread, u64)> {
        self.skipped.iter().map(|(&kind, &count)| (kind, count))
    }

    /// What was left out.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}
