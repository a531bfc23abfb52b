//! Moves a prior along the gradients that the kernel reports, with a falling rate for each entry.
//!
//! Only operations that IEEE 754 defines exactly are used, so every machine trains alike.

use super::secrets::Standing;
use crate::codec::mix::lesson::Lesson;
use crate::codec::mix::profile::{Profile, Recipe};
use crate::codec::mix::weights::{Guesses, Prior, TableShape};

/// An entry's step is its error over the root of its squared errors so far, plus one of these. The
/// second is so large that a private byte cannot be told from the entries that it moves.
const SHARED_CAUTION: f32 = 1.0;
const PRIVATE_CAUTION: f32 = 2000.0;

/// An entry of the prior before it is rounded, and the squared errors that it has seen.
#[derive(Clone, Copy, Default)]
struct Exact<T> {
    logits: T,
    errors: f32,
}

pub(super) struct Learner {
    pub profile: Profile,
    flags: Vec<Exact<f32>>,
    slots: Vec<Exact<[f32; 16]>>,
    /// The first step of a flag and of a slot, in their units.
    rates: (f32, f32),
}

impl Learner {
    pub fn new(recipe: Recipe, shape: TableShape, guesses: Option<Guesses>) -> Self {
        let bits = 0.55 / (recipe.nibble_teams.len() as f32).sqrt();
        Self {
            rates: (
                bits * (1 << Prior::FLAG_UNIT_BITS) as f32,
                bits * (16 << recipe.extra_bits) as f32,
            ),
            profile: Profile::new(
                recipe,
                Prior {
                    guesses,
                    ..Prior::blank(shape)
                },
            ),
            flags: vec![Exact::default(); 1 << shape.flag_bits],
            slots: vec![Exact::default(); 1 << shape.slot_bits],
        }
    }

    /// Learns one packet. `standings` start at its first byte.
    pub fn learn(&mut self, lessons: &[Lesson], standings: &[Standing]) {
        let mut standing = Standing::Surplus;
        for lesson in lessons {
            let caution = if standing == Standing::Shared {
                SHARED_CAUTION
            } else {
                PRIVATE_CAUTION
            };
            match lesson {
                Lesson::At(offset) => standing = standings[*offset as usize],
                _ if standing == Standing::Surplus => {}
                Lesson::Flag {
                    places,
                    lanes,
                    error,
                } => self.learn_flag(
                    &places[..usize::from(*lanes)],
                    *error as f32 / 65536.0,
                    caution,
                ),
                Lesson::Nibble {
                    places,
                    turns,
                    gradient,
                } => self.learn_nibble(places, turns, gradient, caution),
            }
        }
    }

    fn learn_flag(&mut self, places: &[u32], error: f32, caution: f32) {
        for &place in places {
            let place = place as usize & (self.flags.len() - 1);
            let entry = &mut self.flags[place];
            entry.errors += error * error;
            entry.logits =
                limit(entry.logits + error * self.rates.0 / (entry.errors + caution).sqrt());
            self.profile.prior.flags[place] = round(entry.logits);
        }
    }

    fn learn_nibble(&mut self, places: &[u32], turns: &[u8], gradient: &[i16; 16], caution: f32) {
        let error = f32::from(gradient.iter().copied().fold(0, i16::max)) / 256.0;
        let twice = [gradient.map(|lane| f32::from(lane) / 256.0); 2];
        for (&place, &turn) in places.iter().zip(turns) {
            let place = place as usize & (self.slots.len() - 1);
            let entry = &mut self.slots[place];
            entry.errors += error * error;
            let rate = self.rates.1 / (entry.errors + caution).sqrt();
            let turned = &twice.as_flattened()[turn.into()..][..16];
            entry.logits =
                std::array::from_fn(|lane| limit(entry.logits[lane] + turned[lane] * rate));
            self.profile.prior.slots[place].0 = entry.logits.map(round);
        }
    }
}

fn limit(logit: f32) -> f32 {
    logit.clamp(-127.0, 127.0)
}

/// Adding 1.5 * 2^23 leaves the rounded value in the low bits. Unlike a cast, this vectorises.
fn round(logit: f32) -> i8 {
    (logit + 12_582_912.0).to_bits() as i8
}
