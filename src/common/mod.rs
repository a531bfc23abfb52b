//! The few things that the codecs, the transport and the tools all need.

mod cursor;
mod delivery;
mod named;
#[cfg(any(feature = "capture", feature = "net"))]
mod private_file;
mod replay_window;

pub use cursor::Malformed;
pub(crate) use cursor::{Cursor, put_sized, put_varint};
pub use delivery::Delivery;
pub(crate) use named::named;
#[cfg(any(feature = "capture", feature = "net"))]
pub use private_file::create_private;
pub(crate) use replay_window::ReplayWindow;

/// The bytes that IPv4 and UDP add to each datagram.
pub const IPV4_UDP_HEADERS: usize = 28;
