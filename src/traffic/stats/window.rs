//! The figures of a run of packets.

use std::time::Duration;

use super::Settings;
use crate::traffic::Histogram;

/// Consecutive packets of a series, or all of them.
#[derive(Clone, Debug, PartialEq, Eq)]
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
    pub(super) fn new(settings: &Settings) -> Self {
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

    pub(super) fn add(&mut self, time: Duration, gap: Option<Duration>, length: usize) {
        if let Some(gap) = gap {
            self.gaps.add_time(gap);
            self.waits = (self.waits.0 + 1, self.waits.1 + gap);
        }
        if self.packets == 0 {
            self.start = time;
        }
        self.end = time;
        self.packets += 1;
        self.bytes += length as u64;
        self.lengths.add_length(length);
    }

    /// Adds the window that follows.
    pub(super) fn append(&mut self, next: &Self) {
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

    pub(super) fn clear(&mut self) {
        (self.packets, self.bytes, self.waits) = Default::default();
        self.lengths.clear();
        self.gaps.clear();
    }
}
