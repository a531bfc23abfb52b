//! On a stream, the window and the codes take in every packet.

use super::sequence::{Codebook, PLAIN, Tally};
use super::window::Window;
use crate::codec::Error;
use crate::codec::mix::stream::write_raw;
use crate::codec::output::copy_raw;

/// The first byte of a packet that is sent as it is. Any other starts with a zero bit.
const RAW: u8 = 1;

/// Either end of a stream.
pub(in crate::codec::mix) struct LzStream {
    window: Window,
    book: Codebook,
    /// The bytes since the codes were last looked at, and in all.
    fresh: usize,
    seen: usize,
}

impl LzStream {
    pub fn new(decodes: bool) -> Self {
        Self {
            window: Window::new(),
            book: Codebook::new(decodes),
            fresh: 0,
            seen: 0,
        }
    }

    pub fn warm(&self, length: usize) {
        self.book.warm(length);
        self.window.warm(length);
    }

    fn finish(&mut self, length: usize, reach: usize) {
        self.window.keep(length, reach);
        (self.fresh, self.seen) = (self.fresh + length, self.seen.saturating_add(length));
        if self.fresh >= (self.seen / 8).min(8 << 10) {
            self.fresh = 0;
            self.book.update();
        }
    }

    /// A raw packet still teaches the code of the literals, or the next would be raw too.
    fn count_raw(&mut self, packet: &[u8]) {
        for &byte in packet.iter().take(256) {
            self.book.counts.add(PLAIN, byte);
        }
    }

    pub fn encode(&mut self, packet: &[u8], reach: usize, out: &mut Vec<u8>) {
        let counts = self.book.counts;
        let book = (&self.book.codes, &mut self.book.counts);
        if !self.window.encode(book, packet, (reach, packet.len()), out) {
            self.book.counts = counts;
            self.count_raw(packet);
            write_raw(RAW, packet, out);
        }
        self.finish(packet.len(), reach);
    }

    pub fn decode(&mut self, input: &[u8], reach: usize, out: &mut [u8]) -> Result<usize, Error> {
        let length = if let [RAW, packet @ ..] = input {
            copy_raw(packet, out)?;
            self.window.stage(packet);
            self.count_raw(packet);
            packet.len()
        } else {
            let book = (&self.book.codes, &mut self.book.counts);
            self.window.decode(book, input, out)?
        };
        self.finish(length, reach);
        Ok(length)
    }
}
