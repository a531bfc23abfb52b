//! The packets that one end still needs, in the order of their numbers.

use crate::codec::mix::form::Form;
use crate::codec::mix::history::HistoryShape;

/// What an entry weighs besides its bytes.
const ENTRY_WEIGHT: usize = 32;
/// What uncommitted packets may weigh in format 1. Both ends drop the lowest numbers first, and the
/// decoder has seen no more than the encoder, so it still has whatever the encoder commits.
const FORMAT_1_WEIGHT: usize = 32 << 10;
pub(super) const MAX_PENDING: usize = FORMAT_1_WEIGHT / ENTRY_WEIGHT;
/// Since format 2 they may weigh this much if only so many bytes of each count, and have so many cells.
const PENDING_WEIGHT: usize = 16 << 10;
const WEIGHED_BYTES: usize = 192;
const PENDING_CELLS: usize = 2 << 20;

/// Room for more cells than this is given back, once a burst has been over for `CALM` studies.
const USUAL_CELLS: usize = 24 << 10;
const CALM: u8 = 8;

/// How a packet was coded, and so what its cells are.
#[derive(Clone, Copy)]
pub(super) enum Coding {
    /// Each plane of history in turn.
    Mixed(Form),
    /// This many bytes, then symbols.
    Lz(u32),
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub number: u64,
    /// How many packets back its base was, or 0 if it had none.
    pub lag: u64,
    pub acknowledged: bool,
    pub coding: Coding,
    start: u32,
    length: u32,
}

impl Entry {
    pub fn base(&self) -> Option<u64> {
        (self.lag > 0).then(|| self.number - self.lag)
    }

    /// Its form, unless it is LZ77.
    pub fn form(&self) -> Option<Form> {
        match self.coding {
            Coding::Mixed(form) => Some(form),
            Coding::Lz(_) => None,
        }
    }

    pub fn cells(&self) -> usize {
        self.length as usize
    }
}

/// Committed packets, then pending ones.
pub(super) struct Store {
    shape: HistoryShape,
    entries: Vec<Entry>,
    committed: usize,
    /// The entries' cells, in the order of their arrival, among those of dropped entries.
    cells: Vec<u8>,
    pending_weight: usize,
    pending_cells: usize,
    /// For how many studies the store has had far more room than it needed.
    calm: u8,
}

impl Store {
    pub fn new(shape: HistoryShape) -> Self {
        Self {
            shape,
            entries: Vec::new(),
            committed: 0,
            cells: Vec::new(),
            pending_weight: 0,
            pending_cells: 0,
            calm: 0,
        }
    }

    /// The packet's bytes, with its end mark if it has one.
    pub fn bytes(&self, entry: &Entry) -> &[u8] {
        &self.cells(entry)[..match entry.coding {
            Coding::Lz(bytes) => bytes as usize,
            Coding::Mixed(_) if self.shape.format_1 => entry.cells() / 2,
            Coding::Mixed(_) => entry.cells() / 4,
        }]
    }

    fn weight(&self, entry: &Entry) -> usize {
        let bytes = self.bytes(entry).len();
        ENTRY_WEIGHT
            + if self.shape.format_1 {
                bytes
            } else {
                bytes.min(WEIGHED_BYTES)
            }
    }

    pub fn committed(&self) -> &[Entry] {
        &self.entries[..self.committed]
    }

    pub fn pending(&mut self) -> &mut [Entry] {
        &mut self.entries[self.committed..]
    }

    pub fn cells(&self, entry: &Entry) -> &[u8] {
        &self.cells[entry.start as usize..][..entry.cells()]
    }

    /// Adds a pending packet, unless it is there already. Its number is above all committed ones.
    pub fn insert(&mut self, number: u64, lag: u64, coding: Coding, cells: &[u8]) {
        let before = self
            .entries
            .iter()
            .rposition(|entry| entry.number <= number);
        if before.is_some_and(|place| self.entries[place].number == number) {
            return;
        }
        if self.cells.len() + cells.len() > self.cells.capacity() {
            self.make_room(cells.len());
        }
        let (start, length) = (self.cells.len() as u32, cells.len() as u32);
        let entry = Entry {
            number,
            lag,
            acknowledged: false,
            coding,
            start,
            length,
        };
        self.cells.extend_from_slice(cells);
        self.entries
            .insert(before.map_or(0, |place| place + 1), entry);
        self.pending_weight += self.weight(&entry);
        self.pending_cells += entry.cells();
        let most = if self.shape.format_1 {
            FORMAT_1_WEIGHT
        } else {
            PENDING_WEIGHT
        };
        while self.pending_weight > most || self.pending_cells > PENDING_CELLS {
            self.drop_pending(1);
        }
    }

    /// Closes the gaps between cells, and grows only if that frees too little.
    fn make_room(&mut self, needed: usize) {
        self.entries.sort_unstable_by_key(|entry| entry.start);
        let mut end = 0;
        for entry in &mut self.entries {
            let start = std::mem::replace(&mut entry.start, end) as usize;
            self.cells
                .copy_within(start..start + entry.cells(), end as usize);
            end += entry.length;
        }
        self.entries.sort_unstable_by_key(|entry| entry.number);
        let used = end as usize;
        self.cells.truncate(used);
        self.cells
            .reserve_exact((used + used / 4 + needed).next_multiple_of(4096) - used);
    }

    fn drop_pending(&mut self, count: usize) {
        let places = self.committed..self.committed + count;
        places.clone().for_each(|place| self.unweigh(place));
        self.entries.drain(places);
    }

    fn unweigh(&mut self, place: usize) {
        self.pending_weight -= self.weight(&self.entries[place]);
        self.pending_cells -= self.entries[place].cells();
    }

    /// Commits the pending packet at `place`, and drops those before it.
    pub fn commit(&mut self, place: usize) -> Entry {
        if place > 0 {
            self.drop_pending(place);
        }
        let entry = self.entries[self.committed];
        self.unweigh(self.committed);
        self.committed += 1;
        entry
    }

    /// Forgets the oldest committed packets.
    pub fn forget(&mut self, count: usize) {
        self.entries.drain(..count);
        self.committed -= count;

        let used: usize = self.entries.iter().map(Entry::cells).sum();
        let oversized = self.cells.capacity() > USUAL_CELLS.max(8 * used);
        self.calm = if oversized { self.calm + 1 } else { 0 };
        if self.calm == CALM {
            self.make_room(0);
            self.cells.shrink_to(USUAL_CELLS.max(4 * used));
            self.calm = 0;
        }
    }
}
