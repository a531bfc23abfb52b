//! The latest few blocks of a stream.

use std::ops::Range;

use super::bits::{Code, Reader};
use crate::codec::Error;

pub(super) const BLOCK: usize = 8 << 10;
pub(super) const BLOCKS: usize = 4;
const WINDOW: usize = BLOCK * BLOCKS;

/// A ring of blocks. A position is an index into the ring, so it names the same byte for as long
/// as that is kept, and the position table can learn it.
#[derive(Default)]
pub(super) struct Window {
    ring: Vec<u8>,
    /// Where the next byte goes.
    end: usize,
    /// The block that is being filled.
    current: usize,
    /// Every block has been filled once.
    wrapped: bool,
}

impl Window {
    pub(super) fn clear(&mut self) {
        self.ring.clear();
        (self.end, self.current, self.wrapped) = (0, 0, false);
    }

    pub(super) fn end(&self) -> usize {
        self.end
    }

    pub(super) fn current(&self) -> usize {
        self.current
    }

    /// How many more bytes the current block takes.
    pub(super) fn room(&self) -> usize {
        (self.current + 1) * BLOCK - self.end
    }

    /// If the current block is full, starts another in place of the oldest.
    pub(super) fn turn_if_full(&mut self) -> bool {
        let full = self.room() == 0;
        if full {
            self.current = (self.current + 1) % BLOCKS;
            self.end = self.current * BLOCK;
            self.wrapped |= self.current == 0;
        }
        full
    }

    /// The blocks that hold text, newest first.
    pub(super) fn blocks(&self) -> impl Iterator<Item = usize> {
        let older = (self.current + 1..self.ring.len().div_ceil(BLOCK)).rev();
        (0..=self.current).rev().chain(older)
    }

    pub(super) fn bytes(&self, span: Range<usize>) -> &[u8] {
        &self.ring[span]
    }

    pub(super) fn block(&self, block: usize) -> &[u8] {
        match block == self.current {
            true => &self.ring[block * BLOCK..self.end],
            false => &self.ring[block * BLOCK..][..BLOCK],
        }
    }

    /// Puts `bytes`, which must fit the current block, after the end. They are not part of the
    /// window until it [`advance`](Self::advance)s over them.
    pub(super) fn stage(&mut self, bytes: &[u8]) {
        self.grow(bytes.len());
        self.ring[self.end..][..bytes.len()].copy_from_slice(bytes);
    }

    pub(super) fn advance(&mut self, length: usize) {
        self.end += length;
    }

    /// Appends a match, which must fit the current block and may overlap its own output.
    pub(super) fn repeat(&mut self, position: usize, length: usize) -> Result<(), Error> {
        let block = position / BLOCK;
        let is_held = position < self.end || block != self.current && position < self.ring.len();
        if !is_held || position % BLOCK + length > BLOCK {
            return Err(Error::Corrupt("a match outside its block"));
        }
        self.grow(length);
        for offset in 0..length {
            self.ring[self.end + offset] = self.ring[position + offset];
        }
        self.advance(length);
        Ok(())
    }

    /// A position in full: its distance from the start of the oldest block.
    pub(super) fn spell(&self, position: usize) -> Code {
        let distance = (position + WINDOW - self.oldest()) % WINDOW;
        Code::new(distance, self.position_width())
    }

    pub(super) fn read_position(&self, reader: &mut Reader) -> Result<usize, Error> {
        Ok((self.oldest() + reader.read(self.position_width())?) % WINDOW)
    }

    fn oldest(&self) -> usize {
        if self.wrapped {
            (self.current + 1) % BLOCKS * BLOCK
        } else {
            0
        }
    }

    fn position_width(&self) -> u32 {
        let held = self.end + (WINDOW - self.oldest()) % WINDOW;
        held.next_power_of_two().ilog2()
    }

    fn grow(&mut self, length: usize) {
        self.ring.resize(self.ring.len().max(self.end + length), 0);
    }
}
