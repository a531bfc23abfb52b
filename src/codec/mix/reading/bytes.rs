//! Reads a packet as whole bytes: a flag says whether a run or a byte is as the match has it, and
//! two nibbles code a byte that is not. A byte whose place has proved to be noise goes as it is.

use std::hint::select_unpredictable as select;

use fearless_simd::{Simd, SimdBase as _, SimdMask as _, u8x32};

use super::matching::{Look, Match};
use super::{Generations, Payload, Reading, Step, keep_branch, rounded};
use crate::codec::mix::feature::{Feature, FeatureSet, Features, size_class};
use crate::codec::mix::history::{END, LONGEST_RUN, Matcher, WINDOW};
use crate::codec::mix::kernel::{Kernel, Question};
use crate::codec::mix::profile::Profile;
use crate::codec::mix::range::{Coder, Even};
use crate::codec::mix::trace::Tracer;

/// The low four bits of a byte's marks say whether it and its guesses before it were missed. The
/// high four count how many of them in a row were noise.
const MISSES: u8 = 0x0F;
/// A byte that has been noise this often is modelled once more, in case it no longer is.
const RETRY: u8 = 15;
/// A run needs a match that is this alike: with notes, and without.
const RUN_LIKENESS: [u32; 2] = [350, 740];
const UNNOTED_RUN: u32 = 24;

pub(in crate::codec::mix) struct Bytes<S: Simd> {
    simd: S,
    format_1: bool,
    matched: Match<S>,
    flag_features: FeatureSet,
    nibble_features: FeatureSet,
    lag: u8,
    /// What the trend was off by, in each of the last 8 bytes.
    residuals: u64,
    /// A run has failed, and its miss has yet to come.
    miss_due: bool,
    shortest_run: usize,
    /// The marks that keep a byte out of a run.
    run_marks: u8,
    /// The marks that a byte must all have to get no flag.
    miss_marks: u8,
    /// A byte that was less likely than this, out of 2^32, was noise.
    noise: u32,
    noise_generations: u8,
}

/// Where the match is.
#[derive(Clone, Copy)]
struct Source {
    position: usize,
    distance: usize,
    /// Whether the notes still reach back that far.
    noted: bool,
    marks: u8,
}

/// What history has around the match, and the last two bytes, each as a number like those.
#[derive(Clone, Copy)]
struct Around {
    generations: Generations,
    known: u32,
}

impl Around {
    #[inline(always)]
    fn new(matcher: &Matcher, source: Source) -> Self {
        let guess = u32::from_le_bytes(matcher.ring.read::<{ WINDOW - 2 }, 4>(source.position));
        let [parent, grandparent, _] = matcher.notes.read::<{ WINDOW - 2 }, 4>(source.position);
        Self {
            generations: Generations {
                guess,
                parent: select(source.noted, u32::from_le_bytes(parent), guess),
                grandparent: select(source.noted, u32::from_le_bytes(grandparent), guess),
            },
            known: (matcher.cursor.latest >> 48) as u32,
        }
    }

    #[inline(always)]
    fn guess(self) -> u8 {
        (self.generations.guess >> 16) as u8
    }

    #[inline(always)]
    fn near(self) -> u8 {
        rounded(self.generations.guess.wrapping_sub(self.known))
    }

    #[inline(always)]
    fn ahead(self) -> u32 {
        self.generations.trend().wrapping_sub(self.known)
    }

    #[inline(always)]
    fn trend(self) -> u8 {
        rounded(self.ahead())
    }

    #[inline(always)]
    fn add_neighbours(self, features: &mut Features) {
        let [_, before, _, next] = self.generations.guess.to_le_bytes();
        features.set(Feature::NextGuess, next);
        features.set(Feature::LastGuess, before);
    }
}

impl<S: Simd> Bytes<S> {
    #[inline(always)]
    fn source(&self, matcher: &Matcher) -> Source {
        let position = self.matched.position;
        let distance = matcher.cursor.position.wrapping_sub(position) & matcher.ring.mask();
        // A run writes past its end.
        let noted = distance + if self.format_1 { 0 } else { LONGEST_RUN } <= matcher.notes.mask();
        let marks = select(
            noted & !self.format_1,
            matcher.notes.read::<WINDOW, 1>(position)[2][0],
            0,
        );
        Source {
            position,
            distance,
            noted,
            marks,
        }
    }

    /// For how many generations the match's place has been noise. A match that is far off, or a few
    /// bytes back, says nothing of that, and would carry noise on into the bytes after it.
    #[inline(always)]
    fn noise_at(&self, source: Source) -> u8 {
        let is_plausible = (self.matched.hits.count_ones() >= 3) & (source.distance >= 8);
        select(is_plausible, source.marks >> 4, 0)
    }

    /// How often the byte's place has been noise, if this byte is too.
    #[inline(always)]
    fn noise_after(&self, source: Source) -> u8 {
        let noise = self.noise_at(source);
        select(noise == RETRY, self.noise_generations, noise + 1)
    }

    /// The features that every step has.
    #[inline(always)]
    fn common_features(
        &self,
        matcher: &Matcher,
        source: Source,
        (guess, look): (u8, Look),
        offset: usize,
    ) -> Features {
        use Feature::*;
        let mut features = Features::after(matcher.cursor.latest);
        features.set(Guess, guess);
        features.set(Follower, look.follower);
        features.set_pair(OlderHits, self.matched.hits as u16);
        features.set(Likeness, (look.likeness / 4) as u8);
        features.set(
            Agreement,
            u8::from(look.moved) << 1 | u8::from(look.follower == guess),
        );
        features.set(Offset, offset.min(255) as u8);
        features.set(Distance, (source.distance as u32).leading_zeros() as u8);
        features
    }

    /// Adds the rest of what a run's flag has.
    #[inline(always)]
    fn add_packet(&self, features: &mut Features, source: Source, first: u8) {
        features.set(Feature::First, first);
        features.set(Feature::Lag, self.lag);
        features.set(Feature::Marks, source.marks);
    }

    /// With those features of a single byte that are in `used`, and perhaps more. Those that are
    /// mostly used together are worked out together.
    #[inline(always)]
    fn with_details(
        &self,
        mut features: Features,
        used: FeatureSet,
        (source, around): (Source, Around),
        first: impl FnOnce() -> u8,
    ) -> Features {
        use Feature::*;
        let generations = around.generations;
        let change = match self.format_1 {
            true => select(source.noted, (generations.parent >> 16) as u8, 0),
            false => rounded(generations.change()),
        };
        if used.has_any([First, Lag, Marks, Trend, ErrorSize]) {
            self.add_packet(&mut features, source, first());
            if self.format_1 {
                features.set(Trend, around.guess().wrapping_add(change));
            } else {
                features.set(Trend, around.trend());
                features.set(ErrorSize, size_class(rounded(generations.error())));
            }
        }
        if used.has_any([NextGuess, LastGuess, Change, Miss, ChangeSize, MissSize]) {
            let miss = ((around.known >> 8) as u8).wrapping_sub((generations.guess >> 8) as u8);
            around.add_neighbours(&mut features);
            features.set(Change, change);
            features.set(Miss, miss);
            features.set(ChangeSize, size_class(change));
            features.set(MissSize, size_class(miss));
        }
        features
    }

    /// Adds what only nibbles are told. The residuals 4 and 6 bytes back take the places of features
    /// that nibbles have little use for.
    #[inline(always)]
    fn add_curve(&self, features: &mut Features, around: Around) {
        use Feature::*;
        let residual = |back: u32| size_class((self.residuals >> (64 - 8 * back)) as u8);
        if self.nibble_features.has_any([ResidualSize, Age]) {
            features.set(ResidualSize, residual(1));
            features.set(Age, residual(2));
        }
        if (self.nibble_features).has_any([Curve, OlderHits, Back7, NextChangeSize]) {
            let (error, change) = (around.generations.error(), around.generations.change());
            features.set(Curve, rounded(around.ahead().wrapping_add(error)));
            features.replace(OlderHits, residual(4));
            features.replace(Back7, residual(6));
            features.set(NextChangeSize, size_class(rounded(change >> 8)));
        }
    }

    /// The length of the run to try here, or 0: the bytes that the match has long had right. A match
    /// that is too old for notes must have been right for a while.
    #[inline(always)]
    fn run_length(&self, matcher: &Matcher, source: Source, look: Look) -> usize {
        let position = source.position;
        let likeness = select(source.noted, RUN_LIKENESS[0], RUN_LIKENESS[1]);
        if self.miss_due | (source.marks & self.run_marks != 0) | (look.likeness < likeness) {
            return 0;
        }
        let [.., marks] = matcher.notes.read::<WINDOW, LONGEST_RUN>(position);
        let steady = (u8x32::load_array(self.simd, marks) & self.run_marks).simd_eq(0);
        let steady = select(source.noted, steady.to_bitmask(), (1 << UNNOTED_RUN) - 1);
        let bytes = matcher.ring.read::<WINDOW, LONGEST_RUN>(position);
        let ends = u8x32::load_array(self.simd, bytes)
            .simd_eq(END)
            .to_bitmask();
        let length = ((!steady | ends).trailing_zeros() as usize).min(source.distance);
        // Runs are copied whole, so they stay clear of where the planes wrap.
        let room = |position: usize| !position & matcher.notes.mask();
        let length = length.min(room(position));
        select(
            (room(matcher.cursor.position) < LONGEST_RUN) | (length < self.shortest_run),
            0,
            length,
        )
    }

    #[inline(always)]
    fn copy_run(&mut self, matcher: &mut Matcher, source: Source, length: usize) {
        let (to, bytes) = (
            matcher.cursor.position,
            matcher.ring.read::<WINDOW, LONGEST_RUN>(source.position),
        );
        matcher.cursor.latest = self.matched.skip(matcher, length);
        matcher.cursor.position = to.wrapping_add(length);
        self.residuals = self.residuals.unbounded_shr(8 * length as u32);
        matcher.ring.write::<WINDOW, LONGEST_RUN>(to, bytes);
        (matcher.notes).write::<WINDOW, LONGEST_RUN>(to, [bytes, bytes, [0; LONGEST_RUN]]);
        if source.distance == length && length < LONGEST_RUN {
            // The bytes repeat with this period, and so with twice it.
            self.matched.position = self.matched.position.wrapping_sub(length);
        }
    }

    /// Adds the byte that came, with its notes, and moves the match along.
    #[inline(always)]
    fn advance(
        &mut self,
        matcher: &mut Matcher,
        (source, around): (Source, Around),
        byte: u8,
        noise: u8,
    ) {
        let (position, guess) = (matcher.cursor.position, around.guess());
        let marks = noise << 4 | (source.marks << 1 | u8::from(byte != guess)) & MISSES;
        let notes = match self.format_1 {
            true => [[byte.wrapping_sub(guess)]; 3],
            false => [[guess], [(around.generations.parent >> 16) as u8], [marks]],
        };
        matcher.ring.write::<WINDOW, 1>(position, [byte]);
        matcher.notes.write::<WINDOW, 1>(position, notes);
        self.residuals = self.residuals >> 8 | u64::from(byte.wrapping_sub(around.trend())) << 56;
        matcher.cursor.latest = matcher.cursor.latest >> 8 | u64::from(byte) << 56;
        matcher.cursor.position = position.wrapping_add(1);
        self.matched
            .advance(byte, byte == guess, source.marks & 1 != 0);
        self.miss_due &= byte == guess;
    }
}

impl<S: Simd> Reading<S> for Bytes<S> {
    #[inline(always)]
    fn start<const GROUPS: usize>(
        kernel: &Kernel<S, impl Tracer, GROUPS>,
        matcher: &Matcher,
        profile: &Profile,
        lag: u8,
    ) -> Self {
        let (simd, format_1) = (kernel.simd, kernel.is_format_1());
        let shortcuts = profile.params.shortcuts[usize::from(matcher.has_long_packets)];
        Self {
            simd,
            format_1,
            matched: Match::start(simd, matcher, format_1),
            flag_features: profile.flag_features,
            nibble_features: profile.nibble_features,
            lag,
            residuals: 0,
            miss_due: false,
            shortest_run: shortcuts.shortest_run.into(),
            run_marks: !MISSES | ((1 << shortcuts.run_generations) - 1),
            miss_marks: (1 << shortcuts.miss_generations) - 1,
            noise: u32::MAX / u32::from(shortcuts.noise),
            noise_generations: shortcuts.noise_generations,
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
        let mut source = self.source(matcher);
        if !self.format_1
            && source.marks >= self.noise_generations << 4
            && (1..RETRY).contains(&self.noise_at(source))
        {
            let byte = coder.symbol(&Even, payload.byte(offset)).0;
            let around = Around::new(matcher, source);
            let foreseen =
                (byte.wrapping_sub(around.trend()).wrapping_add(2) < 5) | (byte == around.guess());
            let noise = select(foreseen, 0, (source.marks >> 4) + 1);
            self.advance(matcher, (source, around), byte, noise);
            if byte == END && coder.bit(1 << 12, payload.ends_at(offset)) {
                return Some(Step::Ended);
            }
            return payload.put(offset, &[byte]).map(|()| Step::Coded(1, false));
        }

        let look = match self.format_1 {
            true => self.matched.look_as_format_1(matcher),
            false => self.matched.look(matcher, &mut kernel.stats, offset),
        };
        if self.format_1 || look.moved {
            source = self.source(matcher);
        }
        let around = Around::new(matcher, source);
        let mut features = self.common_features(matcher, source, (around.guess(), look), offset);
        let first = || if offset == 0 { 0 } else { payload.first() };
        kernel.tracer.at(offset);
        if !self.format_1 {
            let length = self.run_length(matcher, source, look);
            if length > 0 {
                let bytes = matcher.ring.read::<WINDOW, LONGEST_RUN>(source.position);
                let holds = payload.has(self.simd, offset, &bytes, length);
                let mut features = features;
                around.add_neighbours(&mut features);
                self.add_packet(&mut features, source, first());
                let question = Question::Run(length as u8);
                if kernel.flag(coder, &features, question, holds).0 {
                    self.copy_run(matcher, source, length);
                    payload.put(offset, &bytes[..length])?;
                    return Some(Step::Coded(length, true));
                }
                self.miss_due = true;
            }
            let agreement = u8::from(self.miss_due) << 2
                | u8::from(around.trend() == around.guess()) << 3
                | u8::from(around.near() == around.guess()) << 4;
            features.set(Feature::Agreement, agreement);
            features.set(Feature::Near, around.near());
        }
        if let Some(guesses) = kernel.guesses {
            guesses.advise(&mut features);
        }

        let (wanted, guess) = (payload.byte(offset), features.get(Feature::Guess));
        let place = (source, around);
        // A byte that always changes is hardly ever the guess, and the nibbles can say so too.
        let has_flag = self.format_1
            || (!(source.marks & MISSES) & self.miss_marks != 0)
                && (source.marks < 2 << 4 || self.noise_at(source) < 2);
        let (byte, odds, noise) = 'coded: {
            if has_flag {
                let features = self.with_details(features, self.flag_features, place, first);
                let flag = kernel.flag(coder, &features, Question::Guessed, wanted == guess);
                if let (true, odds) = flag {
                    let odds = u32::from(odds) << 16;
                    if odds < self.noise {
                        keep_branch();
                        break 'coded (guess, odds, self.noise_after(source));
                    }
                    break 'coded (guess, odds, 0);
                }
            }
            let mut features = self.with_details(features, self.nibble_features, place, first);
            if !self.format_1 {
                self.add_curve(&mut features, around);
            }
            let (byte, odds) = kernel.byte(coder, &features, wanted);
            let noise = select(odds < self.noise, self.noise_after(source), 0);
            (byte, odds, noise)
        };
        self.advance(matcher, place, byte, noise);
        if byte == END {
            let features = self.with_details(features, self.flag_features, place, first);
            let ends = payload.ends_at(offset);
            if kernel.flag(coder, &features, Question::Ends, ends).0 {
                return Some(Step::Ended);
            }
        }
        payload.put(offset, &[byte])?;
        Some(Step::Coded(1, odds >= 1 << 29))
    }
}
