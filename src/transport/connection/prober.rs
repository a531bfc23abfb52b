//! KEEPALIVE probes, which measure the path and keep the peer's counter window near.

use super::link::Link;
use crate::transport::path::Path;
use crate::transport::time::{NEVER, Time};

/// A probe goes at least once in this many unconfirmed datagrams, so that the counter stays short.
const UNCONFIRMED: u64 = 1024;

#[derive(Clone, Copy)]
struct Probe {
    id: u8,
    at: Time,
    counter: u64,
    /// How many datagrams had been sent, with this one.
    sent: u64,
}

pub(super) struct Prober {
    pub next_at: Time,
    interval: Time,
    /// The latest probes, so that an answer still counts if it is slower than the retries.
    open: [Option<Probe>; 4],
    next_id: u8,
    failures: u32,
    last_counter: u64,
    /// The answer that is owed: the probe's id, and how many datagrams had arrived with it.
    pub owed: Option<(u8, u64)>,
}

impl Prober {
    pub fn new(interval: Time) -> Self {
        Self {
            next_at: 0,
            interval,
            open: [None; 4],
            next_id: 0,
            failures: 0,
            last_counter: 0,
            owed: None,
        }
    }

    #[inline]
    pub fn is_due(&self, now: Time, link: &Link) -> bool {
        self.next_at <= now
            || link.is_sealed()
                && link.counter - link.confirmed.max(self.last_counter) >= UNCONFIRMED
    }

    /// Probes at once, and until a probe from now on is answered.
    pub fn restart(&mut self) {
        (self.next_at, self.open, self.failures) = (0, [None; 4], 0);
    }

    pub fn stop(&mut self) {
        (self.next_at, self.open) = (NEVER, [None; 4]);
    }

    /// Notes a probe that is about to be the link's next datagram, and returns its id.
    pub fn launch(&mut self, now: Time, link: &Link, path: &Path) -> u8 {
        let id = self.next_id;
        self.next_id = (id + 1) % 128;
        self.open[usize::from(id % 4)] = Some(Probe {
            id,
            at: now,
            counter: link.counter,
            sent: link.sent() + 1,
        });
        self.next_at = now + path.probe_timeout(self.failures).min(self.interval);
        self.failures = self.failures.saturating_add(1);
        self.last_counter = link.counter;
        id
    }

    pub fn answered(&mut self, now: Time, id: u8, received: u64, link: &mut Link, path: &mut Path) {
        let Some(probe) = self.open[usize::from(id % 4)].take_if(|probe| probe.id == id) else {
            return;
        };
        path.measure(now - probe.at);
        path.report(probe.sent, received);
        link.confirmed = link.confirmed.max(probe.counter);
        (self.next_at, self.failures) = (now + self.interval, 0);
    }
}
