//! Per-packet compression for games, and the tools to measure it.
//!
//! Start at [`codec`].

pub mod codec;
#[cfg(feature = "measure")]
pub mod measure;
#[cfg(feature = "capture")]
pub mod traffic;
