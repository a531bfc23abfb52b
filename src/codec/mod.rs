//! Codecs that compress one packet at a time.
//!
//! An encoder takes one packet and writes one packet, which decodes at once, without any later
//! one. What it may draw on depends on the [`Mode`].

mod any;
mod api;
mod bare;
pub(crate) mod compression;
mod ends;
mod error;
mod escape;
mod fingerprint;
mod latch;
pub mod link;
#[cfg(feature = "lzh")]
mod lzh;
pub mod mix;
mod mode;
mod output;
mod peers;
mod spec;
mod tagged;
pub mod websocket;

pub use any::{AnyDecoder, AnyEncoder};
pub use api::Codec;
pub use bare::Bare;
pub use compression::Compression;
pub use ends::{
    AckedDecoder, AckedEncoder, DatagramDecoder, DatagramEncoder, StreamDecoder, StreamEncoder,
};
pub use error::{Error, MAX_PACKET};
pub use fingerprint::Fingerprint;
pub use mode::{Direction, Mode};
pub use peers::Dictionary;
pub use spec::{Spec, SpecError};
