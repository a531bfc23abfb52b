//! Chooses between the two ways to code a stream, by the lengths of its packets.

use std::sync::Arc;

use super::profile::FastProfile;
use super::tokens::{TokenStream, unwatched};
use crate::codec::mix::cache::{COLD_AFTER, LastTurn};
use crate::codec::mix::history::MeanLength;
use crate::codec::mix::lz::{self, LengthClass, LzStream};
use crate::codec::mix::vectors::Vectors;
use crate::codec::output::capped;
use crate::codec::{Error, StreamDecoder, StreamEncoder};

/// How many long packets the window holds.
const REACH: usize = 96;

enum State {
    Tokens(Box<TokenStream>),
    Lz(Box<LzStream>),
}

/// Either end of a stream.
pub(in crate::codec::mix) struct FastStream {
    vectors: Vectors,
    profile: Arc<FastProfile>,
    state: State,
    class: LengthClass,
    lengths: MeanLength,
    last_turn: LastTurn,
}

impl FastStream {
    pub fn new(vectors: Vectors, profile: Arc<FastProfile>) -> Self {
        Self {
            vectors,
            profile,
            state: State::Tokens(Box::new(TokenStream::new())),
            class: LengthClass::default(),
            lengths: MeanLength::default(),
            last_turn: LastTurn::default(),
        }
    }

    /// Gets the tables ready for a packet of about this length.
    fn warm(&mut self, length: usize) {
        if self.last_turn.take() > COLD_AFTER {
            match &self.state {
                // A token usually covers two bytes or more.
                State::Tokens(tokens) => tokens.warm(length / 2),
                State::Lz(lz) => lz.warm(length),
            }
        }
    }

    fn note(&mut self, length: usize, decodes: bool) {
        self.lengths.add(length);
        let is_long = self.class.is_long_after(length);
        match self.state {
            State::Tokens(_) if is_long && !self.profile.format_1 => {
                self.state = State::Lz(Box::new(LzStream::new(decodes)));
            }
            State::Lz(_) if !is_long => {
                self.state = State::Tokens(Box::new(TokenStream::new()));
            }
            _ => {}
        }
    }
}

impl StreamEncoder for FastStream {
    fn encode(&mut self, packet: &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
        Error::check_length(packet)?;
        self.warm(packet.len());
        let reach = lz::reach(self.lengths, REACH);
        match &mut self.state {
            State::Tokens(tokens) => {
                tokens.encode(self.vectors, &self.profile, packet, out, unwatched)
            }
            State::Lz(lz) => lz.encode(packet, reach, out),
        }
        self.note(packet.len(), false);
        Ok(())
    }
}

impl StreamDecoder for FastStream {
    fn decode(&mut self, input: &[u8], out: &mut [u8]) -> Result<usize, Error> {
        self.warm(2 * input.len());
        let (reach, out) = (lz::reach(self.lengths, REACH), capped(out));
        let length = match &mut self.state {
            State::Tokens(tokens) => tokens.decode(self.vectors, &self.profile, input, out),
            State::Lz(lz) => lz.decode(input, reach, out),
        }?;
        self.note(length, true);
        Ok(length)
    }
}
