//! The C interface. `include/pgtp.h` is generated from this crate, so the comments on exported
//! items speak to C programmers.
//!
//! # Safety
//!
//! Every exported function has the contract at the top of the header, and passes it on to
//! [`argument`], [`growable`] and [`handle`], which read and write through the caller's pointers.

#![allow(unsafe_op_in_unsafe_fn, clippy::missing_safety_doc)]
#![cfg_attr(not(feature = "full"), allow(dead_code))]

#[cfg(panic = "abort")]
compile_error!("the C interface turns panics into errors, which needs `panic = \"unwind\"`");

mod argument;
#[cfg(feature = "full")]
mod capture;
mod codec;
#[cfg(feature = "full")]
mod enet;
#[cfg(feature = "full")]
mod file;
mod growable;
mod handle;
mod link;
mod model;
#[cfg(feature = "full")]
mod recorder;
mod status;
#[cfg(feature = "full")]
mod trainer;
#[cfg(feature = "full")]
mod transport;

use std::ffi::c_char;

/// The PGTP_VERSION of the library that is running.
#[unsafe(no_mangle)]
pub extern "C" fn pgtp_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// The PGTP_VERSION_NUMBER of the library that is running.
#[unsafe(no_mangle)]
pub extern "C" fn pgtp_version_number() -> u32 {
    let parts = env!("CARGO_PKG_VERSION").split(['.', '-']).take(3);
    parts.fold(0, |number, part| number * 1000 + part.parse().unwrap_or(0))
}
