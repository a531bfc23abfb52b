//! Everything that one connection receives, and the acknowledgements that it owes.

use super::deferred::{Deferred, Placed};
use super::find_or_add;
use super::joiner::Joiner;
use super::receiver::Receiver;
use super::unpacker::{Receiving, Rejection, Unpacker};
use crate::transport::Drops;
use crate::transport::compression::{Decompressor, longest_input};
use crate::transport::time::{NEVER, Time};
use crate::transport::wire::{
    Cursor, Header, Lane, Parameters, Part, Reader, Record, Width, Writer,
};

/// The numbers that a run of records starts from.
#[derive(Clone, Copy)]
struct Run {
    /// The index of the lane's receiver, and the sequence number.
    reliable: Option<(usize, u64)>,
    number: Option<u64>,
}

impl Run {
    #[inline]
    fn place<'a>(self, record: &Record<'a>) -> Placed<'a> {
        let step = record.position;
        Placed {
            kind: record.kind,
            reliable: (self.reliable).map(|(index, sequence)| (index, sequence + step)),
            number: self.number.map(|number| number + step),
            timed_out: record.sequence.width == Width::Long,
            payload: record.payload,
        }
    }
}

pub(crate) struct Inbox {
    receivers: Vec<Receiver>,
    unpacker: Unpacker,
    joiner: Option<Box<Joiner>>,
    deferred: Deferred,
    first_number: u64,
}

impl Inbox {
    /// `parameters` are this end's own, with the agreed history. `first_number` is the peer's.
    pub fn new(
        parameters: Parameters,
        first_number: u64,
        decompressor: Option<Box<Decompressor>>,
    ) -> Self {
        Self {
            receivers: Vec::new(),
            unpacker: Unpacker::new(parameters, first_number, decompressor),
            joiner: None,
            deferred: Deferred::default(),
            first_number,
        }
    }

    pub fn decompressor(&self) -> Option<&Decompressor> {
        self.unpacker.decompressor.as_deref()
    }

    /// The bytes of reliable records that wait for others.
    #[inline]
    pub fn held(&self) -> usize {
        self.receivers.iter().map(Receiver::held).sum()
    }

    /// The same with all else that waits, which has a small bound of its own.
    pub fn held_in_all(&self) -> usize {
        self.held() + self.deferred.charge + self.joiner.as_ref().map_or(0, |it| it.held())
    }

    pub fn unread(&self) -> usize {
        self.unpacker.unread
    }

    /// The game has taken messages of this charge, which may have come from the server before.
    pub fn mark_read(&mut self, charge: usize) {
        self.unpacker.unread = self.unpacker.unread.saturating_sub(charge);
    }

    /// Frees all but what acknowledgements need.
    pub fn discard(&mut self) {
        (self.unpacker.decompressor, self.joiner) = (None, None);
        self.deferred = Deferred::default();
        self.receivers.iter_mut().for_each(Receiver::discard);
    }

    /// Frees the parts of messages that will never be whole.
    pub fn trim(&mut self, now: Time, drops: &mut Drops) {
        (self.joiner.iter_mut()).for_each(|joiner| joiner.expire(now, drops));
    }

    /// Handles a datagram's only record. Where its lane is a constant, most of this compiles away.
    #[inline(always)]
    pub fn receive_lone(
        &mut self,
        receiving: &mut Receiving,
        record: &Record,
    ) -> Result<(), Rejection> {
        match self.start_run(receiving, record)? {
            Some(run) => self.take_or_defer(receiving, &run.place(record)),
            None => {
                receiving.stats.drops.late += 1;
                Ok(())
            }
        }
    }

    /// Handles the records of a datagram, and counts them.
    #[inline]
    pub fn receive(
        &mut self,
        receiving: &mut Receiving,
        reader: &mut Reader,
        count: &mut usize,
    ) -> Result<(), Rejection> {
        let mut run = None;
        while let Some(record) = reader.record()? {
            *count += 1;
            if record.position == 0 {
                run = self.start_run(receiving, record)?;
            }
            match run {
                None => receiving.stats.drops.late += 1,
                Some(_) if record.kind.lane == Lane::Parts => {
                    self.join(receiving, record.payload)?;
                }
                Some(run) => self.take_or_defer(receiving, &run.place(record))?,
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn join(&mut self, receiving: &mut Receiving, payload: &[u8]) -> Result<(), Rejection> {
        let longest = longest_input(receiving.direction, false);
        let joiner = (self.joiner).get_or_insert_with(|| Box::new(Joiner::new(longest)));
        let part = Part::read(payload)?;
        let Some(bytes) = joiner.add(receiving.now, &part, &mut receiving.stats.drops)? else {
            return Ok(());
        };
        let mut cursor = Cursor(&bytes);
        let mut reader = Reader::new(&Header::read(&mut cursor)?, cursor.0);
        let is_message = |lane: Lane| !lane.is_reliable() && lane != Lane::Parts;
        let record = reader.record()?.filter(|it| is_message(it.kind.lane));
        self.receive_lone(receiving, record.ok_or(Rejection::Malformed)?)
    }

    /// An ordered lane keeps its own records until there is time for them.
    #[inline(always)]
    fn take_or_defer(
        &mut self,
        receiving: &mut Receiving,
        record: &Placed,
    ) -> Result<(), Rejection> {
        let (lane, form) = (record.kind.lane, record.kind.form);
        let waits = (!form.is_raw() || !self.deferred.is_empty())
            && form.is_whole()
            && !matches!(lane, Lane::Ordered(_))
            && (!self.deferred.is_empty()
                || !self.unpacker.may_decode(receiving, record.payload.len()));
        if !waits {
            return self.take(receiving, record);
        }
        self.deferred
            .push(receiving.now, record, &mut receiving.stats.drops);
        Ok(())
    }

    #[inline(always)]
    fn take(&mut self, receiving: &mut Receiving, record: &Placed) -> Result<(), Rejection> {
        match record.reliable {
            Some((index, sequence)) => {
                self.receivers[index].receive(&mut self.unpacker, receiving, record, sequence)
            }
            None => self.unpacker.unreliable(receiving, record),
        }
    }

    /// Goes on with what waited for time to be decoded, the game's state first.
    pub fn resume(&mut self, receiving: &mut Receiving) -> Result<(), Rejection> {
        self.unpacker.awaits_turn = false;
        while !self.deferred.is_empty()
            && self.unpacker.may_decode(receiving, self.deferred.charge)
            && let Some((record, payload)) = self.deferred.pop()
        {
            receiving.budget.released(receiving.now);
            let payload = &payload;
            self.take(receiving, &Placed { payload, ..record })?;
        }
        (self.receivers.iter_mut()).try_for_each(|it| it.resume(&mut self.unpacker, receiving))
    }

    /// Expands a record's numbers, unless they are ambiguous.
    #[inline(always)]
    fn start_run(
        &mut self,
        receiving: &Receiving,
        record: &Record,
    ) -> Result<Option<Run>, Rejection> {
        let lane = record.kind.lane;
        if (lane.channel()).is_some_and(|channel| channel >= self.unpacker.parameters.channels) {
            return Err(Rejection::NO_CHANNEL);
        }
        let mut run = Run {
            reliable: None,
            number: None,
        };
        if lane.is_reliable() {
            let new = || Receiver::new(lane, self.first_number);
            let index = find_or_add(&mut self.receivers, |it| it.lane == lane, new);
            let expected = &mut self.receivers[index].expected;
            let Some(sequence) = expected.expand(record.sequence, receiving.stamp) else {
                return Ok(None);
            };
            run.reliable = Some((index, sequence));
        }
        if record.kind.is_numbered() {
            let numbers = &mut self.unpacker.numbers;
            run.number = numbers.expected.expand(record.number, receiving.stamp);
            if !run
                .number
                .is_some_and(|number| numbers.is_plausible(number))
            {
                return Ok(None);
            }
        }
        Ok(Some(run))
    }

    /// When an acknowledgement must leave, even with nothing to ride on.
    #[inline(always)]
    pub fn deadline(&self) -> Time {
        let parts = self.joiner.as_ref().map_or(NEVER, |joiner| joiner.ack_at);
        self.receivers
            .iter()
            .map(|receiver| receiver.ack_at)
            .fold(parts.min(self.unpacker.numbers.ack_at), Time::min)
    }

    pub fn hurry_receipts(&mut self) {
        self.unpacker.numbers.hurry_receipts();
    }

    /// Makes every reliable lane's acknowledgement due, whether or not it was sent before.
    pub fn acknowledge_all(&mut self) {
        self.hurry_receipts();
        self.receivers
            .iter_mut()
            .for_each(|receiver| receiver.ack_at = 0);
    }

    #[inline]
    pub fn write_acks(&mut self, now: Time, writer: &mut Writer) {
        self.receivers
            .iter_mut()
            .for_each(|receiver| receiver.write_ack(writer));
        self.unpacker.numbers.write_ack(now, writer);
        if let Some(joiner) = &mut self.joiner {
            joiner.write_acks(writer);
        }
    }
}
