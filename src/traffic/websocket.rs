//! From one direction of a TCP connection to its WebSocket messages (RFC 6455 and RFC 7692).

use flate2::{Decompress, FlushDecompress, Status};

use crate::codec::MAX_PACKET;

const LAST_FRAME: u8 = 0x80;
const COMPRESSED: u8 = 0x40;
const MASKED: u8 = 0x80;
const CONTINUATION: u8 = 0;
const CLOSE: u8 = 8;
const LONGEST_HEADER: usize = 14;
/// What permessage-deflate drops from the end of each message.
const TRAILER: [u8; 4] = [0, 0, 0xff, 0xff];
/// Memory for all unfinished messages and all inflaters.
const BUDGET: usize = 192 << 20;
const INFLATER_MEMORY: usize = 48 << 10;
/// A buffer that grew past this is given back after its message.
const KEPT_BUFFER: usize = 4 << 10;

/// What all decoders of a capture hold and have missed.
#[derive(Default)]
pub(super) struct Counters {
    held: usize,
    /// Segments that could not be framed, and messages that could not be inflated or held.
    pub unread: u64,
}

/// What a decoder is lent for one segment.
pub(super) struct Sink<'a> {
    pub counters: &'a mut Counters,
    /// Takes each message, with its header bytes.
    pub deliver: &'a mut dyn FnMut(&[u8], usize),
}

#[derive(Clone, Copy)]
struct Header {
    first: u8,
    mask: Option<[u8; 4]>,
    /// Of the header itself.
    size: usize,
    length: u64,
}

enum Parsed {
    Header(Header),
    TooShort,
    Invalid,
}

impl Header {
    fn parse(bytes: &[u8]) -> Parsed {
        let &[first, second, ..] = bytes else {
            return Parsed::TooShort;
        };
        let short = second & !MASKED;
        let extended = match (first & !LAST_FRAME, short) {
            (0..=2 | 0x41 | 0x42, 126) => 2,
            (0..=2 | 0x41 | 0x42, 127) => 8,
            (0..=2 | 0x41 | 0x42, _) => 0,
            (8..=10, ..126) if first & LAST_FRAME != 0 => 0,
            _ => return Parsed::Invalid,
        };
        let size = 2 + extended + if second & MASKED == 0 { 0 } else { 4 };
        let Some(rest) = bytes.get(2..size) else {
            return Parsed::TooShort;
        };
        let (length, mask) = rest.split_at(extended);
        let long = (length.iter()).fold(0, |sum, &byte| sum << 8 | u64::from(byte));
        Parsed::Header(Self {
            first,
            mask: mask.try_into().ok(),
            size,
            length: if extended == 0 { short.into() } else { long },
        })
    }

    fn opcode(self) -> u8 {
        self.first & 0x0f
    }
}

/// If a segment is just whole frames, of which the first starts a message and the last ends one:
/// whether they are masked.
pub(super) fn whole_frames(mut segment: &[u8]) -> Option<bool> {
    let mut masked = None;
    loop {
        let Parsed::Header(header) = Header::parse(segment) else {
            return None;
        };
        let is_masked = header.mask.is_some();
        if masked.map_or(header.opcode() == CONTINUATION, |masked| {
            masked != is_masked
        }) {
            return None;
        }
        masked = Some(is_masked);
        segment = segment[header.size..].get(usize::try_from(header.length).ok()?..)?;
        if segment.is_empty() {
            return masked.filter(|_| header.first & LAST_FRAME != 0);
        }
    }
}

/// Whether a segment starts a message that is longer than itself. One in 8,000 does so by chance.
fn starts_long_message(segment: &[u8]) -> bool {
    matches!(Header::parse(segment), Parsed::Header(header)
        if header.first & LAST_FRAME != 0
            && (1..CLOSE).contains(&header.opcode())
            && (segment.len().max(126) as u64..MAX_PACKET as u64).contains(&header.length))
}

#[derive(Default)]
enum State {
    /// At the start, or after a gap: no frame's start is known.
    #[default]
    Lost,
    /// In the HTTP handshake, with its last four bytes.
    Handshake(u32),
    /// Before a frame, with this much of its header.
    Header([u8; LONGEST_HEADER], usize),
    /// In a frame, this far.
    Body(Header, u64),
}

const BETWEEN_FRAMES: State = State::Header([0; LONGEST_HEADER], 0);

#[derive(Default)]
pub(super) struct Decoder {
    state: State,
    message: Vec<u8>,
    /// False for a message whose start or memory is missing.
    readable: bool,
    compressed: bool,
    /// After a loss it starts afresh, and refuses each message that refers to what it lacks.
    inflater: Option<Decompress>,
    /// Bytes of IP, TCP and frame headers since the last message.
    headers: usize,
    /// Its part of [`Counters::held`].
    held: usize,
}

impl Decoder {
    /// Takes the next segment, and delivers each message that it ends.
    pub fn add(&mut self, mut bytes: &[u8], headers: usize, mut sink: Sink) {
        if let State::Lost = self.state {
            self.state = match whole_frames(bytes) {
                Some(_) => BETWEEN_FRAMES,
                None if bytes.starts_with(b"GET ") || bytes.starts_with(b"HTTP/1.1 101") => {
                    State::Handshake(0)
                }
                None if starts_long_message(bytes) => BETWEEN_FRAMES,
                None => return sink.counters.unread += 1,
            };
        }
        self.headers += headers;
        while !bytes.is_empty() {
            bytes = &bytes[self.step(bytes, &mut sink)..];
        }
        self.account(sink.counters);
    }

    /// Forgets its place, because bytes are missing.
    pub fn lose(&mut self, counters: &mut Counters) {
        counters.held -= self.held;
        *self = Self::default();
    }

    /// Returns how many bytes it took.
    fn step(&mut self, bytes: &[u8], sink: &mut Sink) -> usize {
        let taken = match &mut self.state {
            State::Lost => return bytes.len(),
            State::Handshake(last) => {
                *last = *last << 8 | u32::from(bytes[0]);
                if last.to_be_bytes() == *b"\r\n\r\n" {
                    (self.state, self.headers) = (BETWEEN_FRAMES, 0);
                }
                return 1;
            }
            State::Header(start, had) => {
                let (before, more) = (*had, bytes.len().min(LONGEST_HEADER - *had));
                start[before..before + more].copy_from_slice(&bytes[..more]);
                *had += more;
                match Header::parse(&start[..*had]) {
                    Parsed::TooShort => return more,
                    Parsed::Invalid => {
                        self.lose(sink.counters);
                        sink.counters.unread += 1;
                        return bytes.len();
                    }
                    Parsed::Header(header) => {
                        self.start_frame(header);
                        header.size - before
                    }
                }
            }
            State::Body(header, done) => {
                let count = (header.length - *done).min(bytes.len() as u64) as usize;
                let (header, offset) = (*header, *done as usize);
                *done += count as u64;
                if header.opcode() < CLOSE && self.readable {
                    let mask = header.mask.unwrap_or_default();
                    let masks = mask.iter().cycle().skip(offset % 4);
                    let plain = bytes[..count].iter().zip(masks).map(|(a, b)| a ^ b);
                    match self.compressed {
                        true => self.inflate(&Vec::from_iter(plain), sink),
                        false => self.message.extend(plain),
                    }
                    self.keep_to_limits(sink);
                }
                count
            }
        };
        if let State::Body(header, done) = self.state
            && done == header.length
        {
            self.end_frame(header, sink);
        }
        taken
    }

    fn start_frame(&mut self, header: Header) {
        if (1..CLOSE).contains(&header.opcode()) {
            self.message.clear();
            (self.readable, self.compressed) = (true, header.first & COMPRESSED != 0);
        }
        self.headers += header.size;
        self.state = State::Body(header, 0);
    }

    fn end_frame(&mut self, header: Header, sink: &mut Sink) {
        self.state = BETWEEN_FRAMES;
        if header.opcode() == CLOSE {
            self.lose(sink.counters);
        } else if header.opcode() < CLOSE && header.first & LAST_FRAME != 0 {
            // Without an inflater, the message ended with a final block.
            if self.readable && self.compressed && self.inflater.is_some() {
                self.inflate(&TRAILER, sink);
            }
            if self.readable {
                self.flush(sink);
            } else {
                sink.counters.unread += 1;
            }
            self.readable = false;
        }
    }

    fn inflate(&mut self, mut input: &[u8], sink: &mut Sink) {
        while self.readable {
            let inflater = self.inflater.get_or_insert_with(|| Decompress::new(false));
            self.message.reserve(1024);
            let before = inflater.total_in();
            let status = inflater.decompress_vec(input, &mut self.message, FlushDecompress::Sync);
            input = &input[(inflater.total_in() - before) as usize..];
            match status {
                Ok(Status::StreamEnd) => return self.inflater = None,
                Ok(_) if input.is_empty() && self.message.len() < self.message.capacity() => return,
                Ok(_) => self.keep_to_limits(sink),
                Err(_) => self.abandon(),
            }
        }
    }

    /// A long message comes in pieces, and one that there is no room for not at all.
    fn keep_to_limits(&mut self, sink: &mut Sink) {
        if self.message.len() >= MAX_PACKET {
            self.flush(sink);
        }
        self.account(sink.counters);
        if sink.counters.held > BUDGET {
            self.abandon();
            self.account(sink.counters);
        }
    }

    fn abandon(&mut self) {
        (self.readable, self.inflater, self.message) = (false, None, Vec::new());
    }

    fn flush(&mut self, sink: &mut Sink) {
        if !self.message.is_empty() {
            (sink.deliver)(&self.message, std::mem::take(&mut self.headers));
        }
        self.message.clear();
        if self.message.capacity() > KEPT_BUFFER {
            self.message = Vec::new();
        }
    }

    fn account(&mut self, counters: &mut Counters) {
        let inflater = self.inflater.as_ref().map_or(0, |_| INFLATER_MEMORY);
        let held = self.message.capacity() + inflater;
        counters.held = counters.held - self.held + held;
        self.held = held;
    }
}
