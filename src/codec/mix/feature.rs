//! What is known before a byte is coded, and the contexts that are made of it.

/// One byte of knowledge. Its value is its place in [`Features`] and its number in a model file,
/// so neither the value nor the meaning may change. Each reading gives some a meaning of its own.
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
    /// The guess, with the carry that keeps a number nearest to the match's. Format 1 has none of
    /// the features from here on.
    Near,
    /// Where a number would be now that accelerates as it did.
    Curve,
    /// How the guess, and its own guesses before it, fared.
    Marks,
    /// Sign and order of magnitude of what `Trend` was off by, when the guess was coded.
    ErrorSize,
    /// The same of what it was off by just now.
    ResidualSize,
    /// The same of the change in the byte after the guess.
    NextChangeSize,
    /// In bits, how far the match has come since it last moved.
    Age,
}

impl Feature {
    pub const ALL: [Self; 32] = {
        use Feature::*;
        [
            Zero,
            Back7,
            Back6,
            Back5,
            Back4,
            Back3,
            Back2,
            Back1,
            Guess,
            NextGuess,
            Change,
            Trend,
            Follower,
            LastGuess,
            First,
            Miss,
            OlderHits,
            Hits,
            Likeness,
            ChangeSize,
            MissSize,
            Agreement,
            Offset,
            Distance,
            Lag,
            Near,
            Curve,
            Marks,
            ErrorSize,
            ResidualSize,
            NextChangeSize,
            Age,
        ]
    };
}

/// The features that some contexts use, so that the others need not be worked out.
#[derive(Clone, Copy, Debug)]
pub(super) struct FeatureSet(u32);

impl FeatureSet {
    pub fn used_by(sets: &[ContextSet]) -> Self {
        let contexts = sets.iter().flat_map(|set| set.contexts);
        let parts =
            contexts.flat_map(|context| context.parts.into_iter().chain([(context.base, 0)]));
        Self(parts.fold(0, |set, (feature, _)| set | 1 << feature as u8))
    }

    #[inline(always)]
    pub fn has_any<const N: usize>(self, features: [Feature; N]) -> bool {
        let mut wanted = 0;
        for feature in features {
            wanted |= 1 << feature as u8;
        }
        self.0 & wanted != 0
    }
}

/// The value of every [`Feature`]. It is built in words, since a vector that is loaded from single
/// bytes must wait for them to reach the cache.
#[derive(Clone, Copy)]
pub(super) struct Features(pub [u64; 4]);

impl Features {
    /// With the last bytes, of which the top one is the latest.
    #[inline(always)]
    pub fn after(latest: u64) -> Self {
        Self([latest & !0xFF, 0, 0, 0])
    }

    /// Sets a feature that is still zero.
    #[inline(always)]
    pub fn set(&mut self, feature: Feature, value: u8) {
        self.0[feature as usize / 8] |= u64::from(value) << (feature as usize % 8 * 8);
    }

    /// The same for a feature and the one after it in the same word.
    #[inline(always)]
    pub fn set_pair(&mut self, feature: Feature, values: u16) {
        self.0[feature as usize / 8] |= u64::from(values) << (feature as usize % 8 * 8);
    }

    #[inline(always)]
    pub fn replace(&mut self, feature: Feature, value: u8) {
        self.0[feature as usize / 8] &= !(0xFF << (feature as usize % 8 * 8));
        self.set(feature, value);
    }

    #[inline(always)]
    pub fn get(&self, feature: Feature) -> u8 {
        (self.0[feature as usize / 8] >> (feature as usize % 8 * 8)) as u8
    }
}

/// A difference's sign in the lowest bit, and above it 0, 1, 2, or its order of magnitude.
#[inline(always)]
pub(super) fn size_class(difference: u8) -> u8 {
    static CLASSES: [u8; 256] = {
        let mut table = [0; 256];
        let mut difference = 0;
        while difference < 256 {
            let signed = difference as i8;
            let size = signed.unsigned_abs();
            let class = if size < 3 {
                size
            } else {
                size.ilog2() as u8 + 2
            };
            table[difference] = class << 1 | (signed < 0) as u8;
            difference += 1;
        }
        table
    };
    CLASSES[usize::from(difference)]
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

/// Contexts in a [`ContextSet`].
pub(super) const SET_SIZE: usize = 4;

/// Contexts whose entries in a connection's own tables learn at the same rate. Sets come in pairs.
/// Only the second set of a pair for nibbles may have bases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ContextSet {
    /// The rate beside a trusted prior.
    pub rate: u8,
    /// The rate with no prior, or with one that has proved wrong.
    pub untrained_rate: u8,
    pub contexts: [Context; SET_SIZE],
}

impl ContextSet {
    pub const MAX_RATE: u8 = 120;
}
