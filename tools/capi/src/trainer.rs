//! Training.

use std::ffi::{CString, c_char, c_void};
use std::fs::File;
use std::io::Write;
use std::mem::{self, MaybeUninit};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use pgtp::codec::Mode;
use pgtp::codec::mix::{Level, Model, Progress, Secrets, TrainError, Trainer};
use pgtp::measure::{self, TrainingSet};
use pgtp::traffic::Capture;

use crate::argument::{self, PgtpDirection, invalid};
use crate::codec::{self, PgtpMode};
use crate::file::{self, Readers};
use crate::model::PgtpModel;
use crate::status::{Failure, PgtpStatus, Result, c_text, guard};
use crate::{capture, handle};

/// Keeps the caller's connection numbers apart from those of captures, which count from 0.
const OWN_CONNECTION: u64 = 1 << 63;

/// Collects packets, and trains a model on them. It keeps at most 8 MiB a direction.
#[derive(Default)]
pub struct PgtpTrainer {
    label: String,
    modes: Vec<Mode>,
    secrets: Secrets,
    packets: Trainer,
    captures: Vec<(PathBuf, Capture<File>)>,
    warnings: CString,
}

/// Is told the share of the work that is done, up to 1. Calls come from any thread, one at a time.
pub type PgtpProgress = Option<unsafe extern "C" fn(context: *mut c_void, share: f64)>;

struct Observer {
    progress: PgtpProgress,
    context: *mut c_void,
    share: f64,
}

// SAFETY: the header says that the caller's function is called from other threads.
unsafe impl Send for Observer {}

impl Observer {
    fn tell(&mut self, step: Progress) {
        // Threads report out of order.
        self.share = self
            .share
            .max(step.done as f64 / step.total as f64)
            .min(1.0);
        if let Some(progress) = self.progress {
            // SAFETY: it is the caller's function, with the caller's context.
            unsafe { progress(self.context, self.share) };
        }
    }
}

impl PgtpTrainer {
    fn train(&mut self, observer: Mutex<Observer>) -> Result<Model> {
        self.warnings = CString::default();
        let mut trainer = mem::take(&mut self.packets)
            .label(&self.label)
            .secrets(self.secrets);
        if !self.modes.is_empty() {
            let levels = |&mode| Level::ALL.map(|level| (mode, level));
            trainer = trainer.only(self.modes.iter().flat_map(levels));
        }
        let (mut set, mut warnings) = (TrainingSet::new(trainer), Vec::new());
        for (path, mut capture) in mem::take(&mut self.captures) {
            let added = set.with(&mut capture);
            set = added.map_err(|error| Failure::from(error).at(&path))?;
            let flaws = capture.summary().warnings().iter();
            warnings.extend(flaws.map(|flaw| format!("{}: {flaw}\n", path.display())));
        }
        if let copies @ 1.. = set.left_out() {
            warnings.push(format!(
                "connections left out as copies of another: {copies}\n"
            ));
        }
        let tell = |step| {
            let observer = observer.lock();
            observer.unwrap_or_else(PoisonError::into_inner).tell(step);
        };
        // A pool of its own leaves no idle threads in the game.
        let training = rayon::ThreadPoolBuilder::new()
            .build_scoped(
                |thread| thread.run(),
                |pool| pool.install(|| set.train(tell)),
            )
            .map_err(|error| PgtpStatus::ErrorIo.because(error))??;
        // The total is an estimate, which a search that ends early falls short of.
        tell(Progress { done: 1, total: 1 });
        warnings.extend(training.warnings.iter().map(|flaw| format!("{flaw}\n")));
        self.warnings = c_text(&warnings.concat());
        Ok(training.model)
    }
}

/// `label` is stored in the model: up to 255 bytes, such as the game's name and version.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_trainer_new(
    label: *const c_char,
    trainer: *mut *mut PgtpTrainer,
) -> PgtpStatus {
    handle::create(trainer, "trainer", || {
        let label = argument::text(label, "label")?.to_owned();
        if label.len() > Model::MAX_LABEL {
            return Err(invalid(TrainError::LabelTooLong));
        }
        Ok(PgtpTrainer {
            label,
            ..PgtpTrainer::default()
        })
    })
}

/// Saves time by training only the modes that this call has named. The others work as if untrained.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_trainer_only(
    trainer: *mut PgtpTrainer,
    mode: MaybeUninit<PgtpMode>,
) -> PgtpStatus {
    guard(|| {
        let mode = codec::mode(mode)?;
        handle::exclusive(trainer, "trainer")?.modes.push(mode);
        Ok(())
    })
}

/// Says that the traffic holds nothing that must not be shipped, so that all of it is learned. By
/// default a direction with fewer than four connections stays untrained.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_trainer_no_secrets(trainer: *mut PgtpTrainer) -> PgtpStatus {
    guard(|| {
        handle::exclusive(trainer, "trainer")?.secrets = Secrets::None;
        Ok(())
    })
}

/// Adds a packet; each connection's come in the order of sending, at times on any one clock. Give
/// each player a `connection` of their own: what only one has sent is kept out of the model.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_trainer_add(
    trainer: *mut PgtpTrainer,
    connection: u64,
    direction: MaybeUninit<PgtpDirection>,
    time_us: u64,
    packet: *const c_void,
    length: usize,
) -> PgtpStatus {
    guard(|| {
        handle::exclusive(trainer, "trainer")?.packets.add(
            connection ^ OWN_CONNECTION,
            argument::direction(direction)?,
            Duration::from_micros(time_us),
            argument::bytes(packet, length, "packet")?,
        );
        Ok(())
    })
}

/// Adds a capture or a recording, which stays open until training. `port` is the server's, or 0 for
/// that of the likeliest game.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_trainer_add_capture(
    trainer: *mut PgtpTrainer,
    path: *const c_char,
    port: u16,
) -> PgtpStatus {
    guard(|| {
        let mut trainer = handle::exclusive(trainer, "trainer")?;
        let path = argument::path(path, "path")?;
        trainer
            .captures
            .push((path.into(), capture::open(path, port)?));
        Ok(())
    })
}

/// Trains on all cores, which takes seconds, and uses up the packets and captures. `warnings` has
/// a line for each weakness of the data, and lasts until the trainer trains again or is freed.
/// `progress` and `warnings` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_train(
    trainer: *mut PgtpTrainer,
    progress: PgtpProgress,
    context: *mut c_void,
    model: *mut *mut PgtpModel,
    warnings: *mut *const c_char,
) -> PgtpStatus {
    guard(|| {
        let warnings = argument::optional_result(warnings);
        let model = argument::result(model, "model")?;
        let mut trainer = handle::exclusive(trainer, "trainer")?;
        let observer = Observer {
            progress,
            context,
            share: 0.0,
        };
        *model = handle::new(trainer.train(observer.into())?.into());
        if let Some(warnings) = warnings {
            *warnings = trainer.warnings.as_ptr();
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_trainer_free(trainer: *mut PgtpTrainer) {
    handle::free(trainer);
}

/// Writes the model to a new file, whole or not at all. An existing file is an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_model_save(
    model: *const PgtpModel,
    path: *const c_char,
) -> PgtpStatus {
    guard(|| {
        let bytes = handle::shared(model, "model")?.model.as_bytes();
        let path = argument::path(path, "path")?;
        file::create(path, Readers::Anyone, |mut file| Ok(file.write_all(bytes)?))
    })
}

impl From<measure::Error> for Failure {
    fn from(error: measure::Error) -> Self {
        match error {
            measure::Error::Capture { cause, .. } => cause.into(),
            _ => PgtpStatus::ErrorTraining.because(error),
        }
    }
}
