//! How a message is to travel.

use std::time::Duration;

use crate::common::Delivery;

/// Whether a message meets the codec.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Handling {
    Compress,
    Raw,
    Secret,
}

/// A [`Delivery`] with the finer points. A bare `Delivery` converts into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct SendOptions {
    pub(crate) delivery: Delivery,
    pub(crate) priority: u8,
    pub(crate) lifetime: Option<Duration>,
    pub(crate) handling: Handling,
    pub(crate) key: Option<u64>,
    pub(crate) receipt: bool,
}

impl SendOptions {
    /// Priority 3, no lifetime, and compressed if the connection compresses.
    pub const fn new(delivery: Delivery) -> Self {
        Self {
            delivery,
            priority: 3,
            lifetime: None,
            handling: Handling::Compress,
            key: None,
            receipt: false,
        }
    }

    /// Resent until it is acknowledged or its lifetime ends.
    pub const fn semi_reliable(lifetime: Duration) -> Self {
        Self::new(Delivery::ReliableUnordered).lifetime(lifetime)
    }

    /// From 0 to 7; higher leaves first. On an ordered channel it lifts the messages before it.
    pub const fn priority(mut self, priority: u8) -> Self {
        self.priority = priority;
        self
    }

    /// After this long the message is neither sent nor resent. Not for reliable ordered messages.
    pub const fn lifetime(mut self, lifetime: Duration) -> Self {
        self.lifetime = Some(lifetime);
        self
    }

    /// Replaces the message with this key that has not left yet, if there is one. It takes that one's
    /// place in the queue, except on an ordered channel, and gives way to no other message. Only for
    /// unreliable messages.
    pub const fn key(mut self, key: u64) -> Self {
        self.key = Some(key);
        self
    }

    /// Asks for one [`Event::Receipt`](super::Event::Receipt), which says whether the message
    /// arrived. Only for unreliable messages of up to 64 KiB from a server, or 16 KiB from a client.
    pub const fn receipt(mut self) -> Self {
        self.receipt = true;
        self
    }

    /// Spares the codec a message that will not shrink.
    pub const fn uncompressed(mut self) -> Self {
        if matches!(self.handling, Handling::Compress) {
            self.handling = Handling::Raw;
        }
        self
    }

    /// Keeps the message out of the codec, its history and both ends' recordings, so that the
    /// sizes of datagrams say nothing of its content.
    pub const fn secret(mut self) -> Self {
        self.handling = Handling::Secret;
        self
    }

    pub(crate) fn is_secret(&self) -> bool {
        self.handling == Handling::Secret
    }
}

impl Default for SendOptions {
    fn default() -> Self {
        Self::new(Delivery::default())
    }
}

impl From<Delivery> for SendOptions {
    fn from(delivery: Delivery) -> Self {
        Self::new(delivery)
    }
}

/// Names a sent message: they count from 0 on each connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MessageId(pub u64);
