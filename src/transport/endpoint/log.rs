//! Events for `tracing`, at a rate that a flood cannot raise.

use std::net::SocketAddr;

use crate::transport::time::{RateLimit, Time};
use crate::transport::{CloseReason, Closed, PeerId, PeerInfo};

/// Counts what it holds back.
struct Throttle {
    limit: RateLimit,
    suppressed: u64,
}

impl Throttle {
    fn new(per_second: u64, burst: u64) -> Self {
        Self {
            limit: RateLimit::new(per_second, burst),
            suppressed: 0,
        }
    }

    /// If an event may pass, the number of those before it that did not.
    fn pass(&mut self, now: Time) -> Option<u64> {
        if self.limit.take(now) {
            return Some(std::mem::take(&mut self.suppressed));
        }
        self.suppressed += 1;
        None
    }
}

/// Drops have their own limit, so that they cannot crowd out connections.
pub(super) struct Log {
    connections: Throttle,
    drops: Throttle,
}

impl Log {
    pub fn new() -> Self {
        Self {
            connections: Throttle::new(50, 200),
            drops: Throttle::new(1, 10),
        }
    }

    pub fn connected(&mut self, now: Time, peer: PeerId, info: &PeerInfo) {
        let Some(suppressed) = self.connections.pass(now) else {
            return;
        };
        let (peer, address) = (peer.number(), info.address);
        let (down, up) = (info.down.as_deref(), info.up.as_deref());
        if info.fell_back {
            tracing::warn!(target: "pgtp", peer, %address, down, up, suppressed, "connected, but the peer lacks our codec or model");
        } else if info.history_refused {
            tracing::warn!(target: "pgtp", peer, %address, down, up, suppressed, "connected, but the peer did not ask for the same history");
        } else {
            tracing::info!(target: "pgtp", peer, %address, down, up, suppressed, "connected");
        }
    }

    pub fn closed(&mut self, now: Time, peer: PeerId, address: SocketAddr, closed: &Closed) {
        let Some(suppressed) = self.connections.pass(now) else {
            return;
        };
        let (peer, reason, unacknowledged) =
            (peer.number(), &closed.reason, closed.unacknowledged.len());
        if matches!(
            reason,
            CloseReason::Local | CloseReason::Peer(_) | CloseReason::HandedOff
        ) {
            tracing::info!(target: "pgtp", peer, %address, %reason, unacknowledged, suppressed, "closed");
        } else {
            tracing::warn!(target: "pgtp", peer, %address, %reason, unacknowledged, suppressed, "closed");
        }
    }

    pub fn dropped(&mut self, now: Time, address: SocketAddr, reason: &dyn std::fmt::Display) {
        if let Some(suppressed) = self.drops.pass(now) {
            tracing::debug!(target: "pgtp", %address, %reason, suppressed, "dropped a datagram");
        }
    }
}
