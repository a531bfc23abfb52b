//! The values that a game and its endpoint pass to each other.

mod close;
mod error;
mod event;
mod history;
pub(super) mod keys;
pub(super) mod message;
mod payload;
mod peer;
mod stats;

pub use crate::common::Delivery;
pub use close::{CloseReason, Closed, Farewell};
pub use error::Error;
pub use event::Event;
pub use history::History;
pub use keys::{Identity, PublicKey, SecretKey, Server, SharedSecret, Trust};
pub use message::{MessageId, SendOptions};
pub use payload::Payload;
pub use peer::{PeerId, PeerInfo, Route};
pub use stats::{
    Closes, CodecBytes, Drops, EndpointStats, Handshakes, Queues, Recovery, Stats, Traffic,
};

/// The version of the protocol that this library speaks.
pub const VERSION: u8 = 3;
