//! Fits one direction: holds packets out, chooses a recipe, learns a prior, and scores it.

use std::sync::Arc;

use super::learner::Learner;
use super::pool::{Packet, Pool, prefix, size};
use super::secrets::{self, Standing};
use super::{play, search};
use crate::codec::Direction;
use crate::codec::mix::Expected;
use crate::codec::mix::codec::UNTRAINED;
use crate::codec::mix::profile::{Profile, Recipe};
use crate::codec::mix::role::Role;
use crate::codec::mix::weights::TableShape;

/// With fewer bytes than this, no score could show that training helped.
const LEAST_BYTES: usize = 2 << 10;
/// With fewer than this, a search would only fit noise.
const LEAST_TO_SEARCH: usize = 96 << 10;
const SEARCH_BYTES: usize = 256 << 10;
const SEARCH_PIECES: usize = 4;
const MOST_HELD_OUT: usize = 1 << 20;

/// One direction's packets, ready to train on.
pub(super) struct Course<'a> {
    taught: Vec<Vec<Packet<'a>>>,
    held_out: Vec<Vec<Packet<'a>>>,
    /// The pieces of `taught` that the search tries recipes on.
    trial: Vec<Packet<'a>>,
    standings: Vec<Standing>,
    single: bool,
    split_connection: bool,
}

impl<'a> Course<'a> {
    pub fn new(pool: &'a Pool) -> Self {
        let connections = pool.connections();
        let (standings, single) = (secrets::judge(&connections), connections.len() == 1);
        let total = total(&connections);
        if total < LEAST_BYTES {
            return Self {
                taught: vec![],
                held_out: vec![],
                trial: vec![],
                standings,
                single,
                split_connection: false,
            };
        }
        let mut room = MOST_HELD_OUT.min(total / 3);
        let fits = |packets: &Vec<Packet>| {
            room.checked_sub(size(packets))
                .map(|left| room = left)
                .is_some()
        };
        let (mut held_out, mut taught): (Vec<_>, Vec<_>) = connections.into_iter().partition(fits);

        let share = MOST_HELD_OUT.min(total / 4) / 2;
        let split_connection = self::total(&held_out) < share / 2;
        if split_connection {
            let largest = taught
                .iter_mut()
                .max_by_key(|packets| size(packets))
                .expect("two thirds are taught");
            let kept = prefix(largest, size(largest).saturating_sub(share)).len();
            held_out.push(largest.split_off(kept));
        }
        Self {
            trial: pieces(&taught),
            taught,
            held_out,
            standings,
            single,
            split_connection,
        }
    }

    /// Whether all packets come from one connection.
    pub fn is_single(&self) -> bool {
        self.single
    }

    /// Whether some held-out packets come from a connection that was trained on.
    pub fn is_optimistic(&self) -> bool {
        self.split_connection
    }

    fn trials(&self, role: Role) -> usize {
        match role {
            _ if size(&self.trial) < LEAST_TO_SEARCH => 0,
            Role::StreamMax => 10,
            _ => 96,
        }
    }

    /// What [`Self::fit`] will report in all.
    pub fn work(&self, role: Role) -> u64 {
        let bytes =
            self.trials(role) * size(&self.trial) + total(&self.taught) + 3 * total(&self.held_out);
        bytes as u64 * slowness(role)
    }

    /// The profile for `role`, and how it did before it learned the held-out packets too.
    pub fn fit(
        &self,
        direction: Direction,
        role: Role,
        advance: &impl Fn(u64),
    ) -> Option<(Arc<Profile>, Expected)> {
        let (mode, level) = role.mode_and_level();
        let advance = |bytes: usize| advance(bytes as u64 * slowness(role));
        let teach = |learner: &mut Learner, packets: &[Packet]| {
            let written = play::teach(learner, mode, packets, &self.standings);
            advance(size(packets));
            written
        };
        let untrained = &UNTRAINED[role as usize];
        let learner =
            |recipe: &Recipe, bytes| Learner::new(recipe.clone(), prior_shape(role, bytes));
        let recipe = search::improve(untrained.recipe.clone(), self.trials(role), |recipe| {
            teach(&mut learner(recipe, size(&self.trial)), &self.trial)
        });
        let mut learner = learner(&recipe, total(&self.taught));

        self.taught
            .iter()
            .for_each(|packets| _ = teach(&mut learner, packets));

        let raw = total(&self.held_out);
        if raw == 0 {
            return None;
        }
        let held_out: Vec<_> = self.held_out.iter().map(Vec::as_slice).collect();
        let without = play::score(untrained, role, &held_out);
        let with = play::score(&Arc::new(learner.profile.clone()), role, &held_out);
        advance(2 * raw);
        held_out
            .iter()
            .for_each(|packets| _ = teach(&mut learner, packets));

        let expected = Expected {
            direction,
            mode,
            level,
            raw: raw as u32,
            trained: with.min(without),
            untrained: without,
        };
        Some((
            if with < without {
                Arc::new(learner.profile)
            } else {
                untrained.clone()
            },
            expected,
        ))
    }
}

fn total(connections: &[Vec<Packet>]) -> usize {
    connections.iter().map(|packets| size(packets)).sum()
}

/// Runs of packets from evenly spaced places.
fn pieces<'a>(connections: &[Vec<Packet<'a>>]) -> Vec<Packet<'a>> {
    let all = connections.concat();
    let parts = all.chunks(all.len().div_ceil(SEARCH_PIECES).max(1));
    parts
        .flat_map(|part| prefix(part, SEARCH_BYTES / SEARCH_PIECES))
        .copied()
        .collect()
}

fn slowness(role: Role) -> u64 {
    if role == Role::StreamMax { 4 } else { 1 }
}

/// Tables that suit this much data. The largest keep a whole model under 4 MiB.
fn prior_shape(role: Role, bytes: usize) -> TableShape {
    let largest = if role == Role::StreamMax { 15 } else { 14 };
    let slot_bits = ((bytes | 1).ilog2() as u8)
        .saturating_sub(2)
        .clamp(8, largest);
    TableShape {
        flag_bits: slot_bits + if role == Role::StreamMax { 3 } else { 2 },
        slot_bits,
    }
}
