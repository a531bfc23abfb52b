//! The formats, as literal bytes.

use pgtp::codec::link::Link;
use pgtp::codec::{Direction, Error, Mode};

use crate::support::{Pair, Subject};

fn pair(name: &str, mode: Mode) -> Pair {
    Subject::new(name.parse().unwrap(), None, mode).pair()
}

fn bytes(hex: &str) -> Vec<u8> {
    let byte = |pair| u8::from_str_radix(pair, 16).unwrap();
    hex.split_whitespace().map(byte).collect()
}

#[track_caller]
fn check(name: &str, mode: Mode, packets: &[(&str, &str)]) {
    let mut pair = pair(name, mode);
    for &(packet, hex) in packets {
        assert_eq!(pair.encode(packet.as_bytes()), bytes(hex), "{packet}");
        assert_eq!(pair.decode(&bytes(hex), 100), Ok(packet.into()));
    }
}

#[test]
fn zlib_keeps_its_framing_and_deflate_drops_it() {
    check(
        "zlib",
        Mode::Stream,
        &[
            ("hello", "78 da ca 48 cd c9 c9 07 00 00 00 ff ff"),
            ("", ""),
        ],
    );
    check(
        "deflate",
        Mode::Stream,
        &[("hello", "cb 48 cd c9 c9 07"), ("", "")],
    );
}

#[test]
fn a_raw_datagram_is_escaped_only_if_it_looks_compressed() {
    check(
        "deflate",
        Mode::Datagram,
        &[("hi", "68 69"), ("ki", "e1 6b 69"), ("", "")],
    );
    check(
        "zlib",
        Mode::Datagram,
        &[("ki", "6b 69"), ("xi", "e1 78 69")],
    );
}

#[test]
fn lzh_writes_tuples_then_an_end_mark_and_padding() {
    // No match, new literal, 'a'; end of block; padding: 10 0 01100001 110 00.
    check("lzh", Mode::Stream, &[("a", "8c 38")]);
    // The same tuple; then new position 0 in no bits, length 8, no literal: 0 0001000 1 110 0.
    check("lzh", Mode::Stream, &[("aaaaaaaaa", "8c 21 1c")]);
    check(
        "lzh",
        Mode::Datagram,
        &[("aaaaaaaaa", "8c 21 1c"), ("a", "61")],
    );
}

#[test]
fn lzh_names_what_is_wrong() {
    for (hex, cause) in [
        ("8c", "the packet is cut short"),
        ("8c 39", "bits after the end of the packet"),
        ("8c 38 00", "bits after the end of the packet"),
        ("e0", "a rebuild off its schedule"),
        ("78", "a match outside its block"),
        ("b8", "an empty tuple"),
        ("00 00 00", "a match longer than a block"),
    ] {
        assert_eq!(
            pair("lzh", Mode::Stream).decode(&bytes(hex), 100),
            Err(Error::Corrupt(cause))
        );
    }
}

#[test]
fn lzh_shrinks_the_tiny_packets_that_zlib_inflates() {
    let mut packets = crate::support::traffic(1, 2000);
    packets.iter_mut().for_each(|packet| packet.truncate(7));
    let size = |name| pair(name, Mode::Stream).carry(name, &packets);
    let raw = packets.concat().len();
    assert!(size("lzh") < raw && raw < size("zlib"));
}

#[cfg(feature = "lzma")]
#[test]
fn lzma_refuses_a_header_that_asks_for_a_large_window() {
    let hostile = pair("lzma:9", Mode::Stream).encode(b"hello");
    assert_eq!(hostile[24..], bytes("01 00 04 68 65 6c 6c 6f"));
    let refusal = pair("lzma", Mode::Stream).decode(&hostile, 100);
    assert_eq!(
        refusal,
        Err(Error::Corrupt("a window larger than the preset's"))
    );
}

#[cfg(feature = "zstd")]
#[test]
fn zstd_drops_its_headers_and_lets_no_input_start_a_frame() {
    check(
        "zstd:3",
        Mode::Stream,
        &[("in", "69 6e"), ("hi", "e1 68 69"), ("", "")],
    );
    // An empty last block, and then a frame header that asks for 128 MiB.
    let refusal = pair("zstd", Mode::Stream).decode(&bytes("f1 01 00 00 00 88"), 100);
    assert_eq!(
        refusal,
        Err(Error::Corrupt("an end mark inside the stream"))
    );
}

#[test]
fn a_link_speaks_the_documented_headers() {
    let mut link = Link::new(Direction::Up, &[]).unwrap();
    let (mut call, mut out) = (Vec::new(), [0; 8]);
    link.send(b"hi", &mut call).unwrap();
    let id = &call[2..6];
    assert_eq!(
        [&call[..2], &call[6..10], &call[14..]].concat(),
        bytes("fb 03 00 00 00 00 00 68 69")
    );

    // Established, from id 9, continuing at 256 for what it sends and at 0 for what it receives.
    let hello = [&bytes("fb 34 00 00 00 09"), id, &bytes("01 00 00 00 00")].concat();
    assert_eq!(link.receive(&hello, &mut out), Ok(None));
    assert!(link.send_ack(&mut Vec::new()));
    // Packet 200 with a full header, and 201 with a short one.
    let full = [&[0xfd], id, &bytes("c8 01 00 00 61")].concat();
    assert_eq!(link.receive(&full, &mut out), Ok(Some(1)));
    assert_eq!(link.receive(&bytes("01 c9 62 63"), &mut out), Ok(Some(2)));
    let mut ack = Vec::new();
    assert!(link.send_ack(&mut ack));
    assert_eq!(ack, bytes("fc 00 00 00 09 01 c9 01 01"));
}
