//! The transport, on a virtual clock and on loopback.

mod channels;
mod compression;
mod hostile;
mod lifecycle;
mod link;
mod memory;
mod overhead;
#[cfg(feature = "cli")]
mod program;
mod seeds;
mod sockets;
mod support;
