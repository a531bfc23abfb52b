//! A model is shipped to players, and must not carry what only one of its trainers sent.

use pgtp::codec::mix::Level;
use pgtp::codec::mix::{Model, TrainWarning};
use pgtp::codec::{Direction, Mode};

use crate::support::*;

const TOKENS: u64 = 6;

fn token(seed: u64) -> Vec<u8> {
    noise(&mut fastrand::Rng::with_seed(seed), 16)
}

/// The token lies after a byte that varies, in a packet that compresses whatever the token costs.
fn with_token(packet: &[u8], token: &[u8]) -> Vec<u8> {
    [
        &packet[..3],
        token,
        b"picks up a shield",
        b"joins the red team",
    ]
    .concat()
}

/// Four players. Each of `holders` puts its own token into every `period`th packet.
fn players(seed: u64, holders: u64, period: usize) -> Vec<Packets> {
    let player = |player| {
        let mut packets = game(player, 500);
        if player < holders {
            let token = token(seed + 1000 * player);
            packets
                .iter_mut()
                .step_by(period)
                .for_each(|packet| *packet = with_token(packet, &token));
        }
        packets
    };
    (0..4).map(player).collect()
}

/// The mean bytes of a packet with this token, each time on a new connection.
fn cost(model: &Model, (mode, level): (Mode, Level), token: &[u8]) -> f64 {
    let sizes = (0..4).map(|seed| {
        coded(
            &trained(level, model),
            mode,
            &[with_token(&game(seed, 1)[0], token)],
        )[0]
        .len()
    });
    sizes.sum::<usize>() as f64 / 4.0
}

#[test]
fn a_planted_token_costs_what_other_tokens_do() {
    for (holders, period) in [(1, 500), (1, 2), (4, 500), (4, 2)] {
        check_tokens(|seed| players(seed, holders, period));
    }
}

/// Tokens differ in cost by chance. So each is planted in one model, and foreign to the next.
fn check_tokens(connections: impl Fn(u64) -> Vec<Packets>) {
    let models: Vec<_> = (0..TOKENS).map(|seed| train(&connections(seed))).collect();
    for setting in SETTINGS {
        let gain = |seed: u64| {
            let (own, next) = (
                &models[seed as usize],
                &models[((seed + 1) % TOKENS) as usize],
            );
            cost(next, setting, &token(seed)) - cost(own, setting, &token(seed))
        };
        let gain = (0..TOKENS).map(gain).sum::<f64>() / TOKENS as f64;
        assert!(gain <= 1.0, "{setting:?}: {gain} bytes");
    }
}

#[test]
fn a_single_connection_gets_a_warning_and_hides_a_token_that_it_sent_only_at_the_start() {
    let lone = |seed| {
        let mut packets = game(0, 1000);
        packets[..100]
            .iter_mut()
            .step_by(5)
            .for_each(|packet| *packet = with_token(packet, &token(seed)));
        vec![packets]
    };
    let warnings = trainer(&lone(0)).train(|_| {}).unwrap().warnings;
    assert!(warnings.contains(&TrainWarning::SingleConnection(Direction::Down)));
    check_tokens(lone);
}
