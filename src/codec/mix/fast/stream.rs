//! Chooses between the two ways to code a stream, by the lengths of its packets.

use std::sync::Arc;

use super::lz::LzStream;
use super::profile::FastProfile;
use super::tokens::{TokenStream, unwatched};
use crate::codec::mix::history::MeanLength;
use crate::codec::mix::vectors::Vectors;
use crate::codec::output::capped;
use crate::codec::{Error, StreamDecoder, StreamEncoder};

/// Packets count as long from this mean length, and as short again below that.
const LONG: u32 = 96;
const SHORT: u32 = 56;
/// No packet counts as longer than this there, so that a burst changes little.
const LONGEST_COUNTED: usize = 192;

enum State {
    Tokens(Box<TokenStream>),
    Lz(Box<LzStream>),
}

/// Either end of a stream.
pub(in crate::codec::mix) struct FastStream {
    vectors: Vectors,
    profile: Arc<FastProfile>,
    state: State,
    counted: MeanLength,
    lengths: MeanLength,
}

impl FastStream {
    pub fn new(vectors: Vectors, profile: Arc<FastProfile>) -> Self {
        Self {
            vectors,
            profile,
            state: State::Tokens(Box::new(TokenStream::new())),
            counted: MeanLength::default(),
            lengths: MeanLength::default(),
        }
    }

    /// How far back long packets can be sure to find a match.
    fn reach(&self) -> usize {
        (self.lengths.get() as usize * 96)
            .next_power_of_two()
            .clamp(16 << 10, 256 << 10)
    }

    fn note(&mut self, length: usize, decodes: bool) {
        self.lengths.add(length);
        self.counted.add(length.min(LONGEST_COUNTED));
        match self.state {
            State::Tokens(_) if self.counted.get() >= LONG && !self.profile.format_1 => {
                self.state = State::Lz(Box::new(LzStream::new(decodes)));
            }
            State::Lz(_) if self.counted.get() < SHORT => {
                self.state = State::Tokens(Box::new(TokenStream::new()));
            }
            _ => {}
        }
    }
}

impl StreamEncoder for FastStream {
    fn encode(&mut self, packet: &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
        Error::check_length(packet)?;
        let reach = self.reach();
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
        let (reach, out) = (self.reach(), capped(out));
        let length = match &mut self.state {
            State::Tokens(tokens) => tokens.decode(self.vectors, &self.profile, input, out),
            State::Lz(lz) => lz.decode(input, reach, out),
        }?;
        self.note(length, true);
        Ok(length)
    }
}
