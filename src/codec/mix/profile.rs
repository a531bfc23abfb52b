//! Everything that two ends must agree on to code one direction in one mode.

use super::feature::Context;
use super::group::Group;
use super::history::HistoryShape;
use super::weights::{Prior, TableShape};

/// The choices that training makes, apart from the prior.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Recipe {
    pub history: HistoryShape,
    /// The sizes of a connection's own tables.
    pub tables: TableShape,
    /// A slot's logits count in `2^-(4 + extra_bits)` of a bit.
    pub extra_bits: u8,
    /// 8 or 32 contexts, and as many for nibbles.
    pub flag_contexts: Vec<Context>,
    pub nibble_contexts: Vec<Context>,
}

#[derive(Clone, Debug)]
pub(super) struct Profile {
    pub recipe: Recipe,
    pub prior: Prior,
    pub flag_groups: Vec<Group>,
    pub nibble_groups: Vec<Group>,
}

impl Profile {
    pub fn new(recipe: Recipe, prior: Prior) -> Self {
        Self {
            flag_groups: Group::compile(&recipe.flag_contexts),
            nibble_groups: Group::compile(&recipe.nibble_contexts),
            recipe,
            prior,
        }
    }

    pub fn untrained(recipe: Recipe) -> Self {
        Self::new(recipe, Prior::blank(TableShape::SMALLEST))
    }
}
