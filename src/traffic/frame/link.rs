//! Link layers: from a frame to the IP datagrams in it.

use etherparse::Ethernet2HeaderSlice;

use super::carried::{Carried, Skip};
use super::ether_type::{by_ether_type, ppp, pppoe};
use super::{host, wifi};
use crate::traffic::Unread;
use crate::traffic::packet::Span;

pub(super) const ETHERNET: u16 = 1;
pub(super) const PPP: u16 = 9;
pub(super) const RAW_IP: u16 = 101;
/// Apple's own tools write the first number.
const PKTAP: [u16; 2] = [149, 258];

/// Visits each IP datagram in a frame. The numbers are those of tcpdump.org's list of link types.
pub(super) fn unwrap<'a>(
    link_type: u16,
    bytes: Span<'a>,
    path: u64,
    visit: &mut impl FnMut(Carried<'a>),
) -> Result<(), Skip> {
    let frame = Carried {
        bytes,
        bounded: false,
        header: 0,
        hop: (&[], path),
        macs: None,
        radio: None,
    };
    let (link_type, frame) = match PKTAP.contains(&link_type) {
        true => host::pktap(frame)?,
        false => (link_type, frame),
    };
    let datagram = match link_type {
        ETHERNET => ethernet(frame).map_err(|skip| mislabelled(frame).unwrap_or(skip)),
        0 | 108 => host::loopback(frame),
        117 => host::pflog(frame),
        239 => host::nflog(frame),
        12 | 14 | RAW_IP | 228 | 229 => Ok(frame),
        113 => host::linux_cooked(frame),
        276 => host::linux_cooked_v2(frame),
        PPP | 50 => ppp(frame),
        51 => pppoe(frame),
        105 => return wifi::data_frame((frame, false), visit),
        119 | 163 => return wifi::data_frame((wifi::prism_or_avs(frame)?, false), visit),
        127 => return wifi::data_frame(wifi::radiotap(frame)?, visit),
        192 => return wifi::data_frame((wifi::ppi(frame)?, false), visit),
        _ => Err(Skip::UnknownLinkType(link_type)),
    };
    datagram.map(visit)
}

#[inline(always)]
fn ethernet(frame: Carried<'_>) -> Result<Carried<'_>, Skip> {
    let header = Ethernet2HeaderSlice::from_slice(frame.bytes.captured).or(Err(Skip::Malformed))?;
    by_ether_type(header.ether_type(), frame.between(6, 0).after(14)?)
}

/// What a frame that is no good as Ethernet really is, if that shows.
#[cold]
fn mislabelled(frame: Carried<'_>) -> Option<Skip> {
    if wifi::is_data(frame) {
        return Some(Unread::WifiAsEthernet.into());
    }
    let length = match *frame.head().ok()? {
        [0x45, _, high, low, _, _] => usize::from(u16::from_be_bytes([high, low])),
        [0x60..0x70, _, _, _, high, low] => 40 + usize::from(u16::from_be_bytes([high, low])),
        _ => return None,
    };
    (length == frame.bytes.length).then_some(Unread::IpAsEthernet.into())
}
