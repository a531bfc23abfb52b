//! Sorts packets into kinds, by the byte or the length that says most about the rest of them.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::measure::Workload;
use crate::measure::workload::Track;

/// A type is looked for this far into a packet, and judged by the bytes up to `JUDGED`.
const SEARCHED: usize = 16;
const JUDGED: usize = 24;
/// It is chosen on this many runs of this many packets.
const RUNS: usize = 32;
const RUN: usize = 32;
/// Rarer values are one kind together.
const MAX_KINDS: usize = 24;
/// Fewer pairs say nothing.
pub(super) const LEAST_ROWS: usize = 8;
/// Each kind is described from at most about this many pairs of packets.
const PAIRS: u64 = 512;

/// Two packets of one kind that follow each other in a connection.
pub(super) type Pair<'a> = [&'a [u8]; 2];

#[derive(Clone, Copy, PartialEq)]
enum Key {
    Nothing,
    Byte(usize),
    Length,
}

impl Key {
    /// A packet that lacks the byte has a value of its own.
    #[inline]
    fn of(self, packet: &[u8]) -> usize {
        match self {
            Self::Nothing => 0,
            Self::Byte(offset) => packet.get(offset).map_or(256, |&byte| byte.into()),
            Self::Length => packet.len(),
        }
    }
}

/// Some packets of a kind, spread over the workload.
#[derive(Default)]
pub(super) struct Sample<'a> {
    /// How many the kind has.
    pub packets: u64,
    pub pairs: Vec<Pair<'a>>,
}

pub(super) struct Sorter {
    key: Key,
    /// The values that are kinds, each with whether it is in a stream beside other messages.
    values: Vec<(bool, usize)>,
    kinds: HashMap<(bool, usize), usize>,
}

impl Sorter {
    pub fn new(workload: &Workload) -> Self {
        let key = choose(&runs(workload));
        let mut bytes = HashMap::<_, usize>::default();
        for track in &workload.tracks {
            for packet in track.packets() {
                *bytes.entry((track.is_stream, key.of(packet))).or_default() += packet.len();
            }
        }
        let mut values = Vec::from_iter(bytes.keys().copied());
        values.sort_by_key(|value| (Reverse(bytes[value]), *value));
        values.truncate(MAX_KINDS);
        let kinds = values.iter().copied().zip(0..).collect();
        Self { key, values, kinds }
    }

    #[inline]
    pub fn kind(&self, track: &Track, packet: &[u8]) -> usize {
        let kind = self.kinds.get(&(track.is_stream, self.key.of(packet)));
        kind.copied().unwrap_or(self.values.len())
    }

    pub fn name(&self, kind: usize) -> String {
        let Some(&(is_stream, value)) = self.values.get(kind) else {
            return "all the rest".into();
        };
        let name = match self.key {
            Key::Nothing if self.values.len() > 1 => "messages".into(),
            Key::Nothing => "all packets".into(),
            Key::Byte(offset) if value > 255 => format!("no byte {offset}"),
            Key::Byte(offset) => format!("byte {offset} is 0x{value:02x}"),
            Key::Length => format!("length is {value}"),
        };
        name + if is_stream { ", reliable ordered" } else { "" }
    }

    /// One for each kind, and one for the rest.
    pub fn samples<'a>(&self, workload: &'a Workload) -> Vec<Sample<'a>> {
        let mut samples = Vec::from_iter((0..=self.values.len()).map(|_| Sample::default()));
        // A fixed step would fall in with a counter's period.
        let mut random = fastrand::Rng::with_seed(0);
        for track in &workload.tracks {
            let mut latest = vec![None; samples.len()];
            for packet in track.packets() {
                let kind = self.kind(track, packet);
                let sample = &mut samples[kind];
                sample.packets += 1;
                let Some(before) = latest[kind].replace(packet) else {
                    continue;
                };
                if (sample.pairs.len() as u64) < PAIRS {
                    sample.pairs.push([before, packet]);
                } else if let Some(pair) =
                    sample.pairs.get_mut(random.u64(..sample.packets) as usize)
                {
                    *pair = [before, packet];
                }
            }
        }
        samples
            .iter_mut()
            .for_each(|sample| random.shuffle(&mut sample.pairs));
        samples
    }
}

/// Runs of packets that follow each other, spread evenly.
fn runs(workload: &Workload) -> Vec<Vec<&[u8]>> {
    let step = (workload.packets() as usize / RUNS).max(RUN);
    let (mut runs, mut next) = (Vec::new(), 0);
    for track in &workload.tracks {
        while next < track.len() {
            let places = next..track.len().min(next + RUN);
            runs.push(places.map(|place| track.packet(place)).collect());
            next += step;
        }
        next -= track.len();
    }
    runs
}

/// The first key that says nearly as much as the best, if that says enough.
fn choose(runs: &[Vec<&[u8]>]) -> Key {
    let packets = runs.concat();
    let unsorted = bits(&packets, Key::Nothing);
    let keys = (0..SEARCHED).map(Key::Byte).chain([Key::Length]);
    let gain = |key| {
        // Sorting by a byte makes that byte free, which is no gain.
        let own = match key {
            Key::Byte(offset) => offset,
            _ => JUDGED,
        };
        let sorted = bits(&packets, key);
        let others = (0..=JUDGED).filter(|&column| column != own);
        (key, others.map(|it| unsorted[it] - sorted[it]).sum::<f64>())
    };
    let gains = Vec::from_iter(
        keys.filter(|&key| may_be_type(key, runs, &packets) && likens(key, runs))
            .map(gain),
    );
    let best = gains.iter().map(|&(_, gain)| gain).fold(0.0, f64::max);
    let least = (0.5 * best).max(0.5 * packets.len() as f64);
    let chosen = gains.iter().find(|&&(_, gain)| gain >= least);
    chosen.map_or(Key::Nothing, |&(key, _)| key)
}

/// A type has few values and comes back to them, unlike a clock or a player's number. It neither
/// counts up nor counts records.
fn may_be_type(key: Key, runs: &[Vec<&[u8]>], packets: &[&[u8]]) -> bool {
    let mut counts = HashMap::<usize, usize>::default();
    packets
        .iter()
        .for_each(|packet| *counts.entry(key.of(packet)).or_default() += 1);
    let mut counts = Vec::from_iter(counts.into_values());
    counts.sort_unstable_by_key(|&count| Reverse(count));
    let few = if key == Key::Length { 6 } else { MAX_KINDS };
    let is_few = 10 * counts.iter().take(few).sum::<usize>() >= 9 * packets.len();

    let (mut returns, mut ups, mut steps) = (0, 0, 0);
    for run in runs {
        let values = Vec::from_iter(run.iter().map(|packet| key.of(packet)));
        for (place, pair) in values.windows(2).enumerate() {
            returns += usize::from(pair[0] != pair[1] && values[..place].contains(&pair[1]));
            ups += usize::from(pair[1] == pair[0] + 1);
            steps += 1;
        }
    }
    let follows_length = || {
        key != Key::Length && correlation(packets.iter().map(|it| [key.of(it), it.len()])) > 0.95
    };
    is_few
        && 100 * returns > steps
        && (counts.len() < 6 || 4 * ups < 3 * steps && !follows_length())
}

/// Whether a packet is more like the last with its key than like the one just before it. A byte of
/// data may also say much about its neighbours, but no more than their own last values do.
fn likens(key: Key, runs: &[Vec<&[u8]>]) -> bool {
    let alike = |one: &[u8], other: &[u8]| {
        let pairs = one.iter().zip(other).take(JUDGED);
        let equal = pairs.filter(|(one, other)| one == other).count() as i64;
        let as_long = i64::from(key != Key::Length && one.len() == other.len());
        // A missing byte differs too.
        equal - (JUDGED.min(one.len().max(other.len())) as i64) + 2 * as_long
    };
    let (mut gain, mut changes) = (0, 0);
    for run in runs {
        for (place, packet) in run.iter().enumerate().skip(1) {
            let own = run[..place]
                .iter()
                .rfind(|earlier| key.of(earlier) == key.of(packet));
            if let Some(own) = own.filter(|_| key.of(run[place - 1]) != key.of(packet)) {
                gain += alike(own, packet) - alike(run[place - 1], packet);
                changes += 1;
            }
        }
    }
    // The key itself is one byte of each gain.
    gain >= 3 * changes
}

fn correlation(points: impl Iterator<Item = [usize; 2]>) -> f64 {
    let points = Vec::from_iter(points.map(|point| point.map(|it| it as f64)));
    let mean = |term: fn([f64; 2]) -> f64| {
        points.iter().copied().map(term).sum::<f64>() / points.len() as f64
    };
    let (x, y) = (mean(|[x, _]| x), mean(|[_, y]| y));
    let spreads = (mean(|[x, _]| x * x) - x * x) * (mean(|[_, y]| y * y) - y * y);
    (mean(|[x, y]| x * y) - x * y) / spreads.sqrt()
}

/// What each of the first bytes costs, and then the length, if each kind learns its own odds.
fn bits(packets: &[&[u8]], key: Key) -> [f64; JUDGED + 1] {
    let mut sorted = packets.to_vec();
    sorted.sort_by_key(|packet| key.of(packet));
    std::array::from_fn(|column| {
        let mut bits = 0.0;
        for kind in sorted.chunk_by(|one, other| key.of(one) == key.of(other)) {
            let (mut counts, mut seen, mut distinct, mut odds) = ([0u16; 256], 0.0, 0.0, 1.0f64);
            let value = |packet: &&[u8]| match column {
                JUDGED => Some(packet.len() as u8),
                _ => packet.get(column).copied(),
            };
            for value in kind.iter().filter_map(value) {
                // A new value is the likelier, the more there have been.
                let count = &mut counts[usize::from(value)];
                let weight = if *count == 0 {
                    (distinct + 1.0) / 256.0
                } else {
                    f64::from(*count)
                };
                odds *= weight / (seen + distinct + 1.0);
                distinct += f64::from(*count == 0);
                (*count, seen) = (*count + 1, seen + 1.0);
                if odds < 1e-250 {
                    bits -= std::mem::replace(&mut odds, 1.0).log2();
                }
            }
            bits -= odds.log2();
        }
        bits
    })
}
