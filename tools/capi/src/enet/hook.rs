//! What a compressed ENet datagram holds.
//!
//! Another model would decode it to commands that look real, so the handshake names the model. That
//! must be shorter than the command itself, or ENet sends the command instead: it leaves out six
//! bytes that are always zero, and adds five.

use std::collections::VecDeque;

use pgtp::codec::mix::{Level, Mix, Model};
use pgtp::codec::{Bare, Codec, DatagramDecoder, DatagramEncoder, Direction, Error};

use super::protocol::{
    HANDSHAKE_ZEROS, MAX_PEERS, VERIFY_CONNECT, connect_id, first_command, is_handshake,
};

/// `mix` starts only raw packets with this, and those are never shorter, so never sent.
const HANDSHAKE: u8 = 0xff;

pub struct Hook {
    encoder: Box<dyn DatagramEncoder>,
    decoder: Box<dyn DatagramDecoder>,
    own_mark: [u8; 5],
    peer_mark: [u8; 5],
    /// Those of the latest handshakes that came with the mark.
    connect_ids: VecDeque<[u8; 4]>,
    wire: Vec<u8>,
}

pub enum Refusal {
    Mismatch,
    Undecodable,
}

impl Hook {
    pub fn new(model: &Model, sends: Direction, receives: Direction) -> Result<Self, Error> {
        let mix =
            |direction| Mix::trained(Level::Default, model, direction).learning_within_packets();
        // The level is fixed, so these are the whole fingerprint, in a form that every release knows.
        let [a, b, c, d, ..] = model.hash().0;
        let mark = |direction| [HANDSHAKE, a, b, c, d ^ direction as u8];
        Ok(Self {
            encoder: Bare(&mix(sends)).datagram_encoder()?,
            decoder: Bare(&mix(receives)).datagram_decoder()?,
            own_mark: mark(sends),
            peer_mark: mark(receives),
            connect_ids: VecDeque::new(),
            wire: Vec::new(),
        })
    }

    /// ENet shows the hook no uncompressed datagram, so a client with no hook shows only in the answer.
    pub fn answers_unhooked_client(&self, commands: &[u8]) -> bool {
        first_command(commands) == Some(VERIFY_CONNECT)
            && connect_id(commands).is_some_and(|id| !self.connect_ids.contains(&id))
    }

    /// The length in `out`, if it is shorter than `commands`.
    pub fn compress(&mut self, commands: &[u8], out: &mut [u8]) -> Option<usize> {
        self.wire.clear();
        if is_handshake(commands) {
            self.write_handshake(commands)?;
        } else {
            self.encoder.encode(commands, &mut self.wire).ok()?;
        }
        // To ENet no bytes mean failure, and the decoder pads with zeros anyway.
        if self.wire.is_empty() {
            self.wire.push(0);
        }
        let length = Some(self.wire.len()).filter(|&length| length < commands.len())?;
        out.get_mut(..length)?.copy_from_slice(&self.wire);
        Some(length)
    }

    fn write_handshake(&mut self, commands: &[u8]) -> Option<()> {
        let mut zeros = HANDSHAKE_ZEROS.iter();
        zeros
            .all(|&at| commands.get(at) == Some(&0))
            .then_some(())?;
        let kept = |(at, &byte)| (!HANDSHAKE_ZEROS.contains(&at)).then_some(byte);
        self.wire.extend(self.own_mark);
        self.wire
            .extend(commands.iter().enumerate().filter_map(kept));
        Some(())
    }

    pub fn decompress(&mut self, input: &[u8], out: &mut [u8]) -> Result<usize, Refusal> {
        if input.first() == Some(&HANDSHAKE) {
            let rest = input.strip_prefix(&self.peer_mark);
            let length = read_handshake(rest.ok_or(Refusal::Mismatch)?, out);
            let length = length.ok_or(Refusal::Undecodable)?;
            self.connect_ids.truncate(MAX_PEERS);
            self.connect_ids
                .push_front(connect_id(&out[..length]).unwrap_or_default());
            return Ok(length);
        }
        match self.decoder.decode(input, out) {
            // Only another compressor's output can decode to a handshake.
            Ok(length @ 1..) if !is_handshake(&out[..length]) => Ok(length),
            _ => Err(Refusal::Undecodable),
        }
    }
}

fn read_handshake(mut input: &[u8], out: &mut [u8]) -> Option<usize> {
    let out = out.get_mut(..input.len() + HANDSHAKE_ZEROS.len())?;
    for (at, byte) in out.iter_mut().enumerate() {
        *byte = match HANDSHAKE_ZEROS.contains(&at) {
            true => 0,
            false => *input.split_off_first()?,
        };
    }
    Some(out.len())
}
