//! Reads a packet as fields at any bit offset, from the low end of each byte. The match may lie at
//! any bit of history, and each nibble has features of its own, so that what is learned of a field
//! holds wherever it lies.

use std::hint::select_unpredictable as select;

use fearless_simd::Simd;

use super::{Generations, Payload, Reading, Step, keep_branch, rounded};
use crate::codec::mix::feature::{Feature, FeatureSet, Features, size_class};
use crate::codec::mix::form::Packing;
use crate::codec::mix::history::{END, Matcher, WINDOW};
use crate::codec::mix::kernel::{Kernel, Question};
use crate::codec::mix::profile::Profile;
use crate::codec::mix::range::Coder;
use crate::codec::mix::trace::Tracer;

/// A place was *seen* if this many bits before it agree.
const SEEN_BITS: u32 = 20;
/// By how much a place must be less unlike than the match: if it was seen, and if it was not.
const MARGINS: [u32; 2] = [10, 26];
/// The bits before a move that the anchor is a hash of.
const ANCHOR_BITS: u32 = 12;
/// What is left of a word that starts 16 bits before any bit.
const LONGEST_RUN: usize = 5;

pub(in crate::codec::mix) struct Bits<S> {
    simd: S,
    flag_features: FeatureSet,
    nibble_features: FeatureSet,
    /// The bit of history where the prediction is.
    position: usize,
    /// Which of the last 64 bits differ from those before `position`; the top bit is the latest.
    misses: u64,
    /// Nibbles since the match last moved, and a hash of the bits that it moved on.
    age: u8,
    anchor: u8,
    lag: u8,
    /// A run has failed, and its miss has yet to come.
    miss_due: bool,
    from_top: bool,
}

/// The bits of the bytes that were read for the bit at `position`: at least 57 of them.
#[inline(always)]
fn shifted(bytes: [u8; 8], position: usize) -> u64 {
    u64::from_le_bytes(bytes) >> (position & 7)
}

/// The bits from `WINDOW - START` bytes before the bit at `position`.
#[inline(always)]
fn bits_at<const START: usize>(matcher: &Matcher, position: usize) -> u64 {
    shifted(matcher.ring.read::<START, 8>(position >> 3), position)
}

/// Misses, weighted towards the latest.
#[inline(always)]
fn unlikeness(misses: u64) -> u32 {
    (misses >> 8).count_ones() + (misses >> 32).count_ones()
}

impl<S: Simd> Bits<S> {
    #[inline(always)]
    fn turned(&self, byte: u8) -> u8 {
        if self.from_top {
            byte.reverse_bits()
        } else {
            byte
        }
    }

    /// Adds a byte with its notes, and moves the match along.
    #[inline(always)]
    fn advance(&mut self, matcher: &mut Matcher, [byte, guess, parent, marks]: [u8; 4]) {
        let position = matcher.cursor.position;
        // Each mark is forgotten after four generations or so.
        let forgets = (position as u32).wrapping_mul(0x9E37_79B1) >> 28 < 4;
        let marks = select(forgets, guess ^ parent, marks) | byte ^ guess;
        matcher.ring.write::<WINDOW, 1>(position, [byte]);
        (matcher.notes).write::<WINDOW, 1>(position, [[guess], [parent], [marks]]);
        matcher.cursor.latest = matcher.cursor.latest >> 8 | u64::from(byte) << 56;
        matcher.cursor.position = position.wrapping_add(1);
        self.position = self.position.wrapping_add(8);
        self.misses = self.misses >> 8 | u64::from(byte ^ guess) << 56;
        self.age = self.age.saturating_add(2);
        self.miss_due &= byte == guess;
    }
}

/// What history has around the match, from 16 bits before it, and what the last look found.
#[derive(Clone, Copy)]
struct Around {
    generations: [u64; 3],
    marks: u64,
    follower: u64,
    /// The features that both nibbles have, but for `Agreement`.
    shared: Features,
    moved: bool,
    seen: bool,
    is_for_large_kernel: bool,
}

/// What is known at a nibble that is `shift` bits into its byte.
#[derive(Clone, Copy)]
struct Nibble {
    shift: u32,
    latest: u64,
    misses: u64,
    miss_due: bool,
}

/// Those features of a nibble that are in `used`, and perhaps more. Some have a meaning of their own
/// here, which `docs/formats/model-format.md` gives. The small kernel does without those that gain least.
#[inline(always)]
fn features(used: FeatureSet, around: &Around, nibble: Nibble) -> Features {
    use Feature::*;
    let Nibble {
        shift,
        latest,
        misses,
        miss_due,
    } = nibble;
    let [guess, parent, grandparent] = around.generations.map(|bits| (bits >> shift) as u32);
    let generations = Generations {
        guess,
        parent,
        grandparent,
    };
    let (known, marks) = ((latest >> 48) as u32, (around.marks >> shift) as u32);
    let (ahead, near) = (
        generations.trend().wrapping_sub(known),
        guess.wrapping_sub(known),
    );
    let matched = (guess >> 16) as u8;

    let mut features = around.shared;
    features.0[0] = Features::after(latest).0[0];
    features.set(Guess, matched);
    features.set(Trend, rounded(ahead));
    features.set(Near, rounded(near));
    features.set_pair(OlderHits, (misses >> 48) as u16);
    features.set(Likeness, (misses >> 16).count_ones() as u8);
    features.set(MissSize, size_class(misses.leading_zeros() as u8) >> 1);
    features.set(ErrorSize, size_class(rounded(generations.error() << 4)));
    features.set(ResidualSize, (ahead >> 8) as u8);
    features.set(NextChangeSize, (near >> 8) as u8);
    features.set(Age, (shift / 4) as u8);
    if used.has_any([Miss, ChangeSize, Agreement]) {
        features.set(Miss, (misses >> 48).count_ones() as u8);
        features.set(ChangeSize, size_class(rounded(generations.change() << 4)));
        features.set(
            Agreement,
            u8::from(around.moved) << 1 | u8::from(miss_due) << 2 | u8::from(around.seen) << 3,
        );
    }
    if around.is_for_large_kernel {
        let follower = (around.follower >> shift) as u8;
        let agrees = u8::from((follower ^ matched) & 15 == 0);
        features.set(
            Agreement,
            agrees | rounded(ahead).wrapping_sub(matched) << 4,
        );
        features.set(Follower, follower);
        features.set(NextGuess, ((guess ^ parent) >> 12) as u8);
        features.set(Change, ((guess ^ parent) >> 16) as u8);
        features.set(LastGuess, (marks >> 12) as u8);
        features.set(Marks, (marks >> 16) as u8);
        features.set(Curve, rounded(ahead.wrapping_add(generations.error())));
    }
    features
}

impl<S: Simd> Reading<S> for Bits<S> {
    #[inline(always)]
    fn start<const GROUPS: usize>(
        kernel: &Kernel<S, impl Tracer, GROUPS>,
        matcher: &Matcher,
        profile: &Profile,
        lag: u8,
    ) -> Self {
        Self {
            simd: kernel.simd,
            flag_features: profile.flag_features,
            nibble_features: profile.nibble_features,
            position: matcher.cursor.previous_packet.wrapping_mul(8),
            misses: 0,
            age: 0,
            anchor: 0,
            lag,
            miss_due: false,
            from_top: matcher.cursor.form.packing == Packing::BitsFromTop,
        }
    }

    #[inline(always)]
    fn step<const GROUPS: usize>(
        &mut self,
        matcher: &mut Matcher,
        kernel: &mut Kernel<S, impl Tracer, GROUPS>,
        coder: &mut impl Coder,
        payload: &mut impl Payload,
        offset: usize,
    ) -> Option<Step> {
        let latest = matcher.cursor.latest;
        let candidate = matcher.exchange_bits(latest, matcher.cursor.position);
        let theirs = bits_at::<{ WINDOW - 7 }>(matcher, candidate) << 8 ^ latest;
        let seen = theirs >> (64 - SEEN_BITS) == 0;
        let moved =
            unlikeness(theirs) + select(seen, MARGINS[0], MARGINS[1]) <= unlikeness(self.misses);
        // A branch, so that the CPU need not wait for the index.
        if moved {
            keep_branch();
            let anchor = ((latest >> (64 - ANCHOR_BITS)) as u32).wrapping_mul(0x9E37_79B1) >> 24;
            (self.position, self.misses) = (candidate, theirs);
            (self.age, self.anchor) = (0, anchor as u8);
        }

        let distance =
            matcher.cursor.position.wrapping_sub(self.position >> 3) & matcher.ring.mask();
        let noted = distance <= matcher.notes.mask() - WINDOW;
        let guess = bits_at::<{ WINDOW - 2 }>(matcher, self.position);
        let [parent, grandparent, marks] =
            (matcher.notes).read::<{ WINDOW - 2 }, 8>(self.position >> 3);
        let mut shared = Features::after(0);
        shared.set(Feature::First, self.anchor);
        shared.set(Feature::Age, self.age & 0xFE);
        shared.set(Feature::Offset, offset.min(255) as u8);
        shared.set(Feature::Distance, (distance as u32).leading_zeros() as u8);
        shared.set(Feature::Lag, self.lag);
        let around = Around {
            generations: [
                guess,
                select(noted, shifted(parent, self.position), guess),
                select(noted, shifted(grandparent, self.position), guess),
            ],
            marks: select(noted, shifted(marks, self.position), 0),
            follower: bits_at::<WINDOW>(matcher, candidate),
            shared,
            moved,
            seen,
            is_for_large_kernel: kernel.is_large(),
        };
        let mut low = Nibble {
            shift: 0,
            latest,
            misses: self.misses,
            miss_due: self.miss_due,
        };
        // Only the low nibble hears of a run that has just failed.
        let miss_due = self.miss_due;
        let notes = |byte: u8, place: usize| {
            let [guess, parent, marks] = [guess, around.generations[1], around.marks]
                .map(|bits| (bits >> (16 + 8 * place)) as u8);
            [byte, guess, parent, marks]
        };

        kernel.tracer.at(offset);
        // A run has at least two bytes that have long been right, after one that was right just now.
        if (around.marks >> 16) as u16 | (self.misses >> 56) as u16 | u16::from(!noted) == 0
            && !self.miss_due
            && distance > 8
        {
            let steady = (around.marks >> 16).trailing_zeros() as usize / 8;
            let (matched, steady) = ((guess >> 16).to_le_bytes(), steady.min(LONGEST_RUN));
            let length = matched[..steady]
                .iter()
                .position(|&byte| byte == END)
                .unwrap_or(steady);
            if length > 0 {
                let mut bytes = [0; 32];
                bytes[..8].copy_from_slice(&matched.map(|byte| self.turned(byte)));
                let holds = payload.has(self.simd, offset, &bytes, length);
                let features = features(self.flag_features, &around, low);
                let question = Question::Run(length as u8);
                if kernel.flag(coder, &features, question, holds).0 {
                    payload.put(offset, &bytes[..length])?;
                    for (place, &byte) in matched[..length].iter().enumerate() {
                        if place > 0 {
                            matcher.exchange_bits(matcher.cursor.latest, matcher.cursor.position);
                        }
                        self.advance(matcher, notes(byte, place));
                    }
                    return Some(Step::Coded(length, true));
                }
                (self.miss_due, low.miss_due) = (true, true);
            }
        }

        let wanted = if payload.ends_at(offset) {
            END
        } else {
            self.turned(payload.byte(offset))
        };
        let low_features = features(self.nibble_features, &around, low);
        let (low_bits, low_odds) = kernel.nibble(coder, &low_features, wanted & 15);
        let high = Nibble {
            shift: 4,
            latest: latest >> 4 | u64::from(low_bits) << 60,
            misses: self.misses >> 4 | (u64::from(low_bits) ^ guess >> 16) << 60,
            miss_due,
        };
        let high_features = features(self.nibble_features, &around, high);
        let (high_bits, high_odds) = kernel.nibble(coder, &high_features, wanted >> 4);
        let byte = high_bits << 4 | low_bits;
        self.advance(matcher, notes(byte, 0));
        if byte == END {
            let features = features(self.flag_features, &around, low);
            let ends = payload.ends_at(offset);
            if kernel.flag(coder, &features, Question::Ends, ends).0 {
                return Some(Step::Ended);
            }
        }
        payload.put(offset, &[self.turned(byte)])?;
        let odds = u32::from(low_odds) * u32::from(high_odds);
        Some(Step::Coded(1, odds >= 1 << 29))
    }
}
