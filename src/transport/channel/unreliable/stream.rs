//! The unreliable messages of one ordered channel, or the unordered ones of one priority.

use super::batches::{Batches, Congestion};
use super::common::Common;
use super::split::{STREAM_GAP, Split};
use crate::transport::Drops;
use crate::transport::channel::charge;
use crate::transport::channel::oversize::OversizePrefix;
use crate::transport::channel::packer::{Packer, Sending};
use crate::transport::channel::queue::{Class, Queue, Rank, Waiting};
use crate::transport::path::Path;
use crate::transport::rate::Load;
use crate::transport::time::{NEVER, Time};
use crate::transport::wire::{Ack, Lane, Number};

/// The most long messages that wait for their acknowledgements.
const MOST_KEPT: usize = 16;

/// A channel, or the priority of an unordered stream. Unordered messages that are too long for parts
/// queue apart, so that they hold up no other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Name(u8);

impl Name {
    const UNORDERED: u8 = 0x80;
    const OVERSIZE: u8 = 0x40;

    #[inline]
    pub fn new(lane: Lane, priority: u8, oversize: bool) -> Self {
        Self(match lane {
            Lane::Sequenced(channel) => channel,
            _ => Self::UNORDERED | (Self::OVERSIZE * u8::from(oversize)) | priority,
        })
    }

    #[inline]
    fn lane(self) -> Lane {
        match self.0 {
            ..Self::UNORDERED => Lane::Sequenced(self.0),
            _ => Lane::Unreliable,
        }
    }
}

/// What came of a stream's turn.
pub(in crate::transport::channel) enum Sent {
    Done,
    /// The datagram has no room.
    Nothing,
    /// A message for the lane of fragments, with its origin before it.
    Oversize(Waiting, Vec<u8>),
}

/// What a stream needs only once it has been held up, or has had a long message.
#[derive(Default)]
struct Backlog {
    batches: Batches,
    leaving: Option<Split>,
    /// The parts let one datagram of other messages past.
    yields: bool,
    /// Whether a part went into the datagram that is being written, and into the one before.
    served: [bool; 2],
    kept: Vec<Split>,
    /// The index of one of those that should be resent now.
    due: Option<usize>,
    last_long_at: Option<Time>,
    /// The priority of a lane of fragments that still has the last oversize message.
    blocked_on: Option<u8>,
}

pub(super) struct Stream {
    pub name: Name,
    pub queue: Queue,
    sent_at: Time,
    backlog: Option<Box<Backlog>>,
}

impl Stream {
    pub fn new(name: Name) -> Self {
        Self {
            name,
            queue: Queue::default(),
            sent_at: NEVER,
            backlog: None,
        }
    }

    pub fn is_ordered(&self) -> bool {
        self.name.lane() != Lane::Unreliable
    }

    fn splits(&self) -> impl Iterator<Item = &Split> {
        let backlog = self.backlog.iter();
        backlog.flat_map(|backlog| backlog.leaving.iter().chain(&backlog.kept))
    }

    pub fn charge(&self) -> usize {
        self.queue.charge() + self.splits().map(Split::charge).sum::<usize>()
    }

    /// The messages that have not left whole.
    pub fn waiting(&self) -> usize {
        let backlog = self.backlog.as_ref();
        self.queue.len() + usize::from(backlog.is_some_and(|backlog| backlog.leaving.is_some()))
    }

    fn head_length(&self, common: &Common) -> Option<usize> {
        let head = self.queue.head()?;
        let keyed = head.keyed.then(|| common.keyed.get(head.id)).flatten();
        Some(keyed.map_or(head.length, |entry| entry.data.len()))
    }

    #[inline]
    fn head_rank(&self) -> Rank {
        self.queue.head().map_or(Rank::NONE, |head| {
            Rank::new(head.priority, Class::Fresh, head.id, Load::Game)
        })
    }

    #[inline]
    pub fn rank(&self, common: &Common, packer: &Packer) -> Rank {
        match &self.backlog {
            None => self.head_rank(),
            Some(backlog) => self.choose(backlog, common, packer).0,
        }
    }

    /// The rank of what would go next, and whether that is the head of the queue.
    #[inline(never)]
    fn choose(&self, backlog: &Backlog, common: &Common, packer: &Packer) -> (Rank, bool) {
        let head = self.head_length(common).filter(|&length| {
            let may_pass = backlog.yields && !self.is_ordered() && length <= packer.max_payload;
            let blocked = backlog.blocked_on.is_some() && length > packer.longest_unreliable;
            !blocked && (backlog.leaving.is_none() || may_pass)
        });
        let rank = |split: &Split, class, load| {
            let lift = self.queue.head().map_or(0, |head| head.priority);
            let Waiting { priority, id, .. } = split.message;
            (Rank::new(priority.max(lift), class, id, load), false)
        };
        match (head, &backlog.leaving, backlog.due) {
            (Some(_), ..) => (self.head_rank(), true),
            (_, Some(split), _) if backlog.yields => rank(split, Class::Backlog, Load::Rest),
            (_, Some(split), _) => rank(split, Class::Fresh, Load::Rest),
            (.., Some(due)) => rank(&backlog.kept[due], Class::Backlog, Load::Game),
            _ => (Rank::NONE, false),
        }
    }

    /// Sends what `rank` spoke of.
    #[inline(always)]
    pub fn send(
        &mut self,
        common: &mut Common,
        packer: &mut Packer,
        sending: &mut Sending,
    ) -> Sent {
        if let Some(backlog) = &self.backlog {
            if !self.choose(backlog, common, packer).1 {
                return self.send_part(common, packer, sending);
            }
            // One that has to wait for the next datagram anyway can still give way to a newer one.
            let fits = self.head_length(common) <= Some(sending.writer.room());
            if !fits && !backlog.batches.is_empty() && !sending.writer.is_empty() {
                return Sent::Nothing;
            }
        }
        let Some((message, data)) = self.queue.front() else {
            return Sent::Done;
        };
        let usual = !message.keyed && !message.receipt && self.backlog.is_none();
        if !usual || data.len() > packer.max_payload || message.expiry <= sending.now {
            return self.send_head(common, packer, sending);
        }
        // Named apart, the commonest lane's record is worked out at compile time.
        match self.name.lane() {
            Lane::Unreliable => {
                packer.put_whole(sending, Lane::Unreliable, Number::default(), &message, data);
            }
            lane => packer.put_whole(sending, lane, Number::default(), &message, data),
        }
        self.queue.pop();
        self.sent_at = sending.now;
        Sent::Done
    }

    #[inline(never)]
    fn send_head(
        &mut self,
        common: &mut Common,
        packer: &mut Packer,
        sending: &mut Sending,
    ) -> Sent {
        let (now, channel) = (sending.now, self.name.lane().channel());
        let Some((place, data)) = self.queue.front() else {
            return Sent::Done;
        };
        let entry = place.keyed.then(|| common.keyed.take(place.id)).flatten();
        let (message, key, data) = match &entry {
            Some(entry) => (entry.message, Some(entry.key), &entry.data[..]),
            None => (place, None, data),
        };
        let (is_long, mut sent, mut split) = (data.len() > packer.max_payload, Sent::Done, None);
        if message.keyed {
            self.pop();
            return sent;
        } else if message.expiry <= now {
            sending.stats.drops.expired += 1;
            common.dropped(&message);
        } else if data.len() > packer.longest_unreliable {
            let number = |channel| (channel, packer.numbers.issue(now, sending.counter).value);
            let bytes = [&OversizePrefix(channel.map(number)).bytes(), data].concat();
            let length = bytes.len();
            sent = Sent::Oversize(Waiting { length, ..message }, bytes);
            common.has_backlog = true;
            self.backlog.get_or_insert_default().blocked_on = Some(message.priority);
        } else {
            let lane = match message.receipt {
                true => Lane::Tracked(channel.map_or(0, |channel| channel + 1)),
                false => self.name.lane(),
            };
            let record = packer.encode(sending, lane, Number::default(), &message, data);
            let payload = match record.kind.form.is_raw() {
                true => data,
                false => &sending.scratch[..],
            };
            if message.receipt {
                common.receipts.started(record.number.value, message.id);
            }
            if payload.len() <= packer.max_payload {
                packer.put(&mut sending.writer, record, payload, message.expiry);
                common.finished(now, sending.path, &message);
            } else {
                let mut bytes = Vec::new();
                record.write_alone(payload, &mut bytes);
                split = Some(Split::new(now, common.next_record, message, bytes, packer));
                common.next_record += 1;
            }
        }
        self.pop();
        let previous = std::mem::replace(&mut self.sent_at, now);
        let ordered = self.is_ordered();
        if let Some(backlog) = &mut self.backlog {
            let is_pointless = |split: &Split| ordered || split.is_superseded_by(key, is_long);
            backlog.forget(common, now, sending.path, is_pointless);
        }
        if is_long {
            let backlog = self.backlog.get_or_insert_default();
            common.has_backlog = true;
            let last_long = backlog.last_long_at.replace(now);
            let last = if ordered { Some(previous) } else { last_long };
            if let Some(mut split) = split {
                split.key = key;
                let outlives_newer = !ordered && key.is_none() && message.expiry != NEVER;
                split.wants_ack = outlives_newer
                    || last.is_none_or(|last| last == NEVER || last + STREAM_GAP <= now);
                (backlog.leaving, backlog.yields) = (Some(split), false);
            }
        }
        sent
    }

    #[inline(never)]
    fn send_part(
        &mut self,
        common: &mut Common,
        packer: &mut Packer,
        sending: &mut Sending,
    ) -> Sent {
        let Some(backlog) = self.backlog.as_deref_mut() else {
            return Sent::Done;
        };
        if backlog.leaving.is_none() {
            backlog.leaving = backlog.due.take().map(|due| backlog.kept.remove(due));
            backlog.leaving.iter_mut().for_each(Split::resend);
        }
        if (backlog.leaving.as_mut()).is_some_and(|split| !split.send(packer, sending)) {
            return Sent::Nothing;
        }
        (backlog.served[0], backlog.yields) = (true, false);
        match backlog.leaving.take_if(|split| split.has_left()) {
            Some(mut split) if split.wants_ack && backlog.kept.len() < MOST_KEPT => {
                split.await_ack(sending.now, sending.path);
                backlog.kept.push(split);
            }
            Some(split) => common.finished(sending.now, sending.path, &split.message),
            None => {}
        }
        Sent::Done
    }

    #[inline]
    pub fn end_datagram(&mut self) {
        if let Some(backlog) = &mut self.backlog {
            (backlog.served, backlog.yields) = ([false, backlog.served[0]], false);
        }
    }

    fn pop(&mut self) -> Option<Waiting> {
        let message = self.queue.pop()?;
        if let Some(backlog) = &mut self.backlog {
            backlog.batches.pop(charge(message.length));
        }
        Some(message)
    }

    /// Whether [`review`](Self::review) has anything to do.
    #[inline]
    pub fn has_backlog(&self) -> bool {
        self.backlog.is_some()
    }

    /// Runs the timers, and says whether messages wait that the path has held up before.
    pub fn review(
        &mut self,
        now: Time,
        path: &Path,
        common: &mut Common,
        is_busy: impl Fn(u8) -> bool,
    ) -> bool {
        let Some(backlog) = self.backlog.as_deref_mut() else {
            return false;
        };
        // Parts that leave at one moment stay together, so that a free path reorders nothing.
        let held_up = (backlog.leaving.as_ref()).is_some_and(|split| split.started_at < now);
        backlog.yields = held_up && backlog.served[1];
        backlog.blocked_on.take_if(|priority| !is_busy(*priority));
        backlog.forget(common, now, path, |split| !split.is_of_use(now, path));
        backlog.due = backlog.kept.iter().position(|split| split.resend_at <= now);
        let held = !backlog.batches.is_empty() || backlog.blocked_on.is_some();
        let recent = backlog.last_long_at.is_some_and(|at| now < at + STREAM_GAP);
        if !held && !recent && backlog.leaving.is_none() && backlog.kept.is_empty() {
            self.backlog = None;
        }
        held
    }

    /// Gives up what is no longer worth sending, while messages have to wait.
    pub fn shed(
        &mut self,
        now: Time,
        congestion: Congestion,
        common: &mut Common,
        drops: &mut Drops,
    ) {
        while self.queue.head().is_some_and(|head| head.expiry <= now) {
            self.pop().inspect(|message| common.dropped(message));
            drops.expired += 1;
        }
        if self.queue.is_empty() {
            return;
        }
        let (queue, started) = (&mut self.queue, self.sent_at == now);
        let batches = &mut self.backlog.get_or_insert_default().batches;
        common.has_backlog = true;
        batches.cover(now, queue.len(), queue.charge(), started);
        let mut places = Vec::new();
        while let Some(count) = batches.stale(now, congestion) {
            for message in std::iter::from_fn(|| queue.pop()).take(count) {
                batches.pop(charge(message.length));
                if !message.keyed {
                    common.dropped(&message);
                    drops.superseded += 1;
                } else if common.keyed.get(message.id).is_some() {
                    places.push(message);
                }
            }
        }
        for place in places.into_iter().rev() {
            queue.restore(place);
            batches.restore(charge(0));
        }
    }

    /// Gives up all that has begun to leave or, with `all`, everything.
    pub fn abandon(
        &mut self,
        now: Time,
        path: &Path,
        all: bool,
        common: &mut Common,
        drops: &mut Drops,
    ) {
        if let Some(backlog) = &mut self.backlog {
            drops.superseded += u64::from(backlog.leaving.is_some());
            backlog.kept.extend(backlog.leaving.take());
            backlog.forget(common, now, path, |_| true);
        }
        while all && let Some(place) = self.pop() {
            let entry = place.keyed.then(|| common.keyed.take(place.id)).flatten();
            common.dropped(&entry.map_or(place, |entry| entry.message));
            drops.superseded += 1;
        }
    }

    pub fn acknowledge(&mut self, record: u64, ack: &Ack) {
        let Some(backlog) = self.backlog.as_deref_mut() else {
            return;
        };
        let splits = backlog.leaving.iter_mut().chain(&mut backlog.kept);
        splits
            .filter(|split| split.record == record)
            .for_each(|split| split.acknowledge(ack));
    }

    /// Whether it needs no turn until something changes.
    #[inline]
    pub fn is_spent(&self) -> bool {
        self.queue.is_empty() && (self.backlog.is_none() || self.splits().next().is_none())
    }

    /// When a resend falls due. One that is due already waits for the rate.
    pub fn deadline(&self) -> Time {
        match self.backlog.as_deref() {
            Some(backlog) if backlog.due.is_none() && backlog.leaving.is_none() => {
                let resends = backlog.kept.iter().map(|split| split.resend_at);
                resends.fold(NEVER, Time::min)
            }
            _ => NEVER,
        }
    }
}

impl Backlog {
    fn forget(
        &mut self,
        common: &mut Common,
        now: Time,
        path: &Path,
        gone: impl Fn(&Split) -> bool,
    ) {
        for split in self.kept.extract_if(.., |split| gone(split)) {
            common.finished(now, path, &split.message);
            self.due = None;
        }
    }
}
