//! One face for the encoders and decoders of all three modes.

use crate::codec::{
    AckedDecoder, AckedEncoder, Codec, DatagramDecoder, DatagramEncoder, Error, Mode,
    StreamDecoder, StreamEncoder,
};

pub(super) enum Encoder {
    Stream(Box<dyn StreamEncoder>),
    Datagram(Box<dyn DatagramEncoder>),
    Acked(Box<dyn AckedEncoder>),
}

pub(super) enum Decoder {
    Stream(Box<dyn StreamDecoder>),
    Datagram(Box<dyn DatagramDecoder>),
    Acked(Box<dyn AckedDecoder>),
}

impl Encoder {
    pub fn new(codec: &dyn Codec, mode: Mode) -> Result<Self, Error> {
        match mode {
            Mode::Stream => codec.stream_encoder().map(Self::Stream),
            Mode::Datagram => codec.datagram_encoder().map(Self::Datagram),
            Mode::Acked => codec.acked_encoder().map(Self::Acked),
        }
    }

    pub fn encode(&mut self, number: usize, packet: &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
        match self {
            Self::Stream(encoder) => encoder.encode(packet, out),
            Self::Datagram(encoder) => encoder.encode(packet, out),
            Self::Acked(encoder) => encoder.encode(number as u64, packet, out),
        }
    }

    pub fn acknowledge(&mut self, number: usize) {
        if let Self::Acked(encoder) = self {
            encoder.acknowledge(number as u64);
        }
    }
}

impl Decoder {
    pub fn new(codec: &dyn Codec, mode: Mode) -> Result<Self, Error> {
        match mode {
            Mode::Stream => codec.stream_decoder().map(Self::Stream),
            Mode::Datagram => codec.datagram_decoder().map(Self::Datagram),
            Mode::Acked => codec.acked_decoder().map(Self::Acked),
        }
    }

    /// Returns the packet's length, or `None` if an `acked` decoder refuses it.
    pub fn decode(
        &mut self,
        number: usize,
        input: &[u8],
        out: &mut [u8],
    ) -> Result<Option<usize>, Error> {
        match self {
            Self::Stream(decoder) => decoder.decode(input, out).map(Some),
            Self::Datagram(decoder) => decoder.decode(input, out).map(Some),
            Self::Acked(decoder) => match decoder.decode(number as u64, input, out) {
                Err(Error::TooLate) => Ok(None),
                result => result.map(Some),
            },
        }
    }
}
