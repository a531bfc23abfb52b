//! The exports that `src/module.ts` calls.
//!
//! An object is a `Box` when it is made or freed, and a reference in between. Bytes cross in one
//! [`Exchange`](exchange::Exchange). A call that can fail returns a negative number or null, and
//! leaves the reason as its result.

mod exchange;
mod heap;
mod link;
mod mix;
mod websocket;
