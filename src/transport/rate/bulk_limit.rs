//! The rate for downloads: the lower of TFRC's and a limit on queueing delay.

use super::delay_limit::{DelayLimit, Observation};
use super::losses::Losses;
use super::mark::{LIGHT, Mark, initial_window};
use super::queueing::Queueing;
use crate::transport::time::{MILLISECOND, SECOND, Time, seconds};

/// So many bytes had got through by this time.
#[derive(Clone, Copy, Default)]
struct Progress {
    at: Time,
    bytes: f64,
}

/// What one answered probe shows.
pub(super) struct Report {
    pub now: Time,
    pub mark: Mark,
    /// When the answer would have come, had it not been held.
    pub answered_at: Time,
    /// The datagrams that had arrived with the probe.
    pub received: u64,
    pub rtt: Time,
    /// The length of a full datagram.
    pub datagram: f64,
}

pub(super) struct BulkLimit {
    /// Bytes a second, the game's own included.
    pub rate: f64,
    /// What has got through of late.
    pub delivered: f64,
    losses: Losses,
    delay_limit: DelayLimit,
    /// The last answered probe, and how many datagrams had arrived with it.
    reported: Option<(Mark, u64)>,
    /// The latest, and two earlier ones that span about a round trip.
    progress: [Progress; 3],
    /// The rate has been halved for want of an answer.
    interrupted: bool,
    /// The game's own bytes a second.
    game_rate: f64,
}

impl BulkLimit {
    pub fn new(rate: f64) -> Self {
        Self {
            rate,
            delivered: 0.0,
            losses: Losses::default(),
            delay_limit: DelayLimit::default(),
            reported: None,
            progress: Default::default(),
            interrupted: false,
            game_rate: 0.0,
        }
    }

    pub fn halve(&mut self, datagram: f64) {
        self.interrupted = true;
        self.set(self.rate / 2.0, 0.0, datagram);
    }

    pub fn report(&mut self, report: &Report, queueing: &Queueing) {
        let (mark, received) = (report.mark, report.received);
        let (rtt, datagram) = (report.rtt, report.datagram);
        let lost = self.losses.confirm(mark.datagrams.saturating_sub(received));
        let Some((earlier, received_earlier)) = self.reported.replace((mark, received)) else {
            return self.rest(report, 0.0);
        };
        let (bytes, elapsed) = ((mark.bytes - earlier.bytes) as f64, mark.at - earlier.at);
        let game_bytes = (mark.game_bytes - earlier.game_bytes) as f64;
        let weight = seconds(elapsed).min(0.5);
        self.game_rate += 2.0 * weight * (game_bytes / seconds(elapsed.max(1)) - self.game_rate);
        let busy = bytes > (self.rate / 2.0).min(LIGHT as f64) * seconds(elapsed);
        if std::mem::take(&mut self.interrupted) || !busy {
            return self.rest(report, self.rate / 2.0);
        }
        let datagrams = mark.datagrams - earlier.datagrams;
        let share = received.saturating_sub(received_earlier) as f64 / datagrams as f64;
        let Some(delivered) = self.advance(report.answered_at, bytes * share.min(2.0), rtt) else {
            return;
        };
        let per_window = datagram / seconds(rtt);
        self.losses.count(datagrams);
        if lost {
            let window = delivered.max(self.rate / 2.0) / per_window;
            self.losses.lose(mark.at, rtt, window);
        }
        let seen = Observation {
            now: report.now,
            sent_at: mark.at,
            elapsed,
            rtt,
            delivered,
            datagram,
            delay: queueing.delay(),
            queue: queueing.level(((datagram / delivered).min(0.1) * SECOND as f64) as Time),
        };
        let steered = self.delay_limit.steer(self.rate, &seen);
        // A rate that is not used is not raised, and is kept only while nothing is lost.
        let proven = (2.0 * delivered).max(if lost { self.rate / 2.0 } else { self.rate });
        // The download is the flow that must be fair. The game beside it has its own limit.
        let fair = self.losses.window(rtt) * per_window + self.game_rate;
        self.set(steered.min(proven).min(fair), delivered, datagram);
    }

    /// Too little was sent, or heard, to judge the path by. The rate goes back towards a new one's.
    fn rest(&mut self, report: &Report, kept: f64) {
        let Report { rtt, datagram, .. } = *report;
        self.losses.excuse();
        self.progress = [Progress {
            at: report.answered_at,
            bytes: 0.0,
        }; 3];
        let window = initial_window(datagram).min(self.losses.window(rtt) * datagram);
        self.set(kept.max(window / seconds(rtt)), 0.0, datagram);
    }

    /// Adds bytes that got through, and gives their rate over about the last round trip.
    fn advance(&mut self, at: Time, bytes: f64, rtt: Time) -> Option<f64> {
        let [latest, newer, older] = &mut self.progress;
        *latest = Progress {
            at: at.max(latest.at),
            bytes: latest.bytes + bytes,
        };
        let span = latest.at - older.at;
        let rate = (span > 0).then(|| (latest.bytes - older.bytes) / seconds(span));
        if latest.at - newer.at >= (rtt / 2).max(10 * MILLISECOND) {
            *older = std::mem::replace(newer, *latest);
        }
        rate
    }

    fn set(&mut self, rate: f64, delivered: f64, datagram: f64) {
        // One datagram a second at least, and no more than any link carries.
        (self.rate, self.delivered) = (rate.clamp(datagram, 1e11), delivered);
    }
}
