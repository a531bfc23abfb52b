//! The state that both ends build from the committed packets.
//!
//! History takes in each packet as it is committed. The tables study packets in batches, each in a
//! second history that trails at that packet's own base: they must learn how far to trust a history
//! that is a round trip old. The trailing history also lets the decoder go back for a late packet.

use super::store::{Entry, Store};
use crate::codec::Error;
use crate::codec::mix::datagram::fresh_pass;
use crate::codec::mix::group::scramble;
use crate::codec::mix::history::{Cell, History, MAX_KEPT, Matcher, Undo};
use crate::codec::mix::packet::{Engine, Pass};
use crate::codec::mix::profile::{Profile, Recipe};
use crate::codec::mix::weights::Weights;

/// Commits between two studies.
const BATCH: u64 = 16;
/// The latest commits wait for the next study, which keeps the trailing history this far back.
const MARGIN: usize = 8;
/// The most packets by which the trailing history falls behind the one being studied. It bounds
/// the store, whatever a packet claims as its base.
const MAX_TRAIL: usize = 128;
/// Every packet is studied at first, and later only a sample, to save time.
const EAGER_COMMITS: u64 = 256;

/// Tables, and the base from which on they were in use.
struct Generation {
    weights: Weights,
    since: Option<u64>,
}

pub(super) struct Replica {
    pub store: Store,
    /// The last packet committed.
    pub base: Option<u64>,
    /// The cells that were appended to the trailing history for the last late packet.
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
    journal: Vec<Undo>,
    /// The packet that was last coded.
    cells: Vec<Cell>,
}

impl Replica {
    pub fn new(recipe: &Recipe, takes_late_packets: bool) -> Self {
        let generation = || Generation {
            weights: Weights::new(recipe.tables),
            since: None,
        };
        Self {
            store: Store::default(),
            base: None,
            replayed: 0,
            commits: 0,
            history: History::new(recipe.history),
            trailing: History::new(recipe.history),
            trailing_base: None,
            studied: 0,
            current: generation(),
            previous: takes_late_packets.then(generation),
            journal: Vec::with_capacity(Undo::USUAL),
            cells: Vec::with_capacity(MAX_KEPT + 1),
        }
    }

    /// Commits the pending packet at `place`, and drops those before it.
    pub fn commit(&mut self, engine: &Engine, place: usize) {
        let entry = self.store.commit(place);
        self.history
            .extend(|matcher| matcher.append(self.store.cells(&entry)));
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

        let committed = self.store.committed();
        let end = committed.len() - MARGIN;
        let mut bytes = [0; MAX_KEPT + 1];
        let mut trailed = 0;
        let trusted = engine.profile.is_trusted(self.current.weights.gauges());
        let recipe = &engine.profile.recipe;
        let sampling = if trusted {
            recipe.sampling
        } else {
            recipe.lone_sampling
        };
        for (place, entry) in committed.iter().enumerate().take(end).skip(self.studied) {
            let floor = place
                .checked_sub(MAX_TRAIL)
                .map(|floor| committed[floor].number);
            let behind = up_to(&committed[trailed..place], entry.base().max(floor));
            self.trailing
                .extend(|matcher| append_all(matcher, &self.store, behind));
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
            if self.commits <= EAGER_COMMITS || draw.is_multiple_of(sampling.into()) {
                let cells = self.store.cells(entry);
                bytes
                    .iter_mut()
                    .zip(cells)
                    .for_each(|(byte, cell)| *byte = cell.byte);
                let (tables, lag) = (self.current.weights.tables(), lag_feature(entry.lag));
                self.trailing.rehearse(&mut self.journal, |matcher| {
                    engine.follow(
                        Pass {
                            matcher,
                            tables,
                            adapt: true,
                            lag,
                        },
                        &bytes[..cells.len() - 1],
                    );
                });
            }
        }
        self.store.forget(trailed);
        self.studied = end - trailed;
    }

    /// Runs `work`, which codes a packet and returns its length, in the state that `base` names.
    /// Nothing changes until [`Self::keep`].
    pub fn code(
        &mut self,
        datagram: &Profile,
        number: u64,
        base: Option<u64>,
        work: impl FnOnce(Pass) -> Result<usize, Error>,
    ) -> Result<usize, Error> {
        let cells = &mut self.cells;
        let work = |pass: Pass| {
            let length = work(Pass {
                matcher: &mut *pass.matcher,
                ..pass
            })?;
            cells.clear();
            cells.extend(pass.matcher.last_packet(length));
            Ok(length)
        };
        let Some(lag) = base.map(|base| lag_feature(number - base)) else {
            return fresh_pass(datagram, work);
        };
        let mut generations = [Some(&mut self.current), self.previous.as_mut()]
            .into_iter()
            .flatten();
        let generation = generations
            .find(|generation| generation.since <= base)
            .ok_or(Error::TooLate)?;
        let (history, missing) = if base == self.base {
            (&mut self.history, &[][..])
        } else if base >= self.trailing_base {
            (&mut self.trailing, up_to(self.store.committed(), base))
        } else {
            return Err(Error::TooLate);
        };
        self.replayed = missing
            .iter()
            .map(|entry| self.store.cells(entry).len())
            .sum();
        history.rehearse(&mut self.journal, |matcher| {
            append_all(matcher, &self.store, missing);
            work(Pass {
                matcher,
                tables: generation.weights.tables(),
                adapt: false,
                lag,
            })
        })
    }

    /// Keeps the packet that was last coded, so that it can be committed.
    pub fn keep(&mut self, number: u64, base: Option<u64>) {
        if Some(number) > self.base {
            self.store
                .insert(number, base.map_or(0, |base| number - base), &self.cells);
        }
    }
}

fn up_to(entries: &[Entry], base: Option<u64>) -> &[Entry] {
    &entries[..entries
        .iter()
        .take_while(|entry| Some(entry.number) <= base)
        .count()]
}

fn append_all(matcher: &mut Matcher, store: &Store, entries: &[Entry]) {
    entries
        .iter()
        .for_each(|entry| matcher.append(store.cells(entry)));
}

fn lag_feature(lag: u64) -> u8 {
    lag.min(15) as u8
}
