//! What to analyse, and how.

use std::num::NonZeroU64;
use std::time::Duration;

use crate::common::named;
use crate::traffic::{HostAddress, Packet};

/// How to analyse. The defaults are the paper's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    /// Packets in a window. Default: 2,000.
    pub window: NonZeroU64,
    /// Flows with fewer packets are left out. Default: 200, or 0 if that would leave none.
    pub min_packets: Option<u64>,
    /// What a length covers. Default: the IP datagram.
    pub layer: Layer,
    /// Gaps are rounded to the nearest multiple of this. Default: 1 ms.
    pub gap_step: Duration,
    /// Whose traffic to aggregate. Default: that of the capture's server.
    pub host: Option<HostAddress>,
    /// Whether to leave out the flows that the host has no part in. Default: no.
    pub only_host: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            window: const { NonZeroU64::new(2000).unwrap() },
            min_packets: None,
            layer: Layer::Ip,
            gap_step: Duration::from_millis(1),
            host: None,
            only_host: false,
        }
    }
}

named! {
    /// What a packet's length covers.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum Layer {
        /// The UDP or TCP payload.
        Payload = "payload",
        /// That and the IP and UDP or TCP headers.
        Ip = "ip",
        /// Those and the link's header, without padding or a check sequence.
        Frame = "frame",
    }
}

impl Layer {
    pub(super) fn length(self, packet: &Packet<'_>) -> usize {
        match self {
            Self::Payload => packet.length,
            Self::Ip => packet.length + packet.headers,
            Self::Frame => packet.length + packet.headers + packet.link_header,
        }
    }
}
