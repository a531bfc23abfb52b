//! Stops compressing what does not shrink, and tries again later.

/// The weight of a trial: 384 small messages, since a codec needs some to learn from, or 42 of the
/// longest pieces.
const PERIOD: usize = 48 << 10;
/// Rests are counted in periods.
const FIRST_REST: usize = 4;
const LONGEST_REST: usize = 16;

/// Counts traffic and not time, so that the share of wasted work is bounded at any rate.
#[derive(Default)]
pub(super) struct Payoff {
    tried: usize,
    raw: usize,
    compressed: usize,
    rest_left: usize,
    /// The periods of the last rest, if the last trial failed.
    last_rest: usize,
}

impl Payoff {
    pub fn should_try(&mut self, length: usize) -> bool {
        let resting = self.rest_left > 0;
        self.rest_left = self.rest_left.saturating_sub(weight(length));
        !resting
    }

    pub fn record(&mut self, raw: usize, compressed: usize) {
        self.tried += weight(raw);
        self.raw += raw;
        self.compressed += compressed;
        if self.tried >= PERIOD {
            let pays = self.compressed * 100 < self.raw * 99;
            let rest = if pays {
                0
            } else {
                (self.last_rest * 2).clamp(FIRST_REST, LONGEST_REST)
            };
            *self = Self {
                rest_left: rest * PERIOD,
                last_rest: rest,
                ..Self::default()
            };
        }
    }
}

fn weight(length: usize) -> usize {
    128 + length / 16
}
