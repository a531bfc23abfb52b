//! Distributions that are stored as the coder needs them.

use fearless_simd::{i16x16, prelude::*, u16x16};

use crate::codec::mix::range::{Interval, Odds};

/// Where each of 16 symbols starts, rising from 0 to at most [`Self::TOTAL`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(align(32))]
pub(in crate::codec::mix) struct Starts(pub [i16; 16]);

impl Starts {
    /// Two of these, and a floor of one for each symbol, make 65536.
    pub const TOTAL: i16 = 32760;

    /// In proportion to `weights`, which are not all zero.
    pub fn of(weights: [u64; 16]) -> Self {
        let (total, mut before) = (weights.iter().sum::<u64>(), 0);
        Self(weights.map(|weight| {
            before += weight;
            ((before - weight) * Self::TOTAL as u64 / total) as i16
        }))
    }

    pub fn is_valid(&self) -> bool {
        self.0[0] == 0 && self.0.is_sorted() && self.0[15] <= Self::TOTAL
    }

    /// The order of magnitude of the symbol's probability.
    pub(super) fn bits(&self, symbol: u8) -> i32 {
        let lane = usize::from(symbol & 15);
        (i32::from(self.0.get(lane + 1).unwrap_or(&Self::TOTAL) - self.0[lane]) + 64).ilog2() as i32
    }

    /// Moves `2^-shift` of all probability to `symbol`.
    #[inline(always)]
    pub(super) fn learn<S: Simd>(&mut self, simd: S, symbol: u8, shift: u32) {
        static STEP: [[i16; 16]; 2] = [[0; 16], [Starts::TOTAL; 16]];
        let target = i16x16::from_slice(
            simd,
            &STEP.as_flattened()[15 - usize::from(symbol & 15)..][..16],
        );
        let starts = i16x16::load_array_ref(simd, &self.0);
        (starts + ((target - starts) >> shift)).store_array(&mut self.0);
    }
}

/// The mean of two distributions.
pub(super) struct Mean<'a, S> {
    simd: S,
    parts: [&'a Starts; 2],
    /// The symbols lie on a circle, which is turned back by this much.
    turn: u16,
}

impl<'a, S: Simd> Mean<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, a: &'a Starts, b: &'a Starts) -> Self {
        Self {
            simd,
            parts: [a, b],
            turn: 0,
        }
    }

    #[inline(always)]
    fn start(&self, symbol: u8) -> u16 {
        let lane = usize::from(symbol & 15);
        self.parts[0].0[lane] as u16 + self.parts[1].0[lane] as u16 + lane as u16
    }

    #[inline(always)]
    fn starts(&self) -> u16x16<S> {
        let sum = i16x16::load_array_ref(self.simd, &self.parts[0].0)
            + i16x16::load_array_ref(self.simd, &self.parts[1].0);
        sum.bitcast::<u16x16<S>>() + u16x16::from_fn(self.simd, |lane| lane as u16)
    }

    #[inline(always)]
    pub fn put_likeliest_first(&mut self) {
        let widths = self.starts().rotate_elements_left::<1>() - self.starts();
        self.turn = self.start(
            widths
                .simd_eq(widths.reduce_max())
                .to_bitmask()
                .trailing_zeros() as u8,
        );
    }
}

impl<S: Simd> Odds for Mean<'_, S> {
    #[inline(always)]
    fn interval(&self, symbol: u8) -> Interval {
        let (start, end) = (self.start(symbol), self.start(symbol + 1));
        Interval {
            start: start.wrapping_sub(self.turn),
            width: end.wrapping_sub(start),
        }
    }

    #[inline(always)]
    fn symbol_at(&self, point: u16) -> u8 {
        (self
            .starts()
            .simd_le(point.wrapping_add(self.turn))
            .to_bitmask()
            >> 1)
            .count_ones() as u8
    }
}
