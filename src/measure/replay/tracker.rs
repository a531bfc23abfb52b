//! Matches deliveries to what was sent. Messages carry no mark, so that sizes stay true.

use std::collections::VecDeque;
use std::time::Duration;

use foldhash::HashMap;

use super::{Latency, Report};
use crate::codec::Direction;
use crate::traffic::Histogram;
use crate::transport::{Delivery, EndpointStats};

/// When a message was due, and its place in the order of sending.
type Sending = (Duration, u64);

/// A connection, a direction and a channel.
pub type Lane = (usize, Direction, Delivery);

/// The messages of one lane.
#[derive(Default)]
struct Flow<'a> {
    /// What has not arrived, by content, oldest first.
    outstanding: HashMap<&'a [u8], VecDeque<Sending>>,
    /// The places of the outstanding messages, on a reliable ordered channel.
    order: VecDeque<u64>,
}

/// Checks and times the deliveries of a replay, through any transport.
pub struct DeliveryTracker<'a> {
    expires: bool,
    /// No message arrives sooner.
    least_latency: Duration,
    flows: HashMap<Lane, Flow<'a>>,
    latencies: Vec<Duration>,
    report: Report,
}

impl<'a> DeliveryTracker<'a> {
    /// For messages that may expire or not, and take at least this long.
    pub fn new(expires: bool, least_latency: Duration) -> Self {
        Self {
            expires,
            least_latency,
            flows: HashMap::default(),
            latencies: Vec::new(),
            report: Report::default(),
        }
    }

    fn may_lose(&self, (_, _, delivery): Lane) -> bool {
        self.expires || !delivery.is_reliable()
    }

    /// Returns how many have been sent.
    pub fn sent(&mut self, lane: Lane, due: Duration, data: &'a [u8]) -> u64 {
        self.report.lost_reliable += u64::from(!self.may_lose(lane));
        let flow = self.flows.entry(lane).or_default();
        flow.outstanding
            .entry(data)
            .or_default()
            .push_back((due, self.report.sent));
        if let Delivery::ReliableOrdered(_) = lane.2 {
            flow.order.push_back(self.report.sent);
        }
        self.report.payload_bytes += data.len() as u64;
        self.report.sent += 1;
        self.report.sent
    }

    /// Notes an arrival. One that matches nothing outstanding counts as corrupt.
    pub fn delivered(&mut self, lane: Lane, now: Duration, data: &[u8]) {
        match self.claim(lane, now, data) {
            Some(due) => self.latencies.push(now.saturating_sub(due)),
            None => self.report.corrupt += 1,
        }
    }

    /// Of equal messages, a reliable one is taken to be the oldest. Any other is taken to be
    /// the newest that could have arrived: one that was lost must not make all later ones look late.
    pub(in crate::measure) fn claim(
        &mut self,
        lane: Lane,
        now: Duration,
        data: &[u8],
    ) -> Option<Duration> {
        let may_lose = self.may_lose(lane);
        let flow = self.flows.get_mut(&lane)?;
        let equals = flow.outstanding.get_mut(data)?;
        let index = match may_lose {
            false => 0,
            true => equals
                .partition_point(|(due, _)| *due + self.least_latency <= now)
                .saturating_sub(1),
        };
        let (due, place) = equals.remove(index)?;
        self.report.lost_reliable -= u64::from(!may_lose);
        if equals.is_empty() {
            flow.outstanding.remove(data);
        }
        flow.order
            .pop_front()
            .is_none_or(|expected| expected == place)
            .then_some(due)
    }

    /// Ends the connections that these endpoints had.
    pub(super) fn close(&mut self, endpoints: &[EndpointStats]) {
        self.flows.clear();
        for stats in endpoints {
            self.report.wire_bytes += stats.total.sent.wire_bytes;
            self.report.datagrams += stats.total.sent.datagrams;
            self.report.resends += stats.total.recovery.resends;
            self.report.repeats += stats.total.recovery.repeats;
        }
    }

    /// What has not arrived by now counts as lost.
    pub fn report(mut self) -> Report {
        self.latencies.sort_unstable();
        let count = self.latencies.len();
        let ms = |latency: &Duration| latency.as_nanos() as f64 / 1e6;
        let percentile = |percent: usize| {
            self.latencies
                .get((count * percent).div_ceil(100).saturating_sub(1))
                .map_or(0.0, ms)
        };
        let mean = self.latencies.iter().map(ms).sum::<f64>() / count.max(1) as f64;
        // Whole milliseconds would show nothing of a LAN.
        let step = Duration::from_micros(if percentile(99) < 10.0 { 100 } else { 1000 });
        let mut latencies = Histogram::of_times(step);
        self.latencies
            .iter()
            .for_each(|&time| latencies.add_time(time));
        Report {
            latencies,
            delivered: count as u64,
            lost: self.report.sent - count as u64,
            latency_ms: Latency {
                mean,
                p50: percentile(50),
                p99: percentile(99),
                max: percentile(100),
            },
            ..self.report
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn corrupt(delivery: Delivery, arrivals: &[&[u8]]) -> u64 {
        let mut tracker = DeliveryTracker::new(false, Duration::ZERO);
        let lane = (0, Direction::Up, delivery);
        for data in [b"a", b"b"] {
            tracker.sent(lane, Duration::ZERO, data);
        }
        for data in arrivals {
            tracker.delivered(lane, Duration::ZERO, data);
        }
        tracker.report().corrupt
    }

    #[test]
    fn an_expired_message_does_not_age_a_later_equal_one() {
        let ms = Duration::from_millis;
        let mut tracker = DeliveryTracker::new(true, ms(50));
        let lane = (0, Direction::Up, Delivery::ReliableUnordered);
        tracker.sent(lane, ms(0), b"a");
        tracker.sent(lane, ms(9000), b"a");
        tracker.delivered(lane, ms(9050), b"a");
        let report = tracker.report();
        assert_eq!((report.lost, report.latency_ms.max), (1, 50.0));
    }

    #[test]
    fn catches_changed_repeated_and_misordered_messages() {
        assert_eq!(corrupt(Delivery::ReliableOrdered(0), &[b"a", b"b"]), 0);
        assert_eq!(corrupt(Delivery::ReliableOrdered(0), &[b"b", b"a"]), 2);
        assert_eq!(corrupt(Delivery::ReliableUnordered, &[b"b", b"a"]), 0);
        assert_eq!(corrupt(Delivery::ReliableUnordered, &[b"a", b"a"]), 1);
        assert_eq!(corrupt(Delivery::Unreliable, &[b"c"]), 1);
    }
}
