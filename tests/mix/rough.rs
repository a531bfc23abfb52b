//! Traffic that keeps changing its kind, over a path that loses, delays and damages packets.
//! `PGTP_SEEDS=500` runs it for longer.

use pgtp::codec::mix::{Level, Mix};
use pgtp::codec::{Bare, Codec, Error, Mode};

use crate::support::*;

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("PGTP_SEEDS").map_or(3, |count| count.parse().unwrap())
}

fn changing(rng: &mut fastrand::Rng) -> Packets {
    let stretch = |_| {
        let (seed, count) = (rng.u64(..), rng.usize(1..120));
        match rng.u8(..7) {
            0 => game(seed, 3 * count),
            1 => bit_packed(seed, count),
            2 => turned(&bit_packed(seed, count)),
            3 => snapshots(seed, count, rng.u32(..12)),
            4 => snapshots(seed, count / 8, rng.u32(..400)),
            5 => vec![noise(rng, count % 20).repeat(seed as usize % 50); count],
            _ => Vec::from_iter((0..count).map(|_| [&b"head"[..], &noise(rng, 200)].concat())),
        }
    };
    (0..8).flat_map(stretch).collect()
}

#[test]
fn a_packet_that_is_late_or_follows_losses_is_right_or_refused() {
    for seed in seeds() {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (packets, loss, delay) = (changing(&mut rng), rng.u8(..80), rng.usize(1..12));
        for (mode, level) in &SETTINGS[4..] {
            let mix = if rng.bool() {
                Mix::new(*level)
            } else {
                trained(*level, &MODEL)
            };
            let mut encoder = mix.bare_encoder(*mode).unwrap();
            let mut decoder = mix.bare_decoder(*mode).unwrap();
            let (mut sent, mut acks) = (Vec::new(), Vec::new());
            let (mut plain, mut decoded) = (vec![0; 1 << 14], 0);
            for (now, packet) in packets.iter().enumerate() {
                let mut wire = Vec::new();
                encoder.encode(now as u64, packet, &mut wire).unwrap();
                sent.extend((rng.u8(..) >= loss).then(|| (now + rng.usize(..delay), now, wire)));
                for (_, number, wire) in sent.extract_if(.., |sent| sent.0 <= now) {
                    match decoder.decode(number as u64, &wire, &mut plain) {
                        Err(Error::TooLate) => continue,
                        length => assert!(
                            length.is_ok_and(|length| plain[..length] == packets[number]),
                            "seed {seed}, {level}: packet {number}"
                        ),
                    }
                    decoded += 1;
                    acks.extend((rng.u8(..) >= loss).then(|| (now + rng.usize(..delay), number)));
                }
                for (_, number) in acks.extract_if(.., |ack| ack.0 <= now) {
                    encoder.acknowledge(number as u64);
                }
            }
            assert!(2 * decoded > packets.len(), "seed {seed}, {level}");
        }
    }
}

/// Stretches of short packets and long ones, up to more than is kept of a packet, cut from one text.
fn of_any_length(rng: &mut fastrand::Rng) -> Packets {
    let text = Vec::from_iter((0..200_000).map(|_| rng.u8(..16)));
    let stretch = |_| {
        let (longest, count) = [(40, 300), (400, 200), (9000, 80), (150_000, 12)][rng.usize(..4)];
        let count = rng.usize(..count);
        let packet = |_| text[rng.usize(..longest / 4)..][..rng.usize(..longest)].to_vec();
        Vec::from_iter((0..count).map(packet))
    };
    (0..12).flat_map(stretch).collect()
}

#[test]
fn the_fast_level_takes_the_newest_packet_whatever_came_late_or_twice() {
    let mix = Mix::new(Level::Fast);
    for seed in seeds() {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (packets, loss, lag) = (of_any_length(&mut rng), rng.u8(..80), rng.usize(1..40));
        let mut encoder = Bare(&mix).acked_encoder().unwrap();
        let mut decoder = Bare(&mix).acked_decoder().unwrap();
        let (mut sent, mut acks, mut plain) = (Vec::new(), Vec::new(), vec![0; 150_000]);
        for (now, packet) in packets.iter().enumerate() {
            let mut wire = Vec::new();
            encoder.encode(now as u64, packet, &mut wire).unwrap();
            for delay in [0, rng.usize(1..50)] {
                sent.extend((rng.u8(..) >= loss).then(|| (now + delay, now, wire.clone())));
            }
            for (_, number, wire) in sent.extract_if(.., |sent| sent.0 <= now) {
                match decoder.decode(number as u64, &wire, &mut plain) {
                    Err(Error::TooLate) if number < now => continue,
                    length => assert!(
                        length.is_ok_and(|length| plain[..length] == packets[number]),
                        "seed {seed}: packet {number}"
                    ),
                }
                acks.extend((rng.u8(..) >= loss).then(|| (now + rng.usize(..lag), number)));
            }
            for (_, number) in acks.extract_if(.., |ack| ack.0 <= now) {
                encoder.acknowledge(number as u64);
            }
        }
    }
}

#[test]
fn damaged_packets_never_panic_or_pass_the_cap() {
    for seed in seeds() {
        let mut rng = fastrand::Rng::with_seed(seed);
        let packets = changing(&mut rng);
        for (mode, level) in SETTINGS {
            let mix = if rng.bool() {
                Mix::new(level)
            } else {
                trained(level, &MODEL)
            };
            let wires = coded(&mix, mode, &packets);
            let (mut decoder, mut plain) = (mix.bare_decoder(mode).unwrap(), vec![0; 10_000]);
            let first = rng.usize(..packets.len());
            for (number, mut wire) in wires.into_iter().enumerate() {
                if number >= first && !wire.is_empty() && rng.u8(..4) == 0 {
                    let place = rng.usize(..wire.len());
                    wire[place] ^= 1 << rng.u8(..8);
                    wire.truncate(if rng.bool() { place + 1 } else { usize::MAX });
                }
                match decoder.decode(number as u64, &wire, &mut plain) {
                    Ok(length) => assert!(length <= plain.len()),
                    Err(_) if mode == Mode::Stream => decoder = mix.bare_decoder(mode).unwrap(),
                    Err(_) => {}
                }
            }
        }
    }
}
