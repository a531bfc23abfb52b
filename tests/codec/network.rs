//! One direction of a seeded, unreliable channel. Time is in ticks, and a packet is sent on each.

use std::collections::BTreeMap;

use fastrand::Rng;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[derive(Clone, Copy, Debug, Default)]
pub struct Faults {
    /// In percent, like the other chances.
    pub loss: u32,
    pub duplication: u32,
    pub delay: u64,
    pub jitter: u64,
    /// The chance that a copy is held for up to [`Faults::LONGEST_HOLD`] ticks.
    pub holding: u32,
    /// Nothing gets through for this many ticks in every 1,000.
    pub outage: u64,
}

impl Faults {
    pub const LONGEST_HOLD: u64 = 1200;

    /// 100 ms there and back at 60 packets a second.
    pub fn ordinary(loss: u32) -> Self {
        Self {
            loss,
            delay: 3,
            jitter: u64::from(loss > 0) * 2,
            ..Self::default()
        }
    }

    pub fn any() -> impl Strategy<Value = Self> {
        let often_small = |large: u64| prop_oneof![0..4_u64, 0..large];
        let chances = (0..70_u32, 0..40_u32, 0..20_u32);
        let times = (often_small(150), often_small(300), often_small(600));
        (chances, times).prop_map(
            |((loss, duplication, holding), (delay, jitter, outage))| Self {
                loss,
                duplication,
                delay,
                jitter,
                holding,
                outage,
            },
        )
    }
}

pub fn repeatable(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

pub struct Channel<T> {
    pub faults: Faults,
    random: Rng,
    outage_phase: u64,
    in_flight: BTreeMap<u64, Vec<T>>,
}

impl<T: Clone> Channel<T> {
    pub fn new(faults: Faults, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        Self {
            faults,
            outage_phase: random.u64(..1000),
            random,
            in_flight: BTreeMap::new(),
        }
    }

    pub fn send(&mut self, now: u64, item: T) {
        if (now + self.outage_phase) % 1000 < self.faults.outage || self.chance(self.faults.loss) {
            return;
        }
        for _ in 0..=u8::from(self.chance(self.faults.duplication)) {
            let is_held = self.chance(self.faults.holding);
            let spread = if is_held {
                Faults::LONGEST_HOLD
            } else {
                self.faults.jitter
            };
            let due = now + self.faults.delay + self.random.u64(..=spread);
            self.in_flight.entry(due).or_default().push(item.clone());
        }
    }

    pub fn arrivals(&mut self, now: u64) -> Vec<T> {
        self.in_flight.remove(&now).unwrap_or_default()
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }
}
