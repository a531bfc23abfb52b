//! Looks for contexts and rates that suit a game: it changes one thing at a time, and keeps what
//! pays.

use crate::codec::mix::feature::{Context, Feature};
use crate::codec::mix::group::scramble;
use crate::codec::mix::profile::Recipe;

/// A change must save this share of the bytes, or it may only be fitting the sample's noise.
const WORTHWHILE: usize = 600;

/// The best recipe found in `trials` calls of `cost`.
pub(super) fn improve(
    mut best: Recipe,
    trials: usize,
    mut cost: impl FnMut(&Recipe) -> usize,
) -> Recipe {
    if trials == 0 {
        return best;
    }
    let mut lowest = cost(&best);
    let mut dice = Dice(0);
    for trial in 1..trials {
        let mut candidates =
            std::iter::repeat_with(|| vary(best.clone(), trial, &mut dice)).take(8);
        let candidate = candidates
            .find(|candidate| *candidate != best)
            .unwrap_or_else(|| best.clone());
        let cost = cost(&candidate);
        if cost + lowest / WORTHWHILE < lowest {
            (best, lowest) = (candidate, cost);
        }
    }
    best
}

struct Dice(usize);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 += 1;
        scramble(self.0) as usize % limit
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn part(&mut self) -> (Feature, u8) {
        let feature = self.pick(&Feature::ALL[1..]);
        let coarse = (feature as usize) <= Feature::Hits as usize && self.below(4) == 0;
        (feature, if coarse { 0xF0 } else { 0xFF })
    }
}

fn vary(mut recipe: Recipe, trial: usize, dice: &mut Dice) -> Recipe {
    let scale = |context: &mut Context, up| {
        let rate = u16::from(context.rate);
        context.rate =
            if up { rate * 4 / 3 + 1 } else { rate * 3 / 4 }.min(Context::MAX_RATE.into()) as u8;
    };
    match trial % 256 {
        // First what matters to every context.
        1 | 2 => recipe.history.order = dice.pick(&[2, 3, 4]),
        step @ 3..=6 => recipe
            .nibble_contexts
            .iter_mut()
            .for_each(|context| scale(context, step == 6)),
        step @ 7..=9 => recipe
            .flag_contexts
            .iter_mut()
            .for_each(|context| scale(context, step == 9)),
        _ => {
            let is_nibble = dice.below(3) > 0;
            let contexts = if is_nibble {
                &mut recipe.nibble_contexts
            } else {
                &mut recipe.flag_contexts
            };
            let place = dice.below(contexts.len());
            let context = &mut contexts[place];
            match dice.below(10) {
                0 => scale(context, dice.below(2) == 0),
                1 => context.parts[dice.below(4)] = Context::UNUSED,
                2 | 3 if is_nibble => context.base = dice.pick(&Feature::ALL[..Feature::BASES]),
                4 | 5 => {
                    context.parts = [dice.part(), dice.part(), Context::UNUSED, Context::UNUSED]
                }
                _ => context.parts[dice.below(4)] = dice.part(),
            }
        }
    }
    recipe
}
