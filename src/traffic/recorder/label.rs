//! What a recording says of a message, besides its bytes.

pub use crate::common::Delivery as Channel;

impl Channel {
    /// A recording has it in IPv6's flow label, where 0 says nothing.
    pub(super) fn flow_label(self) -> u32 {
        u32::from_be_bytes(match self {
            Self::Unreliable => [0, 0, 1, 0],
            Self::UnreliableOrdered(number) => [0, 0, 2, number],
            Self::ReliableOrdered(number) => [0, 0, 3, number],
            Self::ReliableUnordered => [0, 0, 4, 0],
        })
    }

    pub(in crate::traffic) fn from_flow_label(label: u32) -> Option<Self> {
        match label.to_be_bytes() {
            [0, 0, 1, 0] => Some(Self::Unreliable),
            [0, 0, 2, number] => Some(Self::UnreliableOrdered(number)),
            [0, 0, 3, number] => Some(Self::ReliableOrdered(number)),
            [0, 0, 4, 0] => Some(Self::ReliableUnordered),
            _ => None,
        }
    }
}

/// Whose message it is, and how it travelled. A bare connection number converts into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Label {
    pub(super) connection: u64,
    pub(super) port: Option<u16>,
    pub(super) channel: Option<Channel>,
}

impl Label {
    /// Give each connection a number that no other in the file has.
    pub const fn new(connection: u64) -> Self {
        Self {
            connection,
            port: None,
            channel: None,
        }
    }

    /// The server's port, where one file holds several. The default is
    /// [the recorder's](super::Recorder::set_port).
    pub const fn port(mut self, port: u16) -> Self {
        self.port = Some(port);
        self
    }

    /// The message's channel. Without one it is measured as any datagram is.
    pub const fn channel(mut self, channel: Channel) -> Self {
        self.channel = Some(channel);
        self
    }
}

impl From<u64> for Label {
    fn from(connection: u64) -> Self {
        Self::new(connection)
    }
}
