//! Finds out whether the unreliable messages that asked for a receipt arrived.

use crate::transport::MessageId;
use crate::transport::path::Path;
use crate::transport::time::{NEVER, Time};
use crate::transport::wire::Ack;

struct Awaited {
    number: u64,
    id: u64,
    /// From then on it is lost if an acknowledgement lacks it. Until then it may only be overtaken.
    due_at: Time,
    give_up_at: Time,
}

pub(crate) struct Receipts {
    awaited: Vec<Awaited>,
    /// Those that the game has yet to be told.
    verdicts: Vec<(MessageId, bool)>,
    /// When to give verdicts or give up on a message. It may be early.
    pub timer: Time,
}

impl Default for Receipts {
    fn default() -> Self {
        Self {
            awaited: Vec::new(),
            verdicts: Vec::new(),
            timer: NEVER,
        }
    }
}

impl Receipts {
    pub fn is_empty(&self) -> bool {
        self.awaited.is_empty() && self.verdicts.is_empty()
    }

    /// A message will never leave.
    pub fn dropped(&mut self, id: u64) {
        self.verdicts.push((MessageId(id), false));
        self.timer = 0;
    }

    /// A message has begun to leave with this number.
    pub fn started(&mut self, number: u64, id: u64) {
        self.awaited.push(Awaited {
            number,
            id,
            due_at: NEVER,
            give_up_at: NEVER,
        });
    }

    /// No more of it will be sent.
    pub fn finished(&mut self, now: Time, path: &Path, id: u64) {
        if let Some(awaited) = self.awaited.iter_mut().rfind(|awaited| awaited.id == id) {
            awaited.due_at = now + path.round_trip_bound();
            awaited.give_up_at = now + 2 * path.resend_timeout(0);
            self.timer = self.timer.min(awaited.give_up_at);
        }
    }

    /// Takes an acknowledgement of the message numbers below `end`.
    pub fn acknowledge(&mut self, now: Time, end: u64, ack: &Ack) {
        self.judge(|awaited| {
            let arrived = ack.bit(end.checked_sub(awaited.number + 1)?)?;
            (arrived || awaited.due_at <= now).then_some(arrived)
        });
        if !self.verdicts.is_empty() {
            self.timer = 0;
        }
    }

    /// The verdicts so far. At `NEVER`, that is all of them.
    pub fn take(&mut self, now: Time) -> Vec<(MessageId, bool)> {
        self.judge(|awaited| (awaited.give_up_at <= now).then_some(false));
        let waits = self.awaited.iter().map(|awaited| awaited.give_up_at);
        self.timer = waits.fold(NEVER, Time::min);
        std::mem::take(&mut self.verdicts)
    }

    fn judge(&mut self, verdict: impl Fn(&Awaited) -> Option<bool>) {
        self.awaited.retain(|awaited| {
            let verdict = verdict(awaited).map(|arrived| (MessageId(awaited.id), arrived));
            self.verdicts.extend(verdict);
            verdict.is_none()
        });
    }
}
