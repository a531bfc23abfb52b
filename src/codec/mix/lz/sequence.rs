//! The symbols of a sequence, and their codes.

use super::huffman::{BitWriter, Code, Counts, bits_at};
use crate::codec::mix::cache;

/// The codes. A token holds the small counts of literals and lengths of matches, and two flags.
pub(super) const TOKEN: usize = 0;
pub(super) const LITERAL_COUNT: usize = 1;
pub(super) const MATCH_LENGTH: usize = 2;
pub(super) const OFFSET: usize = 3;
pub(super) const PLAIN: usize = 4;
pub(super) const DELTA: usize = 5;
const SYMBOLS: [usize; 6] = [256, NUMBERS, NUMBERS, NUMBERS, 256, 256];

/// Numbers below 2^21: those below 16 as they are, and others as 4 bits of a float, then the rest.
const NUMBERS: usize = 152;
/// In a token, says that a number follows, which adds to this.
const MORE: usize = 7;
/// A match of this length is none, and ends the packet.
pub(super) const NO_MATCH: usize = 2;

pub(super) type Codes = [Code; 6];

/// The codes, and the counts that the next ones are built from.
pub(super) struct Codebook {
    pub codes: Codes,
    pub counts: [Counts; 6],
}

impl Codebook {
    pub fn new(decodes: bool) -> Self {
        let mut counts = [[0; 256]; 6];
        for distance in -8..8i8 {
            counts[DELTA][usize::from(distance as u8)] = 16 >> (distance.unsigned_abs() / 2);
        }
        Self {
            codes: std::array::from_fn(|code| Code::new(&mut counts[code], SYMBOLS[code], decodes)),
            counts,
        }
    }

    pub fn warm(&self, length: usize) {
        cache::warm(self.counts.as_flattened(), length, |&count| count as u8);
        self.codes.iter().for_each(|code| code.warm(length));
    }

    pub fn update(&mut self) {
        for (code, counts) in self.codes.iter_mut().zip(&mut self.counts) {
            code.update(counts);
        }
    }
}

/// What takes note of each symbol.
pub(super) trait Tally {
    fn add(&mut self, code: usize, symbol: u8);
}

impl Tally for [Counts; 6] {
    #[inline(always)]
    fn add(&mut self, code: usize, symbol: u8) {
        let count = &mut self[code][usize::from(symbol)];
        *count = count.saturating_add(1);
    }
}

/// An encoder's output, and what it counts.
pub(super) struct Writer<'a, T> {
    pub bits: BitWriter<'a>,
    pub codes: &'a Codes,
    pub tally: &'a mut T,
}

impl<T: Tally> Writer<'_, T> {
    #[inline(always)]
    fn symbol(&mut self, code: usize, symbol: u8) {
        self.tally.add(code, symbol);
        self.bits.put(self.codes[code].encode(symbol));
    }

    #[inline(always)]
    fn number(&mut self, code: usize, number: usize) {
        let low_bits = (number | 8).ilog2() - 3;
        self.symbol(code, (8 * low_bits as usize + (number >> low_bits)) as u8);
        self.bits
            .put((number as u64 & ((1 << low_bits) - 1), low_bits));
    }

    /// `guesses` are the bytes at the last offset before the literals.
    #[inline(always)]
    pub fn sequence(
        &mut self,
        literals: &[u8],
        guesses: &[u8],
        length: usize,
        offset: Option<usize>,
    ) {
        let pairs = literals.iter().zip(guesses);
        let cost = |code: usize, symbol| self.codes[code].encode(symbol).1 as i32;
        let gain =
            |(&byte, &guess): (&u8, &u8)| cost(PLAIN, byte) - cost(DELTA, byte.wrapping_sub(guess));
        let is_delta = pairs.clone().take(24).map(gain).sum::<i32>() > 0;
        let (literal_count, length) = (literals.len(), length - NO_MATCH);
        let flags = usize::from(is_delta) << 1 | usize::from(offset.is_some());
        self.symbol(
            TOKEN,
            (literal_count.min(MORE) << 5 | length.min(MORE) << 2 | flags) as u8,
        );
        if literal_count >= MORE {
            self.number(LITERAL_COUNT, literal_count - MORE);
        }
        let (code, mask) = if is_delta { (DELTA, 0xFF) } else { (PLAIN, 0) };
        for (byte, guess) in pairs {
            self.symbol(code, byte.wrapping_sub(guess & mask));
        }
        if length >= MORE {
            self.number(MATCH_LENGTH, length - MORE);
        }
        if let Some(offset) = offset {
            self.number(OFFSET, offset);
        }
    }
}

/// A decoder's input, and what it counts.
pub(super) struct Reader<'a, T> {
    pub input: &'a [u8],
    pub position: usize,
    pub codes: &'a Codes,
    pub tally: &'a mut T,
}

impl<T: Tally> Reader<'_, T> {
    /// Takes a symbol from the start of `bits`, which are those at the position.
    #[inline(always)]
    pub fn symbol(&mut self, code: usize, bits: &mut u64) -> u8 {
        let (symbol, length) = self.codes[code].decode(*bits);
        self.tally.add(code, symbol);
        (*bits, self.position) = (*bits >> length, self.position + length as usize);
        symbol
    }

    #[inline(always)]
    pub fn peek(&self) -> u64 {
        bits_at(self.input, self.position)
    }

    #[inline(always)]
    pub fn number(&mut self, code: usize) -> usize {
        let mut bits = self.peek();
        let symbol = usize::from(self.symbol(code, &mut bits));
        let low_bits = (symbol / 8).saturating_sub(1);
        self.position += low_bits;
        (symbol - 8 * low_bits) << low_bits | bits as usize & ((1 << low_bits) - 1)
    }

    #[inline(always)]
    pub fn length(&mut self, code: usize, small: u8) -> usize {
        match usize::from(small & 7) {
            MORE => MORE + self.number(code),
            small => small,
        }
    }
}
