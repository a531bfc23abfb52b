//! Recognises traffic by its payloads, whatever file, times and addresses it comes with.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};

use crate::codec::Direction;
use crate::traffic::Message;

/// Past this many, half are dropped.
const MAX_MARKS: usize = 1 << 16;
const MIN_MARKS: usize = 8;
const MAX_FLOWS: usize = 1 << 18;

/// A sample of the runs of 32 packets in a capture's flows. Single packets recur from one session
/// of a game to the next, but long runs seldom do.
#[derive(Clone, Debug, Default)]
pub(super) struct Fingerprint {
    /// The hash of every run that has at least `level` leading zeros.
    marks: HashSet<u64>,
    level: u32,
}

#[derive(Default)]
pub(super) struct Fingerprinter {
    pub print: Fingerprint,
    runs: HashMap<(u64, Direction), u64>,
}

impl Fingerprinter {
    pub fn add(&mut self, message: &Message<'_>) {
        if self.runs.len() == MAX_FLOWS {
            self.runs.clear();
        }
        let hasher = FixedState::default();
        let run = self
            .runs
            .entry((message.connection, message.direction))
            .or_default();
        // After 32 shifts a packet has left the hash.
        *run = (*run << 2).wrapping_add(hasher.hash_one(message.payload));
        let mark = hasher.hash_one(*run);

        if mark.leading_zeros() >= self.print.level && self.print.marks.insert(mark) {
            self.print.thin(MAX_MARKS);
        }
    }
}

impl Fingerprint {
    fn thin(&mut self, most: usize) {
        while self.marks.len() > most {
            self.level += 1;
            self.marks.retain(|mark| mark.leading_zeros() >= self.level);
        }
    }

    pub fn thinned(&self, most: usize) -> Self {
        let mut print = self.clone();
        print.thin(most);
        print.marks.shrink_to_fit();
        print
    }

    /// The share of this traffic that `other` holds too.
    fn share_in(&self, other: &Self) -> f64 {
        let comparable = self
            .marks
            .iter()
            .filter(|mark| mark.leading_zeros() >= other.level);
        let count = comparable.count();
        // Against a far larger capture, too few marks may be left to judge by.
        if count < self.marks.len().min(MIN_MARKS) || count == 0 {
            return 0.0;
        }
        self.marks.intersection(&other.marks).count() as f64 / count as f64
    }

    /// Whether either holds three quarters of the other.
    pub fn copies(&self, other: &Self) -> bool {
        self.share_in(other) > 0.75 || other.share_in(self) > 0.75
    }

    /// Whether this traffic is mostly `training`, or holds three quarters of it.
    pub fn repeats(&self, training: &Self) -> bool {
        self.share_in(training) > 0.5 || self.copies(training)
    }
}
