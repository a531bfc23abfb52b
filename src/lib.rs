//! Per-packet compression for games, the tools to measure it, and the transport that it plugs into.
//!
//! To compress packets on a transport of your own, start at [`codec`]. To get a client and a server
//! talking, start at [`net`]; [`transport`] is the protocol without a socket, and [`sim`] a network
//! to test it on.

// The build that has every feature is the one that finds unused code.
#![cfg_attr(not(feature = "cli"), allow(unused))]

pub mod codec;
mod common;
#[cfg(feature = "measure")]
pub mod measure;
#[cfg(feature = "net")]
pub mod net;
#[cfg(feature = "transport")]
pub mod power;
#[cfg(feature = "transport")]
pub mod sim;
#[cfg(feature = "capture")]
pub mod traffic;
#[cfg(feature = "transport")]
pub mod transport;

pub use common::IPV4_UDP_HEADERS;
// For the C interface.
#[cfg(any(feature = "capture", feature = "net"))]
#[doc(hidden)]
pub use common::create_private;

/// The manual's code.
#[cfg(all(doctest, feature = "cli"))]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[doc = include_str!("../docs/captures.md")]
    struct Captures;
    #[doc = include_str!("../docs/codecs.md")]
    struct Codecs;
    #[doc = include_str!("../docs/models.md")]
    struct Models;
    #[doc = include_str!("../docs/operations.md")]
    struct Operations;
    #[doc = include_str!("../docs/power.md")]
    struct Power;
    #[doc = include_str!("../docs/security.md")]
    struct Security;
    #[doc = include_str!("../docs/transport.md")]
    struct Transport;
    #[doc = include_str!("../docs/tutorial.md")]
    struct Tutorial;
}
