//! The client's half: announces the radio's schedule, and keeps what the server promises.

use std::time::Duration;

use super::duty_cycle::{DutyCycle, Needs, Plan, longest_wait};
use super::rtt_floor::{RttFloor, Sample};
use super::{Action, Permit, Snapshot};
use crate::power::{Measurement, NetworkMonitor};
use crate::transport::path::Path;
use crate::transport::rate::LIGHT;
use crate::transport::time::{MILLISECOND, NEVER, SECOND, Time};
use crate::transport::wire::sleep::{Announcement, Marker};

/// The radio is ready this long before a burst can come.
const GUARD: Time = MILLISECOND;
/// The two clocks may differ by one part in this many.
const DRIFT: Time = 2000;
/// A server's game may service its endpoint only once a frame.
const SERVER_FRAME: Time = 35 * MILLISECOND;
/// With wakes this far apart a round trip costs next to nothing, so each wake asks afresh.
const LONG_PERIOD: Time = 2 * SECOND;
/// After so many unanswered asks, a NAT may have forgotten the client while it slept.
const SUSPECT_A_MOVE: u32 = 2;
/// How many announcements are remembered.
const KEPT: u64 = 16;

/// A marker's promise of silence.
#[derive(Clone, Copy)]
struct Promise {
    made_at: Time,
    until: Time,
    /// How many datagrams the server had sent.
    sent: u64,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// Datagrams that the marker overtook are awaited until this time.
    Settling(Time),
    /// The client says its last words.
    Parting,
    /// The client has been silent since this time.
    Silent(Time),
}

#[derive(Default)]
pub(crate) struct Client {
    pub(super) hold: Time,
    network: NetworkMonitor,
    floor: RttFloor,
    /// The latest announcement's number, and the times and periods of the last few.
    number: u64,
    announced: [(Time, Time); KEPT as usize],
    /// Asking voids all that was promised for earlier announcements.
    last_ask: u64,
    /// How often it has asked since the last answer.
    unanswered: u32,
    /// When to ask, if no promise has come by then.
    ask_at: Time,
    promise: Option<Promise>,
    /// When the next burst would come on a path with no delay, and how much later it did.
    burst: Option<(Time, Time)>,
    /// How many of the server's datagrams have been given up as lost.
    lost: u64,
    backlogged: bool,
    /// The messages that waited as this turn began, and whether some have left since the last pause.
    waiting: usize,
    flushing: bool,
    /// When messages last left, and until when the next ones are being bundled.
    flushed_at: Option<Time>,
    bundling_until: Option<Time>,
}

impl Client {
    fn period(&self) -> Time {
        self.announced[(self.number % KEPT) as usize].1
    }

    fn is_scheduled(&self) -> bool {
        self.period() > 0 || self.unanswered > 0
    }

    fn stage(&self) -> Option<Stage> {
        self.promise.map(|promise| promise.stage)
    }

    pub fn needs(&self, connection: &Snapshot) -> Needs {
        let network = self.network.state();
        let measured = connection.path.least_rtt().is_some();
        if !measured || self.backlogged || !connection.is_steady {
            return Needs::awake(network);
        }
        let silence = self.promise.and_then(|promise| match promise.stage {
            Stage::Silent(since) => Some((since, promise.until)),
            _ => None,
        });
        Needs {
            network,
            awake: false,
            busy: !connection.is_idle,
            several: false,
            silence,
        }
    }

    pub fn deadline(&self, awake: Time) -> Time {
        let own = match self.promise.map(|promise| (promise.stage, promise.until)) {
            Some((Stage::Silent(_), until)) => return until,
            Some((Stage::Settling(time), _)) => time,
            _ if self.is_scheduled() => self.ask_at,
            _ => NEVER,
        };
        own.min(self.bundling_until.unwrap_or(awake))
    }

    pub fn permit(&mut self, now: Time, connection: &Snapshot, radio: &DutyCycle) -> Permit {
        self.waiting = connection.waiting;
        if !connection.carries_messages {
            self.hold = 0;
            return Permit::Everything;
        }
        self.watch_network(now, connection);
        self.review_promise(now, radio, connection.received);
        if matches!(self.stage(), Some(Stage::Silent(_))) {
            return Permit::Nothing;
        }
        let Plan {
            period, bundling, ..
        } = radio.plan();
        // Until the server has answered, held acknowledgements must not pass for a slow path.
        self.hold = period.max(self.is_scheduled().into());
        // Messages leave at most once in each `bundling`, so a lone one does not wait at all.
        let is_light = self.waiting > 0 && connection.unsent < LIGHT && now < connection.ack_at;
        self.bundling_until = (self.flushed_at)
            .filter(|&at| is_light && now < at + bundling)
            .map(|at| (at + bundling).min(connection.ack_at));
        self.bundling_until
            .map_or(Permit::Everything, |_| Permit::Schedule)
    }

    pub fn on_turn(&mut self, now: Time, sent: bool, connection: &Snapshot) {
        self.flushing |= connection.waiting < self.waiting;
        if !sent {
            self.flushed_at =
                (std::mem::take(&mut self.flushing).then_some(now)).or(self.flushed_at);
            self.backlogged = connection.is_backlogged;
        }
    }

    /// Asks for a promise or, once it has one, renews the schedule and falls silent.
    pub fn poll(
        &mut self,
        now: Time,
        connection: &Snapshot,
        radio: &mut DutyCycle,
    ) -> Option<Action> {
        let changed = (radio.plan().period == 0) != (self.period() == 0);
        let is_due = changed || self.is_scheduled() && self.ask_at <= now;
        let ask = match &mut self.promise {
            None if is_due => true,
            Some(promise) if promise.stage == Stage::Parting => {
                if connection.ack_at != NEVER {
                    return Some(Action::Acknowledge);
                }
                promise.stage = Stage::Silent(now);
                false
            }
            _ => return None,
        };
        Some(Action::Announce {
            may_have_moved: ask && self.unanswered == SUSPECT_A_MOVE,
            announcement: self.announce(now, ask, &connection.path, radio),
        })
    }

    fn watch_network(&mut self, now: Time, connection: &Snapshot) {
        if connection.may_have_moved {
            // The new route may be shorter.
            self.floor = RttFloor::default();
        }
        if connection.path.least_rtt().is_some() {
            let measurement = Measurement {
                rtt: Duration::from_nanos(connection.path.rtt),
                loss: connection.path.loss(connection.sent).into(),
                rate: Some(connection.send_rate as f64),
            };
            self.network.update(Duration::from_nanos(now), &measurement);
        }
    }

    /// Drops a promise that has run out or is now too long, and settles one that is new.
    fn review_promise(&mut self, now: Time, radio: &DutyCycle, received: u64) {
        self.promise.take_if(|promise| promise.until <= now);
        let too_long = |promise: &mut Promise| promise.until > radio.latest_wake(promise.made_at);
        if self.promise.take_if(too_long).is_some() {
            self.ask_at = now;
        }
        if let Some(promise) = &mut self.promise
            && let Stage::Settling(time) = promise.stage
        {
            let missing = promise.sent.saturating_sub(received);
            if missing <= self.lost || time <= now {
                (self.lost, promise.stage) = (missing, Stage::Parting);
            }
        }
    }

    fn announce(
        &mut self,
        now: Time,
        ask: bool,
        path: &Path,
        radio: &mut DutyCycle,
    ) -> Announcement {
        let Plan { period, slack, .. } = radio.plan();
        // The offset counts from the arrival, and the burst takes the rest of a round trip.
        let earliest = now + self.floor.get(now, path, radio.unpolled);
        let free_from = self.promise.map_or(now, |promise| promise.until);
        let offset = radio
            .wake_after(earliest, free_from)
            .map_or(0, |wake| wake - earliest + GUARD);
        self.number += 1;
        self.announced[(self.number % KEPT) as usize] = (now, period);
        if ask {
            self.ask_at = now + path.probe_timeout(self.unanswered) - path.hold;
            (self.last_ask, self.burst) = (self.number, None);
            self.unanswered = self.unanswered.saturating_add(1);
        }
        Announcement {
            number: self.number,
            ask,
            period,
            offset,
            slack,
        }
    }

    pub fn on_received(&mut self, now: Time) {
        if let Some((due, delay)) = &mut self.burst {
            *delay = now.checked_sub(*due).unwrap_or(NEVER).min(*delay);
        }
    }

    /// The time and the period of the announcement that a marker answers, if it still counts.
    fn answered_by(&self, marker: Marker) -> Option<(Time, Time)> {
        let oldest = self.last_ask.max(self.number.saturating_sub(KEPT - 1));
        let counts = (oldest.max(1)..=self.number).contains(&marker.number);
        counts.then(|| self.announced[(marker.number % KEPT) as usize])
    }

    pub fn on_marker(&mut self, now: Time, marker: Marker, path: &mut Path, unpolled: Time) {
        let Some((sent_at, period)) = self.answered_by(marker) else {
            return;
        };
        let round_trip = (now - sent_at).checked_sub(marker.held);
        if let Some(sample) = round_trip.filter(|_| marker.held < LONG_PERIOD) {
            path.probed(now, sample);
        }
        if let Some(marker) = round_trip
            && let Some((due, delay)) = self.burst.take()
        {
            let burst = delay.min(now.saturating_sub(due));
            self.floor.add(now, Sample { burst, marker });
        }
        self.unanswered = 0;
        let ahead = marker.held + marker.quiet;
        let floor = self.floor.get(now, path, unpolled);
        let until = (sent_at + floor + ahead - ahead / DRIFT)
            .saturating_sub(GUARD)
            .min(now + longest_wait(period));
        if self.promise.is_some_and(|promise| until <= promise.until) {
            return;
        }
        if marker.quiet == 0 {
            // The server is busy, and sends a marker when it is done. That one may be lost.
            self.ask_at = now + path.round_trip_bound().max(SECOND);
            return;
        }
        let lateness = path.round_trip_bound().saturating_sub(floor) + SERVER_FRAME;
        self.ask_at = until + if period < LONG_PERIOD { lateness } else { 0 };
        self.hold = self.hold.max(until.saturating_sub(now));
        self.burst = Some((sent_at + ahead, NEVER));
        self.promise = Some(Promise {
            made_at: now,
            until,
            sent: marker.sent,
            stage: Stage::Settling(now + path.rtt.clamp(10 * MILLISECOND, 50 * MILLISECOND)),
        });
    }
}
