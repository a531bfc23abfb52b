//! Eight contexts, laid out so that one vector hashes them all.

use fearless_simd::{prelude::*, u8x32, u32x8, u64x2};

use super::feature::{ContextSet, Features, Part, SET_SIZE};
use super::vectors::lacks_shuffles;

/// Contexts in a group.
pub(super) const LANES: usize = 2 * SET_SIZE;

/// The two halves of [`Features`], each in both halves of a vector.
#[derive(Clone, Copy)]
pub(super) struct FeatureVectors<S: Simd>([u8x32<S>; 2]);

impl<S: Simd> FeatureVectors<S> {
    #[inline(always)]
    pub fn new(simd: S, Features(features): &Features) -> Self {
        let [a, b, c, d] = features.map(u64::to_le);
        Self([
            u8x32::block_splat(u64x2::load_array(simd, [a, b]).bitcast()),
            u8x32::block_splat(u64x2::load_array(simd, [c, d]).bitcast()),
        ])
    }

    #[inline(always)]
    fn pick(&self, half: usize, places: &[u8; 32]) -> u8x32<S> {
        let features = self.0[half];
        if lacks_shuffles(features.simd) {
            let bytes = picked(&features.split().0.to_array(), places);
            return u8x32::load_array(features.simd, bytes);
        }
        features.swizzle_dyn_within_blocks(u8x32::load_array_ref(features.simd, places))
    }
}

#[inline(never)]
fn picked(bytes: &[u8; 16], places: &[u8; 32]) -> [u8; 32] {
    places.map(|place| bytes[usize::from(place % 16)])
}

#[derive(Clone, Debug)]
#[repr(align(32))]
pub(super) struct Group {
    /// For each half of the features, where each part of each context is, and its bits.
    places: [[u8; 32]; 2],
    masks: [[u8; 32]; 2],
    /// Two independent hashes of each context.
    multipliers: [[u32; LANES]; 2],
    /// The place of each context's base, in its own 32-bit lane.
    bases: [u8; 32],
    base_masks: [[u8; 32]; 2],
    /// The two sets' untrained rates, then their rates beside a trusted prior.
    pub rates: [[u8; 2]; 2],
}

impl Group {
    pub fn compile(sets: &[ContextSet]) -> Vec<Self> {
        let pairs = sets.chunks(2).enumerate();
        pairs
            .map(|(number, pair)| Self::new(number, &[pair[0], pair[pair.len() - 1]]))
            .collect()
    }

    fn new(number: usize, sets: &[ContextSet; 2]) -> Self {
        use std::array::from_fn;
        let contexts = [sets[0].contexts, sets[1].contexts].concat();
        let part = |lane: usize| contexts[lane / 4].parts[lane % 4];
        let mask = |half, (feature, mask): Part| {
            if feature as usize / 16 == half {
                mask
            } else {
                0
            }
        };
        Self {
            places: [from_fn(|lane| part(lane).0 as u8 % 16); 2],
            masks: from_fn(|half| from_fn(|lane| mask(half, part(lane)))),
            multipliers: from_fn(|hash| {
                from_fn(|lane| scramble((number * LANES + lane) * 2 + hash) | 1)
            }),
            bases: from_fn(|lane| contexts[lane / 4].base as u8 % 16),
            base_masks: from_fn(|half| {
                from_fn(|lane| {
                    mask(
                        half,
                        (
                            contexts[lane / 4].base,
                            if lane % 4 == 0 { 0xFF } else { 0 },
                        ),
                    )
                })
            }),
            rates: [sets.map(|set| set.untrained_rate), sets.map(|set| set.rate)],
        }
    }

    /// The parts of each context, stirred so that every bit reaches the top of a product.
    #[inline(always)]
    pub fn keys<S: Simd>(&self, simd: S, features: &FeatureVectors<S>) -> u32x8<S> {
        let low = features.pick(0, &self.places[0]) & u8x32::load_array_ref(simd, &self.masks[0]);
        let high = features.pick(1, &self.places[1]) & u8x32::load_array_ref(simd, &self.masks[1]);
        let keys: u32x8<S> = (low | high).bitcast();
        keys ^ (keys >> 15) ^ 0x5BD1_E995
    }

    /// One of two hashes of `keys`. Its top bits are the good ones.
    #[inline(always)]
    pub fn hash<S: Simd>(&self, keys: u32x8<S>, which: usize) -> u32x8<S> {
        keys * u32x8::load_array_ref(keys.simd, &self.multipliers[which])
    }

    /// Each context's base.
    #[inline(always)]
    pub fn bases<S: Simd>(&self, simd: S, features: &FeatureVectors<S>) -> u32x8<S> {
        let low = features.pick(0, &self.bases) & u8x32::load_array_ref(simd, &self.base_masks[0]);
        let high = features.pick(1, &self.bases) & u8x32::load_array_ref(simd, &self.base_masks[1]);
        (low | high).bitcast()
    }
}

/// Bits that look random. They are part of the format, so no library may supply them.
pub(super) const fn scramble(number: usize) -> u32 {
    let mut bits = (number as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    bits = (bits ^ bits >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93);
    bits = (bits ^ bits >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93);
    (bits >> 32) as u32
}
