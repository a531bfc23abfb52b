//! Bounds the coding that one call does, and shares it between peers.
//!
//! Work is counted in raw bytes. Some take a hundred times as long as others, so where the caller
//! lends a stopwatch, they are weighed by it. A game's ordinary small messages cost nothing here, so
//! that the bound need not grow with the number of players.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use crate::transport::PeerId;
use crate::transport::time::{MILLISECOND, NEVER, RateLimit, SECOND, Time};

/// One call does as much as the rate allows in this time.
const BURST: Time = 8 * MILLISECOND;
/// An endpoint that is polled once a tick may do a tick's worth, up to this.
const LONGEST_TICK: Time = 50 * MILLISECOND;
/// For how long after it was seen to be polled so.
const TICK_MEMORY: Time = 10 * SECOND;
/// How far a light peer may overdraw: about what the slowest piece of a heavy one takes.
const OVERDRAFT: Time = 11 * MILLISECOND;
/// A light peer's past work, beyond its small messages, is under this.
const LIGHT_WORK: f64 = 2048.0;
/// What an ordinary peer sends at most: bytes a second, and at once.
const ORDINARY_RATE: u64 = 32 << 10;
const ORDINARY_BURST: usize = 256;
/// What handing on a message counts as.
const RELEASE: usize = 8;
/// The time of a byte that counts as one.
const BYTE_TIME: Duration = Duration::from_nanos(50);
/// A byte counts at least this part and at most this multiple, since the thread may have been stopped.
const MOST_DISCOUNT: usize = 4;
const MOST_SURCHARGE: usize = 8;
/// Past work counts half after this long.
const HALF_LIFE: Time = 4 * SECOND;

/// A tick's worth may come at once.
pub(super) fn ordinary_rate() -> RateLimit {
    RateLimit::new(ORDINARY_RATE, ORDINARY_RATE * LONGEST_TICK / SECOND)
}

/// In half-lives.
fn age(now: Time) -> f64 {
    now as f64 / HALF_LIFE as f64
}

/// One peer's recent decoding.
pub(crate) struct Usage {
    ordinary: RateLimit,
    /// The logarithm of its work, in which each byte weighs more the later it came. Peers compare
    /// by it at any time, with no need to age it.
    weight: f64,
}

impl Default for Usage {
    fn default() -> Self {
        Self {
            ordinary: RateLimit::new(ORDINARY_RATE, ORDINARY_BURST as u64),
            weight: 0.0,
        }
    }
}

impl Usage {
    /// Whether it has cost little so far, and this input is short.
    fn is_light(&self, now: Time, input: usize) -> bool {
        input <= ORDINARY_BURST
            && self.ordinary.allows(now)
            && self.weight - age(now) < LIGHT_WORK.log2()
    }

    /// Its weight with so much more work done now.
    fn plus(&self, now: Time, work: usize) -> f64 {
        let age = age(now);
        ((self.weight - age).exp2() + work.max(1) as f64).log2() + age
    }

    /// Its place in line. What it waits to decode counts too, so that a short message goes ahead of
    /// a crowd that has only begun. Floats that are not negative compare as their bits do.
    fn order(&self, now: Time, waiting: usize) -> u64 {
        self.plus(now, waiting).to_bits()
    }
}

/// A peer with something left to decode.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Waiter {
    order: u64,
    peer: PeerId,
    overdraft: Time,
}

pub(crate) struct Budget {
    encoding: RateLimit,
    decoding: RateLimit,
    pub stopwatch: Option<fn() -> Duration>,
    /// When the work that is being timed began.
    started: Option<Duration>,
    /// How long the game goes between polls, and until when that is made up for.
    tick: Time,
    tick_until: Time,
    /// When the last turn came, or the waiting began.
    turn_at: Time,
    /// The lightest first.
    waiting: BinaryHeap<Reverse<Waiter>>,
}

impl Budget {
    pub fn new(rate: u64) -> Self {
        let limit = RateLimit::new(rate, rate * BURST / SECOND);
        Self {
            encoding: limit,
            decoding: limit,
            stopwatch: None,
            started: None,
            tick: 0,
            tick_until: 0,
            turn_at: 0,
            waiting: BinaryHeap::new(),
        }
    }

    /// Times the work that is counted next.
    pub fn start_timing(&mut self) {
        self.started = self.stopwatch.map(|read| read());
    }

    fn weigh(&mut self, work: usize) -> usize {
        let Some((started, read)) = self.started.take().zip(self.stopwatch) else {
            return work;
        };
        let timed = read().saturating_sub(started).as_nanos() / BYTE_TIME.as_nanos();
        // Short messages cost the game more than they cost the codec.
        let least = (work / MOST_DISCOUNT).max(work.min(ORDINARY_BURST));
        timed.clamp(least as u128, (work * MOST_SURCHARGE) as u128) as usize
    }

    /// Says that the game has just polled after so long.
    pub fn note_tick(&mut self, now: Time, unpolled: Time) {
        (self.tick, self.tick_until) = (unpolled.min(LONGEST_TICK), now + TICK_MEMORY);
    }

    pub fn tick(&self, now: Time) -> Time {
        self.tick * Time::from(now <= self.tick_until)
    }

    pub fn may_encode(&self, now: Time) -> bool {
        self.encoding.allows(now + self.tick(now))
    }

    pub fn encoded(&mut self, now: Time, work: usize) {
        let work = self.weigh(work);
        self.encoding.spend(now, work);
    }

    /// An ordinary peer's short input is not worth reading the clock for.
    pub fn start_decoding(&mut self, now: Time, usage: &Usage, input: usize) {
        self.started = None;
        if input > ORDINARY_BURST / 2 || !usage.ordinary.allows(now) {
            self.start_timing();
        }
    }

    pub fn may_decode(&self, now: Time, usage: &Usage, input: usize) -> bool {
        if usage.is_light(now, input) {
            return self.decoding.allows(now + self.tick(now) + OVERDRAFT);
        }
        let first = self.waiting.peek();
        self.decoding.allows(now + self.tick(now))
            && first.is_none_or(|first| usage.weight.to_bits() <= first.0.order)
    }

    pub fn decoded(&mut self, now: Time, usage: &mut Usage, work: usize) {
        let free = usize::from(usage.ordinary.allows(now)) * work.min(ORDINARY_BURST);
        usage.ordinary.spend(now, work);
        if work > free {
            let weighed = self.weigh(work);
            let charged = weighed as u64 * (work - free) as u64 / work as u64;
            self.decoding.spend(now, charged as usize);
            usage.weight = usage.plus(now, weighed);
        }
    }

    /// Counts a message that only waited behind others, so that thousands are not let go at once.
    pub fn released(&mut self, now: Time) {
        self.decoding.spend(now, RELEASE);
    }

    /// `length` is what is known of the size of what waits.
    pub fn wait(&mut self, now: Time, peer: PeerId, usage: &Usage, length: usize) {
        if self.waiting.is_empty() {
            self.turn_at = now;
        }
        self.waiting.push(Reverse(Waiter {
            order: usage.order(now, length),
            peer,
            overdraft: OVERDRAFT * Time::from(usage.is_light(now, length)),
        }));
    }

    /// The peer whose turn it is to go on decoding, if there is time for one.
    #[inline]
    pub fn next_turn(&mut self, now: Time) -> Option<PeerId> {
        let late = now.checked_sub(self.deadline())?;
        let unpolled = now - std::mem::replace(&mut self.turn_at, now);
        if late > BURST / 2 && unpolled > BURST {
            self.note_tick(now, unpolled);
        }
        self.tick = self.tick(now);
        self.waiting.pop().map(|first| first.0.peer)
    }

    #[inline]
    pub fn deadline(&self) -> Time {
        self.waiting.peek().map_or(NEVER, |Reverse(first)| {
            (self.decoding.opens_at()).saturating_sub(self.tick + first.overdraft)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_long_tick_is_forgotten() {
        let (mut budget, usage) = (Budget::new(1_000_000), &mut Usage::default());
        budget.note_tick(0, SECOND);
        for (now, is_remembered) in [(TICK_MEMORY / 2, true), (2 * TICK_MEMORY, false)] {
            // Each is 30 ms of the rate.
            budget.encoded(now, 30_000);
            budget.decoded(now, usage, 30_000);
            assert_eq!(budget.may_encode(now), is_remembered);
            assert_eq!(budget.may_decode(now, usage, 1000), is_remembered);
        }
    }
}
