//! A range coder for short packets: it ends on the fewest bytes that, padded with zeros, land in
//! the final interval.

use crate::codec::Error;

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

    /// Codes one of 16 symbols. `ends` are their cumulative frequencies, and `scale` is at most
    /// `2^32 / ends[15]`. Only an encoder reads `symbol`, and only a decoder calls `find`, which
    /// counts the `ends` that are not above its argument.
    fn symbol(
        &mut self,
        ends: &[u16; 16],
        scale: u32,
        symbol: u8,
        find: impl FnOnce(u16) -> u8,
    ) -> u8;
}

/// Where the interval of `symbol` starts, and its width.
#[inline(always)]
fn interval(ends: &[u16; 16], symbol: u8) -> (u64, u64) {
    let symbol = usize::from(symbol & 15);
    let before = ends[symbol.wrapping_sub(1) & 15];
    let start = std::hint::select_unpredictable(symbol == 0, 0, before);
    (start.into(), (ends[symbol] - start).into())
}

#[inline(always)]
fn unit(range: u64, scale: u32) -> u64 {
    ((u128::from(range) * u128::from(scale)) >> 32) as u64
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
    fn narrow(&mut self, start: u64, range: u64) {
        let carry;
        (self.low, carry) = self.low.overflowing_add(start);
        if carry {
            self.sink.carry();
        }
        self.range = range;
        if range >> 32 == 0 {
            self.sink.push(&self.low.to_be_bytes()[..WORD]);
            self.low <<= 32;
            self.range <<= 32;
        }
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
        let split = (self.range >> 16) * u64::from(set);
        if bit {
            self.narrow(0, split);
        } else {
            self.narrow(split, self.range - split);
        }
        bit
    }

    #[inline(always)]
    fn symbol(
        &mut self,
        ends: &[u16; 16],
        scale: u32,
        symbol: u8,
        _: impl FnOnce(u16) -> u8,
    ) -> u8 {
        let unit = unit(self.range, scale);
        let (start, width) = interval(ends, symbol);
        self.narrow(unit * start, unit * width);
        symbol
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

/// Copies a packet that was sent raw to the caller's buffer.
pub(super) fn copy_raw(packet: &[u8], out: &mut [u8]) -> Result<usize, Error> {
    let cap = out.len().min(crate::codec::MAX_PACKET);
    out[..cap]
        .get_mut(..packet.len())
        .ok_or(Error::OverCap(cap))?
        .copy_from_slice(packet);
    Ok(packet.len())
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
        if let Some((word, rest)) = self.input.split_first_chunk::<WORD>() {
            self.input = rest;
            return u32::from_be_bytes(*word).into();
        }
        let tail = std::mem::take(&mut self.input);
        tail.iter()
            .zip([24, 16, 8])
            .map(|(&byte, shift)| u64::from(byte) << shift)
            .sum()
    }

    #[inline(always)]
    fn narrow(&mut self, start: u64, range: u64) {
        self.offset -= start;
        self.range = range;
        if range >> 32 == 0 {
            self.offset = (self.offset << 32) | self.next_word();
            self.range <<= 32;
        }
    }
}

impl Coder for RangeDecoder<'_> {
    #[inline(always)]
    fn bit(&mut self, set: u16, _: bool) -> bool {
        let split = (self.range >> 16) * u64::from(set);
        let bit = self.offset < split;
        if bit {
            self.narrow(0, split);
        } else {
            self.narrow(split, self.range - split);
        }
        bit
    }

    #[inline(always)]
    fn symbol(&mut self, ends: &[u16; 16], scale: u32, _: u8, find: impl FnOnce(u16) -> u8) -> u8 {
        let unit = unit(self.range, scale);
        // Only corrupt input lies past the last symbol.
        let symbol = find((self.offset / unit).min(u64::from(ends[15] - 1)) as u16);
        let (start, width) = interval(ends, symbol);
        self.narrow(unit * start, unit * width);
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
            .all(|&(set, bit)| decoder.bit(set, false) == bit)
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
