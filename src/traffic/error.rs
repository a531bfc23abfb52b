//! What can be wrong with a capture.

use std::{fmt, io};

use super::{HostAddress, Unread};

/// At this many connections, the smaller half is forgotten.
pub(super) const MAX_CONNECTIONS: usize = 120_000;

/// Why a capture gave nothing to work on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Reading or unpacking failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The input does not start as pcap or pcapng does.
    #[error("not a pcap or pcapng capture: {0}")]
    NotACapture(&'static str),
    /// The file breaks its format before its first frame.
    #[error("the capture is damaged: {0}")]
    Damaged(String),
    /// No payload was found, and frames of this link type could not be read.
    #[error(
        "unknown link type {0}; the known ones are Ethernet, Linux cooked, loopback, raw IP, PPP, \
         802.11, PKTAP, NFLOG and PFLOG"
    )]
    UnknownLinkType(u16),
    /// The capture has no UDP or TCP payload.
    #[error("no UDP or TCP payloads in {frames} frames{}", reasons(.warnings))]
    NoPayloads {
        /// How many frames it has.
        frames: u64,
        /// What was skipped.
        warnings: Vec<Warning>,
    },
    /// Nothing passes the [`Filter`](super::Filter).
    #[error("no payloads on {wanted}; the ports with payloads, busiest first, are {present}")]
    NoSuchPort {
        /// The filter, in words.
        wanted: String,
        /// The ports that are there.
        present: String,
    },
    /// The host that was named is not in the capture.
    #[error(
        "no payloads to or from {0}; name a host as the list of flows does, which has MAC \
         addresses only where hosts share an IP address"
    )]
    NoSuchHost(HostAddress),
    /// The payloads were to be read as ENet's, and too few are.
    #[error(
        "only {plain} of {all} payloads are plain ENet datagrams, and {compressed} have its flag \
         for compression; capture with no compressor, or record with the hook"
    )]
    NotEnet {
        /// The game's payloads.
        all: u64,
        /// Those that are rows of ENet's commands.
        plain: u64,
        /// Those that say that they are compressed.
        compressed: u64,
    },
}

fn reasons(warnings: &[Warning]) -> String {
    warnings.iter().map(|it| format!("; {it}")).collect()
}

/// Something that was left out of a capture that could otherwise be read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// The file ends early, after this many whole frames.
    CutFile(u64),
    /// The file breaks its format after this many frames, for this reason.
    Damaged(u64, String),
    /// This many packets were cut by a short snap length.
    CutPackets(u64),
    /// TCP streams have this many gaps, of this many bytes in all.
    Gaps(u64, u64),
    /// This many IP datagrams lack a fragment.
    MissingFragments(u64),
    /// This many packets were recorded before, by another driver or interface, or as an 802.11 retry.
    Duplicates(u64),
    /// This many frames have headers that are wrong or cut.
    Malformed(u64),
    /// This many 802.11 frames are encrypted.
    Encrypted(u64),
    /// This many frames have a link type that is not known, such as this one.
    UnknownLinkType(u64, u16),
    /// This many small connections, of this many bytes in all, are missing from the summary.
    Unlisted(u64, u64),
    /// This many packets have one address and port at both ends, and no two MAC addresses.
    SameEnds(u64),
    /// This many frames, a good part of all, held this.
    Skipped(u64, Unread),
    /// This many packets are on a second leg of a connection, past a relay, a proxy or NAT.
    Relayed(u64),
    /// This many of the game's packets repeat another, and may be copies. They are still read.
    Repeated(u64),
    /// This many of the game's packets are longer than a link carries. They are still read.
    Oversized(u64),
    /// This many WebSocket messages or segments could not be read.
    WebSocket(u64),
}

impl Warning {
    /// The warning for this count, unless that is zero.
    pub(super) fn of(count: u64, kind: impl FnOnce(u64) -> Self) -> Option<Self> {
        (count > 0).then(|| kind(count))
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |number: &u64, noun: &str| match number {
            1 => format!("1 {noun}"),
            _ => format!("{number} {noun}s"),
        };
        f.write_str(&match self {
            Self::CutFile(frames) => format!(
                "the file is cut short: dropped 1 truncated last record, kept {}",
                count(frames, "whole frame")
            ),
            Self::Damaged(frames, reason) => format!(
                "the file is damaged after {}, and the rest was not read: {reason}",
                count(frames, "whole frame")
            ),
            Self::CutPackets(packets) => format!(
                "a short snap length cut {}; such packets are counted, but not compressed \
                 (capture with `-s 0`)",
                count(packets, "packet")
            ),
            Self::Gaps(gaps, bytes) => format!(
                "{} in TCP streams: the capture misses {}",
                count(gaps, "gap"),
                count(bytes, "byte")
            ),
            Self::MissingFragments(datagrams) => format!("skipped {} with fragments missing", count(datagrams, "IP datagram")),
            Self::Duplicates(packets) => format!(
                "skipped {}, recorded twice by a second driver, interface, bridge or relay, or \
                 as an 802.11 retry",
                count(packets, "duplicate packet")
            ),
            Self::Malformed(frames) => format!(
                "skipped {} with headers that are malformed or cut by the snap length",
                count(frames, "frame")
            ),
            Self::Encrypted(frames) => {
                format!("skipped {}", count(frames, "encrypted 802.11 frame"))
            }
            Self::UnknownLinkType(frames, link_type) => format!("skipped {} of unknown link type {link_type}", count(frames, "frame")),
            Self::SameEnds(packets) => format!(
                "cannot tell the hosts of {} apart: both ends have the same address and port, and \
                 the frames lack two MAC addresses (capture on the interface itself, not on `any`)",
                count(packets, "packet")
            ),
            Self::Skipped(frames, kind) => format!("skipped {} of {kind}", count(frames, "frame")),
            Self::Relayed(packets) => format!(
                "skipped {}, seen again on the other side of a relay, a proxy or NAT (name that \
                 side's server to take it instead)",
                count(packets, "duplicate packet")
            ),
            Self::Repeated(packets) => format!(
                "kept {} with the bytes of one just before. Without IP ids, a game that sends \
                 twice cannot be told from a capture that records twice. In that case the figures \
                 are too good: capture on a single interface",
                count(packets, "packet")
            ),
            Self::Oversized(packets) => format!(
                "the game has {} of over 1,500 bytes in one piece. Unless the link has jumbo \
                 frames, offload (GRO, GSO) merged several into each, and the figures are not those \
                 of the real packets: capture again after `ethtool -K INTERFACE gro off gso off tso \
                 off lro off tx-udp-segmentation off`",
                count(packets, "packet")
            ),
            Self::WebSocket(unread) => format!(
                "skipped {} of WebSocket: each continues or refers to bytes that the capture \
                 lacks, or is over the memory limit (start capturing before the game connects)",
                count(unread, "message")
            ),
            Self::Unlisted(connections, bytes) => format!(
                "over the limit of {MAX_CONNECTIONS} connections: the smallest {connections}, with \
                 {} in all, are not listed",
                count(bytes, "byte")
            ),
        })
    }
}
