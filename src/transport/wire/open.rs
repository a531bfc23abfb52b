//! OPEN and its answer.

use super::{Cursor, Header, Malformed, Type};
use crate::transport::VERSION;

/// In every version, OPEN has at least this many bytes.
pub(crate) const MIN_OPEN: usize = 160;
/// In this one it is padded to this many, which no answer exceeds.
pub(crate) const PADDED_OPEN: usize = 368;
/// In the sealing byte: the client holds a shared secret.
const SHARED: u8 = 0x80;

/// Random bytes that tie answers to one attempt to connect.
pub(crate) type Attempt = [u8; 8];
pub(crate) type Cookie = [u8; 16];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sealing {
    Plain,
    /// The client knows the server's key, which starts with these bytes.
    NamedKey([u8; 4]),
    AnyKey,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Open<'a> {
    pub attempt: Attempt,
    pub sealing: Sealing,
    /// The handshake mixes in a shared secret.
    pub shared: bool,
    pub cookie: Cookie,
    pub handshake: &'a [u8],
}

impl<'a> Open<'a> {
    /// The bytes before the handshake message, with the header.
    pub const OVERHEAD: usize = 32;

    /// The version and the attempt, which every version starts with.
    pub fn read_invariant(cursor: &mut Cursor) -> Result<(u8, Attempt), Malformed> {
        Ok((cursor.byte()?, cursor.array()?))
    }

    /// Reads what follows the invariant part.
    pub fn read(attempt: Attempt, mut cursor: Cursor<'a>) -> Result<Self, Malformed> {
        let mode = cursor.byte()?;
        let shared = mode & SHARED != 0;
        let sealing = match (mode & !SHARED, cursor.array()?) {
            (0, [0, 0, 0, 0]) if !shared => Sealing::Plain,
            (1, hint) => Sealing::NamedKey(hint),
            (2, [0, 0, 0, 0]) => Sealing::AnyKey,
            _ => return Err(Malformed("its sealing is reserved")),
        };
        Ok(Self {
            attempt,
            sealing,
            shared,
            cookie: cursor.array()?,
            handshake: cursor.rest(),
        })
    }

    /// The datagram up to the cookie, which the handshake authenticates.
    pub fn prologue(attempt: Attempt, sealing: Sealing, shared: bool) -> Vec<u8> {
        let (mode, hint) = match sealing {
            Sealing::Plain => (0, [0; 4]),
            Sealing::NamedKey(hint) => (1, hint),
            Sealing::AnyKey => (2, [0; 4]),
        };
        let mode = mode | (u8::from(shared) * SHARED);
        let header = Header::control(Type::Open, false).bytes();
        [&header[..], &[VERSION], &attempt, &[mode], &hint].concat()
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        out.extend(Self::prologue(self.attempt, self.sealing, self.shared));
        out.extend_from_slice(&self.cookie);
        out.extend_from_slice(self.handshake);
    }
}

/// What the server makes of an OPEN. Only a welcome is authenticated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status<'a> {
    Welcome(&'a [u8]),
    Cookie(Cookie),
    Version(u8),
    WrongKey,
    WrongSealing,
    Unavailable,
    WrongSecret,
    BadTicket,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Answer<'a> {
    pub attempt: Attempt,
    pub status: Status<'a>,
}

impl<'a> Answer<'a> {
    pub fn read(mut cursor: Cursor<'a>) -> Result<Self, Malformed> {
        let (version, attempt) = Open::read_invariant(&mut cursor)?;
        if version != VERSION {
            return Ok(Self {
                attempt,
                status: Status::Version(version),
            });
        }
        let status = match cursor.byte()? {
            0 => Status::Welcome(cursor.rest()),
            1 => Status::Cookie(cursor.array()?),
            2 => Status::Version(version),
            3 => Status::WrongKey,
            4 => Status::WrongSealing,
            5 => Status::Unavailable,
            6 => Status::WrongSecret,
            7 => Status::BadTicket,
            _ => return Err(Malformed("its status is reserved")),
        };
        Ok(Self { attempt, status })
    }
}

impl Status<'_> {
    /// The datagram that answers this attempt.
    pub fn answer(&self, attempt: Attempt) -> Vec<u8> {
        let (status, body): (u8, &[u8]) = match self {
            Status::Welcome(handshake) => (0, handshake),
            Status::Cookie(cookie) => (1, cookie),
            Status::Version(_) => (2, &[]),
            Status::WrongKey => (3, &[]),
            Status::WrongSealing => (4, &[]),
            Status::Unavailable => (5, &[]),
            Status::WrongSecret => (6, &[]),
            Status::BadTicket => (7, &[]),
        };
        let header = Header::control(Type::Open, true).bytes();
        [&header[..], &[VERSION], &attempt, &[status], body].concat()
    }
}
