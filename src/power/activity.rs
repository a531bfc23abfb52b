//! The game's state, from what the game reports.

use std::time::Duration;

use super::GameState;
use crate::common::named;

named! {
    /// The eight activities that the action paper found in Quake II. Each converts into a
    /// [`GameState`], and a game's own type of action takes their place by doing the same.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub enum Activity {
        /// Non-critical.
        Walking = "walking",
        /// Semi-critical.
        Running = "running",
        /// Non-critical.
        Hiding = "hiding",
        /// Moving between floors. Non-critical.
        Climbing = "climbing",
        /// Semi-critical.
        Jumping = "jumping",
        /// Any use of a weapon. Critical.
        Shooting = "shooting",
        /// Also collecting one. Semi-critical.
        ChangingWeapons = "changing-weapons",
        /// Picking up bullets, health and the like. Non-critical.
        Collecting = "collecting",
    }
}

impl From<Activity> for GameState {
    fn from(activity: Activity) -> Self {
        use Activity::*;
        match activity {
            Walking | Hiding | Climbing | Collecting => Self::NonCritical,
            Running | Jumping | ChangingWeapons => Self::SemiCritical,
            Shooting => Self::Critical,
        }
    }
}

/// What a game has reported: its state, its player's action, its player's inputs, or several.
#[derive(Clone, Copy, Debug, Default)]
pub struct Game {
    /// The state, if the game has said.
    pub reported: Option<GameState>,
    /// The state that goes with the player's action, if the game has said.
    pub action: Option<GameState>,
    /// The inputs of the last whole second.
    last_inputs: u32,
    /// The second that is running, and its inputs so far.
    counting: Option<(u64, u32)>,
}

impl Game {
    /// Counts inputs. None at all is a report too.
    pub fn add_inputs(&mut self, now: Duration, count: u32) {
        self.advance(now);
        let (_, inputs) = self.counting.get_or_insert((now.as_secs(), 0));
        *inputs = inputs.saturating_add(count);
    }

    /// Ends the seconds that have passed.
    pub fn advance(&mut self, now: Duration) {
        let Some((second, inputs)) = &mut self.counting else {
            return;
        };
        let passed = now.as_secs().saturating_sub(*second);
        for _ in 0..passed.min(2) {
            self.last_inputs = std::mem::take(inputs);
        }
        *second += passed;
    }

    /// The inputs predicted for the second that is running: as many as in the last. Older seconds
    /// only make the guess worse.
    pub fn activity_level(&self) -> f32 {
        self.last_inputs as f32
    }

    /// The most critical of the reports. Inputs are critical while more than `threshold` are
    /// predicted for this second, or have already come. A game that has said nothing is critical.
    pub fn state(&self, threshold: f32) -> GameState {
        let by_inputs = self.counting.map(|(_, inputs)| {
            match self.activity_level().max(inputs as f32) > threshold {
                true => GameState::Critical,
                false => GameState::NonCritical,
            }
        });
        let state = self.reported.max(self.action).max(by_inputs);
        state.unwrap_or(GameState::Critical)
    }

    /// When the state may next change with no new report.
    pub fn next_change(&self) -> Option<Duration> {
        let (second, inputs) = self.counting?;
        (inputs > 0 || self.activity_level() > 0.0)
            .then(|| Duration::from_secs(second.saturating_add(1)))
    }
}
