//! OPEN, its answer, and the greetings inside them.

use super::cursor::put_sized;
use super::{Cursor, Header, Malformed, Type};

/// The version of the protocol that this library speaks.
pub const VERSION: u8 = 1;
/// The longest login token, in bytes.
pub const MAX_TOKEN: usize = 960;
/// OPEN is padded to this many bytes, which no answer exceeds.
pub(crate) const MIN_OPEN: usize = 160;
/// How many codecs a client may offer for each direction.
pub(crate) const MAX_OFFERS: usize = 8;
const NO_CODEC: u8 = 0xff;

/// Random bytes that tie answers to one attempt to connect.
pub(crate) type Attempt = [u8; 8];
pub(crate) type Cookie = [u8; 16];
/// Names a codec together with its model.
pub(crate) type CodecId = [u8; 8];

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
        let sealing = match (cursor.byte()?, cursor.array()?) {
            (0, [0, 0, 0, 0]) => Sealing::Plain,
            (1, hint) => Sealing::NamedKey(hint),
            (2, [0, 0, 0, 0]) => Sealing::AnyKey,
            _ => return Err(Malformed("its sealing is reserved")),
        };
        Ok(Self {
            attempt,
            sealing,
            cookie: cursor.array()?,
            handshake: cursor.rest(),
        })
    }

    /// The datagram up to the cookie, which the handshake authenticates.
    pub fn prologue(attempt: Attempt, sealing: Sealing) -> Vec<u8> {
        let (mode, hint) = match sealing {
            Sealing::Plain => (0, [0; 4]),
            Sealing::NamedKey(hint) => (1, hint),
            Sealing::AnyKey => (2, [0; 4]),
        };
        let header = Header::control(Type::Open, false).bytes();
        [&header[..], &[VERSION], &attempt, &[mode], &hint].concat()
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        out.extend(Self::prologue(self.attempt, self.sealing));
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
            _ => return Err(Malformed("its status is reserved")),
        };
        Ok(Self { attempt, status })
    }

    pub fn bytes(&self) -> Vec<u8> {
        let (status, body): (u8, &[u8]) = match &self.status {
            Status::Welcome(handshake) => (0, handshake),
            Status::Cookie(cookie) => (1, cookie),
            Status::Version(_) => (2, &[]),
            Status::WrongKey => (3, &[]),
            Status::WrongSealing => (4, &[]),
            Status::Unavailable => (5, &[]),
        };
        let header = Header::control(Type::Open, true).bytes();
        [&header[..], &[VERSION], &self.attempt, &[status], body].concat()
    }
}

/// What one end accepts, and how it sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Terms {
    pub first_number: u32,
    pub max_datagram: u16,
    pub channels: u8,
    pub ack_delay_ms: u16,
    pub max_message: u32,
    pub receive_budget: u32,
    pub window: u32,
    pub decompression_rate: u32,
}

impl Terms {
    pub const MIN_DATAGRAM: u16 = 512;
    pub const MAX_CHANNELS: u8 = 64;

    fn read(cursor: &mut Cursor) -> Result<Self, Malformed> {
        let terms = Self {
            first_number: cursor.u32()?,
            max_datagram: cursor.u16()?,
            channels: cursor.byte()?,
            ack_delay_ms: cursor.u16()?,
            max_message: cursor.u32()?,
            receive_budget: cursor.u32()?,
            window: cursor.u32()?,
            decompression_rate: cursor.u32()?,
        };
        let valid = terms.max_datagram >= Self::MIN_DATAGRAM
            && (1..=Self::MAX_CHANNELS).contains(&terms.channels)
            && terms.window > 0
            && terms.decompression_rate > 0;
        valid
            .then_some(terms)
            .ok_or(Malformed("a term is out of range"))
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.extend(self.first_number.to_be_bytes());
        out.extend(self.max_datagram.to_be_bytes());
        out.push(self.channels);
        out.extend(self.ack_delay_ms.to_be_bytes());
        for term in [
            self.max_message,
            self.receive_budget,
            self.window,
            self.decompression_rate,
        ] {
            out.extend(term.to_be_bytes());
        }
    }
}

/// The client's greeting. Bytes after it are for extensions, and zeros are padding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Hello<'a> {
    pub terms: Terms,
    /// Down, then up; the favourite first.
    pub offers: [Vec<CodecId>; 2],
    pub token: &'a [u8],
}

impl<'a> Hello<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self, Malformed> {
        let mut cursor = Cursor(bytes);
        let terms = Terms::read(&mut cursor)?;
        let mut offers = || match usize::from(cursor.byte()?) {
            count @ ..=MAX_OFFERS => (0..count).map(|_| cursor.array()).collect(),
            _ => Err(Malformed("it offers too many codecs")),
        };
        let offers = [offers()?, offers()?];
        match cursor.sized()? {
            token if token.len() <= MAX_TOKEN => Ok(Self {
                terms,
                offers,
                token,
            }),
            _ => Err(Malformed("its token is too long")),
        }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.terms.write(&mut out);
        for offers in &self.offers {
            out.push(offers.len() as u8);
            out.extend(offers.as_flattened());
        }
        put_sized(&mut out, self.token);
        out
    }
}

/// The server's greeting. Bytes after it are for extensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Welcome {
    pub terms: Terms,
    pub connection_id: [u8; 4],
    /// The client need not wait for the game's verdict.
    pub admitted: bool,
    /// Down, then up: the chosen offer's index.
    pub choices: [Option<u8>; 2],
}

impl Welcome {
    pub fn read(bytes: &[u8]) -> Result<Self, Malformed> {
        let mut cursor = Cursor(bytes);
        Ok(Self {
            terms: Terms::read(&mut cursor)?,
            connection_id: cursor.array()?,
            admitted: cursor.byte()? != 0,
            choices: cursor
                .array()?
                .map(|choice| (choice != NO_CODEC).then_some(choice)),
        })
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.terms.write(&mut out);
        out.extend(self.connection_id);
        out.push(self.admitted.into());
        out.extend(self.choices.map(|choice| choice.unwrap_or(NO_CODEC)));
        out
    }
}
