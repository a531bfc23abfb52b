//! `mix`, our own codec: context mixing around a match, range-coded. It has all three modes, works
//! untrained, and does better with a [`Model`] of the game.
//!
//! ```
//! use pgtp::codec::Codec;
//! use pgtp::codec::mix::{Level, Mix};
//!
//! let mix = Mix::new(Level::Default);
//! let (mut encoder, mut decoder) = (mix.stream_encoder()?, mix.stream_decoder()?);
//! let (mut wire, mut plain) = (Vec::new(), [0; 1500]);
//! for tick in 0..250 {
//!     let packet = [7, tick, 0, 0, 100, tick / 4, 20, 255];
//!     wire.clear();
//!     encoder.encode(&packet, &mut wire)?;
//!     let length = decoder.decode(&wire, &mut plain)?;
//!     assert_eq!(plain[..length], packet);
//! }
//! assert!(wire.len() <= 2);
//! # Ok::<(), pgtp::codec::Error>(())
//! ```

mod acked;
mod analyzer;
mod cache;
mod codec;
mod datagram;
mod defaults;
mod explain;
mod fast;
mod feature;
mod form;
mod group;
mod history;
mod kernel;
mod level;
mod logits;
mod lz;
mod model;
mod packet;
mod profile;
mod profiles;
mod range;
mod reading;
mod side;
mod stream;
mod table;
mod trace;
#[cfg(feature = "train")]
mod train;
mod unoptimised;
mod variant;
mod vectors;
mod weights;

pub use codec::Mix;
#[doc(hidden)]
pub use explain::{Costs, Explainer};
pub use level::Level;
pub use model::{Expected, Model, ModelError, ModelHash};
#[cfg(feature = "train")]
pub use train::{Progress, Sample, Secrets, TrainError, TrainWarning, Trainer, Training};
