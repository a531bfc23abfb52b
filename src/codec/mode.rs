//! What a codec may draw on, and which way its packets go.

use crate::common::named;

named! {
    /// What a codec may draw on, besides the packet itself.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
    pub enum Mode {
        /// Every earlier packet. For TCP and reliable ordered channels.
        Stream = "stream",
        /// Only a trained model or dictionary. For any lossy path, with no feedback.
        Datagram = "datagram",
        /// Also the packets that the peer is known to hold. For unreliable channels with acks.
        Acked = "acked",
    }
}

named! {
    /// Which way a packet travels.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
    pub enum Direction {
        /// Server to client.
        Down = "down",
        /// Client to server.
        Up = "up",
    }
}

impl Direction {
    /// The other direction.
    #[must_use]
    pub fn reversed(self) -> Self {
        match self {
            Self::Down => Self::Up,
            Self::Up => Self::Down,
        }
    }
}
