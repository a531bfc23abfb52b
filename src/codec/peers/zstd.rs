//! `zstd` without its frame header, and without the block header when a packet is one block.
//!
//! The decoder writes the frame header itself, so no input chooses the size of its window.

use zstd::zstd_safe::zstd_sys::{ZSTD_EndDirective, ZSTD_ErrorCode};
use zstd::zstd_safe::{
    self, CCtx, CParameter, DCtx, DParameter, ErrorCode, FrameFormat, InBuffer, OutBuffer,
};

use super::pump::{Pump, Step};
use super::{Dictionary, library_error};
use crate::codec::escape::{Escape, Form};
use crate::codec::latch::Latched;
use crate::codec::output::copy_raw;
use crate::codec::{
    AnyDecoder, AnyEncoder, Codec, DatagramDecoder, DatagramEncoder, Error, Fingerprint, Mode,
    StreamDecoder, StreamEncoder,
};

/// Level 3's own window, 2 MiB.
const WINDOW_LOG: u8 = 21;
/// No content size, checksum or dictionary id; then the window.
const FRAME_HEADER: [u8; 2] = [0, (WINDOW_LOG - 10) << 3];
const LARGEST_BLOCK: usize = 128 << 10;
const RAW_BLOCK: usize = 0;
const COMPRESSED_BLOCK: usize = 2;
/// From this level on, the library's own tables would take up to 640 MiB a connection.
const FIRST_LARGE_LEVEL: u8 = 9;
/// Literals that are stored, or that use the Huffman code before.
const ESCAPE: Escape = Escape(|byte| matches!(byte & 3, 0 | 3));

pub(crate) struct Zstd {
    pub(crate) name: String,
    pub(crate) fingerprint: Fingerprint,
    pub(crate) level: u8,
    pub(crate) dictionary: Option<Dictionary>,
}

impl Zstd {
    /// An empty one is none to the library.
    fn dictionary(&self) -> &[u8] {
        self.dictionary.as_ref().map_or(&[], Dictionary::as_bytes)
    }

    fn encoder(&self) -> Result<Encoder, Error> {
        let mut state = CCtx::try_create().ok_or_else(|| library_error("out of memory"))?;
        let mut parameters = vec![
            CParameter::CompressionLevel(self.level.into()),
            CParameter::Format(FrameFormat::Magicless),
            CParameter::ContentSizeFlag(false),
            CParameter::DictIdFlag(false),
            CParameter::WindowLog(WINDOW_LOG.into()),
        ];
        if self.level >= FIRST_LARGE_LEVEL {
            parameters.extend([CParameter::HashLog(19), CParameter::ChainLog(20)]);
        }
        for parameter in parameters {
            state.set_parameter(parameter).map_err(failure)?;
        }
        state.load_dictionary(self.dictionary()).map_err(failure)?;
        Ok(Encoder {
            state,
            scratch: Vec::new(),
            header_length: FRAME_HEADER.len(),
        })
    }

    fn decoder(&self) -> Result<Decoder, Error> {
        let mut state = DCtx::try_create().ok_or_else(|| library_error("out of memory"))?;
        let format = DParameter::Format(FrameFormat::Magicless);
        state.set_parameter(format).map_err(failure)?;
        state.load_dictionary(self.dictionary()).map_err(failure)?;
        Ok(Decoder {
            state,
            frame: Vec::new(),
        })
    }
}

impl Codec for Zstd {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn fingerprint(&self) -> Fingerprint {
        self.fingerprint
    }

    fn bare_encoder(&self, mode: Mode) -> Result<AnyEncoder, Error> {
        match mode {
            Mode::Stream => Ok(AnyEncoder::Stream(Box::new(self.encoder()?))),
            Mode::Datagram => Ok(AnyEncoder::Datagram(Box::new(self.encoder()?))),
            Mode::Acked => Err(Error::Unsupported(mode)),
        }
    }

    fn bare_decoder(&self, mode: Mode) -> Result<AnyDecoder, Error> {
        match mode {
            Mode::Stream => {
                let mut decoder = self.decoder()?;
                decoder.decode_flushed(&[&FRAME_HEADER], &mut [])?;
                Ok(AnyDecoder::Stream(Latched::boxed(decoder)))
            }
            Mode::Datagram => Ok(AnyDecoder::Datagram(Box::new(self.decoder()?))),
            Mode::Acked => Err(Error::Unsupported(mode)),
        }
    }
}

fn failure(code: ErrorCode) -> Error {
    library_error(zstd_safe::get_error_name(code))
}

fn corrupt(code: ErrorCode) -> Error {
    Error::Corrupt(zstd_safe::get_error_name(code))
}

/// Drops the header of a lone block: its length is the packet's, and the form tells its type.
fn strip_block_header(blocks: &[u8]) -> (Form, &[u8]) {
    let &[low, middle, high, ref body @ ..] = blocks else {
        return (Form::Blocks, blocks);
    };
    let header = u32::from_le_bytes([low, middle, high, 0]) as usize;
    match (header >> 1 & 3, header >> 3 == body.len()) {
        (RAW_BLOCK, true) => (Form::Raw, body),
        (COMPRESSED_BLOCK, true) => (Form::Packed, body),
        _ => (Form::Blocks, blocks),
    }
}

/// The header that [`strip_block_header`] dropped, if it did.
fn block_header(form: Form, body: &[u8], last: bool) -> Result<Option<[u8; 3]>, Error> {
    let kind = match form {
        Form::Blocks => return Ok(None),
        _ if body.len() > LARGEST_BLOCK => return Err(Error::Corrupt("an oversized block")),
        Form::Raw => RAW_BLOCK,
        Form::Packed => COMPRESSED_BLOCK,
    };
    let [low, middle, high, ..] = (body.len() << 3 | kind << 1 | usize::from(last)).to_le_bytes();
    Ok(Some([low, middle, high]))
}

struct Encoder {
    state: CCtx<'static>,
    scratch: Vec<u8>,
    /// How much of the stream's next output is the frame header.
    header_length: usize,
}

impl Encoder {
    fn prepare(&mut self, packet: &[u8]) -> Result<(), Error> {
        Error::check_length(packet)?;
        self.scratch.clear();
        self.scratch
            .reserve(zstd_safe::compress_bound(packet.len()));
        Ok(())
    }
}

impl StreamEncoder for Encoder {
    fn encode(&mut self, packet: &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
        if packet.is_empty() {
            return Ok(());
        }
        self.prepare(packet)?;
        let mut input = InBuffer::around(packet);
        loop {
            let written = self.scratch.len();
            let mut output = OutBuffer::around_pos(&mut self.scratch, written);
            let flush = ZSTD_EndDirective::ZSTD_e_flush;
            let unflushed = self.state.compress_stream2(&mut output, &mut input, flush);
            match unflushed.map_err(failure)? {
                0 if input.pos() == packet.len() => break,
                unflushed => self.scratch.reserve(unflushed.max(64)),
            }
        }
        let blocks = &self.scratch[std::mem::take(&mut self.header_length)..];
        let (form, body) = strip_block_header(blocks);
        ESCAPE.write(form, body, out);
        Ok(())
    }
}

impl DatagramEncoder for Encoder {
    fn encode(&mut self, packet: &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
        self.prepare(packet)?;
        self.state
            .compress2(&mut self.scratch, packet)
            .map_err(failure)?;
        let (form, body) = strip_block_header(&self.scratch[FRAME_HEADER.len()..]);
        ESCAPE.write_shorter(form, body, packet, out);
        Ok(())
    }
}

struct Decoder {
    state: DCtx<'static>,
    frame: Vec<u8>,
}

impl Pump for Decoder {
    fn step(&mut self, input: &[u8], out: &mut [u8]) -> Result<Step, Error> {
        let (mut input, mut out) = (InBuffer::around(input), OutBuffer::around(out));
        let wanted = self.state.decompress_stream(&mut out, &mut input);
        Ok(Step {
            ended: wanted.map_err(corrupt)? == 0,
            read: input.pos(),
            written: out.pos(),
        })
    }
}

impl StreamDecoder for Decoder {
    fn decode(&mut self, input: &[u8], out: &mut [u8]) -> Result<usize, Error> {
        if input.is_empty() {
            return Ok(0);
        }
        let (form, body) = ESCAPE.read(input);
        match block_header(form, body, false)? {
            Some(header) => self.decode_flushed(&[&header, body], out),
            None => self.decode_flushed(&[body], out),
        }
    }
}

impl DatagramDecoder for Decoder {
    fn decode(&mut self, input: &[u8], out: &mut [u8]) -> Result<usize, Error> {
        let (form, body) = ESCAPE.read(input);
        if form == Form::Raw {
            return copy_raw(body, out);
        }
        self.frame.clear();
        self.frame.extend(FRAME_HEADER);
        self.frame
            .extend(block_header(form, body, true)?.iter().flatten());
        self.frame.extend_from_slice(body);
        self.state.decompress(out, &self.frame).map_err(|code| {
            if zstd_safe::is_error_kind(code, ZSTD_ErrorCode::ZSTD_error_dstSize_tooSmall) {
                Error::OverCap(out.len())
            } else {
                corrupt(code)
            }
        })
    }
}
