/// A WebSocket message: the game's, or the frame that carries it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Message<'a> {
    /// Opcode 1.
    Text(&'a str),
    /// Opcode 2.
    Binary(&'a [u8]),
}

impl<'a> Message<'a> {
    /// Its payload.
    pub fn as_bytes(self) -> &'a [u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Binary(bytes) => bytes,
        }
    }

    /// Whether it is [`Message::Text`].
    pub fn is_text(self) -> bool {
        matches!(self, Self::Text(_))
    }
}

/// What a frame held.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Received<'a> {
    /// A message for the game, which came compressed.
    Decoded(Message<'a>),
    /// A message for the game, which came uncompressed. It may be a secret, so do not record it.
    Plain(Message<'a>),
    /// The server's greeting. Send this text back as it is, before any other frame.
    Greeting(String),
    /// The client's answer to the greeting. There is nothing to do.
    Answer,
}
