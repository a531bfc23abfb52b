//! Turns a game's packets into a [`Model`].

mod dataset;
mod fast;
mod fit;
mod guesses;
mod matches;
mod optimizer;
mod progress;
mod reservoir;
mod search;
mod secrets;
mod simulate;
mod support;
mod warning;

use std::time::Duration;

use rayon::prelude::*;

use super::model::Content;
use super::profiles::UNTRAINED;
use super::variant::Variant;
use super::{Level, Model};
use crate::codec::{Direction, MAX_PACKET, Mode};
use dataset::Dataset;
use progress::Jobs;
pub use progress::Progress;
use reservoir::Reservoir;
pub use secrets::Secrets;
pub use warning::TrainWarning;

/// One packet to train on.
#[derive(Clone, Copy, Debug)]
pub struct Sample<'a> {
    /// Any number that is the same for all of one player's packets, and differs between players.
    /// See [`Secrets`].
    pub connection: u64,
    /// Which way the packet went.
    pub direction: Direction,
    /// When it was sent, on any clock. It tells `acked` mode how old its history will be, and which
    /// connections were in one match.
    pub time: Duration,
    /// The payload.
    pub bytes: &'a [u8],
}

/// Collects packets, and trains a model on them. The same packets in the same order give the same
/// model on every machine.
///
/// It keeps a sample of at most 8 MiB a direction, so it can be given gigabytes.
///
/// ```
/// use std::time::Duration;
/// use pgtp::codec::Direction;
/// use pgtp::codec::mix::{Level, Mix, Model, Trainer};
///
/// let mut trainer = Trainer::new();
/// for player in 0..4 {
///     for tick in 0..100 {
///         let packet = format!("player {player} is at {}", tick * 3);
///         trainer.add(player, Direction::Down, Duration::from_millis(50 * tick), packet.as_bytes());
///     }
/// }
/// let file = trainer.train(|_| {})?.model.as_bytes().to_vec();
///
/// let mix = Mix::trained(Level::Default, &Model::from_bytes(&file)?, Direction::Down);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Trainer {
    label: String,
    secrets: Secrets,
    variants: Vec<Variant>,
    reservoirs: [Reservoir; 2],
    too_long: u64,
}

/// What training gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Training {
    /// The model, with its [expected ratios](Model::expected).
    pub model: Model,
    /// What the user should know of it.
    pub warnings: Vec<TrainWarning>,
}

/// Why there is no model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TrainError {
    /// The trainer was given no bytes.
    #[error("there are no packets to train on")]
    NoData,
    /// The label is longer than [`Model::MAX_LABEL`].
    #[error("the label is longer than {} bytes", Model::MAX_LABEL)]
    LabelTooLong,
}

impl Default for Trainer {
    fn default() -> Self {
        Self::new()
    }
}

impl Trainer {
    /// A trainer for every mode and level, with no packets yet.
    pub fn new() -> Self {
        Self {
            label: String::new(),
            secrets: Secrets::default(),
            variants: Variant::ALL.into(),
            reservoirs: Default::default(),
            too_long: 0,
        }
    }

    /// Stores a text in the model, such as the game's name and version.
    #[must_use]
    pub fn label(self, label: impl Into<String>) -> Self {
        Self {
            label: label.into(),
            ..self
        }
    }

    /// Says whether the traffic may hold secrets. By default it may.
    #[must_use]
    pub fn secrets(self, secrets: Secrets) -> Self {
        Self { secrets, ..self }
    }

    /// Saves time by training only these modes and levels. The others work as if untrained.
    #[must_use]
    pub fn only(mut self, wanted: impl IntoIterator<Item = (Mode, Level)>) -> Self {
        let wanted: Vec<_> = wanted
            .into_iter()
            .map(|(mode, level)| Variant::new(mode, level))
            .collect();
        // `acked` codes as `datagram` does until its first ack.
        let needed = |variant| {
            wanted.contains(&variant)
                || variant == Variant::Datagram
                    && wanted
                        .iter()
                        .any(|variant| variant.mode_and_level().0 == Mode::Acked)
        };
        self.variants.retain(|&variant| needed(variant));
        self
    }

    /// Adds a packet; see [`Sample`]. Each connection's packets come in the order they were sent.
    pub fn add(&mut self, connection: u64, direction: Direction, time: Duration, bytes: &[u8]) {
        match bytes.len() {
            ..=MAX_PACKET => self.reservoirs[direction as usize].add(connection, time, bytes),
            _ => self.too_long += 1,
        }
    }

    /// Trains on all cores, and calls `progress` from any of them.
    pub fn train(self, progress: impl Fn(Progress) + Sync) -> Result<Training, TrainError> {
        self.train_all(&progress)
    }

    /// Not generic, so that callers do not each compile it.
    fn train_all(self, progress: &(dyn Fn(Progress) + Sync)) -> Result<Training, TrainError> {
        if self.label.len() > Model::MAX_LABEL {
            return Err(TrainError::LabelTooLong);
        }
        if self
            .reservoirs
            .iter()
            .all(|reservoir| reservoir.bytes_seen() == 0)
        {
            return Err(TrainError::NoData);
        }
        let [down, up] = &self.reservoirs;
        let mostly_down = down.bytes_seen() >= up.bytes_seen();
        let datasets: [_; 2] = rayon::join(
            || Dataset::new(down, self.secrets, mostly_down),
            || Dataset::new(up, self.secrets, !mostly_down),
        )
        .into();
        let mut wanted: Vec<_> = Direction::ALL
            .into_iter()
            .flat_map(|direction| {
                self.variants
                    .iter()
                    .map(move |&variant| (direction, variant))
            })
            .collect();
        // Nothing is shipped of too few players, so one level of each mode shows what that costs.
        let is_default = |variant: Variant| variant.mode_and_level().1 == Level::Default;
        let has_default = self.variants.iter().any(|&variant| is_default(variant));
        wanted.retain(|&(direction, variant)| {
            !datasets[direction as usize].too_few_players || is_default(variant) || !has_default
        });
        let work = |&(direction, variant): &(Direction, Variant)| {
            datasets[direction as usize].work(variant)
        };
        wanted.sort_by_key(|job| std::cmp::Reverse(work(job)));

        let jobs = Jobs::new(&Vec::from_iter(wanted.iter().map(work)), progress);
        let fit = |(direction, variant)| {
            let fitted = jobs.run(variant, |job| {
                datasets[direction as usize].fit(direction, job)
            });
            (direction, variant, fitted)
        };
        let mut fitted: Vec<_> = wanted.into_iter().par_bridge().map(fit).collect();
        fitted.sort_by_key(|&(direction, variant, _)| (direction, variant.mode_and_level()));

        let mut content = Content {
            label: self.label,
            keeps_secrets_out: self.secrets == Secrets::Possible,
            expected: Vec::new(),
            profiles: [UNTRAINED.clone(), UNTRAINED.clone()],
        };
        let mut forgone = Vec::new();
        for (direction, variant, fitted) in fitted {
            let Some((profiles, mut expected)) = fitted else {
                continue;
            };
            if datasets[direction as usize].too_few_players {
                forgone.push(expected);
                expected.trained = expected.untrained;
            } else {
                content.profiles[direction as usize].adopt(variant, &profiles);
            }
            content.expected.push(expected);
        }
        let mut warnings =
            Vec::from_iter((self.too_long > 0).then_some(TrainWarning::TooLong(self.too_long)));
        for ((direction, reservoir), dataset) in Direction::ALL
            .into_iter()
            .zip(&self.reservoirs)
            .zip(&datasets)
        {
            warnings.extend(warning::of(direction, reservoir, dataset, &forgone));
        }
        Ok(Training {
            model: Model::new(content),
            warnings,
        })
    }
}

impl<'a> Extend<Sample<'a>> for Trainer {
    fn extend<I: IntoIterator<Item = Sample<'a>>>(&mut self, samples: I) {
        for Sample {
            connection,
            direction,
            time,
            bytes,
        } in samples
        {
            self.add(connection, direction, time, bytes);
        }
    }
}

impl<'a> FromIterator<Sample<'a>> for Trainer {
    fn from_iter<I: IntoIterator<Item = Sample<'a>>>(samples: I) -> Self {
        let mut trainer = Self::new();
        trainer.extend(samples);
        trainer
    }
}
