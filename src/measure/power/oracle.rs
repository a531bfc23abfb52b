//! The best schedule in hindsight.
//!
//! The oracle's radio is on for no time at all at a wake, needs no announcements, and pays nothing
//! for traffic. For a given price of waiting, a best schedule wakes only at the moments of messages,
//! and dynamic programming finds it. The price is then searched for that spends the latency allowed.

use std::collections::VecDeque;
use std::time::Duration;

use super::report::Outcome;
use super::setup::{Client, Settings};
use crate::codec::Direction;
use crate::power::{GameState, Meter, Radio};

/// A stretch in which the radio may sleep. It is on at the first and the last of its times, and
/// at each one between them a message could pass.
struct Stretch {
    client: usize,
    times: Vec<f64>,
    /// The arrival that each of those is.
    arrivals: Vec<usize>,
}

/// The always-on outcomes, with messages made to wait for so many seconds on average.
pub(super) fn outcomes(
    settings: &Settings,
    clients: &[Client],
    always_on: &[Outcome],
    mean_wait: f64,
) -> Vec<Outcome> {
    let (radio, delay) = (settings.power.radio, settings.replay.conditions.delay);
    let pairs = clients.iter().zip(always_on);
    let stretches = pairs.flat_map(|(client, outcome)| stretches(client, outcome, delay));
    let stretches: Vec<_> = stretches.collect();
    let messages: usize = always_on.iter().map(|outcome| outcome.arrivals.len()).sum();
    let price = find_price(&stretches, &radio, mean_wait * messages as f64);
    let mut outcomes = always_on.to_vec();
    for stretch in &stretches {
        let (times, outcome) = (&stretch.times, &mut outcomes[stretch.client]);
        for (from, to) in best_sleeps(times, &radio, price) {
            let [start, end] = [from, to].map(|index| Duration::from_secs_f64(times[index]));
            outcome
                .sleeps
                .push(start..end.saturating_sub(radio.switch).max(start));
            for index in from + 1..to {
                let wait = Duration::from_secs_f64(times[to] - times[index]);
                outcome.arrivals[stretch.arrivals[index - 1]].latency += wait;
            }
        }
    }
    for (outcome, client) in outcomes.iter_mut().zip(clients) {
        let mut meter = Meter::new(radio);
        outcome
            .sleeps
            .iter()
            .for_each(|sleep| meter.sleep(sleep.end - sleep.start));
        (outcome.energy, outcome.datagrams) = (meter.energy(client.play.length), 0);
    }
    outcomes
}

fn stretches(client: &Client, always_on: &Outcome, delay: Duration) -> Vec<Stretch> {
    let at_radio = always_on.arrivals.iter().map(|it| match it.direction {
        Direction::Up => it.sent,
        Direction::Down => it.sent + delay,
    });
    let mut messages: Vec<_> = at_radio.zip(0..).collect();
    messages.sort_unstable();
    let spans: Vec<_> = client.play.stretches().collect();
    let runs = spans.chunk_by(|a, b| a.1.state.max(b.1.state) < GameState::Critical);
    let calm = runs.filter(|run| run[0].1.state < GameState::Critical);
    calm.map(|run| {
        let (start, end) = (run[0].0.start, run[run.len() - 1].0.end);
        let later = &messages[messages.partition_point(|&(time, _)| time <= start)..];
        let within = &later[..later.partition_point(|&(time, _)| time < end)];
        let times = [start]
            .into_iter()
            .chain(within.iter().map(|&(time, _)| time));
        Stretch {
            client: client.index,
            times: times.chain([end]).map(|time| time.as_secs_f64()).collect(),
            arrivals: within.iter().map(|&(_, index)| index).collect(),
        }
    })
    .collect()
}

/// The lowest price at which messages wait no longer than `budget` seconds in all.
fn find_price(stretches: &[Stretch], radio: &Radio, budget: f64) -> f64 {
    let waiting = |times: &[f64], price| -> f64 {
        let sleeps = best_sleeps(times, radio, price).into_iter();
        sleeps
            .flat_map(|(from, to)| (from + 1..to).map(move |index| times[to] - times[index]))
            .sum()
    };
    let (mut low, mut high) = (1e-9_f64, 1e6);
    for _ in 0..24 {
        let price = (low * high).sqrt();
        let total: f64 = stretches
            .iter()
            .map(|stretch| waiting(&stretch.times, price))
            .sum();
        *(if total <= budget { &mut high } else { &mut low }) = price;
    }
    high
}

/// The gain of sleeping from the time at `from`, as a function of the time of waking.
#[derive(Clone, Copy)]
struct Benefit {
    from: usize,
    slope: f64,
    base: f64,
}

impl Benefit {
    fn at(&self, time: f64) -> f64 {
        self.base + self.slope * time
    }

    fn crosses(&self, steeper: &Self) -> f64 {
        (self.base - steeper.base) / (steeper.slope - self.slope)
    }
}

/// The indices between which to sleep, for the most seconds of sleep past break-even, less `price`
/// times the seconds of waiting. Keeping only the upper envelope of [`Benefit`]s takes linear time.
fn best_sleeps(times: &[f64], radio: &Radio, price: f64) -> Vec<(usize, usize)> {
    let overhead = (radio.switch + radio.break_even()).as_secs_f64();
    let mut envelope: VecDeque<Benefit> = VecDeque::new();
    let (mut best, mut sum, mut slept_from) = (0.0, 0.0, Vec::with_capacity(times.len()));
    for (index, time) in times.iter().map(|time| time - times[0]).enumerate() {
        sum += time;
        while envelope.len() > 1 && envelope[0].at(time) <= envelope[1].at(time) {
            envelope.pop_front();
        }
        let shared = time - overhead - price * (index as f64 * time - sum);
        let sleep = envelope
            .front()
            .map(|worth| (worth.from, worth.at(time) + shared));
        let sleep = sleep.filter(|&(_, value)| value > best);
        best = sleep.map_or(best, |(_, value)| value);
        slept_from.push(sleep.map(|(from, _)| from));
        let worth = Benefit {
            from: index,
            slope: price * index as f64,
            base: best - time - price * sum,
        };
        while let Some(last) = envelope.len().checked_sub(1).filter(|&last| last > 0)
            && envelope[last - 1].crosses(&worth) <= envelope[last - 1].crosses(&envelope[last])
        {
            envelope.pop_back();
        }
        envelope.push_back(worth);
    }
    let (mut sleeps, mut index) = (Vec::new(), times.len() - 1);
    while index > 0 {
        sleeps.extend(slept_from[index].map(|from| (from, index)));
        index = slept_from[index].unwrap_or(index - 1);
    }
    sleeps
}

#[cfg(test)]
mod tests {
    use super::*;

    fn worth(times: &[f64], price: f64, sleeps: impl Iterator<Item = (usize, usize)>) -> f64 {
        let one = |(from, to): (usize, usize)| {
            let waiting: f64 = times[from + 1..to]
                .iter()
                .map(|time| times[to] - time)
                .sum();
            (times[to] - times[from] - 0.15625).max(0.0) - price * waiting
        };
        sleeps.map(one).sum()
    }

    #[test]
    fn no_other_choice_of_wakes_does_better() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let mut times: Vec<_> = (0..10).map(|_| 2.0 * random.f64()).collect();
            times.sort_by(f64::total_cmp);
            let price = random.f64();
            let by_trying = (0..256).map(|choice: usize| {
                let wakes: Vec<_> = (0..10)
                    .filter(|i| (choice << 1 | 0x201) >> i & 1 == 1)
                    .collect();
                worth(
                    &times,
                    price,
                    wakes.windows(2).map(|pair| (pair[0], pair[1])),
                )
            });
            let found = best_sleeps(&times, &Radio::DWA_110, price).into_iter();
            assert!((worth(&times, price, found) - by_trying.fold(0.0, f64::max)).abs() < 1e-9);
        }
    }
}
