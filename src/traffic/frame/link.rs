//! Link layers: from a frame to the IP datagrams in it.

use etherparse::{EtherType, Ethernet2HeaderSlice, SingleVlanSlice};

use super::{Skip, wifi};
use crate::traffic::packet::{Mac, Span};

const PPPOE_SESSION: EtherType = EtherType(0x8864);
/// A type field up to this is an 802.3 length, and LLC follows.
const MAX_8023_LENGTH: u16 = 1500;

/// An IP datagram in a frame, perhaps with padding after it.
#[derive(Clone, Copy)]
pub(super) struct Carried<'a> {
    pub bytes: Span<'a>,
    /// The link layer gave a length of its own, which IP's may not exceed.
    pub bounded: bool,
    /// Bytes of link header before it.
    pub header: usize,
    /// Header bytes and VLAN ids that tell one hop of a packet's path from another.
    pub hop: (&'a [u8], u32),
    /// The sender's and the receiver's, where the link has both.
    pub macs: Option<[Mac; 2]>,
    /// An 802.11 sequence number, and whether the frame says that it is a retry.
    pub radio: Option<(u16, bool)>,
}

impl<'a> Carried<'a> {
    pub fn head<const N: usize>(&self) -> Result<&'a [u8; N], Skip> {
        self.bytes.captured.first_chunk().ok_or(Skip::Malformed)
    }

    /// Steps over a header.
    #[inline]
    pub fn after(mut self, header: usize) -> Result<Self, Skip> {
        self.bytes = self.bytes.after(header).ok_or(Skip::Malformed)?;
        self.header += header;
        Ok(self)
    }

    pub fn bounded_to(mut self, length: usize) -> Self {
        self.bytes = Span::new(self.bytes.captured, length);
        self.bounded = true;
        self
    }

    /// Takes the sender's and the receiver's address from these offsets.
    #[inline]
    pub fn between(mut self, source: usize, destination: usize) -> Self {
        let mac = |at: usize| Some(Mac(*self.bytes.captured.get(at..)?.first_chunk()?));
        self.macs = mac(source).zip(mac(destination)).map(Into::into);
        self
    }

    pub fn at(mut self, addresses: &'a [u8]) -> Self {
        self.hop.0 = addresses;
        self
    }
}

/// Visits each IP datagram in a frame. The numbers are those of tcpdump.org's list of link types.
pub(super) fn unwrap<'a>(
    link_type: u16,
    bytes: Span<'a>,
    visit: &mut impl FnMut(Carried<'a>),
) -> Result<(), Skip> {
    let frame = Carried {
        bytes,
        bounded: false,
        header: 0,
        hop: (&[], 0),
        macs: None,
        radio: None,
    };
    let datagram = match link_type {
        1 => ethernet(frame),
        0 | 108 => loopback(frame),
        12 | 14 | 101 | 228 | 229 => Ok(frame),
        113 => linux_cooked(frame),
        276 => linux_cooked_v2(frame),
        9 | 50 => ppp(frame),
        51 => pppoe(frame),
        105 => return wifi::plain(frame, visit),
        119 | 163 => return wifi::prism_or_avs(frame, visit),
        127 => return wifi::radiotap(frame, visit),
        192 => return wifi::ppi(frame, visit),
        _ => Err(Skip::UnknownLinkType(link_type)),
    };
    datagram.map(visit)
}

#[inline(always)]
fn ethernet(frame: Carried<'_>) -> Result<Carried<'_>, Skip> {
    let header = Ethernet2HeaderSlice::from_slice(frame.bytes.captured).or(Err(Skip::Malformed))?;
    by_ether_type(header.ether_type(), frame.between(6, 0).after(14)?)
}

/// The address family comes in either byte order, and each system has its own number for IPv6.
fn loopback(frame: Carried<'_>) -> Result<Carried<'_>, Skip> {
    match *frame.head()? {
        [family, 0, 0, 0] | [0, 0, 0, family] if [2, 10, 23, 24, 28, 30].contains(&family) => {
            frame.after(4)
        }
        _ => Err(Skip::Other),
    }
}

/// Here and in version 2, bytes past the address's length are not always cleared.
fn linux_cooked(frame: Carried<'_>) -> Result<Carried<'_>, Skip> {
    let header: &[u8; 16] = frame.head()?;
    let frame = frame
        .at(&header[..6 + usize::from(header[5].min(8))])
        .after(16)?;
    by_ether_type(
        EtherType(u16::from_be_bytes([header[14], header[15]])),
        frame,
    )
}

fn linux_cooked_v2(frame: Carried<'_>) -> Result<Carried<'_>, Skip> {
    let header: &[u8; 20] = frame.head()?;
    let frame = frame
        .at(&header[4..12 + usize::from(header[11].min(8))])
        .after(20)?;
    by_ether_type(EtherType(u16::from_be_bytes([header[0], header[1]])), frame)
}

#[inline(always)]
fn by_ether_type(mut ether_type: EtherType, mut frame: Carried<'_>) -> Result<Carried<'_>, Skip> {
    loop {
        (ether_type, frame) = match ether_type {
            EtherType::IPV4 | EtherType::IPV6 => return Ok(frame),
            PPPOE_SESSION => return pppoe(frame),
            EtherType::VLAN_TAGGED_FRAME
            | EtherType::PROVIDER_BRIDGING
            | EtherType::VLAN_DOUBLE_TAGGED_FRAME => {
                let tag = SingleVlanSlice::from_slice(frame.bytes.captured);
                let tag = tag.or(Err(Skip::Malformed))?;
                frame.hop.1 = frame.hop.1 << 12 | u32::from(tag.vlan_identifier().value());
                (tag.ether_type(), frame.after(4)?)
            }
            EtherType(..=MAX_8023_LENGTH) => match frame.bytes.captured {
                [0xaa, 0xaa, 3, 0, 0, 0 | 0xf8, high, low, ..] => (
                    EtherType(u16::from_be_bytes([*high, *low])),
                    frame.after(8)?,
                ),
                _ => return Err(Skip::Other),
            },
            _ => return Err(Skip::Other),
        };
    }
}

/// What follows an LLC header with SNAP.
pub(super) fn llc(frame: Carried<'_>) -> Result<Carried<'_>, Skip> {
    by_ether_type(EtherType(MAX_8023_LENGTH), frame)
}

fn pppoe(frame: Carried<'_>) -> Result<Carried<'_>, Skip> {
    match *frame.head()? {
        [0x11, 0, _, _, high, low] => ppp(frame
            .after(6)?
            .bounded_to(u16::from_be_bytes([high, low]).into())),
        _ => Err(Skip::Other),
    }
}

/// The address and control bytes are optional, as is the protocol's leading zero.
fn ppp(frame: Carried<'_>) -> Result<Carried<'_>, Skip> {
    let frame = if frame.bytes.captured.starts_with(&[0xff, 3]) {
        frame.after(2)?
    } else {
        frame
    };
    match frame.bytes.captured {
        [0, 0x21 | 0x57, ..] => frame.after(2),
        [0x21 | 0x57, ..] => frame.after(1),
        _ => Err(Skip::Other),
    }
}
