//! Events that wait for the game.

use std::collections::VecDeque;

use bytes::{Bytes, BytesMut};

use super::{Delivery, Event, PeerId};

/// Small messages are copied into shared blocks, which are reused once the game drops them.
const BLOCK: usize = 8 << 10;

#[derive(Default)]
pub(crate) struct Mailbox {
    pub events: VecDeque<Event>,
    block: BytesMut,
}

impl Mailbox {
    #[inline]
    pub fn copy(&mut self, data: &[u8]) -> Bytes {
        // Between batches the game has probably dropped its messages, and within one it has not.
        if self.events.is_empty() && self.block.capacity() < BLOCK / 2 {
            _ = self.block.try_reclaim(BLOCK);
        }
        if self.block.capacity() < data.len() {
            self.block.reserve(BLOCK.max(data.len()));
        }
        self.block.extend_from_slice(data);
        self.block.split().freeze()
    }

    #[inline]
    pub fn deliver(&mut self, peer: PeerId, delivery: Delivery, data: Bytes) {
        self.events.push_back(Event::Message {
            peer,
            delivery,
            data,
        });
    }
}
