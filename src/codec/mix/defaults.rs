//! The parameters that untrained codecs use, and that training starts from. They were found by the
//! trainer's own search, run for long over several games at once. Training may replace the first context
//! of a set for nibbles, so that is the least general one.

use std::sync::Arc;

use super::datagram;
use super::feature::{Context, ContextSet, Feature, Feature::*, Part, SET_SIZE};
use super::form::Packing;
use super::history::HistoryShape;
use super::profile::{Params, Profile, Shortcuts};
use super::variant::Variant;
use super::weights::TableShape;

/// The parameters of one of [`Variant::MIXING`], to go with a prior or without one.
pub(super) fn params(variant: Variant, packing: Packing, with_prior: bool) -> Params {
    let history = |ring_bits, note_bits, index_bits| HistoryShape {
        format_1: false,
        ring_bits,
        note_bits,
        index_bits,
        order: if variant == Variant::StreamMax { 2 } else { 3 },
    };
    let tables = |flag_bits, slot_bits| TableShape {
        flag_bits,
        slot_bits,
    };
    let (history, tables, extra_bits, sets) = match variant {
        Variant::StreamMax => (history(17, 15, 13), tables(17, 16), 3, [MAX, MAX_BITS]),
        Variant::Datagram if with_prior => (
            datagram::HISTORY,
            TableShape::SMALLEST,
            1,
            [TRAINED_DATAGRAM, TRAINED_DATAGRAM_BITS],
        ),
        Variant::Datagram => (datagram::HISTORY, datagram::TABLES, 1, [DATAGRAM, BITS]),
        Variant::AckedFast => (history(12, 10, 10), tables(10, 9), 1, [ACKED, ACKED_BITS]),
        Variant::Acked if with_prior => (
            history(13, 10, 11),
            tables(11, 11),
            1,
            [TRAINED_ACKED, TRAINED_ACKED_BITS],
        ),
        Variant::Acked => (history(13, 10, 11), tables(11, 11), 1, [ACKED, ACKED_BITS]),
        _ => (history(15, 11, 12), tables(13, 12), 1, [STREAM, BITS]),
    };
    let (flags, nibbles) = sets[usize::from(packing != Packing::Bytes)];
    // For short packets and for long ones, in the order of the fields.
    let shortcuts = match variant {
        Variant::AckedFast => [[2, 2, 3, 40, 1, 16, 32]; 2],
        Variant::StreamMax | Variant::Datagram => [[8, 4, 5, 200, 6, 1, 1]; 2],
        Variant::Acked => [[6, 4, 5, 200, 4, 3, 8], [3, 4, 4, 150, 4, 8, 16]],
        _ if packing != Packing::Bytes => [[6, 4, 5, 200, 4, 3, 3], [3, 3, 4, 120, 3, 6, 6]],
        _ => [[6, 4, 5, 200, 4, 1, 1], [2, 2, 4, 120, 2, 3, 3]],
    };
    let shortcuts = shortcuts.map(|numbers| Shortcuts {
        shortest_run: numbers[0],
        run_generations: numbers[1],
        miss_generations: numbers[2],
        noise: numbers[3],
        noise_generations: numbers[4],
        learning_periods: [numbers[5], numbers[6]],
    });
    Params {
        packing,
        shortcuts,
        has_lz: variant == Variant::AckedFast,
        history,
        tables,
        extra_bits: if packing == Packing::Bytes {
            extra_bits
        } else {
            extra_bits.max(2)
        },
        flag_sets: flags.into(),
        nibble_sets: nibbles.into(),
    }
}

/// Lets `profile` code traffic of any packing. A `datagram` has too little to find that out from, and
/// `mix-fast` too little time to read bits.
pub(super) fn with_others(variant: Variant, profile: Profile) -> Profile {
    let Params {
        history, tables, ..
    } = profile.params;
    let untrained = |packing| {
        Profile::untrained(Params {
            history,
            tables,
            ..params(variant, packing, false)
        })
    };
    let others = (!matches!(variant, Variant::Datagram | Variant::AckedFast))
        .then(|| Arc::new([Packing::Bytes, Packing::Bits].map(untrained)));
    Profile { others, ..profile }
}

const fn all(feature: Feature) -> Part {
    (feature, 0xFF)
}

const fn top(feature: Feature) -> Part {
    (feature, 0xF0)
}

const fn low(feature: Feature) -> Part {
    (feature, 0x0F)
}

const fn plain(parts: &[Part]) -> Context {
    Context::new(Zero, parts)
}

const fn around(base: Feature, parts: &[Part]) -> Context {
    Context::new(base, parts)
}

const fn set(rate: u8, untrained_rate: u8, contexts: [Context; SET_SIZE]) -> ContextSet {
    ContextSet {
        rate,
        untrained_rate,
        contexts,
    }
}

/// For flags, and for nibbles.
type ContextSets = (&'static [ContextSet], &'static [ContextSet]);

#[rustfmt::skip]
const STREAM: ContextSets = (&[
    set(48, 69, [
        plain(&[top(Hits), all(Offset), (ResidualSize, 0xFE), (Likeness, 0xC0)]),
        plain(&[(Hits, 0xC0), all(Distance), all(Agreement), all(Age)]),
        plain(&[(Hits, 0xC0), (Likeness, 0xC0), all(Near), top(Guess)]),
        plain(&[all(Guess), all(Back1), all(Age), (Hits, 0xC0)]),
    ]),
], &[
    set(11, 16, [
        plain(&[top(Back2)]),
        plain(&[all(Back1)]),
        plain(&[all(Back2), top(Back1)]),
        plain(&[all(Guess)]),
    ]),
    set(11, 15, [
        around(Near, &[top(Hits), (Agreement, 0xFC)]),
        around(Trend, &[(ErrorSize, 0xFE), (Marks, 0x03)]),
        around(Follower, &[all(First), all(Back2)]),
        around(Back5, &[all(Back5), top(Back4)]),
    ]),
]);

#[rustfmt::skip]
const ACKED: ContextSets = (&[
    set(20, 28, [
        plain(&[all(Near), all(Guess)]),
        plain(&[(MissSize, 0xFC), top(OlderHits), top(Hits)]),
        plain(&[top(Hits), all(Agreement), (NextChangeSize, 0xFC)]),
        plain(&[all(Guess), all(Back1)]),
    ]),
], &[
    set(8, 12, [
        plain(&[all(Back2)]),
        plain(&[all(Back1)]),
        plain(&[top(Back6), all(Back3)]),
        plain(&[all(Guess)]),
    ]),
    set(6, 9, [
        around(Near, &[all(Agreement), (MissSize, 0xFC)]),
        around(Trend, &[(Age, 0xFC), (ChangeSize, 0xFE)]),
        around(Follower, &[top(Back1)]),
        around(Back5, &[all(Back5)]),
    ]),
]);

/// A prior has the room and the data for longer contexts.
#[rustfmt::skip]
const TRAINED_ACKED: ContextSets = (ACKED.0, &[
    ACKED.1[0],
    set(6, 9, [
        around(Near, &[all(Agreement), (MissSize, 0xFC)]),
        around(Trend, &[(Age, 0xFC), (ChangeSize, 0xFE)]),
        around(Follower, &[all(Agreement), all(Back2)]),
        around(Back5, &[all(Back5)]),
    ]),
]);

/// What training tries first for whole bytes, since it suits short messages of many kinds: contexts
/// for flags, and for nibbles.
#[cfg(feature = "train")]
#[rustfmt::skip]
pub(super) const FOR_MESSAGES: [[Context; SET_SIZE]; 2] = [
    [
        plain(&[all(First), all(Offset), all(MissSize)]),
        plain(&[all(Hits), all(MissSize), all(ChangeSize)]),
        plain(&[top(Likeness), all(Back1), all(Agreement)]),
        plain(&[all(Guess), all(Back1)]),
    ],
    [
        plain(&[all(Offset), all(First)]),
        plain(&[all(Back1)]),
        plain(&[all(Back1), all(Back2)]),
        plain(&[all(Guess)]),
    ],
];

/// One packet is all there is to learn from, so contexts are short and rates high.
#[rustfmt::skip]
const DATAGRAM: ContextSets = (&[
    set(120, 120, [
        plain(&[]),
        plain(&[top(Hits)]),
        plain(&[top(Likeness), all(Agreement)]),
        plain(&[all(Guess)]),
    ]),
], &[
    set(70, 70, [
        plain(&[]),
        plain(&[all(Back1)]),
        plain(&[all(Back1), all(Back2)]),
        plain(&[all(Back2)]),
    ]),
    set(30, 30, [
        around(Guess, &[]),
        around(Guess, &[top(Hits)]),
        around(Follower, &[top(Likeness)]),
        around(Back5, &[top(Back6), top(Likeness)]),
    ]),
]);

/// Learning within the packet saves a few percent of the bytes, for a third more time.
#[rustfmt::skip]
const TRAINED_DATAGRAM: ContextSets = (&[
    set(0, 0, [
        plain(&[all(Distance), all(Agreement), all(Follower)]),
        plain(&[all(Hits), all(MissSize), all(Guess)]),
        plain(&[all(ChangeSize), all(Offset), all(Agreement), top(Likeness)]),
        plain(&[all(Guess), all(Back1)]),
    ]),
], &[
    set(0, 0, [
        plain(&[all(Back1)]),
        plain(&[all(Back1), all(Back5)]),
        plain(&[all(Guess)]),
        plain(&[all(Offset), all(First)]),
    ]),
    set(0, 0, [
        around(Back7, &[all(Back7)]),
        plain(&[all(Back1), all(Back2), all(Back3)]),
        around(Follower, &[all(OlderHits), all(Follower), top(Likeness)]),
        around(Back5, &[all(Hits), all(Back3)]),
    ]),
]);

#[rustfmt::skip]
const MAX: ContextSets = (&[
    set(12, 16, [
        plain(&[top(Likeness), all(Agreement), all(ChangeSize)]),
        plain(&[all(Hits), all(ChangeSize), all(MissSize)]),
        plain(&[all(Guess), all(Back1)]),
        plain(&[all(Guess), all(Back1), all(Back2)]),
    ]),
    set(12, 16, [
        plain(&[all(Guess), all(Follower), top(Likeness)]),
        plain(&[all(Guess), all(Back1), all(Back2), all(Back3)]),
        plain(&[all(Guess), all(Offset)]),
        plain(&[all(Guess), all(NextGuess), top(Hits)]),
    ]),
    set(12, 16, [
        plain(&[all(MissSize), all(Guess)]),
        plain(&[all(Offset), top(Hits)]),
        plain(&[all(Back1), all(Agreement)]),
        plain(&[all(MissSize), all(Offset), top(Likeness)]),
    ]),
    set(12, 16, [
        plain(&[all(Guess), all(Offset), all(First)]),
        plain(&[all(Agreement), all(Distance), all(First)]),
        plain(&[all(Back2), all(Back4), all(Back6), all(Guess)]),
        plain(&[all(Hits), all(Back2), all(Back3)]),
    ]),
    set(12, 16, [
        plain(&[all(Guess), all(LastGuess), top(Hits)]),
        plain(&[all(Guess), all(Back2)]),
        plain(&[all(Guess), all(Back3), all(Back4)]),
        plain(&[all(Guess), all(Back5), all(Back6)]),
    ]),
    set(12, 16, [
        plain(&[all(Hits), all(OlderHits)]),
        plain(&[all(Guess), all(Change), all(Distance)]),
        plain(&[all(Back1), all(Back2), all(Back3), all(Back4)]),
        plain(&[all(Likeness), all(Back1)]),
    ]),
    set(12, 16, [
        plain(&[all(Near), all(Guess), top(Hits), all(Marks)]),
        plain(&[all(Distance), top(Likeness), all(Back1)]),
        plain(&[all(NextGuess), all(Agreement), all(Guess)]),
        plain(&[all(Change), all(Miss), top(Back1)]),
    ]),
    set(12, 16, [
        plain(&[all(Marks), all(Agreement), all(ErrorSize)]),
        plain(&[all(Back3), all(Back5), all(Guess), top(Hits)]),
        plain(&[all(First), all(Offset), all(Hits), all(Distance)]),
        plain(&[all(Trend), all(Back5), all(Back1)]),
    ]),
], &[
    set(17, 23, [
        plain(&[all(Back1)]),
        plain(&[all(Back1), all(Back2)]),
        plain(&[all(Guess), top(Hits)]),
        plain(&[all(Offset)]),
    ]),
    set(16, 22, [
        around(Near, &[all(ChangeSize), top(Hits), all(Agreement)]),
        around(Trend, &[all(ErrorSize), all(ResidualSize)]),
        around(Follower, &[all(Agreement)]),
        around(Back5, &[all(Back1)]),
    ]),
    set(17, 23, [
        plain(&[all(Back2), all(Back3)]),
        plain(&[all(Back1), all(Back2), all(Back3)]),
        plain(&[all(Back1), all(Back2), all(Back3), all(Back4)]),
        plain(&[all(Guess), all(Back1)]),
    ]),
    set(16, 22, [
        around(Back2, &[all(Back1)]),
        around(Trend, &[all(Back7), all(Age)]),
        around(Back4, &[all(Back1)]),
        around(Curve, &[all(Offset), all(ResidualSize)]),
    ]),
    set(17, 23, [
        plain(&[all(Follower), all(Guess)]),
        plain(&[all(Offset), all(First)]),
        plain(&[all(Back2)]),
        plain(&[all(Back3), all(Back4)]),
    ]),
    set(16, 22, [
        around(Guess, &[all(Miss), all(Back2)]),
        around(Trend, &[all(ChangeSize), all(Distance)]),
        around(Guess, &[all(Offset), all(First)]),
        around(Back5, &[all(Miss), all(NextGuess)]),
    ]),
    set(17, 23, [
        plain(&[all(NextGuess), all(LastGuess)]),
        plain(&[all(Back5), all(Back1)]),
        plain(&[all(Back2), all(Back5)]),
        plain(&[all(Back4), all(Back6)]),
    ]),
    set(16, 22, [
        around(Follower, &[all(Back2), top(Back1)]),
        around(Back5, &[all(Back1), all(Back6)]),
        around(Trend, &[all(Marks), all(OlderHits), all(ErrorSize)]),
        around(Curve, &[all(ErrorSize), all(Age), all(NextChangeSize)]),
    ]),
]);

#[rustfmt::skip]
const BITS: ContextSets = (&[
    set(39, 55, [
        plain(&[all(Distance)]),
        plain(&[all(MissSize), all(Agreement)]),
        plain(&[all(First), all(Age)]),
        plain(&[all(Back1)]),
    ]),
], &[
    set(10, 14, [
        plain(&[all(Back1)]),
        plain(&[all(Back1), (Back2, 0xF8)]),
        plain(&[low(Near), low(Guess), (Hits, 0xE0), top(Likeness)]),
        plain(&[low(Guess), low(Trend)]),
    ]),
    set(8, 11, [
        around(Near, &[all(First), all(Age)]),
        around(Trend, &[all(ErrorSize), (ResidualSize, 0xE0)]),
        around(Near, &[(Likeness, 0xFC), all(Distance), (MissSize, 0xFC)]),
        around(Trend, &[all(ResidualSize)]),
    ]),
]);

/// In bits only runs and ends have flags, so eight contexts are enough.
#[rustfmt::skip]
const BIT_FLAGS: [ContextSet; 2] = [
    set(12, 16, [
        plain(&[all(Distance)]),
        plain(&[all(MissSize), all(Agreement)]),
        plain(&[all(First), all(Age)]),
        plain(&[all(Back1)]),
    ]),
    set(12, 16, [
        plain(&[all(Offset)]),
        plain(&[all(Back1), all(Back2)]),
        plain(&[all(Guess), all(Back1)]),
        plain(&[all(Likeness)]),
    ]),
];

#[rustfmt::skip]
const MAX_BITS: ContextSets = (&[
    BIT_FLAGS[0], BIT_FLAGS[1], BIT_FLAGS[0], BIT_FLAGS[1],
    BIT_FLAGS[0], BIT_FLAGS[1], BIT_FLAGS[0], BIT_FLAGS[1],
], &[
    set(10, 11, [
        plain(&[all(Back1)]),
        plain(&[all(Back1), top(Back2)]),
        plain(&[all(Back1), all(Back2)]),
        plain(&[all(Back1), all(Back2), all(Back3)]),
    ]),
    set(11, 13, [
        around(Near, &[all(First), all(Age)]),
        around(Trend, &[all(ErrorSize), (ResidualSize, 0xE0)]),
        around(Near, &[(Likeness, 0xFC), (NextChangeSize, 0xC0)]),
        around(Trend, &[all(ResidualSize)]),
    ]),
    set(10, 11, [
        plain(&[low(Near), low(Guess), (Hits, 0xE0), (Miss, 0xFC)]),
        plain(&[low(Guess), low(Trend)]),
        plain(&[all(Guess), all(Back1)]),
        plain(&[low(Guess), low(Follower), (Agreement, 0x0F)]),
    ]),
    set(11, 13, [
        around(Curve, &[all(ErrorSize), all(ChangeSize)]),
        around(Near, &[all(NextChangeSize), all(ChangeSize)]),
        around(Guess, &[all(Marks), all(MissSize)]),
        around(Near, &[all(Offset), all(Age)]),
    ]),
    set(10, 11, [
        plain(&[all(Back1), all(Back2), all(Back3), all(Back4)]),
        plain(&[all(Back2), all(Back3)]),
        plain(&[all(Back3), all(Back4)]),
        plain(&[all(First), all(Age), top(Back1)]),
    ]),
    set(11, 13, [
        around(Guess, &[all(Hits), all(OlderHits)]),
        around(Guess, &[all(NextGuess), all(LastGuess)]),
        around(Follower, &[(Agreement, 0x0F), all(Miss), all(Distance)]),
        around(Trend, &[all(First), all(Age), (ResidualSize, 0xC0)]),
    ]),
    set(10, 11, [
        plain(&[all(Guess), all(Change)]),
        plain(&[all(Offset), (Age, 0x01), top(Back1)]),
        plain(&[all(Back4), all(Back5), all(Back6)]),
        plain(&[all(Back2), low(Guess)]),
    ]),
    set(11, 13, [
        around(Near, &[all(Back3), all(Back4), (NextChangeSize, 0xC0)]),
        around(Trend, &[all(Back2), all(ErrorSize)]),
        around(Guess, &[all(Guess), all(MissSize), (Likeness, 0xFC)]),
        around(Trend, &[all(Agreement), all(Marks), (Hits, 0xC0)]),
    ]),
]);

#[rustfmt::skip]
const TRAINED_DATAGRAM_BITS: ContextSets = (&[
    set(0, 0, [
        plain(&[all(Offset)]),
        plain(&[all(Back1)]),
        plain(&[all(Back1), all(Back2)]),
        plain(&[all(MissSize), all(Agreement)]),
    ]),
], &[
    set(0, 0, [
        plain(&[all(Back1), top(Back2)]),
        plain(&[all(Back1), all(Back2), top(Back3)]),
        plain(&[all(Back1), all(Back2), all(Back3), all(Back4)]),
        plain(&[all(Offset), (Age, 0x01), top(Back1)]),
    ]),
    set(0, 0, [
        plain(&[all(Back2), all(Back3)]),
        plain(&[all(Back3), all(Back4), top(Back5)]),
        plain(&[all(First), all(Age), top(Back1)]),
        around(Guess, &[(Likeness, 0xFC), all(MissSize), (Hits, 0xF0)]),
    ]),
]);

#[rustfmt::skip]
const ACKED_BITS: ContextSets = (&[
    set(39, 55, [
        plain(&[(Back1, 0xC0)]),
        plain(&[all(MissSize), all(Agreement)]),
        plain(&[all(First), all(Age)]),
        plain(&[all(Guess), all(Back1)]),
    ]),
], &[
    set(6, 8, [
        plain(&[all(Back1)]),
        plain(&[all(Back2), (Back1, 0xC0)]),
        plain(&[low(Near), (Hits, 0xE0)]),
        plain(&[low(Guess), (MissSize, 0xFC), top(Back1)]),
    ]),
    set(6, 8, [
        around(Near, &[all(Age), (Offset, 0xFE)]),
        around(Trend, &[(ErrorSize, 0xFE), (ResidualSize, 0xE0), all(Lag)]),
        around(Trend, &[all(Distance), (Likeness, 0xFC)]),
        around(Near, &[(NextChangeSize, 0xC0), (Likeness, 0xFC)]),
    ]),
]);

#[rustfmt::skip]
const TRAINED_ACKED_BITS: ContextSets = (ACKED_BITS.0, &[
    set(6, 8, [
        plain(&[all(Back1), top(Back2)]),
        plain(&[all(Back1), all(Back2), top(Back3)]),
        plain(&[low(Near), (Hits, 0xE0), low(Guess)]),
        plain(&[all(Back2), (Back1, 0xC0)]),
    ]),
    set(6, 8, [
        around(Near, &[all(Age), all(First)]),
        ACKED_BITS.1[1].contexts[1],
        ACKED_BITS.1[1].contexts[2],
        ACKED_BITS.1[1].contexts[3],
    ]),
]);
