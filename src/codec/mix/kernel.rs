//! Codes one byte: a flag says whether the match guessed it, and if not, two nibbles follow.
//!
//! Each step adds up the logits of its contexts, from the prior and from the connection's own
//! tables, codes the symbol, and moves the connection's logits along the gradient.

use fearless_simd::{i8x16, i8x32, i16x16, i32x8, prelude::*, u8x32, u16x16, u32x8};

use super::feature::{Feature, Features};
use super::group::{FeatureVectors, Group, LANES, scramble};
use super::lesson::Lesson;
use super::logits::{
    FLAG_UNIT_BITS, count_up_to, frequencies, multiply_high, running_sums, squash,
};
use super::profile::Profile;
use super::range::Coder;
use super::weights::{Gauges, Prior, Slot, Tables};

/// A nibble's step is its gradient, out of 256, times the rate, shifted down by this.
const STEP_SHIFT: u32 = 10;

/// Added before a step is rounded, so that steps below one unit still add up. Without it they
/// would all round the same way, and the logits would drift until they saturate.
static NOISE: [i16; 512] = {
    let mut noise = [0; 512];
    let mut place = 0;
    while place < noise.len() {
        noise[place] = (scramble(place) >> (32 - STEP_SHIFT)) as i16;
        place += 1;
    }
    noise
};

/// Where each context of a group is in the connection's table and in the prior.
#[derive(Clone, Copy, Default)]
struct Places {
    own: [u32; LANES],
    prior: [u32; LANES],
}

/// The model at work on one packet, with `GROUPS` groups of contexts for each step.
pub(super) struct Kernel<'a, S: Simd, const GROUPS: usize> {
    simd: S,
    flag_groups: &'a [Group; GROUPS],
    nibble_groups: &'a [Group; GROUPS],
    extra_bits: u32,
    prior_flags: &'a [i8],
    prior_slots: &'a [Slot],
    flags: &'a mut [i16],
    slots: &'a mut [Slot],
    /// What brings a hash down to a place in each of the four tables above.
    shifts: [u32; 4],
    gauges: Gauges,
    /// The gradient for the trust, summed over the packet.
    trust_gradient: i32x8<S>,
    adapt: bool,
    lessons: Option<&'a mut Vec<Lesson>>,
}

impl<'a, S: Simd, const GROUPS: usize> Kernel<'a, S, GROUPS> {
    #[inline(always)]
    pub fn new(
        simd: S,
        profile: &'a Profile,
        tables: &'a mut Tables,
        adapt: bool,
        lessons: Option<&'a mut Vec<Lesson>>,
    ) -> Self {
        let Prior { flags, slots } = &profile.prior;
        let sizes = [
            flags.len(),
            slots.len(),
            tables.flags.len(),
            tables.slots.len(),
        ];
        Self {
            simd,
            flag_groups: profile
                .flag_groups
                .first_chunk()
                .expect("chosen by their number"),
            nibble_groups: profile
                .nibble_groups
                .first_chunk()
                .expect("as many as for flags"),
            extra_bits: profile.recipe.extra_bits.into(),
            prior_flags: flags,
            prior_slots: slots,
            flags: tables.flags,
            slots: tables.slots,
            shifts: sizes.map(|size| 32 - size.trailing_zeros()),
            gauges: *tables.gauges,
            trust_gradient: i32x8::splat(simd, 0),
            adapt,
            lessons,
        }
    }

    /// The gauges after this packet.
    #[inline(always)]
    pub fn finish(self) -> Gauges {
        // While a prior is being trained, it must answer for all of its own errors.
        if self.lessons.is_some() {
            return self.gauges;
        }
        let step = (self.trust_gradient.reduce_sum() >> (10 + self.extra_bits)).clamp(-512, 512);
        let trust = (self.gauges.trust + step as i16).clamp(0, Gauges::FULL_TRUST);
        Gauges {
            trust,
            ..self.gauges
        }
    }

    /// Codes `byte`, which only an encoder reads.
    #[inline(always)]
    pub fn byte(&mut self, coder: &mut impl Coder, features: Features, byte: u8) -> u8 {
        let guess = features.get(Feature::Guess);
        let features = FeatureVectors::new(self.simd, features);
        if let Some(lessons) = &mut self.lessons {
            lessons.push(Lesson::NextByte);
        }
        if self.flag(coder, &features, 0, byte == guess) {
            return guess;
        }
        let high = self.nibble(coder, &features, None, byte >> 4);
        high << 4 | self.nibble(coder, &features, Some(high), byte & 15)
    }

    /// After the byte that marks an end, codes whether the packet really ends here.
    #[inline(always)]
    pub fn end(&mut self, coder: &mut impl Coder, features: Features, end: bool) -> bool {
        self.flag(coder, &FeatureVectors::new(self.simd, features), 1, end)
    }

    #[inline(always)]
    fn flag(
        &mut self,
        coder: &mut impl Coder,
        features: &FeatureVectors<S>,
        hash: usize,
        bit: bool,
    ) -> bool {
        let mut places = [Places::default(); GROUPS];
        let (mut own, mut prior) = (0, 0);
        for (group, places) in self.flag_groups.iter().zip(&mut places) {
            let hashes = group.hash(group.keys(self.simd, features), hash);
            places.prior = (hashes >> self.shifts[0]).to_array();
            places.own = (hashes >> self.shifts[2]).to_array();
            for lane in 0..LANES {
                prior += i32::from(self.prior_flags[places.prior[lane] as usize]);
                own += i32::from(self.flags[places.own[lane] as usize]);
            }
        }
        let shift = Gauges::FULL_TRUST.ilog2() + Prior::FLAG_UNIT_BITS - FLAG_UNIT_BITS;
        let set = squash(own + ((prior * i32::from(self.gauges.trust)) >> shift));
        let bit = coder.bit(set, bit);

        let error = (i32::from(bit) << 16) - i32::from(set);
        if let Some(lessons) = &mut self.lessons {
            lessons.extend(places.map(|places| Lesson::Flag {
                places: places.prior,
                error,
            }));
        }
        if self.adapt {
            for (group, places) in self.flag_groups.iter().zip(&places) {
                let rates = i32x8::load_array_ref(self.simd, &group.rates);
                let steps = ((rates * error + (1 << 13)) >> 14).to_array();
                for (place, step) in places.own.into_iter().zip(steps) {
                    let weight = &mut self.flags[place as usize];
                    *weight = weight.wrapping_add(step as i16);
                }
            }
        }
        bit
    }

    /// Codes the high nibble or, given that, the low one.
    #[inline(always)]
    fn nibble(
        &mut self,
        coder: &mut impl Coder,
        features: &FeatureVectors<S>,
        high: Option<u8>,
        nibble: u8,
    ) -> u8 {
        let simd = self.simd;
        let mut places = [Places::default(); GROUPS];
        let (mut own, mut prior) = (i16x16::splat(simd, 0), i16x16::splat(simd, 0));
        for (group, places) in self.nibble_groups.iter().zip(&mut places) {
            *places = self.slot_places(group, features, high);
            for pair in 0..LANES / 2 {
                let turn = (lanes(simd) - base_nibbles(group, features, pair, high)) & 15;
                prior += sum_turned(load_pair(simd, self.prior_slots, &places.prior, pair), turn);
                own += sum_turned(load_pair(simd, self.slots, &places.own, pair), turn);
            }
        }
        let logits = own + multiply_high(prior << 2, self.gauges.trust);
        let frequencies = frequencies(logits, self.extra_bits);
        let ends = running_sums(frequencies);
        let scale = u32::MAX / u32::from(ends[15]);
        let nibble = coder.symbol(
            ends.as_array(),
            scale,
            nibble,
            #[inline(always)]
            |target| count_up_to(ends, target),
        );

        if self.adapt || self.lessons.is_some() {
            let gradient = gradient(frequencies, scale, nibble);
            self.note(features, high, &places, gradient);
            if self.adapt {
                self.trust_gradient += prior.pairwise_dot_product(gradient);
                self.step(features, high, &places, gradient);
            }
        }
        nibble
    }

    #[inline(always)]
    fn slot_places(&self, group: &Group, features: &FeatureVectors<S>, high: Option<u8>) -> Places {
        let hashes = group.hash(group.keys(self.simd, features), high.is_some().into());
        let branch = match high {
            None => u32x8::splat(self.simd, 0),
            Some(high) => {
                (u32x8::splat(self.simd, high.into()) - (group.bases(features) >> 4)) & 15
            }
        };
        Places {
            prior: ((hashes >> self.shifts[1]) ^ branch).to_array(),
            own: ((hashes >> self.shifts[3]) ^ branch).to_array(),
        }
    }

    #[inline(always)]
    fn step(
        &mut self,
        features: &FeatureVectors<S>,
        high: Option<u8>,
        places: &[Places; GROUPS],
        gradient: i16x16<S>,
    ) {
        let simd = self.simd;
        self.gauges.tick = self.gauges.tick.wrapping_add(57);
        let noise = &NOISE[usize::from(self.gauges.tick)..];
        for (number, (group, places)) in self.nibble_groups.iter().zip(places).enumerate() {
            for pair in 0..LANES / 2 {
                let mut steps = [gradient; 2];
                for (lane, step) in (2 * pair..).zip(&mut steps) {
                    let rate = i16x16::load_array_ref(simd, &group.rate_vectors[lane]);
                    let noise =
                        i16x16::from_slice(simd, &noise[7 * (number * LANES + lane)..][..16]);
                    *step = (gradient * rate + noise) >> STEP_SHIFT;
                }
                let turn = (lanes(simd) + base_nibbles(group, features, pair, high)) & 15;
                let (first, second) = steps[0]
                    .saturating_narrow(steps[1])
                    .swizzle_dyn_within_blocks(turn)
                    .split();
                for (lane, step) in [(2 * pair, first), (2 * pair + 1, second)] {
                    let Slot(slot) = &mut self.slots[places.own[lane] as usize];
                    i8x16::load_array_ref(simd, slot)
                        .saturating_add(step)
                        .store_array(slot);
                }
            }
        }
    }

    #[inline(always)]
    fn note(
        &mut self,
        features: &FeatureVectors<S>,
        high: Option<u8>,
        places: &[Places; GROUPS],
        gradient: i16x16<S>,
    ) {
        let Some(lessons) = &mut self.lessons else {
            return;
        };
        for (group, places) in self.nibble_groups.iter().zip(places) {
            let bases = group.bases(features) >> if high.is_none() { 4 } else { 0 };
            let turns = bases.to_array().map(|base| base as u8 & 15);
            lessons.push(Lesson::Nibble {
                places: places.prior,
                turns,
                gradient: gradient.to_array(),
            });
        }
    }
}

/// One-hot minus the probabilities, out of 256.
#[inline(always)]
fn gradient<S: Simd>(frequencies: u16x16<S>, scale: u32, nibble: u8) -> i16x16<S> {
    let simd = frequencies.simd;
    let shares = multiply_high((frequencies << 3).bitcast(), (scale >> 6) as i16);
    let chosen = i16x16::from_fn(simd, |lane| lane as i16).simd_eq(i16::from(nibble));
    ((chosen.to_vector() & (1 << 13)) - shares + 16) >> 5
}

/// 0 to 15, twice.
#[inline(always)]
fn lanes<S: Simd>(simd: S) -> u8x32<S> {
    u8x32::from_fn(simd, |lane| lane as u8 % 16)
}

/// The nibble of a pair's bases that is being coded, in the low bits of each lane.
#[inline(always)]
fn base_nibbles<S: Simd>(
    group: &Group,
    features: &FeatureVectors<S>,
    pair: usize,
    high: Option<u8>,
) -> u8x32<S> {
    let bases = group.pair_bases(features, pair);
    match high {
        None => (bases.bitcast::<u16x16<S>>() >> 4).bitcast(),
        Some(_) => bases,
    }
}

#[inline(always)]
fn load_pair<S: Simd>(simd: S, slots: &[Slot], places: &[u32; LANES], pair: usize) -> i8x32<S> {
    let first = i8x16::load_array_ref(simd, &slots[places[2 * pair] as usize].0);
    first.combine(i8x16::load_array_ref(
        simd,
        &slots[places[2 * pair + 1] as usize].0,
    ))
}

#[inline(always)]
fn sum_turned<S: Simd>(pair: i8x32<S>, turn: u8x32<S>) -> i16x16<S> {
    let (first, second) = pair.swizzle_dyn_within_blocks(turn).widen();
    first + second
}
