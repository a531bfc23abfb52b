//! Every codec in every mode gives back what it was given. In `acked` mode the script also loses,
//! repeats and reorders packets and acks.

#![no_main]

use pgtp::codec::{Codec, Mode};
use pgtp_fuzz::{pick, steps};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&[mode, choice], script)) = input.split_first_chunk() else {
        return;
    };
    let subject = pick(Mode::ALL[usize::from(mode) % Mode::ALL.len()], choice);
    if subject.mode == Mode::Acked {
        mistreat(&*subject.codec, script);
    } else {
        subject
            .pair()
            .carry(&subject.label, steps(script).map(|step| step.packet()));
    }
});

fn mistreat(codec: &dyn Codec, script: &[u8]) {
    let mut encoder = codec.acked_encoder().unwrap();
    let mut decoder = codec.acked_decoder().unwrap();
    let (mut sent, mut decoded, mut number) = (Vec::new(), Vec::new(), 0);
    for step in steps(script) {
        let age = usize::from(step.argument);
        match step.action & 3 {
            0 | 1 => {
                let (packet, mut wire) = (step.packet(), Vec::new());
                number += 1 + u64::from(step.argument).pow(u32::from(step.action >> 2 & 3) + 1);
                encoder.encode(number, &packet, &mut wire).unwrap();
                sent.push((number, wire, packet));
            }
            2 => {
                let Some((number, wire, packet)) = sent.iter().nth_back(age) else {
                    continue;
                };
                let mut out = vec![0; packet.len() + 1];
                if let Ok(length) = decoder.decode(*number, wire, &mut out) {
                    assert_eq!(out[..length], *packet);
                    decoded.push(*number);
                }
            }
            _ => {
                if let Some(&number) = decoded.iter().nth_back(age) {
                    encoder.acknowledge(number);
                }
            }
        }
    }
}
