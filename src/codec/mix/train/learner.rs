//! Moves a prior along the gradients that the kernel reports, with a falling rate for each entry.
//!
//! Only operations that IEEE 754 defines exactly are used, so every machine trains alike.

use super::secrets::Standing;
use crate::codec::mix::lesson::Lesson;
use crate::codec::mix::profile::{Profile, Recipe};
use crate::codec::mix::weights::{Guesses, Prior, TableShape};

/// How much an entry moves for an error of 1, given the squared errors that it has seen.
///
/// A private byte moves only entries that many other bytes have moved, and by very little, so that
/// it cannot be told from them.
fn pace(errors: f32, standing: Standing) -> f32 {
    match standing {
        Standing::Shared => 1.0 / (errors + 1.0).sqrt(),
        Standing::Private if errors > 16.0 => 1.0 / (errors + 4000.0).sqrt(),
        _ => 0.0,
    }
}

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
                    standing,
                ),
                Lesson::Nibble {
                    places,
                    turns,
                    gradient,
                } => self.learn_nibble(places, turns, gradient, standing),
            }
        }
    }

    fn learn_flag(&mut self, places: &[u32], error: f32, standing: Standing) {
        for &place in places {
            let place = place as usize & (self.flags.len() - 1);
            let entry = &mut self.flags[place];
            entry.errors += error * error;
            entry.logits =
                limit(entry.logits + error * self.rates.0 * pace(entry.errors, standing));
            self.profile.prior.flags[place] = round(entry.logits);
        }
    }

    fn learn_nibble(
        &mut self,
        places: &[u32],
        turns: &[u8],
        gradient: &[i16; 16],
        standing: Standing,
    ) {
        let error = f32::from(gradient.iter().copied().fold(0, i16::max)) / 256.0;
        let twice = [gradient.map(|lane| f32::from(lane) / 256.0); 2];
        for (&place, &turn) in places.iter().zip(turns) {
            let place = place as usize & (self.slots.len() - 1);
            let entry = &mut self.slots[place];
            entry.errors += error * error;
            let rate = self.rates.1 * pace(entry.errors, standing);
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
