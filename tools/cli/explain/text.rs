//! What `pgtp explain` prints, and the words that its page shares.

use indicatif::HumanCount;
use pgtp::measure::explain::{Column, Explanation, Kind, Mark, Packet};

use super::Outcome;
use crate::output::{self, Table, percent};
use crate::report::heat::{Cell, HeatMap};

pub const LEGEND: &str =
    "Mean bits at each offset, from 0. Marks: = constant, + counter, ~ smooth number, # noise.";
/// Kinds with less of the output, and offsets further on, are only in `--json` and `--csv`.
const SHOWN_SHARE: f64 = 0.02;
const SHOWN_OFFSETS: usize = 384;
const WIDTH: usize = 100;

pub fn render(outcome: &Outcome) -> String {
    let found = &outcome.found;
    let mut blocks = vec![intro(outcome).join("\n")];
    if let Some(packet) = &found.packet {
        blocks.push(hex(packet, usize::MAX).to_string());
        return blocks.join("\n\n");
    }
    blocks.extend([table(found).to_string(), LEGEND.into()]);
    for (rank, kind) in shown(found) {
        let maps = maps(kind).map(|map| map.to_string());
        blocks
            .push(Vec::from_iter([heading(rank, kind, found)].into_iter().chain(maps)).join("\n"));
    }
    let advice = Vec::from_iter(advice(found).iter().map(|text| bullet(text)));
    blocks.push(format!("Advice\n{}", advice.join("\n")));
    blocks.join("\n\n")
}

pub fn intro(outcome: &Outcome) -> Vec<String> {
    let found = &outcome.found;
    let mut lines = Vec::from_iter(outcome.captures.iter().map(ToString::to_string));
    let model = (outcome.model.as_ref()).map_or("untrained".into(), |name| {
        format!("with {}", output::plain(name))
    });
    lines.push(format!(
        "{} packets {}, {} bytes. mix ({}, {model}) leaves {} bytes: {}.",
        HumanCount(found.packets),
        outcome.direction,
        HumanCount(found.bytes),
        outcome.mode,
        HumanCount(found.compressed_bytes),
        percent(found.compressed_bytes as f64 / found.bytes as f64),
    ));
    lines.push(format!(
        "Of those, {:.1} bits a packet are the codec's header, the length and the rounding to bytes.",
        found.overhead_bits
    ));
    lines
}

pub fn table(found: &Explanation) -> Table {
    let row = |(kind, rank): (&Kind, u32)| {
        let mean = |bytes: u64| format!("{:.1}", bytes as f64 / kind.packets as f64);
        vec![
            format!("{rank}. {}", kind.name),
            percent(found.share_of(kind)),
            HumanCount(kind.packets).to_string(),
            mean(kind.bytes),
            mean(kind.compressed_bytes),
            percent(kind.compressed_bytes as f64 / kind.bytes as f64),
            kind.example.number.to_string(),
        ]
    };
    let header = "kind|of output|packets|mean in|mean out|ratio|example";
    Table::new(header, 1, found.kinds.iter().zip(1..).map(row))
}

/// The kinds that are worth a closer look, with their ranks.
pub fn shown(found: &Explanation) -> impl Iterator<Item = (usize, &Kind)> {
    (1..)
        .zip(&found.kinds)
        .filter(|&(rank, kind)| rank == 1 || found.share_of(kind) >= SHOWN_SHARE)
}

pub fn heading(rank: usize, kind: &Kind, found: &Explanation) -> String {
    let share = percent(found.share_of(kind));
    format!("{rank}. {}: {share} of the output", kind.name)
}

/// Of the bytes up to a kind's records, and of those in each.
pub fn maps(kind: &Kind) -> impl Iterator<Item = HeatMap> {
    let mut parts = vec![("Whole packet".to_owned(), &kind.offsets)];
    if let Some(records) = &kind.records {
        let (length, start) = (records.length, records.start);
        let name = format!("Each record of {length} bytes, from offset {start} on");
        parts = vec![("Header".into(), &kind.offsets), (name, &records.offsets)];
    }
    parts.retain(|(_, columns)| !columns.is_empty());
    parts.into_iter().map(|(name, columns)| {
        // A long tail that few packets have would bury the rest.
        let is_common = |column: &&Column| 20 * column.cost.count >= columns[0].cost.count;
        let shown = columns.iter().take(SHOWN_OFFSETS).take_while(is_common);
        let cells = Vec::from_iter(shown.map(cell));
        let share = |columns: &[Column]| percent(columns.iter().map(|column| column.share).sum());
        let rest = match &columns[cells.len()..] {
            [] => String::new(),
            rest => format!("; offsets past those shown have {}", share(rest)),
        };
        HeatMap {
            title: format!("{name}: {} of the output{rest}", share(columns)),
            cells,
        }
    })
}

fn cell(column: &Column) -> Cell {
    let mark = match column.mark {
        Some(Mark::Constant) => "=",
        Some(Mark::Counter) => "+",
        Some(Mark::Smooth) => "~",
        Some(Mark::Noise) => "#",
        None => " ",
    };
    Cell {
        text: format!("{}{mark}", bits(column.cost.bits)),
        below: None,
        bits: column.cost.bits,
    }
}

fn bits(bits: f64) -> String {
    format!("{:.*}", usize::from(bits < 9.95), bits.max(0.0))
}

/// At most this many of a packet's bytes.
pub fn hex(packet: &Packet, most: usize) -> HeatMap {
    let cell = |(byte, &cost): (&u8, &f32)| Cell {
        text: format!("{byte:02x}"),
        below: Some(bits(cost.into())),
        bits: cost.into(),
    };
    let length = packet.payload.len();
    let part = (length > most).then(|| format!("; the first {most}"));
    let (part, bytes) = (part.unwrap_or_default(), packet.payload.iter().take(most));
    HeatMap {
        title: format!(
            "Packet {}: {length} bytes, coded into {}{part}, each over its bits",
            packet.number, packet.compressed_bytes
        ),
        cells: bytes.zip(&packet.bits).map(cell).collect(),
    }
}

pub fn advice(found: &Explanation) -> Vec<String> {
    match &found.advice[..] {
        [] => vec!["No one change stands out: the cost is spread over bytes that the codec predicts in part.".into()],
        all => all.iter().map(|advice| advice.text.clone()).collect(),
    }
}

fn bullet(text: &str) -> String {
    let mut lines = vec![String::from("-")];
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < WIDTH => *line += &format!(" {word}"),
            _ => lines.push(format!("  {word}")),
        }
    }
    lines.join("\n")
}
