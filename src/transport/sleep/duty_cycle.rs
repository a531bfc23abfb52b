//! The radio's duty cycle: one plan for all of an endpoint's connections.

use std::time::Duration;

use crate::power::{Game, GameState, Mode, NetworkState, Settings, Status};
use crate::transport::Error;
use crate::transport::time::{MILLISECOND, NEVER, SECOND, Time, nanos};

/// How long the radio stays on after an urgent message has left.
const FOR_A_REPLY: Time = 250 * MILLISECOND;
/// For each of these without a message, the time between wakes grows by half of it.
const IDLE_STEP: Time = 5 * SECOND;

/// The longest that a schedule with this period holds anything, as when it changes.
pub(super) fn longest_wait(period: Time) -> Time {
    period + period / 2
}

/// What connections ask of the radio.
#[derive(Clone, Copy)]
pub(crate) struct Needs {
    pub network: NetworkState,
    /// It must stay on, whatever the mode.
    pub awake: bool,
    /// Messages are waiting or unacknowledged.
    pub busy: bool,
    /// There is more than one connection.
    pub several: bool,
    /// Since when and until when nothing is sent either way.
    pub silence: Option<(Time, Time)>,
}

impl Needs {
    pub fn awake(network: NetworkState) -> Self {
        Self {
            network,
            awake: true,
            busy: false,
            several: false,
            silence: None,
        }
    }

    pub fn and(self, other: Self) -> Self {
        let both = self.silence.zip(other.silence);
        Self {
            network: self.network.max(other.network),
            awake: self.awake || other.awake,
            busy: self.busy || other.busy,
            several: true,
            silence: both.map(|(a, b)| (a.0.max(b.0), a.1.min(b.1))),
        }
    }
}

/// What all connections keep to. What does not apply is zero.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Plan {
    /// The time between wakes, if the radio sleeps.
    pub period: Time,
    /// How far the server may move a wake. Several servers would move it apart.
    pub slack: Time,
    /// The time between datagrams with messages, if it stays on.
    pub bundling: Time,
}

pub(crate) struct DutyCycle {
    pub game: Game,
    /// How long the host has lately been seen to leave the endpoint alone, past a timer.
    pub unpolled: Time,
    settings: Settings,
    plan: Plan,
    planned_at: Time,
    /// One of the plan's wakes, once a connection has announced it.
    anchor: Option<Time>,
    /// While the radio may sleep: when it must start to wake.
    sleep_until: Option<Time>,
    /// When it was or will be usable.
    ready_at: Time,
    /// When it may sleep, if only the last datagram keeps it on.
    rest_at: Time,
    last_message: Time,
    urgent_until: Time,
}

/// New advice for the host: when the radio must start to wake, or none for now.
pub(crate) type Advice = Option<Time>;

impl DutyCycle {
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        settings.check().map_err(Error::Config)?;
        Ok(Self {
            game: Game::default(),
            unpolled: 0,
            settings: settings.clone(),
            plan: Plan::default(),
            planned_at: 0,
            anchor: None,
            sleep_until: None,
            ready_at: 0,
            rest_at: NEVER,
            last_message: 0,
            urgent_until: 0,
        })
    }

    pub fn plan(&self) -> Plan {
        self.plan
    }

    fn switch(&self) -> Time {
        nanos(self.settings.radio.switch)
    }

    pub fn is_on(&self, now: Time) -> bool {
        self.sleep_until.is_none() && self.ready_at <= now
    }

    pub fn status(&self, network: NetworkState) -> Status {
        let game = self.game.state(self.settings.threshold);
        Status {
            game,
            network,
            mode: Mode::choose(game, network),
            activity_level: self.game.activity_level(),
            sleep_until: self.sleep_until.map(Duration::from_nanos),
        }
    }

    /// A message has arrived, or the game has sent one with this priority.
    pub fn note_message(&mut self, now: Time, priority: Option<u8>) {
        self.last_message = now;
        if priority.is_some_and(|priority| priority >= self.settings.urgent_priority) {
            self.urgent_until = now + self.switch() + FOR_A_REPLY;
        }
    }

    fn choose(&self, now: Time, needs: Needs) -> Plan {
        let (settings, status) = (&self.settings, self.status(needs.network));
        if needs.awake || now < self.urgent_until || status.mode == Mode::Optimal {
            return Plan::default();
        }
        let mut period = nanos(settings.buffering(status.mode));
        if status.game == GameState::NonCritical {
            let steps = (now - self.last_message) / IDLE_STEP;
            period = period.max((steps * IDLE_STEP / 2).min(nanos(settings.idle)));
        }
        let pays = settings
            .sleep_within(Duration::from_nanos(period))
            .is_some();
        let (period, bundling) = match status.game {
            GameState::Critical => (0, nanos(settings.good).min(self.switch())),
            _ if pays => (period, 0),
            _ => (0, nanos(settings.good)),
        };
        let slack = if needs.several { 0 } else { period / 6 };
        Plan {
            period,
            slack,
            bundling,
        }
    }

    /// Brings the plan up to date, and says whether it changed.
    pub fn replan(&mut self, now: Time, needs: Needs) -> bool {
        self.game.advance(Duration::from_nanos(now));
        if needs.busy || needs.awake {
            self.last_message = now;
        }
        let plan = self.choose(now, needs);
        let changed = std::mem::replace(&mut self.plan, plan) != plan;
        if changed {
            (self.anchor, self.planned_at) = (None, now);
        }
        changed
    }

    /// How late a silence that began at this time may end.
    pub fn latest_wake(&self, began: Time) -> Time {
        began.max(self.planned_at) + longest_wait(self.plan.period)
    }

    /// The plan's first wake from `time` on. A plan that has none yet starts at `free_from`.
    pub fn wake_after(&mut self, time: Time, free_from: Time) -> Option<Time> {
        let anchor = *self.anchor.get_or_insert(free_from);
        let periods = time.saturating_sub(anchor);
        Some(anchor + periods.checked_next_multiple_of(self.plan.period)?)
    }

    /// A game that polls once a frame is late for the timer that ends a wake by a whole frame, less
    /// `min_awake`.
    fn note_timer(&mut self, now: Time, timer: Time) {
        if let Some(late) = now.checked_sub(timer) {
            let unpolled = late + late.min(nanos(self.settings.min_awake));
            self.unpolled = unpolled.max(self.unpolled - self.unpolled / 32);
        }
    }

    /// Ends a sleep that is over, or cuts one that the plan no longer allows.
    pub fn rouse(&mut self, now: Time) -> Option<Advice> {
        let (told, period) = (self.sleep_until?, self.plan.period);
        let until = match told + self.switch() > self.latest_wake(now) {
            true => told.min(now + period.saturating_sub(self.switch())),
            false => told,
        };
        if now < until {
            self.sleep_until = Some(until);
            return (until != told).then_some(self.sleep_until);
        }
        self.note_timer(now, told);
        // The host was to start the switch on time, however late this call is.
        (self.sleep_until, self.ready_at) = (None, until + self.switch());
        Some(None)
    }

    /// Starts a sleep, if every connection is silent for long enough to make one pay.
    pub fn rest(&mut self, now: Time, needs: Needs) -> Option<Advice> {
        let rest_at = std::mem::replace(&mut self.rest_at, NEVER);
        self.note_timer(now, rest_at);
        let (since, until) = needs.silence.filter(|_| self.plan.period > 0)?;
        let start = now.max(since + nanos(self.settings.min_awake));
        let until = until.checked_sub(self.switch())?;
        if until.checked_sub(start)? <= nanos(self.settings.radio.break_even()) {
            return None;
        }
        if now < start {
            self.rest_at = start;
            return None;
        }
        self.sleep_until = Some(until);
        Some(self.sleep_until)
    }

    /// When the endpoint next needs attention, given when its connections do.
    pub fn deadline(&self, now: Time, needs: Needs, connections: Time) -> Time {
        if self.choose(now, needs) != self.plan {
            return 0;
        }
        let radio = match self.sleep_until {
            Some(until) => until,
            None if now < self.ready_at => self.ready_at,
            None => connections.min(self.rest_at),
        };
        let urgency = Some(self.urgent_until).filter(|&until| now < until);
        let game = self.game.next_change().map_or(NEVER, nanos);
        radio.min(game).min(urgency.unwrap_or(NEVER))
    }
}
