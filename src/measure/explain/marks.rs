//! Tells what a byte is from how it changes between one packet or record and the next.

use super::kinds::{LEAST_ROWS, Pair};
use super::{Mark, Offset};

/// A byte that costs this much whenever it changes is noise.
const NOISE_BITS: f64 = 5.5;
/// A step that is small for one byte.
const SMALL_STEP: u8 = 24;

/// The steps of the byte at one offset.
struct Steps {
    /// The share of pairs in which it changes.
    changes: f64,
    /// The shares of those with the commonest step, with a small one, and with a small one up.
    commonest: f64,
    small: f64,
    up: f64,
    /// Whether it is far closer to its own last value than to any other.
    wanders: bool,
}

impl Steps {
    fn new(rows: &[Pair<'_>], offset: usize) -> Option<Self> {
        let both = |[before, now]: &Pair<'_>| Some([*before.get(offset)?, *now.get(offset)?]);
        let values = Vec::from_iter(rows.iter().filter_map(both));
        let distance = |one: u8, other: u8| (one.wrapping_sub(other) as i8).unsigned_abs();
        let (mut counts, mut near, mut far) = ([0u32; 256], 0, 0);
        let others = values.iter().cycle().skip(values.len() / 2);
        for (&[before, now], &[other, _]) in values.iter().zip(others) {
            counts[usize::from(now.wrapping_sub(before))] += 1;
            near += u32::from(distance(now, before));
            far += u32::from(distance(now, other));
        }
        let changed = (values.len() as u32 - counts[0]).max(1);
        let share = |counts: &[u32]| f64::from(counts.iter().sum::<u32>()) / f64::from(changed);
        let up = share(&counts[1..=SMALL_STEP.into()]);
        (values.len() >= LEAST_ROWS).then(|| Self {
            changes: 1.0 - f64::from(counts[0]) / values.len() as f64,
            commonest: share(&[counts[1..].iter().copied().max().unwrap_or(0)]),
            small: up + share(&counts[256 - usize::from(SMALL_STEP)..]),
            up,
            wanders: 3 * near < far,
        })
    }

    fn mark(&self, bits: f64) -> Option<Mark> {
        Some(match self {
            _ if self.changes == 0.0 => Mark::Constant,
            _ if self.changes > 0.5 && (self.commonest > 0.8 || self.up > 0.97) => Mark::Counter,
            _ if self.small > 0.75 && self.wanders => Mark::Smooth,
            _ if self.changes < 0.01 => Mark::Constant,
            _ if self.changes > 0.15 && self.small < 0.5 && bits > NOISE_BITS * self.changes => {
                Mark::Noise
            }
            _ => return None,
        })
    }
}

/// One for each offset.
pub(super) fn marks(rows: &[Pair<'_>], costs: &[Offset]) -> Vec<Option<Mark>> {
    let mark = |cost: &Offset| Steps::new(rows, cost.offset)?.mark(cost.bits);
    let mut marks = Vec::from_iter(costs.iter().map(mark));
    // The two bytes of a number, in either order, take the mark of the one that shows it.
    for first in 1..marks.len() {
        for [low, high] in [[first - 1, first], [first, first - 1]] {
            match (marks[low], marks[high]) {
                (Some(Mark::Counter), Some(Mark::Smooth)) if carries(rows, low, high) => {
                    marks[high] = marks[low]
                }
                (None, Some(Mark::Smooth)) if carries(rows, low, high) => marks[low] = marks[high],
                _ => {}
            }
        }
    }
    marks
}

/// Whether the high byte mostly changes just when the low one wraps.
fn carries(rows: &[Pair<'_>], low: usize, high: usize) -> bool {
    let number = |row: &[u8]| Some(i16::from_le_bytes([*row.get(low)?, *row.get(high)?]));
    let changed = rows
        .iter()
        .filter(|[old, new]| old.get(high) != new.get(high));
    let steps = changed.filter_map(|[old, new]| Some(number(new)?.wrapping_sub(number(old)?)));
    4 * steps.clone().filter(|it| it.unsigned_abs() < 200).count() > 3 * steps.count()
}
