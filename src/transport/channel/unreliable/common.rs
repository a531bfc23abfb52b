//! What all of a connection's streams share.

use super::keyed::Keyed;
use super::receipts::Receipts;
use crate::transport::channel::queue::Waiting;
use crate::transport::path::Path;
use crate::transport::time::Time;

#[derive(Default)]
pub(crate) struct Common {
    pub(super) keyed: Keyed,
    pub receipts: Receipts,
    /// The number of the next record that leaves in parts.
    pub next_record: u64,
    /// Some stream may have a backlog. Usually none has, and all that concerns one is skipped.
    pub has_backlog: bool,
}

impl Common {
    pub(super) fn dropped(&mut self, message: &Waiting) {
        if message.receipt {
            self.receipts.dropped(message.id);
        }
    }

    pub(super) fn finished(&mut self, now: Time, path: &Path, message: &Waiting) {
        if message.receipt {
            self.receipts.finished(now, path, message.id);
        }
    }
}
