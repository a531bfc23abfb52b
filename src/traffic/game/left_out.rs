//! What a capture holds besides the game.

use std::collections::BTreeMap;

use crate::traffic::summary::Connection;
use crate::traffic::{Ports, Protocol, Reason};

/// The connections of one protocol that were left out for one reason.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "measure", derive(serde::Serialize))]
pub struct LeftOut {
    /// Why.
    pub reason: Reason,
    /// UDP or TCP.
    pub protocol: Protocol,
    /// The ports of their servers.
    pub ports: Ports,
    /// Their payloads, both ways.
    pub packets: u64,
    /// The bytes of those.
    pub bytes: u64,
}

/// Sums connections, each with its reason and its server's port. The likeliest games come first.
pub(super) fn sum<'a>(
    connections: impl Iterator<Item = (&'a Connection, Reason, u16)>,
) -> Vec<LeftOut> {
    let mut sums = BTreeMap::<_, (Vec<u16>, u64, u64)>::new();
    for (connection, reason, port) in connections {
        let (ports, packets, bytes) = sums.entry((reason, connection.protocol)).or_default();
        ports.push(port);
        *packets += connection.packets();
        *bytes += connection.bytes();
    }
    let left_out = |((reason, protocol), (ports, packets, bytes))| LeftOut {
        reason,
        protocol,
        ports: Ports::from_iter::<Vec<_>>(ports),
        packets,
        bytes,
    };
    sums.into_iter().map(left_out).collect()
}
