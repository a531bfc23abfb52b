//! Tells plain payloads from bit-packed ones, and both from encrypted or compressed ones.

use std::io::Write;

use flate2::write::DeflateEncoder;
use flate2::{Compression, Decompress, FlushDecompress, Status};
use foldhash::HashMap;

/// The sample is this many runs of payloads, spread evenly over a flow, since a session often
/// opens with a download that is unlike the rest.
const RUNS: u64 = 8;
const RUN_BYTES: usize = 2048;
/// Fewer bytes look random even if they are not.
const LEAST_SAMPLE: usize = 1024;
/// Up to this much of a payload, or half of it, may be a plain header on an opaque body.
const HEADER: usize = 16;
/// Plain game traffic has been seen with up to 6.7 bits a byte, Huffman-coded with 7.5 or more.
const OPAQUE_BITS: f64 = 7.3;
/// Bytes that look random but repeat can be compressed.
const OPAQUE_RATIO: f64 = 0.7;
/// In plain records, some fields stay as they were in the packet before.
const OPAQUE_STEADY: f64 = 0.2;

/// Small numbers in wide fields leave runs of this many zero bits, which a compressor does not.
const ZERO_RUN: u32 = 10;
/// Such runs take 0.6% of random bits. They have been seen to take up to 1.6% of Huffman-coded
/// traffic, and 2.9% or more of bit-packed.
const PACKED_ZEROS: f64 = 0.022;
/// Runs of this many bits are looked for again.
const PHRASE: u32 = 24;
/// In bit-packed traffic 6% or more of them come again at another place in the byte, and in
/// byte-aligned traffic 0.3% or less.
const PACKED_SHIFTS: f64 = 0.02;

/// What the payloads of a flow look like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Nature {
    /// Fields start at whole bytes. Too few bytes to judge by count as this.
    Plain,
    /// Fields start at any bit.
    BitPacked,
    /// Encrypted, or compressed already.
    Opaque,
}

impl Nature {
    /// What most bytes of these flows are, if most are one thing. Each comes with its bytes.
    pub fn of_most(flows: impl Iterator<Item = (u64, Self)>) -> Self {
        let mut bytes = [0u128; 3];
        flows.for_each(|(count, nature)| bytes[nature as usize] += u128::from(count));
        let is_most = |&nature: &Self| 2 * bytes[nature as usize] > bytes.iter().sum();
        let mut others = [Self::BitPacked, Self::Opaque].into_iter();
        others.find(is_most).unwrap_or(Self::Plain)
    }
}

/// Samples the payloads of one flow.
pub(crate) struct Probe {
    sample: Vec<u8>,
    /// Where the latest payload's part starts in `sample`.
    latest: usize,
    /// The bytes in `sample` that the payload before had at the same place.
    steady: usize,
    /// The first payload of each run, as far as a run is long.
    firsts: Vec<Box<[u8]>>,
    seen: u64,
    total: u64,
}

impl Probe {
    /// For a flow with this many payload bytes.
    pub fn new(total: u64) -> Self {
        Self {
            sample: Vec::new(),
            latest: 0,
            steady: 0,
            firsts: Vec::new(),
            seen: 0,
            total,
        }
    }

    pub fn add(&mut self, payload: &[u8]) {
        self.seen += payload.len() as u64;
        let run = (self.sample.len() / RUN_BYTES) as u64;
        if run < RUNS && self.seen > self.total / RUNS * run {
            if self.firsts.len() == run as usize {
                self.firsts
                    .push(payload[..payload.len().min(RUN_BYTES)].into());
            }
            let body = &payload[HEADER.min(payload.len() / 2)..];
            let room = RUN_BYTES - self.sample.len() % RUN_BYTES;
            let body = &body[..body.len().min(room)];
            let pairs = self.sample[self.latest..].iter().zip(body);
            self.steady += pairs.filter(|(before, now)| before == now).count();
            self.latest = self.sample.len();
            self.sample.extend(body);
        }
    }

    #[cfg(feature = "measure")]
    pub fn nature(&self) -> Nature {
        if self.is_opaque() {
            Nature::Opaque
        } else if self.is_bit_packed() {
            Nature::BitPacked
        } else {
            Nature::Plain
        }
    }

    pub fn is_opaque(&self) -> bool {
        let sample = &self.sample[..];
        let looks_random = || {
            self.steady as f64 <= OPAQUE_STEADY * sample.len() as f64
                && entropy(sample) >= OPAQUE_BITS
                && deflated(sample) as f64 >= OPAQUE_RATIO * sample.len() as f64
        };
        let mut inflater = Decompress::new(false);
        let compressed =
            (self.firsts.iter()).filter(|payload| is_compressed(payload, &mut inflater));
        sample.len() >= LEAST_SAMPLE
            && (2 * compressed.count() > self.firsts.len()
                || looks_random() && !self.is_bit_packed())
    }

    /// Engines fill a byte from either end.
    fn is_bit_packed(&self) -> bool {
        let reversed = || Vec::from_iter(self.sample.iter().map(|byte| byte.reverse_bits()));
        self.sample.len() >= LEAST_SAMPLE
            && (has_shifting_fields(&self.sample) || has_shifting_fields(&reversed()))
    }
}

/// Whether deflate or zstd data follows a short header.
fn is_compressed(payload: &[u8], inflater: &mut Decompress) -> bool {
    const ZSTD: &[u8] = b"\x28\xb5\x2f\xfd";
    const FLUSH: &[u8] = b"\0\0\xff\xff";
    let mut out = Vec::with_capacity(32 * payload.len());
    (0..HEADER.min(payload.len() / 2)).any(|header| {
        let body = &payload[header..];
        inflater.reset(false);
        out.clear();
        let status = inflater.decompress_vec(body, &mut out, FlushDecompress::Sync);
        let ends = match status {
            Ok(Status::StreamEnd) => true,
            Ok(_) => body.ends_with(FLUSH) || payload.len() == RUN_BYTES,
            Err(_) => false,
        };
        let is_most = 4 * inflater.total_in() as usize >= 3 * body.len();
        body.starts_with(ZSTD) || ends && is_most && out.len() >= HEADER
    })
}

/// Whether there are runs of zeros, and phrases that come again at other places in the byte. Bits
/// count from the low end.
fn has_shifting_fields(sample: &[u8]) -> bool {
    let bits = || {
        sample
            .iter()
            .flat_map(|byte| (0..8).map(move |place| u32::from(byte >> place & 1)))
    };
    let share = |count: usize| count as f64 / (8 * sample.len()) as f64;
    let (mut run, mut zeros) = (0, 0);
    for bit in bits() {
        if bit == 1 && run >= ZERO_RUN {
            zeros += run as usize;
        }
        run = (run + 1) * (1 - bit);
    }
    if share(zeros) < PACKED_ZEROS {
        return false;
    }
    let (mut phrase, mut aligned, mut shifted) = (0u32, 0, 0);
    let mut alignments =
        HashMap::<u32, u8>::with_capacity_and_hasher(8 * RUN_BYTES, Default::default());
    for (index, bit) in bits().enumerate() {
        if index % (8 * RUN_BYTES) == 0 {
            alignments.clear();
        }
        phrase = (phrase << 1 | bit) % (1 << PHRASE);
        // One with few changes is found everywhere.
        if (phrase ^ phrase >> 1).count_ones() >= PHRASE / 4 {
            let (seen, place) = (alignments.entry(phrase).or_default(), 1 << (index % 8));
            aligned += usize::from(*seen & place != 0);
            shifted += usize::from(*seen & place == 0 && *seen != 0);
            *seen |= place;
        }
    }
    share(shifted) >= PACKED_SHIFTS && 4 * shifted >= aligned
}

fn entropy(bytes: &[u8]) -> f64 {
    let mut counts = [0u32; 256];
    bytes
        .iter()
        .for_each(|&byte| counts[usize::from(byte)] += 1);
    let shares = counts.map(|count| f64::from(count) / bytes.len() as f64);
    let present = shares.iter().filter(|&&share| share > 0.0);
    present.map(|share| -share * share.log2()).sum()
}

fn deflated(bytes: &[u8]) -> usize {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
    let written = encoder.write_all(bytes).and_then(|()| encoder.finish());
    written.expect("a Vec takes any bytes").len()
}
