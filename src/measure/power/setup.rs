//! What a comparison is run on.

use super::play::{Play, Timeline};
use crate::measure::replay::{self, Message, Script};
use crate::power;

/// How to compare.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The path, the channel and both ends' configuration. Its `sockets` is ignored.
    pub replay: replay::Settings,
    /// The radio, and how PGTP's own schemes use it.
    pub power: power::Settings,
    /// The game's state.
    pub timeline: Timeline,
}

/// One connection, which has a radio of its own.
pub(super) struct Client<'a> {
    pub index: usize,
    pub messages: Vec<&'a Message>,
    pub play: Play,
}

pub(super) fn clients<'a>(script: &'a Script, settings: &Settings) -> Vec<Client<'a>> {
    let mut seeds = fastrand::Rng::with_seed(settings.replay.seed);
    let client = |(index, messages): (usize, Vec<&'a Message>)| {
        let [start, end] = [messages.first(), messages.last()].map(|it| it.map(|it| it.time));
        let span = start.unwrap_or_default()..end.unwrap_or_default();
        Client {
            index,
            messages,
            play: Play::new(&settings.timeline, span, seeds.u64(..)),
        }
    };
    let connections = script.by_connection().into_iter();
    connections.enumerate().map(client).collect()
}
