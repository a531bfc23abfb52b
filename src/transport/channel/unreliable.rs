//! The receiving end of message numbers, which order unreliable messages and feed `acked` codecs.

use super::numbering::{Expected, Stamp};
use crate::transport::time::{MILLISECOND, NEVER, Time};
use crate::transport::wire::{Ack, Lane, Writer};

/// An acknowledgement gets a datagram of its own only for this many messages or bytes: for less,
/// it would cost more than the history saves.
const WORTH_A_DATAGRAM: (u32, usize) = (8, 256);
/// The least time between acknowledgements that ride on other datagrams.
const RIDE_INTERVAL: Time = 50 * MILLISECOND;
/// A number further ahead than this is not believed.
const MAX_JUMP: u64 = 1 << 28;

/// The numbers that an acknowledgement of `end` covers, oldest first. Bit 0 stands for `end - 1`,
/// and no bitmap means a byte of ones.
pub(super) fn acknowledged_numbers<'a>(
    end: u64,
    ack: &Ack<'a>,
) -> impl Iterator<Item = u64> + use<'a> {
    let bitmap = if ack.bitmap.is_empty() {
        &[0xff]
    } else {
        &ack.bitmap[..ack.bitmap.len().min(8)]
    };
    Ack { bitmap, ..*ack }
        .ones()
        .rev()
        .filter_map(move |bit| end.checked_sub(bit + 1))
}

pub(super) struct MessageNumbers {
    pub expected: Expected,
    /// Bit 0 says that `expected.next - 1` was accepted, and so on down.
    accepted: u64,
    /// The messages and the decoded bytes since the last acknowledgement.
    news: (u32, usize),
    last_acknowledged: u64,
    ride_at: Time,
    pub ack_at: Time,
    /// For each channel, the lowest number that is not stale.
    fresh: Vec<u64>,
}

impl MessageNumbers {
    pub fn new(first: u64, channels: u8) -> Self {
        Self {
            expected: Expected::new(first),
            accepted: u64::MAX,
            news: (0, 0),
            last_acknowledged: first,
            ride_at: 0,
            ack_at: NEVER,
            fresh: vec![0; channels.into()],
        }
    }

    pub fn is_plausible(&self, number: u64) -> bool {
        number < self.expected.next + MAX_JUMP
    }

    fn bit(&self, number: u64) -> u64 {
        let age = self
            .expected
            .next
            .checked_sub(number + 1)
            .filter(|&age| age < 64);
        age.map_or(0, |age| 1 << age)
    }

    pub fn is_duplicate(&self, number: u64) -> bool {
        self.accepted & self.bit(number) != 0
    }

    /// Notes a message that was raw or has been decoded. Its acknowledgement is due by `due`.
    pub fn accept(&mut self, number: u64, stamp: Stamp, decoded_bytes: usize, due: Time) {
        if let Some(jump) = (number + 1).checked_sub(self.expected.next) {
            self.accepted = if jump < 64 { self.accepted << jump } else { 0 };
            self.expected.advance(number + 1, stamp);
        }
        self.accepted |= self.bit(number);
        self.news = (
            self.news.0.saturating_add(1),
            self.news.1.saturating_add(decoded_bytes),
        );
        if self.news.0 >= WORTH_A_DATAGRAM.0 || self.news.1 >= WORTH_A_DATAGRAM.1 {
            self.ack_at = self.ack_at.min(due);
        }
    }

    /// Says whether an unreliable ordered message is the newest of its channel so far.
    pub fn advance_channel(&mut self, channel: u8, number: u64) -> bool {
        let fresh = self
            .fresh
            .get_mut(usize::from(channel))
            .filter(|fresh| number >= **fresh);
        fresh
            .map(|fresh| *fresh = number.saturating_add(1))
            .is_some()
    }

    #[inline]
    pub fn write_ack(&mut self, now: Time, writer: &mut Writer) {
        if self.news.0 == 0
            || now < self.ride_at.min(self.ack_at)
            || writer.room() < Ack::OVERHEAD + 8
        {
            return;
        }
        let span = (self.expected.next - self.last_acknowledged)
            .clamp(1, 64)
            .div_ceil(8);
        let bitmap = &self.accepted.to_le_bytes()[..span as usize];
        writer.ack(
            Lane::Unreliable,
            self.expected.ack(),
            if bitmap == [0xff] { &[] } else { bitmap },
        );
        (self.news, self.last_acknowledged) = ((0, 0), self.expected.next);
        (self.ride_at, self.ack_at) = (now + RIDE_INTERVAL, NEVER);
    }
}
