//! The recipes that untrained codecs use, and that training starts from. They were found by the
//! trainer's own search, run for long over several games at once. Training may replace the first context
//! of a team for nibbles, so that is the least general one.

use super::datagram;
use super::feature::{Context, Feature, Feature::*, Part, TEAM, Team};
use super::history::HistoryShape;
use super::profile::Recipe;
use super::role::Role;
use super::weights::TableShape;

/// The recipe of one of [`Role::MIXING`], to go with a prior or without one.
pub(super) fn recipe(role: Role, with_prior: bool) -> Recipe {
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
    let (history, tables, extra_bits, (flags, nibbles)) = match role {
        Role::StreamMax => (history(16, 16, 15), tables(18, 16), 3, MAX),
        Role::Datagram if with_prior => {
            (datagram::HISTORY, TableShape::SMALLEST, 1, TRAINED_DATAGRAM)
        }
        Role::Datagram => (datagram::HISTORY, datagram::TABLES, 1, DATAGRAM),
        Role::Acked => (history(13, 11, 11), tables(12, 10), 1, ACKED),
        _ => (history(15, 12, 12), tables(13, 12), 1, STREAM),
    };
    Recipe {
        history,
        tables,
        extra_bits,
        sampling: 12,
        lone_sampling: 3,
        flag_teams: flags.into(),
        nibble_teams: nibbles.into(),
    }
}

const fn all(feature: Feature) -> Part {
    (feature, 0xFF)
}

const fn top(feature: Feature) -> Part {
    (feature, 0xF0)
}

const fn plain(parts: &[Part]) -> Context {
    Context::new(Zero, parts)
}

const fn around(base: Feature, parts: &[Part]) -> Context {
    Context::new(base, parts)
}

const fn team(rate: u8, lone_rate: u8, contexts: [Context; TEAM]) -> Team {
    Team {
        rate,
        lone_rate,
        contexts,
    }
}

/// For flags, and for nibbles.
type Teams = (&'static [Team], &'static [Team]);

#[rustfmt::skip]
const STREAM: Teams = (&[
    team(40, 55, [
        plain(&[all(First), all(Offset), top(Likeness), all(Agreement)]),
        plain(&[all(Hits), all(MissSize), all(ChangeSize), all(Agreement)]),
        plain(&[all(Back1), all(Agreement), all(MissSize)]),
        plain(&[all(Guess), all(Back1)]),
    ]),
], &[
    team(14, 20, [
        plain(&[all(Offset), all(First)]),
        plain(&[all(Back1)]),
        plain(&[all(Back1), all(Back2)]),
        plain(&[all(Guess)]),
    ]),
    team(11, 15, [
        around(Guess, &[all(Offset), all(First)]),
        around(Trend, &[all(ChangeSize), all(Distance)]),
        around(Follower, &[all(Agreement), all(Back2)]),
        around(Back5, &[all(Back5)]),
    ]),
]);

#[rustfmt::skip]
const ACKED: Teams = (&[
    team(32, 48, [
        plain(&[all(First), all(Offset), all(MissSize)]),
        plain(&[all(Hits), all(MissSize), all(ChangeSize)]),
        plain(&[top(Likeness), all(Back1), all(Agreement)]),
        plain(&[all(Guess), all(Back1)]),
    ]),
], &[
    team(8, 13, [
        plain(&[all(Offset), all(First)]),
        plain(&[all(Back1)]),
        plain(&[all(Back1), all(Back2)]),
        plain(&[all(Guess)]),
    ]),
    team(6, 10, [
        around(Guess, &[top(Miss), top(NextGuess), top(Back1)]),
        around(Trend, &[all(ChangeSize), all(Hits)]),
        around(Follower, &[all(Agreement), all(Back2)]),
        around(Back5, &[all(Back5)]),
    ]),
]);

/// One packet is all there is to learn from, so contexts are short and rates high.
#[rustfmt::skip]
const DATAGRAM: Teams = (&[
    team(120, 120, [
        plain(&[]),
        plain(&[top(Hits)]),
        plain(&[top(Likeness), all(Agreement)]),
        plain(&[all(Guess)]),
    ]),
], &[
    team(70, 70, [
        plain(&[]),
        plain(&[all(Back1)]),
        plain(&[all(Back1), all(Back2)]),
        plain(&[all(Back2)]),
    ]),
    team(30, 30, [
        around(Guess, &[]),
        around(Guess, &[top(Hits)]),
        around(Follower, &[top(Likeness)]),
        around(Back5, &[top(Back6), top(Likeness)]),
    ]),
]);

/// Learning within the packet saves a few percent of the bytes, for a third more time.
#[rustfmt::skip]
const TRAINED_DATAGRAM: Teams = (&[
    team(0, 0, [
        plain(&[all(Distance), all(Agreement), all(Follower)]),
        plain(&[all(Hits), all(MissSize), all(Guess)]),
        plain(&[all(ChangeSize), all(Offset), all(Agreement), top(Likeness)]),
        plain(&[all(Guess), all(Back1)]),
    ]),
], &[
    team(0, 0, [
        plain(&[all(Back1)]),
        plain(&[all(Back1), all(Back5)]),
        plain(&[all(Guess)]),
        plain(&[all(Offset), all(First)]),
    ]),
    team(0, 0, [
        around(Back7, &[all(Back7)]),
        plain(&[all(Back1), all(Back2), all(Back3)]),
        around(Follower, &[all(OlderHits), all(Follower), top(Likeness)]),
        around(Back5, &[all(Hits), all(Back3)]),
    ]),
]);

#[rustfmt::skip]
const MAX: Teams = (&[
    team(16, 24, [
        plain(&[top(Likeness), all(Agreement), all(ChangeSize)]),
        plain(&[all(Hits), all(ChangeSize), all(MissSize)]),
        plain(&[all(Guess), all(Back1)]),
        plain(&[all(Guess), all(Back1), all(Back2)]),
    ]),
    team(16, 24, [
        plain(&[all(Guess), all(Follower), top(Likeness)]),
        plain(&[all(Guess), all(Back1), all(Back2), all(Back3)]),
        plain(&[all(Guess), all(Offset)]),
        plain(&[all(Guess), all(NextGuess), top(Hits)]),
    ]),
    team(16, 24, [
        plain(&[all(MissSize), all(Guess)]),
        plain(&[all(Offset), top(Hits)]),
        plain(&[all(Back1), all(Agreement)]),
        plain(&[all(MissSize), all(Offset), top(Likeness)]),
    ]),
    team(16, 24, [
        plain(&[all(Guess), all(Offset), all(First)]),
        plain(&[all(Agreement), all(Distance), all(First)]),
        plain(&[all(Back2), all(Back4), all(Back6), all(Guess)]),
        plain(&[all(Hits), all(Back2), all(Back3)]),
    ]),
    team(16, 24, [
        plain(&[all(Guess), all(LastGuess), top(Hits)]),
        plain(&[all(Guess), all(Back2)]),
        plain(&[all(Guess), all(Back3), all(Back4)]),
        plain(&[all(Guess), all(Back5), all(Back6)]),
    ]),
    team(16, 24, [
        plain(&[all(Hits), all(OlderHits)]),
        plain(&[all(Guess), all(Change), all(Distance)]),
        plain(&[all(Back1), all(Back2), all(Back3), all(Back4)]),
        plain(&[all(Likeness), all(Back1)]),
    ]),
    team(16, 24, [
        plain(&[all(Guess), all(Back5), all(Miss)]),
        plain(&[all(Distance), top(Likeness), all(Back1)]),
        plain(&[all(NextGuess), all(Agreement), all(Guess)]),
        plain(&[all(Change), all(Miss), top(Back1)]),
    ]),
    team(16, 24, [
        plain(&[all(Guess), all(Back7), all(Back1)]),
        plain(&[all(Back3), all(Back5), all(Guess), top(Hits)]),
        plain(&[all(First), all(Offset), all(Hits), all(Distance)]),
        plain(&[all(Trend), all(Back5), all(Back1)]),
    ]),
], &[
    team(26, 40, [
        plain(&[all(Back1)]),
        plain(&[all(Back1), all(Back2)]),
        plain(&[all(Guess), top(Hits)]),
        plain(&[all(Offset)]),
    ]),
    team(22, 32, [
        around(Guess, &[all(ChangeSize), top(Hits)]),
        around(Trend, &[all(ChangeSize), all(MissSize)]),
        around(Follower, &[all(Agreement)]),
        around(Back5, &[all(Back1)]),
    ]),
    team(26, 40, [
        plain(&[all(Back2), all(Back3)]),
        plain(&[all(Back1), all(Back2), all(Back3)]),
        plain(&[all(Back1), all(Back2), all(Back3), all(Back4)]),
        plain(&[all(Guess), all(Back1)]),
    ]),
    team(22, 32, [
        around(Back2, &[all(Back1)]),
        around(Back3, &[all(Back1)]),
        around(Back4, &[all(Back1)]),
        around(Back6, &[all(Back2)]),
    ]),
    team(26, 40, [
        plain(&[all(Follower), all(Guess)]),
        plain(&[all(Offset), all(First)]),
        plain(&[all(Back2)]),
        plain(&[all(Back3), all(Back4)]),
    ]),
    team(22, 32, [
        around(Guess, &[all(Miss), all(Back2)]),
        around(Trend, &[all(ChangeSize), all(Distance)]),
        around(Guess, &[all(Offset), all(First)]),
        around(Back5, &[all(Miss), all(NextGuess)]),
    ]),
    team(26, 40, [
        plain(&[all(NextGuess), all(LastGuess)]),
        plain(&[all(Back5), all(Back1)]),
        plain(&[all(Back2), all(Back5)]),
        plain(&[all(Back4), all(Back6)]),
    ]),
    team(22, 32, [
        around(Follower, &[all(Back2), top(Back1)]),
        around(Back5, &[all(Back1), all(Back6)]),
        around(Guess, &[all(Change), all(Miss), all(Offset)]),
        around(Back7, &[all(Back1), top(Back2)]),
    ]),
]);
