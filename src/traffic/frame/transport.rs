//! UDP and TCP headers.

use std::time::Duration;

use etherparse::{IpNumber, TcpHeader, TcpHeaderSlice, UdpHeader, UdpHeaderSlice};

use super::carried::Skip;
use super::ip::Datagram;
use crate::traffic::Endpoint;
use crate::traffic::packet::{Arrival, Span};

/// A TCP header is of use from here on: what follows is the window, the checksum and options.
const TCP_FLAGS_END: usize = 14;

/// A UDP datagram or a TCP segment, as it was captured.
pub(in crate::traffic) struct Segment<'a> {
    /// The sender, then the receiver.
    pub ends: [Endpoint; 2],
    pub tcp: Option<TcpFields>,
    pub arrival: Arrival,
    /// Zero where IPv6 has none.
    pub ip_id: u16,
    /// The time since the same datagram, with the same id, was seen at the same place.
    pub repeated_after: Option<Duration>,
    pub payload: Span<'a>,
}

#[derive(Clone, Copy)]
pub(in crate::traffic) struct TcpFields {
    pub sequence: u32,
    pub ack: Option<u32>,
    pub syn: bool,
    pub fin: bool,
    pub rst: bool,
}

impl<'a> Segment<'a> {
    #[inline(always)]
    pub(super) fn parse(
        ip: &Datagram<'a>,
        mut arrival: Arrival,
        repeated_after: Option<Duration>,
    ) -> Result<Self, Skip> {
        let parsed = match ip.next {
            IpNumber::UDP => udp(ip.payload),
            _ => tcp(ip.payload),
        };
        let header = parsed.ok_or(Skip::Malformed)?;
        arrival.headers += header.length;
        let end = |side: usize, address| Endpoint {
            address,
            port: header.ports[side],
            mac: ip.macs.map(|macs| macs[side]),
        };
        Ok(Self {
            ends: [end(0, ip.source), end(1, ip.destination)],
            tcp: header.tcp,
            arrival,
            ip_id: ip.id as u16,
            repeated_after,
            payload: header.whole.after(header.length).ok_or(Skip::Malformed)?,
        })
    }
}

struct Header<'a> {
    ports: [u16; 2],
    length: usize,
    tcp: Option<TcpFields>,
    /// The header and its payload.
    whole: Span<'a>,
}

#[inline(always)]
fn udp(bytes: Span<'_>) -> Option<Header<'_>> {
    let header = UdpHeaderSlice::from_slice(bytes.captured).ok()?;
    let whole = match header.length().into() {
        // A jumbogram.
        0 => bytes,
        length if length <= bytes.length => Span::new(bytes.captured, length),
        _ => return None,
    };
    Some(Header {
        ports: [header.source_port(), header.destination_port()],
        length: UdpHeader::LEN,
        tcp: None,
        whole,
    })
}

#[inline(always)]
fn tcp(whole: Span<'_>) -> Option<Header<'_>> {
    let mut filled = [0; TcpHeader::MAX_LEN];
    let header = TcpHeaderSlice::from_slice(whole.captured)
        .ok()
        .or_else(|| {
            // A snap length may have cut the options.
            filled[..TCP_FLAGS_END].copy_from_slice(whole.captured.get(..TCP_FLAGS_END)?);
            TcpHeaderSlice::from_slice(&filled).ok()
        })?;
    let fields = TcpFields {
        sequence: header.sequence_number(),
        ack: header.ack().then_some(header.acknowledgment_number()),
        syn: header.syn(),
        fin: header.fin(),
        rst: header.rst(),
    };
    Some(Header {
        ports: [header.source_port(), header.destination_port()],
        length: header.slice().len(),
        tcp: Some(fields),
        whole,
    })
}
