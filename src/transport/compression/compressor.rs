//! The encoders of one connection. Each is made when first needed.

use std::sync::Arc;

use super::budget::{Budget, ordinary_rate};
use super::payoff::Payoff;
use super::{MAX_COMPRESSED_PIECE, work};
use crate::codec::compression::Method;
use crate::codec::{AckedEncoder, Codec, StreamEncoder};
use crate::common::ReplayWindow;
use crate::transport::time::{RateLimit, SECOND, Time};
use crate::transport::wire::Form;
use crate::transport::{CodecBytes, Delivery, History};

struct Stream {
    channel: u8,
    /// Gone once it has failed: the peer's decoder can no longer follow it.
    encoder: Option<Box<dyn StreamEncoder>>,
    payoff: Payoff,
}

/// The work that one reliable lane has given the peer's decoder. If a record is missing, all that
/// follows it is decoded at once when it comes, so no more than a second's worth may be outstanding.
#[derive(Default)]
pub(crate) struct Backlog {
    pub given: u64,
    /// What `given` was when the last record that is no longer in flight was made.
    pub settled: u64,
}

/// When bytes are to be compressed, and at whose cost.
pub(crate) struct Turn<'a> {
    pub now: Time,
    pub budget: &'a mut Budget,
    /// They are what the game has just sent to an ordinary peer, and so the game's to limit.
    pub exempt: bool,
}

impl Turn<'_> {
    pub fn is_open(&self) -> bool {
        self.exempt || self.budget.may_encode(self.now)
    }
}

/// Each method that compresses leaves its result in `out`, or says that the bytes are to go raw.
pub(crate) struct Compressor {
    pub method: Arc<Method>,
    pub bytes: CodecBytes,
    /// The peer's decompression rate.
    rate: u32,
    allowance: RateLimit,
    /// What the peer has sent of late, and in all.
    intake: (RateLimit, u64),
    /// All other messages use `datagram` mode.
    history: History,
    streams: Vec<Stream>,
    /// `Some(None)` once the codec is known to have no `acked` mode.
    acked: Option<Option<Box<dyn AckedEncoder>>>,
    /// The message numbers that travelled compressed and are not acknowledged yet.
    encoded: ReplayWindow,
    first_number: u64,
    /// For all that is not a stream.
    payoff: Payoff,
}

impl Compressor {
    pub fn new(method: Arc<Method>, first_number: u64, rate: u32, history: History) -> Self {
        Self {
            history,
            method,
            bytes: CodecBytes::default(),
            rate,
            allowance: RateLimit::new(rate.into(), rate.into()),
            streams: Vec::new(),
            intake: (ordinary_rate(), 0),
            acked: None,
            encoded: ReplayWindow::starting_at(first_number),
            first_number,
            payoff: Payoff::default(),
        }
    }

    /// Whether the peer, which has sent so many bytes in all, sends little. If it sends much, what
    /// it is sent may be an echo, whose size it chooses.
    pub fn is_peer_ordinary(&mut self, now: Time, received: u64) -> bool {
        let (rate, counted) = &mut self.intake;
        let news = received.saturating_sub(std::mem::replace(counted, received));
        // One upload is not held against it for long.
        if rate.allows(now + SECOND) {
            rate.spend(now, news.min(64 << 10) as usize);
        }
        rate.allows(now)
    }

    /// Compresses the next piece of an ordered channel. If this says so, `out` must be delivered.
    pub fn stream(
        &mut self,
        turn: &mut Turn,
        channel: u8,
        backlog: &mut Backlog,
        data: &[u8],
        out: &mut Vec<u8>,
    ) -> bool {
        if !self.history.covers(Delivery::ReliableOrdered(channel)) {
            return self.piece(turn, backlog, data, out);
        }
        if !self.has_room(backlog) || !self.has_time(turn) {
            return self.skip(data);
        }
        let known = self
            .streams
            .iter()
            .position(|stream| stream.channel == channel);
        let index = known.unwrap_or_else(|| {
            let encoder = self.method.codec.stream_encoder().ok();
            self.streams.push(Stream {
                channel,
                encoder,
                payoff: Payoff::default(),
            });
            self.streams.len() - 1
        });
        let stream = &mut self.streams[index];
        let wanted = stream.payoff.should_try(data.len());
        let Some(encoder) = stream.encoder.as_mut().filter(|_| wanted) else {
            return self.skip(data);
        };
        out.clear();
        if encoder.encode(data, out).is_err() || out.len() > MAX_COMPRESSED_PIECE {
            stream.encoder = None;
            return self.skip(data);
        }
        stream.payoff.record(data.len(), out.len());
        self.count(turn, data.len(), out.len());
        backlog.given += work(data.len()) as u64;
        true
    }

    /// Compresses a piece that depends on no other.
    pub fn piece(
        &mut self,
        turn: &mut Turn,
        backlog: &mut Backlog,
        data: &[u8],
        out: &mut Vec<u8>,
    ) -> bool {
        if !self.has_room(backlog) {
            return self.skip(data);
        }
        if !self.wants(turn, data) {
            return false;
        }
        let shorter = encode_datagram(&self.method, data, out) && out.len() < data.len();
        let cost = if shorter { out.len() } else { data.len() };
        self.record(turn, data.len(), cost);
        if shorter {
            backlog.given += work(data.len()) as u64;
        }
        shorter
    }

    /// Compresses an unordered message into at most `limit` bytes, and says how. `number` is
    /// called if the codec is to be given a message number.
    pub fn message(
        &mut self,
        turn: &mut Turn,
        delivery: Delivery,
        data: &[u8],
        limit: usize,
        number: impl FnOnce() -> u64,
        out: &mut Vec<u8>,
    ) -> Form {
        if !self.wants(turn, data) {
            return Form::Raw;
        }
        let codec = &self.method.codec;
        let encoder = match self.history.covers(delivery) {
            true => self.acked.get_or_insert_with(|| codec.acked_encoder().ok()),
            false => &mut None,
        };
        let (form, cost) = match encoder {
            Some(encoder) => {
                let number = number();
                out.clear();
                let done = encoder
                    .encode(number - self.first_number, data, out)
                    .is_ok();
                // Even if it grew: only what travels compressed teaches the codec.
                if done && out.len() <= limit {
                    self.encoded.insert(number);
                    (Form::Acked, out.len() + 1)
                } else {
                    (Form::Raw, data.len())
                }
            }
            None if encode_datagram(&self.method, data, out)
                && out.len() <= limit.min(data.len() - 1) =>
            {
                (Form::Compressed, out.len())
            }
            None => (Form::Raw, data.len()),
        };
        if form != Form::Raw {
            self.payoff.record(data.len(), cost);
            self.count(turn, data.len(), out.len());
        } else if data.len() <= limit {
            self.record(turn, data.len(), cost);
        }
        form
    }

    /// The peer has decoded the message with this number.
    pub fn acknowledge(&mut self, number: u64) {
        if let Some(Some(encoder)) = &mut self.acked
            && self.encoded.remove(number)
        {
            encoder.acknowledge(number - self.first_number);
        }
    }

    fn has_room(&self, backlog: &Backlog) -> bool {
        backlog.given - backlog.settled < self.rate.into()
    }

    /// If it has, the work is timed from now.
    fn has_time(&self, turn: &mut Turn) -> bool {
        let has_time = self.allowance.allows(turn.now) && turn.is_open();
        if has_time && !turn.exempt {
            turn.budget.start_timing();
        }
        has_time
    }

    fn wants(&mut self, turn: &mut Turn, data: &[u8]) -> bool {
        self.has_time(turn) && self.payoff.should_try(data.len()) || self.skip(data)
    }

    fn skip(&mut self, data: &[u8]) -> bool {
        self.bytes.skipped += data.len() as u64;
        false
    }

    fn record(&mut self, turn: &mut Turn, raw: usize, compressed: usize) {
        self.payoff.record(raw, compressed);
        self.count(turn, raw, compressed);
    }

    fn count(&mut self, turn: &mut Turn, raw: usize, compressed: usize) {
        self.allowance.spend(turn.now, work(raw));
        if !turn.exempt {
            turn.budget.encoded(turn.now, work(raw));
        }
        self.bytes.raw += raw as u64;
        self.bytes.compressed += compressed as u64;
    }
}

fn encode_datagram(method: &Method, data: &[u8], out: &mut Vec<u8>) -> bool {
    out.clear();
    method.encode_datagram(data, out).is_ok()
}
