//! The packets to measure, in memory.

use std::io::{Read, Seek};
use std::ops::Range;
use std::time::Duration;

use foldhash::HashMap;

use super::Error;
use super::fingerprint::{Fingerprint, Fingerprinter};
use crate::codec::{Direction, Mode};
use crate::traffic::opacity::{Nature, Probe};
use crate::traffic::{Capture, Channel, Histogram, Message, Protocol};

/// The memory that a packet takes, besides its bytes.
const PACKET_OVERHEAD: u64 = 16;
/// A longer step back is the capture's clock being set, and time counts on from there.
const LONGEST_REORDERING: Duration = Duration::from_secs(1);
/// Longer than any round trip, and short enough that one wild time does not use up the count.
const LONGEST_GAP: Duration = Duration::from_secs(3600);

/// At most this many tracks show what the payloads look like.
const PROBED: usize = 64;

/// One direction of one connection: one of its reliable ordered channels, or all the rest.
#[derive(Clone, Debug, Default)]
pub(super) struct Track {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    /// Nanoseconds from the first packet. They never step back.
    times: Vec<u64>,
    /// The capture's clock at the last of `times`.
    latest: Duration,
    /// Whether it is a reliable ordered channel beside other messages, which PGTP codes as a stream.
    pub is_stream: bool,
}

impl Track {
    /// A track of the same channel, without packets.
    pub fn emptied(&self) -> Self {
        Self {
            is_stream: self.is_stream,
            ..Self::default()
        }
    }

    pub fn push(&mut self, time: Duration, payload: &[u8]) {
        if self.ends.is_empty() || self.latest.saturating_sub(time) > LONGEST_REORDERING {
            self.latest = time;
        }
        let gap = time.saturating_sub(self.latest).min(LONGEST_GAP);
        let before = self.times.last().copied().unwrap_or(0);
        self.times
            .push(before.saturating_add(gap.as_nanos() as u64));
        self.latest = self.latest.max(time);
        self.bytes.extend_from_slice(payload);
        self.ends.push(self.bytes.len());
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// The bytes of these packets, end to end.
    pub fn bytes(&self, packets: Range<usize>) -> &[u8] {
        let offset = |index: usize| index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.bytes[offset(packets.start)..offset(packets.end)]
    }

    pub fn packet(&self, index: usize) -> &[u8] {
        self.bytes(index..index + 1)
    }

    pub fn packets(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|index| self.packet(index))
    }

    /// Its first packets, up to the one that reaches this many bytes.
    pub fn opening(&self, bytes: usize) -> Self {
        let count = self
            .len()
            .min(self.ends.partition_point(|&end| end < bytes) + 1);
        Self {
            bytes: self.bytes(0..count).to_vec(),
            ends: self.ends[..count].to_vec(),
            times: self.times[..count].to_vec(),
            latest: self.latest,
            is_stream: self.is_stream,
        }
    }

    pub fn longest(&self) -> usize {
        self.packets().map(<[u8]>::len).max().unwrap_or(0)
    }

    pub fn times(&self) -> &[u64] {
        &self.times
    }

    /// The memory that it takes.
    pub fn size(&self) -> u64 {
        self.bytes.len() as u64 + self.len() as u64 * PACKET_OVERHEAD
    }
}

/// One direction of every connection to the servers of some captures.
#[derive(Clone, Debug)]
pub struct Workload {
    /// None is empty, and there is at least one.
    pub(super) tracks: Vec<Track>,
    pub(super) connections: usize,
    pub(super) header_bytes: u64,
    /// One for each capture.
    pub(super) fingerprints: Vec<Fingerprint>,
    pub(super) direction: Direction,
    pub(super) sampled: bool,
    /// Whether all of it is TCP or on reliable ordered channels.
    all_in_order: bool,
}

impl Workload {
    /// A limit under which the slowest built-in codec takes minutes.
    pub const DEFAULT_LIMIT: u64 = 256_000_000;
    /// Each connection builds every codec afresh, which for some takes milliseconds.
    pub const MAX_CONNECTIONS: usize = 20_000;

    /// Loads up to `limit` bytes, with each packet counted as its payload and 16 more.
    ///
    /// Past that, or [`MAX_CONNECTIONS`](Self::MAX_CONNECTIONS), it takes a seeded sample of whole
    /// connections, and the start of the last one drawn.
    pub fn load<R: Read + Seek>(
        captures: &mut [Capture<R>],
        direction: Direction,
        limit: u64,
    ) -> Result<Self, Error> {
        let (allowances, sampled) = allot(captures, direction, limit);
        let mut workload = Self {
            tracks: Vec::new(),
            connections: 0,
            header_bytes: 0,
            fingerprints: Vec::new(),
            direction,
            sampled,
            all_in_order: true,
        };
        for (index, (capture, allowances)) in captures.iter_mut().zip(allowances).enumerate() {
            let added = workload.add(capture, &allowances);
            added.map_err(|cause| Error::Capture {
                capture: index,
                cause,
            })?;
        }
        if workload.tracks.is_empty() {
            return Err(Error::NoPackets(direction));
        }
        if workload.all_in_order {
            (workload.tracks.iter_mut()).for_each(|track| track.is_stream = false);
        }
        Ok(workload)
    }

    fn add<R: Read + Seek>(
        &mut self,
        capture: &mut Capture<R>,
        allowances: &HashMap<u64, u64>,
    ) -> Result<(), crate::traffic::Error> {
        let (mut places, mut taken) = (HashMap::default(), HashMap::default());
        let is_tcp = capture.server().protocol == Protocol::Tcp;
        let mut fingerprinter = Fingerprinter::default();
        capture.read(|message: &Message<'_>| {
            fingerprinter.add(message);
            let allowance = allowances.get(&message.connection);
            let Some(&allowance) = allowance.filter(|_| message.direction == self.direction) else {
                return;
            };
            let taken: &mut u64 = taken.entry(message.connection).or_default();
            if *taken >= allowance {
                return;
            }
            *taken += message.payload.len() as u64 + PACKET_OVERHEAD;
            let stream = (message.channel).filter(|it| matches!(it, Channel::ReliableOrdered(_)));
            let place = *places
                .entry((message.connection, stream))
                .or_insert_with(|| {
                    self.all_in_order &= is_tcp || stream.is_some();
                    self.tracks.push(Track {
                        is_stream: stream.is_some(),
                        ..Track::default()
                    });
                    self.tracks.len() - 1
                });
            self.tracks[place].push(message.time, message.payload);
            self.header_bytes += message.headers as u64;
        })?;
        self.connections += taken.len();
        self.fingerprints.push(fingerprinter.print);
        Ok(())
    }

    /// `stream` for TCP and reliable ordered channels, and `acked` if there is anything else.
    pub fn natural_mode(&self) -> Mode {
        if self.all_in_order {
            Mode::Stream
        } else {
            Mode::Acked
        }
    }

    /// Whether it has reliable ordered channels beside other messages. In `acked` mode each of
    /// those is coded as a stream, as PGTP would.
    pub fn has_streams(&self) -> bool {
        self.tracks.iter().any(|track| track.is_stream)
    }

    /// Whether time passes in it. If not, no ack can arrive before the last packet has left.
    pub fn has_times(&self) -> bool {
        self.tracks
            .iter()
            .any(|track| track.times.last() > Some(&0))
    }

    pub(super) fn nature(&self) -> Nature {
        let mut largest = Vec::from_iter(&self.tracks);
        largest.sort_by_key(|track| std::cmp::Reverse(track.bytes.len()));
        Nature::of_most(largest.iter().take(PROBED).map(|track| {
            let bytes = track.bytes.len() as u64;
            let mut probe = Probe::new(bytes);
            track.packets().for_each(|packet| probe.add(packet));
            (bytes, probe.nature())
        }))
    }

    pub(super) fn lengths(&self) -> Histogram {
        let mut lengths = Histogram::default();
        let packets = self.tracks.iter().flat_map(Track::packets);
        packets.for_each(|packet| lengths.add_length(packet.len()));
        lengths
    }

    pub(super) fn packets(&self) -> u64 {
        self.tracks.iter().map(|track| track.len() as u64).sum()
    }

    pub(super) fn bytes(&self) -> u64 {
        self.tracks.iter().map(|it| it.bytes.len() as u64).sum()
    }
}

/// The memory that each chosen connection of each capture may take, and whether that leaves
/// anything out.
fn allot<R: Read + Seek>(
    captures: &[Capture<R>],
    direction: Direction,
    mut limit: u64,
) -> (Vec<HashMap<u64, u64>>, bool) {
    let mut flows = Vec::new();
    for (index, capture) in captures.iter().enumerate() {
        flows.extend(capture.flows(direction).map(|flow| {
            let memory = flow.totals.captured_bytes + flow.totals.packets * PACKET_OVERHEAD;
            (index, flow.connection, memory)
        }));
    }
    let total: u64 = flows.iter().map(|&(_, _, memory)| memory).sum();
    let sampled = total > limit || flows.len() > Workload::MAX_CONNECTIONS;
    fastrand::Rng::with_seed(0).shuffle(&mut flows);

    let mut allowances = vec![HashMap::default(); captures.len()];
    for (index, connection, memory) in flows.into_iter().take(Workload::MAX_CONNECTIONS) {
        if limit > 0 {
            allowances[index].insert(connection, memory.min(limit));
            limit -= memory.min(limit);
        }
    }
    (allowances, sampled)
}
