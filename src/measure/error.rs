//! Why there is no result.

use crate::codec::{self, Direction, Mode};
use crate::traffic;

/// Why a measurement gave no result. Captures are numbered from 0, in the order given.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A capture could not be read.
    #[error("{cause}")]
    Capture {
        /// Which one.
        capture: usize,
        /// Why not.
        cause: traffic::Error,
    },
    /// There is nothing to measure in this direction.
    #[error("no whole packets go {0} ({way})", way = match .0 {
        Direction::Down => "server to client",
        Direction::Up => "client to server",
    })]
    NoPackets(Direction),
    /// A capture to be scored holds the traffic of one that was trained on.
    #[error(
        "refusing to score traffic that was trained on, since the result would flatter; record \
         another session"
    )]
    TrainedOn {
        /// The capture to be scored.
        scored: usize,
        /// The training capture.
        trained: usize,
    },
    /// Two training captures hold the same traffic.
    #[error("refusing to train on the same traffic twice: its secrets would pass for protocol")]
    Repeated {
        /// The earlier one.
        first: usize,
        /// The later one.
        second: usize,
    },
    /// Training gave no model.
    #[error(transparent)]
    Train(#[from] codec::mix::TrainError),
    /// The settings make no sense.
    #[error("{0}")]
    Settings(&'static str),
    /// No contender has this mode, or one that can stand in for it.
    #[error("none of these codecs has a {0} mode")]
    NoCodec(Mode),
    /// A codec failed on input that it should take.
    #[error("{codec} failed in {mode} mode: {cause}")]
    Codec {
        /// Its name.
        codec: String,
        /// The mode that it ran in.
        mode: Mode,
        /// What it said.
        cause: codec::Error,
    },
    /// A packet did not survive the round trip.
    #[error("{codec} in {mode} mode decoded packet {packet} of a connection to different bytes")]
    Mismatch {
        /// The codec's name.
        codec: String,
        /// The mode that it ran in.
        mode: Mode,
        /// The packet's place in its connection, from 0.
        packet: usize,
    },
}
