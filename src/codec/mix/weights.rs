//! The tables of logits: a model's, which all connections read, and each connection's own.

use std::hint::select_unpredictable as select;

use super::cache::LastTurn;
use super::feature::{Feature, Features};
use super::table::resampled;

/// The logits of the 16 values of a nibble.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(align(16))]
pub(super) struct Slot(pub [i8; 16]);

/// The sizes of the two tables, as powers of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct TableShape {
    pub flag_bits: u8,
    pub slot_bits: u8,
}

impl TableShape {
    /// A prior of this shape stands for none.
    pub const SMALLEST: Self = Self {
        flag_bits: 4,
        slot_bits: 4,
    };

    /// The sizes for packets of this [scale](super::history::History::scale).
    pub fn scaled(self, scale: u8) -> Self {
        let more = scale.min(2).min(16u8.saturating_sub(self.slot_bits));
        Self {
            flag_bits: self.flag_bits + more,
            slot_bits: self.slot_bits + more,
        }
    }
}

/// The byte that usually comes next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Guess {
    pub byte: u8,
    /// It is preferred to a match of less likeness than this.
    pub strength: u8,
}

/// A guess for each hash of the packet's last `order` bytes. It stands in for history.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Guesses {
    pub order: u8,
    pub entries: Box<[Guess]>,
}

impl Guesses {
    /// Makes the learned guess the `Guess` where the match is weaker. The other becomes `Follower`.
    #[inline(always)]
    pub fn advise(&self, features: &mut Features) {
        let learned = self.entries[self.place(features.0[0])];
        let matched = features.get(Feature::Guess);
        let preferred = learned.strength > features.get(Feature::Likeness);
        features.replace(Feature::Guess, select(preferred, learned.byte, matched));
        features.replace(Feature::Follower, select(preferred, matched, learned.byte));
        features.replace(
            Feature::Agreement,
            learned.strength & 0xE0 | u8::from(preferred) << 1 | u8::from(learned.byte == matched),
        );
    }

    /// The top byte of `latest` is the latest.
    #[inline(always)]
    pub fn place(&self, latest: u64) -> usize {
        let hash = (latest >> (64 - 8 * self.order)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (((hash >> 32) * self.entries.len() as u64) >> 32) as usize
    }
}

/// What training learned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Prior {
    /// In 1/32 of a bit.
    pub flags: Box<[i8]>,
    pub slots: Box<[Slot]>,
    pub guesses: Option<Guesses>,
}

impl Prior {
    pub const FLAG_UNIT_BITS: u32 = 5;

    pub fn blank(shape: TableShape) -> Self {
        Self {
            flags: vec![0; 1 << shape.flag_bits].into(),
            slots: vec![Slot::default(); 1 << shape.slot_bits].into(),
            guesses: None,
        }
    }

    pub fn shape(&self) -> TableShape {
        TableShape {
            flag_bits: self.flags.len().ilog2() as u8,
            slot_bits: self.slots.len().ilog2() as u8,
        }
    }
}

/// What a connection has learned, besides its tables.
#[derive(Clone, Copy)]
pub(super) struct Stats {
    /// How much of the prior is used, out of [`Self::FULL_TRUST`]. It falls when the prior
    /// misleads, as a model of another game or an older protocol does.
    pub trust: i16,
    /// Where the next step's rounding noise comes from.
    pub tick: u8,
    /// How many bytes the tables have learned from, wrapping.
    pub learned: u32,
    /// Rises while a match that keeps missing the same bytes does better than one that looks closer.
    pub stickiness: i16,
}

impl Stats {
    pub const FULL_TRUST: i16 = 1 << 14;
    /// Every packet is learned from until the tables have seen this many bytes.
    pub const WARM: u32 = 32 << 10;
    pub const FULL_STICKINESS: i16 = 512;
    pub const FRESH: Self = Self {
        trust: Self::FULL_TRUST,
        tick: 0,
        learned: 0,
        stickiness: 0,
    };
}

/// Which of a connection's tables learn from a packet.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
pub(super) enum Learning {
    /// None, and nothing is coded either: the entries that the packet needs are only fetched.
    Rehearsal,
    Nothing,
    Flags,
    All,
}

/// A connection's own tables, wherever they live.
pub(super) struct Tables<'a> {
    pub flags: &'a mut [i16],
    pub slots: &'a mut [Slot],
    pub stats: &'a mut Stats,
    /// How many turns ago they and the connection's history were last used.
    pub waited: u32,
}

/// A connection's own tables, on the heap.
#[derive(Clone)]
pub(super) struct Weights {
    flags: Box<[i16]>,
    slots: Box<[Slot]>,
    stats: Stats,
    last_turn: LastTurn,
}

impl Weights {
    pub fn new(shape: TableShape) -> Self {
        Self {
            flags: vec![0; 1 << shape.flag_bits].into(),
            slots: vec![Slot::default(); 1 << shape.slot_bits].into(),
            stats: Stats::FRESH,
            last_turn: LastTurn::default(),
        }
    }

    pub fn tables(&mut self) -> Tables<'_> {
        Tables {
            flags: &mut self.flags,
            slots: &mut self.slots,
            stats: &mut self.stats,
            waited: self.last_turn.take(),
        }
    }

    pub fn stats(&self) -> Stats {
        self.stats
    }

    /// Takes another size, and keeps what it can of what it has learned.
    #[inline]
    pub fn resize(&mut self, shape: TableShape) {
        if self.slots.len() != 1 << shape.slot_bits {
            self.flags = resampled(&self.flags, shape.flag_bits);
            self.slots = resampled(&self.slots, shape.slot_bits);
        }
    }

    /// Becomes a copy of `other`, without allocating if that has the same shape.
    pub fn copy_from(&mut self, other: &Self) {
        self.flags.clone_from(&other.flags);
        self.slots.clone_from(&other.slots);
        self.stats = other.stats;
    }
}
