use pgtp::codec::mix::{Explainer, Level, Mix, Model};
use pgtp::codec::{Bare, Codec, Direction, Error, Mode};

use crate::support::*;

fn both() -> [Mix; 2] {
    [Mix::new(Level::Default), trained(Level::Default, &MODEL)]
}

#[test]
fn with_no_acks_it_is_within_three_percent_of_datagram() {
    let packets = game(9, 3000);
    for mix in both() {
        let (mut encoder, mut decoder) = (
            Bare(&mix).acked_encoder().unwrap(),
            Bare(&mix).acked_decoder().unwrap(),
        );
        let (mut wire, mut plain) = (Vec::new(), [0; 100]);
        for (number, packet) in (0..).zip(&packets) {
            let start = wire.len();
            encoder.encode(number, packet, &mut wire).unwrap();
            let length = decoder.decode(number, &wire[start..], &mut plain).unwrap();
            assert_eq!(&plain[..length], packet);
        }
        assert!(wire.len() * 100 <= bytes(&coded(&mix, Mode::Datagram, &packets)) * 103);
    }
}

#[test]
fn it_starts_to_gain_after_a_long_spell_of_noise() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut packets: Packets = (0..2000).map(|_| noise(&mut rng, 40)).collect();
    // Too short to gain anything within one packet.
    packets.extend((0..2000u16).map(|tick| vec![9, (tick / 8) as u8, 0x30, 0x77, 2]));
    for mix in both() {
        let wire = coded(&mix, Mode::Acked, &packets);
        assert!(wire[..2000].iter().all(|wire| wire.len() <= 41));
        assert!(bytes(&wire[3000..]) < 2500, "{}", bytes(&wire[3000..]));
    }
}

#[test]
fn a_late_packet_decodes_for_a_while_and_is_then_refused() {
    let packets = game(9, 400);
    for mix in both() {
        let wire = coded(&mix, Mode::Acked, &packets);
        let (mut decoder, mut plain) = (Bare(&mix).acked_decoder().unwrap(), [0; 100]);
        for number in 0..400 {
            decoder
                .decode(number as u64, &wire[number], &mut plain)
                .unwrap();
            if number >= 300 {
                let late = number - 8 - LAG;
                let length = decoder
                    .decode(late as u64, &wire[late], &mut plain)
                    .unwrap();
                assert_eq!(plain[..length], packets[late]);
                let lost = number - 64;
                assert_eq!(
                    decoder.decode(lost as u64, &wire[lost], &mut plain),
                    Err(Error::TooLate)
                );
            }
        }
    }
}

#[test]
fn numbers_may_start_anywhere_and_leap() {
    let mix = trained(Level::Default, &MODEL);
    let (mut encoder, mut decoder) = (
        Bare(&mix).acked_encoder().unwrap(),
        Bare(&mix).acked_decoder().unwrap(),
    );
    let numbers = (1 << 40..)
        .take(100)
        .chain((1 << 63..).step_by(1000).take(100))
        .chain(u64::MAX - 99..=u64::MAX);
    let (mut wire, mut plain) = (Vec::new(), [0; 100]);
    for (number, packet) in numbers.zip(game(9, 300)) {
        wire.clear();
        encoder.encode(number, &packet, &mut wire).unwrap();
        let length = decoder.decode(number, &wire, &mut plain).unwrap();
        assert_eq!(plain[..length], packet);
        encoder.acknowledge(number);
    }
    assert!(wire.len() < 8);
}

#[test]
fn the_fast_level_reads_bytes_after_a_start_in_bits() {
    let model = Model::from_bytes(include_bytes!("golden/v2.model")).unwrap();
    let mix = Mix::trained(Level::Fast, &model, Direction::Up);
    let mut explainer = Explainer::new(&mix, Mode::Datagram).unwrap();
    assert!(explainer.explain(0, &[0]).unwrap().bit_packed);
    assert!(
        ratio(
            &mix,
            Mode::Acked,
            &[bit_packed(9, 20), game(9, 200)].concat()
        ) < 1.0
    );
}

/// The middle of each packet matches the one 20 before, near the far end of the window.
#[test]
fn a_late_packet_whose_match_has_left_the_window_is_refused_and_its_work_counts() {
    const LENGTH: usize = 16_000;
    let mut rng = fastrand::Rng::with_seed(1);
    let kinds = Vec::from_iter(
        (0..20).map(|_| [vec![0; 10_000], noise(&mut rng, 60), vec![0; 5940]].concat()),
    );
    let packets = Vec::from_iter(kinds.iter().cycle().take(300).cloned());
    let mix = Mix::new(Level::Fast);
    let wire = coded(&mix, Mode::Acked, &packets);
    let (mut decoder, mut plain) = (Bare(&mix).acked_decoder().unwrap(), [0; LENGTH]);
    let (mut decoded, mut refused_midway) = (0, 0);
    for number in 0..packets.len() {
        for late in (number.saturating_sub(32)..=number).rev() {
            match decoder.decode(late as u64, &wire[late], &mut plain) {
                Err(Error::TooLate) if late < number => {
                    // Beside the whole packets that it went back over.
                    refused_midway += usize::from(decoder.replayed() % LENGTH > LENGTH / 2);
                }
                length => {
                    assert!(plain[..length.unwrap()] == packets[late]);
                    decoded += usize::from(late < number);
                }
            }
        }
    }
    assert!(
        decoded > 3000 && refused_midway > 10,
        "{decoded} {refused_midway}"
    );
}

/// Short packets leave little history to go back over, but the codes of their time must be set up again.
#[test]
fn going_back_to_earlier_codes_counts_as_work() {
    let packets = [vec![vec![7; 5000]; 160], vec![vec![7; 20]; 40]].concat();
    let mix = Mix::new(Level::Fast);
    let wire = coded(&mix, Mode::Acked, &packets);
    let (mut decoder, mut plain) = (Bare(&mix).acked_decoder().unwrap(), [0; 5000]);
    for (number, wire) in (0..).zip(&wire) {
        decoder.decode(number, wire, &mut plain).unwrap();
        assert_eq!(decoder.replayed(), 0);
    }
    let is_counted = |late: usize| {
        decoder.decode(late as u64, &wire[late], &mut plain) == Ok(20)
            && decoder.replayed() > 40 * 20
    };
    assert!((180..200).any(is_counted));
}
