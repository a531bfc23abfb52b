//! The rate for the game's own traffic, which only a queue or a policer lowers.
//!
//! As in BBR, the limit is a measured capacity and not a function of loss. As in SCReAM and GCC, a
//! rise in the one-way delay is the sign that it has been reached. The queue is then emptied by a
//! pause, and the rate starts just under the capacity and creeps past it.

use super::loss_watch::{Finding, LossWatch};
use super::mark::LIGHT;
use super::throughput::{Interval, Point, Throughput, WINDOW};
use crate::transport::time::{MILLISECOND, NEVER, SECOND, Time, seconds};

/// While no bottleneck is known, the limit is this many times what gets through.
const STARTUP_GAIN: f64 = 3.0;
/// An unused limit halves in this time.
const DECAY: Time = 5 * SECOND;
/// Shares of the capacity: after a backoff, and in a test for a policer.
const RESUME: f64 = 0.95;
const TESTING: f64 = 0.9;
const LONGEST_PAUSE: Time = 100 * MILLISECOND;
/// A queue that comes back after this many backoffs in a row is someone else's, and is left alone for
/// so long.
const COMPETITOR: (u8, Time) = (4, 30 * SECOND);
/// Below this share of what gets through, it is for bulk to back off.
const LEADING: f64 = 0.7;
/// Bytes a second: the least limit, the least traffic that a queue is blamed on, and that loss is.
const SLOWEST: f64 = 2000.0;
const WATCHED: f64 = LIGHT as f64 / 2.0;
const TESTED: f64 = 0.9 * LIGHT as f64;

/// What one answered probe shows.
pub(super) struct Report {
    pub now: Time,
    pub point: Point,
    pub rtt: Time,
    /// How long the queue surely is.
    pub queue: Time,
    /// The latest sample, which jitter or the peer's polling may have added to.
    pub longest_queue: Time,
    /// How late the peer may have read its clock.
    pub unpolled: Time,
    /// The queue that is worth emptying.
    pub threshold: Time,
    /// What a new connection may send.
    pub initial_rate: f64,
}

#[derive(Clone, Copy)]
struct Bottleneck {
    capacity: f64,
    /// When the rate started again from under it.
    since: Time,
    /// It drops and does not queue.
    policed: bool,
    /// The parts of a message are spaced out. Otherwise whole messages are, which delays none.
    smooth: bool,
}

/// Backoffs that follow each other closely.
#[derive(Clone, Copy)]
struct Episode {
    before: Option<Bottleneck>,
    failures: u8,
    /// The last backoff has worked if the queue is under this.
    expected: Time,
}

pub(super) struct GameLimit {
    pub rate: f64,
    /// Whether the game sent most of the latest bytes.
    pub leads: bool,
    open_rate: f64,
    bottleneck: Option<Bottleneck>,
    /// What to go back to if a test for a policer finds none.
    before_test: Option<Bottleneck>,
    episode: Option<Episode>,
    /// The most `longest_queue` under the capacity, which is what polling adds.
    usual_queue: Time,
    /// When the first of the latest probes left that all met a queue.
    busy_since: Time,
    /// Someone else's queue, and until when.
    tolerated: (Time, Time),
    throughput: Throughput,
    losses: LossWatch,
    updated_at: Time,
}

impl GameLimit {
    pub fn new(rate: f64) -> Self {
        Self {
            rate,
            leads: true,
            open_rate: rate,
            bottleneck: None,
            before_test: None,
            episode: None,
            usual_queue: 0,
            busy_since: NEVER,
            tolerated: (0, 0),
            throughput: Throughput::default(),
            losses: LossWatch::default(),
            updated_at: 0,
        }
    }

    #[inline]
    pub fn is_congested(&self) -> bool {
        self.bottleneck.is_some()
    }

    pub fn is_smooth(&self) -> bool {
        self.bottleneck.is_some_and(|bottleneck| bottleneck.smooth)
    }

    /// Too little was sent to judge the path by.
    pub fn rest(&mut self, now: Time, initial_rate: f64) {
        self.throughput.clear();
        self.losses.interrupt();
        (self.bottleneck, self.episode, self.leads) = (None, None, true);
        self.rate = self.open(now, 0.0, initial_rate);
    }

    /// Nothing has been heard for a long time.
    pub fn halve(&mut self) {
        self.throughput.clear();
        self.losses.interrupt();
        self.rate = (self.rate / 2.0).max(self.rate.min(LIGHT as f64));
        self.open_rate = self.rate;
    }

    fn open(&mut self, now: Time, delivered: f64, initial_rate: f64) -> f64 {
        let idle = now - std::mem::replace(&mut self.updated_at, now);
        let kept = self.open_rate * (-seconds(idle) / seconds(DECAY)).exp2();
        self.open_rate = (STARTUP_GAIN * delivered).max(kept).max(initial_rate);
        self.open_rate
    }

    /// Sets the rate, and gives the length of the pause that should empty the queue.
    pub fn report(&mut self, report: &Report) -> Time {
        let Report { now, point, .. } = *report;
        let spans = [WINDOW, report.rtt / 4];
        let [window, recent] = spans.map(|span| self.throughput.before(&point, span));
        self.throughput.add(point);
        let delivered = recent.map_or(0.0, |recent| recent.delivered.min(recent.sending));
        let open_rate = self.open(now, delivered, report.initial_rate);
        let Some(window) = window else {
            return 0;
        };
        self.leads = window.game_sending >= LEADING * window.delivered.min(window.sending);
        if !self.leads {
            (self.bottleneck, self.episode) = (None, None);
        }
        // How long a change of rate takes to show.
        let spacing = (2.0 * window.mean_length / self.rate * SECOND as f64) as Time;
        let reaction = (report.rtt + spacing).max(100 * MILLISECOND);
        let mut pause = 0;
        if self.leads {
            pause = self.watch_queue(report, &window, reaction);
        }
        // Loss does not put light traffic to the test.
        if self.leads && (window.sending > TESTED || self.is_congested()) {
            pause = pause.max(self.watch_loss(report));
        } else {
            self.losses.interrupt();
        }
        let limit = self.bottleneck.map(|bottleneck| {
            let waited = now.saturating_sub(bottleneck.since) as f64;
            let [creep, doubling] = [200 * reaction, (40 * reaction).min(6 * SECOND)];
            let share = match self.losses.is_testing() {
                true => TESTING,
                false => RESUME + waited / creep as f64 + (waited / doubling as f64).powi(3),
            };
            // A pause alone would take too long over a very long queue.
            let emptying = self.episode.map_or(0.0, |it| seconds(it.expected).min(0.5));
            (bottleneck.capacity * (share - emptying)).max(SLOWEST)
        });
        if limit > Some(open_rate.min(2.0 * window.sending)) && self.episode.is_none() {
            self.bottleneck.take_if(|_| !self.losses.is_testing());
        }
        let limit = limit.filter(|_| self.is_congested()).unwrap_or(open_rate);
        let breaker = breaker(self.losses.settled_mean(), window.mean_length, report.rtt);
        self.rate = limit.min(breaker);
        pause
    }

    /// The rate since the queue formed. A window may reach back to when the link was idle.
    fn busy_rate(&mut self, report: &Report) -> Option<f64> {
        let mut point = report.point;
        if report.longest_queue <= report.threshold {
            self.busy_since = NEVER;
            return None;
        }
        self.busy_since = self.busy_since.min(point.sent.at);
        point.arrived_at += report.unpolled;
        Some(self.throughput.after(self.busy_since, &point)?.delivered)
    }

    fn watch_queue(&mut self, report: &Report, window: &Interval, reaction: Time) -> Time {
        let Report { now, queue, .. } = *report;
        let busy_rate = self.busy_rate(report).unwrap_or(0.0);
        let since = self.bottleneck.map_or(0, |bottleneck| bottleneck.since);
        let Some(felt_for) = report.point.sent.at.checked_sub(since) else {
            // Earlier probes tell of the queue before the last backoff, and so of a busy link.
            if let (Some(known), Some(_)) = (&mut self.bottleneck, self.episode) {
                known.capacity = known.capacity.max(busy_rate);
            }
            return 0;
        };
        let threshold = report.threshold + self.tolerated.0 * Time::from(now < self.tolerated.1);
        let (certain, rise) = match self.bottleneck {
            // It takes more to believe in a bottleneck than to keep to one.
            None => {
                let is_heavy = window.sending > WATCHED || busy_rate > WATCHED;
                (is_heavy && queue > threshold + report.threshold, 0)
            }
            Some(known) if self.rate <= known.capacity || !known.smooth => {
                if felt_for > reaction {
                    self.usual_queue = self.usual_queue.max(report.longest_queue);
                }
                (queue > threshold, 0)
            }
            // Past the capacity, a rise that polling could also explain is more likely a queue.
            Some(_) => {
                let rise = report.longest_queue.saturating_sub(self.usual_queue);
                (queue > threshold, rise)
            }
        };
        if !certain && rise <= threshold {
            self.episode.take_if(|_| felt_for > 3 * reaction);
            self.episode.iter_mut().for_each(|it| it.expected = 0);
            return 0;
        }
        // Radio loss does not lower the capacity. More than that is the queue overflowing.
        let measured = match self.bottleneck {
            Some(_) if window.loss < 0.15 => window.lossless,
            _ => window.delivered,
        };
        let measured = measured.max(busy_rate).max(SLOWEST);
        // The queue has gone on growing since the probe met it.
        let growth = (self.rate / measured - 1.0).clamp(0.0, 0.1) * reaction as f64;
        let (seen, capacity) = match certain {
            true => (report.longest_queue, measured),
            false => (rise, measured.clamp(0.93 * self.rate, self.rate)),
        };
        let pause = (seen + growth as Time).min(LONGEST_PAUSE);
        // If all that was sent got through as fast, the last pause is what was measured.
        let is_measured = self.episode.is_none() || measured < 0.9 * window.sending;
        self.back_off(report, pause, is_measured.then_some(capacity), certain)
    }

    /// Starts again from under the capacity, unless the queue proves to be someone else's.
    fn back_off(
        &mut self,
        report: &Report,
        pause: Time,
        capacity: Option<f64>,
        certain: bool,
    ) -> Time {
        let Report { now, queue, .. } = *report;
        let mut episode = self.episode.unwrap_or(Episode {
            before: self.bottleneck,
            failures: 0,
            expected: 0,
        });
        let failed = capacity.is_none() && certain && queue > episode.expected + pause / 2;
        episode.failures += u8::from(failed);
        if episode.failures >= COMPETITOR.0 {
            self.tolerated = (queue + queue.max(50 * MILLISECOND), now + COMPETITOR.1);
            (self.bottleneck, self.episode) = (episode.before, None);
            return 0;
        }
        let known = self.bottleneck.map_or(self.rate, |known| known.capacity);
        episode.expected = queue.saturating_sub(pause);
        (self.episode, self.usual_queue) = (Some(episode), 0);
        self.losses.interrupt();
        self.bottleneck = Some(Bottleneck {
            capacity: capacity.unwrap_or(known * if failed { 0.96 } else { 1.0 }),
            since: now + pause,
            policed: false,
            smooth: true,
        });
        pause
    }

    fn watch_loss(&mut self, report: &Report) -> Time {
        let now = report.now;
        let finding = self.losses.add(now, report.point);
        let policer = self.bottleneck.as_mut().filter(|it| it.policed);
        match (finding, policer) {
            (Finding::Suspect { delivered, heavy }, _) => {
                let smooth = heavy || self.is_smooth();
                self.before_test = self.bottleneck.replace(Bottleneck {
                    capacity: delivered,
                    since: now,
                    policed: true,
                    smooth,
                });
                // A policer's bucket is empty, and would go on cutting the end off each message.
                return LONGEST_PAUSE;
            }
            (Finding::Refuted, _) => self.bottleneck = self.before_test.filter(|it| !it.policed),
            (Finding::Confirmed, Some(policer)) => (policer.since, self.tolerated) = (now, (0, 0)),
            (Finding::Lossy, Some(policer)) if self.rate > policer.capacity => policer.since = now,
            // Far past it with no loss, so the policer has changed or was never there.
            (Finding::Clean(rate), Some(policer)) if rate > 1.2 * policer.capacity => {
                policer.capacity *= 1.05;
            }
            _ => {}
        }
        0
    }
}

/// RFC 8083's congestion circuit breaker: ten times what TCP would send.
fn breaker(loss: f64, length: f64, rtt: Time) -> f64 {
    let window = 10.0 / (2.0 * loss / 3.0).sqrt();
    // The equation counts loss events, of which a round trip has one at most; that solves to 150
    // datagrams. Heavy loss gets no such credit.
    let window = if loss < 0.2 {
        window.max(150.0)
    } else {
        window
    };
    (window * length / seconds(rtt)).max(LIGHT as f64)
}
