//! A server's connections take turns, so each finds its tables in main memory. Steps depend on each
//! other, and would wait for one line after another. Reading a table from end to end is faster. So,
//! for the encoder of a short packet, is a rehearsal that asks for all of its lines at once.
//!
//! This changes only the speed.

use std::cell::Cell;
use std::hint::black_box;

/// After so many turns of others, a connection's tables have left the nearer caches.
pub(super) const COLD_AFTER: u32 = 128;
/// The same where packets are long, and each turn goes through most of its tables.
const LONG_COLD_AFTER: u32 = 16;
/// About this many bytes can be read in a row in the time that one byte of a packet waits for a table.
const TABLE_PER_BYTE: usize = 2 << 10;
/// A longer packet needs so many lines that it does better to read whole tables.
pub(super) const LONGEST_REHEARSED: usize = 96;
const LINE: usize = 64;

thread_local! {
    static TURNS: Cell<u32> = const { Cell::new(1) };
}

/// When a connection last coded a packet.
#[derive(Clone, Copy, Default)]
pub(super) struct LastTurn(u32);

impl LastTurn {
    /// Takes a turn, or goes on with its own, and says how many others have had one since the last.
    pub fn take(&mut self) -> u32 {
        let waited = TURNS.get().wrapping_sub(self.0);
        self.0 = TURNS.get().wrapping_add(u32::from(waited > 0));
        TURNS.set(self.0);
        waited
    }
}

/// Whether tables that have `waited` so many turns are probably far away, for a packet of about this length.
pub(super) fn is_cold(waited: u32, length: usize) -> bool {
    waited > COLD_AFTER || waited > LONG_COLD_AFTER && length > LONGEST_REHEARSED
}

/// Brings `table` into the cache, if a packet of about this length repays that.
pub(super) fn warm<T>(table: &[T], length: usize, peek: impl Fn(&T) -> u8) {
    if size_of_val(table) / TABLE_PER_BYTE <= length {
        let lines = table.iter().step_by(LINE / size_of::<T>());
        black_box(lines.fold(0, |all, entry| all ^ peek(entry)));
    }
}

#[test]
fn a_connection_waits_once_for_each_other_one() {
    let mut connections = [LastTurn::default(); 3];
    let waits = [0, 1, 2, 0, 0, 0, 1, 1, 2, 2, 0].map(|at| connections[at].take());
    assert_eq!(waits[3..], [2, 0, 0, 2, 0, 2, 0, 2]);
}
