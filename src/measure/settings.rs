//! How to measure.

use std::time::Duration;

use crate::codec::Mode;

/// The mode, and the path that packets take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// With `acked`, every codec that has `datagram` also runs in that.
    pub mode: Mode,
    /// The share of packets, and of acks, that are lost: from 0 to 1. A `stream` loses nothing.
    pub loss: f64,
    /// An ack reaches the encoder this long after its packet's recorded time.
    pub rtt: Duration,
    /// Decides which packets and acks are lost.
    pub seed: u64,
}

impl Settings {
    /// A path of 100 ms that loses nothing.
    pub fn new(mode: Mode) -> Self {
        Self {
            mode,
            loss: 0.0,
            rtt: Duration::from_millis(100),
            seed: 0,
        }
    }

    /// A stream's channel resends until everything has arrived.
    pub(super) fn loss_in(&self, mode: Mode) -> f64 {
        if mode == Mode::Stream { 0.0 } else { self.loss }
    }
}
