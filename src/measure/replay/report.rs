//! What a replay gives.

use serde::Serialize;

use crate::traffic::Histogram;
use crate::transport::CloseReason;
use crate::{net, transport};

/// Milliseconds from a message's recorded time to its delivery.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Latency {
    pub mean: f64,
    pub p50: f64,
    pub p99: f64,
    pub max: f64,
}

/// What a replay measured, both directions together.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Report {
    pub sent: u64,
    /// Messages that arrived as they were sent.
    pub delivered: u64,
    /// Messages that did not.
    pub lost: u64,
    /// Those of them that were reliable, and had no lifetime.
    pub lost_reliable: u64,
    /// Deliveries of something that was not sent, or not in that order, or not that often.
    pub corrupt: u64,
    /// The bytes of the messages sent.
    pub payload_bytes: u64,
    /// All UDP payload, with acknowledgements, the handshake and lost datagrams.
    pub wire_bytes: u64,
    pub datagrams: u64,
    /// Records sent again because they seemed lost.
    pub resends: u64,
    /// Records sent again ahead of need.
    pub repeats: u64,
    /// Of the delivered messages.
    pub latency_ms: Latency,
    /// Their distribution, in milliseconds.
    pub latencies: Histogram,
}

/// Why a replay gave no result.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Capture(#[from] crate::traffic::Error),
    #[error("the capture has no whole packets to or from its server")]
    Empty,
    #[error("the capture has more than {0}; replay a shorter stretch of it")]
    TooLarge(&'static str),
    /// A connection broke, or was never made.
    #[error("a connection failed: {0}")]
    Broken(CloseReason),
    /// A socket or an endpoint refused.
    #[error(transparent)]
    Net(#[from] net::Error),
}

impl From<transport::Error> for Error {
    fn from(error: transport::Error) -> Self {
        Self::Net(error.into())
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Net(error.into())
    }
}
