//! The binary frames of one direction, once it is compressed.
//!
//! A short message shrinks to a few bytes, so the usual frame has no header: it is what the encoder
//! wrote. Five first bytes are set aside for the other cases.

use super::{Message, Received, SessionError};
use crate::codec::{Direction, Error, MAX_PACKET, StreamDecoder, StreamEncoder};
use crate::common::{Cursor, put_sized};

/// A binary message follows as it is.
const PLAIN: u8 = 0xf7;
/// What the encoder wrote follows.
const CODED: u8 = 0xf8;
/// The same behind its length, and then padding.
const PADDED: u8 = 0xfa;
/// Added to those two for a text message.
const TEXT: u8 = 1;
const LAST_HEADER: u8 = PADDED | TEXT;

/// What a frame is taken to cost beside its payload: a client's header and mask.
const FRAME_OVERHEAD: usize = 6;

/// Decoding takes time for each byte that comes out, so these bound what a peer can ask for.
#[derive(Clone, Copy)]
struct Limits {
    /// A longer message is not compressed.
    longest: usize,
    /// A message is at most this many times as long as its frame.
    expansion: usize,
}

impl Limits {
    fn of(direction: Direction) -> Self {
        let (longest, expansion) = match direction {
            Direction::Down => (MAX_PACKET, 256),
            Direction::Up => (64 << 10, 32),
        };
        Self { longest, expansion }
    }

    fn shortest_frame(self, message: usize) -> usize {
        (message.div_ceil(self.expansion)).saturating_sub(FRAME_OVERHEAD)
    }

    fn longest_message(self, frame: usize) -> usize {
        ((frame + FRAME_OVERHEAD).saturating_mul(self.expansion)).min(self.longest)
    }
}

pub(super) struct Writer {
    encoder: Box<dyn StreamEncoder>,
    limits: Limits,
    /// The kind of the last compressed message.
    is_text: bool,
}

impl Writer {
    pub fn new(encoder: Box<dyn StreamEncoder>, direction: Direction) -> Self {
        Self {
            encoder,
            limits: Limits::of(direction),
            is_text: false,
        }
    }

    pub fn plain<'a>(message: Message<'a>, buffer: &'a mut Vec<u8>) -> Message<'a> {
        let Message::Binary(bytes) = message else {
            return message;
        };
        buffer.clear();
        buffer.push(PLAIN);
        buffer.extend_from_slice(bytes);
        Message::Binary(buffer)
    }

    pub fn write<'a>(
        &mut self,
        message: Message<'a>,
        buffer: &'a mut Vec<u8>,
    ) -> Result<Message<'a>, Error> {
        let (bytes, is_text) = (message.as_bytes(), message.is_text());
        if bytes.len() > self.limits.longest {
            return Ok(Self::plain(message, buffer));
        }
        buffer.clear();
        self.encoder.encode(bytes, buffer)?;
        let shortest = self.limits.shortest_frame(bytes.len());
        let kind = if is_text { TEXT } else { 0 };
        if buffer.len() < shortest {
            let coded = buffer.split_off(0);
            buffer.push(PADDED | kind);
            put_sized(buffer, &coded);
            buffer.resize(buffer.len().max(shortest), 0);
        } else if is_text != self.is_text || matches!(buffer.first(), Some(PLAIN..=LAST_HEADER)) {
            buffer.insert(0, CODED | kind);
        }
        self.is_text = is_text;
        Ok(Message::Binary(buffer))
    }
}

pub(super) struct Reader {
    decoder: Box<dyn StreamDecoder>,
    limits: Limits,
    /// The kind of the last compressed message.
    is_text: bool,
}

impl Reader {
    pub fn new(decoder: Box<dyn StreamDecoder>, direction: Direction) -> Self {
        Self {
            decoder,
            limits: Limits::of(direction),
            is_text: false,
        }
    }

    pub fn read<'a>(
        &mut self,
        frame: &'a [u8],
        max_message: usize,
        buffer: &'a mut Vec<u8>,
    ) -> Result<Received<'a>, SessionError> {
        let coded = match *frame {
            [PLAIN, ref message @ ..] => return Ok(Received::Plain(Message::Binary(message))),
            [header @ CODED..=LAST_HEADER, ref rest @ ..] => {
                self.is_text = header & TEXT != 0;
                match header & !TEXT {
                    CODED => rest,
                    _ => (Cursor(rest).sized())
                        .or(Err(SessionError::Malformed("it is cut short")))?,
                }
            }
            _ => frame,
        };
        let cap = self.limits.longest_message(frame.len()).min(max_message);
        if buffer.len() < cap {
            buffer.resize(cap, 0);
        }
        let length = match self.decoder.decode(coded, &mut buffer[..cap]) {
            Err(Error::OverCap(_)) => return Err(SessionError::TooLong(cap)),
            decoded => decoded?,
        };
        let bytes = &buffer[..length];
        Ok(Received::Decoded(match self.is_text {
            true => Message::Text(str::from_utf8(bytes).or(Err(SessionError::NotUtf8))?),
            false => Message::Binary(bytes),
        }))
    }
}
