//! The two steps that code a byte: a flag says whether it was guessed, and if not, two nibbles
//! follow.
//!
//! Each step adds up the logits of its contexts, from the prior and from the connection's own
//! tables, codes the symbol, and moves the connection's logits along the gradient.

use std::cell::Cell;

use fearless_simd::{i8x16, i16x16, i32x8, prelude::*, u8x16, u32x8};

use super::feature::{Features, SET_SIZE};
use super::group::{FeatureVectors, Group, LANES, scramble};
use super::logits::{Distribution, FLAG_UNIT_BITS, multiply_high, squash};
use super::profile::Profile;
use super::range::Coder;
use super::table::{Found, HAS_PREFETCH, Table, prefetch, spilled};
use super::trace::{Gradient, Tracer};
use super::vectors::{each, each_of, lacks_shuffles, out_of_line_if};
use super::weights::{Guesses, Learning, Prior, Slot, Stats, Tables};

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

/// What a flag says.
#[derive(Clone, Copy)]
pub(super) enum Question {
    /// Is the byte the guess?
    Guessed,
    /// After the byte that marks an end: does the packet really end here?
    Ends,
    /// Are this many bytes all as the match has them?
    Run(u8),
}

/// What one group of contexts found for a nibble.
#[derive(Clone, Copy)]
struct Slots<'a, S: Simd> {
    own: Found<'a, Cell<Slot>>,
    hashes: u32x8<S>,
    /// In the low bits of every fourth byte: the nibble of each context's base, and its negative.
    turns: [[u8; 4 * LANES]; 2],
}

/// The groups of contexts that a step of `mix-max` has. One of `mix` has one.
pub(super) const MOST_GROUPS: usize = 4;

/// The model at work on one packet, with up to `GROUPS` groups of contexts for each step.
///
/// The kernel for one group is not for format 1, and is inlined. That for [`MOST_GROUPS`] takes any
/// profile, and is kept small.
pub(super) struct Kernel<'a, S: Simd, P, const GROUPS: usize> {
    pub simd: S,
    flag_groups: &'a [Group],
    nibble_groups: &'a [Group],
    format_1: bool,
    extra_bits: u32,
    prior_flags: Table<'a, i8>,
    prior_slots: Table<'a, Slot>,
    flags: Table<'a, Cell<i16>>,
    slots: Table<'a, Cell<Slot>>,
    pub stats: Stats,
    /// The gradient for the trust, summed over the packet.
    trust_gradient: i32x8<S>,
    flag_rates: [[i32; 2]; GROUPS],
    nibble_rates: [[i16x16<S>; 2]; GROUPS],
    has_prior: bool,
    has_own: bool,
    adapt: bool,
    rehearses: bool,
    /// Whether anything learns from nibbles.
    learns_nibbles: bool,
    /// Trailing zeros are free, which repays the time only in short packets.
    likeliest_first: bool,
    /// The last flag's entries and error. They learn one flag late, so that flags can overlap in time.
    last_flag: ([Found<'a, Cell<i16>>; GROUPS], i32),
    pub guesses: Option<&'a Guesses>,
    pub tracer: P,
}

impl<'a, S: Simd, P: Tracer, const GROUPS: usize> Kernel<'a, S, P, GROUPS> {
    #[inline(always)]
    pub fn new(
        simd: S,
        profile: &'a Profile,
        tables: &'a mut Tables,
        (learning, is_long): (Learning, bool),
        tracer: P,
    ) -> Self {
        let flags = Table::writable(tables.flags);
        let trusted = usize::from(profile.is_trusted(*tables.stats));
        let count = if GROUPS == 1 {
            1
        } else {
            profile.flag_groups.len()
        };
        Self {
            simd,
            format_1: profile.is_format_1(),
            flag_groups: &profile.flag_groups[..count],
            nibble_groups: &profile.nibble_groups[..count],
            extra_bits: profile.params.extra_bits.into(),
            prior_flags: Table::new(&profile.prior.flags),
            prior_slots: Table::new(&profile.prior.slots),
            last_flag: ([flags.find(u32x8::splat(simd, 0)); GROUPS], 0),
            flags,
            slots: Table::writable(tables.slots),
            stats: *tables.stats,
            trust_gradient: i32x8::splat(simd, 0),
            flag_rates: each_of(
                count,
                #[inline(always)]
                |number| profile.flag_groups[number].rates[trusted].map(i32::from),
            ),
            nibble_rates: each_of(
                count,
                #[inline(always)]
                |number| {
                    let [plain, based] = profile.nibble_groups[number].rates[trusted];
                    [
                        i16x16::splat(simd, plain.into()),
                        i16x16::splat(simd, based.into()),
                    ]
                },
            ),
            has_prior: profile.has_prior,
            has_own: profile.has_own,
            rehearses: HAS_PREFETCH && learning == Learning::Rehearsal,
            adapt: learning > Learning::Nothing && profile.has_own,
            learns_nibbles: tracer.is_trainer() || learning == Learning::All && profile.has_own,
            likeliest_first: !is_long,
            guesses: profile.prior.guesses.as_ref(),
            tracer,
        }
    }

    #[inline(always)]
    pub fn is_format_1(&self) -> bool {
        GROUPS > 1 && self.format_1
    }

    #[inline(always)]
    pub fn is_large(&self) -> bool {
        self.groups() > 1
    }

    #[inline(always)]
    fn groups(&self) -> usize {
        if GROUPS == 1 {
            1
        } else {
            self.flag_groups.len()
        }
    }

    /// A flag comes with every byte, so the small kernel spends only one set on it.
    #[inline(always)]
    fn flag_lanes(&self, mut visit: impl FnMut(usize)) {
        for lane in 0..SET_SIZE {
            visit(lane);
        }
        if self.is_large() {
            for lane in SET_SIZE..LANES {
                visit(lane);
            }
        }
    }

    /// The stats after this packet.
    #[inline(always)]
    pub fn finish(mut self, length: usize) -> Stats {
        self.stats.learned = self.stats.learned.wrapping_add(length as u32 + 1);
        self.learn_last_flag();
        // While a prior is being trained, it must answer for all of its own errors.
        if self.tracer.is_trainer() {
            return self.stats;
        }
        let step = (self.trust_gradient.reduce_sum() >> (10 + self.extra_bits)).clamp(-512, 512);
        let trust = (self.stats.trust + step as i16).clamp(0, Stats::FULL_TRUST);
        Stats {
            trust,
            ..self.stats
        }
    }

    /// Codes `answer`, which only an encoder reads, and returns it with the probability of a yes.
    #[inline(always)]
    pub fn flag(
        &mut self,
        coder: &mut impl Coder,
        features: &Features,
        question: Question,
        answer: bool,
    ) -> (bool, u16) {
        out_of_line_if!(
            GROUPS > 1,
            self.simd,
            self.code_flag(coder, features, question, answer)
        )
    }

    /// Codes a byte as two nibbles, and returns it with its probability out of 2^32. Only an encoder
    /// reads `byte`.
    #[inline(always)]
    pub fn byte(&mut self, coder: &mut impl Coder, features: &Features, byte: u8) -> (u8, u32) {
        out_of_line_if!(GROUPS > 1, self.simd, self.code_byte(coder, features, byte))
    }

    /// Codes a nibble that has features of its own, and returns it with its probability out of 2^16.
    #[inline(always)]
    pub fn nibble(&mut self, coder: &mut impl Coder, features: &Features, nibble: u8) -> (u8, u16) {
        out_of_line_if!(
            GROUPS > 1,
            self.simd,
            self.code_nibble(coder, features, nibble)
        )
    }

    #[inline(always)]
    fn code_flag(
        &mut self,
        coder: &mut impl Coder,
        features: &Features,
        question: Question,
        answer: bool,
    ) -> (bool, u16) {
        let hashes = self.flag_hashes(features, question);
        if self.rehearses {
            for &hashes in &hashes[..self.groups()] {
                let (priors, owns) = (self.prior_flags.find(hashes), self.flags.find(hashes));
                self.flag_lanes(|lane| prefetch(priors.get(lane)));
                self.flag_lanes(|lane| prefetch(owns.get(lane)));
            }
            return (answer, u16::MAX);
        }
        let (mut prior, mut own) = (0, 0);
        for &hashes in &hashes[..self.groups()] {
            if self.has_prior {
                let priors = self.prior_flags.find(hashes);
                self.flag_lanes(|lane| prior += i32::from(*priors.get(lane)));
            }
            if self.has_own {
                let owns = self.flags.find(hashes);
                self.flag_lanes(|lane| own += i32::from(owns.get(lane).get()));
            }
        }
        let shift = Stats::FULL_TRUST.ilog2() + Prior::FLAG_UNIT_BITS - FLAG_UNIT_BITS;
        let set = squash(own + ((prior * i32::from(self.stats.trust)) >> shift));
        let answer = coder.bit(set, answer);

        let error = (i32::from(answer) << 16) - i32::from(set);
        let lanes = if self.is_large() { LANES } else { SET_SIZE } as u8;
        for &hashes in &hashes[..self.groups()] {
            self.tracer.record(|| Gradient::Flag {
                hashes: hashes.to_array(),
                lanes,
                error,
            });
        }
        self.learn_last_flag();
        self.last_flag = (
            each_of(
                self.groups(),
                #[inline(always)]
                |number| self.flags.find(hashes[number]),
            ),
            error,
        );
        (answer, set)
    }

    #[inline(always)]
    fn flag_hashes(&self, features: &Features, question: Question) -> [u32x8<S>; GROUPS] {
        let features = FeatureVectors::new(self.simd, features);
        each_of(
            self.groups(),
            #[inline(always)]
            |number| {
                let group = &self.flag_groups[number];
                let keys = group.keys(self.simd, &features);
                match question {
                    Question::Guessed => group.hash(keys, 0),
                    Question::Ends => group.hash(keys, 1),
                    Question::Run(length) => {
                        group.hash(keys, 1) + u32::from(length).wrapping_mul(0x9E37_79B1)
                    }
                }
            },
        )
    }

    #[inline(always)]
    fn learn_last_flag(&self) {
        let (found, error) = &self.last_flag;
        if self.adapt {
            for (rates, owns) in self.flag_rates.iter().zip(&found[..self.groups()]) {
                let steps = rates.map(|rate| ((rate * error + (1 << 13)) >> 14) as i16);
                self.flag_lanes(|lane| {
                    owns.get(lane)
                        .update(|weight| weight.wrapping_add(steps[lane / SET_SIZE]));
                });
            }
        }
    }

    #[inline(always)]
    fn code_byte(&mut self, coder: &mut impl Coder, features: &Features, byte: u8) -> (u8, u32) {
        let keys = self.keys(features);
        let first_slots = self.find(&keys, None, 4);
        if self.rehearses {
            self.fetch(&first_slots);
            self.fetch(&self.find(&keys, Some(byte >> 4), 4));
            return (byte, u32::MAX);
        }
        let (first_prior, logits) = self.logits(&first_slots);
        let first_odds = self.byte_odds(logits);
        let (first, first_width) = coder.symbol(&first_odds, byte >> 4);

        let second_slots = self.find(&keys, Some(first), 4);
        let (second_prior, logits) = self.logits(&second_slots);
        let second_odds = self.byte_odds(logits);
        let (second, second_width) = coder.symbol(&second_odds, byte & 15);

        if self.learns_nibbles {
            self.learn(&first_slots, first_prior, first_odds.gradient(first));
            self.learn(&second_slots, second_prior, second_odds.gradient(second));
        }
        (
            first << 4 | second,
            u32::from(first_width) * u32::from(second_width),
        )
    }

    #[inline(always)]
    fn code_nibble(
        &mut self,
        coder: &mut impl Coder,
        features: &Features,
        nibble: u8,
    ) -> (u8, u16) {
        let slots = self.find(&self.keys(features), None, 0);
        if self.rehearses {
            self.fetch(&slots);
            return (nibble, u16::MAX);
        }
        let (prior, logits) = self.logits(&slots);
        let odds = Distribution::of(logits, self.extra_bits, false, false);
        let (nibble, width) = coder.symbol(&odds, nibble);
        if self.learns_nibbles {
            self.learn(&slots, prior, odds.gradient(nibble));
        }
        (nibble, width)
    }

    #[inline(always)]
    fn byte_odds(&self, logits: i16x16<S>) -> Distribution<S> {
        let format_1 = self.is_format_1();
        Distribution::of(
            logits,
            self.extra_bits,
            format_1 || self.likeliest_first,
            format_1,
        )
    }

    /// The keys and the bases of each group of nibble contexts.
    #[inline(always)]
    fn keys(&self, features: &Features) -> [(u32x8<S>, u32x8<S>); GROUPS] {
        let features = FeatureVectors::new(self.simd, features);
        each_of(
            self.groups(),
            #[inline(always)]
            |number| {
                let group = &self.nibble_groups[number];
                (
                    group.keys(self.simd, &features),
                    group.bases(self.simd, &features),
                )
            },
        )
    }

    /// The slots for the nibble at `shift` or, given that, for the low one.
    #[inline(always)]
    fn find(
        &self,
        keys: &[(u32x8<S>, u32x8<S>); GROUPS],
        first: Option<u8>,
        shift: u32,
    ) -> [Slots<'a, S>; GROUPS] {
        each_of(
            self.groups(),
            #[inline(always)]
            |number| {
                let (group, (keys, bases)) = (&self.nibble_groups[number], keys[number]);
                let (hashes, turns) = match first {
                    None => (group.hash(keys, 0), bases >> shift),
                    Some(first) => {
                        let branch =
                            (u32x8::splat(self.simd, first.into()) - (bases >> shift)) & 15;
                        (group.hash(keys, 1) + branch * 0x9E37_79B1, bases)
                    }
                };
                Slots {
                    own: self.slots.find(hashes),
                    hashes,
                    turns: [
                        turns.to_bytes().to_array(),
                        (!turns + 1).to_bytes().to_array(),
                    ],
                }
            },
        )
    }

    #[inline(always)]
    fn fetch(&self, found: &[Slots<S>; GROUPS]) {
        for slots in &found[..self.groups()] {
            (0..LANES).for_each(|lane| prefetch(slots.own.get(lane)));
            if self.has_prior {
                let found = self.prior_slots.find(slots.hashes);
                (0..LANES).for_each(|lane| prefetch(found.get(lane)));
            }
        }
    }

    /// The prior's logits, and the sum of all.
    #[inline(always)]
    fn logits(&self, found: &[Slots<S>; GROUPS]) -> (i16x16<S>, i16x16<S>) {
        let simd = self.simd;
        let (mut prior, mut own) = (i16x16::splat(simd, 0), i16x16::splat(simd, 0));
        for slots in &found[..self.groups()] {
            if self.has_prior {
                let found = self.prior_slots.find(slots.hashes);
                prior += slots.sum(
                    simd,
                    #[inline(always)]
                    |lane| *found.get(lane),
                );
            }
            if self.has_own {
                own += slots.sum(
                    simd,
                    #[inline(always)]
                    |lane| slots.own.get(lane).get(),
                );
            }
        }
        if self.has_prior {
            own += multiply_high(prior << 2, self.stats.trust);
        }
        (prior, own)
    }

    #[inline(always)]
    fn learn(&mut self, found: &[Slots<S>; GROUPS], prior: i16x16<S>, gradient: i16x16<S>) {
        let simd = self.simd;
        for slots in &found[..self.groups()] {
            self.tracer.record(
                #[inline(always)]
                || Gradient::Nibble {
                    hashes: slots.hashes.to_array(),
                    turns: each(|lane| slots.turn(0, lane) & 15),
                    gradient: gradient.to_array(),
                },
            );
        }
        if !self.adapt {
            return;
        }
        if self.has_prior {
            self.trust_gradient += prior.pairwise_dot_product(gradient);
        }
        for (rates, slots) in self.nibble_rates.iter().zip(&found[..self.groups()]) {
            self.stats.tick = self.stats.tick.wrapping_add(57);
            let [plain, based] = each(
                #[inline(always)]
                |set| {
                    let noise = i16x16::from_slice(
                        simd,
                        &NOISE[usize::from(self.stats.tick) + 128 * set..][..16],
                    );
                    (gradient * rates[set] + noise) >> STEP_SHIFT
                },
            );
            let (plain, based) = plain.saturating_narrow(based).split();
            for lane in 0..LANES {
                let step = if lane < SET_SIZE {
                    plain
                } else {
                    turned(based, slots.turn(0, lane))
                };
                let slot = slots.own.get(lane);
                slot.set(Slot(
                    i8x16::load_array(simd, slot.get().0)
                        .saturating_add(step)
                        .to_array(),
                ));
            }
        }
    }
}

impl<S: Simd> Slots<'_, S> {
    #[inline(always)]
    fn turn(&self, sign: usize, lane: usize) -> u8 {
        spilled(&self.turns[sign][4 * lane])
    }

    /// Adds up a group's slots. The first set has no bases; those of the second are turned to
    /// theirs.
    #[inline(always)]
    fn sum(&self, simd: S, slot: impl Fn(usize) -> Slot) -> i16x16<S> {
        let [a, b, c, d, e, f, g, h] = each(
            #[inline(always)]
            |lane| {
                let logits = i8x16::load_array(simd, slot(lane).0);
                let logits = if lane < SET_SIZE {
                    logits
                } else {
                    turned(logits, self.turn(1, lane))
                };
                logits.combine(logits).widen().0
            },
        );
        ((a + b) + (c + d)) + ((e + f) + (g + h))
    }
}

/// Lane `i` of the result is lane `i + turn` of `logits`, around the end.
#[inline(always)]
fn turned<S: Simd>(logits: i8x16<S>, turn: u8) -> i8x16<S> {
    static LANES: [[u8; 16]; 17] = [[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]; 17];
    if lacks_shuffles(logits.simd) {
        let twice = [logits.to_array(); 2];
        let rest = &twice.as_flattened()[usize::from(turn % 16)..];
        return i8x16::from_slice(logits.simd, &rest[..16]);
    }
    logits.swizzle_dyn(u8x16::from_slice(
        logits.simd,
        &LANES.as_flattened()[turn.into()..][..16],
    ))
}
