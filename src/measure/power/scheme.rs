//! The schemes, each as a list of what the game and the host do.

use std::time::Duration;

use super::play::Play;
use super::setup::{Client, Settings};
use crate::codec::Direction;
use crate::common::named;
use crate::measure::replay::Message;
use crate::power::{self, GameState};

/// The action paper's cycle: off for so long, then on for at least so long.
const OFF: Duration = Duration::from_secs(1);
const ON: Duration = Duration::from_millis(1200);

named! {
    /// A way to save energy.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum Scheme {
        /// The radio never sleeps.
        AlwaysOn = "always-on",
        /// The client drops half of its messages at random.
        DropPackets = "drop-packets",
        /// The client sends every second message, as with a wider dead-reckoning threshold.
        DeadReckoning = "dead-reckoning",
        /// The server sends every second message.
        ServerRate = "server-rate",
        /// The action paper's first stage: a low predicted activity level switches the radio off
        /// for a second, and nobody is told.
        Activity = "activity",
        /// Its second stage: the same, but never in a critical action.
        ActivityActions = "activity-actions",
        /// PGTP's modes, told the game's state.
        Pgtp = "pgtp",
        /// The same, with one message in a datagram.
        PgtpUnbundled = "pgtp-unbundled",
        /// PGTP's modes, told only the player's inputs.
        PgtpInputs = "pgtp-inputs",
        /// PGTP's modes, told inputs and actions.
        PgtpActions = "pgtp-actions",
        /// The most that any schedule saves at [`Pgtp`](Self::Pgtp)'s mean latency, knowing every
        /// message ahead and keeping the radio on in critical play. It is computed, not run.
        Oracle = "oracle",
    }
}

/// Something that the game or its host does.
pub(super) enum Step<'a> {
    State(GameState),
    Action(GameState),
    Inputs(u32),
    Sleep,
    Wake,
    Send(&'a Message),
}

type Steps<'a> = Vec<(Duration, Step<'a>)>;

impl Scheme {
    /// Whether the transport decides when the radio sleeps.
    pub fn is_pgtp(self) -> bool {
        matches!(
            self,
            Self::Pgtp | Self::PgtpUnbundled | Self::PgtpInputs | Self::PgtpActions
        )
    }

    /// In order of time.
    pub(super) fn steps<'a>(self, client: &Client<'a>, settings: &Settings) -> Steps<'a> {
        let play = &client.play;
        let states = |step: fn(GameState) -> Step<'a>| {
            play.spans
                .iter()
                .map(move |span| (span.start, step(span.state)))
        };
        let inputs = play.inputs.iter().map(|&time| (time, Step::Inputs(1)));
        let inputs = [(Duration::ZERO, Step::Inputs(0))]
            .into_iter()
            .chain(inputs);
        let mut steps: Steps = match self {
            Self::Activity => blind_sleeps(play, &settings.power, false),
            Self::ActivityActions => blind_sleeps(play, &settings.power, true),
            Self::Pgtp | Self::PgtpUnbundled => states(Step::State).collect(),
            Self::PgtpInputs => inputs.collect(),
            Self::PgtpActions => inputs.chain(states(Step::Action)).collect(),
            _ => Vec::new(),
        };
        let mut random = fastrand::Rng::with_seed(settings.replay.seed ^ client.index as u64);
        let mut odd = false;
        let sent = client
            .messages
            .iter()
            .filter(|message| match (self, message.direction) {
                (Self::DropPackets, Direction::Up) => random.bool(),
                (Self::DeadReckoning, Direction::Up) | (Self::ServerRate, Direction::Down) => {
                    odd = !odd;
                    odd
                }
                _ => true,
            });
        steps.extend(sent.map(|message| (message.time - play.start, Step::Send(message))));
        steps.sort_by_key(|(time, _)| *time);
        steps
    }
}

/// The action paper's sleeps, which the transport knows nothing of.
fn blind_sleeps(play: &Play, settings: &power::Settings, by_actions: bool) -> Steps<'static> {
    let (levels, mut steps, mut time) = (play.levels(), Vec::new(), Duration::ZERO);
    while time < play.length && OFF > settings.radio.break_even() {
        let critical = play.first_critical(time..time + OFF).filter(|_| by_actions);
        if levels[time.as_secs() as usize].0 > settings.threshold || critical == Some(time) {
            time = Duration::from_secs(time.as_secs() + 1);
            continue;
        }
        let end = critical.unwrap_or(time + OFF).min(play.length);
        steps.extend([(time, Step::Sleep), (end, Step::Wake)]);
        time = end + settings.radio.switch + ON;
    }
    steps
}
