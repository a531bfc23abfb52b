//! The receiving end of message numbers, which order unreliable messages, feed `acked` codecs and
//! give receipts.

use super::numbering::{Expected, Stamp};
use crate::common::ReplayWindow;
use crate::transport::time::{MILLISECOND, NEVER, Time};
use crate::transport::wire::{Ack, Lane, Writer};

/// An acknowledgement gets a datagram of its own only for this many messages or bytes: for less,
/// it would cost more than the history saves.
const WORTH_A_DATAGRAM: (u32, usize) = (8, 256);
/// The least time between acknowledgements that ride on other datagrams.
const RIDE_INTERVAL: Time = 50 * MILLISECOND;
/// A message that wants a receipt is acknowledged this soon, and this often, since a lost
/// acknowledgement would pass for a lost message.
const RECEIPT: (Time, usize) = (15 * MILLISECOND, 4);
/// The numbers that an acknowledgement covers at most or, for a receipt, at least.
const USUAL_SPAN: u64 = 64;
/// A number further ahead than this is not believed.
const MAX_JUMP: u64 = 1 << 28;

/// No bitmap means a byte of ones.
pub(super) fn with_implied_bitmap<'a>(ack: &Ack<'a>) -> Ack<'a> {
    let bitmap = match ack.bitmap {
        [] => &[0xff],
        bitmap => bitmap,
    };
    Ack { bitmap, ..*ack }
}

/// The latest numbers that an acknowledgement of `end` covers, oldest first. Bit 0 stands for
/// `end - 1`.
pub(super) fn acknowledged_numbers<'a>(
    end: u64,
    ack: &Ack<'a>,
) -> impl Iterator<Item = u64> + use<'a> {
    let bitmap = &ack.bitmap[..ack.bitmap.len().min(USUAL_SPAN as usize / 8)];
    Ack { bitmap, ..*ack }
        .ones()
        .rev()
        .filter_map(move |bit| end.checked_sub(bit + 1))
}

pub(super) struct MessageNumbers {
    pub expected: Expected,
    first: u64,
    accepted: ReplayWindow,
    /// The messages and the decoded bytes since the last acknowledgement.
    news: (u32, usize),
    last_acknowledged: u64,
    /// For this and the next acknowledgements, the lowest number that a receipt needs covered.
    receipts_from: [u64; RECEIPT.1],
    ride_at: Time,
    pub ack_at: Time,
    /// For each channel, the lowest number that is not stale.
    fresh: Vec<u64>,
}

impl MessageNumbers {
    pub fn new(first: u64, channels: u8) -> Self {
        Self {
            expected: Expected::new(first),
            first,
            accepted: ReplayWindow::starting_at(first),
            news: (0, 0),
            last_acknowledged: first,
            receipts_from: [u64::MAX; RECEIPT.1],
            ride_at: 0,
            ack_at: NEVER,
            fresh: vec![0; channels.into()],
        }
    }

    pub fn is_plausible(&self, number: u64) -> bool {
        number < self.expected.next + MAX_JUMP
    }

    pub fn is_duplicate(&self, number: u64) -> bool {
        number < self.first || self.accepted.contains(number)
    }

    /// Notes a message that was raw or has been decoded. Its acknowledgement is due by `due`.
    pub fn accept(&mut self, number: u64, stamp: Stamp, decoded_bytes: usize, due: Time) {
        if number >= self.expected.next {
            self.expected.advance(number + 1, stamp);
        }
        self.accepted.insert(number);
        self.news.0 = self.news.0.saturating_add(1);
        self.news.1 = self.news.1.saturating_add(decoded_bytes);
        if self.news.0 >= WORTH_A_DATAGRAM.0 || self.news.1 >= WORTH_A_DATAGRAM.1 {
            self.ack_at = self.ack_at.min(due);
        }
    }

    /// The sender of an accepted message wants to know.
    pub fn owe_receipt(&mut self, now: Time, number: u64) {
        (self.receipts_from.iter_mut()).for_each(|from| *from = number.min(*from));
        self.ack_at = self.ack_at.min(now + RECEIPT.0);
    }

    pub fn hurry_receipts(&mut self) {
        if self.receipts_from[0] != u64::MAX {
            self.ack_at = 0;
        }
    }

    pub fn is_stale(&self, channel: u8, number: u64) -> bool {
        (self.fresh.get(usize::from(channel))).is_none_or(|&fresh| number < fresh)
    }

    /// Says whether an unreliable ordered message is the newest of its channel so far.
    pub fn advance_channel(&mut self, channel: u8, number: u64) -> bool {
        let is_newest = !self.is_stale(channel, number);
        if is_newest {
            self.fresh[usize::from(channel)] = number.saturating_add(1);
        }
        is_newest
    }

    #[inline]
    pub fn write_ack(&mut self, now: Time, writer: &mut Writer) {
        if self.ack_at <= now || self.news.0 > 0 && self.ride_at <= now {
            self.write_due_ack(now, writer);
        }
    }

    fn write_due_ack(&mut self, now: Time, writer: &mut Writer) {
        let end = self.expected.next;
        let span = match self.receipts_from[0] {
            u64::MAX => (end - self.last_acknowledged).clamp(1, USUAL_SPAN),
            from => (end - from).clamp(USUAL_SPAN, <ReplayWindow>::SPAN),
        };
        let mut bitmap = [0; <ReplayWindow>::SPAN as usize / 8];
        let bitmap = &mut bitmap[..span.div_ceil(8) as usize];
        if writer.room() < Ack::OVERHEAD + bitmap.len() {
            return;
        }
        for bit in 0..8 * bitmap.len() {
            let number = end.checked_sub(bit as u64 + 1);
            let accepted = number.is_none_or(|number| self.is_duplicate(number));
            bitmap[bit / 8] |= u8::from(accepted) << (bit % 8);
        }
        let bitmap: &[u8] = if bitmap == [0xff] { &[] } else { bitmap };
        writer.ack(Lane::Unreliable, self.expected.ack(), bitmap);
        self.receipts_from[0] = u64::MAX;
        self.receipts_from.rotate_left(1);
        (self.news, self.last_acknowledged) = ((0, 0), end);
        self.ride_at = now + RIDE_INTERVAL;
        self.ack_at = match self.receipts_from[0] {
            u64::MAX => NEVER,
            _ => self.ride_at,
        };
    }
}
