//! KEEPALIVE probes, which measure the path and keep the peer's counter window near.

use std::collections::VecDeque;

use crate::transport::framing::Framer;
use crate::transport::rate::Mark;
use crate::transport::time::{MILLISECOND, NEVER, Time};
use crate::transport::wire::{Detail, Echo};

/// A probe goes at least once in this many unconfirmed datagrams, so that the counter stays short.
const UNCONFIRMED: u64 = 1024;
/// The most probes whose answers still count.
const MAX_OPEN: usize = 32;

pub(super) struct Probe {
    pub counter: u64,
    pub mark: Mark,
    /// The longest datagram since the probe before, if the path's size is in question.
    pub longest: Option<usize>,
}

/// A probe that has not been answered yet.
#[derive(Clone, Copy)]
struct Owed {
    id: u8,
    at: Time,
    echo: Echo,
}

#[derive(Default)]
pub(super) struct Prober {
    pub next_at: Time,
    interval: Time,
    /// The oldest first.
    open: VecDeque<(u8, Probe)>,
    next_id: u8,
    /// The probes that went for want of an answer, and the one before them.
    attempts: u32,
    last_counter: u64,
    owed: Option<Owed>,
    /// The longest datagram that has arrived since the last probe.
    pub longest: usize,
}

impl Prober {
    pub fn new(interval: Time) -> Self {
        Self {
            interval,
            ..Self::default()
        }
    }

    #[inline]
    pub fn is_due(&self, now: Time, framer: &Framer) -> bool {
        self.next_at <= now
            || framer.is_sealed()
                && framer.counter - framer.confirmed.max(self.last_counter) >= UNCONFIRMED
    }

    /// Whether the next probe is the one that goes after a whole interval with none.
    pub fn is_routine(&self, now: Time) -> bool {
        self.owed.is_none() && self.attempts == 0 && (1..=now).contains(&self.next_at)
    }

    /// Whether a probe has had to be repeated, and there is still no answer.
    pub fn is_overdue(&self) -> bool {
        self.attempts > 1
    }

    /// Probes at once, and until a probe from now on is answered.
    pub fn restart(&mut self) {
        (self.next_at, self.attempts) = (0, 0);
        self.open.clear();
    }

    /// Probes at once. Answers to earlier probes still count.
    pub fn hasten(&mut self) {
        self.next_at = 0;
    }

    pub fn stop(&mut self) {
        self.next_at = NEVER;
        self.open.clear();
    }

    /// Notes the peer's probe. If it asks for detail, that is the bytes received so far, and how long
    /// it may have lain in the socket.
    pub fn owe(&mut self, at: Time, id: u8, framer: &Framer, detail: Option<(u64, Time)>) {
        let unanswered = self.owed.and_then(|owed| owed.echo.detail);
        let longest = std::mem::take(&mut self.longest) as u16;
        let echo = Echo {
            received: framer.received,
            held_micros: 0,
            detail: detail.map(|(bytes, unpolled)| Detail {
                bytes: bytes as u32,
                clock_ms: (at / MILLISECOND) as u16,
                unpolled_ms: (unpolled / MILLISECOND).min(255) as u8,
                longest: unanswered.map_or(longest, |earlier| earlier.longest.max(longest)),
            }),
        };
        self.owed = Some(Owed { id, at, echo });
    }

    #[inline]
    pub fn owes_answer(&self) -> bool {
        self.owed.is_some()
    }

    /// The id of the peer's probe, and the answer.
    pub fn take_answer(&mut self, now: Time) -> Option<(u8, Echo)> {
        let Owed { id, at, mut echo } = self.owed.take()?;
        echo.held_micros = (now - at) / 1000;
        Some((id, echo))
    }

    /// Notes a probe that is about to leave, and gives its id. `timeout` gives the wait for an
    /// answer after so many waits in vain.
    pub fn launch(&mut self, now: Time, probe: Probe, timeout: impl Fn(u32) -> Time) -> u8 {
        let id = self.next_id;
        (self.next_id, self.last_counter) = (id.wrapping_add(1), probe.counter);
        if self.open.len() == MAX_OPEN {
            self.open.pop_front();
        }
        self.open.push_back((id, probe));
        if self.attempts == 0 || self.next_at <= now {
            self.next_at = now + timeout(self.attempts).min(self.interval);
            self.attempts = self.attempts.saturating_add(1);
        }
        id
    }

    /// The probe that an answer is to, if it is open.
    pub fn on_answer(&mut self, now: Time, id: u8) -> Option<Probe> {
        let index = self.open.iter().position(|open| open.0 == id)?;
        (self.next_at, self.attempts) = (now + self.interval, 0);
        self.open.drain(..=index).next_back().map(|open| open.1)
    }
}
