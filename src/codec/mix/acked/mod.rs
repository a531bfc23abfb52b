//! `acked` mode: history and tables take in only the packets that the peer has acknowledged.
//!
//! The encoder *commits* acknowledged packets, in the order of their numbers. Each packet names its
//! *base*, the last one committed, and the *holes* below it that the decoder may not know of yet.
//! The decoder commits the same packets, and so holds the same state.

mod header;
mod probe;
mod raw;
mod receiver;
mod replica;
mod sender;
mod store;

pub(super) use receiver::Receiver;
pub(super) use sender::Sender;

/// Only `mix-fast` uses LZ77, and the build for pages has no such level.
const LZ_IS_BUILT: bool = !cfg!(pgtp_small);
