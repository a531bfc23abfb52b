//! The four modes, and the table that chooses among them.

use std::time::Duration;

use super::NetworkState;
use crate::common::named;

named! {
    /// How much a delay would hurt the player just now. A more critical state is greater.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
    pub enum GameState {
        /// Nothing depends on a quick answer.
        NonCritical = "non-critical",
        /// A long delay would show.
        SemiCritical = "semi-critical",
        /// Any delay would show. The radio stays on.
        Critical = "critical",
    }
}

/// How long messages are held. A mode that holds them longer is greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Mode {
    /// Not at all.
    Optimal,
    /// Briefly.
    Good,
    /// For a medium time.
    Normal,
    /// For long.
    Saving,
}

impl Mode {
    /// Table II of the PGTP paper.
    pub fn choose(game: GameState, network: NetworkState) -> Self {
        match game as u8 + network as u8 {
            0 => Self::Saving,
            1 => Self::Normal,
            2 => Self::Good,
            _ => Self::Optimal,
        }
    }
}

/// What a client's power saving is doing.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Status {
    /// From all that the game has reported.
    pub game: GameState,
    /// That of the worst connection.
    pub network: NetworkState,
    /// What the two give.
    pub mode: Mode,
    /// The inputs predicted for this second.
    pub activity_level: f32,
    /// While the radio may sleep: when it must start to wake.
    pub sleep_until: Option<Duration>,
}
