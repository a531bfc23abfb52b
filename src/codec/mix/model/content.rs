//! The inside of a model file, and how it is written. `docs/formats/model-format.md` describes it.

use std::fmt;

use sha2::{Digest, Sha256};

use super::Expected;
use crate::codec::mix::fast::{FastParams, FastProfile};
use crate::codec::mix::history::HistoryShape;
use crate::codec::mix::profile::{Params, Profile};
use crate::codec::mix::profiles::Profiles;
use crate::codec::mix::variant::Variant;
use crate::codec::mix::weights::{Guesses, Prior};

pub(super) const FORMAT_VERSION: u32 = 3;

/// Names a model's tables: two models with the same hash code every packet alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ModelHash(pub [u8; 16]);

impl fmt::Display for ModelHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

pub(in crate::codec::mix) struct Content {
    pub label: String,
    pub keeps_secrets_out: bool,
    pub expected: Vec<Expected>,
    /// For each direction.
    pub profiles: [Profiles; 2],
}

pub(super) fn hash(profiles: &[u8]) -> ModelHash {
    ModelHash(
        *Sha256::digest(profiles)
            .first_chunk()
            .expect("SHA-256 has 32 bytes"),
    )
}

impl Content {
    pub(super) fn write(&self) -> (Vec<u8>, ModelHash) {
        let mut out = vec![self.label.len() as u8];
        out.extend(self.label.bytes());
        out.extend([self.keeps_secrets_out.into(), self.expected.len() as u8]);
        for expected in &self.expected {
            out.extend([
                expected.direction as u8,
                Variant::new(expected.mode, expected.level) as u8,
                expected.matches,
            ]);
            out.extend(
                [expected.raw, expected.trained, expected.untrained]
                    .into_iter()
                    .flat_map(u32::to_le_bytes),
            );
        }
        let start = out.len();
        out.extend(self.profiles.iter().flat_map(written));
        let hash = hash(&out[start..]);
        (out, hash)
    }
}

/// One direction, as a model file holds it.
pub(in crate::codec::mix) fn written(profiles: &Profiles) -> Vec<u8> {
    let mut out = vec![FORMAT_VERSION as u8];
    for profile in &profiles.mixing {
        write_profile(profile, &mut out);
    }
    write_fast(&profiles.fast, &mut out);
    out
}

fn write_profile(
    Profile {
        params,
        prior,
        others,
        ..
    }: &Profile,
    out: &mut Vec<u8>,
) {
    let HistoryShape {
        ring_bits,
        note_bits,
        index_bits,
        order,
        ..
    } = params.history;
    out.extend([ring_bits, note_bits, index_bits, order]);
    out.extend(
        [params.tables, prior.shape()]
            .into_iter()
            .flat_map(|shape| [shape.flag_bits, shape.slot_bits]),
    );
    write_params(params, out);
    write_prior(prior, out);
    out.push(others.is_some().into());
    for other in others.iter().flat_map(|others| others.iter()) {
        write_params(&other.params, out);
    }
}

/// All but its sizes.
fn write_params(params: &Params, out: &mut Vec<u8>) {
    out.push(params.packing as u8);
    for shortcuts in params.shortcuts {
        out.extend([
            shortcuts.shortest_run,
            shortcuts.run_generations,
            shortcuts.miss_generations,
            shortcuts.noise,
            shortcuts.noise_generations,
        ]);
        out.extend(shortcuts.learning_periods);
    }
    out.extend([params.extra_bits, params.nibble_sets.len() as u8]);
    for set in params.flag_sets.iter().chain(&params.nibble_sets) {
        out.extend([set.rate, set.untrained_rate]);
        for context in set.contexts {
            out.push(context.base as u8);
            out.extend(
                context
                    .parts
                    .iter()
                    .flat_map(|&(feature, mask)| [feature as u8, mask]),
            );
        }
    }
}

fn write_prior(prior: &Prior, out: &mut Vec<u8>) {
    let logits = prior
        .flags
        .iter()
        .chain(prior.slots.iter().flat_map(|slot| &slot.0));
    out.extend(logits.map(|&logit| logit as u8));
    match &prior.guesses {
        None => out.push(0),
        Some(Guesses { order, entries }) => {
            out.extend([*order, entries.len().ilog2() as u8]);
            out.extend(
                entries
                    .iter()
                    .flat_map(|guess| [guess.byte, guess.strength]),
            );
        }
    }
}

fn write_fast(profile: &FastProfile, out: &mut Vec<u8>) {
    for FastParams {
        own,
        prior,
        relative,
        rate_shift,
    } in [profile.params, profile.fallback]
    {
        out.extend(
            [own.run, own.literal, prior.run, prior.literal]
                .into_iter()
                .flat_map(u64::to_le_bytes),
        );
        out.extend([relative.into(), rate_shift]);
    }
    out.extend((profile.prior.len() as u32).to_le_bytes());
    out.extend(
        profile
            .prior
            .iter()
            .flat_map(|starts| starts.0)
            .flat_map(i16::to_le_bytes),
    );
}
