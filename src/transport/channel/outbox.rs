//! Everything that one connection has to send, and the choice of what goes next.

use super::lane::{PeerLimits, lane_for};
use super::message_numbers::{acknowledged_numbers, with_implied_bitmap};
use super::numbering::Acking;
use super::packer::{Packer, Sending};
use super::queue::{Rank, Waiting};
use super::sender::Sender;
use super::unreliable::{Congestion, Receipts, Sent, Unreliable};
use super::{DATAGRAM_OVERHEAD, RESERVE, SendBudget, charge, find_or_add};
use crate::transport::compression::Compressor;
use crate::transport::path::Path;
use crate::transport::rate::Load;
use crate::transport::time::{NEVER, Time, nanos};
use crate::transport::wire::{Ack, Lane};
use crate::transport::{Drops, Error, MessageId, SendOptions};

enum Source {
    Unreliable(usize),
    Reliable(usize),
}

/// Lanes are made when first used, so the lists are short.
pub(crate) struct Outbox {
    unreliable: Unreliable,
    reliable: Vec<Sender>,
    packer: Packer,
    /// Of the last record, which the packer may be carrying.
    last_load: Load,
    /// The longest that a lane has been seen to resend in vain.
    pub longest_stall: Time,
    pub next_id: u64,
    first_number: u64,
    sealed: bool,
    pub limits: PeerLimits,
    /// What the endpoint's total holds for this connection.
    counted: usize,
}

impl Outbox {
    pub fn new(
        limits: PeerLimits,
        first_number: u64,
        sealed: bool,
        compressor: Option<Box<Compressor>>,
    ) -> Self {
        Self {
            unreliable: Unreliable::default(),
            reliable: Vec::new(),
            packer: Packer::new(&limits, compressor, first_number, sealed),
            last_load: Load::Game,
            longest_stall: 0,
            next_id: 0,
            first_number,
            sealed,
            limits,
            counted: 0,
        }
    }

    /// Frees all that it holds.
    pub fn discard(&mut self, budget: &mut SendBudget) {
        budget.recount(&mut self.counted, 0);
        *self = Self::new(self.limits, 0, true, None);
    }

    pub fn compressor(&self) -> Option<&Compressor> {
        self.packer.compressor.as_deref()
    }

    #[inline]
    pub fn compressor_mut(&mut self) -> Option<&mut Compressor> {
        self.packer.compressor.as_deref_mut()
    }

    /// New records are cut to fit datagrams of this length.
    pub fn set_datagram_length(&mut self, length: usize) {
        self.packer.max_payload = length - DATAGRAM_OVERHEAD;
    }

    pub fn charge(&self) -> usize {
        let reliable = self.reliable.iter().map(|sender| sender.charge);
        self.unreliable.charge() + reliable.sum::<usize>()
    }

    pub fn waiting(&self) -> usize {
        let reliable = self.reliable.iter().map(|sender| sender.queue.len());
        self.unreliable.waiting() + reliable.sum::<usize>()
    }

    #[inline(always)]
    pub fn push(
        &mut self,
        now: Time,
        data: &[u8],
        options: &SendOptions,
        budget: &mut SendBudget,
        drops: &mut Drops,
    ) -> Result<MessageId, Error> {
        let lane = lane_for(&self.limits, data.len(), options)?;
        let message = Waiting {
            id: self.next_id,
            expiry: options
                .lifetime
                .map_or(NEVER, |lifetime| now + nanos(lifetime) + 1),
            length: data.len(),
            priority: options.priority,
            handling: options.handling,
            receipt: options.receipt,
            keyed: false,
            in_block: false,
        };
        if lane.is_reliable() {
            let index = self.sender(lane);
            self.take_room(self.reliable[index].charge, data.len(), budget, drops)?;
            self.reliable[index].push(now, message, data);
        } else {
            let oversize = data.len() > self.packer.longest_unreliable;
            let (stream, held) = self.unreliable.stream(lane, options.priority, oversize);
            // An oversize one moves on to another lane, and so may not use this one's reserve.
            let held = if oversize { RESERVE } else { held };
            self.take_room(held, data.len(), budget, drops)?;
            match options.key {
                None => self.unreliable.push(stream, message, data),
                Some(key) => {
                    let replaced = self.unreliable.push_keyed(stream, key, message, data);
                    drops.superseded += u64::from(replaced);
                }
            }
        }
        self.next_id += 1;
        Ok(MessageId(message.id))
    }

    #[inline]
    fn take_room(
        &mut self,
        held_by_lane: usize,
        length: usize,
        budget: &mut SendBudget,
        drops: &mut Drops,
    ) -> Result<(), Error> {
        if held_by_lane + charge(length) <= RESERVE {
            return Ok(());
        }
        let held = self.charge();
        // An empty outbox takes any message that the peer does.
        let fits = held == 0 || held + length <= self.limits.parameters.receive_budget as usize;
        if !fits || !budget.allows(self.counted, held + charge(length)) {
            drops.queue_full += 1;
            return Err(Error::QueueFull);
        }
        budget.recount(&mut self.counted, held + charge(length));
        Ok(())
    }

    /// Gives the endpoint's total back what has left or been acknowledged.
    #[inline]
    pub fn recount(&mut self, budget: &mut SendBudget) {
        if self.counted > 0 {
            let held = self.charge().min(self.counted);
            budget.recount(&mut self.counted, if held > RESERVE { held } else { 0 });
        }
    }

    #[inline(always)]
    fn sender(&mut self, lane: Lane) -> usize {
        let window = self.limits.parameters.window as usize;
        let new = || Sender::new(lane, self.first_number, self.sealed, window);
        find_or_add(&mut self.reliable, |sender| sender.lane == lane, new)
    }

    /// Highest priority first, then first come, among the lanes whose window is open.
    #[inline(always)]
    fn next_source(&self) -> (Load, Source) {
        let (rank, stream) = self.unreliable.next(&self.packer);
        let mut best: (Rank, _) = (rank, Source::Unreliable(stream));
        for (index, sender) in self.reliable.iter().enumerate() {
            let rank = sender.rank();
            if rank < best.0 {
                best = (rank, Source::Reliable(index));
            }
        }
        (best.0.load(), best.1)
    }

    /// Whether unreliable messages have been held up, or are leaving in parts.
    #[inline]
    pub fn has_backlog(&self) -> bool {
        self.unreliable.has_backlog()
    }

    /// Runs the timers, and says what would be sent next.
    #[inline(always)]
    pub fn poll(
        &mut self,
        now: Time,
        path: &mut Path,
        congestion: impl FnOnce() -> Congestion,
        drops: &mut Drops,
    ) -> Load {
        if self.unreliable.has_backlog() {
            let is_busy = |priority| {
                let mut senders = self.reliable.iter();
                senders.any(|it| it.lane == Lane::Oversize(priority) && !it.queue.is_empty())
            };
            self.unreliable
                .review(now, path, congestion(), drops, is_busy);
        }
        let mut repeats_due = false;
        for sender in &mut self.reliable {
            if sender.flight.timer <= now {
                sender.flight.detect_loss(now, path);
                self.longest_stall = self.longest_stall.max(sender.flight.stalled_for(now));
            }
            repeats_due |= sender.repeat_at <= now;
        }
        match self.next_source().0 {
            Load::Nothing | Load::Bulk if repeats_due => Load::Game,
            Load::Nothing if self.packer.is_full() => self.last_load,
            load if self.packer.is_full() => load.min(self.last_load),
            load => load,
        }
    }

    /// Gives up what is no longer worth sending, while messages have to wait.
    #[inline(never)]
    pub fn shed(&mut self, now: Time, congestion: Congestion, drops: &mut Drops) {
        self.unreliable.shed(now, congestion, drops);
        for sender in &mut self.reliable {
            drops.expired += sender.drop_expired(now);
            if sender.repeat_at <= now {
                sender.repeat_at = NEVER;
            }
        }
    }

    /// Gives up the unreliable messages that have begun to leave, which would be stale by the end of
    /// the peer's pause. With `all`, the others too.
    #[inline(never)]
    pub fn abandon_unreliable(&mut self, now: Time, path: &Path, all: bool, drops: &mut Drops) {
        self.packer.drop_unreliable();
        self.unreliable.abandon(now, path, all, drops);
    }

    /// Does not hold the time so far against the peer, which had asked for a pause.
    pub fn excuse(&mut self, now: Time) {
        self.reliable
            .iter_mut()
            .for_each(|sender| sender.flight.excuse(now));
    }

    /// When an acknowledgement last told anything new.
    pub fn progress_at(&self) -> Time {
        let lanes = self.reliable.iter().map(|sender| sender.flight.progress_at);
        lanes.max().unwrap_or(0)
    }

    /// Gives back the memory that a burst has left behind.
    pub fn trim(&mut self) {
        self.unreliable.trim();
        for sender in &mut self.reliable {
            sender.queue.trim();
            sender.flight.bytes.trim();
        }
    }

    pub fn max_whole(&self) -> usize {
        self.packer.max_payload
    }

    #[inline(always)]
    pub fn deadline(&self) -> Time {
        let deadlines = self
            .reliable
            .iter()
            .map(|sender| sender.flight.timer.min(sender.repeat_at));
        deadlines.fold(self.unreliable.deadline(), Time::min)
    }

    /// Whether nothing waits to be sent or resent.
    #[inline(always)]
    pub fn is_spent(&self) -> bool {
        let is_spent =
            |sender: &Sender| sender.queue.is_empty() && sender.flight.first_due.is_none();
        self.unreliable.is_spent() && !self.packer.is_full() && self.reliable.iter().all(is_spent)
    }

    /// Whether everything has been sent, and acknowledged where it needs to be.
    pub fn is_idle(&self) -> bool {
        self.charge() == 0 && !self.packer.is_full() && self.unreliable.common.receipts.is_empty()
    }

    /// Fills the rest of a datagram, and says how many of its bytes are bulk.
    #[inline(always)]
    pub fn fill(&mut self, sending: &mut Sending) -> usize {
        let mut bulk = 0;
        if self.packer.is_full() {
            let before = sending.writer.length();
            self.packer.resume(sending);
            bulk += usize::from(self.last_load == Load::Bulk) * (sending.writer.length() - before);
        }
        while !self.packer.is_full() && sending.writer.room() > 0 {
            let (load, source) = self.next_source();
            if load == Load::Nothing || load > sending.allowed {
                break;
            }
            self.last_load = load;
            sending.turn.exempt = sending.ordinary;
            match source {
                Source::Reliable(index) => {
                    let before = sending.writer.length();
                    self.reliable[index].send(&mut self.packer, sending);
                    bulk += usize::from(load == Load::Bulk) * (sending.writer.length() - before);
                }
                Source::Unreliable(stream) => {
                    match self.unreliable.send(stream, &mut self.packer, sending) {
                        Sent::Done => {}
                        Sent::Nothing => break,
                        Sent::Oversize(message, bytes) => {
                            let index = self.sender(Lane::Oversize(message.priority));
                            self.reliable[index].push(sending.now, message, &bytes);
                        }
                    }
                }
            }
        }
        self.unreliable.end_datagram();
        for sender in &mut self.reliable {
            sending.turn.exempt = sending.ordinary;
            sender.repeat(&mut self.packer, sending);
            sender.end_datagram(sending.now, sending.writer.length(), &self.packer);
        }
        bulk
    }

    /// Says whether the acknowledgement could be placed.
    #[inline(never)]
    pub fn acknowledge(&mut self, ack: &Ack, acking: &mut Acking) -> bool {
        if ack.lane.is_reliable() {
            let sender = self.reliable.iter_mut().find(|it| it.lane == ack.lane);
            return sender.is_some_and(|sender| sender.acknowledge(ack, acking));
        }
        if ack.lane == Lane::Parts {
            self.unreliable.acknowledge_parts(ack);
            return true;
        }
        let Some(end) = self.packer.numbers.acknowledge(ack.number, acking) else {
            return false;
        };
        let ack = with_implied_bitmap(ack);
        self.receipts().acknowledge(acking.now, end, &ack);
        if let Some(compressor) = &mut self.packer.compressor {
            acknowledged_numbers(end, &ack).for_each(|number| compressor.acknowledge(number));
        }
        true
    }

    /// When there may be a receipt to give.
    #[inline]
    pub fn receipts_at(&self) -> Time {
        self.unreliable.common.receipts.timer
    }

    pub fn receipts(&mut self) -> &mut Receipts {
        &mut self.unreliable.common.receipts
    }

    /// All the receipts that are still owed, just before it is discarded.
    pub fn last_receipts(&mut self) -> Vec<(MessageId, bool)> {
        self.unreliable.last_receipts()
    }

    /// The reliable messages that may not have arrived, in any order and some more than once.
    pub fn unacknowledged(&self) -> Vec<MessageId> {
        self.reliable
            .iter()
            .filter(|sender| !matches!(sender.lane, Lane::Oversize(_)))
            .flat_map(Sender::unacknowledged)
            .map(MessageId)
            .collect()
    }
}
