//! Messages that are too long for one record.
//!
//! Such a message becomes a run of bytes, which is cut into fragments anywhere: its length and
//! whether it is secret, then pieces of up to 16 KiB, each with its length and whether it is
//! compressed.

use super::fifo::Fifo;
use super::packer::{Packer, Sending};
use super::queue::Waiting;
use super::unpacker::{Receiving, Rejection, Unpacker};
use crate::transport::api::message::Handling;
use crate::transport::compression::{Backlog, MAX_COMPRESSED_PIECE};
use crate::transport::wire::{Cursor, Form, Lane, put_varint};

/// Cuts one message, compressing each piece only when its turn comes.
pub(super) struct Cutter {
    pub staged: Fifo,
    /// How much of the message has been staged.
    consumed: usize,
    started: bool,
}

impl Cutter {
    /// `compressed` is the whole message, if a codec has already seen it.
    #[inline(never)]
    pub fn new(message: &Waiting, compressed: Option<&[u8]>) -> Box<Self> {
        let mut cutter = Box::new(Self {
            staged: Fifo::default(),
            consumed: 0,
            started: false,
        });
        cutter.stage_length(message.length, message.handling == Handling::Secret);
        if let Some(piece) = compressed {
            cutter.stage(message.length, piece, true);
        }
        cutter
    }

    fn stage_length(&mut self, length: usize, flag: bool) {
        let mut varint = Vec::new();
        put_varint(&mut varint, (length as u64) << 1 | u64::from(flag));
        self.staged.push(&varint);
    }

    /// Adds a piece that stands for `raw_length` bytes of the message.
    fn stage(&mut self, raw_length: usize, piece: &[u8], compressed: bool) {
        self.stage_length(piece.len(), compressed);
        self.staged.push(piece);
        self.consumed += raw_length;
    }

    /// Stages enough for the next fragment, and gives its form and length.
    pub fn prepare(
        &mut self,
        packer: &mut Packer,
        sending: &mut Sending,
        lane: Lane,
        backlog: &mut Backlog,
        handling: Handling,
        data: &[u8],
    ) -> (Form, usize) {
        while self.staged.len() < packer.max_payload && self.consumed < data.len() {
            // Out of time for coding, no more goes raw than keeps the path busy.
            let longest = match packer.compressor.is_none() || sending.turn.is_open() {
                true => packer.longest_piece(sending),
                false => packer.max_payload,
            };
            let piece = &data[self.consumed..data.len().min(self.consumed + longest)];
            let compressed = packer.compress_piece(sending, lane, backlog, handling, piece);
            let staged = if compressed {
                &sending.scratch[..]
            } else {
                piece
            };
            self.stage(piece.len(), staged, compressed);
        }
        let length = self.staged.len().min(packer.max_payload);
        let form = match std::mem::replace(&mut self.started, true) {
            false => Form::First,
            true if self.consumed == data.len() && length == self.staged.len() => Form::Last,
            true => Form::Middle,
        };
        (form, length)
    }
}

/// Joins one message. It grows with what arrives, not with what the sender declares.
pub(super) struct Reassembly {
    pub declared: usize,
    pub secret: bool,
    /// The start of a piece whose end has not come.
    partial: Vec<u8>,
    message: Vec<u8>,
}

impl Reassembly {
    /// Reads the start of a first fragment.
    pub fn begin(fragment: &mut Cursor) -> Result<Self, Rejection> {
        let header = fragment.length().map_err(|_| Rejection::BAD_FRAGMENTS)?;
        Ok(Self {
            declared: header >> 1,
            secret: header & 1 == 1,
            partial: Vec::new(),
            message: Vec::new(),
        })
    }

    pub fn held(&self) -> usize {
        self.partial.len() + self.message.len()
    }

    /// Adds a fragment. Says whether there was time to decode all that is complete; if not, call it
    /// again with an empty one.
    pub fn extend(
        &mut self,
        unpacker: &mut Unpacker,
        receiving: &mut Receiving,
        lane: Lane,
        fragment: &[u8],
    ) -> Result<bool, Rejection> {
        let context = unpacker.context(lane);
        self.partial.extend_from_slice(fragment);
        let (mut rest, mut used, mut finished) = (Cursor(&self.partial), 0, true);
        while let Some((piece, compressed)) = next_piece(&mut rest)? {
            let piece = match compressed {
                true if !unpacker.may_decode(receiving, piece.len()) => {
                    finished = false;
                    break;
                }
                true => {
                    let length = unpacker.decode(receiving, lane, context, piece);
                    &receiving.scratch[..length.ok_or(Rejection::UNDECODABLE)?]
                }
                false => piece,
            };
            if piece.is_empty() || self.message.len() + piece.len() > self.declared {
                return Err(Rejection::BAD_FRAGMENTS);
            }
            self.message.extend_from_slice(piece);
            used = self.partial.len() - rest.0.len();
        }
        self.partial.drain(..used);
        Ok(finished)
    }

    pub fn finish(self) -> Result<Vec<u8>, Rejection> {
        let complete = self.partial.is_empty() && self.message.len() == self.declared;
        complete
            .then_some(self.message)
            .ok_or(Rejection::BAD_FRAGMENTS)
    }
}

/// Takes a piece and whether it is compressed, if all of it is there.
fn next_piece<'a>(rest: &mut Cursor<'a>) -> Result<Option<(&'a [u8], bool)>, Rejection> {
    let mut cursor = *rest;
    let header = match cursor.length() {
        Ok(header) if header >> 1 <= MAX_COMPRESSED_PIECE => header,
        Err(_) if rest.0.len() < 8 => return Ok(None),
        _ => return Err(Rejection::BAD_FRAGMENTS),
    };
    let piece = cursor.take(header >> 1).ok();
    if piece.is_some() {
        *rest = cursor;
    }
    Ok(piece.map(|piece| (piece, header & 1 == 1)))
}
