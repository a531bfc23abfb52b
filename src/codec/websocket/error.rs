use std::fmt;

use crate::codec::Error;

/// Why a session cannot go on. Close its socket with [`close_code`](Self::close_code).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SessionError {
    /// The codec refused.
    Codec(Error),
    /// No session wrote this.
    Malformed(&'static str),
    /// A text message decoded to bytes that are not UTF-8.
    NotUtf8,
    /// A message is longer than this limit.
    TooLong(usize),
}

impl SessionError {
    /// The status that RFC 6455 has for it.
    pub fn close_code(&self) -> u16 {
        match self {
            Self::Codec(_) | Self::Malformed(_) => 1002,
            Self::NotUtf8 => 1007,
            Self::TooLong(_) => 1009,
        }
    }
}

impl fmt::Display for SessionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Codec(error) => error.fmt(f),
            Self::Malformed(cause) => write!(f, "malformed frame: {cause}"),
            Self::NotUtf8 => f.write_str("a text message is not UTF-8"),
            Self::TooLong(limit) => write!(f, "a message is over the limit of {limit} bytes"),
        }
    }
}

impl std::error::Error for SessionError {}

impl From<Error> for SessionError {
    fn from(error: Error) -> Self {
        Self::Codec(error)
    }
}
