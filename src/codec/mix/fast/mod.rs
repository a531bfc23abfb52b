//! `mix-fast`: the same match and the same range coder, with far fewer and cheaper steps.
//!
//! A packet is a row of tokens: how many bytes the match gets right, then the byte that it misses.
//! Each of a token's three nibbles is coded with the mean of two ready-made distributions, the
//! prior's and the connection's own, so nothing is exponentiated or divided.

mod odds;
mod profile;
mod symbols;
mod tokens;
mod window;

pub(super) use odds::Starts;
pub(super) use profile::{FastProfile, FastRecipe, Masks};
pub(super) use tokens::FastStream;
