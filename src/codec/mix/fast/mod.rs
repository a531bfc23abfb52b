//! `mix-fast` on a stream. Long packets are left to [`lz`](super::lz).
//!
//! A short packet is a row of tokens: how many bytes the match gets right, then the byte that it
//! misses. Each of a token's three nibbles is range-coded with the mean of two ready-made
//! distributions, the prior's and the connection's own.

mod odds;
mod profile;
mod stream;
mod symbols;
mod tokens;
mod window;

pub(super) use odds::Starts;
pub(super) use profile::{FastParams, FastProfile, Masks};
pub(super) use stream::FastStream;
#[cfg(feature = "train")]
pub(super) use tokens::{TokenStream, unwatched};
