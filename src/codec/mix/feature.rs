//! What is known before a byte is coded, and the contexts that are made of it.

/// One byte of knowledge. Its value is its place in [`Features`] and its number in a model file,
/// so neither the value nor the meaning may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Feature {
    Zero,
    Back7,
    Back6,
    Back5,
    Back4,
    Back3,
    Back2,
    /// The byte before this one.
    Back1,
    /// The byte that the match predicts.
    Guess,
    /// The byte after that one.
    NextGuess,
    /// By how much the guess missed its own guess, when it was coded.
    Change,
    /// `Guess + Change`: where a counter or a moving thing would be now.
    Trend,
    /// What followed the last few bytes when they were last seen.
    Follower,
    /// The byte before the guess.
    LastGuess,
    /// The first byte of this packet.
    First,
    /// `Back1 - LastGuess`.
    Miss,
    /// Which of the bytes 9 to 16 back agree with the match.
    OlderHits,
    /// Which of the last 8 bytes agree with the match; the top bit is the latest.
    Hits,
    /// The hits, weighted towards the latest.
    Likeness,
    /// Sign and order of magnitude of `Change`.
    ChangeSize,
    /// Sign and order of magnitude of `Miss`.
    MissSize,
    /// Whether `Follower` equals `Guess`, and whether the match has just moved.
    Agreement,
    /// The offset in the packet, up to 255.
    Offset,
    /// The order of magnitude of the distance to the match.
    Distance,
    /// In `acked` mode, how many packets old the history is.
    Lag,
}

impl Feature {
    pub const ALL: [Self; 25] = {
        use Feature::*;
        [
            Zero, Back7, Back6, Back5, Back4, Back3, Back2, Back1, Guess, NextGuess, Change, Trend,
            Follower, LastGuess, First, Miss, OlderHits, Hits, Likeness, ChangeSize, MissSize,
            Agreement, Offset, Distance, Lag,
        ]
    };
    /// Features below this number may be the base of a context.
    pub const BASES: usize = 16;
}

/// The value of every [`Feature`].
#[derive(Clone, Copy)]
#[repr(align(32))]
pub(super) struct Features(pub [u8; 32]);

impl Features {
    pub const BLANK: Self = Self([0; 32]);
}

impl std::ops::Index<Feature> for Features {
    type Output = u8;

    #[inline(always)]
    fn index(&self, feature: Feature) -> &u8 {
        &self.0[feature as usize]
    }
}

impl std::ops::IndexMut<Feature> for Features {
    #[inline(always)]
    fn index_mut(&mut self, feature: Feature) -> &mut u8 {
        &mut self.0[feature as usize]
    }
}

/// Some bits of a feature.
pub(super) type Part = (Feature, u8);

/// A situation that the model keeps statistics for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Context {
    /// These are hashed together to choose a table entry.
    pub parts: [Part; 4],
    /// The entry predicts the byte's distance from this feature, so that what is learned of a
    /// counter at one value holds at every other.
    pub base: Feature,
}

impl Context {
    pub const UNUSED: Part = (Feature::Zero, 0);

    pub const fn new(base: Feature, used: &[Part]) -> Self {
        let mut parts = [Self::UNUSED; 4];
        parts.split_at_mut(used.len()).0.copy_from_slice(used);
        Self { parts, base }
    }
}

/// Contexts in a team.
pub(super) const TEAM: usize = 4;

/// Contexts whose entries in a connection's own tables learn at the same rate. Teams come in pairs.
/// Only the second team of a pair for nibbles may have bases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Team {
    /// The rate beside a trusted prior.
    pub rate: u8,
    /// The rate with no prior, or with one that has proved wrong.
    pub lone_rate: u8,
    pub contexts: [Context; TEAM],
}

impl Team {
    pub const MAX_RATE: u8 = 120;
}
