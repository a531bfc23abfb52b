//! In `acked` mode, the window and the codes take in only committed packets.

use super::sequence::{Codebook, Codes, Tally};
use super::window::Window;
use crate::codec::Error;
use crate::codec::mix::cache::{COLD_AFTER, LastTurn};
use crate::codec::mix::history::{LONGEST_KEPT, MeanLength};

/// How many packets the encoder's window holds. The decoder's has twice as many, for late packets.
const REACH: usize = 32;
/// How many of a packet's symbols are counted when it is committed.
const LOGGED: usize = 1024;
/// Past so many commits, only one in `COUNTING_PERIOD` is counted, to save time.
const EAGER_COMMITS: usize = 64;
const COUNTING_PERIOD: usize = 4;
/// Filling the tables of the previous codes counts as going over this many bytes again.
const TABLE_WORK: usize = 1024;

/// A packet's last symbols, each after its code.
struct Log {
    symbols: [[u8; 2]; LOGGED],
    count: usize,
}

impl Tally for Log {
    #[inline(always)]
    fn add(&mut self, code: usize, symbol: u8) {
        self.symbols[self.count % LOGGED] = [code as u8, symbol];
        self.count += 1;
    }
}

impl Log {
    fn new() -> Self {
        Self {
            symbols: [[0; 2]; LOGGED],
            count: 0,
        }
    }

    /// Appends what a commit needs, and returns how many bytes of `packet` that starts with.
    fn write_cells(&self, packet: &[u8], cells: &mut Vec<u8>) -> usize {
        let kept = &packet[packet.len().saturating_sub(LONGEST_KEPT)..];
        cells.extend_from_slice(kept);
        cells.extend_from_slice(self.symbols[..self.count.min(LOGGED)].as_flattened());
        kept.len()
    }
}

/// The state that a late packet was coded in.
#[derive(Clone, Copy)]
pub(in crate::codec::mix) struct Earlier {
    /// How many packets have been committed since, which is fewer than 255.
    pub commits: usize,
    /// Whether the codes have been looked at since, once.
    pub has_previous_codes: bool,
}

pub(in crate::codec::mix) struct LzReplica {
    window: Window,
    book: Codebook,
    /// The codes from before the last update, without their tables, which few packets need.
    previous: Codes,
    decodes: bool,
    commits: usize,
    mean_length: MeanLength,
    /// Of the last commits, by their count.
    lengths: [u32; 256],
    last_turn: LastTurn,
}

impl LzReplica {
    pub fn new(decodes: bool) -> Self {
        let book = Codebook::new(decodes);
        Self {
            window: Window::new(),
            previous: book.codes.each_ref().map(|code| code.copy(false)),
            decodes,
            book,
            commits: 0,
            mean_length: MeanLength::default(),
            lengths: [0; 256],
            last_turn: LastTurn::default(),
        }
    }

    fn reach(&self) -> usize {
        super::reach(self.mean_length, REACH)
    }

    /// Gets the tables ready for a packet of about this length.
    fn warm(&mut self, length: usize) {
        if self.last_turn.take() > COLD_AFTER {
            self.book.warm(length);
            self.window.warm(length);
        }
    }

    /// Takes in the two parts of a packet's cells.
    pub fn commit(&mut self, (bytes, symbols): (&[u8], &[u8])) {
        self.warm(bytes.len());
        self.commits = self.commits.wrapping_add(1);
        self.lengths[self.commits % 256] = bytes.len() as u32;
        self.mean_length.add(bytes.len());
        self.window.stage(bytes);
        let reach = self.reach().max(bytes.len());
        if self.decodes {
            self.window.keep(bytes.len(), 2 * reach);
        } else {
            self.window.index(bytes.len());
            self.window.keep(bytes.len(), reach);
        }
        if self.commits <= EAGER_COMMITS || self.commits.is_multiple_of(COUNTING_PERIOD) {
            for &[code, symbol] in symbols.as_chunks().0 {
                self.book.counts.add(code.into(), symbol);
            }
        }
    }

    pub fn update_codes(&mut self) {
        if self.decodes {
            self.previous = self.book.codes.each_ref().map(|code| code.copy(false));
        }
        self.book.update();
    }

    /// Appends `packet` to `out` and its cells to `cells`, unless it takes over `limit` bytes. Returns
    /// how many of the cells are its bytes.
    pub fn encode(
        &mut self,
        packet: &[u8],
        limit: usize,
        out: &mut Vec<u8>,
        cells: &mut Vec<u8>,
    ) -> Option<usize> {
        self.warm(packet.len());
        let (log, bounds) = (&mut Log::new(), (self.reach(), limit));
        let fits = (self.window).encode((&self.book.codes, log), packet, bounds, out);
        fits.then(|| log.write_cells(packet, cells))
    }

    fn length(&self, back: usize) -> usize {
        self.lengths[self.commits.wrapping_sub(back) % 256] as usize
    }

    /// Returns the packet's length, and how many of the cells are its bytes. Sets `replayed` to the
    /// bytes that it went back over, and those that it decoded before the packet proved too late.
    pub fn decode(
        &mut self,
        earlier: Earlier,
        input: &[u8],
        out: &mut [u8],
        cells: &mut Vec<u8>,
        replayed: &mut usize,
    ) -> Result<(usize, usize), Error> {
        self.warm(2 * input.len());
        let count = (0..earlier.commits).map(|back| self.length(back)).sum();
        let last_length = self.length(earlier.commits);
        let previous = (earlier.has_previous_codes)
            .then(|| self.previous.each_ref().map(|code| code.copy(true)));
        let (codes, log) = (
            previous.as_ref().unwrap_or(&self.book.codes),
            &mut Log::new(),
        );
        let decode = |window: &mut Window| window.decode((codes, log), input, out);
        let outcome = self.window.earlier(count, last_length, decode);
        let tables = TABLE_WORK * usize::from(earlier.has_previous_codes);
        *replayed = count + tables + std::mem::take(&mut self.window.wasted);
        outcome.map(|length| (length, log.write_cells(&out[..length], cells)))
    }
}
