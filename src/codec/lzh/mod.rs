//! The codec of Hirki's "Applying Compression to a Game's Network Protocol": LZ77 tuples found with
//! suffix trees, in three Huffman codes that are rebuilt from time to time. `docs/lzh.md` has the
//! format.

mod bits;
mod decoder;
mod encoder;
mod huffman;
mod suffix_tree;
mod tables;
mod window;

use super::escape::Escape;
use super::latch::Latched;
use super::{Codec, DatagramDecoder, DatagramEncoder, Error, StreamDecoder, StreamEncoder};
use decoder::Decoder;
use encoder::Encoder;

/// A datagram's first tuple has no match and a new literal, which the first tables code like this.
const ESCAPE: Escape = Escape(|byte| byte >> 5 == 0b100);

pub(super) struct Lzh;

impl Codec for Lzh {
    fn name(&self) -> String {
        "lzh".to_owned()
    }

    fn stream_encoder(&self) -> Result<Box<dyn StreamEncoder>, Error> {
        Ok(Box::new(Encoder::new()))
    }

    fn stream_decoder(&self) -> Result<Box<dyn StreamDecoder>, Error> {
        Ok(Latched::boxed(Decoder::new()))
    }

    fn datagram_encoder(&self) -> Result<Box<dyn DatagramEncoder>, Error> {
        Ok(Box::new(Encoder::new()))
    }

    fn datagram_decoder(&self) -> Result<Box<dyn DatagramDecoder>, Error> {
        Ok(Box::new(Decoder::new()))
    }
}
