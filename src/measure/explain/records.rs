//! Finds the records that repeat in a kind of packet, and the bytes that tell whose each is.

use std::ops::Range;

use foldhash::HashMap;

use super::kinds::Pair;

const LENGTHS: Range<usize> = 3..200;
/// Records are looked for in this much of each of this many packets.
const SEARCHED: usize = 1024;
const PACKETS: usize = 48;
/// An id follows at most this many bytes of its record.
const BEFORE_ID: usize = 4;
const LONGEST_HEADER: usize = 96;
/// Fields are described from at most about this many pairs of records.
pub(super) const ROWS: usize = 2000;

#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub start: usize,
    pub length: usize,
}

impl Layout {
    pub fn find(pairs: &[Pair<'_>]) -> Option<Self> {
        let lengths = Vec::from_iter(pairs.iter().map(|[_, packet]| packet.len()));
        let packets = pairs.iter().take(PACKETS);
        let packets = Vec::from_iter(packets.map(|[_, it]| &it[..it.len().min(SEARCHED)]));
        let likeness = Vec::from_iter(LENGTHS.map_while(|length| likeness(&packets, length)));
        let mut sorted = likeness.clone();
        sorted.sort_by(f64::total_cmp);
        let (usual, best) = (*sorted.get(sorted.len() / 2)?, *sorted.last()?);

        // Lengths that go up in steps need little more proof. Without them, a row of floats or a
        // run of zeros must not pass for records.
        let excess = |length: usize| likeness[length - LENGTHS.start] - usual;
        let mut candidates = LENGTHS.take(likeness.len());
        let stepped = candidates
            .clone()
            .rev()
            .find(|&length| excess(length) > 0.02 && has_steps(&lengths, length));
        let length = stepped.or_else(|| {
            let length = candidates.find(|&length| excess(length) >= 0.8 * (best - usual))?;
            (length > 4 && excess(length) >= 0.12).then_some(length)
        })?;
        // The lengths say where in a record the header ends, unless there is a trailer. An id that
        // would then lie deep in its record shows that there is.
        let earliest = header(&packets, length);
        let from = |place: usize| Self {
            start: earliest + (place + length - earliest % length) % length,
            length,
        };
        let (remainder, share) = commonest_remainder(&lengths, length);
        let by_lengths = from(if share > 0.6 { remainder } else { earliest });
        Some(match by_lengths.id(pairs) {
            Some(id) if share <= 0.6 || id.start > BEFORE_ID => from(by_lengths.start + id.start),
            _ => by_lengths,
        })
    }

    pub fn records(self, packet: &[u8]) -> std::slice::ChunksExact<'_, u8> {
        packet
            .get(self.start..)
            .unwrap_or_default()
            .chunks_exact(self.length)
    }

    /// The bytes by which a record best finds its like in the packet before, if any do as well as its
    /// place does.
    pub fn id(self, pairs: &[Pair<'_>]) -> Option<Range<usize>> {
        let alike = |id: Option<&Range<usize>>| {
            let rows = self.rows(pairs, id, ROWS / 10);
            let equal = rows
                .iter()
                .flat_map(|[before, now]| before.iter().zip(*now));
            equal.filter(|(before, now)| before == now).count()
        };
        let ids = (0..self.length).flat_map(|at| [at..at + 1, at..at + 2]);
        let scored = Vec::from_iter(
            ids.filter(|id| id.end <= self.length)
                .map(|id| (alike(Some(&id)), id)),
        );
        let best = scored.iter().map(|it| it.0).max()?.max(alike(None));
        Some(scored.into_iter().find(|it| 50 * it.0 >= 49 * best)?.1)
    }

    /// Pairs about `most` records with those before them: of the same id, or else in the same place.
    pub fn rows<'a>(
        self,
        pairs: &[Pair<'a>],
        id: Option<&Range<usize>>,
        most: usize,
    ) -> Vec<Pair<'a>> {
        let (mut rows, mut looked_at) = (Vec::new(), 0);
        for &[before, now] in pairs {
            let now = self.records(now).take(ROWS / 10);
            looked_at += now.len();
            match id {
                None => rows.extend(self.records(before).zip(now).map(<[_; 2]>::from)),
                Some(id) => {
                    let mut known = HashMap::default();
                    for record in self.records(before).take(ROWS / 10) {
                        // Bytes that two records share are no id.
                        known
                            .entry(&record[id.clone()])
                            .and_modify(|it| *it = None)
                            .or_insert(Some(record));
                    }
                    rows.extend(
                        now.filter_map(|record| {
                            Some([(*known.get(&record[id.clone()])?)?, record])
                        }),
                    );
                }
            }
            if looked_at >= most {
                break;
            }
        }
        rows
    }

    /// Whether entities often come in another order than in the packet before.
    pub fn is_unsteady(self, pairs: &[Pair<'_>], id: &Range<usize>) -> bool {
        let is_reordered = |pair: &&Pair<'_>| {
            let rows = self.rows(&[**pair], Some(id), 0);
            !rows.is_sorted_by_key(|[before, _]| before.as_ptr())
        };
        4 * pairs.iter().take(PACKETS).filter(is_reordered).count() > pairs.len().min(PACKETS)
    }
}

/// The share of bytes that equal the one this far on, while most bytes are in packets of two such
/// lengths or more.
fn likeness(packets: &[&[u8]], distance: usize) -> Option<f64> {
    let (mut equal, mut compared, mut covered) = (0, 0, 0);
    for packet in packets.iter().filter(|packet| packet.len() >= 2 * distance) {
        let pairs = packet.iter().zip(&packet[distance..]);
        equal += u32::from(
            pairs
                .map(|(one, other)| u16::from(one == other))
                .sum::<u16>(),
        );
        compared += packet.len() - distance;
        covered += packet.len();
    }
    let all: usize = packets.iter().map(|packet| packet.len()).sum();
    (2 * covered > all).then(|| f64::from(equal) / compared as f64)
}

fn commonest_remainder(lengths: &[usize], step: usize) -> (usize, f64) {
    let mut counts = vec![0u32; step];
    lengths.iter().for_each(|length| counts[length % step] += 1);
    let (count, remainder) = counts.into_iter().zip(0..).max().unwrap_or_default();
    (remainder, f64::from(count) / lengths.len() as f64)
}

/// Whether nearly all lengths are whole steps apart, and no single one is nearly all.
fn has_steps(lengths: &[usize], step: usize) -> bool {
    let (remainder, share) = commonest_remainder(lengths, step);
    let mut fitting = Vec::from_iter(lengths.iter().filter(|&length| length % step == remainder));
    fitting.sort_unstable();
    share > 0.95 && fitting.get(fitting.len() / 10) != fitting.get(fitting.len() * 9 / 10)
}

/// The header ends after the last early byte that differs from the one a record later, where the
/// bytes at its place in later records do not.
fn header(packets: &[&[u8]], length: usize) -> usize {
    let share = |offset: usize, count: usize| {
        let pairs = packets.iter().flat_map(|packet| {
            let column = packet.iter().skip(offset).step_by(length);
            column.clone().zip(column.skip(1)).take(count)
        });
        let (equal, all) = pairs.fold((0, 0), |(equal, all), (a, b)| {
            (equal + u32::from(a == b), all + 1)
        });
        f64::from(equal) / f64::from(all)
    };
    let is_odd = |&offset: &usize| {
        let later = share(offset + length, 8);
        later > 0.8 && share(offset, 1) < 0.3 * later
    };
    (0..LONGEST_HEADER.min(2 * length))
        .rfind(is_odd)
        .map_or(0, |last| last + 1)
}
