//! The receiving end of one reliable lane.

use std::collections::VecDeque;

use super::WINDOW;
use super::deferred::Placed;
use super::fragments::Reassembly;
use super::numbering::Expected;
use super::oversize::OversizePrefix;
use super::unpacker::{Receiving, Rejection, Unpacker};
use crate::transport::time::{NEVER, Time};
use crate::transport::wire::{Ack, Cursor, Form, Lane, Writer};

/// This many records are acknowledged without delay, as is an eighth of the window's bytes.
const ACK_EVERY: usize = WINDOW / 16;

enum Slot {
    Missing,
    /// An unordered message that was delivered when it came.
    Delivered,
    Held(Form, Box<[u8]>),
}

pub(super) struct Receiver {
    pub lane: Lane,
    pub expected: Expected,
    /// When an acknowledgement must leave, if one is owed.
    pub ack_at: Time,
    /// From `expected.next` up to the highest record so far. Empty while none is missing, and none
    /// waits for time to be decoded.
    slots: VecDeque<Slot>,
    held_bytes: usize,
    reassembly: Option<Box<Reassembly>>,
    /// The records and bytes since the last acknowledgement.
    news: (usize, usize),
}

impl Receiver {
    pub fn new(lane: Lane, first: u64) -> Self {
        Self {
            lane,
            expected: Expected::new(first),
            ack_at: NEVER,
            slots: VecDeque::new(),
            held_bytes: 0,
            reassembly: None,
            news: (0, 0),
        }
    }

    pub fn held(&self) -> usize {
        let joining = self.reassembly.as_deref().map_or(0, Reassembly::held);
        self.held_bytes + self.slots.len() * size_of::<Slot>() + joining
    }

    /// Frees what waits for other records, once none will come.
    pub fn discard(&mut self) {
        (self.slots, self.held_bytes, self.reassembly) = (VecDeque::new(), 0, None);
    }

    /// Handles the record with this sequence number.
    #[inline(always)]
    pub fn receive(
        &mut self,
        unpacker: &mut Unpacker,
        receiving: &mut Receiving,
        record: &Placed,
        sequence: u64,
    ) -> Result<(), Rejection> {
        let (form, payload, now) = (record.kind.form, record.payload, receiving.now);
        let offset = sequence
            .checked_sub(self.expected.next)
            .map(|offset| offset.min(WINDOW as u64) as usize);
        let is_new = |&offset: &usize| {
            self.slots
                .get(offset)
                .is_none_or(|slot| matches!(slot, Slot::Missing))
        };
        let Some(offset) = offset.filter(is_new) else {
            receiving.stats.drops.duplicate += 1;
            self.owe_ack(now, unpacker, record.timed_out);
            return Ok(());
        };
        let window = unpacker.parameters.window as usize;
        if offset >= WINDOW || offset > 0 && self.held_bytes >= window {
            receiving.stats.drops.window += 1;
            return Ok(());
        }
        if !unpacker.admits(receiving, form, offset == 0 && !self.slots.is_empty()) {
            return Ok(());
        }
        let at_once = form.is_whole()
            && (matches!(self.lane, Lane::Unordered(_))
                || offset == 0 && (form.is_raw() || unpacker.may_decode(receiving, payload.len())));
        if at_once && !unpacker.whole(receiving, record)? {
            return Ok(());
        }
        self.news = (self.news.0 + 1, self.news.1 + payload.len());
        let gap = offset > 0 || !self.slots.is_empty();
        let urgent = gap || self.news.0 >= ACK_EVERY || self.news.1 >= window / 8;
        self.owe_ack(now, unpacker, urgent);
        if at_once && !gap {
            self.expected
                .advance(self.expected.next + 1, receiving.stamp);
            return Ok(());
        }
        let slot = match at_once {
            true => Slot::Delivered,
            false => Slot::Held(form, payload.into()),
        };
        self.hold(offset, slot);
        match offset {
            0 => self.release(unpacker, receiving),
            _ => Ok(()),
        }
    }

    #[inline(always)]
    fn owe_ack(&mut self, now: Time, unpacker: &Unpacker, at_once: bool) {
        let delay = if at_once { 0 } else { unpacker.ack_delay() };
        self.ack_at = self.ack_at.min(now + delay);
    }

    fn hold(&mut self, offset: usize, slot: Slot) {
        if self.slots.len() <= offset {
            self.slots.resize_with(offset + 1, || Slot::Missing);
        }
        if let Slot::Held(_, payload) = &slot {
            self.held_bytes += payload.len();
        }
        self.slots[offset] = slot;
    }

    /// Goes on where there was no time to decode.
    pub fn resume(
        &mut self,
        unpacker: &mut Unpacker,
        receiving: &mut Receiving,
    ) -> Result<(), Rejection> {
        let before = self.expected.next;
        self.release(unpacker, receiving)?;
        if self.expected.next > before {
            self.owe_ack(receiving.now, unpacker, true);
        }
        Ok(())
    }

    /// Handles the records that are next in order, for as long as there is time. Only then do they
    /// count as acknowledged.
    #[inline(never)]
    fn release(
        &mut self,
        unpacker: &mut Unpacker,
        receiving: &mut Receiving,
    ) -> Result<(), Rejection> {
        loop {
            match self.slots.front() {
                None | Some(Slot::Missing) => break,
                Some(Slot::Held(Form::Compressed, input))
                    if !unpacker.may_decode(receiving, input.len()) =>
                {
                    break;
                }
                Some(_) => {}
            }
            if let Some(Slot::Held(form, payload)) = self.slots.pop_front() {
                self.held_bytes -= payload.len();
                if form.is_whole() {
                    let record = Placed {
                        kind: self.lane.kind(form, 0),
                        reliable: None,
                        number: None,
                        timed_out: false,
                        payload: &payload,
                    };
                    unpacker.whole(receiving, &record)?;
                } else if !self.fragment(unpacker, receiving, form, &payload)? {
                    // The reassembly has its bytes.
                    let rest = if form == Form::Last {
                        form
                    } else {
                        Form::Middle
                    };
                    self.slots.push_front(Slot::Held(rest, Box::default()));
                    break;
                }
            }
            self.expected
                .advance(self.expected.next + 1, receiving.stamp);
        }
        if self.slots.is_empty() {
            self.slots.shrink_to(16);
        }
        Ok(())
    }

    /// Handles a fragment or a skip, in the order of the sequence numbers. Says whether there was
    /// time to finish.
    fn fragment(
        &mut self,
        unpacker: &mut Unpacker,
        receiving: &mut Receiving,
        form: Form,
        payload: &[u8],
    ) -> Result<bool, Rejection> {
        let mut payload = Cursor(payload);
        if matches!(form, Form::First | Form::Skip) {
            self.take_reassembly(unpacker);
        }
        if form == Form::First {
            let reassembly = self
                .reassembly
                .insert(Box::new(Reassembly::begin(&mut payload)?));
            if reassembly.declared
                > unpacker.parameters.max_message as usize + OversizePrefix::LENGTH
            {
                return Err(Rejection::TOO_LONG);
            }
            unpacker.declared += reassembly.declared;
            if unpacker.declared > unpacker.budget() {
                return Err(Rejection::OVER_BUDGET);
            }
        }
        // The fragments that follow a skip belong to the expired message.
        if let Some(reassembly) = &mut self.reassembly
            && !reassembly.extend(unpacker, receiving, self.lane, payload.0)?
        {
            return Ok(false);
        }
        if form == Form::Last
            && let Some(reassembly) = self.take_reassembly(unpacker)
        {
            unpacker.joined(
                receiving,
                self.lane,
                reassembly.secret,
                reassembly.finish()?,
            )?;
        }
        Ok(true)
    }

    fn take_reassembly(&mut self, unpacker: &mut Unpacker) -> Option<Box<Reassembly>> {
        self.reassembly
            .take()
            .inspect(|reassembly| unpacker.declared -= reassembly.declared)
    }

    /// Writes the acknowledgement that is owed, if there is one and it fits. Bit 0 of the bitmap
    /// stands for the record after the missing one.
    #[inline]
    pub fn write_ack(&mut self, writer: &mut Writer) {
        if self.ack_at == NEVER {
            return;
        }
        let length = self.slots.len().saturating_sub(1).div_ceil(8);
        if writer.room() < Ack::OVERHEAD + length {
            return;
        }
        if length == 0 {
            writer.ack(self.lane, self.expected.ack(), &[]);
        } else {
            let mut bitmap = [0; WINDOW / 8];
            for (bit, slot) in self.slots.iter().skip(1).enumerate() {
                bitmap[bit / 8] |= u8::from(!matches!(slot, Slot::Missing)) << (bit % 8);
            }
            writer.ack(self.lane, self.expected.ack(), &bitmap[..length]);
        }
        (self.ack_at, self.news) = (NEVER, (0, 0));
    }
}
