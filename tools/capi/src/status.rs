//! Errors and panics as a code and a text.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use pgtp::codec;
use pgtp::codec::link::LinkError;
use pgtp::codec::mix::ModelError;

/// How a call went. Errors are negative, and later releases may add more.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PgtpStatus {
    Ok = 0,
    /// No error, and nothing to return: no packet, ack, event or datagram.
    Empty = 1,
    /// A pointer is NULL.
    ErrorNull = -1,
    /// A value is out of range, a name unknown, or a handle of another type.
    ErrorArgument = -2,
    /// The handle cannot do this, or not now.
    ErrorState = -3,
    /// A fault in pgtp. The handle that the call was changing can only be freed.
    ErrorInternal = -4,
    /// A file or a socket failed.
    ErrorIo = -5,
    /// The bytes are not a model that this release reads.
    ErrorModel = -6,
    /// The file is not a capture, or lacks the traffic that is needed.
    ErrorCapture = -7,
    /// The packets give no model.
    ErrorTraining = -8,
    /// The codec does not have this mode, or the library is too old for a field that is set.
    ErrorUnsupported = -9,
    /// A packet or a message is over its limit.
    ErrorTooLong = -10,
    /// The decoded packet does not fit the buffer.
    ErrorOverCap = -11,
    /// No encoder wrote this input.
    ErrorCorrupt = -12,
    /// An earlier packet of this stream failed to decode.
    ErrorStreamBroken = -13,
    /// The packet came too late, or from an earlier connection. Treat it as lost.
    ErrorTooLate = -14,
    /// The packet has arrived before.
    ErrorDuplicate = -15,
    /// The connection is not open yet, or is closing or gone.
    ErrorNotConnected = -16,
    /// Too much is waiting to be sent or acknowledged. Try again later.
    ErrorQueueFull = -17,
    /// Another codec, level, mode, model or direction wrote the packet.
    ErrorMismatch = -18,
}

/// Boxed, so that the result of a call that works fits in registers.
#[derive(Debug)]
pub struct Failure(Box<(PgtpStatus, String)>);

pub type Result<T = ()> = std::result::Result<T, Failure>;

impl PgtpStatus {
    #[cold]
    pub fn because(self, cause: impl Display) -> Failure {
        Failure(Box::new((self, cause.to_string())))
    }
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

impl Failure {
    /// Names the file that it concerns.
    pub fn at(self, path: &Path) -> Self {
        let (status, cause) = *self.0;
        status.because(format_args!("{}: {cause}", path.display()))
    }

    #[cold]
    fn report(self) -> PgtpStatus {
        let (status, cause) = *self.0;
        // A thread that is ending has no room for the text.
        _ = LAST_ERROR.try_with(|last| last.replace(c_text(&cause)));
        status
    }

    #[cold]
    fn of_panic(panic: Box<dyn Any + Send>) -> Self {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied());
        let text = text.unwrap_or("no cause given");
        PgtpStatus::ErrorInternal.because(format_args!("a fault in pgtp: {text}"))
    }
}

/// A NUL would end the text early, so it becomes the replacement character.
pub fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

/// Runs the body of an exported function.
#[inline(always)]
pub fn guard(body: impl FnOnce() -> Result) -> PgtpStatus {
    guard_optional(|| body().map(Some))
}

/// The same for one that may have nothing to return.
#[inline(always)]
pub fn guard_optional(body: impl FnOnce() -> Result<Option<()>>) -> PgtpStatus {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(Some(()))) => PgtpStatus::Ok,
        Ok(Ok(None)) => PgtpStatus::Empty,
        Ok(Err(failure)) => failure.report(),
        Err(panic) => Failure::of_panic(panic).report(),
    }
}

/// Why this thread's last failed call failed. It is never NULL, and lasts until the next one fails.
#[unsafe(no_mangle)]
pub extern "C" fn pgtp_last_error() -> *const c_char {
    let text = LAST_ERROR.try_with(|last| last.borrow().as_ptr());
    text.unwrap_or(c"".as_ptr())
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        match (error.kind(), error.raw_os_error()) {
            (std::io::ErrorKind::InvalidInput, None) => PgtpStatus::ErrorArgument,
            _ => PgtpStatus::ErrorIo,
        }
        .because(error)
    }
}

impl From<codec::Error> for Failure {
    fn from(error: codec::Error) -> Self {
        match error {
            codec::Error::PacketTooLong(_) => PgtpStatus::ErrorTooLong,
            codec::Error::OverCap(_) => PgtpStatus::ErrorOverCap,
            codec::Error::Corrupt(_) => PgtpStatus::ErrorCorrupt,
            codec::Error::Mismatch => PgtpStatus::ErrorMismatch,
            codec::Error::StreamBroken => PgtpStatus::ErrorStreamBroken,
            codec::Error::TooLate => PgtpStatus::ErrorTooLate,
            codec::Error::NumberNotIncreasing(_) => PgtpStatus::ErrorArgument,
            codec::Error::Unsupported(_) => PgtpStatus::ErrorUnsupported,
            _ => PgtpStatus::ErrorInternal,
        }
        .because(error)
    }
}

impl From<codec::SpecError> for Failure {
    fn from(error: codec::SpecError) -> Self {
        PgtpStatus::ErrorArgument.because(error)
    }
}

impl From<LinkError> for Failure {
    fn from(error: LinkError) -> Self {
        match error {
            LinkError::Codec(error) => return error.into(),
            LinkError::Duplicate => PgtpStatus::ErrorDuplicate,
            LinkError::TooLate | LinkError::EarlierConnection => PgtpStatus::ErrorTooLate,
            LinkError::TooManyOffers(_) => PgtpStatus::ErrorArgument,
            _ => PgtpStatus::ErrorCorrupt,
        }
        .because(error)
    }
}

impl From<ModelError> for Failure {
    fn from(error: ModelError) -> Self {
        PgtpStatus::ErrorModel.because(error)
    }
}
