//! IPv4 and IPv6 headers.

use std::net::IpAddr;

use etherparse::{
    IpAuthHeaderSlice, IpFragOffset, IpNumber, Ipv4HeaderSlice, Ipv6FragmentHeaderSlice,
    Ipv6HeaderSlice, Ipv6RawExtHeaderSlice,
};

use super::carried::{Carried, Skip};
use crate::traffic::Unread;
use crate::traffic::packet::{Mac, Span};

/// An IP datagram that holds UDP, TCP or a tunnel, or a fragment of one that may.
#[derive(Clone, Copy)]
pub(super) struct Datagram<'a> {
    pub source: IpAddr,
    pub destination: IpAddr,
    /// The sender's and the receiver's, if the IP addresses do not tell them apart.
    pub macs: Option<[Mac; 2]>,
    /// Zero where IPv6 has none.
    pub id: u32,
    pub hop_limit: u8,
    /// Zero in IPv4.
    pub flow_label: u32,
    /// A fragment's offset, and whether more follow.
    pub fragment: Option<(IpFragOffset, bool)>,
    /// The type of what `payload` starts with.
    pub next: IpNumber,
    pub headers: usize,
    pub payload: Span<'a>,
}

impl<'a> Datagram<'a> {
    #[inline(always)]
    pub fn parse(carried: &Carried<'a>) -> Result<Self, Skip> {
        let bytes = carried.bytes;
        let (mut datagram, stated) = match carried.head::<1>()?[0] >> 4 {
            4 => Self::version_4(bytes)?,
            _ => Self::version_6(bytes)?,
        };
        let length = match stated {
            // Segmentation offload and jumbograms leave the length to the frame.
            None => bytes.length,
            Some(stated) if carried.bounded => stated.min(bytes.length),
            Some(stated) => stated,
        };
        let payload = Span::new(bytes.captured, length).after(datagram.headers);
        datagram.payload = payload.ok_or(Skip::Malformed)?;
        datagram.macs = (carried.macs).filter(|[from, to]| datagram.shares_address() && from != to);
        match datagram.next {
            IpNumber::UDP | IpNumber::TCP => Ok(datagram),
            _ => datagram.past_extensions(),
        }
    }

    /// Consoles on a LAN all take one address. A broadcast shows that only by its source, which is
    /// in 0.0.0.0/8, where no host has an address of its own.
    fn shares_address(&self) -> bool {
        matches!(self.source, IpAddr::V4(source) if (1..1 << 24).contains(&source.to_bits()))
            || (self.source == self.destination && !self.source.is_loopback())
    }

    #[inline(always)]
    fn version_4(payload: Span<'a>) -> Result<(Self, Option<usize>), Skip> {
        let header = Ipv4HeaderSlice::from_slice(payload.captured).or(Err(Skip::Malformed))?;
        let fragment = (header.fragments_offset(), header.more_fragments());
        let datagram = Self {
            source: header.source_addr().into(),
            destination: header.destination_addr().into(),
            macs: None,
            id: header.identification().into(),
            hop_limit: header.ttl(),
            flow_label: 0,
            fragment: header.is_fragmenting_payload().then_some(fragment),
            next: header.protocol(),
            headers: header.slice().len(),
            payload,
        };
        let length = usize::from(header.total_len());
        Ok((datagram, (length > 0).then_some(length)))
    }

    fn version_6(payload: Span<'a>) -> Result<(Self, Option<usize>), Skip> {
        let header = Ipv6HeaderSlice::from_slice(payload.captured).or(Err(Skip::Malformed))?;
        let datagram = Self {
            source: header.source_addr().into(),
            destination: header.destination_addr().into(),
            macs: None,
            id: 0,
            hop_limit: header.hop_limit(),
            flow_label: header.flow_label().value(),
            fragment: None,
            next: header.next_header(),
            headers: header.header_len(),
            payload,
        };
        let length = usize::from(header.payload_length());
        Ok((datagram, (length > 0).then_some(datagram.headers + length)))
    }

    /// Steps over extension headers, up to UDP, TCP, a tunnel or a fragment's data.
    pub fn past_extensions(mut self) -> Result<Self, Skip> {
        loop {
            let bytes = self.payload.captured;
            let (next, length) = match self.next {
                IpNumber::UDP | IpNumber::TCP => return Ok(self),
                IpNumber::GRE | IpNumber::IPV4 | IpNumber::IPV6 => return Ok(self),
                IpNumber::IPV6_HEADER_HOP_BY_HOP
                | IpNumber::IPV6_ROUTE_HEADER
                | IpNumber::IPV6_DESTINATION_OPTIONS
                | IpNumber::AUTHENTICATION_HEADER
                    if self.fragment.is_some() =>
                {
                    return Ok(self);
                }
                IpNumber::IPV6_HEADER_HOP_BY_HOP
                | IpNumber::IPV6_ROUTE_HEADER
                | IpNumber::IPV6_DESTINATION_OPTIONS => {
                    let header =
                        Ipv6RawExtHeaderSlice::from_slice(bytes).or(Err(Skip::Malformed))?;
                    (header.next_header(), header.slice().len())
                }
                IpNumber::AUTHENTICATION_HEADER => {
                    let header = IpAuthHeaderSlice::from_slice(bytes).or(Err(Skip::Malformed))?;
                    (header.next_header(), header.slice().len())
                }
                IpNumber::IPV6_FRAGMENTATION_HEADER if self.fragment.is_none() => {
                    let header = Ipv6FragmentHeaderSlice::from_slice(bytes);
                    let header = header.or(Err(Skip::Malformed))?;
                    let fragment = (header.fragment_offset(), header.more_fragments());
                    self.id = header.identification();
                    self.fragment = header.is_fragmenting_payload().then_some(fragment);
                    (header.next_header(), header.slice().len())
                }
                IpNumber::ICMP | IpNumber::IPV6_ICMP | IpNumber::IGMP | IpNumber::VRRP => {
                    return Err(Unread::Control.into());
                }
                IpNumber::ENCAPSULATING_SECURITY_PAYLOAD => return Err(Unread::Ipsec.into()),
                IpNumber(number) => return Err(Unread::IpProtocol(number).into()),
            };
            self.next = next;
            self.headers += length;
            self.payload = self.payload.after(length).ok_or(Skip::Malformed)?;
        }
    }
}
