//! Counts of lengths or times, in bounded memory.

use std::time::Duration;

/// Values below this have a bin each.
const EXACT: u32 = 2048;
/// Above that, each doubling has this many bins.
const PER_OCTAVE: u32 = 32;
const MILLION: u64 = 1_000_000;

/// Counts lengths in bytes, or times in milliseconds.
///
/// The first 2,048 steps have a bin each. Later bins are at most 1/32 as wide as their value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Histogram {
    /// In millionths of the unit.
    step: u64,
    counts: Vec<u64>,
}

/// A bin that is not empty.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "measure", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Bin {
    /// The least value that it holds, in bytes or milliseconds.
    pub value: f64,
    /// How many fell into it.
    pub count: u64,
    /// Their share of all, from 0 to 1.
    pub share: f64,
    /// The share of this bin and all before it.
    pub cumulative: f64,
}

/// An empty one, with a step of 1.
impl Default for Histogram {
    fn default() -> Self {
        Self::of_times(Duration::from_millis(1))
    }
}

impl Histogram {
    /// Times are rounded to the nearest multiple of `step`.
    pub(crate) fn of_times(step: Duration) -> Self {
        Self {
            step: nanos(step).max(1),
            counts: Vec::new(),
        }
    }

    pub(crate) fn add_length(&mut self, bytes: usize) {
        self.add(bytes as u64);
    }

    pub(crate) fn add_time(&mut self, time: Duration) {
        self.add(nanos(time).saturating_add(self.step / 2) / self.step);
    }

    fn add(&mut self, steps: u64) {
        let index = index_of(steps.try_into().unwrap_or(u32::MAX)) as usize;
        self.grow(index + 1);
        self.counts[index] += 1;
    }

    fn grow(&mut self, bins: usize) {
        if self.counts.len() < bins {
            let missing = bins - self.counts.len();
            self.counts.reserve_exact(missing);
            self.counts.resize(bins, 0);
        }
    }

    /// Adds another of the same step.
    pub(crate) fn merge(&mut self, other: &Self) {
        self.grow(other.counts.len());
        for (count, other) in self.counts.iter_mut().zip(&other.counts) {
            *count += other;
        }
    }

    pub(crate) fn clear(&mut self) {
        self.counts.clear();
    }

    /// The width of the narrowest bins, in bytes or milliseconds.
    pub fn step(&self) -> f64 {
        self.step as f64 / MILLION as f64
    }

    /// The bins that are not empty, the least first.
    pub fn bins(&self) -> impl Iterator<Item = Bin> {
        let total = self.counts.iter().sum::<u64>() as f64;
        let filled = (0..).zip(&self.counts).filter(|(_, count)| **count > 0);
        filled.scan(0, move |so_far, (index, &count)| {
            *so_far += count;
            Some(Bin {
                value: f64::from(least_in(index)) * self.step as f64 / MILLION as f64,
                count,
                share: count as f64 / total,
                cumulative: *so_far as f64 / total,
            })
        })
    }

    /// The least value that this share of all does not exceed, unless nothing was counted.
    pub fn quantile(&self, share: f64) -> Option<f64> {
        let bin = self.bins().find(|bin| bin.cumulative >= share)?;
        Some(bin.value)
    }
}

/// As the list of its [`bins`](Histogram::bins).
#[cfg(feature = "measure")]
impl serde::Serialize for Histogram {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.bins())
    }
}

fn nanos(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}

fn index_of(steps: u32) -> u32 {
    if steps < EXACT {
        return steps;
    }
    let octave = steps.ilog2() - EXACT.ilog2();
    EXACT + octave * PER_OCTAVE + (steps >> octave) % EXACT / (EXACT / PER_OCTAVE)
}

fn least_in(index: u32) -> u32 {
    let Some(past) = index.checked_sub(EXACT) else {
        return index;
    };
    (EXACT + past % PER_OCTAVE * (EXACT / PER_OCTAVE)) << (past / PER_OCTAVE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_values_share_bins_within_a_thirty_second() {
        let values = [0, 2047, 2048, 2111, 2112, 65_535, u32::MAX];
        assert_eq!(
            values.map(|value| least_in(index_of(value))),
            [0, 2047, 2048, 2048, 2112, 64_512, 63 << 26]
        );
    }

    #[test]
    fn times_go_to_the_nearest_step() {
        let mut times = Histogram::of_times(Duration::from_micros(100));
        for micros in [249, 250, 349, 40_001] {
            times.add_time(Duration::from_micros(micros));
        }
        let bins: Vec<_> = times
            .bins()
            .map(|bin| (bin.value, bin.cumulative))
            .collect();
        assert_eq!(bins, [(0.2, 0.25), (0.3, 0.75), (40.0, 1.0)]);
    }
}
