//! The transport's wire parser, on any bytes.

#![no_main]

libfuzzer_sys::fuzz_target!(|datagram: &[u8]| {
    if let Ok(lines) = pgtp::transport::describe(datagram) {
        // Each part takes at least a byte.
        assert!(lines.len() <= datagram.len());
    }
});
