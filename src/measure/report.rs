//! The results.

use serde::Serialize;

use crate::codec::{Direction, Mode};
use crate::traffic::Histogram;

/// The least length in each size class: 1-10, 11-20, 21-100, and 101 bytes or more.
pub const SIZE_CLASSES: [usize; 4] = [1, 11, 21, 101];

pub(super) fn class_of(length: usize) -> usize {
    SIZE_CLASSES[1..].partition_point(|&least| least <= length)
}

/// A connection's life is cut after 1 packet, 2, 4, 8 and so on, and the last stage is open.
pub(super) const STAGES: usize = 28;

/// For a packet's place in its connection, from 0.
pub(super) fn stage_of(place: usize) -> usize {
    ((usize::BITS - place.leading_zeros()) as usize).min(STAGES - 1)
}

/// The packets at one age of their connections.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Stage {
    /// The place in its connection of the first packet, from 1.
    pub from: u64,
    /// That of the last.
    pub to: u64,
    /// Their number and bytes, over all connections.
    #[serde(flatten)]
    pub total: Class,
}

/// The packets of one size class or [`Stage`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Class {
    /// How many there are.
    pub packets: u64,
    /// Their bytes before compression.
    pub raw: u64,
    /// Their bytes after it.
    pub bytes: u64,
}

impl Class {
    pub(super) fn add(&mut self, other: Self) {
        self.packets += other.packets;
        self.raw += other.raw;
        self.bytes += other.bytes;
    }

    /// Output bytes over input bytes, if there are any packets.
    pub fn ratio(&self) -> Option<f64> {
        (self.raw > 0).then(|| self.bytes as f64 / self.raw as f64)
    }
}

/// One codec in one mode.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// The [`Contender`](super::Contender)'s name.
    pub name: String,
    /// The mode that it ran in.
    pub mode: Mode,
    /// Whether it had a model or a dictionary.
    pub trained: bool,
    /// The name of its model, if that came from a file.
    pub model: Option<String>,
    /// Whether it is one of the general-purpose compressors.
    pub peer: bool,
    /// The bytes of every packet sent, lost or not.
    pub bytes: u64,
    /// Output bytes over input bytes.
    pub ratio: f64,
    /// Mean nanoseconds to encode a packet and take in its acks.
    pub encode_ns: f64,
    /// Mean nanoseconds to decode a packet that arrived, or 0 if none did.
    pub decode_ns: f64,
    /// Heap bytes of one more warm connection in one direction: the larger of the next two. It is
    /// 0 in `datagram` mode, where one encoder serves all, and `None` where it cannot be measured.
    pub memory: Option<u64>,
    /// The encoder's heap bytes.
    pub encoder_memory: Option<u64>,
    /// The decoder's heap bytes.
    pub decoder_memory: Option<u64>,
    /// Packets that the path lost.
    pub lost: u64,
    /// Packets that arrived, and that the decoder refused.
    pub refused: u64,
    /// The figures for each of the [`SIZE_CLASSES`].
    pub classes: [Class; 4],
    /// The figures over the life of a connection. Each stage is twice as long as the last.
    pub life: Vec<Stage>,
}

/// What [`compare`](super::compare) found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The packets measured.
    pub packets: u64,
    /// Their payload bytes.
    pub bytes: u64,
    /// The IP and UDP or TCP header bytes that they travelled with.
    pub header_bytes: u64,
    /// The connections that they belong to.
    pub connections: usize,
    /// Whether they are a sample, because the captures were over a limit.
    pub sampled: bool,
    /// Whether they look encrypted or already compressed.
    pub opaque: bool,
    /// Whether their fields seem to start at any bit, and not at whole bytes.
    pub bit_packed: bool,
    /// Which way they went.
    pub direction: Direction,
    /// The mode that was asked for.
    pub mode: Mode,
    /// The share of packets and of acks that the path loses.
    pub loss: f64,
    /// The path's round-trip time.
    pub rtt_ms: f64,
    /// Never empty. Among rows of one name, the mode that was asked for comes first, and within a
    /// mode the trained rows.
    pub codecs: Vec<Row>,
    /// The contenders that have no mode to run in here.
    pub skipped: Vec<String>,
    /// The payloads' lengths.
    pub lengths: Histogram,
}

impl Report {
    /// The row with the fewest bytes.
    pub fn best(&self) -> Option<&Row> {
        self.codecs.iter().min_by_key(|row| row.bytes)
    }

    /// The peer with the fewest bytes.
    pub fn best_peer(&self) -> Option<&Row> {
        let peers = self.codecs.iter().filter(|row| row.peer);
        peers.min_by_key(|row| row.bytes)
    }

    /// The row that a game would ship, to hold against a threshold: the smallest, among those of
    /// `mix` if it ran, and among the trained ones if there are any. So neither a slower level nor
    /// an untrained codec hides that a model has gone stale.
    pub fn shipped(&self) -> Option<&Row> {
        self.codecs
            .iter()
            .min_by_key(|row| (row.name != "mix", !row.trained, row.bytes))
    }

    /// The share of bytes on the wire that a row saves, once IP and UDP or TCP headers are counted.
    pub fn wire_saving(&self, row: &Row) -> f64 {
        1.0 - (row.bytes + self.header_bytes) as f64 / (self.bytes + self.header_bytes) as f64
    }
}
