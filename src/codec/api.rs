//! What every codec implements.

use super::tagged::Tagged;
use super::{
    AckedDecoder, AckedEncoder, AnyDecoder, AnyEncoder, DatagramDecoder, DatagramEncoder, Error,
    Fingerprint, Mode, StreamDecoder, StreamEncoder,
};

/// A compression method with its settings. It makes the encoder and the decoder for one direction
/// of one connection. A mode that it does not have answers [`Error::Unsupported`].
///
/// Every encoder appends to the caller's vector. Every decoder is given exactly the bytes that one
/// call appended, writes the packet to the start of the caller's slice, and returns its length.
/// The slice's length is the cap: a longer packet is [`Error::OverCap`].
///
/// A decoder refuses what a codec of another [`Fingerprint`] wrote, with [`Error::Mismatch`]. For
/// that, a `stream` starts with a tag of 4 bytes, a `datagram` with one of 2, and `acked` packets with
/// one of 2 until the first ack. [`Bare`](super::Bare) leaves them out.
///
/// Codecs add no checksum: corrupt input gives an error or some bytes within the cap.
///
/// A codec of your own implements the first four methods, and gets the others.
pub trait Codec: Send + Sync {
    /// The name in tables, such as `lzma:9e`.
    fn name(&self) -> String;

    /// Stands for all that the two ends must share.
    fn fingerprint(&self) -> Fingerprint;

    /// A fresh encoder that writes no tag.
    fn bare_encoder(&self, mode: Mode) -> Result<AnyEncoder, Error>;

    /// A fresh decoder that expects no tag.
    fn bare_decoder(&self, mode: Mode) -> Result<AnyDecoder, Error>;

    /// A fresh `stream` encoder.
    fn stream_encoder(&self) -> Result<Box<dyn StreamEncoder>, Error> {
        let end = self.bare_encoder(Mode::Stream)?.into_stream()?;
        Ok(Tagged::boxed(end, self.fingerprint(), Mode::Stream))
    }

    /// A fresh `stream` decoder.
    fn stream_decoder(&self) -> Result<Box<dyn StreamDecoder>, Error> {
        let end = self.bare_decoder(Mode::Stream)?.into_stream()?;
        Ok(Tagged::boxed(end, self.fingerprint(), Mode::Stream))
    }

    /// A `datagram` encoder.
    fn datagram_encoder(&self) -> Result<Box<dyn DatagramEncoder>, Error> {
        let end = self.bare_encoder(Mode::Datagram)?.into_datagram()?;
        Ok(Tagged::boxed(end, self.fingerprint(), Mode::Datagram))
    }

    /// A `datagram` decoder.
    fn datagram_decoder(&self) -> Result<Box<dyn DatagramDecoder>, Error> {
        let end = self.bare_decoder(Mode::Datagram)?.into_datagram()?;
        Ok(Tagged::boxed(end, self.fingerprint(), Mode::Datagram))
    }

    /// A fresh `acked` encoder.
    fn acked_encoder(&self) -> Result<Box<dyn AckedEncoder>, Error> {
        let end = self.bare_encoder(Mode::Acked)?.into_acked()?;
        Ok(Tagged::boxed(end, self.fingerprint(), Mode::Acked))
    }

    /// A fresh `acked` decoder.
    fn acked_decoder(&self) -> Result<Box<dyn AckedDecoder>, Error> {
        let end = self.bare_decoder(Mode::Acked)?.into_acked()?;
        Ok(Tagged::boxed(end, self.fingerprint(), Mode::Acked))
    }
}

impl AnyEncoder {
    /// A fresh one.
    pub fn new(codec: &(impl Codec + ?Sized), mode: Mode) -> Result<Self, Error> {
        match mode {
            Mode::Stream => codec.stream_encoder().map(Self::Stream),
            Mode::Datagram => codec.datagram_encoder().map(Self::Datagram),
            Mode::Acked => codec.acked_encoder().map(Self::Acked),
        }
    }
}

impl AnyDecoder {
    /// A fresh one.
    pub fn new(codec: &(impl Codec + ?Sized), mode: Mode) -> Result<Self, Error> {
        match mode {
            Mode::Stream => codec.stream_decoder().map(Self::Stream),
            Mode::Datagram => codec.datagram_decoder().map(Self::Datagram),
            Mode::Acked => codec.acked_decoder().map(Self::Acked),
        }
    }
}
