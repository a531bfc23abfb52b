//! Link layers.

use pgtp::traffic::Warning;

use crate::build::*;

const SNAP: &[u8] = &[0xaa, 0xaa, 3, 0, 0, 0, 8, 0];

fn ethernet(types: &[u8]) -> Vec<u8> {
    [&[2; 12], types].concat()
}

#[test]
fn every_link_type_gives_the_payload_without_its_padding() {
    let headers = [
        (1, ethernet(&[8, 0])),
        (
            1,
            ethernet(&[
                0x88, 0xa8, 0, 1, 0x81, 0, 0, 2, 0x91, 0, 0, 3, 0x81, 0, 0, 4, 8, 0,
            ]),
        ),
        (1, ethernet(&[0x88, 0x64, 0x11, 0, 0, 1, 0, 60, 0, 0x21])),
        (1, ethernet(&[&[0, 70], SNAP].concat())),
        (0, vec![2, 0, 0, 0]),
        (0, vec![0, 0, 0, 30]),
        (108, vec![0, 0, 0, 24]),
        (9, vec![0x21]),
        (50, vec![0xff, 3, 0, 0x57]),
        (51, vec![0x11, 0, 0, 1, 0, 60, 0, 0x21]),
        (113, vec![0, 0, 3, 4, 0, 6, 0, 0, 0, 0, 0, 0, 0, 0, 8, 0]),
        (276, [&[8][..], &[0; 19]].concat()),
        (12, vec![]),
        (14, vec![]),
        (101, vec![]),
        (228, vec![]),
        (229, vec![]),
        (119, [&[0; 144][..], &wifi(8, 1, 0, &[]), SNAP].concat()),
        (
            163,
            [
                &[0x80, 0x21, 0x10, 1, 0, 0, 0, 8][..],
                &wifi(8, 1, 0, &[]),
                SNAP,
            ]
            .concat(),
        ),
        (
            192,
            [&[0, 0, 8, 0, 105, 0, 0, 0][..], &wifi(8, 1, 0, &[]), SNAP].concat(),
        ),
    ];
    for (link_type, header) in headers {
        let datagrams = [down(b"four"), ipv6(UDP, &udp_body(SERVER, CLIENT, b"six"))];
        let frames = datagrams.map(|datagram| [&header, &datagram, &b"padding"[..]].concat());
        assert_eq!(
            read(&pcap(link_type, &frames)),
            ("four|six".into(), vec![]),
            "{link_type}"
        );
    }
}

#[test]
fn pppoe_bounds_a_longer_ip_length() {
    let header = ethernet(&[0x88, 0x64, 0x11, 0, 0, 1, 0, 48, 0, 0x21]);
    let frame = [header, tcp(SERVER, CLIENT, ACK, (1, 1), b"hi\0\0\0\0")].concat();
    assert_reads(&pcap(1, &[frame]), "hi", &[]);
}

fn wifi(kind: u8, flags: u8, sequence: u8, more: &[u8]) -> Vec<u8> {
    [&[kind, flags, 0, 0][..], &[2; 18], &[0, sequence], more].concat()
}

/// With two presence words, so that the time needs aligning.
fn radiotap(flags: u8) -> Vec<u8> {
    [
        &[0, 0, 25, 0, 3, 0, 0, 0x80][..],
        &[0; 8],
        &[0xff; 8],
        &[flags],
    ]
    .concat()
}

#[test]
fn wifi_headers_vary_in_length() {
    let headers = [
        (0x10, wifi(0x08, 0x01, 0, &[])),
        (0x10, wifi(0x08, 0x81, 0, &[])),
        (0x10, wifi(0x88, 0x02, 0, &[0; 2])),
        (0x30, wifi(0x88, 0x02, 0, &[0; 4])),
        (0x10, wifi(0x88, 0x82, 0, &[0; 6])),
        (0x10, wifi(0x88, 0x03, 0, &[0; 8])),
        (0x30, wifi(0x08, 0x03, 0, &[0; 8])),
    ];
    for (flags, header) in headers {
        let frame = [&header, SNAP, &down(b"air"), b"FCS!"].concat();
        assert_reads(
            &pcap(127, &[[radiotap(flags), frame.clone()].concat()]),
            "air",
            &[],
        );
        assert_reads(&pcap(105, &[frame]), "air", &[]);
    }
}

#[test]
fn wifi_retries_count_once_and_unreadable_frames_are_named() {
    let frame = |radio, flags, sequence, payload: &[u8]| {
        [
            &radiotap(radio),
            &wifi(8, flags, sequence, &[]),
            SNAP,
            &down(payload),
        ]
        .concat()
    };
    let frames = [
        frame(0, 0x01, 1, b"a"),
        frame(0, 0x01, 2, b"b"),
        frame(0, 0x09, 1, b"a"),
        frame(0x40, 0x01, 3, b"?"),
        frame(0, 0x09, 3, b"a"),
        frame(0, 0x41, 4, b"secret"),
        [radiotap(0), wifi(0x80, 0, 5, b"beacon")].concat(),
    ];
    let warnings = [
        Warning::Malformed(1),
        Warning::Encrypted(1),
        Warning::Duplicates(1),
    ];
    assert_reads(&pcap(127, &frames), "a|b|a", &warnings);
}

#[test]
fn an_aggregate_frame_holds_several_datagrams() {
    let subframe = |payload| {
        [
            &[2; 12][..],
            &be16(8 + down(payload).len()),
            SNAP,
            &down(payload),
        ]
        .concat()
    };
    let parts = [
        wifi(0x88, 2, 0, &[0x80, 0]),
        subframe(b"a"),
        vec![0],
        subframe(b"bc"),
        vec![9; 4],
    ];
    assert_reads(&pcap(105, &[parts.concat()]), "a|bc", &[]);
}

#[test]
fn a_packet_seen_at_two_interfaces_counts_once_but_a_repeated_one_twice() {
    let ng = Ng { big: false };
    let mut file = [
        ng.section(vec![]),
        ng.interface(101, vec![]),
        ng.interface(101, vec![]),
    ]
    .concat();
    for (interface, micros) in [(0, 0), (0, 900), (1, 10), (1, 910), (1, 5_000_000)] {
        file.extend(ng.packet(interface, micros, &down(b"ping"), vec![]));
    }
    assert_reads(&file, "ping|ping|ping", &[Warning::Duplicates(2)]);

    // Received, then forwarded. The two bytes after the address are junk.
    let cooked = |(kind, junk)| {
        [
            vec![0, kind, 0, 1, 0, 6, 2, 2, 2, 2, 2, 2, junk, junk, 8, 0],
            down(b"ping"),
        ]
        .concat()
    };
    let frames = [(0, 1), (4, 2), (0, 3), (4, 4)].map(cooked);
    assert_reads(&pcap(113, &frames), "ping|ping", &[Warning::Duplicates(2)]);
}
