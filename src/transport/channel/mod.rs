//! Messages into records and back: queues, priorities, windows, fragments and acknowledgements.
//!
//! An [`Outbox`] fills datagrams through a [`Packer`]; an [`Inbox`] empties them through an
//! [`Unpacker`]. Neither knows of addresses, handshakes or sealing.

mod deferred;
mod event_queue;
mod fifo;
mod flight;
mod fragments;
mod inbox;
mod joiner;
mod lane;
mod message_numbers;
mod numbering;
mod outbox;
mod oversize;
mod packer;
mod queue;
mod receiver;
mod send_budget;
mod sender;
mod unpacker;
mod unreliable;

pub(crate) use event_queue::EventQueue;
pub(crate) use inbox::Inbox;
pub(crate) use lane::{PeerLimits, lane_for};
pub(crate) use numbering::{Acking, Stamp};
pub(crate) use outbox::Outbox;
pub(crate) use packer::Sending;
pub(crate) use send_budget::SendBudget;
pub(crate) use unpacker::{Intake, Receiving, Rejection};
pub(crate) use unreliable::Congestion;

/// The most unacknowledged records on one lane.
const WINDOW: usize = 2048;
/// What a lane may hold even when the connection's queue is full.
const RESERVE: usize = 64 << 10;
/// What a datagram keeps free for the header, id, counter, tag, numbers and a short ack.
const DATAGRAM_OVERHEAD: usize = 32;

/// A bit for each part of a long unreliable record.
type PartSet = bitvec::array::BitArray<[u8; 32]>;

/// What a message counts against a budget: even an empty one takes memory.
pub(crate) fn charge(length: usize) -> usize {
    length + 64
}

/// The index of a lane in a short list. One is added when first used, with no spare room.
#[inline(always)]
fn find_or_add<T>(
    lanes: &mut Vec<T>,
    is_it: impl Fn(&T) -> bool,
    new: impl FnOnce() -> T,
) -> usize {
    #[cold]
    fn add<T>(lanes: &mut Vec<T>, new: impl FnOnce() -> T) -> usize {
        lanes.reserve_exact(1);
        lanes.push(new());
        lanes.len() - 1
    }
    (lanes.iter().position(is_it)).unwrap_or_else(|| add(lanes, new))
}
