//! Sums the costs of one kind of packet.

use super::floats::Float;
use super::kinds::{Pair, Sample};
use super::marks::marks;
use super::records::{Layout, ROWS};
use super::{Column, Kind, Offset, Packet, Records};
use crate::codec::mix::Costs;
use crate::traffic::opacity::Nature;

/// Bytes further into a packet are counted, but not marked.
const MARKED: usize = 1500;

/// Bits by offset.
#[derive(Default)]
pub(super) struct Sums {
    bits: Vec<f64>,
    /// How many rows end just after each offset.
    ends: Vec<u64>,
}

impl Sums {
    #[inline]
    pub fn add(&mut self, row: &[f32]) {
        if row.len() > self.bits.len() {
            self.bits.resize(row.len(), 0.0);
            self.ends.resize(row.len(), 0);
        }
        for (sum, &bits) in self.bits.iter_mut().zip(row) {
            *sum += f64::from(bits);
        }
        if let Some(last) = row.len().checked_sub(1) {
            self.ends[last] += 1;
        }
    }

    pub fn means(&self) -> impl Iterator<Item = Offset> {
        let mut left: u64 = self.ends.iter().sum();
        (self.bits.iter().zip(&self.ends).enumerate()).map(move |(offset, (bits, ends))| {
            let count = left;
            left -= ends;
            Offset {
                offset,
                bits: bits / count as f64,
                count,
            }
        })
    }

    /// Also the floats among them, if `rows` are worth searching.
    fn columns(
        &self,
        rows: &[Pair<'_>],
        has_fields: bool,
        output_bits: f64,
    ) -> (Vec<Column>, Vec<Float>) {
        let costs = Vec::from_iter(self.means());
        let marked = &costs[..costs.len().min(MARKED)];
        let marks = marks(rows, marked)
            .into_iter()
            .chain(std::iter::repeat(None));
        let column = |(&cost, mark): (&Offset, _)| Column {
            cost,
            share: cost.bits * cost.count as f64 / output_bits,
            mark,
        };
        let floats = Float::find(rows, if has_fields { marked.len() } else { 0 });
        (costs.iter().zip(marks).map(column).collect(), floats)
    }
}

#[derive(Default)]
pub(super) struct Tally<'a> {
    sample: Sample<'a>,
    is_text: bool,
    /// Whether it is binary, with its fields at whole bytes.
    has_fields: bool,
    layout: Option<Layout>,
    /// Up to the records, and in them.
    sums: [Sums; 2],
    packets: u64,
    bytes: u64,
    pub compressed_bytes: u64,
    overhead_bits: f64,
    digit_bits: f64,
    example: Option<Packet>,
}

impl<'a> Tally<'a> {
    pub fn new(sample: Sample<'a>, nature: Nature) -> Self {
        let bytes = sample
            .pairs
            .iter()
            .take(32)
            .flat_map(|[_, packet]| packet.iter().take(MARKED));
        let is_printable = |byte: &&u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
        let is_text = 10 * bytes.clone().filter(is_printable).count() > 9 * bytes.count();
        let has_fields = !is_text && nature == Nature::Plain;
        Self {
            layout: (!is_text && nature != Nature::BitPacked)
                .then(|| Layout::find(&sample.pairs))
                .flatten(),
            sample,
            is_text,
            has_fields,
            ..Self::default()
        }
    }

    pub fn add(&mut self, packet: &[u8], costs: &Costs<'_>, describe: impl FnOnce() -> Packet) {
        if self.packets == self.sample.packets / 2 {
            self.example = Some(describe());
        }
        self.packets += 1;
        self.bytes += packet.len() as u64;
        self.compressed_bytes += costs.wire.len() as u64;
        self.overhead_bits += f64::from(costs.overhead);
        if self.is_text {
            let digits = packet
                .iter()
                .zip(costs.bytes)
                .filter(|(byte, _)| byte.is_ascii_digit());
            self.digit_bits += f64::from(digits.map(|(_, bits)| bits).sum::<f32>());
        }
        let Some(Layout { start, length }) = self.layout else {
            return self.sums[0].add(costs.bytes);
        };
        let (header, records) = costs.bytes.split_at(start.min(packet.len()));
        self.sums[0].add(header);
        records
            .chunks(length)
            .for_each(|record| self.sums[1].add(record));
    }

    /// `output` is the compressed bytes of all kinds. A kind without packets gives nothing.
    pub fn finish(self, index: usize, name: String, output: u64) -> Option<Kind> {
        let (pairs, output_bits) = (&self.sample.pairs, 8.0 * output.max(1) as f64);
        let (offsets, header_floats) = self.sums[0].columns(pairs, self.has_fields, output_bits);
        let mut floats = [header_floats, Vec::new()];
        let records = self.layout.map(|layout| {
            let id = layout.id(pairs);
            let rows = layout.rows(pairs, id.as_ref(), ROWS);
            let offsets;
            (offsets, floats[1]) = self.sums[1].columns(&rows, !self.is_text, output_bits);
            Records {
                start: layout.start,
                length: layout.length,
                offsets,
                unsteady_id: id.filter(|id| layout.is_unsteady(pairs, id)),
            }
        });
        Some(Kind {
            name,
            packets: self.packets,
            bytes: self.bytes,
            compressed_bytes: self.compressed_bytes,
            overhead_bits: self.overhead_bits / self.packets as f64,
            offsets,
            records,
            example: self.example?,
            index,
            floats,
            digits: self.is_text.then_some(self.digit_bits / output_bits),
        })
    }
}
