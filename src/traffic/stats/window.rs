//! Cuts a run of packets into windows.

use std::time::Duration;

use super::Settings;
use crate::traffic::Histogram;

/// Consecutive packets of a series, or all of them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Window {
    /// The first one's time, since the Unix epoch.
    pub start: Duration,
    /// The last one's.
    pub end: Duration,
    /// How many there are.
    pub packets: u64,
    /// The sum of their lengths.
    pub bytes: u64,
    /// Their lengths.
    pub lengths: Histogram,
    /// The time from the packet before to each of them. The series' first has none.
    pub gaps: Histogram,
    /// The number of those gaps, and their sum.
    waits: (u64, Duration),
}

impl Window {
    fn new(settings: &Settings) -> Self {
        Self {
            start: Duration::ZERO,
            end: Duration::ZERO,
            packets: 0,
            bytes: 0,
            lengths: Histogram::default(),
            gaps: Histogram::of_times(settings.gap_step),
            waits: (0, Duration::ZERO),
        }
    }

    /// One over the mean gap, unless no time passed.
    pub fn packets_per_second(&self) -> Option<f64> {
        let (gaps, time) = self.waits;
        (!time.is_zero()).then(|| gaps as f64 / time.as_secs_f64())
    }

    /// That rate times the mean length.
    pub fn bits_per_second(&self) -> Option<f64> {
        Some(8.0 * self.packets_per_second()? * self.bytes as f64 / self.packets as f64)
    }

    /// Adds the window that follows.
    fn append(&mut self, next: &Self) {
        if self.packets == 0 {
            self.start = next.start;
        }
        self.end = next.end;
        self.packets += next.packets;
        self.bytes += next.bytes;
        self.lengths.merge(&next.lengths);
        self.gaps.merge(&next.gaps);
        self.waits = (self.waits.0 + next.waits.0, self.waits.1 + next.waits.1);
    }

    fn clear(&mut self) {
        (self.packets, self.bytes, self.waits) = Default::default();
        self.lengths.clear();
        self.gaps.clear();
    }
}

/// The running counts of one series.
pub(super) struct Counter {
    size: u64,
    latest: Option<Duration>,
    open: Window,
    closed: u64,
    /// The windows in each entry of `history`, if one is kept.
    joined: Option<u64>,
    pub whole: Window,
    pub history: Vec<Window>,
    pub out_of_order: u64,
}

impl Counter {
    pub fn new(settings: &Settings, joined: Option<u64>) -> Self {
        Self {
            size: settings.window.get(),
            latest: None,
            open: Window::new(settings),
            closed: 0,
            joined,
            whole: Window::new(settings),
            history: Vec::new(),
            out_of_order: 0,
        }
    }

    /// Visits the window, with its number, if this packet fills it.
    pub fn add(&mut self, time: Duration, length: usize, visit: impl FnOnce(u64, &Window)) {
        let open = &mut self.open;
        let now = self.latest.map_or(time, |latest| latest.max(time));
        self.out_of_order += u64::from(now > time);
        if let Some(before) = self.latest.replace(now) {
            open.gaps.add_time(now - before);
            open.waits = (open.waits.0 + 1, open.waits.1 + (now - before));
        }
        if open.packets == 0 {
            open.start = now;
        }
        open.end = now;
        open.packets += 1;
        open.bytes += length as u64;
        open.lengths.add_length(length);
        if open.packets == self.size {
            self.close(visit);
        }
    }

    /// Ends the open window, unless it is empty.
    pub fn close(&mut self, visit: impl FnOnce(u64, &Window)) {
        if self.open.packets == 0 {
            return;
        }
        visit(self.closed, &self.open);
        self.whole.append(&self.open);
        match (self.joined, self.history.last_mut()) {
            (Some(joined), Some(last)) if !self.closed.is_multiple_of(joined) => {
                last.append(&self.open);
            }
            (Some(_), _) => self.history.push(self.open.clone()),
            (None, _) => {}
        }
        self.closed += 1;
        self.open.clear();
    }
}
