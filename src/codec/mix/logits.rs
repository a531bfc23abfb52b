//! From logits to probabilities, in integers, so that every machine agrees bit for bit.

use fearless_simd::{i16x16, prelude::*, u8x16, u8x32, u16x16};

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
    let step = (logit >> (FLAG_UNIT_BITS - STEPS_A_BIT.ilog2())).clamp(-REACH, REACH - 1);
    TABLE[(step + REACH) as usize]
}

/// Frequencies from 1 to 3968, in proportion to 2 to the power of each logit, for logits that
/// count in `2^-(4 + extra_bits)` of a bit.
#[inline(always)]
pub(super) fn frequencies<S: Simd>(logits: i16x16<S>, extra_bits: u32) -> u16x16<S> {
    const TOP: u16 = 12 * 16 - 1;
    const POWERS: [u8; 16] = [1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0];
    let simd = logits.simd;
    let below: u16x16<S> = (i16x16::splat(simd, logits.reduce_max()) - logits).bitcast();
    let level = u16x16::splat(simd, TOP).saturating_sub(below >> extra_bits);
    // AVX2 cannot shift 16-bit lanes by different counts, so look up both bytes of the power.
    let places: u8x32<S> = (((level >> 4) * 0x0101) ^ 0x0800).bitcast();
    let powers = u8x32::block_splat(u8x16::load_array(simd, POWERS));
    let power: u16x16<S> = powers.swizzle_dyn_within_blocks(places).bitcast();
    (((level & 15) | 16) * power) >> 4
}

/// The sum of each lane and those before it.
#[inline(always)]
pub(super) fn running_sums<S: Simd>(values: u16x16<S>) -> u16x16<S> {
    let zero = u16x16::splat(values.simd, 0);
    let sums = values + zero.slide_within_blocks::<7>(values);
    let sums = sums + zero.slide_within_blocks::<6>(sums);
    let sums = sums + zero.slide_within_blocks::<4>(sums);
    let last = u8x32::from_fn(values.simd, |lane| 14 + lane as u8 % 2);
    sums + zero.slide::<8>(sums.swizzle_dyn_within_blocks(last))
}

/// How many of the rising `ends` are not above `target`.
#[inline(always)]
pub(super) fn count_up_to<S: Simd>(ends: u16x16<S>, target: u16) -> u8 {
    ends.simd_le(target).to_bitmask().count_ones() as u8
}

/// The top half of each product.
#[inline(always)]
pub(super) fn multiply_high<S: Simd>(a: i16x16<S>, b: i16) -> i16x16<S> {
    i16x16::from_fn(a.simd, |lane| {
        ((i32::from(a[lane]) * i32::from(b)) >> 16) as i16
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
        let logits = std::array::from_fn(|lane| 100 - 16 * lane as i16);
        let ends = dispatch!(Level::new(), simd => {
            running_sums(frequencies(i16x16::load_array(simd, logits), 0)).to_array()
        });
        let expected = [
            3968, 5952, 6944, 7440, 7688, 7812, 7874, 7905, 7920, 7927, 7930, 7931, 7932, 7933,
            7934, 7935,
        ];
        assert_eq!(ends, expected);
    }
}
