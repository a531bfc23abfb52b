//! The frame that a recorded message travels in.

use std::net::{IpAddr, Ipv6Addr};

use etherparse::checksum::Sum16BitWords;
use etherparse::{IpNumber, Ipv6FlowLabel, Ipv6Header, UdpHeader};

use super::Channel;
use super::queue::Queued;
use crate::codec::Direction;

/// A recording is UDP over IPv6, in a private range. A client's address ends in its connection.
const CLIENT_NETWORK: u128 = 0xfd70_6774_7000_0001 << 64;
const CLIENT_PORT: u16 = 50000;
const SERVER_ADDRESS: Ipv6Addr = Ipv6Addr::new(0xfd70, 0x6774, 0x7000, 0, 0, 0, 0, 1);
pub(in crate::traffic) const SERVER: IpAddr = IpAddr::V6(SERVER_ADDRESS);
const JUMBO_HEADER: usize = 8;

pub(super) fn length(payload: usize) -> usize {
    let udp = UdpHeader::LEN + payload;
    Ipv6Header::LEN + udp + JUMBO_HEADER * usize::from(udp > u16::MAX.into())
}

/// A message too long for UDP's length field becomes a jumbogram (RFC 2675).
pub(super) fn build(message: &Queued, frame: &mut Vec<u8>) {
    let server = (SERVER_ADDRESS.octets(), message.port);
    let client = CLIENT_NETWORK | u128::from(message.connection);
    let client = (client.to_be_bytes(), CLIENT_PORT);
    let ((source, source_port), (destination, destination_port)) = match message.direction {
        Direction::Down => (server, client),
        Direction::Up => (client, server),
    };
    let udp_length = UdpHeader::LEN + message.payload.len();
    let length = u16::try_from(udp_length).unwrap_or(0);
    let next_header = if length == 0 {
        IpNumber::IPV6_HEADER_HOP_BY_HOP
    } else {
        IpNumber::UDP
    };
    let ip = Ipv6Header {
        payload_length: length,
        next_header,
        flow_label: Ipv6FlowLabel::try_new(message.channel.map_or(0, Channel::flow_label))
            .unwrap_or_default(),
        hop_limit: 64,
        source,
        destination,
        ..Ipv6Header::default()
    };
    frame.clear();
    frame.extend(ip.to_bytes());
    if length == 0 {
        frame.extend([IpNumber::UDP.0, 0, 0xc2, 4]);
        frame.extend(((JUMBO_HEADER + udp_length) as u32).to_be_bytes());
    }
    let mut udp = UdpHeader {
        source_port,
        destination_port,
        length,
        checksum: 0,
    };
    // The pseudo-header has the real length, also where UDP's own field cannot.
    udp.checksum = Sum16BitWords::new()
        .add_16bytes(source)
        .add_16bytes(destination)
        .add_4bytes((udp_length as u32).to_be_bytes())
        .add_2bytes([0, IpNumber::UDP.0])
        .add_8bytes(udp.to_bytes())
        .add_slice(&message.payload)
        .to_ones_complement_with_no_zero()
        .to_be();
    frame.extend(udp.to_bytes());
    frame.extend_from_slice(&message.payload);
}
