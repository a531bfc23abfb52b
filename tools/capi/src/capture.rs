//! Reads captures.

use std::ffi::{c_char, c_void};
use std::fs::File;
use std::path::Path;

use pgtp::traffic::{self, Capture, Filter};

use crate::argument::{self, PgtpBytes, PgtpDirection, null};
use crate::status::{Failure, PgtpStatus, Result, guard};

/// A UDP payload, or the new bytes of a TCP segment.
#[repr(C)]
pub struct PgtpCaptured {
    /// This struct's size in the library that is running.
    size: u32,
    direction: PgtpDirection,
    /// Numbers the connection within its capture.
    connection: u64,
    /// Since the Unix epoch.
    time_us: u64,
    /// It lasts until the visitor returns.
    payload: PgtpBytes,
}

pub type PgtpCaptureVisitor =
    Option<unsafe extern "C" fn(context: *mut c_void, captured: *const PgtpCaptured)>;

/// Port 0 is that of the likeliest game.
pub fn open(path: &Path, port: u16) -> Result<Capture<File>> {
    let filter = Filter {
        ports: (port != 0).then_some(port).into_iter().collect(),
        ..Filter::default()
    };
    let open = || Ok(Capture::open(File::open(path)?, filter)?);
    open().map_err(|failure: Failure| failure.at(path))
}

/// Visits one server's traffic in a pcap or pcapng file, which may be gzipped. `port` is the
/// server's, or 0 for that of the likeliest game.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_capture_read(
    path: *const c_char,
    port: u16,
    visit: PgtpCaptureVisitor,
    context: *mut c_void,
) -> PgtpStatus {
    guard(|| {
        let visit = visit.ok_or_else(|| null("visit"))?;
        let path = argument::path(path, "path")?;
        let read = open(path, port)?.read(|message| {
            let captured = PgtpCaptured {
                size: size_of::<PgtpCaptured>() as u32,
                connection: message.connection,
                time_us: message.time.as_micros() as u64,
                direction: message.direction.into(),
                payload: message.payload.into(),
            };
            // SAFETY: it is the caller's function, with the caller's context.
            unsafe { visit(context, &captured) };
        });
        read.map_err(|error| Failure::from(error).at(path))
    })
}

impl From<traffic::Error> for Failure {
    fn from(error: traffic::Error) -> Self {
        match error {
            traffic::Error::Io(error) => error.into(),
            _ => PgtpStatus::ErrorCapture.because(error),
        }
    }
}
