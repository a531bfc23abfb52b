//! Lets a [`Recorder`] be the [`Tap`] of an endpoint.

use std::time::Duration;

use crate::codec::Direction;
use crate::traffic::{Label, Recorder};
use crate::transport::{Delivery, PeerId, Tap};

/// Peers are numbered per endpoint, so give each endpoint a recorder of its own.
impl Tap for Recorder {
    fn message(&self, peer: PeerId, way: Direction, _: Duration, delivery: Delivery, data: &[u8]) {
        self.record(Label::new(peer.number()).channel(delivery), way, data);
    }

    fn server_port(&self, port: u16) {
        self.set_port(port);
    }
}
