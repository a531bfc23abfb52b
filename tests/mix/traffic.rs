//! What `mix` makes of each kind of traffic, without being told which it has.

use pgtp::codec::mix::{Explainer, Level, Mix};
use pgtp::codec::{Codec, Mode};

use crate::support::*;

#[test]
fn bit_packing_is_found_in_either_order_and_not_in_plain_records() {
    let mix = Mix::new(Level::Default);
    for mode in [Mode::Stream, Mode::Acked] {
        let from_top = turned(&bit_packed(1, 600));
        for (packets, is_bit_packed) in [
            (bit_packed(1, 600), true),
            (from_top, true),
            (game(1, 3000), false),
            (snapshots(1, 100, 30), false),
        ] {
            let mut explainer = Explainer::new(&mix, mode).unwrap();
            let wire = coded(&mix, mode, &packets);
            let mut found = false;
            for (number, packet) in packets.iter().enumerate() {
                if let Some(acknowledged) = number.checked_sub(LAG) {
                    explainer.acknowledge(acknowledged as u64);
                }
                let costs = explainer.explain(number as u64, packet).unwrap();
                assert_eq!(
                    (costs.wire, costs.bytes.len()),
                    (&wire[number][..], packet.len())
                );
                assert!(
                    (-16.0..64.0).contains(&costs.overhead),
                    "{}",
                    costs.overhead
                );
                found = costs.bit_packed;
            }
            assert_eq!(found, is_bit_packed, "{mode}");
            assert!(
                !is_bit_packed || bytes(&wire) * 10 < bytes(&packets) * 6,
                "{mode}: {}",
                bytes(&wire)
            );
        }
    }
}

#[test]
fn a_model_finds_the_packing_too() {
    let connections = [1, 2].map(|seed| turned(&bit_packed_records(seed, 100, 48)));
    let model = trainer(&connections)
        .only([(Mode::Datagram, Level::Default)])
        .train(|_| {})
        .unwrap()
        .model;
    let (mix, packets) = (
        trained(Level::Default, &model),
        turned(&bit_packed_records(3, 100, 48)),
    );
    let mut explainer = Explainer::new(&mix, Mode::Datagram).unwrap();
    assert!(explainer.explain(0, &packets[0]).unwrap().bit_packed);
    assert!(ratio(&mix, Mode::Datagram, &packets) < 0.9);
}

#[test]
fn a_long_snapshot_costs_no_more_than_short_ones() {
    let mix = Mix::new(Level::Default);
    for mode in [Mode::Stream, Mode::Acked] {
        let last = |entities| {
            let packets = snapshots(1, 60, entities);
            bytes(&coded(&mix, mode, &packets)[45..]) as f64 / bytes(&packets[45..]) as f64
        };
        let (short, long) = (last(20), last(2700));
        assert!(
            long < short * 1.1 && long < 0.2,
            "{mode}: {long} against {short}"
        );
    }
}

#[test]
fn late_packets_decode_while_history_grows_and_shrinks() {
    let packets = [
        game(1, 50),
        snapshots(1, 60, 300),
        game(2, 700),
        snapshots(2, 30, 100),
        game(3, 400),
        snapshots(3, 200, 6),
    ]
    .concat();
    for level in [Level::Fast, Level::Default] {
        let mix = Mix::new(level);
        let wire = coded(&mix, Mode::Acked, &packets);
        let (mut decoder, mut plain) = (mix.bare_decoder(Mode::Acked).unwrap(), vec![0; 1 << 16]);
        for number in 0..packets.len() {
            for number in [number, number.saturating_sub(5)] {
                let length = decoder
                    .decode(number as u64, &wire[number], &mut plain)
                    .unwrap();
                assert!(plain[..length] == packets[number], "{level}: {number}");
            }
        }
    }
}

#[test]
fn a_header_before_cipher_never_costs_over_a_byte_and_plain_traffic_recovers() {
    let mut rng = fastrand::Rng::with_seed(1);
    for header in [0, 1, 2, 3, 7] {
        let packet = |number: u16| {
            let [low, high] = number.to_le_bytes();
            let length = rng.usize(40..300);
            [
                &[0x2D, low, high, 7, 0, 0, 0][..header],
                &noise(&mut rng, length),
            ]
            .concat()
        };
        let packets = [(0..1000).map(packet).collect(), snapshots(1, 200, 8)].concat();
        for (mode, level) in SETTINGS {
            let wire = coded(&Mix::new(level), mode, &packets);
            let added = bytes(&wire[..1000]) as isize - bytes(&packets[..1000]) as isize;
            let saves = header == 7 && mode != Mode::Datagram && level != Level::Fast;
            assert!(
                added <= if saves { -2000 } else { 1000 },
                "{level} {mode}, {header}: {added}"
            );
            assert!(
                mode == Mode::Datagram || bytes(&wire[1100..]) * 3 < bytes(&packets[1100..]) * 2,
                "{level} {mode}, {header}"
            );
        }
    }
}

#[test]
fn the_largest_level_is_smallest() {
    for packets in [game(1, 3000), bit_packed(1, 600), snapshots(1, 200, 30)] {
        let [fast, default, max] =
            Level::ALL.map(|level| ratio(&Mix::new(level), Mode::Stream, &packets));
        assert!(max < default && default < fast, "{fast} {default} {max}");
    }
}

#[test]
fn bytes_that_look_random_but_repeat_are_not_noise() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (noisy, length) in [(0, 3000), (100, 3000), (300, 100)] {
        let mut packets = Vec::from_iter((0..noisy).map(|_| noise(&mut rng, length)));
        let same = noise(&mut rng, length);
        packets.extend((0..60).map(|tick| [&[7, tick][..], &same].concat()));
        for (mode, level) in SETTINGS.into_iter().filter(|it| it.0 != Mode::Datagram) {
            let wire = coded(&Mix::new(level), mode, &packets);
            let last = bytes(&wire[noisy + 40..]);
            assert!(
                last < 20 * length / 4,
                "{level} {mode}, {noisy}, {length}: {last}"
            );
        }
    }
}

#[test]
fn the_fast_level_follows_packets_from_short_to_long_and_back() {
    let mut rng = fastrand::Rng::with_seed(1);
    let long = snapshots(1, 200, 100);
    let odd = [
        vec![],
        vec![0; 1 << 20],
        noise(&mut rng, 1 << 20),
        vec![1],
        b"abc".repeat(999),
    ];
    let packets = [&long[..], &odd, &long, &game(1, 1000)].concat();
    for mode in [Mode::Stream, Mode::Acked] {
        let wire = coded(&Mix::new(Level::Fast), mode, &packets);
        let mut pairs = packets.iter().zip(&wire);
        // In `acked` mode a header may be paid from earlier savings.
        let most = if mode == Mode::Acked { 8 } else { 1 };
        assert!(
            pairs.all(|(packet, wire)| wire.len() <= packet.len() + most),
            "{mode}"
        );
        assert!(bytes(&wire[100..200]) * 10 < bytes(&long[100..]), "{mode}");
        assert!(wire[201].len() < 100, "{mode}");
        assert!(
            bytes(&wire[1200..]) * 3 < bytes(&packets[1200..]) * 2,
            "{mode}"
        );
    }
}

/// A connection that has waited for others reads its tables ahead.
#[test]
fn taking_turns_changes_no_byte() {
    let long = snapshots(1, 60, 20);
    let packets = [game(1, 100), long, bit_packed(1, 100), game(2, 50)].concat();
    let mut others = [(); 2].map(|()| encoder(&Mix::new(Level::Default), Mode::Stream));
    for (mode, level) in SETTINGS {
        let mix = trained(level, &MODEL);
        let (mut encode, mut decode) = (encoder(&mix, mode), decoder(&mix, mode));
        for (number, (packet, alone)) in packets.iter().zip(coded(&mix, mode, &packets)).enumerate()
        {
            for turn in 0..150 {
                others[turn % 2](0, b"", &mut Vec::new());
            }
            let (mut wire, mut plain) = (Vec::new(), [0; 500]);
            encode(number, packet, &mut wire);
            assert!(wire == alone, "{level} {mode}: packet {number}");
            let length = decode(number, &wire, &mut plain);
            assert!(plain[..length] == *packet);
        }
    }
}
