//! The recipes that untrained codecs use, and that training starts from.

use super::datagram;
use super::feature::{Context, Feature, Feature::*, Part};
use super::history::HistoryShape;
use super::profile::Recipe;
use super::role::Role;
use super::weights::TableShape;

const fn all(feature: Feature) -> Part {
    (feature, 0xFF)
}

const fn plain(rate: u8, parts: &[Part]) -> Context {
    Context::new(rate, Zero, parts)
}

const fn around(base: Feature, rate: u8, parts: &[Part]) -> Context {
    Context::new(rate, base, parts)
}

const FLAGS: [Context; 8] = [
    plain(40, &[all(Distance), all(Agreement), all(ChangeSize)]),
    plain(45, &[all(Hits), all(MissSize)]),
    plain(55, &[all(Run), all(Back1), all(Agreement)]),
    plain(55, &[all(Guess), all(Back1)]),
    plain(55, &[all(MissSize), all(Offset), all(Run)]),
    plain(55, &[all(Hits), all(Back2), all(Back3)]),
    plain(55, &[all(Guess), all(Offset), all(First)]),
    plain(55, &[all(Guess), all(NextGuess), (Hits, 0xF0)]),
];

const NIBBLES: [Context; 8] = [
    plain(32, &[all(Back1)]),
    plain(26, &[all(Back1), all(Back2)]),
    plain(26, &[all(Guess)]),
    around(Guess, 26, &[(Hits, 0xF0), all(Offset), all(First)]),
    around(Trend, 20, &[all(ChangeSize), all(Distance)]),
    around(Follower, 20, &[all(Agreement), (Back1, 0xF0)]),
    around(Back5, 22, &[all(MissSize), all(NextGuess)]),
    around(Above, 22, &[all(Offset), all(First)]),
];

pub(super) fn recipe(role: Role) -> Recipe {
    let history = |ring_bits, change_bits, index_bits| HistoryShape {
        ring_bits,
        change_bits,
        index_bits,
        order: 2,
    };
    let tables = |flag_bits, slot_bits| TableShape {
        flag_bits,
        slot_bits,
    };
    let (history, tables, extra_bits, flags, nibbles): (_, _, _, &[_], &[_]) = match role {
        Role::Stream | Role::StreamFast => {
            (history(15, 12, 12), tables(13, 12), 1, &FLAGS, &NIBBLES)
        }
        Role::StreamMax => (
            history(16, 16, 15),
            tables(18, 16),
            2,
            &[FLAGS; 4].concat(),
            &[NIBBLES; 4].concat(),
        ),
        Role::Datagram => (datagram::HISTORY, datagram::TABLES, 1, &FLAGS, &NIBBLES),
        Role::Acked => (history(13, 11, 10), tables(12, 10), 1, &FLAGS, &NIBBLES),
    };
    Recipe {
        history,
        tables,
        extra_bits,
        flag_contexts: flags.to_vec(),
        nibble_contexts: nibbles.to_vec(),
    }
}
