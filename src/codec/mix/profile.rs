//! Everything that two ends must agree on to code one direction in one mode.

use std::sync::Arc;

use super::feature::{ContextSet, FeatureSet};
use super::form::Packing;
use super::group::Group;
use super::history::HistoryShape;
use super::weights::{Prior, Stats, TableShape};

/// Where the model gives up bytes to save time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shortcuts {
    /// The fewest bytes that one flag stands for. Above 32 there are no runs.
    pub shortest_run: u8,
    /// A run has the bytes that the match got right in this many generations, from 1 to 4.
    pub run_generations: u8,
    /// A byte that was missed in this many generations gets no flag. Above 4, every byte gets one.
    pub miss_generations: u8,
    /// A byte that was less likely than one in this many was noise.
    pub noise: u8,
    /// A byte that was noise in this many generations is not modelled, from 1 to 15.
    pub noise_generations: u8,
    /// Past its start, a connection learns from one packet in so many: without a trusted prior, and
    /// beside one. On a stream, flags learn from all.
    pub learning_periods: [u8; 2],
}

impl Shortcuts {
    /// As in format 1.
    pub const NONE: Self = Self {
        shortest_run: u8::MAX,
        run_generations: 4,
        miss_generations: 5,
        noise: u8::MAX,
        noise_generations: 15,
        learning_periods: [1; 2],
    };
}

/// The choices that training makes, apart from the prior.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Params {
    /// The traffic that the contexts are for.
    pub packing: Packing,
    /// For short packets, and for long ones.
    pub shortcuts: [Shortcuts; 2],
    /// Whether a packet in `acked` mode may be LZ77 instead, as for `mix-fast` since format 3.
    pub has_lz: bool,
    pub history: HistoryShape,
    /// The sizes of a connection's own tables.
    pub tables: TableShape,
    /// A slot's logits count in `2^-(4 + extra_bits)` of a bit.
    pub extra_bits: u8,
    /// One set for flags and two for nibbles, or eight of each.
    pub flag_sets: Vec<ContextSet>,
    pub nibble_sets: Vec<ContextSet>,
}

impl Params {
    /// Whether a connection learns at all.
    pub fn has_own_tables(&self) -> bool {
        self.flag_sets
            .iter()
            .chain(&self.nibble_sets)
            .any(|set| set.rate > 0 || set.untrained_rate > 0)
    }

    /// Makes a connection learn as fast beside a prior as it would alone.
    pub fn with_untrained_rates(mut self) -> Self {
        self.flag_sets
            .iter_mut()
            .chain(&mut self.nibble_sets)
            .for_each(|set| set.rate = set.untrained_rate);
        for shortcuts in &mut self.shortcuts {
            shortcuts.learning_periods[1] = shortcuts.learning_periods[0];
        }
        self
    }
}

#[derive(Clone, Debug)]
pub(super) struct Profile {
    /// Whether the prior and the connection's own tables can be other than zero. Each that cannot
    /// is skipped.
    pub has_prior: bool,
    pub has_own: bool,

    pub params: Params,
    pub prior: Prior,
    pub flag_groups: Vec<Group>,
    pub nibble_groups: Vec<Group>,
    pub flag_features: FeatureSet,
    pub nibble_features: FeatureSet,
    /// Untrained profiles of the same sizes for bytes and for bits, for traffic of another packing.
    pub others: Option<Arc<[Profile; 2]>>,
}

impl Profile {
    pub fn new(params: Params, prior: Prior) -> Self {
        Self {
            has_prior: prior.shape() != TableShape::SMALLEST,
            has_own: params.has_own_tables(),
            flag_groups: Group::compile(&params.flag_sets),
            nibble_groups: Group::compile(&params.nibble_sets),
            flag_features: FeatureSet::used_by(&params.flag_sets),
            nibble_features: FeatureSet::used_by(&params.nibble_sets),
            params,
            prior,
            others: None,
        }
    }

    pub fn is_format_1(&self) -> bool {
        self.params.history.format_1
    }

    /// The profile that codes packets of this packing.
    pub fn packed(&self, packing: Packing) -> &Self {
        match &self.others {
            Some(others) if packing != self.params.packing => {
                &others[usize::from(packing != Packing::Bytes)]
            }
            _ => self,
        }
    }

    /// From one packet in how many a connection learns.
    pub fn learning_period(&self, stats: Stats, has_long_packets: bool) -> u32 {
        let periods = self.params.shortcuts[usize::from(has_long_packets)].learning_periods;
        periods[usize::from(self.is_trusted(stats))].into()
    }

    /// Whether there is a prior, and it suits the connection that has these stats.
    #[inline(always)]
    pub fn is_trusted(&self, stats: Stats) -> bool {
        self.has_prior && stats.trust > Stats::FULL_TRUST / 2
    }

    pub fn untrained(params: Params) -> Self {
        Self::new(params, Prior::blank(TableShape::SMALLEST))
    }
}
