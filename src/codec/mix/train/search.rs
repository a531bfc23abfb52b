//! Looks for contexts and rates that suit a game: it changes one thing at a time, and keeps what
//! pays.

use std::iter::repeat_with;

use rayon::prelude::*;

use super::progress::Job;
use crate::codec::mix::defaults::FOR_MESSAGES;
use crate::codec::mix::feature::{Context, ContextSet, Feature, SET_SIZE};
use crate::codec::mix::form::Packing;
use crate::codec::mix::group::scramble;
use crate::codec::mix::profile::Params;

/// A change must save one in so many of the bytes, or it may only be fitting the sample's noise.
const WORTHWHILE: usize = 400;

const BASES: &[Feature] = {
    use Feature::*;
    &[
        Zero, Back7, Back5, Back4, Back3, Back2, Back1, Guess, Near, Trend, Curve, Follower,
    ]
};

/// More trials at once would mostly be thrown away.
const MOST_AT_ONCE: usize = 4;

/// The best parameters found in `trials` trials, each of which goes through `bytes`.
///
/// Spare threads run the next trials as if this one will fail, as most do. Theirs count only if it
/// does, so the result is the same on any number of threads.
pub(super) fn improve<R: Clone + PartialEq + Sync>(
    mut best: R,
    (trials, bytes): (usize, usize),
    job: &Job,
    vary: impl Fn(R, usize, &mut Rng) -> R,
    cost: impl Fn(&R) -> usize + Sync,
) -> R {
    if trials == 0 {
        return best;
    }
    let (mut lowest, mut rng, mut done) = (cost(&best), Rng(0), 1);
    job.advance(bytes);
    while done < trials {
        let next = (done..trials).take(job.threads().clamp(1, MOST_AT_ONCE));
        let candidates = Vec::from_iter(next.map(|trial| {
            let mut varied = repeat_with(|| vary(best.clone(), trial, &mut rng)).take(8);
            let candidate = varied.find(|candidate| *candidate != best);
            (candidate.unwrap_or_else(|| best.clone()), rng)
        }));
        let costs: Vec<_> = candidates.par_iter().map(|next| cost(&next.0)).collect();
        for ((candidate, rng_after), cost) in candidates.into_iter().zip(costs) {
            job.advance(bytes);
            done += 1;
            if cost + lowest / WORTHWHILE < lowest {
                (best, lowest, rng) = (candidate, cost, rng_after);
                break;
            }
        }
    }
    best
}

/// A fixed row of random choices, which no upgrade of a library can change.
#[derive(Clone, Copy)]
pub(super) struct Rng(usize);

impl Rng {
    pub(super) fn below(&mut self, limit: usize) -> usize {
        self.0 += 1;
        scramble(self.0) as usize % limit
    }

    pub(super) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn part(&mut self) -> (Feature, u8) {
        let feature = self.pick(&Feature::ALL[1..]);
        let mask = match feature {
            Feature::Likeness => 0xF0,
            _ => self.pick(&[0xFF, 0xFF, 0xFF, 0xFF, 0xF0, 0x0F]),
        };
        (feature, mask)
    }
}

/// Parameters that differ in one thing.
///
/// Where a connection has tables of its own, they must serve it even if the model is of another
/// protocol. There the search tries orders and sets that suit many games, and varies
/// only the first context of each set for nibbles.
pub(super) fn vary(mut params: Params, trial: usize, rng: &mut Rng) -> Params {
    let scale = |set: &mut ContextSet, up| {
        let rate = u16::from(set.rate);
        let rate = if up {
            (rate * 4).div_ceil(3)
        } else {
            rate - rate / 4
        };
        // A prior of another protocol can be useless and yet harmless, and so stay trusted.
        set.rate = rate.clamp(
            u16::from(set.untrained_rate) * 3 / 5,
            ContextSet::MAX_RATE.into(),
        ) as u8;
    };
    let pinned = params.has_own_tables();
    let takes_sets = params.packing == Packing::Bytes && params.nibble_sets.len() == 2;
    match trial {
        // First what matters to every context.
        1 | 2 if !pinned => params.history.order = rng.pick(&[2, 3, 4]),
        1 if takes_sets => params.flag_sets[0].contexts = FOR_MESSAGES[0],
        2 if takes_sets => params.nibble_sets[0].contexts = FOR_MESSAGES[1],
        10 if pinned && takes_sets => params.history.order = 2,
        step @ 3..=6 if pinned => params
            .nibble_sets
            .iter_mut()
            .for_each(|set| scale(set, step == 6)),
        step @ 7..=9 if pinned => params
            .flag_sets
            .iter_mut()
            .for_each(|set| scale(set, step == 9)),
        _ => {
            let is_nibble = pinned || rng.below(3) > 0;
            let sets = if is_nibble {
                &mut params.nibble_sets
            } else {
                &mut params.flag_sets
            };
            let place = rng.below(sets.len());
            let set = &mut sets[place];
            let context = &mut set.contexts[if pinned { 0 } else { rng.below(SET_SIZE) }];
            match rng.below(16) {
                0 => scale(set, rng.below(2) == 0),
                1 | 2 => context.parts[rng.below(4)] = Context::UNUSED,
                3..=6 if is_nibble && place % 2 == 1 => context.base = rng.pick(BASES),
                7..=10 => {
                    context.parts = [rng.part(), rng.part(), Context::UNUSED, Context::UNUSED]
                }
                _ => context.parts[rng.below(4)] = rng.part(),
            }
        }
    }
    params
}
