//! What the reader hands out.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use crate::common::named;

named! {
    /// The protocol that carried a payload.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
    pub enum Protocol {
        /// Each payload is a datagram.
        Udp = "udp",
        /// Each payload is a segment.
        Tcp = "tcp",
    }
}

/// An Ethernet or 802.11 address. It prints as `00:50:f2:00:00:01`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Mac(pub [u8; 6]);

impl fmt::Display for Mac {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.map(|byte| format!("{byte:02x}")).join(":"))
    }
}

/// One end of a connection. It prints as `192.0.2.1:80`, `[2001:db8::1]:80` or
/// `0.0.0.1:3074@00:50:f2:00:00:01`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Endpoint {
    /// The host.
    pub address: IpAddr,
    /// The UDP or TCP port.
    pub port: u16,
    /// Present only where hosts share an IP address, and this tells them apart.
    pub mac: Option<Mac>,
}

impl Endpoint {
    /// An order in which ports come first: they compare fastest, and nearly always differ.
    #[inline]
    pub(super) fn precedes(&self, other: &Self) -> bool {
        match self.port == other.port {
            true => self < other,
            false => self.port < other.port,
        }
    }
}

/// In two words, since every packet is looked up by its ends.
impl Hash for Endpoint {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let [a, b, c, d, e, f] = self.mac.map_or([0; 6], |mac| mac.0);
        let mac = u64::from_le_bytes([a, b, c, d, e, f, 0, 0]);
        state.write_u128(bits(self.address));
        state.write_u64(mac << 16 | u64::from(self.port));
    }
}

#[inline]
pub(super) fn bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_bits().into(),
        IpAddr::V6(address) => address.to_bits(),
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        SocketAddr::new(self.address, self.port).fmt(f)?;
        self.mac.map_or(Ok(()), |mac| write!(f, "@{mac}"))
    }
}

/// A UDP datagram, the new bytes of a TCP segment, or a WebSocket message. It is never empty on the
/// wire.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Packet<'a> {
    /// When it was captured, since the Unix epoch. TCP segments come in sequence order, so their
    /// times may step back.
    pub time: Duration,
    /// Numbers the connection within its capture. Both directions share it.
    pub connection: u64,
    /// UDP or TCP.
    pub protocol: Protocol,
    /// The sender.
    pub source: Endpoint,
    /// The receiver.
    pub destination: Endpoint,
    /// The payload, as far as it was captured.
    pub payload: &'a [u8],
    /// The payload's length on the wire.
    pub length: usize,
    /// Bytes of IP header and UDP or TCP header in front of it, with their options.
    pub headers: usize,
    /// Bytes of link header in front of those.
    pub link_header: usize,
    pub(super) flow_label: u32,
}

impl Packet<'_> {
    /// False if a short snap length cut the payload.
    pub fn is_whole(&self) -> bool {
        self.payload.len() == self.length
    }
}

/// Bytes of which a capture may hold only the start.
#[derive(Clone, Copy)]
pub(super) struct Span<'a> {
    pub captured: &'a [u8],
    /// The length on the wire, never less than what was captured.
    pub length: usize,
}

impl<'a> Span<'a> {
    /// The first `length` bytes on the wire, which `bytes` may fall short of or run past.
    pub fn new(bytes: &'a [u8], length: usize) -> Self {
        Self {
            captured: &bytes[..length.min(bytes.len())],
            length,
        }
    }

    /// What follows the first `count` bytes.
    pub fn after(self, count: usize) -> Option<Self> {
        Some(Self {
            captured: self.captured.get(count..).unwrap_or_default(),
            length: self.length.checked_sub(count)?,
        })
    }

    pub fn is_whole(self) -> bool {
        self.captured.len() == self.length
    }
}

/// What a payload's headers say about it, apart from its ends.
#[derive(Clone, Copy)]
pub(super) struct Arrival {
    pub time: Duration,
    pub headers: usize,
    pub link_header: usize,
    pub flow_label: u32,
    pub generated: bool,
    /// Whether it was put together from IP fragments.
    pub fragmented: bool,
    /// Whether bytes of its TCP stream are missing just before it.
    pub after_gap: bool,
}
