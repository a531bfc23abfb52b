//! Bit I/O, most significant bit first.

use bitvec::prelude::*;

use crate::codec::Error;

/// Up to 64 bits, in the low end of `value`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Code {
    pub(super) value: u64,
    pub(super) width: u32,
}

impl Code {
    pub(super) fn new(value: usize, width: u32) -> Self {
        let value = value as u64;
        Self { value, width }
    }

    /// Elias's gamma code of a positive number.
    pub(super) fn gamma(number: usize) -> Self {
        Self::new(number, 2 * number.ilog2() + 1)
    }

    pub(super) fn then(self, next: Self) -> Self {
        Self {
            value: self.value << next.width | next.value,
            width: self.width + next.width,
        }
    }
}

/// Appends to a vector, whose last byte is always padded with zeros.
pub(super) struct Writer<'a> {
    out: &'a mut Vec<u8>,
    end: usize,
    start: usize,
}

impl<'a> Writer<'a> {
    pub(super) fn new(out: &'a mut Vec<u8>) -> Self {
        let start = out.len();
        Self { out, start, end: 0 }
    }

    pub(super) fn write(&mut self, code: Code) {
        let span = self.end..self.end + code.width as usize;
        self.end = span.end;
        self.out.resize(self.start + self.end.div_ceil(8), 0);
        self.out[self.start..].view_bits_mut::<Msb0>()[span].store_be(code.value);
    }
}

pub(super) struct Reader<'a>(&'a BitSlice<u8, Msb0>);

impl<'a> Reader<'a> {
    pub(super) fn new(input: &'a [u8]) -> Result<Self, Error> {
        let bits = BitSlice::try_from_slice(input);
        bits.map(Self).map_err(|_| Error::Corrupt("far too long"))
    }

    /// The next 32 bits, with zeros past the end.
    pub(super) fn peek(&self) -> u32 {
        match self.0.len().min(32) {
            0 => 0,
            width => self.0[..width].load_be::<u32>() << (32 - width),
        }
    }

    pub(super) fn skip(&mut self, width: u32) -> Result<(), Error> {
        let rest = self.0.get(width as usize..);
        self.0 = rest.ok_or(Error::Corrupt("the packet is cut short"))?;
        Ok(())
    }

    /// Reads up to 32 bits.
    pub(super) fn read(&mut self, width: u32) -> Result<usize, Error> {
        let value = u64::from(self.peek()) >> (32 - width);
        self.skip(width).map(|()| value as usize)
    }

    pub(super) fn read_gamma(&mut self) -> Result<usize, Error> {
        match self.peek().leading_zeros() {
            zeros @ ..16 => self.read(2 * zeros + 1),
            _ => Err(Error::Corrupt("a match longer than a block")),
        }
    }

    /// Checks that only the padding is left.
    pub(super) fn finish(self) -> Result<(), Error> {
        if self.0.len() >= 8 || self.0.any() {
            return Err(Error::Corrupt("bits after the end of the packet"));
        }
        Ok(())
    }
}
