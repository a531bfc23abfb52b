//! Training from captures.

use std::io::{Read, Seek};

use super::duplicates::Duplicates;
use super::fingerprint::{Fingerprint, Fingerprinter};
use super::{Choice, Error, Workload};
use crate::codec::mix::{self, Progress, Secrets, Trainer};
use crate::codec::{Dictionary, Direction, Mode};
use crate::traffic::{Capture, Message};

/// Memory for the packets that a dictionary is trained from. Its trainer uses fewer still.
const SAMPLE_BUDGET: u64 = 64 << 20;
/// The memory that a sample takes, besides its bytes.
const SAMPLE_OVERHEAD: u64 = 48;
/// Enough to know a copy by, and few enough to compare thousands of captures pairwise.
const MARKS_PER_CAPTURE: usize = 256;

/// Streams captures into a [`Trainer`], and keeps the connections of different captures apart.
pub struct TrainingSet {
    trainer: Trainer,
    fingerprints: Vec<Fingerprint>,
    duplicates: Duplicates,
    left_out: usize,
}

impl TrainingSet {
    /// Starts with no capture.
    pub fn new(trainer: Trainer) -> Self {
        Self {
            trainer,
            fingerprints: Vec::new(),
            duplicates: Duplicates::default(),
            left_out: 0,
        }
    }

    /// Adds both directions of a capture. One that repeats an earlier one is an error, because a
    /// player's secrets would then pass for protocol. For the same reason a connection that
    /// repeats another is left out.
    pub fn with<R: Read + Seek>(mut self, capture: &mut Capture<R>) -> Result<Self, Error> {
        self.add(capture, |_| true)?;
        Ok(self)
    }

    /// How many connections were left out because they carry exactly the payloads of another.
    pub fn left_out(&self) -> usize {
        self.left_out
    }

    fn add<R: Read + Seek>(
        &mut self,
        capture: &mut Capture<R>,
        mut wanted: impl FnMut(&Message<'_>) -> bool,
    ) -> Result<Fingerprint, Error> {
        let index = self.fingerprints.len();
        let unreadable = |cause| Error::Capture {
            capture: index,
            cause,
        };
        let mut fingerprinter = Fingerprinter::default();
        let survey = capture.read(|message| {
            fingerprinter.add(message);
            self.duplicates.add(message);
        });
        survey.map_err(unreadable)?;

        let print = fingerprinter.print;
        let coarse = print.thinned(MARKS_PER_CAPTURE);
        if let Some(first) = self.fingerprints.iter().position(|it| coarse.copies(it)) {
            let second = index;
            return Err(Error::Repeated { first, second });
        }
        self.fingerprints.push(coarse);

        let duplicates = self.duplicates.finish_capture();
        self.left_out += duplicates.len();
        let added = capture.read(|message| {
            if !duplicates.contains(&message.connection) && wanted(message) {
                let connection = ((index as u64) << 40) + message.connection;
                self.trainer
                    .add(connection, message.direction, message.time, message.payload);
            }
        });
        added.map_err(unreadable)?;
        Ok(print)
    }

    /// Trains on all cores, and calls `progress` from any of them.
    pub fn train(self, progress: impl Fn(Progress) + Sync) -> Result<mix::Training, Error> {
        Ok(self.trainer.train(progress)?)
    }
}

/// A model and a dictionary from the same data, for a [`Workload`] that is no part of it.
#[derive(Clone, Debug)]
pub struct Training {
    pub(super) dictionary: Option<Dictionary>,
    pub(super) mix: Option<mix::Training>,
}

impl Training {
    /// Trains what these choices need in this mode, in bounded memory.
    ///
    /// It refuses a capture whose payloads are those of a capture in the workload, or a large part
    /// of them, in whatever file format.
    pub fn run<R: Read + Seek>(
        captures: &mut [Capture<R>],
        workload: &Workload,
        choices: &[Choice],
        mode: Mode,
        secrets: Secrets,
        progress: impl Fn(Progress) + Sync,
    ) -> Result<Self, Error> {
        let levels: Vec<_> = choices.iter().filter_map(Choice::level).collect();
        let streams = (mode == Mode::Acked && workload.has_streams()).then_some(Mode::Stream);
        let modes = [mode].into_iter().chain(streams);
        let wanted = modes.flat_map(|mode| levels.iter().map(move |&level| (mode, level)));
        let mut set = TrainingSet::new(Trainer::new().secrets(secrets).only(wanted));
        let share = sampled_share(captures, workload.direction);
        let mut random = fastrand::Rng::with_seed(0);
        let mut samples = Vec::<Box<[u8]>>::new();
        for (trained, capture) in captures.iter_mut().enumerate() {
            let print = set.add(capture, |message| {
                let wanted = message.direction == workload.direction;
                samples.extend((wanted && random.f64() < share).then(|| message.payload.into()));
                wanted
            })?;
            if let Some(scored) = workload.fingerprints.iter().position(|s| s.repeats(&print)) {
                return Err(Error::TrainedOn { scored, trained });
            }
        }
        if samples.is_empty() {
            return Err(Error::NoPackets(workload.direction));
        }
        let mix = (!levels.is_empty())
            .then(|| set.train(progress))
            .transpose()?;
        let dictionary = choices
            .iter()
            .any(Choice::uses_dictionary)
            .then(|| Dictionary::train(samples));
        Ok(Self { dictionary, mix })
    }

    /// The weaknesses of the data that bear on the result.
    pub fn warnings(&self) -> impl Iterator<Item = &mix::TrainWarning> {
        let all = self.mix.iter().flat_map(|mix| &mix.warnings);
        all.filter(|warning| {
            matches!(
                warning,
                mix::TrainWarning::LittleData(..) | mix::TrainWarning::TooFewPlayers { .. }
            )
        })
    }
}

fn sampled_share<R: Read + Seek>(captures: &[Capture<R>], direction: Direction) -> f64 {
    let flows = captures.iter().flat_map(|capture| capture.flows(direction));
    let memory =
        flows.map(|flow| flow.totals.captured_bytes + flow.totals.packets * SAMPLE_OVERHEAD);
    SAMPLE_BUDGET as f64 / memory.sum::<u64>() as f64
}
