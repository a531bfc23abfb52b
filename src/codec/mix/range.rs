//! A range coder for short packets: it ends on the fewest bytes that, padded with zeros, land in
//! the final interval.
//!
//! The likeliest symbol always has the lowest interval, so the likeliest packet takes no bytes.

use std::hint::select_unpredictable as select;

/// The first byte of a packet that is sent as it is. The range coder never starts with it.
pub(super) const RAW: u8 = 0xFF;
const FULL_RANGE: u64 = (RAW as u64) << 56;
/// Bytes that move at once when the range has grown too narrow.
const WORD: usize = 4;

/// One side of the coder, so that a model is written once for both.
pub(super) trait Coder {
    /// Codes a bit that is set with a probability of `set / 65536`, which is above 0. Only an
    /// encoder reads `bit`.
    fn bit(&mut self, set: u16, bit: bool) -> bool;
}

/// How symbols share the numbers below 65536.
pub(super) trait Odds {
    fn interval(&self, symbol: u8) -> Interval;

    /// The last symbol whose interval starts at or before `point`.
    fn symbol_at(&self, point: u16) -> u8;
}

/// A symbol's part of 65536.
#[derive(Clone, Copy, Default)]
pub(super) struct Interval {
    pub start: u16,
    pub width: u16,
}

impl Interval {
    #[inline(always)]
    fn of_bit(set: u16, bit: bool) -> Self {
        let width = select(bit, set, set.wrapping_neg());
        Self {
            start: select(bit == (set >= 1 << 15), 0, width.wrapping_neg()),
            width,
        }
    }
}

/// Notes its interval, for [`RangeEncoder::write`] to code later.
impl Coder for Interval {
    #[inline(always)]
    fn bit(&mut self, set: u16, bit: bool) -> bool {
        *self = Self::of_bit(set, bit);
        bit
    }
}

pub(super) struct RangeEncoder<'a> {
    low: u64,
    range: u64,
    sink: Sink<'a>,
}

/// The output, which stops growing once it is too long to be of use.
struct Sink<'a> {
    out: &'a mut Vec<u8>,
    start: usize,
    limit: usize,
    overflowed: bool,
}

impl Sink<'_> {
    #[inline(always)]
    fn push(&mut self, bytes: &[u8]) {
        self.overflowed |= self.out.len() - self.start >= self.limit;
        if !self.overflowed {
            self.out.extend_from_slice(bytes);
        }
    }

    #[inline(always)]
    fn carry(&mut self) {
        for byte in self.out[self.start..].iter_mut().rev() {
            *byte = byte.wrapping_add(1);
            if *byte != 0 {
                break;
            }
        }
    }
}

impl<'a> RangeEncoder<'a> {
    /// An encoder that appends to `out`, and gives up past `limit` bytes.
    pub fn new(out: &'a mut Vec<u8>, limit: usize) -> Self {
        let start = out.len();
        Self {
            low: 0,
            range: FULL_RANGE,
            sink: Sink {
                out,
                start,
                limit,
                overflowed: false,
            },
        }
    }

    /// An encoder for `packet` that gives up where sending it raw is shorter.
    pub fn for_packet(out: &'a mut Vec<u8>, packet: &[u8]) -> Self {
        Self::new(out, packet.len() + 1)
    }

    #[inline(always)]
    pub fn write(&mut self, intervals: &[Interval]) {
        let (mut low, mut range) = (self.low, self.range);
        for interval in intervals {
            let (unit, carry);
            unit = range >> 16;
            (low, carry) = low.overflowing_add(unit * u64::from(interval.start));
            if carry {
                self.sink.carry();
            }
            range = unit * u64::from(interval.width);
            if range >> 32 == 0 {
                self.sink.push(&low.to_be_bytes()[..WORD]);
                (low, range) = (low << 32, range << 32);
            }
        }
        (self.low, self.range) = (low, range);
    }

    /// Ends the packet. If it is over the limit, `packet` is written raw in its place and the
    /// answer is false.
    pub fn finish(mut self, packet: &[u8]) -> bool {
        // The highest bit in which the interval's ends differ gives its roundest number.
        let before = self.low.wrapping_sub(1);
        let (last, carry) = self.low.overflowing_add(self.range - 1);
        if carry {
            self.sink.carry();
        } else if self.low != 0 {
            let roundest = last & (u64::MAX << (before ^ last).ilog2());
            self.sink.push(&roundest.to_be_bytes());
        }
        let Sink {
            out,
            start,
            limit,
            overflowed,
        } = self.sink;
        let length = out[start..]
            .iter()
            .rposition(|&byte| byte != 0)
            .map_or(0, |last| last + 1);
        let coded = !overflowed && length <= limit;
        if coded {
            out.truncate(start + length);
        } else {
            out.truncate(start);
            out.push(RAW);
            out.extend_from_slice(packet);
        }
        coded
    }
}

impl Coder for RangeEncoder<'_> {
    #[inline(always)]
    fn bit(&mut self, set: u16, bit: bool) -> bool {
        self.write(&[Interval::of_bit(set, bit)]);
        bit
    }
}

/// What an encoder wrote.
pub(super) enum Input<'a> {
    Raw(&'a [u8]),
    Coded(RangeDecoder<'a>),
}

impl<'a> Input<'a> {
    pub fn new(input: &'a [u8]) -> Self {
        if let [RAW, packet @ ..] = input {
            return Self::Raw(packet);
        }
        let mut decoder = RangeDecoder {
            offset: 0,
            range: FULL_RANGE,
            input,
        };
        decoder.offset = (decoder.next_word() << 32) | decoder.next_word();
        Self::Coded(decoder)
    }
}

pub(super) struct RangeDecoder<'a> {
    /// How far into the interval the input's number lies.
    offset: u64,
    range: u64,
    input: &'a [u8],
}

impl RangeDecoder<'_> {
    #[inline(always)]
    fn next_word(&mut self) -> u64 {
        let mut word = 0;
        for _ in 0..WORD {
            word = word << 8 | u64::from(self.input.split_off_first().copied().unwrap_or(0));
        }
        word
    }

    #[inline(always)]
    fn narrow(&mut self, interval: Interval) {
        let unit = self.range >> 16;
        self.offset -= unit * u64::from(interval.start);
        self.range = unit * u64::from(interval.width);
        if self.range >> 32 == 0 {
            self.offset = (self.offset << 32) | self.next_word();
            self.range <<= 32;
        }
    }
}

impl Coder for RangeDecoder<'_> {
    #[inline(always)]
    fn bit(&mut self, set: u16, _: bool) -> bool {
        // A branch, so that the CPU can run ahead on the likely answer.
        if (self.offset < (self.range >> 16) * u64::from(set.max(set.wrapping_neg())))
            == (set >= 1 << 15)
        {
            self.narrow(Interval::of_bit(set, true));
            true
        } else {
            self.narrow(Interval::of_bit(set, false));
            false
        }
    }
}

impl RangeDecoder<'_> {
    #[inline(always)]
    pub fn symbol(&mut self, odds: &impl Odds) -> u8 {
        // Only corrupt input lies past the last symbol.
        let symbol = odds.symbol_at((self.offset / (self.range >> 16)).min(0xFFFF) as u16);
        self.narrow(odds.interval(symbol));
        symbol
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encode(bits: &[(u16, bool)], limit: usize) -> Vec<u8> {
        let mut out = Vec::new();
        let mut encoder = RangeEncoder::new(&mut out, limit);
        for &(set, bit) in bits {
            encoder.bit(set, bit);
        }
        encoder.finish(b"raw");
        out
    }

    fn decodes(input: &[u8], bits: &[(u16, bool)]) -> bool {
        let Input::Coded(mut decoder) = Input::new(input) else {
            return false;
        };
        bits.iter()
            .all(|&(set, bit)| decoder.bit(set, false) == bit && decoder.offset < decoder.range)
    }

    #[test]
    fn literal_packets() {
        assert_eq!(encode(&[(0x8000, true); 100], 99), [0u8; 0]);
        assert_eq!(encode(&[(0x8000, false)], 99), [0x80]);
        assert_eq!(encode(&[(0x8000, true), (0x8000, false)], 99), [0x40]);
        assert_eq!(encode(&[(0x8000, false); 40], 2), b"\xFFraw");
    }

    #[test]
    fn round_trips_in_the_fewest_bytes() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let bits: Vec<_> = (0..rng.usize(..80))
                .map(|_| (rng.u16(1..), rng.bool()))
                .collect();
            let mut out = encode(&bits, 999);
            assert!(decodes(&out, &bits));
            if out.pop().is_some() {
                assert!(!decodes(&out, &bits));
                if let Some(last) = out.last_mut().filter(|last| **last < 0xFF) {
                    *last += 1;
                    assert!(!decodes(&out, &bits));
                }
            }
        }
    }
}
