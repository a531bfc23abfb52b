//! Hosts that share an IP address.

use std::io::Cursor;

use pgtp::codec::Direction;
use pgtp::traffic::{self, Capture, Filter, Warning};

use crate::build::*;

const CONSOLE: End = (1, 3074);
const SNAP: &[u8] = &[0xaa, 0xaa, 3, 0, 0, 0, 8, 0];

fn between(source: [u8; 4], destination: [u8; 4], payload: &[u8]) -> Vec<u8> {
    let mut datagram = udp(CONSOLE, CONSOLE, payload);
    datagram[12..20].copy_from_slice(&[source, destination].concat());
    datagram
}

fn ethernet(from: u8, to: u8, datagram: &[u8]) -> Vec<u8> {
    [&[to; 6][..], &[from; 6], &[8, 0], datagram].concat()
}

fn system_link(from: u8, to: u8, payload: &[u8]) -> Vec<u8> {
    ethernet(from, to, &between([0, 0, 0, 1], [0, 0, 0, 1], payload))
}

fn flows(link_type: u32, frames: &[Vec<u8>]) -> Vec<String> {
    let summary = traffic::read(&pcap(link_type, frames)[..], |_| {}).unwrap();
    let flows = summary.flows();
    flows
        .map(|flow| format!("{} {}", flow.source, flow.destination))
        .collect()
}

#[test]
fn consoles_have_connections_and_directions_of_their_own() {
    let frames = [
        system_link(4, 2, b"state"),
        system_link(4, 6, b"state"),
        system_link(2, 4, b"in"),
        system_link(6, 4, b"in"),
        system_link(6, 2, b"voice"),
        ethernet(2, 0xff, &between([0, 0, 0, 1], [255; 4], b"?")),
        system_link(8, 4, b"in"),
    ];
    let mut capture = Capture::open(Cursor::new(pcap(1, &frames)), Filter::default()).unwrap();
    assert_eq!(
        capture.server().to_string(),
        "udp 0.0.0.1:3074@04:04:04:04:04:04"
    );
    assert!(!capture.is_generated());
    let mut seen = Vec::new();
    capture
        .read(|message| seen.push((message.connection, message.direction)))
        .unwrap();
    let (down, up) = (Direction::Down, Direction::Up);
    assert_eq!(seen, [(0, down), (1, down), (0, up), (1, up), (4, up)]);
}

#[test]
fn of_two_consoles_the_server_sends_more_whoever_is_first() {
    let mut frames = [system_link(4, 2, b"state"), system_link(2, 4, b"keys")];
    for _ in 0..2 {
        let summary = traffic::read(&pcap(1, &frames)[..], |_| {}).unwrap();
        let server = summary.server(Filter::default()).unwrap().endpoint;
        assert_eq!(server.mac, Some(traffic::Mac([4; 6])));
        frames.reverse();
    }
}

#[test]
fn only_a_shared_address_brings_mac_addresses() {
    let ends = |from, to| flows(1, &[ethernet(2, 4, &between(from, to, b"x"))]).concat();
    assert_eq!(
        ends([10, 0, 0, 1], [10, 0, 0, 1]),
        "10.0.0.1:3074@02:02:02:02:02:02 10.0.0.1:3074@04:04:04:04:04:04"
    );
    assert_eq!(
        ends([10, 0, 0, 1], [10, 0, 0, 2]),
        "10.0.0.1:3074 10.0.0.2:3074"
    );
    assert_eq!(
        ends([127, 0, 0, 1], [127, 0, 0, 1]),
        "127.0.0.1:3074 127.0.0.1:3074"
    );
    assert_eq!(ends([0; 4], [255; 4]), "0.0.0.0:3074 255.255.255.255:3074");
}

#[test]
fn on_a_radio_the_ends_are_the_consoles_and_not_the_access_point() {
    let datagram = between([0, 0, 0, 1], [0, 0, 0, 1], b"x");
    let layouts: [(u8, &[u8]); 4] = [
        (0, &[4, 2, 9]),
        (1, &[9, 2, 4]),
        (2, &[4, 9, 2]),
        (3, &[9, 8, 4, 2]),
    ];
    for (flags, addresses) in layouts {
        let mut header = vec![8, flags, 0, 0];
        header.extend(addresses.iter().flat_map(|&address| [address; 6]));
        header.splice(22..22, [0, 0]);
        assert_eq!(
            flows(105, &[[&header, SNAP, &datagram].concat()]),
            flows(1, &[system_link(2, 4, b"x")])
        );
    }
}

#[test]
fn without_mac_addresses_there_is_a_warning() {
    let file = pcap(RAW, &[between([0, 0, 0, 1], [0, 0, 0, 1], b"x")]);
    assert_reads(&file, "x", &[Warning::SameEnds(1)]);
}
