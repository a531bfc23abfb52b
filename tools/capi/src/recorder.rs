//! The recorder.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::time::Duration;

use pgtp::traffic::{Label, Recorded, Recorder, RecorderConfig};

use crate::argument::{self, PgtpDirection};
use crate::status::{Failure, PgtpStatus, Result, guard};
use crate::transport::send::PgtpDelivery;
use crate::{growable, handle};

/// Writes a game's plain messages as a capture to train on. A thread of its own does the writing,
/// and any number of threads may record at once.
pub struct PgtpRecorder(Option<Arc<Recorder>>);

impl PgtpRecorder {
    #[inline]
    fn running(&self) -> Result<&Arc<Recorder>> {
        self.0.as_ref().ok_or_else(finished)
    }

    /// A hold on the recorder, or none for null.
    pub unsafe fn share(recorder: *const Self) -> Result<Option<Arc<Recorder>>> {
        let recorder = handle::optional(recorder, "recorder")?;
        recorder.map(|given| given.running().cloned()).transpose()
    }
}

fn finished() -> Failure {
    PgtpStatus::ErrorState.because("the recorder has finished")
}

/// What a recorder keeps. A field that is 0 has its default.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct PgtpRecorderConfig {
    /// The share of connections to record, up to 1, which is the default.
    sample: f64,
    /// Recording stops at the first message that does not fit. Default: 1 GiB.
    max_file_bytes: u64,
    /// Memory for messages that wait for the disk. Past it they are dropped. Default: 32 MiB.
    max_queued_bytes: u64,
}

impl From<PgtpRecorderConfig> for RecorderConfig {
    fn from(given: PgtpRecorderConfig) -> Self {
        fn or<T: Default + PartialEq>(given: T, default: T) -> T {
            if given == T::default() {
                default
            } else {
                given
            }
        }
        let default = Self::default();
        Self {
            sample: or(given.sample, default.sample),
            max_file_bytes: or(given.max_file_bytes, default.max_file_bytes),
            max_queued_bytes: or(
                given.max_queued_bytes.try_into().unwrap_or(usize::MAX),
                default.max_queued_bytes,
            ),
        }
    }
}

/// What became of the messages of the sampled connections.
#[repr(C)]
#[derive(Default)]
pub struct PgtpRecorded {
    /// Written, or waiting to be.
    messages: u64,
    /// Dropped because the disk fell behind or failed.
    dropped: u64,
    /// Dropped because the file is at its cap.
    over_cap: u64,
    /// Dropped because they are longer than PGTP_MAX_PACKET.
    too_long: u64,
}

impl From<Recorded> for PgtpRecorded {
    fn from(counts: Recorded) -> Self {
        Self {
            messages: counts.messages,
            dropped: counts.dropped,
            over_cap: counts.over_cap,
            too_long: counts.too_long,
        }
    }
}

/// Records to a new file, which only its owner can read. An existing file is an error.
/// `config` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_recorder_new_sized(
    path: *const c_char,
    config: *const PgtpRecorderConfig,
    recorder: *mut *mut PgtpRecorder,
    size: usize,
) -> PgtpStatus {
    handle::create(recorder, "recorder", || {
        let path = argument::path(path, "path")?;
        let config = growable::value(config, size, "config")?;
        let made = Recorder::create(path, config.unwrap_or_default().into());
        let made = made.map_err(|error| Failure::from(error).at(path))?;
        Ok(PgtpRecorder(Some(made.into())))
    })
}

/// Names the game server's port, so that `--port` finds it in the file. Only the first call counts.
/// A host that records makes it itself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_recorder_set_port(
    recorder: *const PgtpRecorder,
    port: u16,
) -> PgtpStatus {
    guard(|| {
        handle::shared(recorder, "recorder")?
            .running()?
            .set_port(port);
        Ok(())
    })
}

/// Queues a message, or counts it as dropped. It never waits. Give each connection a number that
/// no other in the file has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_record(
    recorder: *const PgtpRecorder,
    connection: u64,
    direction: MaybeUninit<PgtpDirection>,
    message: *const c_void,
    length: usize,
) -> PgtpStatus {
    guard(|| {
        let recorder = handle::shared(recorder, "recorder")?.running()?;
        let message = argument::bytes(message, length, "message")?;
        recorder.record(connection, argument::direction(direction)?, message);
        Ok(())
    })
}

/// The same with the message's channel, so that it is measured as PGTP would code it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_record_on(
    recorder: *const PgtpRecorder,
    connection: u64,
    direction: MaybeUninit<PgtpDirection>,
    delivery: MaybeUninit<PgtpDelivery>,
    channel: u8,
    message: *const c_void,
    length: usize,
) -> PgtpStatus {
    guard(|| {
        let recorder = handle::shared(recorder, "recorder")?.running()?;
        let message = argument::bytes(message, length, "message")?;
        let delivery = argument::choice(delivery, "delivery")?.on(channel)?;
        let label = Label::new(connection).channel(delivery);
        recorder.record(label, argument::direction(direction)?, message);
        Ok(())
    })
}

/// As `pgtp_record`, at the game's own time since the start, for a demo that does not run in real time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_record_at(
    recorder: *const PgtpRecorder,
    connection: u64,
    direction: MaybeUninit<PgtpDirection>,
    time_us: u64,
    message: *const c_void,
    length: usize,
) -> PgtpStatus {
    guard(|| {
        let recorder = handle::shared(recorder, "recorder")?.running()?;
        let message = argument::bytes(message, length, "message")?;
        let time = Duration::from_micros(time_us);
        recorder.record_at(connection, argument::direction(direction)?, time, message);
        Ok(())
    })
}

/// Gives the counts so far. If a write has failed it gives them too, and returns that error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_recorder_counts_sized(
    recorder: *const PgtpRecorder,
    counts: *mut PgtpRecorded,
    size: usize,
) -> PgtpStatus {
    guard(|| {
        let counts = &mut *growable::result(counts, size, "counts")?;
        let recorder = handle::shared(recorder, "recorder")?.running()?;
        *counts = recorder.recorded().into();
        let error = recorder.error();
        error.map_or(Ok(()), |error| Err(PgtpStatus::ErrorIo.because(error)))
    })
}

/// Waits until all is written, and says how that went. It is refused while a hook, a config or a
/// host still holds the recorder. `counts` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_recorder_finish_sized(
    recorder: *mut PgtpRecorder,
    counts: *mut PgtpRecorded,
    size: usize,
) -> PgtpStatus {
    guard(|| {
        let wanted = (!counts.is_null()).then(|| growable::result(counts, size, "counts"));
        let counts = wanted.transpose()?;
        let mut recorder = handle::exclusive(recorder, "recorder")?;
        let last = Arc::try_unwrap(recorder.0.take().ok_or_else(finished)?).map_err(|held| {
            recorder.0 = Some(held);
            PgtpStatus::ErrorState.because("a hook, a config or a host still holds the recorder")
        })?;
        let recorded = last.finish()?;
        if let Some(mut counts) = counts {
            *counts = recorded.into();
        }
        Ok(())
    })
}

/// Whatever holds the recorder last finishes the file, without saying how that went.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_recorder_free(recorder: *mut PgtpRecorder) {
    handle::free(recorder);
}
