//! Passes the library's `tracing` events to C.

use std::cell::Cell;
use std::ffi::{c_char, c_void};
use std::fmt::Debug;
use std::mem::MaybeUninit;
use std::sync::{Mutex, PoisonError};

use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};

use crate::argument::{self, Choice};
use crate::status::{PgtpStatus, c_text, guard};

/// Each level includes those before it.
#[repr(i32)]
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum PgtpLogLevel {
    /// A connection failed, or did not get the codec or history that it asked for.
    Warning,
    /// A connection opened or closed.
    Info,
    /// A datagram was dropped.
    Debug,
}

impl Choice for PgtpLogLevel {
    const ALL: &[Self] = &[Self::Warning, Self::Info, Self::Debug];
}

/// `line` has no line break at its end, and lasts until the call returns.
pub type PgtpLogger =
    Option<unsafe extern "C" fn(context: *mut c_void, level: PgtpLogLevel, line: *const c_char)>;

struct Sink(PgtpLogLevel, PgtpLogger, *mut c_void);

// SAFETY: the header says that the caller's function is called from other threads.
unsafe impl Send for Sink {}

/// Held during a call, so that a logger that has been replaced is no longer running.
static SINK: Mutex<Sink> = Mutex::new(Sink(PgtpLogLevel::Warning, None, std::ptr::null_mut()));

thread_local! {
    static IN_LOGGER: Cell<bool> = const { Cell::new(false) };
}

struct Forwarder;

impl Subscriber for Forwarder {
    fn event(&self, event: &Event) {
        if IN_LOGGER.get() {
            return;
        }
        let level = match *event.metadata().level() {
            Level::ERROR | Level::WARN => PgtpLogLevel::Warning,
            Level::INFO => PgtpLogLevel::Info,
            _ => PgtpLogLevel::Debug,
        };
        let sink = SINK.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(logger) = sink.1.filter(|_| level <= sink.0) else {
            return;
        };
        let mut line = String::new();
        event.record(&mut |field: &Field, value: &dyn Debug| match field.name() {
            "message" => line.insert_str(0, &format!("{value:?}")),
            name => line += &format!(" {name}={value:?}"),
        });
        IN_LOGGER.set(true);
        // SAFETY: it is the caller's function, with the caller's context.
        unsafe { logger(sink.2, level, c_text(&line).as_ptr()) };
        IN_LOGGER.set(false);
    }

    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.is_event()
    }

    fn new_span(&self, _: &Attributes) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

/// Sends the log of every host to `logger`, or with NULL to nowhere, as at the start. Calls come from
/// any thread that runs a host, one at a time. Once this returns, the earlier logger is not running.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_set_log(
    level: MaybeUninit<PgtpLogLevel>,
    logger: PgtpLogger,
    context: *mut c_void,
) -> PgtpStatus {
    guard(|| {
        if IN_LOGGER.get() {
            return Err(PgtpStatus::ErrorState.because("a logger cannot replace itself"));
        }
        let sink = Sink(argument::choice(level, "log level")?, logger, context);
        *SINK.lock().unwrap_or_else(PoisonError::into_inner) = sink;
        // It fails only when an earlier call has done it.
        _ = tracing::subscriber::set_global_default(Forwarder);
        Ok(())
    })
}
