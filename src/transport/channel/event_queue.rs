//! Events that wait for the game.

use std::collections::VecDeque;

use bytes::{Bytes, BytesMut};

use super::fifo::KEPT_ENTRIES;
use crate::transport::{Delivery, Event, MessageId, Payload, PeerId};

/// Longer messages are written into shared blocks, which are reused once the game has dropped them.
const BLOCK: usize = 8 << 10;

/// A short message is filled in where it lies in the queue, which is faster than moving it there.
const BLANK: Event = Event::Message {
    peer: PeerId { serial: 0, slot: 0 },
    data: Payload::EMPTY,
    delivery: Delivery::Unreliable,
};

#[derive(Default)]
pub(crate) struct EventQueue {
    events: VecDeque<Event>,
    /// The one that is being filled, and then those before it, the oldest first.
    blocks: [BytesMut; 4],
}

impl EventQueue {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    pub fn push(&mut self, event: Event) {
        self.events.push_back(event);
    }

    #[inline(always)]
    pub fn push_message(&mut self, peer: PeerId, delivery: Delivery, bytes: &[u8]) {
        if bytes.len() > Payload::INLINE {
            return self.push_long_message(peer, delivery, bytes);
        }
        self.events.push_back(BLANK);
        if let Some(Event::Message {
            peer: from,
            data,
            delivery: how,
        }) = self.events.back_mut()
        {
            (*from, *how) = (peer, delivery);
            data.fill(bytes);
        }
    }

    #[inline(never)]
    fn push_long_message(&mut self, peer: PeerId, delivery: Delivery, bytes: &[u8]) {
        let room = BLOCK.max(bytes.len());
        if self.blocks[0].capacity() < bytes.len() && !self.blocks[0].try_reclaim(room) {
            self.blocks.rotate_left(1);
            self.blocks[0].reserve(room);
        }
        self.blocks[0].extend_from_slice(bytes);
        let data = self.blocks[0].split().freeze();
        self.push_shared(peer, delivery, data);
    }

    #[inline]
    pub fn push_shared(&mut self, peer: PeerId, delivery: Delivery, data: Bytes) {
        self.push(Event::Message {
            peer,
            delivery,
            data: data.into(),
        });
    }

    pub fn push_receipts(
        &mut self,
        peer: PeerId,
        receipts: impl IntoIterator<Item = (MessageId, bool)>,
    ) {
        let event = |(id, arrived)| Event::Receipt { peer, id, arrived };
        self.events.extend(receipts.into_iter().map(event));
    }

    /// If there is none, this gives back the room that a burst has left behind.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<&Event> {
        if self.events.is_empty() && self.events.capacity() > 64 * KEPT_ENTRIES {
            self.events.shrink_to(KEPT_ENTRIES);
        }
        self.events.front()
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<Event> {
        self.events.pop_front()
    }
}
