//! What a comparison found.

use std::ops::Range;
use std::time::Duration;

use serde::Serialize;

use super::Scheme;
use super::play::Play;
use super::setup::Client;
use crate::codec::Direction;
use crate::power::{Game, GameState, Settings};

/// How much of a connection a [`Trace`] shows.
const TRACED: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arrival {
    pub direction: Direction,
    pub sent: Duration,
    pub latency: Duration,
}

/// One scheme on one connection.
#[derive(Clone, Default)]
pub(super) struct Outcome {
    pub energy: f64,
    pub sleeps: Vec<Range<Duration>>,
    pub arrivals: Vec<Arrival>,
    pub datagrams: u64,
    pub missed: u64,
    pub corrupt: u64,
}

/// Every scheme on one script.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    /// One row for each scheme, always-on first.
    pub power: Vec<Row>,
    /// How well the player's inputs were predicted.
    pub prediction: Accuracy,
    /// [`Scheme::Pgtp`] on the busiest connection.
    #[serde(skip)]
    pub trace: Trace,
}

/// One scheme, over all connections and both directions. Shares run from 0 to 1.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Row {
    pub scheme: Scheme,
    /// The share of the always-on radio's modelled energy that it saves, if any.
    pub saved: f64,
    /// Its modelled energy over that radio's, which is above 1 where it costs more.
    pub energy: f64,
    /// From a message's recorded time to its delivery.
    pub mean_latency_ms: f64,
    /// The share of the capture's messages that did not arrive, or were never sent.
    pub lost: f64,
    /// By the game's state when a message was sent, for the states in which any arrived.
    pub states: Vec<StateLatency>,
    /// How often the radio slept.
    pub sleeps: u64,
    /// The datagrams that the radio sent and received; none for the oracle.
    pub datagrams: u64,
    /// The datagrams that met a radio that was asleep or switching.
    pub missed: u64,
    /// Deliveries of something that was not sent, or not in that order.
    pub corrupt: u64,
}

/// The latency of the messages that were sent in one state.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct StateLatency {
    pub state: GameState,
    /// How many arrived.
    pub messages: u64,
    /// The mean, both directions.
    pub mean_ms: f64,
    /// The longest from the client.
    pub max_up_ms: f64,
    /// The longest from the server.
    pub max_down_ms: f64,
}

fn milliseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}

impl Row {
    pub(super) fn new(
        scheme: Scheme,
        outcomes: &[Outcome],
        always_on: &[Outcome],
        clients: &[Client],
    ) -> Self {
        let total = |count: fn(&Outcome) -> u64| outcomes.iter().map(count).sum::<u64>();
        let [energy, full] =
            [outcomes, always_on].map(|all| all.iter().map(|one| one.energy).sum::<f64>());
        let energy = if full > 0.0 { energy / full } else { 1.0 };
        let states = by_state(outcomes, clients);
        let delivered = total(|outcome| outcome.arrivals.len() as u64) as f64;
        let recorded: usize = clients.iter().map(|it| it.messages.len()).sum();
        let latency = states.iter().map(|it| it.mean_ms * it.messages as f64);
        Self {
            scheme,
            saved: (1.0 - energy).max(0.0),
            energy,
            mean_latency_ms: latency.fold(0.0, |sum, ms| sum + ms) / delivered.max(1.0),
            lost: 1.0 - delivered / recorded as f64,
            states,
            sleeps: total(|outcome| outcome.sleeps.len() as u64),
            datagrams: total(|outcome| outcome.datagrams),
            missed: total(|outcome| outcome.missed),
            corrupt: total(|outcome| outcome.corrupt),
        }
    }

    /// The latency in this state, if any message that was sent in it arrived.
    pub fn state(&self, state: GameState) -> Option<&StateLatency> {
        self.states.iter().find(|latency| latency.state == state)
    }
}

fn by_state(outcomes: &[Outcome], clients: &[Client]) -> Vec<StateLatency> {
    let mut states = GameState::ALL.map(|state| StateLatency {
        state,
        messages: 0,
        mean_ms: 0.0,
        max_up_ms: 0.0,
        max_down_ms: 0.0,
    });
    for (outcome, client) in outcomes.iter().zip(clients) {
        for arrival in &outcome.arrivals {
            let state = &mut states[client.play.state_at(arrival.sent) as usize];
            let latency = milliseconds(arrival.latency);
            state.messages += 1;
            state.mean_ms += (latency - state.mean_ms) / state.messages as f64;
            let longest = match arrival.direction {
                Direction::Up => &mut state.max_up_ms,
                Direction::Down => &mut state.max_down_ms,
            };
            *longest = longest.max(latency);
        }
    }
    states
        .into_iter()
        .filter(|state| state.messages > 0)
        .collect()
}

/// In what share of all whole seconds each method foretold rightly whether the player's inputs
/// would pass the threshold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Accuracy {
    /// How many seconds there were.
    pub seconds: u64,
    /// PGTP's own, as a client runs it.
    pub predictor: f64,
    /// The action paper's linear predictor.
    pub linear: f64,
    /// Repeating the last second's answer.
    pub last_value: f64,
    /// Always giving the answer that is commoner in the end.
    pub commoner: f64,
}

impl Accuracy {
    pub(super) fn of<'a>(plays: impl Iterator<Item = &'a Play>, settings: &Settings) -> Self {
        let [
            mut seconds,
            mut predicted,
            mut linear,
            mut repeated,
            mut high,
        ] = [0; 5];
        for play in plays {
            let (mut was_high, mut game) = (false, Game::default());
            for (second, (level, inputs)) in (0..play.length.as_secs()).zip(play.levels()) {
                game.add_inputs(Duration::from_secs(second), inputs);
                let is_high = inputs as f32 > settings.threshold;
                seconds += 1;
                predicted += u64::from((game.activity_level() > settings.threshold) == is_high);
                linear += u64::from((level > settings.threshold) == is_high);
                repeated += u64::from(was_high == is_high);
                high += u64::from(is_high);
                was_high = is_high;
            }
        }
        let share = |right: u64| right as f64 / seconds.max(1) as f64;
        Self {
            seconds,
            predictor: share(predicted),
            linear: share(linear),
            last_value: share(repeated),
            commoner: share(high.max(seconds - high)),
        }
    }
}

/// Twenty seconds of one connection, around its first turn to critical play if it has one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    /// From the connection's first message, as are all its times.
    pub times: Range<Duration>,
    /// The game's states.
    pub states: Vec<(Range<Duration>, GameState)>,
    /// When the radio slept.
    pub sleeps: Vec<Range<Duration>>,
    /// The messages that were sent within them.
    pub messages: Vec<Arrival>,
}

impl Trace {
    pub(super) fn new(play: &Play, outcome: &Outcome) -> Self {
        let turn = play.spans.windows(2).find(|pair| {
            pair[0].state < GameState::Critical && pair[1].state == GameState::Critical
        });
        let start = turn.map_or(Duration::ZERO, |pair| {
            pair[1].start.saturating_sub(TRACED / 2)
        });
        let times = start..play.length.min(start + TRACED);
        let shows = |span: &Range<Duration>| span.start < times.end && times.start < span.end;
        let states = play.stretches().map(|(times, span)| (times, span.state));
        let sent = outcome
            .arrivals
            .iter()
            .filter(|it| times.contains(&it.sent));
        let sleeps = outcome.sleeps.iter().filter(|sleep| shows(sleep));
        Self {
            states: states.filter(|(span, _)| shows(span)).collect(),
            sleeps: sleeps.cloned().collect(),
            messages: sent.copied().collect(),
            times,
        }
    }
}
