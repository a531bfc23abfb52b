//! Huffman codes that both ends rebuild now and then from the symbols so far, so that no packet
//! carries a table.

use crate::codec::mix::cache;

/// The longest code. A decoder finds a symbol by this many bits.
const LONGEST: u32 = 11;
/// The symbols between two builds double up to this.
const LONGEST_PERIOD: u32 = 1 << 13;

/// How often each symbol has come. Older ones count less.
pub(super) type Counts = [u16; 256];

pub(super) struct Code {
    /// The code for each symbol. Each is shifted up by 4, over its length.
    words: [u16; 256],
    /// In a decoder, the symbol for the next bits, in the same way.
    table: Box<[u16]>,
    symbols: usize,
    /// The sum of the counts at which it is built again.
    due: u32,
    period: u32,
}

impl Code {
    /// For the first `symbols` of 256.
    pub fn new(counts: &mut Counts, symbols: usize, decodes: bool) -> Self {
        let mut code = Self {
            words: [0; 256],
            table: vec![0; usize::from(decodes) << LONGEST].into(),
            symbols,
            due: 0,
            period: 32,
        };
        code.update(counts);
        code
    }

    /// A copy that decodes, or one that is small and does not.
    pub fn copy(&self, decodes: bool) -> Self {
        let table = vec![0; usize::from(decodes) << LONGEST].into();
        let mut copy = Self { table, ..*self };
        copy.fill_table();
        copy
    }

    pub fn warm(&self, length: usize) {
        let used = if self.table.is_empty() {
            &self.words[..]
        } else {
            &self.table
        };
        cache::warm(used, length, |&word| word as u8);
    }

    fn fill_table(&mut self) {
        for (symbol, word) in (0..).zip(&self.words[..self.symbols]) {
            let (places, length) = (
                self.table.iter_mut().skip(usize::from(word >> 4)),
                word & 15,
            );
            (places.step_by(1 << length)).for_each(|entry| *entry = symbol << 4 | length);
        }
    }

    /// Builds the code again if enough symbols have come.
    pub fn update(&mut self, counts: &mut Counts) {
        let counts = &mut counts[..self.symbols];
        let sum = |counts: &[u16]| counts.iter().map(|&count| u32::from(count)).sum::<u32>();
        let total = sum(counts);
        if total < self.due {
            return;
        }
        let mut floor = total >> LONGEST;
        while self.build(counts, floor).is_none() {
            floor += floor / 2 + 1;
        }
        counts.iter_mut().for_each(|count| *count -= *count / 2);
        self.period = LONGEST_PERIOD.min(2 * self.period);
        self.due = sum(counts) + self.period;
    }

    /// Fails if a code would be too long with no count below `floor`.
    fn build(&mut self, counts: &[u16], floor: u32) -> Option<()> {
        let size = counts.len();
        let mut leaves = [0; 256];
        for (symbol, &count) in counts.iter().enumerate() {
            leaves[symbol] = (u32::from(count).max(floor) + 1) << 8 | symbol as u32;
        }
        leaves[..size].sort_unstable();
        // The leaves, then the inner nodes, which are made in the order of their weights.
        let (mut weights, mut children) = ([u32::MAX; 512], [[0; 2]; 512]);
        (0..size).for_each(|leaf| weights[leaf] = leaves[leaf] >> 8);
        let (mut leaf, mut inner, root) = (0, size, 2 * size - 2);
        for node in size..=root {
            children[node] = [(); 2].map(|()| {
                let is_leaf = leaf < size && weights[leaf] <= weights[inner];
                let next = if is_leaf { &mut leaf } else { &mut inner };
                *next += 1;
                *next as u16 - 1
            });
            weights[node] = children[node]
                .map(|child| weights[usize::from(child)])
                .iter()
                .sum();
        }
        let mut codes = [0u16; 512];
        for node in (size..=root).rev() {
            let (code, length) = (codes[node], codes[node] & 15);
            (u32::from(length) < LONGEST).then_some(())?;
            for (bit, child) in (0..).zip(children[node]) {
                codes[usize::from(child)] = (code + 1) | bit << (4 + length);
            }
        }
        for (leaf, code) in leaves[..size].iter().zip(codes) {
            self.words[*leaf as usize & 0xFF] = code;
        }
        self.fill_table();
        Some(())
    }

    /// A symbol's bits and their number.
    #[inline(always)]
    pub fn encode(&self, symbol: u8) -> (u64, u32) {
        let entry = self.words[usize::from(symbol)];
        ((entry >> 4).into(), (entry & 15).into())
    }

    /// In a decoder, the symbol that `bits` start with, and its number of bits.
    #[inline(always)]
    pub fn decode(&self, bits: u64) -> (u8, u32) {
        let entry = self.table[..1 << LONGEST][bits as usize % (1 << LONGEST)];
        ((entry >> 4) as u8, (entry & 15).into())
    }
}

/// Writes bits from the low end of each byte. What does not fit is lost.
pub(super) struct BitWriter<'a> {
    out: &'a mut [u8],
    written: usize,
    bits: u64,
    count: u32,
}

impl<'a> BitWriter<'a> {
    /// The last 8 bytes of `out` are only slack.
    pub fn new(out: &'a mut [u8]) -> Self {
        Self {
            out,
            written: 0,
            bits: 0,
            count: 0,
        }
    }

    /// Adds up to 56 bits.
    #[inline(always)]
    pub fn put(&mut self, (bits, count): (u64, u32)) {
        self.bits |= bits << self.count;
        self.count += count;
        if let Some(room) = self.out.get_mut(self.written..self.written + 8) {
            room.copy_from_slice(&self.bits.to_le_bytes());
        }
        self.written += self.count as usize / 8;
        self.bits >>= self.count & 56;
        self.count %= 8;
    }

    /// The bytes that all bits take.
    pub fn length(&self) -> usize {
        self.written + usize::from(self.bits != 0)
    }
}

/// At least 57 bits of `input` from the one at `position`. Zeros follow its end.
#[inline(always)]
pub(super) fn bits_at(input: &[u8], position: usize) -> u64 {
    let rest = input.get(position / 8..).unwrap_or_default();
    let word = match (rest.first_chunk(), input.last_chunk()) {
        (Some(&word), _) => u64::from_le_bytes(word),
        (None, Some(&last)) => u64::from_le_bytes(last).unbounded_shr(64 - 8 * rest.len() as u32),
        _ => rest
            .iter()
            .rfold(0, |word, &byte| word << 8 | u64::from(byte)),
    };
    word >> (position % 8)
}
