//! The decoders of one connection. Each is made when first needed.

use std::sync::Arc;

use super::budget::Usage;
use super::{Budget, work};
use crate::codec::Codec;
use crate::codec::compression::Method;
use crate::codec::{AckedDecoder, Error, StreamDecoder};
use crate::transport::CodecBytes;
use crate::transport::time::{RateLimit, Time};

/// Going over history again is cheaper than decoding it, and honest reordering causes some.
const REPLAY_SPEEDUP: usize = 4;
/// Making a decoder takes about as long as decoding this much.
const SETUP: usize = 1024;

/// What a compressed piece may draw on.
#[derive(Clone, Copy)]
pub(crate) enum Context {
    Stream { channel: u8 },
    Alone,
    Acked { number: u64 },
}

pub(crate) struct Decompressor {
    pub method: Arc<Method>,
    pub bytes: CodecBytes,
    pub allowance: RateLimit,
    pub usage: Usage,
    streams: Vec<(u8, Box<dyn StreamDecoder>)>,
    acked: Option<Box<dyn AckedDecoder>>,
    first_number: u64,
}

impl Decompressor {
    pub fn new(method: Arc<Method>, first_number: u64, rate: u32) -> Self {
        // The sender's burst is one second's worth, and the path may bunch it up.
        let allowance = RateLimit::new(rate.into(), 2 * u64::from(rate) + (64 << 10));
        Self {
            method,
            bytes: CodecBytes::default(),
            allowance,
            usage: Usage::default(),
            streams: Vec::new(),
            acked: None,
            first_number,
        }
    }

    /// Decodes a message or a piece into `out`, and gives its length.
    pub fn decode(
        &mut self,
        now: Time,
        budget: &mut Budget,
        context: Context,
        input: &[u8],
        out: &mut [u8],
    ) -> Option<usize> {
        let decoders = |this: &Self| this.streams.len() + usize::from(this.acked.is_some());
        let before = decoders(self);
        budget.start_decoding(now, &self.usage, input.len());
        let length = self.decode_into(context, input, out);
        let mut cost = work(match length {
            Ok(length) => length,
            Err(Error::TooLate) => input.len(),
            // It may have filled the buffer before it failed.
            Err(_) => out.len(),
        });
        if let (Context::Acked { .. }, Some(decoder)) = (context, &self.acked) {
            cost += decoder.replayed() / REPLAY_SPEEDUP;
        }
        self.allowance.spend(now, cost);
        let setup = SETUP * (decoders(self) - before);
        budget.decoded(now, &mut self.usage, cost + setup);
        let length = length.ok()?;
        self.bytes.raw += length as u64;
        self.bytes.compressed += input.len() as u64;
        Some(length)
    }

    fn decode_into(
        &mut self,
        context: Context,
        input: &[u8],
        out: &mut [u8],
    ) -> Result<usize, Error> {
        let codec = &self.method.codec;
        match context {
            Context::Stream { channel } => {
                let known = self.streams.iter().position(|(other, _)| *other == channel);
                let index = known.unwrap_or(self.streams.len());
                if known.is_none() {
                    self.streams.push((channel, codec.stream_decoder()?));
                }
                self.streams[index].1.decode(input, out)
            }
            Context::Alone => self.method.decode_datagram(input, out),
            Context::Acked { number } => {
                let decoder = match &mut self.acked {
                    Some(decoder) => decoder,
                    none => none.insert(codec.acked_decoder()?),
                };
                let number = number.checked_sub(self.first_number);
                decoder.decode(number.ok_or(Error::TooLate)?, input, out)
            }
        }
    }
}
