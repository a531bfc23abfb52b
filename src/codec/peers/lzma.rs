//! `lzma`: an `.xz` stream with no check, flushed after each packet.

use xz2::stream::{Action, Check, Filters, LzmaOptions, Status, Stream};

use super::library_error;
use super::pump::{Pump, Step};
use crate::codec::escape::{Escape, Form};
use crate::codec::latch::Latched;
use crate::codec::output::copy_raw;
use crate::codec::{
    AnyDecoder, AnyEncoder, Codec, DatagramDecoder, DatagramEncoder, Error, Fingerprint, Mode,
    StreamDecoder, StreamEncoder,
};

/// `LZMA_PRESET_EXTREME`.
const EXTREME: u32 = 1 << 31;
/// The base-2 logarithm of each preset's window.
const WINDOW_LOG: [u8; 10] = [18, 20, 21, 22, 22, 23, 23, 24, 25, 26];
/// What a decoder needs besides its window, with room to spare.
const DECODER_STATE: u64 = 128 << 10;
const SMALLEST_WINDOW: usize = 4096;
/// The stream and block headers for a window of 1 MiB. Datagrams travel without them.
const HEADERS: [u8; 24] = [
    0xfd, 0x37, 0x7a, 0x58, 0x5a, 0x00, 0x00, 0x00, 0xff, 0x12, 0xd9, 0x41, 0x02, 0x00, 0x21, 0x01,
    0x10, 0x00, 0x00, 0x00, 0xa8, 0x70, 0x8e, 0x86,
];
const HEADERS_WINDOW_LOG: u8 = 20;
/// An LZMA2 chunk that resets everything.
const ESCAPE: Escape = Escape(|byte| byte == 0xe0);

#[derive(Clone)]
pub(crate) struct Lzma {
    pub(crate) name: String,
    pub(crate) preset: u8,
    pub(crate) extreme: bool,
}

impl Lzma {
    fn options(&self) -> Result<LzmaOptions, Error> {
        let flags = if self.extreme { EXTREME } else { 0 };
        LzmaOptions::new_preset(u32::from(self.preset) | flags).map_err(library_error)
    }
}

impl Codec for Lzma {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(&[self.name.as_bytes()])
    }

    fn bare_encoder(&self, mode: Mode) -> Result<AnyEncoder, Error> {
        match mode {
            Mode::Stream => Ok(AnyEncoder::Stream(Encoder::new(&self.options()?)?)),
            Mode::Datagram => Ok(AnyEncoder::Datagram(Box::new(self.clone()))),
            Mode::Acked => Err(Error::Unsupported(mode)),
        }
    }

    fn bare_decoder(&self, mode: Mode) -> Result<AnyDecoder, Error> {
        match mode {
            Mode::Stream => {
                let decoder = Decoder::new(WINDOW_LOG[usize::from(self.preset)])?;
                Ok(AnyDecoder::Stream(Latched::boxed(decoder)))
            }
            Mode::Datagram => Ok(AnyDecoder::Datagram(Box::new(self.clone()))),
            Mode::Acked => Err(Error::Unsupported(mode)),
        }
    }
}

struct Encoder(Stream);

impl Encoder {
    fn new(options: &LzmaOptions) -> Result<Box<Self>, Error> {
        let stream = Stream::new_stream_encoder(Filters::new().lzma2(options), Check::None);
        Ok(Box::new(Self(stream.map_err(library_error)?)))
    }
}

impl StreamEncoder for Encoder {
    fn encode(&mut self, packet: &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
        Error::check_length(packet)?;
        if packet.is_empty() {
            return Ok(());
        }
        let start = self.0.total_in();
        loop {
            let rest = &packet[(self.0.total_in() - start) as usize..];
            out.reserve(rest.len() + 64);
            let status = self.0.process_vec(rest, out, Action::SyncFlush);
            if status.map_err(library_error)? == Status::StreamEnd {
                return Ok(());
            }
        }
    }
}

struct Decoder(Stream);

impl Decoder {
    /// The limit keeps a hostile header from choosing how much is allocated.
    fn new(window_log: u8) -> Result<Self, Error> {
        Stream::new_stream_decoder((1 << window_log) + DECODER_STATE, 0)
            .map(Self)
            .map_err(library_error)
    }
}

impl Pump for Decoder {
    fn step(&mut self, input: &[u8], out: &mut [u8]) -> Result<Step, Error> {
        let (read, written) = (self.0.total_in(), self.0.total_out());
        let status = self.0.process(input, out, Action::Run);
        let status = status.map_err(|error| match error {
            xz2::stream::Error::Mem => library_error(error),
            xz2::stream::Error::MemLimit => Error::Corrupt("a window larger than the preset's"),
            _ => Error::Corrupt("not valid xz data"),
        })?;
        Ok(Step {
            read: (self.0.total_in() - read) as usize,
            written: (self.0.total_out() - written) as usize,
            ended: status == Status::StreamEnd,
        })
    }
}

impl StreamDecoder for Decoder {
    fn decode(&mut self, input: &[u8], out: &mut [u8]) -> Result<usize, Error> {
        self.decode_flushed(&[input], out)
    }
}

impl DatagramEncoder for Lzma {
    fn encode(&mut self, packet: &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
        Error::check_length(packet)?;
        // The library cannot be reset, and a small window is much quicker to set up. A packet is
        // too short to learn contexts from, so none is used.
        let mut options = self.options()?;
        options.dict_size(packet.len().max(SMALLEST_WINDOW) as u32);
        options.literal_context_bits(0).position_bits(0);
        let mut packed = Vec::new();
        Encoder::new(&options)?.encode(packet, &mut packed)?;
        let chunks = packed.get(HEADERS.len()..).unwrap_or_default();
        ESCAPE.write_shorter(Form::Packed, chunks, packet, out);
        Ok(())
    }
}

impl DatagramDecoder for Lzma {
    fn decode(&mut self, input: &[u8], out: &mut [u8]) -> Result<usize, Error> {
        match ESCAPE.read(input) {
            (Form::Raw, packet) => copy_raw(packet, out),
            (_, chunks) => {
                Decoder::new(HEADERS_WINDOW_LOG)?.decode_flushed(&[&HEADERS, chunks], out)
            }
        }
    }
}
