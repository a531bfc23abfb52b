//! Stored models, and the bytes that they give. These files never change: every later release, on
//! every machine, must open the models and decode these packets.
//!
//! The models were trained on generated traffic. A line of a `.packets` file is one generated packet,
//! then its bare form in each of [`SETTINGS`], all in hexadecimal. Format 1 lacks the last setting.

use pgtp::codec::mix::{Level, Mix, Model};
use pgtp::codec::{Codec, Direction, Mode};

use crate::support::*;

fn column_of(file: &str, number: usize) -> Packets {
    let unhex = |line: &str| hex::decode(line.split(',').nth(number).unwrap()).unwrap();
    file.lines().map(unhex).collect()
}

fn column(number: usize) -> Packets {
    column_of(include_str!("golden/v1.packets"), number)
}

#[track_caller]
fn check_decodes(mix: &Mix, mode: Mode, wires: &Packets, packets: &Packets) {
    let (mut decode, mut plain) = (decoder(mix, mode), vec![0; 1 << 16]);
    assert_eq!(wires.len(), packets.len());
    for (number, (wire, packet)) in wires.iter().zip(packets).enumerate() {
        let length = decode(number, wire, &mut plain);
        assert!(
            plain[..length] == *packet,
            "{mix:?} {mode}: packet {number}"
        );
    }
}

fn check_file(model: &Model, direction: Direction, packed: &[u8], count: usize) {
    let file = std::io::read_to_string(flate2::read::GzDecoder::new(packed)).unwrap();
    let packets = column_of(&file, 0);
    assert_eq!(packets.len(), count);
    let mix = |level| Mix::trained(level, model, direction);
    for (number, (mode, level)) in SETTINGS.into_iter().enumerate() {
        check_decodes(&mix(level), mode, &column_of(&file, number + 1), &packets);
    }
    let learning = mix(Level::Default).learning_within_packets();
    check_decodes(&learning, Mode::Datagram, &column_of(&file, 7), &packets);
}

#[test]
fn format_1_opens_whole_and_codes_as_it_did() {
    let model = Model::from_bytes(include_bytes!("golden/v1.model")).unwrap();
    assert_eq!(model.hash().to_string(), "e47e444e23ae38df27ccd853d8e5dafb");
    assert_eq!(
        (model.label(), model.expected().len()),
        ("golden, generated", 5)
    );
    assert_eq!(column(0).len(), 1200);
    for (number, &(mode, level)) in SETTINGS[..5].iter().enumerate() {
        let mix = trained(level, &model);
        check_decodes(&mix, mode, &column(number + 1), &column(0));
        assert!(
            coded(&mix, mode, &column(0)) == column(number + 1),
            "{level} {mode}"
        );
    }
}

/// Down is a model of whole bytes, and up one of bits. Their packets pass through every packing, long
/// snapshots and noise, and one ack in 11 is lost. The last column learns within packets. An encoder
/// may choose other forms than these have.
#[test]
fn format_2_opens_whole_and_decodes_what_it_wrote() {
    let model = Model::from_bytes(include_bytes!("golden/v2.model")).unwrap();
    assert_eq!(model.hash().to_string(), "b8be9894c8e0b76a631c6654efbc9a2a");
    assert_eq!(
        (model.label(), model.expected().len()),
        ("golden, generated", 12)
    );
    let files = [
        &include_bytes!("golden/v2-down.packets.gz")[..],
        include_bytes!("golden/v2-up.packets.gz"),
    ];
    for (direction, packed) in Direction::ALL.into_iter().zip(files) {
        check_file(&model, direction, packed, 1400);
    }
}

/// The packets go from short to long and back, so that `mix-fast` uses LZ77 for some. One ack in 11 is lost.
#[test]
fn format_3_opens_whole_and_decodes_what_it_wrote() {
    let model = Model::from_bytes(include_bytes!("golden/v3.model")).unwrap();
    assert_eq!(model.hash().to_string(), "55a81078d025ab54b26efa1f881776ae");
    assert_eq!(
        (model.label(), model.expected().len()),
        ("golden, generated", 6)
    );
    let packed = include_bytes!("golden/v3.packets.gz");
    check_file(&model, Direction::Down, packed, 800);
}

/// No model file holds the rates that this uses, so they are part of the format.
#[test]
fn format_1_learns_within_packets_as_it_did() {
    let model = Model::from_bytes(include_bytes!("golden/v1.model")).unwrap();
    let mix = trained(Level::Default, &model).learning_within_packets();
    let wire = coded(&mix, Mode::Datagram, &column(0));
    let mut checksum = flate2::Crc::new();
    checksum.update(&wire.concat());
    assert!(wire != column(4));
    assert_eq!(checksum.sum(), 3_163_126_633);
}

/// Ends take equal fingerprints to mean that they decode each other. New defaults change both of
/// these. If only the checksum changes, and not through an encoder's choice, the format has.
#[test]
fn untrained_mix_is_fixed_by_its_fingerprint() {
    let mut checksum = flate2::Crc::new();
    for (mode, level) in SETTINGS {
        checksum.update(&coded(&Mix::new(level), mode, &column(0)).concat());
    }
    let fingerprint = Mix::new(Level::Default).fingerprint().to_string();
    assert_eq!(
        (fingerprint.as_str(), checksum.sum()),
        ("b0a7d738649bcb5c168236f2c00051a1", 1_264_013_832)
    );
}

/// Unlike the rest of this file, the hash changes when the trainer does.
#[test]
fn every_machine_trains_the_same_model() {
    let model = train(&column(0).chunks(400).map(Vec::from).collect::<Vec<_>>());
    assert_eq!(model.hash().to_string(), "a88026468d16077b9e1709dede978f3c");
}
