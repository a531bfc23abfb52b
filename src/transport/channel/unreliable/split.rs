//! An unreliable record that leaves in parts.

use crate::transport::channel::packer::{Packer, Sending};
use crate::transport::channel::queue::Waiting;
use crate::transport::channel::{PartSet, charge};
use crate::transport::path::Path;
use crate::transport::time::{MILLISECOND, NEVER, Time};
use crate::transport::wire::{Ack, Form, Lane, Number, Outgoing, Part};

/// Messages that follow each other more closely are a stream of state: the next is better than a
/// late one.
pub(super) const STREAM_GAP: Time = 100 * MILLISECOND;
/// How long a receiver waits for more parts before it says which it has.
pub(in crate::transport::channel) const PART_ACK_DELAY: Time = 10 * MILLISECOND;
const MOST_RESENDS: u8 = 8;

pub(super) struct Split {
    pub record: u64,
    pub message: Waiting,
    pub key: Option<u64>,
    pub started_at: Time,
    /// It is kept once it has left, to resend what the peer lacks.
    pub wants_ack: bool,
    pub resend_at: Time,
    bytes: Vec<u8>,
    part_length: usize,
    unsent: PartSet,
    unacknowledged: PartSet,
    resends: u8,
}

impl Split {
    pub fn new(now: Time, record: u64, message: Waiting, bytes: Vec<u8>, packer: &Packer) -> Self {
        let part_length = packer.max_payload - Part::OVERHEAD;
        let mut all = PartSet::ZERO;
        all[..bytes.len().div_ceil(part_length)].fill(true);
        Self {
            record,
            message,
            key: None,
            started_at: now,
            wants_ack: false,
            resend_at: NEVER,
            bytes,
            part_length,
            unsent: all,
            unacknowledged: all,
            resends: 0,
        }
    }

    pub fn charge(&self) -> usize {
        charge(self.bytes.len())
    }

    pub fn has_left(&self) -> bool {
        self.unsent.not_any()
    }

    /// Sends the next part, or says that the datagram has no room for it.
    pub fn send(&mut self, packer: &mut Packer, sending: &mut Sending) -> bool {
        let mut parts = self.bytes.chunks(self.part_length);
        let (count, index) = (parts.len() as u8, self.unsent.leading_zeros());
        let Some(bytes) = parts.nth(index) else {
            return true;
        };
        Part {
            record: self.record as u32,
            index: index as u8,
            count,
            wants_ack: self.wants_ack,
            bytes,
        }
        .write(sending.scratch);
        let kind = Lane::Parts.kind(Form::First, self.message.priority);
        let record = Outgoing::new(kind, Number::default());
        let written = packer.try_put(&mut sending.writer, &record, sending.scratch);
        if written {
            self.unsent.set(index, false);
            sending.stats.recovery.resends += u64::from(self.resends > 0);
        }
        written
    }

    /// Starts to wait for the peer's word.
    pub fn await_ack(&mut self, now: Time, path: &Path) {
        let wait = path.round_trip_bound() + PART_ACK_DELAY + path.hold;
        // With no lifetime to go by, a newer message gets its chance to come first.
        let least = STREAM_GAP * Time::from(self.message.expiry == NEVER);
        self.resend_at = now + wait.max(least);
    }

    /// No bitmap means that all have arrived.
    pub fn acknowledge(&mut self, ack: &Ack) {
        if ack.bitmap.is_empty() {
            self.unacknowledged = PartSet::ZERO;
        }
        let lacking = self.unacknowledged.as_raw_mut_slice().iter_mut();
        lacking
            .zip(ack.bitmap)
            .for_each(|(bits, had)| *bits &= !had);
    }

    /// Whether a resend from now on could still help.
    pub fn is_of_use(&self, now: Time, path: &Path) -> bool {
        self.unacknowledged.any()
            && self.resends < MOST_RESENDS
            && now + path.rtt / 2 < self.message.expiry
    }

    pub fn resend(&mut self) {
        (self.unsent, self.resends) = (self.unacknowledged, self.resends + 1);
    }

    /// Whether a newer message of its unordered stream makes a resend pointless.
    pub fn is_superseded_by(&self, key: Option<u64>, is_long: bool) -> bool {
        match self.key {
            Some(_) => self.key == key,
            None => is_long && self.message.expiry == NEVER,
        }
    }
}
