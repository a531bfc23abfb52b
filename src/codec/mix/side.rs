//! The encoder's and the decoder's side of a step, so that a model is written once for both.

use fearless_simd::{prelude::*, u8x32};

use super::history::END;
use super::range::{Coder, Odds, RangeDecoder, RangeEncoder};

/// The packet: an encoder reads it, and a decoder writes it.
pub(super) trait Payload {
    #[inline(always)]
    fn may_encode(&self) -> bool {
        true
    }

    /// The first byte, once it has been coded.
    fn first(&self) -> u8;

    /// In an encoder, the byte at `offset`, or the end mark after the last.
    fn byte(&self, offset: usize) -> u8;

    /// In an encoder, whether the first `count` of `bytes` come at `offset`.
    fn has<S: Simd>(&self, simd: S, offset: usize, bytes: &[u8; 32], count: usize) -> bool;

    /// In an encoder, whether the packet has this length.
    fn ends_at(&self, offset: usize) -> bool;

    /// In a decoder, writes bytes, unless they are over the cap.
    fn put(&mut self, offset: usize, bytes: &[u8]) -> Option<()>;
}

impl Payload for &[u8] {
    #[inline(always)]
    fn first(&self) -> u8 {
        self.byte(0)
    }

    #[inline(always)]
    fn byte(&self, offset: usize) -> u8 {
        *self.get(offset).unwrap_or(&END)
    }

    #[inline(always)]
    fn has<S: Simd>(&self, simd: S, offset: usize, bytes: &[u8; 32], count: usize) -> bool {
        let rest = &self[offset..];
        match rest.first_chunk() {
            Some(ours) => {
                let same =
                    u8x32::load_array_ref(simd, ours).simd_eq(u8x32::load_array_ref(simd, bytes));
                same.to_bitmask().trailing_ones() as usize >= count
            }
            None => rest.starts_with(&bytes[..count]),
        }
    }

    #[inline(always)]
    fn ends_at(&self, offset: usize) -> bool {
        offset == self.len()
    }

    #[inline(always)]
    fn put(&mut self, _: usize, _: &[u8]) -> Option<()> {
        Some(())
    }
}

impl Payload for &mut [u8] {
    #[inline(always)]
    fn may_encode(&self) -> bool {
        false
    }

    #[inline(always)]
    fn first(&self) -> u8 {
        (&**self).byte(0)
    }

    #[inline(always)]
    fn byte(&self, _: usize) -> u8 {
        0
    }

    #[inline(always)]
    fn has<S: Simd>(&self, _: S, _: usize, _: &[u8; 32], _: usize) -> bool {
        false
    }

    #[inline(always)]
    fn ends_at(&self, _: usize) -> bool {
        false
    }

    #[inline(always)]
    fn put(&mut self, offset: usize, bytes: &[u8]) -> Option<()> {
        self.get_mut(offset..offset + bytes.len())?
            .copy_from_slice(bytes);
        Some(())
    }
}

/// A side that is chosen at run time.
pub(super) enum Either<E, D> {
    Encoder(E),
    Decoder(D),
}

macro_rules! either {
    ($either:expr, $side:ident => $work:expr) => {
        match $either {
            Either::Encoder($side) => $work,
            Either::Decoder($side) => $work,
        }
    };
}

impl<'a, D> From<&'a [u8]> for Either<&'a [u8], D> {
    fn from(packet: &'a [u8]) -> Self {
        Self::Encoder(packet)
    }
}

impl<'a, E> From<&'a mut [u8]> for Either<E, &'a mut [u8]> {
    fn from(out: &'a mut [u8]) -> Self {
        Self::Decoder(out)
    }
}

impl<'a, 'b, D> From<&'a mut RangeEncoder<'b>> for Either<&'a mut RangeEncoder<'b>, D> {
    fn from(coder: &'a mut RangeEncoder<'b>) -> Self {
        Self::Encoder(coder)
    }
}

impl<'a, 'b, E> From<&'a mut RangeDecoder<'b>> for Either<E, &'a mut RangeDecoder<'b>> {
    fn from(coder: &'a mut RangeDecoder<'b>) -> Self {
        Self::Decoder(coder)
    }
}

impl Payload for Either<&[u8], &mut [u8]> {
    #[inline(always)]
    fn first(&self) -> u8 {
        either!(self, payload => Payload::first(payload))
    }

    #[inline(always)]
    fn byte(&self, offset: usize) -> u8 {
        either!(self, payload => payload.byte(offset))
    }

    #[inline(always)]
    fn has<S: Simd>(&self, simd: S, offset: usize, bytes: &[u8; 32], count: usize) -> bool {
        either!(self, payload => payload.has(simd, offset, bytes, count))
    }

    #[inline(always)]
    fn ends_at(&self, offset: usize) -> bool {
        either!(self, payload => payload.ends_at(offset))
    }

    #[inline(always)]
    fn put(&mut self, offset: usize, bytes: &[u8]) -> Option<()> {
        either!(self, payload => payload.put(offset, bytes))
    }
}

impl Coder for Either<&mut RangeEncoder<'_>, &mut RangeDecoder<'_>> {
    #[inline(always)]
    fn bit(&mut self, set: u16, bit: bool) -> bool {
        either!(self, coder => coder.bit(set, bit))
    }

    #[inline(always)]
    fn symbol(&mut self, odds: &impl Odds, symbol: u8) -> (u8, u16) {
        either!(self, coder => coder.symbol(odds, symbol))
    }

    fn bits(&self) -> f64 {
        either!(self, coder => coder.bits())
    }
}
