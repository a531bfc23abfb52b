//! The match of traffic that is read as whole bytes, and when it moves.

use std::hint::select_unpredictable as select;

use fearless_simd::{prelude::*, u8x16, u64x2};

use crate::codec::mix::history::{LONG_ORDER, Matcher, WINDOW};
use crate::codec::mix::weights::Stats;

/// By how much a place must be more alike, if it was found by the last few bytes and by many.
const MARGINS: [i32; 2] = [20, 100];
/// A match that is this alike looks for no other.
const SURE: u32 = 750;
/// The bytes after which a trial is judged.
const TRIAL_BYTES: usize = 24;

/// Whether it would have been better to stay at a place or to leave it for another.
#[derive(Clone, Copy)]
struct Trial {
    due: usize,
    /// The two places, less the offset in the packet.
    origins: [usize; 2],
}

impl Trial {
    const NONE: Self = Self {
        due: usize::MAX,
        origins: [0; 2],
    };
}

pub(super) struct Match<S: Simd> {
    /// The last 16 bytes.
    window: u8x16<S>,
    /// Where in history the prediction is.
    pub position: usize,
    /// Which bytes of the window agree with those before `position`; bit 15 is the latest.
    pub hits: u32,
    /// Which of those had missed their own guesses, and so were likely to change again.
    excused: u32,
    trial: Trial,
}

/// What a look for a better match found.
#[derive(Clone, Copy)]
pub(super) struct Look {
    pub moved: bool,
    /// What followed the last few bytes when they were last seen.
    pub follower: u8,
    pub likeness: u32,
}

#[inline(always)]
fn window_at<S: Simd>(simd: S, matcher: &Matcher, position: usize) -> u8x16<S> {
    u8x16::load_array(simd, matcher.ring.read::<0, WINDOW>(position))
}

impl<S: Simd> Match<S> {
    /// At the packet before. Format 2 trusts that it starts alike, however the last two ended.
    #[inline(always)]
    pub fn start(simd: S, matcher: &Matcher, format_1: bool) -> Self {
        let mut start = Self {
            window: window_at(simd, matcher, matcher.cursor.position),
            position: matcher.cursor.previous_packet,
            hits: 0xFFFF,
            excused: 0,
            trial: Trial::NONE,
        };
        if format_1 {
            start.hits = start.hits_at(matcher, start.position);
        }
        start
    }

    #[inline(always)]
    fn hits_at(&self, matcher: &Matcher, position: usize) -> u32 {
        let theirs = window_at(self.window.simd, matcher, position);
        theirs.simd_eq(self.window).to_bitmask() as u32
    }

    /// Moves to where the last few bytes were last seen, if that is more alike at all.
    #[inline(always)]
    pub fn look_as_format_1(&mut self, matcher: &mut Matcher) -> Look {
        let candidate = matcher.exchange(matcher.shape.order);
        let hits = self.hits_at(matcher, candidate);
        let (theirs, ours) = (likeness(hits), likeness(self.hits));
        self.position = select(theirs > ours, candidate, self.position);
        self.hits = select(theirs > ours, hits, self.hits);
        Look {
            moved: theirs > ours,
            follower: matcher.ring.read::<WINDOW, 1>(candidate)[0],
            likeness: theirs.max(ours),
        }
    }

    /// Moves to where the last few bytes, or the last many, were last seen, if that is clearly more
    /// alike.
    ///
    /// In records of a fixed layout, a miss in a field that always changes says nothing against the
    /// match. In records of many layouts it does. Trials find out which this traffic has.
    #[inline(always)]
    pub fn look(&mut self, matcher: &mut Matcher, stats: &mut Stats, offset: usize) -> Look {
        if offset >= self.trial.due {
            let hits = |origin: usize| {
                self.hits_at(matcher, origin.wrapping_add(offset))
                    .count_ones() as i16
            };
            let vote = (hits(self.trial.origins[0]) - hits(self.trial.origins[1])).clamp(-4, 4);
            stats.stickiness = (stats.stickiness + 4 * vote).clamp(0, Stats::FULL_STICKINESS);
            self.trial = Trial::NONE;
        }
        let short = matcher.exchange(matcher.shape.order);
        let long = if matcher.shape.has_long_keys() {
            Some(matcher.exchange(LONG_ORDER))
        } else {
            None
        };

        let ours = likeness(self.hits);
        let excuse = || likeness(self.hits | self.excused) - ours;
        // Up to half of full stickiness may be chance.
        let half = Stats::FULL_STICKINESS / 2;
        let mut bar = ours;
        if stats.stickiness > half {
            bar += excuse() * (stats.stickiness - half) as u32 / half as u32;
        }
        let stay = |follower| Look {
            moved: false,
            follower: matcher.ring.read::<WINDOW, 1>(follower)[0],
            likeness: ours,
        };
        if bar >= SURE {
            return stay(self.position);
        }
        let (mut candidate, mut hits) = (short, self.hits_at(matcher, short));
        let mut theirs = likeness(hits) as i32 - MARGINS[0];
        if let Some(long) = long {
            let long_hits = self.hits_at(matcher, long);
            let score = likeness(long_hits) as i32 - MARGINS[1];
            (candidate, hits) = (
                select(score > theirs, long, short),
                select(score > theirs, long_hits, hits),
            );
            theirs = theirs.max(score);
        }
        // A branch, so that the CPU need not wait for the index.
        if theirs <= ours as i32 {
            return stay(short);
        }

        let theirs = theirs as u32;
        if (self.trial.due == usize::MAX) & (theirs - ours <= excuse()) {
            self.trial = Trial {
                due: offset + TRIAL_BYTES,
                origins: [self.position, candidate].map(|place| place.wrapping_sub(offset)),
            };
        }
        if theirs <= bar {
            return stay(short);
        }
        (self.position, self.hits, self.excused) = (candidate, hits, 0);
        Look {
            moved: true,
            likeness: theirs,
            ..stay(short)
        }
    }

    /// Moves along by one byte.
    #[inline(always)]
    pub fn advance(&mut self, byte: u8, hit: bool, excused: bool) {
        self.window = self.window.shift_elements_left::<1>(byte);
        self.position = self.position.wrapping_add(1);
        self.hits = (self.hits | u32::from(hit) << 16) >> 1;
        self.excused = (self.excused | u32::from(excused) << 16) >> 1;
    }

    /// Moves along by a run, and returns the last 8 bytes.
    #[inline(always)]
    pub fn skip(&mut self, matcher: &Matcher, length: usize) -> u64 {
        let (simd, count) = (self.window.simd, length.min(WINDOW));
        self.position = self.position.wrapping_add(length);
        // From the source, since reading back what was just written would stall.
        let theirs = window_at(simd, matcher, self.position);
        let lanes = u8x16::from_fn(simd, |lane| lane as u8) + count as u8;
        self.window = lanes
            .simd_gt(15)
            .select(theirs, self.window.swizzle_dyn(lanes & 15));
        self.hits = (self.hits | 0xFFFF_0000) >> count & 0xFFFF;
        self.excused >>= count;
        u64::from_le(self.window.bitcast::<u64x2<S>>()[1])
    }
}

/// Hits, weighted so that each counts about 7/8 of the one after it: from 0 to 824.
#[inline(always)]
fn likeness(hits: u32) -> u32 {
    let [older, recent] = (hits as u16)
        .to_le_bytes()
        .map(|half| u32::from(RECENT_WEIGHTS[usize::from(half)]));
    3 * recent + older
}

/// The weight of eight hits, the latest in the top bit.
pub(in crate::codec::mix) static RECENT_WEIGHTS: [u8; 256] = {
    let weights = [15, 17, 20, 23, 26, 30, 35, 40];
    let mut table = [0; 256];
    let mut hits = 1usize;
    while hits < 256 {
        table[hits] = table[hits & (hits - 1)] + weights[hits.trailing_zeros() as usize];
        hits += 1;
    }
    table
};
