//! Turns payloads into messages for the game, decompressing on the way, within the peer's budgets.

use std::time::Duration;

use bytes::Bytes;

use super::deferred::Placed;
use super::event_queue::EventQueue;
use super::lane::delivery_on;
use super::message_numbers::MessageNumbers;
use super::numbering::Stamp;
use super::oversize::OversizePrefix;
use super::{RESERVE, charge};
use crate::codec::Direction;
use crate::transport::compression::{Budget, Context, Decompressor, longest_input};
use crate::transport::time::{MILLISECOND, Time};
use crate::transport::wire::{Form, Lane, Malformed, Parameters};
use crate::transport::{Config, Delivery, PeerId, Stats};

/// Which messages the game takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Intake {
    All,
    /// It is loading, and state would be stale by the time that it looks.
    Reliable,
    /// It is shutting down.
    None,
}

/// What the connection lends to its inbox for one datagram.
pub(crate) struct Receiving<'a> {
    pub now: Time,
    pub stamp: Stamp,
    pub peer: PeerId,
    pub direction: Direction,
    pub config: &'a Config,
    pub intake: Intake,
    pub budget: &'a mut Budget,
    pub events: &'a mut EventQueue,
    pub stats: &'a mut Stats,
    pub scratch: &'a mut Vec<u8>,
}

/// Why the rest of a datagram is not read.
pub(crate) enum Rejection {
    Malformed,
    /// The connection cannot go on.
    Fault(&'static str),
}

impl Rejection {
    pub(super) const UNDECODABLE: Self =
        Self::Fault("a reliable message could not be decompressed");
    pub(super) const BAD_FRAGMENTS: Self = Self::Fault("its fragments do not add up to a message");
    pub(super) const TOO_LONG: Self = Self::Fault("it sent a message over the limit");
    pub(super) const OVER_BUDGET: Self = Self::Fault("it exceeded its receive budget");
    pub(super) const NO_CHANNEL: Self = Self::Fault("it used a channel that was not declared");
}

impl From<Malformed> for Rejection {
    fn from(_: Malformed) -> Self {
        Self::Malformed
    }
}

/// What all of an inbox's lanes share.
pub(super) struct Unpacker {
    /// This end's own parameters.
    pub parameters: Parameters,
    pub decompressor: Option<Box<Decompressor>>,
    pub numbers: MessageNumbers,
    /// The charge of the messages that the game has not taken.
    pub unread: usize,
    /// The declared lengths of the messages in reassembly.
    pub declared: usize,
    /// The endpoint's budget will call this connection to go on decoding.
    pub awaits_turn: bool,
}

impl Unpacker {
    pub fn new(
        parameters: Parameters,
        first: u64,
        decompressor: Option<Box<Decompressor>>,
    ) -> Self {
        Self {
            parameters,
            decompressor,
            numbers: MessageNumbers::new(first, parameters.channels),
            unread: 0,
            declared: 0,
            awaits_turn: false,
        }
    }

    pub fn ack_delay(&self) -> Time {
        Time::from(self.parameters.ack_delay_ms) * MILLISECOND
    }

    /// The most that a sender who keeps the rules has on its way: the budget, and the reserve of
    /// each ordered channel and each priority.
    pub fn budget(&self) -> usize {
        self.parameters.receive_budget as usize
            + (usize::from(self.parameters.channels) + 16) * RESERVE
    }

    /// Whether there is room and time for a record. If not, it is counted, and treated as lost.
    /// One that `releases` others may cause decoding, whatever its own form.
    #[inline]
    pub fn admits(&mut self, receiving: &mut Receiving, form: Form, releases: bool) -> bool {
        if self.unread >= receiving.config.limits.max_unread || receiving.intake == Intake::None {
            receiving.stats.drops.unread += 1;
            return false;
        }
        let Some(decompressor) = &self.decompressor else {
            return true;
        };
        let decodes = releases || !form.is_raw();
        let refused = decodes && !decompressor.allowance.allows(receiving.now);
        receiving.stats.drops.decompression += u64::from(refused);
        !refused
    }

    /// Whether the endpoint has time to decode for this peer now. If not, it will have a turn.
    pub fn may_decode(&mut self, receiving: &mut Receiving, input: usize) -> bool {
        let Some(decompressor) = &self.decompressor else {
            return true;
        };
        let allowed = (receiving.budget).may_decode(receiving.now, &decompressor.usage, input);
        if !allowed && !std::mem::replace(&mut self.awaits_turn, true) {
            // A piece of a long message is taken to be a full one.
            let length = input.max(self.declared.min(longest_input(receiving.direction, true)));
            (receiving.budget).wait(receiving.now, receiving.peer, &decompressor.usage, length);
        }
        allowed
    }

    /// What a compressed payload of this lane draws on, unless it is `acked`.
    pub fn context(&self, lane: Lane) -> Context {
        match lane {
            Lane::Ordered(channel) if self.parameters.history.covers(delivery_on(lane)) => {
                Context::Stream { channel }
            }
            _ => Context::Alone,
        }
    }

    /// Decodes into the scratch buffer and gives the length, or nothing if the input is bad.
    pub fn decode(
        &mut self,
        receiving: &mut Receiving,
        lane: Lane,
        context: Context,
        input: &[u8],
    ) -> Option<usize> {
        let longest = longest_input(receiving.direction, lane.is_reliable());
        if receiving.scratch.len() < longest {
            receiving.scratch.resize(longest, 0);
        }
        let out = &mut receiving.scratch[..longest];
        let decompressor = self.decompressor.as_mut()?;
        decompressor.decode(receiving.now, receiving.budget, context, input, out)
    }

    /// Handles a whole unreliable message.
    #[inline(always)]
    pub fn unreliable(
        &mut self,
        receiving: &mut Receiving,
        record: &Placed,
    ) -> Result<(), Rejection> {
        let drops = &mut receiving.stats.drops;
        if let Some(number) = record.number {
            if self.numbers.is_duplicate(number) {
                drops.duplicate += 1;
                return Ok(());
            }
            // It must not be acknowledged, or its receipt would say that the game has it.
            if let Lane::Tracked(channel @ 1..) = record.kind.lane
                && self.numbers.is_stale(channel - 1, number)
            {
                drops.stale += 1;
                return Ok(());
            }
        }
        if receiving.intake != Intake::All {
            drops.unread += 1;
        } else if self.admits(receiving, record.kind.form, false) {
            self.whole(receiving, record)?;
        }
        Ok(())
    }

    /// Handles a whole message, and says whether it may be acknowledged.
    #[inline(always)]
    pub fn whole(&mut self, receiving: &mut Receiving, record: &Placed) -> Result<bool, Rejection> {
        match record.kind.form.is_raw() {
            true => self.accept(receiving, record).map(|()| true),
            false => self.decompress(receiving, *record),
        }
    }

    #[inline(never)]
    fn decompress(&mut self, receiving: &mut Receiving, record: Placed) -> Result<bool, Rejection> {
        let (lane, form, payload) = (record.kind.lane, record.kind.form, record.payload);
        let context = match (form, record.number) {
            (Form::Acked, Some(number)) if self.parameters.history.covers(delivery_on(lane)) => {
                Some(Context::Acked { number })
            }
            (Form::Acked, _) => None,
            _ => Some(self.context(lane)),
        };
        let length = context.and_then(|context| self.decode(receiving, lane, context, payload));
        let scratch = std::mem::take(receiving.scratch);
        let outcome = match length.map(|length| &scratch[..length]) {
            Some(payload) => (self.accept(receiving, &Placed { payload, ..record })).map(|()| true),
            // Only `acked` can fail between honest ends, and its resend is encoded afresh.
            None if lane.is_reliable() && form != Form::Acked => Err(Rejection::UNDECODABLE),
            None => {
                receiving.stats.drops.undecodable += 1;
                Ok(false)
            }
        };
        *receiving.scratch = scratch;
        outcome
    }

    /// Takes a whole message that was raw or has been decoded.
    #[inline(always)]
    fn accept(&mut self, receiving: &mut Receiving, record: &Placed) -> Result<(), Rejection> {
        let (lane, form, data) = (record.kind.lane, record.kind.form, record.payload);
        if let Some(number) = record.number {
            let history = if form == Form::Acked { data.len() } else { 0 };
            let due = receiving.now + self.ack_delay();
            self.numbers.accept(number, receiving.stamp, history, due);
            if let Lane::Tracked(_) = lane {
                self.numbers.owe_receipt(receiving.now, number);
            }
        }
        let (delivery, number) = (delivery_on(lane), record.number.unwrap_or(0));
        if self.count(receiving, delivery, number, form == Form::Secret, data)? {
            (receiving.events).push_message(receiving.peer, delivery, data);
        }
        Ok(())
    }

    /// Handles a message that came in fragments.
    pub fn joined(
        &mut self,
        receiving: &mut Receiving,
        lane: Lane,
        secret: bool,
        message: Vec<u8>,
    ) -> Result<(), Rejection> {
        let mut data = Bytes::from(message.into_boxed_slice());
        let (delivery, number) = match lane {
            Lane::Ordered(channel) => (Delivery::ReliableOrdered(channel), 0),
            Lane::Oversize(_) if receiving.intake != Intake::All => {
                receiving.stats.drops.unread += 1;
                return Ok(());
            }
            Lane::Oversize(_) => {
                let OversizePrefix(origin) =
                    OversizePrefix::read(&data).ok_or(Rejection::BAD_FRAGMENTS)?;
                data = data.slice(OversizePrefix::LENGTH..);
                origin.map_or((Delivery::Unreliable, 0), |(channel, number)| {
                    (Delivery::UnreliableOrdered(channel), number)
                })
            }
            _ => (Delivery::ReliableUnordered, 0),
        };
        if self.count(receiving, delivery, number, secret, &data)? {
            receiving.events.push_shared(receiving.peer, delivery, data);
        }
        Ok(())
    }

    /// Counts a message against the budgets and records it, or says that it is stale.
    #[inline(always)]
    fn count(
        &mut self,
        receiving: &mut Receiving,
        delivery: Delivery,
        number: u64,
        secret: bool,
        data: &[u8],
    ) -> Result<bool, Rejection> {
        if data.len() > self.parameters.max_message as usize {
            return Err(Rejection::TOO_LONG);
        }
        if let Delivery::UnreliableOrdered(channel) = delivery
            && !self.numbers.advance_channel(channel, number)
        {
            receiving.stats.drops.stale += 1;
            return Ok(false);
        }
        // Filling a gap releases all that was held behind it, whatever is unread by then.
        if (self.unread).saturating_sub(receiving.config.limits.max_unread) > self.budget() {
            return Err(Rejection::OVER_BUDGET);
        }
        self.unread += charge(data.len());
        receiving.stats.received.count_message(data.len());
        if let Some(tap) = receiving.config.tap.as_ref().filter(|_| !secret) {
            let now = Duration::from_nanos(receiving.now);
            tap.message(receiving.peer, receiving.direction, now, delivery, data);
        }
        Ok(true)
    }
}
