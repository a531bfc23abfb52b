//! A range coder for short packets: it ends on the fewest bytes that, padded with zeros, land in
//! the final interval.
//!
//! The likeliest symbol always has the lowest interval, so the likeliest packet takes no bytes.

use std::hint::select_unpredictable as select;

/// The first byte of a packet that is sent as it is. The range coder never starts with it.
pub(super) const RAW: u8 = 0xFF;
/// Bytes that move at once when the range has grown too narrow.
const WORD: usize = 4;

/// One side of the coder, so that a model is written once for both.
pub(super) trait Coder {
    /// Codes a bit that is set with a probability of `set / 65536`, which is above 0. Only an
    /// encoder reads `bit`.
    fn bit(&mut self, set: u16, bit: bool) -> bool;

    /// Codes a symbol, and returns it with the width of its interval.
    fn symbol(&mut self, odds: &impl Odds, symbol: u8) -> (u8, u16);

    /// About how many bits an encoder has written.
    fn bits(&self) -> f64 {
        0.0
    }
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

/// 256 symbols that are all as likely.
pub(super) struct Even;

impl Odds for Even {
    #[inline(always)]
    fn interval(&self, symbol: u8) -> Interval {
        Interval {
            start: u16::from(symbol) << 8,
            width: 256,
        }
    }

    #[inline(always)]
    fn symbol_at(&self, point: u16) -> u8 {
        (point >> 8) as u8
    }
}

/// How many of the next 8 bytes settle an interval of this size, whatever follows them.
fn settling_bytes(range: u64) -> usize {
    (range.leading_zeros() as usize + 2).div_ceil(8)
}

pub(super) struct RangeEncoder<'a> {
    low: u64,
    range: u64,
    /// The start and width of the last symbol. It is written one symbol late, so that the CPU need not
    /// wait for the model.
    pending: [u64; 2],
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
    /// Keeps the first `length` bytes if they are within the limit, and otherwise none.
    fn keep(self, length: usize) -> bool {
        let fits = !self.overflowed && length <= self.limit;
        self.out
            .truncate(self.start + if fits { length } else { 0 });
        fits
    }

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
    /// An encoder that appends to `out`, and gives up past `limit` bytes. Its first byte is below
    /// `reserved`.
    pub fn new(out: &'a mut Vec<u8>, reserved: u8, limit: usize) -> Self {
        let start = out.len();
        Self {
            low: 0,
            range: u64::from(reserved) << 56,
            pending: [0, 1 << 16],
            sink: Sink {
                out,
                start,
                limit,
                overflowed: false,
            },
        }
    }

    #[inline(always)]
    fn write(&mut self, interval: Interval) {
        let next = [interval.start, interval.width].map(u64::from);
        let [start, width] = std::mem::replace(&mut self.pending, next);
        let (unit, carry);
        unit = self.range >> 16;
        (self.low, carry) = self.low.overflowing_add(unit * start);
        if carry {
            self.sink.carry();
        }
        self.range = unit * width;
        if self.range >> 32 == 0 {
            self.sink.push(&self.low.to_be_bytes()[..WORD]);
            (self.low, self.range) = (self.low << 32, self.range << 32);
        }
    }

    /// Ends the packet. If it is over the limit, nothing is written and the answer is false.
    pub fn finish(mut self) -> bool {
        self.write(Interval::default());
        // The highest bit in which the interval's ends differ gives its roundest number.
        let before = self.low.wrapping_sub(1);
        let (last, carry) = self.low.overflowing_add(self.range - 1);
        if carry {
            self.sink.carry();
        } else if self.low != 0 {
            let roundest = last & (u64::MAX << (before ^ last).ilog2());
            self.sink.push(&roundest.to_be_bytes());
        }
        let written = &self.sink.out[self.sink.start..];
        let length = written.iter().rposition(|&byte| byte != 0);
        self.sink.keep(length.map_or(0, |last| last + 1))
    }

    /// The same, with `tail` after it as it is, for [`RangeDecoder::tail`].
    pub fn finish_with(mut self, tail: &[u8]) -> bool {
        self.write(Interval::default());
        let bytes = settling_bytes(self.range);
        let (rounded_up, carry) = self.low.overflowing_add(u64::MAX >> (8 * bytes));
        if carry {
            self.sink.carry();
        }
        self.sink.push(&rounded_up.to_be_bytes()[..bytes]);
        self.sink.out.extend_from_slice(tail);
        let length = self.sink.out.len() - self.sink.start;
        self.sink.keep(length)
    }
}

impl Coder for RangeEncoder<'_> {
    #[inline(always)]
    fn bit(&mut self, set: u16, bit: bool) -> bool {
        self.write(Interval::of_bit(set, bit));
        bit
    }

    #[inline(always)]
    fn symbol(&mut self, odds: &impl Odds, symbol: u8) -> (u8, u16) {
        let interval = odds.interval(symbol);
        self.write(interval);
        (symbol, interval.width)
    }

    fn bits(&self) -> f64 {
        let range = self.range as f64 * self.pending[1] as f64;
        (8 * (self.sink.out.len() - self.sink.start) + 80) as f64 - range.log2()
    }
}

#[derive(Clone, Copy)]
pub(super) struct RangeDecoder<'a> {
    /// How far into the interval the input's number lies.
    offset: u64,
    range: u64,
    input: &'a [u8],
    /// The bytes read, counting the zeros after the input.
    read: usize,
}

impl<'a> RangeDecoder<'a> {
    /// A decoder of `input`, whose first byte is below `reserved`.
    pub fn new(input: &'a [u8], reserved: u8) -> Self {
        let mut decoder = Self {
            offset: 0,
            range: u64::from(reserved) << 56,
            input,
            read: 0,
        };
        decoder.offset = (decoder.next_word() << 32) | decoder.next_word();
        decoder
    }

    pub fn input_length(&self) -> usize {
        self.input.len()
    }

    /// What [`RangeEncoder::finish_with`] put after the last symbol.
    pub fn tail(&self) -> &'a [u8] {
        let start = self.read - 8 + settling_bytes(self.range);
        self.input.get(start..).unwrap_or_default()
    }

    #[inline(always)]
    fn next_word(&mut self) -> u64 {
        let places = self.read..self.read + WORD;
        self.read += WORD;
        match self.input.get(places.clone()) {
            Some(&[a, b, c, d]) => u32::from_be_bytes([a, b, c, d]).into(),
            _ => places.fold(0, |word, place| {
                word << 8 | u64::from(*self.input.get(place).unwrap_or(&0))
            }),
        }
    }

    #[inline(always)]
    fn narrow(&mut self, interval: Interval) {
        let unit = self.range >> 16;
        self.offset -= unit * u64::from(interval.start);
        self.range = unit * u64::from(interval.width);
        self.refill();
    }

    #[inline(always)]
    fn refill(&mut self) {
        if self.range >> 32 == 0 {
            self.offset = (self.offset << 32) | self.next_word();
            self.range <<= 32;
        }
    }
}

impl Coder for RangeDecoder<'_> {
    #[inline(always)]
    fn bit(&mut self, set: u16, _: bool) -> bool {
        let (yes, is_likely) = ((self.range >> 16) * u64::from(set), set >= 1 << 15);
        let no = (self.range & !0xFFFF) - yes;
        let into_yes = self.offset.wrapping_sub(select(is_likely, 0, no));
        // A branch, so that the CPU can run ahead on the likely answer.
        if into_yes < yes {
            (self.offset, self.range) = (into_yes, yes);
            self.refill();
            true
        } else {
            (self.offset, self.range) = (self.offset - select(is_likely, yes, 0), no);
            self.refill();
            false
        }
    }

    #[inline(always)]
    fn symbol(&mut self, odds: &impl Odds, _: u8) -> (u8, u16) {
        // Only corrupt input lies past the last symbol.
        let symbol = odds.symbol_at((self.offset / (self.range >> 16)).min(0xFFFF) as u16);
        let interval = odds.interval(symbol);
        self.narrow(interval);
        (symbol, interval.width)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encode(bits: &[(u16, bool)], limit: usize) -> Vec<u8> {
        let mut out = Vec::new();
        let mut encoder = RangeEncoder::new(&mut out, RAW, limit);
        for &(set, bit) in bits {
            encoder.bit(set, bit);
        }
        if !encoder.finish() {
            out.extend(b"\xFFraw");
        }
        out
    }

    fn decodes(input: &[u8], bits: &[(u16, bool)]) -> bool {
        let mut decoder = RangeDecoder::new(input, RAW);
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
    fn a_tail_is_found_again_and_disturbs_nothing() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..5000 {
            let bits = Vec::from_iter((0..rng.usize(..80)).map(|_| (rng.u16(1..), rng.bool())));
            let tail = vec![[0, 0xFF, rng.u8(..)][rng.usize(..3)]; rng.usize(..12)];
            let mut out = Vec::new();
            let mut encoder = RangeEncoder::new(&mut out, RAW, 999);
            bits.iter()
                .for_each(|&(set, bit)| _ = encoder.bit(set, bit));
            assert!(encoder.finish_with(&tail));
            let mut decoder = RangeDecoder::new(&out, RAW);
            assert!(
                bits.iter()
                    .all(|&(set, bit)| decoder.bit(set, false) == bit)
            );
            assert_eq!(decoder.tail(), tail);
        }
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
