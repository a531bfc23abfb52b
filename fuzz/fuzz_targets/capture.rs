//! The capture reader. What it counts must be what it hands over.

#![no_main]

use std::io::Cursor;

use pgtp::traffic::{self, Capture, Filter};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let (mut packets, mut bytes) = (0, 0);
    let summary = traffic::read(file, |packet| {
        assert!(packet.length > 0 && packet.payload.len() <= packet.length);
        packets += 1;
        bytes += packet.length as u64;
    });
    let Ok(summary) = summary else {
        return;
    };
    let totals = || summary.flows().map(|flow| flow.totals);
    assert_eq!(totals().map(|totals| totals.packets).sum::<u64>(), packets);
    assert_eq!(totals().map(|totals| totals.bytes).sum::<u64>(), bytes);

    if let Ok(mut capture) = Capture::open(Cursor::new(file), Filter::default()) {
        let mut messages = 0;
        capture.read(|_| messages += 1).expect("it was read before");
        assert!(messages <= packets);
    }
});
