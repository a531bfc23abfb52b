//! The records of one reliable lane that are sent and not acknowledged, and which seem lost.

use std::collections::VecDeque;

use super::fifo::{Fifo, KEPT_ENTRIES};
use super::queue::Waiting;
use super::{WINDOW, charge};
use crate::transport::compression::Backlog;
use crate::transport::path::Path;
use crate::transport::time::{NEVER, Time};
use crate::transport::wire::Form;

/// After a timeout only about a datagram's worth is resent: the answer shows what else is missing.
const PROBE_BYTES: usize = 1200;
/// Fewer may all be lost by chance, or have been held back by this end.
const VAIN_RESENDS: u32 = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Sent,
    /// A later record has arrived, and this one has had its time.
    Lost,
    TimedOut,
    Acknowledged,
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// The message, but with the length of this record's stored bytes.
    pub message: Waiting,
    pub form: Form,
    pub state: State,
    pub copies: u8,
    /// What is released from the queue's budget along with this record.
    pub charge: usize,
    /// The lane's [`Backlog::given`] when this record was made.
    given: u64,
    pub position: u64,
    pub first_sent: Time,
    pub last_sent: Time,
}

pub(super) struct Flight {
    /// The first one has the lane's lowest unacknowledged number.
    pub entries: VecDeque<Entry>,
    pub bytes: Fifo,
    pub backlog: Backlog,
    /// The index of the first entry that is due to be resent.
    pub first_due: Option<usize>,
    /// When to look for losses next. It may be early.
    pub timer: Time,
    /// The latest time of sending, and the index, that acknowledgements have shown to get through.
    newest_delivered: (Time, usize),
    /// The last acknowledgement or timeout.
    waiting_since: Time,
    timeouts: u32,
    resent_at: Time,
    /// The last acknowledgement that told anything new.
    pub progress_at: Time,
    /// That, or the last time that the peer had a reason to give none.
    excused_at: Time,
    /// The resends since then.
    vain_resends: u32,
}

impl Flight {
    pub fn new() -> Self {
        Self {
            entries: VecDeque::new(),
            bytes: Fifo::default(),
            backlog: Backlog::default(),
            first_due: None,
            timer: NEVER,
            newest_delivered: (0, 0),
            waiting_since: 0,
            timeouts: 0,
            resent_at: 0,
            progress_at: 0,
            excused_at: 0,
            vain_resends: 0,
        }
    }

    pub fn has_room(&self, window: usize) -> bool {
        self.entries.len() < WINDOW && self.bytes.len() < window
    }

    #[inline(always)]
    pub fn push(&mut self, now: Time, path: &Path, message: &Waiting, form: Form, stored: &[u8]) {
        let is_last = !matches!(form, Form::First | Form::Middle);
        self.entries.push_back(Entry {
            message: Waiting {
                length: stored.len(),
                ..*message
            },
            form,
            state: State::Sent,
            copies: 1,
            charge: usize::from(is_last) * charge(message.length),
            given: self.backlog.given,
            position: self.bytes.push(stored),
            first_sent: now,
            last_sent: now,
        });
        self.arm(now, path);
    }

    fn arm(&mut self, now: Time, path: &Path) {
        if self.timer == NEVER {
            self.timer = now + path.resend_timeout(self.timeouts);
        }
    }

    pub fn mark_resent(&mut self, now: Time, path: &Path, index: usize) {
        let entry = &mut self.entries[index];
        (entry.state, entry.last_sent) = (State::Sent, now);
        entry.copies = entry.copies.saturating_add(1);
        self.resent_at = now;
        self.vain_resends = self.vain_resends.saturating_add(1);
        if self.first_due == Some(index) {
            self.find_due(index);
        }
        self.arm(now, path);
    }

    fn find_due(&mut self, from: usize) {
        let is_due = |&at: &usize| matches!(self.entries[at].state, State::Lost | State::TimedOut);
        self.first_due = (from..self.entries.len()).find(is_due);
    }

    /// Acknowledges the first `count` entries, and those at the indices in `selected`, which count
    /// from after them. Returns the charge that this releases.
    pub fn acknowledge(
        &mut self,
        now: Time,
        path: &mut Path,
        count: usize,
        selected: impl Iterator<Item = usize>,
    ) -> usize {
        let mut newest = None;
        // With no resend among them and no gap, the last one tells all that the others would.
        let plain = self.newest_delivered.1 == 0
            && self
                .entries
                .front()
                .is_some_and(|first| self.resent_at < first.first_sent);
        let from = if plain { count.saturating_sub(1) } else { 0 };
        for index in (from..count).chain(selected.map(|index| count + index)) {
            let Some(entry) = self.entries.get_mut(index) else {
                break;
            };
            if std::mem::replace(&mut entry.state, State::Acknowledged) != State::Acknowledged {
                newest = newest.max(Some((entry.first_sent, entry.last_sent)));
                // An acknowledgement that comes too soon after a resend is for an earlier copy.
                let too_soon = now - entry.last_sent < path.rtt / 2;
                let sent = if too_soon {
                    entry.first_sent
                } else {
                    entry.last_sent
                };
                self.newest_delivered = self.newest_delivered.max((sent, index + 1));
            }
        }
        let charge = self.release(count);
        if let Some((first_sent, last_sent)) = newest {
            // After a timeout, the acknowledgement may be a repeat of one that was lost.
            if self.timeouts == 0 {
                path.bound(now - first_sent, now - last_sent);
            }
            self.progress_at = now;
            self.excuse(now);
            let overtaken = |first: &Entry| (first.last_sent, 0) < self.newest_delivered;
            if self.entries.front().is_some_and(overtaken) || self.newest_delivered.1 > 0 {
                self.timer = now;
            }
        }
        // The peer holds this record, but has yet to take it. The acknowledgement that says it has
        // may be lost, so the timer must run.
        if let Some(first) = self.entries.front_mut()
            && first.state == State::Acknowledged
        {
            (first.state, first.last_sent) = (State::Sent, now);
            self.arm(now, path);
        }
        charge
    }

    fn release(&mut self, count: usize) -> usize {
        let (mut charge, mut length) = (0, 0);
        self.entries.range(..count).for_each(|entry| {
            charge += entry.charge;
            length += entry.message.length;
            self.backlog.settled = entry.given;
        });
        self.entries.drain(..count);
        self.bytes.release(length);
        self.newest_delivered.1 = self.newest_delivered.1.saturating_sub(count);
        if self.first_due.is_some() {
            self.find_due(0);
        }
        if self.entries.is_empty() {
            self.timer = NEVER;
            self.entries.shrink_to(KEPT_ENTRIES);
        }
        charge
    }

    /// Does not hold the time so far against the peer.
    pub fn excuse(&mut self, now: Time) {
        (self.waiting_since, self.excused_at) = (now, now);
        (self.timeouts, self.vain_resends) = (0, 0);
    }

    /// How long records have been out with no word of any, if the peer has had its chances.
    pub fn stalled_for(&self, now: Time) -> Time {
        self.entries
            .front()
            .filter(|_| self.vain_resends >= VAIN_RESENDS)
            .map_or(0, |first| now - first.first_sent.max(self.excused_at))
    }

    /// Marks what is due to be resent, and sets the timer.
    pub fn detect_loss(&mut self, now: Time, path: &mut Path) {
        let (mut oldest, mut last_lost) = (NEVER, None);
        self.timer = NEVER;
        for (index, entry) in self
            .entries
            .iter_mut()
            .enumerate()
            .filter(|(_, entry)| entry.state == State::Sent)
        {
            if (entry.last_sent, index) < self.newest_delivered {
                let due = entry.last_sent + path.round_trip_bound();
                if due <= now {
                    entry.state = State::Lost;
                    // Records that left together probably shared a datagram.
                    if last_lost.replace(entry.last_sent) != Some(entry.last_sent) {
                        path.suspect_loss();
                    }
                    continue;
                }
                self.timer = self.timer.min(due);
            }
            oldest = oldest.min(entry.last_sent);
        }
        if oldest != NEVER {
            let mut due = oldest.max(self.waiting_since) + path.resend_timeout(self.timeouts);
            if due <= now {
                self.time_out(now, path);
                due = now + path.resend_timeout(self.timeouts);
            }
            self.timer = self.timer.min(due);
        }
        self.find_due(0);
    }

    fn time_out(&mut self, now: Time, path: &mut Path) {
        if self.timeouts == 0 {
            path.suspect_loss();
        }
        (self.waiting_since, self.timeouts) = (now, self.timeouts.saturating_add(1));
        let mut bytes = 0;
        for entry in &mut self.entries {
            if bytes >= PROBE_BYTES {
                break;
            }
            if entry.state == State::Sent {
                entry.state = State::TimedOut;
                bytes += entry.message.length + 1;
            }
        }
    }
}
