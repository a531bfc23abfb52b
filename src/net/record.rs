//! Lets a [`Recorder`] be the [`Tap`] of an endpoint.

use std::time::Duration;

use crate::codec::Direction;
use crate::traffic::Recorder;
use crate::transport::{Delivery, PeerId, Tap};

/// Peers are numbered per endpoint, so give each endpoint a recorder of its own.
impl Tap for Recorder {
    fn message(&self, peer: PeerId, direction: Direction, _: Duration, _: Delivery, data: &[u8]) {
        self.record(peer.number(), direction, data);
    }
}
