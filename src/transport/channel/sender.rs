//! The sending end of one reliable lane.

use super::charge;
use super::flight::{Entry, Flight, State};
use super::fragments::Cutter;
use super::numbering::{Acking, Issued};
use super::packer::{Packer, Sending, raw_form};
use super::queue::{Class, Queue, Rank, Waiting};
use crate::transport::rate::{LIGHT, Load};
use crate::transport::time::{MILLISECOND, NEVER, Time};
use crate::transport::wire::{Ack, Form, Lane, Number, Outgoing, Width};

/// Repeats are for a trickle of small messages. In bulk, they would feed the congestion.
const MAX_REPEATED_FLIGHT: usize = 8 << 10;
const MAX_REPEATED_RECORDS: usize = 64;
/// The most bytes of repeats that one lane adds to a datagram.
const REPEAT_BUDGET: usize = 400;
/// A backlog is a download if the game adds a burst to it within this time, or if it grows this long.
/// Otherwise it is the game's own traffic, catching up.
const BULK: (Time, usize) = (5 * MILLISECOND, 512 << 10);
/// A lane gets a turn once it has been passed over for this many full datagrams, and this long.
const STARVED: (usize, Time) = (12, 100 * MILLISECOND);

pub(super) struct Sender {
    pub lane: Lane,
    pub queue: Queue,
    pub flight: Flight,
    /// The charge of every message that is queued or in flight.
    pub charge: usize,
    /// When repeats stop waiting for a datagram to ride on.
    pub repeat_at: Time,
    numbers: Issued,
    /// Set while the head of the queue is being cut into fragments.
    cutter: Option<Box<Cutter>>,
    window: usize,
    /// It only rises, until the queue is empty.
    class: Class,
    /// When the game began to add to the backlog, and how much it has.
    burst: (Time, usize),
    /// Since when others have gone ahead of it, and by how many bytes.
    passed_over: (Time, usize),
    starved: bool,
    /// It has put a record into the datagram that is being written.
    served: bool,
}

impl Sender {
    pub fn new(lane: Lane, first: u64, sealed: bool, window: usize) -> Self {
        Self {
            lane,
            queue: Queue::default(),
            flight: Flight::new(),
            charge: 0,
            repeat_at: NEVER,
            numbers: Issued::new(first, sealed),
            cutter: None,
            window,
            class: Class::Fresh,
            burst: (0, 0),
            passed_over: (0, 0),
            starved: false,
            served: false,
        }
    }

    #[inline(always)]
    pub fn push(&mut self, now: Time, message: Waiting, data: &[u8]) {
        self.charge += charge(data.len());
        self.queue.push(message, data);
        if self.queue.bytes() > LIGHT || !self.flight.has_room(self.window) {
            self.classify(now, data.len());
        }
    }

    fn classify(&mut self, now: Time, added: usize) {
        if self.burst.0 + BULK.0 < now {
            self.burst = (now, 0);
        }
        self.burst.1 += added;
        let bulk = self.burst.1 > LIGHT || self.queue.bytes() > BULK.1;
        self.class = (self.class).max(if bulk { Class::Bulk } else { Class::Backlog });
    }

    #[inline(always)]
    fn pop(&mut self) {
        self.queue.pop();
        if self.queue.is_empty() {
            self.class = Class::Fresh;
        }
    }

    /// The rank of what this lane would send next.
    #[inline(always)]
    pub fn rank(&self) -> Rank {
        let head = self.queue.head();
        let next = match self.flight.first_due {
            Some(index) => Some(&self.flight.entries[index].message),
            None => head.filter(|_| self.flight.has_room(self.window)),
        };
        let load = match self.class {
            Class::Bulk => Load::Bulk,
            Class::Fresh | Class::Backlog => Load::Game,
        };
        match next {
            None => Rank::NONE,
            Some(_) if self.starved => Rank::FIRST,
            Some(next) => {
                let priority = next.priority.max(head.map_or(0, |head| head.priority));
                Rank::new(priority, self.class, next.id, load)
            }
        }
    }

    /// Notes a datagram of this length, so that no priority keeps the lane from all of them.
    #[inline(always)]
    pub fn end_datagram(&mut self, now: Time, length: usize, packer: &Packer) {
        if std::mem::take(&mut self.served) || self.rank() == Rank::NONE {
            (self.passed_over, self.starved) = ((now, 0), false);
            return;
        }
        let (since, bytes) = &mut self.passed_over;
        *bytes += length;
        self.starved = *bytes > STARVED.0 * packer.max_payload && *since + STARVED.1 <= now;
    }

    /// Sends what `rank` spoke of.
    #[inline(always)]
    pub fn send(&mut self, packer: &mut Packer, sending: &mut Sending) {
        self.served = true;
        sending.turn.exempt &= self.class == Class::Fresh && self.flight.first_due.is_none();
        if let Some(index) = self.flight.first_due {
            sending.stats.recovery.resends += 1;
            return self.resend(packer, sending, index);
        }
        if sending.copies > 1 {
            // Repeats go first, so that the numbers run on and each costs one byte.
            self.repeat(packer, sending);
            self.repeat_at = self
                .repeat_at
                .min(sending.now + sending.path.repeat_delay());
            if packer.is_full() {
                return;
            }
        }
        // An unreliable message that has begun to leave is finished.
        let lapses = !matches!(self.lane, Lane::Oversize(_));
        match self.queue.head() {
            Some(head) if head.expiry <= sending.now && lapses => self.expire_head(packer, sending),
            _ if self.cutter.is_some() => self.send_fragment(packer, sending),
            _ => self.send_whole(packer, sending),
        }
    }

    /// Drops expired messages that have not begun to leave, and says how many they were.
    pub fn drop_expired(&mut self, now: Time) -> u64 {
        let (before, mut count) = (self.queue.charge(), 0);
        while self.cutter.is_none() && self.queue.head().is_some_and(|head| head.expiry <= now) {
            self.pop();
            count += 1;
        }
        self.charge -= before - self.queue.charge();
        count
    }

    #[inline(never)]
    fn expire_head(&mut self, packer: &mut Packer, sending: &mut Sending) {
        let Some(&message) = self.queue.head() else {
            return;
        };
        sending.stats.drops.expired += 1;
        self.pop();
        if self.cutter.take().is_none() {
            self.charge -= charge(message.length);
            return;
        }
        // The receiver holds some of its fragments, and must be told to free them.
        let sequence = self.numbers.issue(sending.now, sending.counter);
        self.flight
            .push(sending.now, sending.path, &message, Form::Skip, &[]);
        let record = Outgoing::new(self.lane.kind(Form::Skip, message.priority), sequence);
        packer.put(&mut sending.writer, record, &[], NEVER);
    }

    /// Sends the head of the queue in one record, or starts to cut it.
    #[inline(always)]
    fn send_whole(&mut self, packer: &mut Packer, sending: &mut Sending) {
        let Some((message, data)) = self.queue.front() else {
            return;
        };
        let (now, backlog) = (sending.now, &mut self.flight.backlog);
        let compressed = matches!(self.lane, Lane::Ordered(_))
            && packer.compress_piece(sending, self.lane, backlog, message.handling, data);
        let (form, stored) = match compressed {
            true => (Form::Compressed, &sending.scratch[..]),
            false => (raw_form(message.handling), data),
        };
        if stored.len() > packer.max_payload || matches!(self.lane, Lane::Oversize(_)) {
            self.cutter = Some(Cutter::new(&message, compressed.then_some(stored)));
            return;
        }
        let sequence = self.numbers.issue(now, sending.counter);
        self.flight.push(now, sending.path, &message, form, stored);
        if let Lane::Ordered(channel) = self.lane {
            let record = Outgoing::new(
                Lane::Ordered(channel).kind(form, message.priority),
                sequence,
            );
            packer.put(&mut sending.writer, record, stored, NEVER);
        } else {
            packer.put_whole(sending, self.lane, sequence, &message, data);
        }
        self.pop();
    }

    #[inline(never)]
    fn send_fragment(&mut self, packer: &mut Packer, sending: &mut Sending) {
        let (Some((message, data)), Some(cutter)) = (self.queue.front(), &mut self.cutter) else {
            return;
        };
        let backlog = &mut self.flight.backlog;
        let (form, length) =
            cutter.prepare(packer, sending, self.lane, backlog, message.handling, data);
        let fragment = cutter.staged.front(length);
        let sequence = self.numbers.issue(sending.now, sending.counter);
        self.flight
            .push(sending.now, sending.path, &message, form, fragment);
        let record = Outgoing::new(self.lane.kind(form, message.priority), sequence);
        packer.put(&mut sending.writer, record, fragment, NEVER);
        cutter.staged.release(length);
        if form == Form::Last {
            self.cutter = None;
            self.pop();
        }
    }

    #[inline(never)]
    fn resend(&mut self, packer: &mut Packer, sending: &mut Sending, index: usize) {
        let entry = &mut self.flight.entries[index];
        if entry.message.expiry <= sending.now && entry.form != Form::Skip {
            entry.form = Form::Skip;
            sending.stats.drops.expired += 1;
        }
        let Entry { message, form, .. } = *entry;
        // The long width is never refused, and asks for an acknowledgement at once.
        let width = match entry.state {
            State::TimedOut => Width::Long,
            _ => self.numbers.width(sending.now),
        };
        let sequence = Number {
            value: self.numbers.base + index as u64,
            width,
        };
        let record = Outgoing::new(self.lane.kind(form, message.priority), sequence);
        let stored = self.flight.bytes.get(entry.position, message.length);
        match self.lane {
            _ if form == Form::Skip => packer.put(&mut sending.writer, record, &[], NEVER),
            Lane::Unordered(_) if form.is_whole() => {
                packer.put_whole(sending, self.lane, sequence, &message, stored);
            }
            _ => packer.put(&mut sending.writer, record, stored, message.expiry),
        }
        self.flight.mark_resent(sending.now, sending.path, index);
    }

    /// Adds copies of the latest unacknowledged messages to the datagram, as far as it has room.
    #[inline]
    pub fn repeat(&mut self, packer: &mut Packer, sending: &mut Sending) {
        if self.repeat_at != NEVER {
            self.add_copies(packer, sending);
        }
    }

    #[inline(never)]
    fn add_copies(&mut self, packer: &mut Packer, sending: &mut Sending) {
        let now = sending.now;
        self.repeat_at = NEVER;
        if self.flight.bytes.len() > MAX_REPEATED_FLIGHT {
            return;
        }
        let mut budget = REPEAT_BUDGET;
        let count = self.flight.entries.len();
        for index in count.saturating_sub(MAX_REPEATED_RECORDS)..count {
            let entry = &self.flight.entries[index];
            let length = entry.message.length;
            let wanted = entry.state == State::Sent
                && entry.copies < sending.copies
                && entry.form.is_whole();
            if !wanted || entry.message.expiry <= now || length > REPEAT_BUDGET {
                continue;
            }
            let fits = length <= budget && length + Outgoing::OVERHEAD <= sending.writer.room();
            if entry.last_sent < now && fits && !packer.is_full() {
                budget -= length;
                sending.stats.recovery.repeats += 1;
                self.resend(packer, sending, index);
            }
            if self.flight.entries[index].copies < sending.copies {
                self.repeat_at = now + sending.path.repeat_delay();
            }
        }
    }

    /// Says whether the acknowledgement could be placed.
    pub fn acknowledge(&mut self, ack: &Ack, acking: &mut Acking) -> bool {
        let base = self.numbers.base;
        let Some(next) = self.numbers.acknowledge(ack.number, acking) else {
            return false;
        };
        let new_base = self.numbers.base;
        let selected = ack
            .ones()
            .filter_map(|bit| (next + 1 + bit).checked_sub(new_base));
        let selected = selected.map(|index| index as usize);
        let count = (new_base - base) as usize;
        self.charge -= (self.flight).acknowledge(acking.now, acking.path, count, selected);
        if self.flight.entries.is_empty() {
            self.repeat_at = NEVER;
        }
        true
    }

    /// The messages that the peer's game is not known to have been given.
    pub fn unacknowledged(&self) -> impl Iterator<Item = u64> {
        let delivered_at_once =
            |entry: &Entry| matches!(self.lane, Lane::Unordered(_)) && entry.form.is_whole();
        let in_flight = self.flight.entries.iter();
        let in_flight = in_flight
            .filter(move |entry| !(entry.state == State::Acknowledged && delivered_at_once(entry)));
        in_flight
            .map(|entry| entry.message.id)
            .chain(self.queue.iter().map(|message| message.id))
    }
}
