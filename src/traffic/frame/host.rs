//! The headers that a host's own capture facility puts before a packet.

use etherparse::EtherType;

use super::carried::{Carried, Skip};
use super::ether_type::by_ether_type;
use crate::traffic::Unread;

/// The address family comes in either byte order, and each system has its own number for IPv6.
pub(super) fn loopback(frame: Carried<'_>) -> Result<Carried<'_>, Skip> {
    match *frame.head()? {
        [family, 0, 0, 0] | [0, 0, 0, family] if [2, 10, 23, 24, 28, 30].contains(&family) => {
            frame.after(4)
        }
        _ => Err(Unread::NotIp.into()),
    }
}

/// Here and in version 2, bytes past the address's length are not always cleared.
pub(super) fn linux_cooked(frame: Carried<'_>) -> Result<Carried<'_>, Skip> {
    let header: &[u8; 16] = frame.head()?;
    let frame = frame.at(&header[..6 + usize::from(header[5].min(8))]);
    let ether_type = EtherType(u16::from_be_bytes([header[14], header[15]]));
    by_ether_type(ether_type, frame.after(16)?)
}

pub(super) fn linux_cooked_v2(frame: Carried<'_>) -> Result<Carried<'_>, Skip> {
    let header: &[u8; 20] = frame.head()?;
    let frame = frame.at(&header[4..12 + usize::from(header[11].min(8))]);
    let ether_type = EtherType(u16::from_be_bytes([header[0], header[1]]));
    by_ether_type(ether_type, frame.after(20)?)
}

/// Apple's PKTAP. Returns the link type of the frame after it, and that frame.
pub(super) fn pktap(frame: Carried<'_>) -> Result<(u16, Carried<'_>), Skip> {
    const PACKET: u32 = 1;
    let header: &[u8; 36] = frame.head()?;
    let (fields, interface) = header.split_at(12);
    let field = |index: usize| u32::from_le_bytes(fields.as_chunks().0[index]);
    if field(1) != PACKET {
        return Err(Unread::Control.into());
    }
    let frame = frame.through(interface).after(field(0) as usize)?;
    Ok((field(2) as u16, Carried { header: 0, ..frame }))
}

/// Linux's NFLOG: a header, then fields that each have a length and a type.
pub(super) fn nflog(frame: Carried<'_>) -> Result<Carried<'_>, Skip> {
    const HOOK_OR_DEVICE: [u16; 5] = [1, 4, 5, 6, 7];
    const PAYLOAD: u16 = 9;
    let mut rest = frame.after(4)?;
    // The fields are in the host's byte order, which shows in that every type is below 256.
    let is_big_endian = rest.head::<4>()?[2] == 0;
    let number = |bytes| match is_big_endian {
        true => u16::from_be_bytes(bytes),
        false => u16::from_le_bytes(bytes),
    };
    loop {
        let &[a, b, c, d] = rest.head()?;
        let (length, kind) = (usize::from(number([a, b])).max(4), number([c, d]));
        if kind == PAYLOAD {
            let mut rest = rest.after(4)?;
            let captured = &mut rest.bytes.captured;
            *captured = captured.get(..length - 4).unwrap_or(captured);
            return Ok(Carried { header: 0, ..rest });
        }
        if HOOK_OR_DEVICE.contains(&kind) {
            rest = rest.through(rest.bytes.captured.get(..length));
        }
        rest = rest.after(length.next_multiple_of(4))?;
    }
}

/// The log of BSD's packet filter, as pfSense and OPNsense keep it.
pub(super) fn pflog(frame: Carried<'_>) -> Result<Carried<'_>, Skip> {
    let header: &[u8; 20] = frame.head()?;
    let length = usize::from(header[0]).next_multiple_of(4);
    frame.at(&header[4..]).after(length)
}
