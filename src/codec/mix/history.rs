//! Recent bytes, and the match that runs through them.
//!
//! The match survives a miss, since fields change inside a repeated record. It moves only when the
//! place where the last few bytes were last seen looks more like the present over 16 bytes.

use std::hint::select_unpredictable as select;

use fearless_simd::{prelude::*, u8x16, u64x2};

use super::feature::{Feature, Features};

/// Bytes compared to judge a match.
pub(super) const WINDOW: usize = 16;
/// The ring has room to read a window before its first byte, and one byte after its last.
pub(super) const RING_PADDING: usize = WINDOW + 1;
/// The byte that follows every packet in history.
pub(super) const END: u8 = 0xF5;

/// The most bytes that [`Matcher::last_packet`] gives, besides the end mark.
pub(super) const MAX_KEPT: usize = 1500;

/// The sizes of a history, as powers of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct HistoryShape {
    pub ring_bits: u8,
    pub change_bits: u8,
    pub index_bits: u8,
    /// How many bytes are hashed to look for a match.
    pub order: u8,
}

/// A byte, and by how much it missed its guess.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub byte: u8,
    pub change: u8,
}

/// What adding one byte overwrote.
#[derive(Clone, Copy)]
pub(super) struct Undo {
    cell: Cell,
    bucket: u16,
    position: u16,
}

impl Undo {
    /// A journal of this length holds any packet that fits an Ethernet frame.
    pub const USUAL: usize = 1536;
}

/// The part of a history that is not in its tables.
#[derive(Clone, Copy, Default)]
pub(super) struct Cursor {
    /// The last 16 bytes; the top byte is the latest.
    window: u128,
    position: u16,
    previous_packet: u16,
}

/// A history on the heap.
#[derive(Clone)]
pub(super) struct History {
    shape: HistoryShape,
    cursor: Cursor,
    ring: Box<[u8]>,
    changes: Box<[u8]>,
    index: Box<[u16]>,
}

impl History {
    pub fn new(shape: HistoryShape) -> Self {
        Self {
            shape,
            cursor: Cursor::default(),
            ring: vec![0; (1 << shape.ring_bits) + RING_PADDING].into(),
            changes: vec![0; 1 << shape.change_bits].into(),
            index: vec![0; 1 << shape.index_bits].into(),
        }
    }

    /// Runs `work`, and keeps what it adds.
    pub fn extend<T>(&mut self, work: impl FnOnce(&mut Matcher) -> T) -> T {
        let mut matcher = Matcher::new(
            self.shape,
            &mut self.ring,
            &mut self.changes,
            &mut self.index,
        );
        matcher.cursor = self.cursor;
        let result = work(&mut matcher);
        self.cursor = matcher.cursor;
        result
    }

    /// Runs `work`, and takes back what it adds.
    pub fn rehearse<T>(
        &mut self,
        journal: &mut Vec<Undo>,
        work: impl FnOnce(&mut Matcher) -> T,
    ) -> T {
        let mut matcher = Matcher::new(
            self.shape,
            &mut self.ring,
            &mut self.changes,
            &mut self.index,
        );
        matcher.cursor = self.cursor;
        matcher.journal = Some(journal);
        let result = work(&mut matcher);
        matcher.undo();
        result
    }
}

/// A history at work, wherever its tables live.
pub(super) struct Matcher<'a> {
    ring: &'a mut [u8],
    changes: &'a mut [u8],
    index: &'a mut [u16],
    journal: Option<&'a mut Vec<Undo>>,
    cursor: Cursor,
    ring_mask: u16,
    change_mask: u16,
    order_shift: u8,
    index_shift: u8,
}

/// The match within one packet.
pub(super) struct Match {
    /// Where in history the guess is.
    pub position: u16,
    /// Which of the last 16 bytes agree with those before `position`; the top bit is the latest.
    pub hits: u16,
    packet: u16,
    offset: u8,
    first: u8,
}

impl<'a> Matcher<'a> {
    /// An empty history in zeroed tables that are at least as large as `shape` says.
    pub fn new(
        shape: HistoryShape,
        ring: &'a mut [u8],
        changes: &'a mut [u8],
        index: &'a mut [u16],
    ) -> Self {
        Self {
            ring,
            changes,
            index,
            journal: None,
            cursor: Cursor::default(),
            ring_mask: u16::MAX >> (16 - shape.ring_bits),
            change_mask: u16::MAX >> (16 - shape.change_bits),
            order_shift: 64 - 8 * shape.order,
            index_shift: 64 - shape.index_bits,
        }
    }

    /// Lends the tables to `work` in a value of its own, which the compiler can keep in registers.
    #[inline(always)]
    pub fn locally<T>(&mut self, work: impl FnOnce(&mut Matcher) -> T) -> T {
        let mut local = Matcher {
            ring: &mut *self.ring,
            changes: &mut *self.changes,
            index: &mut *self.index,
            journal: self.journal.as_deref_mut(),
            ..*self
        };
        let result = work(&mut local);
        self.cursor = local.cursor;
        result
    }

    #[inline(always)]
    fn place(&self, position: u16) -> usize {
        usize::from(position & self.ring_mask) + WINDOW
    }

    #[inline(always)]
    fn latest(&self) -> u64 {
        (self.cursor.window >> 64) as u64
    }

    #[inline(always)]
    fn bucket(&self) -> usize {
        let key = self.latest() >> self.order_shift;
        (key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> self.index_shift) as usize
    }

    #[inline(always)]
    fn hits_at<S: Simd>(&self, simd: S, position: u16) -> u16 {
        let place = self.place(position);
        let theirs = u8x16::from_slice(simd, &self.ring[place - WINDOW..place]);
        let ours: u8x16<S> =
            u64x2::load_array(simd, [self.cursor.window as u64, self.latest()]).bitcast();
        theirs.simd_eq(ours).to_bitmask() as u16
    }

    /// Starts a packet, matched against the one before.
    #[inline(always)]
    pub fn start<S: Simd>(&self, simd: S) -> Match {
        let position = self.cursor.previous_packet;
        let hits = self.hits_at(simd, position);
        Match {
            position,
            hits,
            packet: self.cursor.position,
            offset: 0,
            first: 0,
        }
    }

    /// Ends the packet that `current` ran through.
    #[inline(always)]
    pub fn finish(&mut self, current: &Match) {
        self.cursor.previous_packet = current.packet;
    }

    /// Moves the match if there is a better one, and gathers what is known of the next byte.
    #[inline(always)]
    pub fn look<S: Simd>(&self, simd: S, current: &mut Match, lag: u8) -> Features {
        let candidate = self.index[self.bucket()];
        let candidate_hits = self.hits_at(simd, candidate);
        let moved = likeness(candidate_hits) > likeness(current.hits);
        current.position = select(moved, candidate, current.position);
        current.hits = select(moved, candidate_hits, current.hits);

        let place = self.place(current.position);
        let [before, guess, next] = *self.ring[place - 1..]
            .first_chunk()
            .expect("ring is padded");
        let distance = self.cursor.position.wrapping_sub(current.position) & self.ring_mask;
        let change = self.changes[usize::from(current.position & self.change_mask)];
        let change = select(distance <= self.change_mask, change, 0);
        let follower = self.ring[self.place(candidate)];
        let column = self.cursor.position.wrapping_sub(current.packet);
        let above = self.ring[self.place(self.cursor.previous_packet.wrapping_add(column))];
        let miss = ((self.latest() >> 56) as u8).wrapping_sub(before);
        let run = (!u32::from(current.hits) << 16 | 0x8000).leading_zeros() as usize;
        let agreement = u8::from(follower == guess)
            | u8::from(above == guess) << 1
            | u8::from(moved) << 2
            | ((candidate_hits >> 14) as u8) << 3;

        let [older_hits, hits] = current.hits.to_le_bytes();
        let trend = guess.wrapping_add(change);
        Features([
            self.latest() & !0xFF,
            u64::from_le_bytes([
                guess,
                next,
                change,
                trend,
                follower,
                above,
                current.first,
                miss,
            ]),
            u64::from_le_bytes([
                older_hits,
                hits,
                RUN_CLASS[run & 31] | (current.hits.count_ones() as u8 / 4) << 4,
                SIZE_CLASS[usize::from(change)],
                SIZE_CLASS[usize::from(miss)],
                agreement,
                current.offset,
                (distance | 1).ilog2() as u8,
            ]),
            lag.into(),
        ])
    }

    /// Adds the byte that came, and moves the match along.
    #[inline(always)]
    pub fn advance(&mut self, current: &mut Match, features: &Features, byte: u8) {
        let change = byte.wrapping_sub(features.get(Feature::Guess));
        self.push(Cell { byte, change });
        current.position = current.position.wrapping_add(1);
        current.hits = current.hits >> 1 | u16::from(change == 0) << 15;
        current.first = select(current.offset == 0, byte, current.first);
        current.offset = current.offset.saturating_add(1);
    }

    #[inline(always)]
    fn push(&mut self, cell: Cell) {
        let position = self.cursor.position;
        let (bucket, place) = (self.bucket(), self.place(position));
        let byte = std::mem::replace(&mut self.ring[place], cell.byte);
        let change = &mut self.changes[usize::from(position & self.change_mask)];
        let change = std::mem::replace(change, cell.change);
        let indexed = std::mem::replace(&mut self.index[bucket], position);
        if let Some(journal) = &mut self.journal {
            journal.push(Undo {
                cell: Cell { byte, change },
                bucket: bucket as u16,
                position: indexed,
            });
        }
        self.cursor.window = self.cursor.window >> 8 | u128::from(cell.byte) << 120;
        self.cursor.position = position.wrapping_add(1);
    }

    /// Adds a packet that was coded earlier.
    pub fn append(&mut self, packet: &[Cell]) {
        self.locally(|matcher| {
            matcher.cursor.previous_packet = matcher.cursor.position;
            packet.iter().for_each(|&cell| matcher.push(cell));
        });
    }

    /// The cells of the last packet, which had `length` bytes and its end mark: as many from its
    /// end as the history still has whole.
    pub fn last_packet(&self, length: usize) -> impl ExactSizeIterator<Item = Cell> {
        let kept = length
            .min(MAX_KEPT)
            .min(usize::from(self.change_mask & self.ring_mask)) as u16
            + 1;
        let start = self.cursor.position.wrapping_sub(kept);
        (0..kept)
            .map(move |offset| start.wrapping_add(offset))
            .map(|position| Cell {
                byte: self.ring[self.place(position)],
                change: self.changes[usize::from(position & self.change_mask)],
            })
    }

    fn undo(mut self) {
        let Some(journal) = self.journal.take() else {
            return;
        };
        let mut position = self.cursor.position;
        for undo in journal.drain(..).rev() {
            position = position.wrapping_sub(1);
            self.ring[self.place(position)] = undo.cell.byte;
            self.changes[usize::from(position & self.change_mask)] = undo.cell.change;
            self.index[usize::from(undo.bucket)] = undo.position;
        }
        // One huge packet must not cost memory for the rest of the connection.
        journal.shrink_to(Undo::USUAL);
    }
}

/// Hits, weighted so that each counts 7/8 of the one after it.
#[inline(always)]
fn likeness(hits: u16) -> u32 {
    static WEIGHTS: [u8; 256] = {
        let weights = [15, 17, 20, 23, 26, 30, 35, 40];
        let mut table = [0; 256];
        let mut hits = 1usize;
        while hits < 256 {
            table[hits] = table[hits & (hits - 1)] + weights[hits.trailing_zeros() as usize];
            hits += 1;
        }
        table
    };
    let [older, recent] = hits
        .to_le_bytes()
        .map(|half| u32::from(WEIGHTS[usize::from(half)]));
    3 * recent + older
}

static RUN_CLASS: [u8; 32] = {
    let mut table = [0; 32];
    let mut run = 0;
    while run < 32 {
        table[run as usize] = if run < 4 { run } else { 2 + run / 2 };
        run += 1;
    }
    table
};

/// A difference's sign in the lowest bit, and above it 0, 1, 2, or its order of magnitude.
static SIZE_CLASS: [u8; 256] = {
    let mut table = [0; 256];
    let mut difference = 0;
    while difference < 256 {
        let signed = difference as i8;
        let size = signed.unsigned_abs();
        let class = if size < 3 {
            size
        } else {
            size.ilog2() as u8 + 2
        };
        table[difference] = class << 1 | (signed < 0) as u8;
        difference += 1;
    }
    table
};
