//! Moves a prior along the gradients that the kernel reports, with a falling rate for each entry.
//!
//! Only operations that IEEE 754 defines exactly are used, so every machine trains alike.

use super::secrets::Standing;
use crate::codec::mix::lesson::Lesson;
use crate::codec::mix::profile::{Profile, Recipe};
use crate::codec::mix::weights::{Prior, TableShape};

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
    caution: (f32, f32),
}

impl Learner {
    pub fn new(recipe: Recipe, shape: TableShape) -> Self {
        let bits = 0.9 / (recipe.flag_contexts.len() as f32).sqrt();
        Self {
            rates: (
                bits * (1 << Prior::FLAG_UNIT_BITS) as f32,
                bits * (16 << recipe.extra_bits) as f32,
            ),
            caution: (1., 2000.),
            profile: Profile::new(recipe, Prior::blank(shape)),
            flags: vec![Exact::default(); 1 << shape.flag_bits],
            slots: vec![Exact::default(); 1 << shape.slot_bits],
        }
    }

    /// Learns one packet. `standings` start at its first byte.
    pub fn learn(&mut self, lessons: &[Lesson], standings: &[Standing]) {
        let bytes = lessons
            .split(|lesson| matches!(lesson, Lesson::NextByte))
            .skip(1);
        for (lessons, standing) in bytes.zip(standings) {
            let caution = match standing {
                Standing::Surplus => continue,
                Standing::Private => self.caution.1,
                Standing::Shared => self.caution.0,
            };
            for lesson in lessons {
                match lesson {
                    Lesson::NextByte => {}
                    Lesson::Flag { places, error } => {
                        self.learn_flag(places, *error as f32 / 65536.0, caution)
                    }
                    Lesson::Nibble {
                        places,
                        turns,
                        gradient,
                    } => self.learn_nibble(places, turns, gradient, caution),
                }
            }
        }
    }

    fn learn_flag(&mut self, places: &[u32], error: f32, caution: f32) {
        for &place in places {
            let entry = &mut self.flags[place as usize];
            entry.errors += error * error;
            entry.logits =
                limit(entry.logits + error * self.rates.0 / (entry.errors + caution).sqrt());
            self.profile.prior.flags[place as usize] = round(entry.logits);
        }
    }

    fn learn_nibble(&mut self, places: &[u32], turns: &[u8], gradient: &[i16; 16], caution: f32) {
        let error = f32::from(gradient.iter().copied().fold(0, i16::max)) / 256.0;
        let twice = [gradient.map(|lane| f32::from(lane) / 256.0); 2];
        for (&place, &turn) in places.iter().zip(turns) {
            let entry = &mut self.slots[place as usize];
            entry.errors += error * error;
            let rate = self.rates.1 / (entry.errors + caution).sqrt();
            let turned = &twice.as_flattened()[turn.into()..][..16];
            entry.logits =
                std::array::from_fn(|lane| limit(entry.logits[lane] + turned[lane] * rate));
            self.profile.prior.slots[place as usize].0 = entry.logits.map(round);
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
