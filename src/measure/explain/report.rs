//! What [`run`](super::run) finds.

use serde::Serialize;

use super::floats::Float;
use crate::codec::mix::Costs;

/// Where the compressed bytes of a workload go.
#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    pub packets: u64,
    /// Their payload bytes.
    pub bytes: u64,
    /// What `mix` makes of them: the bits of all offsets and the overhead, over eight.
    pub compressed_bytes: u64,
    /// The connections that they belong to.
    pub connections: usize,
    /// Whether they are a sample, because the captures were over a limit.
    pub sampled: bool,
    /// Whether they look encrypted or already compressed.
    pub opaque: bool,
    /// Whether their fields seem to start at any bit.
    pub bit_packed: bool,
    /// Mean bits a packet for the codec's header, the length and the rounding to whole bytes.
    pub overhead_bits: f64,
    /// Over packets of all kinds.
    pub offsets: Vec<Offset>,
    /// The one with the most compressed bytes first.
    pub kinds: Vec<Kind>,
    /// The one that was asked for, if there is such a packet.
    pub packet: Option<Packet>,
    /// What is likely to save most comes first.
    pub advice: Vec<Advice>,
}

impl Explanation {
    /// A kind's share of the output.
    pub fn share_of(&self, kind: &Kind) -> f64 {
        kind.compressed_bytes as f64 / self.compressed_bytes.max(1) as f64
    }
}

/// The cost of the byte at one offset.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Offset {
    /// From 0.
    pub offset: usize,
    /// The mean.
    pub bits: f64,
    /// How many packets or records have such a byte.
    pub count: u64,
}

/// Packets that are laid out alike.
#[derive(Clone, Debug, Serialize)]
pub struct Kind {
    /// What they have in common, such as `byte 0 is 0x07`.
    pub name: String,
    pub packets: u64,
    /// Their payload bytes.
    pub bytes: u64,
    /// What `mix` makes of them.
    pub compressed_bytes: u64,
    /// As in [`Explanation`].
    pub overhead_bits: f64,
    /// Up to the first record, or else to the end.
    pub offsets: Vec<Column>,
    /// What follows, if it repeats.
    pub records: Option<Records>,
    /// One from the middle of the capture.
    pub example: Packet,
    #[serde(skip)]
    pub(super) index: usize,
    /// Floats before the records, and in each.
    #[serde(skip)]
    pub(super) floats: [Vec<Float>; 2],
    /// If they are text, the share of the whole output that their digits take.
    #[serde(skip)]
    pub(super) digits: Option<f64>,
}

/// Records of one length, up to the end of a packet.
#[derive(Clone, Debug, Serialize)]
pub struct Records {
    /// The offset of the first.
    pub start: usize,
    /// The bytes of each.
    pub length: usize,
    /// From the start of each.
    pub offsets: Vec<Column>,
    /// The bytes that tell an entity, if the entities change their order.
    #[serde(skip)]
    pub(super) unsteady_id: Option<std::ops::Range<usize>>,
}

/// The byte at one offset of a kind or of its records.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Column {
    #[serde(flatten)]
    pub cost: Offset,
    /// Its share of the whole output.
    pub share: f64,
    /// How it behaves, if in a known way.
    pub mark: Option<Mark>,
}

/// How a byte changes from one packet to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    /// It does not.
    Constant,
    /// It is part of a number that goes up by a steady step.
    Counter,
    /// It is part of a number that moves a little.
    Smooth,
    /// When it changes, it costs nearly all its bits.
    Noise,
}

/// One packet, with the cost of each byte.
#[derive(Clone, Debug, Serialize)]
pub struct Packet {
    /// From 1, one connection after the other.
    pub number: u64,
    pub payload: Vec<u8>,
    /// What each cost.
    pub bits: Vec<f32>,
    /// What it was coded into.
    pub compressed_bytes: usize,
}

impl Packet {
    pub(super) fn new(number: u64, payload: &[u8], costs: &Costs<'_>) -> Self {
        Self {
            number,
            payload: payload.into(),
            bits: costs.bytes.into(),
            compressed_bytes: costs.wire.len(),
        }
    }
}

/// Something to change, or to leave as it is.
#[derive(Clone, Debug, Serialize)]
pub struct Advice {
    /// In sentences, with its figures.
    pub text: String,
    /// The share of the output that it is about.
    pub share: f64,
    /// The share of the output that the change saved, if it was tried on a sample of the capture.
    pub saving: Option<f64>,
}
