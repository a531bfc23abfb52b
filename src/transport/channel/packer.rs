//! Puts records into the datagram that is being written, compressing on the way.

use super::DATAGRAM_OVERHEAD;
use super::lane::{PeerLimits, delivery_on};
use super::numbering::Issued;
use super::queue::Waiting;
use crate::codec::Direction;
use crate::transport::Stats;
use crate::transport::api::message::Handling;
use crate::transport::compression::{Backlog, Compressor, Turn, longest_input};
use crate::transport::path::Path;
use crate::transport::rate::Load;
use crate::transport::time::Time;
use crate::transport::wire::{Form, Lane, Number, Outgoing, Writer};

/// How much an `acked` codec may add to a message that needs parts anyway.
const GROWTH: usize = 16;

/// What the connection lends to its outbox for one datagram.
pub(crate) struct Sending<'a> {
    pub now: Time,
    /// The datagram's counter.
    pub counter: u64,
    /// How often a small reliable message should be sent, loss or no loss.
    pub copies: u8,
    /// What the rate allows.
    pub allowed: Load,
    /// The peer cannot be making this end compress much.
    pub ordinary: bool,
    pub turn: Turn<'a>,
    pub writer: Writer<'a>,
    pub path: &'a Path,
    pub stats: &'a mut Stats,
    pub scratch: &'a mut Vec<u8>,
}

/// What all of an outbox's lanes share.
pub(super) struct Packer {
    /// The longest payload of a new record. Older ones may be longer, if the path has narrowed.
    pub max_payload: usize,
    /// The most of a reliable message that is compressed at once.
    longest_piece: usize,
    /// The longest unreliable message that travels as one record.
    pub longest_unreliable: usize,
    pub compressor: Option<Box<Compressor>>,
    /// The numbers of `acked` and of unreliable ordered messages.
    pub numbers: Issued,
    /// A record that did not fit, with its expiry. Its size was known only once it was compressed,
    /// so it opens the next datagram instead of being compressed again.
    carried: Option<(Outgoing, Time)>,
    carried_payload: Vec<u8>,
}

impl Packer {
    pub fn new(
        limits: &PeerLimits,
        compressor: Option<Box<Compressor>>,
        first: u64,
        sealed: bool,
    ) -> Self {
        Self {
            max_payload: usize::from(limits.parameters.max_datagram) - DATAGRAM_OVERHEAD,
            longest_piece: longest_input(limits.direction, true),
            longest_unreliable: longest_input(limits.direction, false),
            compressor,
            numbers: Issued::new(first, sealed),
            carried: None,
            carried_payload: Vec::new(),
        }
    }

    /// Whether the datagram takes no more.
    pub fn is_full(&self) -> bool {
        self.carried.is_some()
    }

    pub fn drop_unreliable(&mut self) {
        (self.carried).take_if(|(record, _)| !record.kind.lane.is_reliable());
    }

    /// Starts a datagram with what the last one had no room for.
    pub fn resume(&mut self, sending: &mut Sending) {
        if let Some((record, expiry)) = &self.carried {
            let expired = *expiry <= sending.now;
            sending.stats.drops.expired += u64::from(expired);
            if expired || self.try_put(&mut sending.writer, record, &self.carried_payload) {
                self.carried = None;
            }
        }
    }

    /// Adds a record if it fits. One that no datagram would fit gets an empty one to itself, which
    /// then leaves in segments.
    #[inline(always)]
    pub fn try_put(&self, writer: &mut Writer, record: &Outgoing, payload: &[u8]) -> bool {
        writer.record(record, payload) || writer.is_empty() && writer.overfill(*record, payload)
    }

    #[inline(always)]
    pub fn put(&mut self, writer: &mut Writer, record: Outgoing, payload: &[u8], expiry: Time) {
        if !self.try_put(writer, &record, payload) {
            self.carry(record, payload, expiry);
        }
    }

    #[inline(never)]
    fn carry(&mut self, record: Outgoing, payload: &[u8], expiry: Time) {
        self.carried = Some((record, expiry));
        payload.clone_into(&mut self.carried_payload);
    }

    /// What may be a stranger's echo is encoded in steps as short as it was decoded in.
    pub fn longest_piece(&self, sending: &Sending) -> usize {
        match sending.ordinary {
            true => self.longest_piece,
            false => longest_input(Direction::Up, true),
        }
    }

    /// Says whether this piece of a reliable message is now compressed in `scratch`.
    #[inline]
    pub fn compress_piece(
        &mut self,
        sending: &mut Sending,
        lane: Lane,
        backlog: &mut Backlog,
        handling: Handling,
        data: &[u8],
    ) -> bool {
        let wanted = is_compressible(handling, data, self.longest_piece(sending));
        let (turn, out) = (&mut sending.turn, &mut *sending.scratch);
        match (self.compressor.as_deref_mut().filter(|_| wanted), lane) {
            (Some(it), Lane::Ordered(channel)) => it.stream(turn, channel, backlog, data, out),
            (Some(it), _) => it.piece(turn, backlog, data, out),
            (None, _) => false,
        }
    }

    /// Makes the record of a message that is not reliable ordered. Unless its form is raw, the
    /// payload is in `scratch`. It is encoded afresh at every call.
    #[inline(always)]
    pub fn encode(
        &mut self,
        sending: &mut Sending,
        lane: Lane,
        sequence: Number,
        message: &Waiting,
        data: &[u8],
    ) -> Outgoing {
        let Sending { now, counter, .. } = *sending;
        let mut number = None;
        let mut form = raw_form(message.handling);
        if let Some(compressor) = &mut self.compressor {
            let (longest, limit) = match lane.is_reliable() {
                true => (self.longest_piece, self.max_payload),
                false if data.len() <= self.max_payload => (data.len(), self.max_payload),
                false => (self.longest_unreliable, data.len() + GROWTH),
            };
            if is_compressible(message.handling, data, longest) {
                let issue = || number.insert(self.numbers.issue(now, counter)).value;
                let (turn, delivery) = (&mut sending.turn, delivery_on(lane));
                form = compressor.message(turn, delivery, data, limit, issue, sending.scratch);
            }
        }
        if number.is_none() && lane.is_numbered() {
            number = Some(self.numbers.issue(now, counter));
        }
        Outgoing {
            kind: lane.kind(form, message.priority),
            sequence,
            number: number.unwrap_or_default(),
        }
    }

    /// Sends such a message in one record.
    #[inline(always)]
    pub fn put_whole(
        &mut self,
        sending: &mut Sending,
        lane: Lane,
        sequence: Number,
        message: &Waiting,
        data: &[u8],
    ) {
        let record = self.encode(sending, lane, sequence, message, data);
        let payload = match record.kind.form.is_raw() {
            true => data,
            false => &sending.scratch[..],
        };
        self.put(&mut sending.writer, record, payload, message.expiry);
    }
}

fn is_compressible(handling: Handling, data: &[u8], longest: usize) -> bool {
    handling == Handling::Compress && (1..=longest).contains(&data.len())
}

pub(super) fn raw_form(handling: Handling) -> Form {
    match handling {
        Handling::Secret => Form::Secret,
        Handling::Compress | Handling::Raw => Form::Raw,
    }
}
