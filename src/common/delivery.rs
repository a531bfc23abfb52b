//! How a game sends a message, which both the transport and a recording say.

/// What is promised of a message. Channels count from 0, up to `Config::channels`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Delivery {
    /// It may be lost, or arrive out of order. If the path cannot take it, it gives way to newer ones.
    #[default]
    Unreliable,
    /// The same, and dropped if a later one of this channel has arrived first.
    UnreliableOrdered(u8),
    /// Arrives exactly once, after all earlier ones of this channel.
    ReliableOrdered(u8),
    /// Arrives exactly once, in any order. With a lifetime it is semi-reliable: at most once.
    ReliableUnordered,
}

impl Delivery {
    /// Whether the message is resent until it is acknowledged.
    pub fn is_reliable(self) -> bool {
        matches!(self, Self::ReliableOrdered(_) | Self::ReliableUnordered)
    }
}
