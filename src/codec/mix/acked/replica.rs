//! The state that both ends build from the committed packets.
//!
//! History takes in each packet as it is committed. The tables study packets in batches, each in a
//! second history that trails at that packet's own base: they must learn how far to trust a history
//! that is a round trip old. The trailing history also lets the decoder go back for a late packet.

use std::cell::RefCell;

use super::LZ_IS_BUILT;
use super::store::{Coding, Entry, Store};
use crate::codec::Error;
use crate::codec::mix::datagram::fresh_pass;
use crate::codec::mix::form::Form;
use crate::codec::mix::group::scramble;
use crate::codec::mix::history::History;
use crate::codec::mix::lz::{Earlier, LzReplica};
use crate::codec::mix::packet::{Engine, Pass};
use crate::codec::mix::profile::{Params, Profile};
use crate::codec::mix::weights::{Learning, Stats, Weights};

/// Commits between two studies.
const BATCH: u64 = 16;
/// The latest commits wait for the next study, which keeps the trailing history this far back.
const MARGIN: usize = 8;
/// The most packets by which the trailing history falls behind the one being studied. It bounds
/// the store, whatever a packet claims as its base.
const MAX_TRAIL: usize = 128;
const MAX_TRAIL_CELLS: usize = 2 << 20;
/// Every packet is studied at first, and later only a sample, to save time.
const EAGER_COMMITS: u64 = 256;

thread_local! {
    /// The cells of the packet that was last coded, or the bytes of one that is studied.
    static SCRATCH: RefCell<Vec<u8>> = RefCell::default();
}

/// Tables, and the base from which on they were in use.
struct Generation {
    weights: Weights,
    since: Option<u64>,
}

pub(super) struct Replica {
    pub store: Store,
    /// The last packet committed.
    pub base: Option<u64>,
    /// The bytes that were gone over again, or decoded in vain, for the last late packet.
    pub replayed: usize,
    commits: u64,
    history: History,
    /// Holds the committed packets that the store has forgotten.
    trailing: History,
    trailing_base: Option<u64>,
    /// How many of the store's committed packets have been studied or passed over.
    studied: usize,
    current: Generation,
    /// Only a decoder keeps the tables from before the last study.
    previous: Option<Generation>,
    /// What takes the place of history and tables for packets that are LZ77, once there is one.
    lz: Option<Box<LzReplica>>,
}

impl Replica {
    pub fn new(params: &Params, takes_late_packets: bool) -> Self {
        let generation = || Generation {
            weights: Weights::new(params.tables),
            since: None,
        };
        Self {
            store: Store::new(params.history),
            base: None,
            replayed: 0,
            commits: 0,
            history: History::new(params.history, params.packing),
            trailing: History::new(params.history, params.packing),
            trailing_base: None,
            studied: 0,
            current: generation(),
            previous: takes_late_packets.then(generation),
            lz: None,
        }
    }

    pub fn stats(&self) -> Stats {
        self.current.weights.stats()
    }

    /// Commits the pending packet at `place`, and drops those before it.
    pub fn commit(&mut self, engine: &Engine, place: usize) {
        let entry = self.store.commit(place);
        if LZ_IS_BUILT && let (Coding::Lz(bytes), Some(lz)) = (entry.coding, &mut self.lz) {
            lz.commit(self.store.cells(&entry).split_at(bytes as usize));
        }
        extend_all(&mut self.history, &self.store, &[entry]);
        self.base = Some(entry.number);
        self.commits += 1;
        if self.commits.is_multiple_of(BATCH) {
            self.study(engine);
        }
    }

    fn study(&mut self, engine: &Engine) {
        if let Some(previous) = &mut self.previous {
            previous.weights.copy_from(&self.current.weights);
            previous.since = self.current.since;
        }
        self.current.since = self.base;
        if LZ_IS_BUILT && let Some(lz) = &mut self.lz {
            lz.update_codes();
        }

        let committed = self.store.committed();
        let end = committed.len() - MARGIN;
        let mut trailed = 0;
        let period =
            (engine.profile).learning_period(self.stats(), self.history.has_long_packets());
        let params = &engine.profile.params;
        self.current
            .weights
            .resize(params.tables.scaled(self.history.scale()));
        for (place, entry) in committed.iter().enumerate().take(end).skip(self.studied) {
            let mut oldest = place.checked_sub(MAX_TRAIL);
            if self.history.scale() > 0 {
                let mut cells = 0;
                oldest = oldest.max(committed[..place].iter().rposition(|entry| {
                    cells += entry.cells();
                    cells > MAX_TRAIL_CELLS
                }));
            }
            let floor = oldest.map(|oldest| committed[oldest].number);
            let behind = up_to(&committed[trailed..place], entry.base().max(floor));
            extend_all(&mut self.trailing, &self.store, behind);
            self.trailing_base = behind
                .last()
                .map(|entry| entry.number)
                .or(self.trailing_base);
            trailed += behind.len();

            let draw = scramble(
                (self.commits as u16)
                    .wrapping_sub((end - place) as u16)
                    .into(),
            );
            let is_early = self.commits <= EAGER_COMMITS
                && (engine.profile.is_format_1() || self.stats().learned < Stats::WARM);
            if let Some(form) = entry.form()
                && (is_early || draw.is_multiple_of(period))
            {
                let (tables, lag) = (self.current.weights.tables(), lag_feature(entry.lag));
                let (_end_mark, bytes) = self.store.bytes(entry).split_last().expect("it has one");
                SCRATCH.with_borrow_mut(|packet| {
                    packet.clear();
                    packet.extend_from_slice(bytes);
                    form.packing.turn(packet);
                    self.trailing.dry_run(|matcher| {
                        engine.follow(
                            Pass {
                                matcher,
                                tables,
                                learning: Learning::All,
                                lag,
                            },
                            form,
                            packet,
                        );
                    });
                });
            }
        }
        self.store.forget(trailed);
        self.studied = end - trailed;
    }

    /// Runs `work`, which codes a packet, in the state that `base` names. That state does not change.
    /// If `work` gives the bytes that the peer will hold, they are kept, so that they can be committed.
    pub fn code<'a>(
        &mut self,
        datagram: &Profile,
        number: u64,
        base: Option<u64>,
        work: impl FnOnce(Pass) -> Result<Option<&'a [u8]>, Error>,
    ) -> Result<(), Error> {
        SCRATCH.with_borrow_mut(|cells| {
            cells.clear();
            let form = self.in_state(datagram, number, base, |pass| {
                if let Some(packet) = work(Pass {
                    matcher: &mut *pass.matcher,
                    ..pass
                })? {
                    pass.matcher.last_packet(packet, cells);
                }
                Ok(pass.matcher.cursor.form)
            })?;
            self.hold(number, base, Coding::Mixed(form), cells);
            Ok(())
        })
    }

    /// Appends `packet` as LZ77 and keeps it, unless it takes over `limit` bytes.
    pub fn encode_lz(
        &mut self,
        number: u64,
        packet: &[u8],
        limit: usize,
        out: &mut Vec<u8>,
    ) -> bool {
        SCRATCH.with_borrow_mut(|cells| {
            cells.clear();
            let lz = self.lz.get_or_insert_with(|| LzReplica::new(false).into());
            let kept = lz.encode(packet, limit, out, cells);
            let hold = |kept| self.hold(number, self.base, Coding::Lz(kept as u32), cells);
            kept.map(hold).is_some()
        })
    }

    pub fn decode_lz(
        &mut self,
        (number, base): (u64, Option<u64>),
        input: &[u8],
        out: &mut [u8],
    ) -> Result<usize, Error> {
        let oldest = self.previous.as_ref().and_then(|previous| previous.since);
        if base < oldest.max(self.trailing_base) {
            return Err(Error::TooLate);
        }
        let newest_first = self.store.committed().iter().rev();
        let later = newest_first.take_while(|entry| Some(entry.number) > base);
        let earlier = Earlier {
            commits: later.filter(|entry| entry.form().is_none()).count(),
            has_previous_codes: base < self.current.since,
        };
        SCRATCH.with_borrow_mut(|cells| {
            cells.clear();
            let lz = self.lz.get_or_insert_with(|| LzReplica::new(true).into());
            let (length, kept) = lz.decode(earlier, input, out, cells, &mut self.replayed)?;
            self.hold(number, base, Coding::Lz(kept as u32), cells);
            Ok(length)
        })
    }

    /// Keeps a packet's cells, if it has any and can still be committed.
    fn hold(&mut self, number: u64, base: Option<u64>, coding: Coding, cells: &[u8]) {
        if !cells.is_empty() && Some(number) > self.base {
            let lag = base.map_or(0, |base| number - base);
            self.store.insert(number, lag, coding, cells);
        }
    }

    fn in_state<T>(
        &mut self,
        datagram: &Profile,
        number: u64,
        base: Option<u64>,
        work: impl FnOnce(Pass) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let Some(lag) = base.map(|base| lag_feature(number - base)) else {
            return fresh_pass(datagram, work);
        };
        let mut generations = [Some(&mut self.current), self.previous.as_mut()]
            .into_iter()
            .flatten();
        let generation = generations
            .find(|generation| generation.since <= base)
            .ok_or(Error::TooLate)?;
        let (mut history, mut missing) = if base == self.base {
            (&mut self.history, &[][..])
        } else if base >= self.trailing_base {
            (&mut self.trailing, up_to(self.store.committed(), base))
        } else {
            return Err(Error::TooLate);
        };
        let lengths = mixed(missing).map(|(entry, _)| self.store.bytes(entry).len());
        self.replayed = lengths.clone().sum();
        let mut copy;
        if history.would_change(lengths) {
            copy = history.clone();
            extend_all(&mut copy, &self.store, missing);
            (history, missing) = (&mut copy, &[]);
        }
        history.dry_run(|matcher| {
            for (entry, form) in mixed(missing) {
                matcher.append(form, self.store.cells(entry));
            }
            work(Pass {
                matcher,
                tables: generation.weights.tables(),
                learning: Learning::Nothing,
                lag,
            })
        })
    }
}

fn up_to(entries: &[Entry], base: Option<u64>) -> &[Entry] {
    &entries[..entries
        .iter()
        .take_while(|entry| Some(entry.number) <= base)
        .count()]
}

/// Those that are not LZ77.
fn mixed(entries: &[Entry]) -> impl Iterator<Item = (&Entry, Form)> + Clone {
    (entries.iter()).filter_map(|entry| Some((entry, entry.form()?)))
}

fn extend_all(history: &mut History, store: &Store, entries: &[Entry]) {
    for (entry, form) in mixed(entries) {
        history.extend(|matcher| matcher.append(form, store.cells(entry)));
    }
}

fn lag_feature(lag: u64) -> u8 {
    lag.min(15) as u8
}
