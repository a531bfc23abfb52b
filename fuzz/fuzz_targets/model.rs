//! The model loader. Any model that it accepts must round-trip in every mode and level.

#![no_main]

use std::io::Read;
use std::sync::{Arc, LazyLock};

use flate2::bufread::{DeflateDecoder, DeflateEncoder};
use pgtp::codec::mix::{Level, Mix, Model};
use pgtp::codec::{Direction, Mode};
use pgtp_fuzz::steps;
use pgtp_fuzz::support::{Subject, is_distinct, traffic};

/// The magic and the version, which the length and the checksum follow.
const PREFIX: usize = 12;
const HEADER: usize = PREFIX + 8;

/// A model of each format. That of format 2 has a direction of bytes and one of bits.
const FILES: [&[u8]; 3] = [
    include_bytes!("../../tests/mix/golden/v2.model"),
    include_bytes!("../../tests/mix/golden/v1.model"),
    include_bytes!("../../tests/mix/golden/v3.model"),
];

static CONTENTS: LazyLock<[Vec<u8>; 3]> = LazyLock::new(|| {
    FILES.map(|file| {
        let content = read_all(DeflateDecoder::new(&file[HEADER..]));
        Model::from_bytes(&seal(file, &content)).expect("`seal` keeps up with the format");
        content
    })
});

fn read_all(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

/// Gives `content` a right length and checksum, which the fuzzer could not find.
fn seal(file: &[u8], content: &[u8]) -> Vec<u8> {
    let body = read_all(DeflateEncoder::new(content, flate2::Compression::none()));
    let mut checksum = flate2::Crc::new();
    checksum.update(&body);
    let fields = [body.len() as u32, checksum.sum()].map(u32::to_le_bytes);
    [&file[..PREFIX], fields.as_flattened(), &body].concat()
}

/// Each step moves on through a good model's content, and overwrites some of it.
fn edit(format: usize, script: &[u8]) -> Vec<u8> {
    let (mut content, mut at) = (CONTENTS[format].clone(), 0);
    for step in steps(script) {
        at = (at + usize::from(u16::from_be_bytes([step.action, step.argument]))) % content.len();
        content[at..]
            .iter_mut()
            .zip(step.bytes)
            .for_each(|(old, new)| *old = *new);
    }
    seal(FILES[format], &content)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let file = match input {
        [0, content @ ..] => seal(FILES[0], content),
        [file @ 1..=3, script @ ..] => edit(usize::from(*file) - 1, script),
        file => file.to_vec(),
    };
    let Ok(model) = Model::from_bytes(&file) else {
        return;
    };
    let packets = traffic(0, 8);
    for (level, mode) in Level::ALL
        .into_iter()
        .flat_map(|level| Mode::ALL.map(|mode| (level, mode)))
    {
        for direction in Direction::ALL
            .into_iter()
            .filter(|_| is_distinct(level.into(), mode))
        {
            let subject = Subject {
                label: format!("{level} {mode} {direction}"),
                codec: Arc::new(Mix::trained(level, &model, direction)),
                mode,
            };
            subject.pair().carry(&subject.label, &packets);
        }
    }
});
