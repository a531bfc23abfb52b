//! From logits to probabilities, in integers, so that every machine agrees bit for bit.

use std::hint::select_unpredictable as select;

use fearless_simd::{i8x32, i16x16, mask16x16, prelude::*, u8x16, u8x32, u16x16};

use super::range::{Interval, Odds};

/// The logit of a flag counts in 1/1024 of a bit.
pub(super) const FLAG_UNIT_BITS: u32 = 10;

/// The probability, out of 65536, of a flag with this logit.
#[inline(always)]
pub(super) fn squash(logit: i32) -> u16 {
    const STEPS_A_BIT: i32 = 16;
    const REACH: i32 = 13 * STEPS_A_BIT;
    static TABLE: [u16; 2 * REACH as usize] = {
        // 2^(-1/16) and 2^(-1/32), out of 2^32.
        const STEP: u64 = 4_112_874_773;
        let mut odds = 4_202_935_003u64;
        let mut table = [0; 2 * REACH as usize];
        let mut step = 0;
        while step < REACH as usize {
            let unlikely = ((odds << 16) / (odds + (1 << 32))) as u16;
            table[REACH as usize - 1 - step] = unlikely;
            table[REACH as usize + step] = unlikely.wrapping_neg();
            odds = (odds * STEP) >> 32;
            step += 1;
        }
        table
    };
    let step = logit >> (FLAG_UNIT_BITS - STEPS_A_BIT.ilog2());
    match TABLE.get((step + REACH) as u32 as usize) {
        Some(&set) => set,
        None => TABLE[if step < 0 { 0 } else { TABLE.len() - 1 }],
    }
}

/// How likely each of 16 symbols is.
#[derive(Clone, Copy)]
pub(super) struct Distribution<S: Simd> {
    frequencies: u16x16<S>,
    ends: u16x16<S>,
    /// The sum of the frequencies, and the same in all lanes.
    total: u32,
    totals: u16x16<S>,
    /// 2^48 over that sum.
    reciprocal: u64,
    /// The symbols lie on a circle, which may be turned back by this much to start with the likeliest.
    turn: Option<u32>,
    /// That format rounds the intervals otherwise, which makes a decoder wait for two divisions.
    format_1: bool,
}

impl<S: Simd> Distribution<S> {
    /// From logits that count in `2^-(4 + extra_bits)` of a bit.
    #[inline(always)]
    pub fn of(logits: i16x16<S>, extra_bits: u32, likeliest_first: bool, format_1: bool) -> Self {
        let below = top(logits) - logits;
        let frequencies = frequencies(below.bitcast::<u16x16<S>>() >> extra_bits);
        let (ends, totals) = running_sums(frequencies);
        let total = u32::from(ends.to_array()[15]);
        let mut odds = Self {
            frequencies,
            ends,
            total,
            totals,
            reciprocal: ((1 << 48) - 1) / u64::from(total),
            turn: None,
            format_1,
        };
        if likeliest_first {
            let likeliest = two_bits_each(below.simd_eq(0)).trailing_zeros() / 2;
            odds.turn = Some(odds.bounds(likeliest as u8).0);
        }
        odds
    }

    /// Where a symbol starts and ends, out of the sum of the frequencies, before the circle is turned.
    #[inline(always)]
    fn bounds(&self, symbol: u8) -> (u32, u32) {
        // Indexing a field directly would keep all of `self` in memory.
        let mut bounds = [0; 17];
        self.ends.store_slice(&mut bounds[1..]);
        let symbol = usize::from(symbol & 15);
        (bounds[symbol].into(), bounds[symbol + 1].into())
    }

    /// 2^32 over the sum of the frequencies.
    #[inline(always)]
    fn scale(&self) -> u32 {
        (self.reciprocal >> 16) as u32
    }

    /// `bound` out of 65536. Format 2 rounds up exactly, so that a product finds a point's symbol.
    #[inline(always)]
    fn scaled(&self, bound: u32) -> u16 {
        match self.format_1 {
            true => ((bound * self.scale()) >> 16) as u16,
            false => ((u64::from(bound) * self.reciprocal + u64::from(u32::MAX)) >> 32) as u16,
        }
    }

    /// One-hot minus the probabilities, out of 256.
    #[inline(always)]
    pub fn gradient(&self, symbol: u8) -> i16x16<S> {
        static ONE_HOT: [i16; 32] = {
            let mut lanes = [16; 32];
            lanes[16] += 1 << 13;
            lanes
        };
        let shares = multiply_high(
            (self.frequencies << 3).bitcast(),
            (self.scale() >> 6) as i16,
        );
        (i16x16::from_slice(shares.simd, &ONE_HOT[16 - usize::from(symbol & 15)..][..16]) - shares)
            >> 5
    }
}

impl<S: Simd> Odds for Distribution<S> {
    #[inline(always)]
    fn interval(&self, symbol: u8) -> Interval {
        let ((start, end), total) = (self.bounds(symbol), self.total);
        let width = end - start;
        let (start, turn) = match self.turn {
            None => (start, 0),
            Some(turn) if self.format_1 => (start, self.scaled(turn)),
            Some(turn) => (start + select(start < turn, total, 0) - turn, 0),
        };
        let end = self.scaled(start + width);
        let start = self.scaled(start);
        Interval {
            start: start.wrapping_sub(turn),
            width: end.wrapping_sub(start),
        }
    }

    #[inline(always)]
    fn symbol_at(&self, point: u16) -> u8 {
        let (simd, total) = (self.ends.simd, self.total);
        let unscaled = match self.turn {
            None => multiply_high_unsigned(self.totals, u16x16::splat(simd, point)),
            Some(turn) if self.format_1 => {
                let turned = u32::from(point.wrapping_add(self.scaled(turn)));
                u16x16::splat(simd, ((turned << 16 | 0xFFFF) / self.scale()) as u16)
            }
            Some(turn) => {
                let turned = ((u32::from(point) * total) >> 16) + turn;
                u16x16::splat(simd, turned.min(turned.wrapping_sub(total)) as u16)
            }
        };
        (two_bits_each(self.ends.simd_le(unscaled)) & 0x1555_5555).count_ones() as u8
    }
}

/// A mask's bits, each twice. AVX2 can gather only those of bytes.
#[inline(always)]
fn two_bits_each<S: Simd>(mask: mask16x16<S>) -> u32 {
    let bytes: i8x32<S> = mask.to_vector().bitcast();
    bytes.simd_lt(0).to_bitmask() as u32
}

/// The greatest lane, in all lanes.
#[inline(always)]
fn top<S: Simd>(logits: i16x16<S>) -> i16x16<S> {
    let tops = logits.max(logits.slide::<8>(logits));
    let tops = tops.max(tops.slide_within_blocks::<4>(tops));
    let tops = tops.max(tops.slide_within_blocks::<2>(tops));
    tops.max(tops.slide_within_blocks::<1>(tops))
}

/// Frequencies from 3968 down to 1, which halve for each 16 that a lane is `below` the likeliest.
#[inline(always)]
fn frequencies<S: Simd>(below: u16x16<S>) -> u16x16<S> {
    const TOP: u16 = 12 * 16 - 1;
    const POWERS: [u8; 16] = [2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0, 1];
    let simd = below.simd;
    let level = u16x16::splat(simd, TOP).saturating_sub(below);
    // AVX2 cannot shift 16-bit lanes by different counts, so look up both bytes of the power.
    let high_bytes = u8x32::from_fn(simd, |lane| (lane as u8 % 16) | 1);
    let exponents = (level << 4).swizzle_dyn_within_blocks(high_bytes);
    let places: u8x32<S> = (exponents ^ 0x0800).bitcast();
    let powers = u8x32::block_splat(u8x16::load_array(simd, POWERS));
    let power: u16x16<S> = powers.swizzle_dyn_within_blocks(places).bitcast();
    multiply_high_unsigned(level << 11 | 0x8000, power)
}

/// The sum of each lane and those before it, and the sum of all in every lane.
#[inline(always)]
fn running_sums<S: Simd>(values: u16x16<S>) -> (u16x16<S>, u16x16<S>) {
    let zero = u16x16::splat(values.simd, 0);
    let sums = values + zero.slide_within_blocks::<7>(values);
    let sums = sums + zero.slide_within_blocks::<6>(sums);
    let sums = sums + zero.slide_within_blocks::<4>(sums);
    let last = u8x32::from_fn(values.simd, |lane| 14 + lane as u8 % 2);
    let halves = sums.swizzle_dyn_within_blocks(last);
    (
        sums + zero.slide::<8>(halves),
        halves + halves.slide::<8>(halves),
    )
}

/// The top half of each product.
#[inline(always)]
pub(super) fn multiply_high<S: Simd>(a: i16x16<S>, b: i16) -> i16x16<S> {
    i16x16::from_fn(a.simd, |lane| {
        ((i32::from(a[lane]) * i32::from(b)) >> 16) as i16
    })
}

#[inline(always)]
fn multiply_high_unsigned<S: Simd>(a: u16x16<S>, b: u16x16<S>) -> u16x16<S> {
    // The compiler does not find this instruction.
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = a.simd.level().as_avx2() {
        use std::arch::x86_64::{__m256i, _mm256_mulhi_epu16};
        fearless_simd::kernel!(
            #[inline(always)]
            fn multiply(avx2: Avx2, a: __m256i, b: __m256i) -> __m256i {
                _mm256_mulhi_epu16(a, b)
            }
        );
        let native = |lanes: u16x16<S>| u16x16::load_array(avx2, lanes.to_array()).into();
        let product: u16x16<_> = multiply(avx2, native(a), native(b)).simd_into(avx2);
        return u16x16::load_array(a.simd, product.to_array());
    }
    u16x16::from_fn(a.simd, |lane| {
        ((u32::from(a[lane]) * u32::from(b[lane])) >> 16) as u16
    })
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn squash_follows_the_logistic_curve() {
        for bits in -12..12 {
            let expected = 65536.0 / (1.0 + (-f64::from(bits) - 1.0 / 32.0).exp2());
            assert!((f64::from(squash(bits << FLAG_UNIT_BITS)) - expected).abs() <= 1.0);
        }
        assert_eq!([squash(i32::MIN), squash(i32::MAX)], [8, 65528]);
    }

    #[test]
    fn frequencies_halve_with_each_bit_and_never_vanish() {
        let logits = std::array::from_fn(|lane| 100 - 32 * lane as i16);
        let ends = dispatch!(Level::new(), simd => {
            Distribution::of(i16x16::load_array(simd, logits), 1, false, false).ends.to_array()
        });
        let expected = [
            3968, 5952, 6944, 7440, 7688, 7812, 7874, 7905, 7920, 7927, 7930, 7931, 7932, 7933,
            7934, 7935,
        ];
        assert_eq!(ends, expected);
    }
}
