//! `mix-fast` for long packets: LZ77 sequences, of some literals and then a match, in Huffman codes.
//!
//! A match mostly repeats the offset of the one before, which at first is that of the last packet.
//! Literals may be coded as their distance from the bytes at that offset.

mod huffman;
mod replica;
mod sequence;
mod stream;
mod window;

use super::history::MeanLength;
pub(super) use replica::{Earlier, LzReplica};
pub(super) use stream::LzStream;

/// Packets count as long from this mean length, and as short again below that.
const LONG: u32 = 96;
const SHORT: u32 = 56;
/// No packet counts as longer than this, so that a burst changes little.
const LONGEST_COUNTED: usize = 192;

/// Says whether packets are long enough for LZ77.
#[derive(Default)]
pub(super) struct LengthClass {
    counted: MeanLength,
    is_long: bool,
}

impl LengthClass {
    pub fn is_long_after(&mut self, length: usize) -> bool {
        self.counted.add(length.min(LONGEST_COUNTED));
        self.is_long = self.counted.get() >= if self.is_long { SHORT } else { LONG };
        self.is_long
    }
}

/// How far back a match is sure to be found, if that is to be about this many packets.
pub(super) fn reach(lengths: MeanLength, packets: usize) -> usize {
    let bytes = lengths.get() as usize * packets;
    bytes.next_power_of_two().clamp(16 << 10, 256 << 10)
}
