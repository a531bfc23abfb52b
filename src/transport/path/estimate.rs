//! What the sender knows of the path: its round-trip time and its loss.

use crate::transport::time::{MILLISECOND, NEVER, SECOND, Time};

/// Loss is averaged over about this many datagrams.
const LOSS_MEMORY: f32 = 400.0;
/// So that an early loss does not look like a ruinous path.
const FEWEST_DATAGRAMS: f32 = 50.0;
/// The least delay is remembered for one to two of these, since routes change.
const LEAST_MEMORY: Time = 30 * SECOND;

/// The least of recent samples.
#[derive(Clone, Copy)]
pub(crate) struct Least {
    /// In this period of memory, and in the last.
    least: [Time; 2],
    period_ends: Time,
}

impl Least {
    pub const NONE: Self = Self {
        least: [NEVER; 2],
        period_ends: 0,
    };

    pub fn add(&mut self, now: Time, sample: Time) {
        if self.period_ends <= now {
            (self.least, self.period_ends) = ([NEVER, self.least[0]], now + LEAST_MEMORY);
        }
        self.least[0] = self.least[0].min(sample);
    }

    pub fn get(&self) -> Option<Time> {
        Some(self.least[0].min(self.least[1])).filter(|&least| least != NEVER)
    }

    /// Whether it has no sample from this period or the last.
    pub fn is_stale(&self, now: Time) -> bool {
        self.get().is_none() || self.period_ends + LEAST_MEMORY <= now
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Path {
    pub rtt: Time,
    rtt_variation: Time,
    measured: bool,
    least: Least,
    /// How long the peer may hold an acknowledgement.
    ack_delay: Time,
    /// How much longer any answer may take, because the ends hold datagrams for a sleeping radio.
    pub hold: Time,
    /// Datagrams sent and received by the last answered probe.
    reported: (u64, u64),
    recently_sent: f32,
    recently_lost: f32,
    /// Losses that acknowledgements have hinted at since the last answered probe.
    suspected: f32,
}

impl Path {
    pub fn new(ack_delay: Time) -> Self {
        Self {
            rtt: 200 * MILLISECOND,
            rtt_variation: 50 * MILLISECOND,
            measured: false,
            least: Least::NONE,
            ack_delay,
            hold: 0,
            reported: (0, 0),
            recently_sent: 0.0,
            recently_lost: 0.0,
            suspected: 0.0,
        }
    }

    /// Takes an exact round trip, as RFC 6298 does.
    fn measure(&mut self, sample: Time) {
        if std::mem::replace(&mut self.measured, true) {
            self.rtt_variation =
                self.rtt_variation - self.rtt_variation / 4 + self.rtt.abs_diff(sample) / 4;
            self.rtt = self.rtt - self.rtt / 8 + sample / 8;
        } else {
            (self.rtt, self.rtt_variation) = (sample, sample / 4);
        }
    }

    /// Takes an acknowledgement of a record that was first and last sent so long ago. It does not
    /// say which copy arrived or how long it was held, so it only bounds the round trip.
    pub fn bound(&mut self, since_first: Time, since_last: Time) {
        if self.hold > 0 {
            return;
        }
        let sample = self
            .rtt
            .max(since_last.saturating_sub(self.ack_delay))
            .min(since_first);
        if self.measured || sample != self.rtt {
            self.measure(sample);
        }
    }

    /// Takes the round trip of a probe, less the time for which its answer was held.
    pub fn probed(&mut self, now: Time, sample: Time) {
        self.least.add(now, sample);
        self.measure(sample);
    }

    /// The shortest recent round trip of a probe, once one is answered.
    pub fn least_rtt(&self) -> Option<Time> {
        self.least.get()
    }

    /// Forgets the round trips, which were another route's.
    pub fn change_route(&mut self) {
        (self.measured, self.least) = (false, Least::NONE);
    }

    /// How long an answer that is sent at once may take.
    pub fn round_trip_bound(&self) -> Time {
        self.rtt
            + (4 * self.rtt_variation)
                .max(self.rtt / 8)
                .max(2 * MILLISECOND)
    }

    /// How long to wait for an acknowledgement, after so many waits in vain.
    pub fn resend_timeout(&self, failures: u32) -> Time {
        // A game services its endpoint once a frame, which holds acknowledgements a little longer.
        let held = self.ack_delay + self.ack_delay / 4;
        back_off(self.round_trip_bound() + held, failures) + self.hold
    }

    /// How long to wait for the answer to a probe or a CLOSE, after so many waits in vain.
    pub fn probe_timeout(&self, failures: u32) -> Time {
        back_off(self.round_trip_bound().max(100 * MILLISECOND), failures) + self.hold
    }

    /// How long a record that should be repeated waits for a datagram to ride on.
    pub fn repeat_delay(&self) -> Time {
        (self.rtt / 2).clamp(5 * MILLISECOND, 45 * MILLISECOND)
    }

    pub fn suspect_loss(&mut self) {
        self.suspected += 1.0;
    }

    /// The peer had `received` of the first `sent` datagrams. This replaces all suspicion.
    pub fn report(&mut self, sent: u64, received: u64) {
        let (earlier_sent, earlier_received) = self.reported;
        if sent <= earlier_sent {
            return;
        }
        let received = received.max(earlier_received).min(sent);
        self.reported = (sent, received);
        let sent = (sent - earlier_sent) as f32;
        let received = (received - earlier_received) as f32;
        self.recently_sent += sent;
        self.recently_lost = (self.recently_lost + sent - received).max(0.0);
        self.suspected = 0.0;
        let fade = (LOSS_MEMORY / self.recently_sent).min(1.0);
        self.recently_sent *= fade;
        self.recently_lost *= fade;
    }

    pub fn lost_datagrams(&self) -> u64 {
        self.reported.0 - self.reported.1
    }

    #[inline]
    pub fn has_lost(&self) -> bool {
        self.recently_lost + self.suspected > 0.0
    }

    /// The recent share of datagrams lost, given how many have been sent in all.
    pub fn loss(&self, sent: u64) -> f32 {
        let lost = self.recently_lost + self.suspected;
        let sent = self.recently_sent + (sent - self.reported.0) as f32;
        (lost / sent.max(FEWEST_DATAGRAMS)).min(1.0)
    }

    /// How many copies of a small reliable message it takes for about 99% to need no resend.
    pub fn copies(&self, sent: u64) -> u8 {
        match self.loss(sent) {
            ..0.005 => 1,
            ..0.12 => 2,
            ..0.22 => 3,
            _ => 4,
        }
    }
}

/// Doubles at every second failure, up to a second: on a lossy path most failures are bad luck.
fn back_off(base: Time, failures: u32) -> Time {
    base.saturating_mul(1 << (failures / 2).min(10))
        .min(base.max(SECOND))
}
