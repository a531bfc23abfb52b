//! Tells payloads that are encrypted or already compressed from plain ones.

use std::io::Write;

use flate2::Compression;
use flate2::write::DeflateEncoder;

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

/// Samples the payloads of one flow.
pub(crate) struct Probe {
    sample: Vec<u8>,
    /// Where the latest payload's part starts in `sample`.
    latest: usize,
    /// The bytes in `sample` that the payload before had at the same place.
    steady: usize,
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
            seen: 0,
            total,
        }
    }

    pub fn add(&mut self, payload: &[u8]) {
        self.seen += payload.len() as u64;
        let run = (self.sample.len() / RUN_BYTES) as u64;
        if run < RUNS && self.seen > self.total / RUNS * run {
            let body = &payload[HEADER.min(payload.len() / 2)..];
            let room = RUN_BYTES - self.sample.len() % RUN_BYTES;
            let body = &body[..body.len().min(room)];
            let pairs = self.sample[self.latest..].iter().zip(body);
            self.steady += pairs.filter(|(before, now)| before == now).count();
            self.latest = self.sample.len();
            self.sample.extend(body);
        }
    }

    /// Whether the bytes look random. Too few to judge by do not.
    pub fn is_opaque(&self) -> bool {
        self.sample.len() >= LEAST_SAMPLE
            && self.steady as f64 <= OPAQUE_STEADY * self.sample.len() as f64
            && entropy(&self.sample) >= OPAQUE_BITS
            && deflated(&self.sample) as f64 >= OPAQUE_RATIO * self.sample.len() as f64
    }
}

/// Whether most bytes of these flows are in opaque ones. Each comes with its bytes.
pub(crate) fn mostly_opaque(flows: impl Iterator<Item = (u64, bool)>) -> bool {
    let signed = flows.map(|(bytes, opaque)| i128::from(bytes) * if opaque { 1 } else { -1 });
    signed.sum::<i128>() > 0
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
