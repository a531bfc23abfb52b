//! Open 802.11, and the radio headers that capture tools put before it.

use super::carried::{Carried, Skip};
use super::ether_type::llc;
use crate::traffic::Unread;

/// Radiotap's flags.
const PADDED: u8 = 0x20;
const BAD_CHECKSUM: u8 = 0x40;

/// The first byte of the frame control field.
const VERSION_AND_TYPE: u8 = 0x0f;
const DATA: u8 = 0x08;
const NO_BODY: u8 = 0x40;
const QOS: u8 = 0x80;
/// Its second byte.
const TO_ACCESS_POINT: u8 = 0x01;
const FOUR_ADDRESSES: u8 = 0x03;
const RETRY: u8 = 0x08;
const PROTECTED: u8 = 0x40;
const HT_CONTROL: u8 = 0x80;
/// The first byte of the QoS control field.
const AGGREGATE: u8 = 0x80;

const SNAP: &[u8] = &[0xaa, 0xaa, 3];

/// Whether it is a data frame with SNAP after a header of any length. A driver that has decrypted it
/// may leave the cipher's header in.
pub(super) fn is_data(frame: Carried<'_>) -> bool {
    let bytes = frame.bytes.captured;
    let has_snap = |at: usize| bytes.get(at..).is_some_and(|body| body.starts_with(SNAP));
    bytes
        .first()
        .is_some_and(|kind| kind & VERSION_AND_TYPE == DATA)
        && (24..=48).step_by(2).any(has_snap)
}

/// The frame after the header, and whether the driver has padded its own header.
pub(super) fn radiotap(frame: Carried<'_>) -> Result<(Carried<'_>, bool), Skip> {
    let &[_, _, low, high] = frame.head()?;
    let length = u16::from_le_bytes([low, high]).into();
    let flags = frame.bytes.captured.get(..length).and_then(radiotap_flags);
    let flags = flags.filter(|flags| flags & BAD_CHECKSUM == 0);
    Ok((
        frame.after(length)?,
        flags.ok_or(Skip::Malformed)? & PADDED != 0,
    ))
}

/// The flags follow the presence words and, if it is there, an aligned 8-byte time.
fn radiotap_flags(header: &[u8]) -> Option<u8> {
    let (words, _) = header.get(4..)?.as_chunks::<4>();
    let fields = 8 + 4 * words.iter().position(|word| word[3] & 0x80 == 0)?;
    match words[0][0] & 0b11 {
        0b10 => header.get(fields).copied(),
        0b11 => header.get(fields.next_multiple_of(8) + 8).copied(),
        _ => Some(0),
    }
}

/// Some drivers write an AVS header under Prism's link type.
pub(super) fn prism_or_avs(frame: Carried<'_>) -> Result<Carried<'_>, Skip> {
    frame.after(match *frame.head()? {
        [0x80, 0x21, 0x10, _, _, _, high, low] => u16::from_be_bytes([high, low]).into(),
        _ => 144,
    })
}

pub(super) fn ppi(frame: Carried<'_>) -> Result<Carried<'_>, Skip> {
    match *frame.head()? {
        [_, _, low, high, 105, 0, 0, 0] => frame.after(u16::from_le_bytes([low, high]).into()),
        [.., low, high, _, _] => Err(Skip::UnknownLinkType(u16::from_le_bytes([low, high]))),
    }
}

pub(super) fn data_frame<'a>(
    (mut frame, padded): (Carried<'a>, bool),
    visit: &mut impl FnMut(Carried<'a>),
) -> Result<(), Skip> {
    let &[kind, flags] = frame.head()?;
    if kind & (VERSION_AND_TYPE | NO_BODY) != DATA {
        return Err(Unread::Control.into());
    }
    if flags & PROTECTED != 0 {
        return Err(Skip::Encrypted);
    }
    let header: &[u8; 24] = frame.head()?;
    let sequence = u16::from_le_bytes([header[22], header[23]]);
    frame.radio = Some((sequence, flags & RETRY != 0));

    let bytes = frame.bytes.captured;
    let mut length = 24 + 6 * usize::from(flags & FOUR_ADDRESSES == FOUR_ADDRESSES);
    let mut aggregate = false;
    if kind & QOS != 0 {
        aggregate = bytes.get(length).ok_or(Skip::Malformed)? & AGGREGATE != 0;
        length += if flags & HT_CONTROL == 0 { 2 } else { 6 };
    }
    // Without radiotap, nothing but the body's place says that the driver padded the header.
    let snap_at = |at: usize| {
        let at = if aggregate { at + SUBFRAME_HEADER } else { at };
        bytes.get(at..).is_some_and(|body| body.starts_with(SNAP))
    };
    if padded || (!snap_at(length) && snap_at(length.next_multiple_of(4))) {
        length = length.next_multiple_of(4);
    }
    let frame = match flags & FOUR_ADDRESSES {
        0 => frame.between(10, 4),
        TO_ACCESS_POINT => frame.between(10, 16),
        FOUR_ADDRESSES => frame.between(24, 16),
        _ => frame.between(16, 4),
    };
    let body = frame.at(&header[4..16]).after(length)?;
    if aggregate {
        subframes(body, visit)
    } else {
        llc(body).map(visit)
    }
}

const SUBFRAME_HEADER: usize = 14;

/// An A-MSDU: subframes with two addresses and a length each, padded to four bytes.
fn subframes<'a>(mut rest: Carried<'a>, visit: &mut impl FnMut(Carried<'a>)) -> Result<(), Skip> {
    while let Ok(&[.., high, low]) = rest.head::<SUBFRAME_HEADER>() {
        let length = u16::from_be_bytes([high, low]).into();
        let body = rest.between(6, 0).after(SUBFRAME_HEADER)?;
        if let Ok(datagram) = llc(body.bounded_to(length)) {
            visit(datagram);
        }
        match rest.after((SUBFRAME_HEADER + length).next_multiple_of(4)) {
            Ok(next) => rest = Carried { header: 0, ..next },
            Err(_) => break,
        }
    }
    Ok(())
}
