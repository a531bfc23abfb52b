//! Sends one connection through one codec: counts, checks and times it.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::report::{Class, STAGES, class_of, stage_of};
use super::schedule::Schedule;
use super::workload::Track;
use super::{Error, heap};
use crate::codec::{self, AnyDecoder, AnyEncoder, Codec, Mode};

/// Long enough that reading the clock costs nothing, and short enough that most batches escape
/// being interrupted.
const BATCH_PACKETS: usize = 1024;
const BATCH_BYTES: usize = 256 << 10;
const MAX_PASSES: usize = 5;

pub(super) enum Failure {
    Codec(codec::Error),
    Mismatch(usize),
}

impl Failure {
    pub fn in_codec(self, name: &str, mode: Mode) -> Error {
        let codec = name.to_owned();
        match self {
            Self::Codec(cause) => Error::Codec { codec, mode, cause },
            Self::Mismatch(packet) => Error::Mismatch {
                codec,
                mode,
                packet,
            },
        }
    }
}

impl From<codec::Error> for Failure {
    fn from(error: codec::Error) -> Self {
        Self::Codec(error)
    }
}

/// What became of some packets.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub classes: [Class; 4],
    pub stages: [Class; STAGES],
    pub lost: u64,
    pub refused: u64,
    pub encoding: Duration,
    pub decoding: Duration,
}

impl Tally {
    pub fn add(&mut self, other: &Self) {
        let classes = self.classes.iter_mut().zip(other.classes);
        for (part, other) in classes.chain(self.stages.iter_mut().zip(other.stages)) {
            part.add(other);
        }
        self.lost += other.lost;
        self.refused += other.refused;
        self.encoding += other.encoding;
        self.decoding += other.decoding;
    }
}

/// The heap bytes of a warm encoder and a warm decoder.
pub(super) type Memory = [u64; 2];

/// One track on its way through a codec.
pub(super) struct Job<'a> {
    pub track: &'a Track,
    pub schedule: Schedule,
    /// Passes are repeated, for steadier times, until this much time has gone.
    pub min_time: Duration,
    /// Whether to measure memory too.
    pub weigh: bool,
}

pub(super) struct Runner<'a> {
    codec: &'a dyn Codec,
    mode: Mode,
    /// The cap that decoders are given. It does not tell them a packet's length.
    cap: usize,
    wire: Vec<u8>,
    /// Where each packet of the batch starts in `wire`, and where the last ends.
    bounds: Vec<usize>,
    decoded: Vec<u8>,
    lengths: Vec<Option<usize>>,
}

impl<'a> Runner<'a> {
    pub fn new(codec: &'a dyn Codec, mode: Mode, longest_packet: usize) -> Self {
        let cap = longest_packet.next_power_of_two().max(2048);
        Self {
            codec,
            mode,
            cap,
            wire: Vec::with_capacity(2 * (BATCH_BYTES + cap)),
            bounds: Vec::with_capacity(BATCH_PACKETS + 1),
            decoded: vec![0; BATCH_BYTES + 2 * cap],
            lengths: Vec::with_capacity(BATCH_PACKETS),
        }
    }

    /// Each batch counts with its best time over the passes. `progress` hears of new packets done.
    pub fn run(
        &mut self,
        mut job: Job<'_>,
        progress: &mut dyn FnMut(usize),
    ) -> Result<(Tally, Option<Memory>), Failure> {
        let started = Instant::now();
        if self.mode == Mode::Acked {
            job.schedule
                .rehearse(self.codec, job.track, &mut self.decoded[..self.cap])?;
        }
        let (mut best, first_memory) = self.pass(&job, progress)?;
        let (mut readings, mut memory) = (Vec::from_iter(first_memory), None);
        for _ in 1..MAX_PASSES {
            if started.elapsed() >= job.min_time && (!job.weigh || memory.is_some()) {
                break;
            }
            let (batches, reading) = self.pass(&job, &mut |_| {})?;
            for (best, batch) in best.iter_mut().zip(batches) {
                best.encoding = best.encoding.min(batch.encoding);
                best.decoding = best.decoding.min(batch.decoding);
            }
            memory = memory.or(reading.filter(|new| readings.iter().any(|old| agree(old, new))));
            readings.extend(reading);
        }
        let mut total = Tally::default();
        best.iter().for_each(|batch| total.add(batch));
        Ok((total, memory))
    }

    fn pass(
        &mut self,
        job: &Job<'_>,
        progress: &mut dyn FnMut(usize),
    ) -> Result<(Vec<Tally>, Option<Memory>), Failure> {
        let mut encoder = self.codec.bare_encoder(self.mode)?;
        let mut decoder = self.codec.bare_decoder(self.mode)?;
        let mut tallies = Vec::new();
        for batch in batches(job.track) {
            let encoding = self.encode(job, batch.clone(), &mut encoder)?;
            let decoding = self.decode(job, batch.clone(), &mut decoder)?;
            tallies.push(Tally {
                encoding,
                decoding,
                ..self.check(job, batch.clone())?
            });
            progress(batch.len());
        }
        let weigh = || Some([heap::freed_by(encoder)?, heap::freed_by(decoder)?]);
        Ok((tallies, job.weigh.then(weigh).flatten()))
    }

    fn encode(
        &mut self,
        job: &Job<'_>,
        batch: Range<usize>,
        encoder: &mut AnyEncoder,
    ) -> Result<Duration, codec::Error> {
        self.wire.clear();
        self.bounds.clear();
        self.bounds.push(0);
        let started = Instant::now();
        for number in batch {
            job.schedule.deliver_acks(number, encoder);
            encoder.encode(number as u64, job.track.packet(number), &mut self.wire)?;
            self.bounds.push(self.wire.len());
        }
        Ok(started.elapsed())
    }

    /// Decodes each packet to where it would lie in the track, had the batch been its start.
    fn decode(
        &mut self,
        job: &Job<'_>,
        batch: Range<usize>,
        decoder: &mut AnyDecoder,
    ) -> Result<Duration, codec::Error> {
        // No byte may be right just because an earlier pass left it there.
        let expected = job.track.bytes(batch.clone());
        for (byte, right) in self.decoded.iter_mut().zip(expected) {
            *byte = !right;
        }
        self.lengths.clear();
        let mut at = 0;
        let started = Instant::now();
        for (number, bounds) in batch.zip(self.bounds.windows(2)) {
            let input = &self.wire[bounds[0]..bounds[1]];
            let out = &mut self.decoded[at..][..self.cap];
            self.lengths
                .push(job.schedule.receive(number, decoder, input, out)?);
            at += job.track.packet(number).len();
        }
        Ok(started.elapsed())
    }

    fn check(&self, job: &Job<'_>, batch: Range<usize>) -> Result<Tally, Failure> {
        let (mut tally, mut at) = (Tally::default(), 0);
        for ((number, bounds), length) in batch.zip(self.bounds.windows(2)).zip(&self.lengths) {
            let packet = job.track.packet(number);
            let sent = Class {
                packets: 1,
                raw: packet.len() as u64,
                bytes: (bounds[1] - bounds[0]) as u64,
            };
            tally.classes[class_of(packet.len())].add(sent);
            tally.stages[stage_of(number)].add(sent);
            match *length {
                Some(length) if self.decoded[at..].get(..length) == Some(packet) => {}
                Some(_) => return Err(Failure::Mismatch(number)),
                None if job.schedule.arrives(number) => tally.refused += 1,
                None => tally.lost += 1,
            }
            at += packet.len();
        }
        Ok(tally)
    }
}

fn batches(track: &Track) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let mut ends = start + 1..=track.len().min(start + BATCH_PACKETS);
        let last = ends.clone().next_back()?;
        let end = ends
            .find(|&end| track.bytes(start..end).len() >= BATCH_BYTES)
            .unwrap_or(last);
        Some(std::mem::replace(&mut start, end)..end)
    })
}

/// The allocator rounds a chunk up to 16 bytes on one occasion, and to a page on another.
fn agree(a: &Memory, b: &Memory) -> bool {
    a.iter().zip(b).all(|(&a, &b)| a.abs_diff(b) <= 64 + a / 32)
}
