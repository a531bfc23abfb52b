//! Tunnels and mirrors: from a datagram to the frame inside it.

use etherparse::{IpNumber, UdpHeader};

use super::carried::Skip;
use super::ip::Datagram;
use super::link::{self, ETHERNET, PPP, RAW_IP};
use crate::traffic::Unread::{Control, IpProtocol, Ipsec, Ipx};
use crate::traffic::packet::Span;

/// Ethernet pads a frame to this length, its check sequence included.
const SHORTEST_FRAME: usize = 64;
const CHECK_SEQUENCE: usize = 4;

/// The link type of the frame inside, and the length of the header before it.
type Header = (u16, usize);
type Parser = fn(&[u8]) -> Option<Header>;

/// Tunnels over UDP, with their usual ports.
const OVER_UDP: [(Parser, &[u16]); 5] = [
    (vxlan, &[4789, 4790, 8472]),
    (geneve, &[6081]),
    (gre, &[4754]),
    (gtp, &[2152]),
    (tzsp, &[37008]),
];

/// The link type and the bytes of the frame that a datagram carries, unless it is no tunnel.
#[inline(always)]
pub(super) fn open<'a>(ip: &Datagram<'a>) -> Result<Option<(u16, Span<'a>)>, Skip> {
    let (link_type, header) = match ip.next {
        IpNumber::TCP => return Ok(None),
        IpNumber::UDP => return Ok(over_udp(ip.payload)),
        IpNumber::GRE => gre(ip.payload.captured).ok_or(IpProtocol(ip.next.0))?,
        _ => (RAW_IP, 0),
    };
    let frame = ip.payload.after(header).ok_or(Skip::Malformed)?;
    Ok(Some((link_type, frame)))
}

/// A game may use a tunnel's port, and a tunnel any port, so what is inside decides.
#[inline(always)]
fn over_udp(udp: Span<'_>) -> Option<(u16, Span<'_>)> {
    let &[_, _, high, low] = udp.captured.first_chunk()?;
    let (port, payload) = (u16::from_be_bytes([high, low]), udp.after(UdpHeader::LEN)?);
    OVER_UDP.iter().find_map(|(parse, ports)| {
        let (link_type, header) = parse(payload.captured)?;
        let frame = payload.after(header)?;
        is_frame(link_type, frame, ports.contains(&port)).then_some((link_type, frame))
    })
}

/// Away from a tunnel's usual port, only an IP datagram that fills the frame is proof enough.
fn is_frame(link_type: u16, frame: Span<'_>, at_usual_port: bool) -> bool {
    let is_known = |skip| match skip {
        Skip::Unread(it) => matches!(it, Control | Ipsec | Ipx | IpProtocol(_)),
        _ => matches!(skip, Skip::Encrypted),
    };
    let mut proven = false;
    let unwrapped = link::unwrap(link_type, frame, 0, &mut |carried| {
        proven |= match Datagram::parse(&carried) {
            Ok(ip) => {
                let spare = carried
                    .bytes
                    .length
                    .checked_sub(ip.headers + ip.payload.length);
                let is_padding = |spare| spare <= CHECK_SEQUENCE || frame.length <= SHORTEST_FRAME;
                at_usual_port || spare.is_some_and(is_padding)
            }
            Err(skip) => at_usual_port && is_known(skip),
        }
    });
    proven || at_usual_port && unwrapped.is_err_and(is_known)
}

/// RFC 7348, with its extensions for group policy and for other protocols than Ethernet. Clouds
/// put data of their own in the reserved bytes.
fn vxlan(bytes: &[u8]) -> Option<Header> {
    match *bytes.first_chunk()? {
        [0x08 | 0x88, _, _, _, _, _, _, _] => Some((ETHERNET, 8)),
        [0x0c, 0, 0, 3, ..] => Some((ETHERNET, 8)),
        [0x0c, 0, 0, 1 | 2, ..] => Some((RAW_IP, 8)),
        _ => None,
    }
}

/// RFC 8926.
fn geneve(bytes: &[u8]) -> Option<Header> {
    let &[options @ ..0x40, _, high, low] = bytes.first_chunk()? else {
        return None;
    };
    Some((link_of([high, low])?, 8 + 4 * usize::from(options)))
}

fn link_of(ether_type: [u8; 2]) -> Option<u16> {
    match u16::from_be_bytes(ether_type) {
        0x6558 => Some(ETHERNET),
        0x0800 | 0x86dd => Some(RAW_IP),
        _ => None,
    }
}

/// GTP-U, of 3GPP TS 29.281. Each extension header ends with the type of the next.
fn gtp(bytes: &[u8]) -> Option<Header> {
    const EXTENDED: u8 = 0x04;
    let &[flags @ 0x30..=0x37, 0xff] = bytes.first_chunk()? else {
        return None;
    };
    let mut length = if flags == 0x30 { 8 } else { 12 };
    while flags & EXTENDED != 0 && *bytes.get(length - 1)? != 0 {
        length += 4 * usize::from(*bytes.get(length).filter(|&&words| words > 0)?);
    }
    Some((RAW_IP, length))
}

/// What MikroTik's routers and some access points stream: a header, tagged fields, and the frame.
fn tzsp(bytes: &[u8]) -> Option<Header> {
    const PADDING: u8 = 0;
    const END: u8 = 1;
    let link_type = match *bytes.first_chunk()? {
        [1, 0 | 1, 0, 1] => ETHERNET,
        [1, 0 | 1, 0, 18] => 105,
        [1, 0 | 1, 0, 119 | 127] => 119,
        _ => return None,
    };
    let mut at = 4;
    loop {
        at += match *bytes.get(at)? {
            END => return Some((link_type, at + 1)),
            PADDING => 1,
            _ => 2 + usize::from(*bytes.get(at + 1)?),
        };
    }
}

/// RFC 2890 and RFC 8086, with ERSPAN, PPTP's variant and Ethernet over IP.
fn gre(bytes: &[u8]) -> Option<Header> {
    const CHECKSUM: u8 = 0x80;
    const KEY: u8 = 0x20;
    const SEQUENCE: u8 = 0x10;
    const ACKNOWLEDGMENT: u8 = 0x80;
    let &[flags, version, high, low] = bytes.first_chunk()?;
    let fields = (flags & (CHECKSUM | KEY | SEQUENCE)).count_ones() as usize;
    let length = 4 + 4 * fields;
    match u16::from_be_bytes([high, low]) {
        // ERSPAN's first type has no header of its own, and no sequence number.
        0x88be if flags & SEQUENCE != 0 => Some((ETHERNET, length + 8)),
        0x88be | 0x6400 => Some((ETHERNET, length)),
        0x22eb => {
            let header: &[u8; 12] = bytes.get(length..)?.first_chunk()?;
            let (is_ip, has_subheader) = (header[10] >> 2 & 0x1f == 2, header[11] & 1 != 0);
            let link_type = if is_ip { RAW_IP } else { ETHERNET };
            Some((link_type, length + if has_subheader { 20 } else { 12 }))
        }
        0x880b => Some((PPP, length + 4 * usize::from(version & ACKNOWLEDGMENT != 0))),
        _ => Some((link_of([high, low])?, length)),
    }
}
