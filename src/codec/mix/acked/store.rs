//! The packets that one end still needs, in the order of their numbers.

use crate::codec::mix::history::Cell;

/// What uncommitted packets may weigh, in cells. Both ends drop the lowest numbers first, and the
/// decoder has seen no more than the encoder, so it still has whatever the encoder commits.
const PENDING_WEIGHT: usize = 32 << 10;
/// What an entry weighs besides its cells.
const ENTRY_WEIGHT: usize = 32;
pub(super) const MAX_PENDING: usize = PENDING_WEIGHT / ENTRY_WEIGHT;

/// Room for more cells than this is given back, once a burst has been over for `CALM` studies.
const USUAL_CELLS: usize = 12 << 10;
const CALM: u8 = 8;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub number: u64,
    /// How many packets back its base was, or 0 if it had none.
    pub lag: u64,
    pub acknowledged: bool,
    start: u32,
    length: u16,
}

impl Entry {
    pub fn base(&self) -> Option<u64> {
        (self.lag > 0).then(|| self.number - self.lag)
    }

    fn weight(&self) -> usize {
        usize::from(self.length) + ENTRY_WEIGHT
    }
}

/// Committed packets, then pending ones.
#[derive(Default)]
pub(super) struct Store {
    entries: Vec<Entry>,
    committed: usize,
    /// The entries' cells, in the order of their arrival, among those of dropped entries.
    cells: Vec<Cell>,
    pending_weight: usize,
    /// For how many studies the store has had far more room than it needed.
    calm: u8,
}

impl Store {
    pub fn committed(&self) -> &[Entry] {
        &self.entries[..self.committed]
    }

    pub fn pending(&mut self) -> &mut [Entry] {
        &mut self.entries[self.committed..]
    }

    pub fn cells(&self, entry: &Entry) -> &[Cell] {
        &self.cells[entry.start as usize..][..entry.length.into()]
    }

    /// Adds a pending packet, unless it is there already. Its number is above all committed ones.
    pub fn insert(&mut self, number: u64, lag: u64, cells: &[Cell]) {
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
        let (start, length) = (self.cells.len() as u32, cells.len() as u16);
        let entry = Entry {
            number,
            lag,
            acknowledged: false,
            start,
            length,
        };
        self.cells.extend_from_slice(cells);
        self.entries
            .insert(before.map_or(0, |place| place + 1), entry);
        self.pending_weight += entry.weight();
        while self.pending_weight > PENDING_WEIGHT {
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
                .copy_within(start..start + usize::from(entry.length), end as usize);
            end += u32::from(entry.length);
        }
        self.entries.sort_unstable_by_key(|entry| entry.number);
        let used = end as usize;
        self.cells.truncate(used);
        self.cells
            .reserve_exact((used + used / 16 + needed).next_multiple_of(4096) - used);
    }

    fn drop_pending(&mut self, count: usize) {
        let dropped = self.entries.drain(self.committed..self.committed + count);
        self.pending_weight -= dropped.map(|entry| entry.weight()).sum::<usize>();
    }

    /// Commits the pending packet at `place`, and drops those before it.
    pub fn commit(&mut self, place: usize) -> Entry {
        if place > 0 {
            self.drop_pending(place);
        }
        let entry = self.entries[self.committed];
        self.pending_weight -= entry.weight();
        self.committed += 1;
        entry
    }

    /// Forgets the oldest committed packets.
    pub fn forget(&mut self, count: usize) {
        self.entries.drain(..count);
        self.committed -= count;

        let oversized = self.cells.capacity() > USUAL_CELLS
            && self.entries.iter().map(Entry::weight).sum::<usize>() < USUAL_CELLS / 3;
        self.calm = if oversized { self.calm + 1 } else { 0 };
        if self.calm == CALM {
            self.make_room(0);
            self.cells.shrink_to(USUAL_CELLS);
        }
    }
}
