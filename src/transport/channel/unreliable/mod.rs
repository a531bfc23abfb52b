//! The sending end of unreliable messages: kept fresh, split if they are long, and with receipts.

mod batches;
mod common;
mod keyed;
mod receipts;
mod split;
mod stream;

pub(crate) use batches::Congestion;
use common::Common;
use keyed::Entry;
pub(super) use receipts::Receipts;
pub(super) use split::PART_ACK_DELAY;
pub(super) use stream::Sent;
use stream::{Name, Stream};

use super::find_or_add;
use super::packer::{Packer, Sending};
use super::queue::{Rank, Waiting};
use crate::transport::path::Path;
use crate::transport::time::{NEVER, Time};
use crate::transport::wire::{Ack, Lane};
use crate::transport::{Drops, MessageId};

/// Streams are made when first used, so the list is short.
#[derive(Default)]
pub(super) struct Unreliable {
    streams: Vec<Stream>,
    pub common: Common,
}

impl Unreliable {
    pub fn charge(&self) -> usize {
        self.common.keyed.charge + self.streams.iter().map(Stream::charge).sum::<usize>()
    }

    pub fn waiting(&self) -> usize {
        self.streams.iter().map(Stream::waiting).sum()
    }

    /// The index of a message's stream, and the charge that waits there.
    #[inline(always)]
    pub fn stream(&mut self, lane: Lane, priority: u8, oversize: bool) -> (usize, usize) {
        let name = Name::new(lane, priority, oversize);
        let index = find_or_add(
            &mut self.streams,
            |it| it.name == name,
            || Stream::new(name),
        );
        let held = self.streams[index].queue.charge() + self.common.keyed.charge;
        (index, held)
    }

    #[inline(always)]
    pub fn push(&mut self, stream: usize, message: Waiting, data: &[u8]) {
        self.streams[stream].queue.push(message, data);
    }

    /// Says whether it replaced a message.
    #[inline(never)]
    pub fn push_keyed(&mut self, stream: usize, key: u64, message: Waiting, data: &[u8]) -> bool {
        let entry = Entry {
            key,
            stream,
            message,
            data: data.to_vec(),
        };
        // On an ordered channel it must not get ahead of what was sent before it.
        let may_keep_place = !self.streams[stream].is_ordered();
        let (old, needs_place) = self.common.keyed.insert(entry, may_keep_place);
        if needs_place {
            let place = Waiting {
                expiry: NEVER,
                length: 0,
                receipt: false,
                keyed: true,
                ..message
            };
            self.push(stream, place, &[]);
        }
        old.inspect(|old| self.common.dropped(old)).is_some()
    }

    /// The rank of what would go next, and its stream.
    #[inline(always)]
    pub fn next(&self, packer: &Packer) -> (Rank, usize) {
        let mut best = (Rank::NONE, 0);
        for (index, stream) in self.streams.iter().enumerate() {
            let rank = stream.rank(&self.common, packer);
            if rank < best.0 {
                best = (rank, index);
            }
        }
        best
    }

    #[inline(always)]
    pub fn send(&mut self, stream: usize, packer: &mut Packer, sending: &mut Sending) -> Sent {
        self.streams[stream].send(&mut self.common, packer, sending)
    }

    #[inline]
    pub fn end_datagram(&mut self) {
        if self.has_backlog() {
            (self.streams.iter_mut()).for_each(Stream::end_datagram);
        }
    }

    #[inline]
    pub fn has_backlog(&self) -> bool {
        self.common.has_backlog
    }

    /// Runs the timers. Messages that have been held up give way before the next one starts.
    /// `is_busy` says whether the lane of fragments with a priority still has a message to send.
    #[inline(never)]
    pub fn review(
        &mut self,
        now: Time,
        path: &Path,
        congestion: Congestion,
        drops: &mut Drops,
        is_busy: impl Fn(u8) -> bool,
    ) {
        for stream in &mut self.streams {
            if stream.review(now, path, &mut self.common, &is_busy) {
                stream.shed(now, congestion, &mut self.common, drops);
            }
        }
        self.common.has_backlog = self.streams.iter().any(Stream::has_backlog);
    }

    pub fn shed(&mut self, now: Time, congestion: Congestion, drops: &mut Drops) {
        for stream in &mut self.streams {
            stream.shed(now, congestion, &mut self.common, drops);
        }
    }

    /// Gives up all that has begun to leave or, with `all`, everything.
    pub fn abandon(&mut self, now: Time, path: &Path, all: bool, drops: &mut Drops) {
        for stream in &mut self.streams {
            stream.abandon(now, path, all, &mut self.common, drops);
        }
    }

    pub fn trim(&mut self) {
        (self.streams.iter_mut()).for_each(|stream| stream.queue.trim());
    }

    #[inline]
    pub fn is_spent(&self) -> bool {
        self.streams.iter().all(Stream::is_spent)
    }

    #[inline]
    pub fn deadline(&self) -> Time {
        if !self.has_backlog() {
            return NEVER;
        }
        let resends = self.streams.iter().map(Stream::deadline);
        resends.fold(NEVER, Time::min)
    }

    pub fn acknowledge_parts(&mut self, ack: &Ack) {
        let record = ack.number.expand(self.common.next_record, 5);
        (self.streams.iter_mut()).for_each(|stream| stream.acknowledge(record, ack));
    }

    /// All that are owed, once nothing more will be sent or heard.
    pub fn last_receipts(&mut self) -> Vec<(MessageId, bool)> {
        let queued = self.streams.iter().flat_map(|stream| stream.queue.iter());
        let unsent = queued.chain(self.common.keyed.messages());
        let unsent = unsent.filter(|message| message.receipt);
        let unsent: Vec<_> = unsent
            .map(|message| (MessageId(message.id), false))
            .collect();
        [self.common.receipts.take(NEVER), unsent].concat()
    }
}
