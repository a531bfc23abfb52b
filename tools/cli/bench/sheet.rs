//! The CSV of `pgtp bench`.

use pgtp::codec::Mode;
use pgtp::measure::{Class, Row, SIZE_CLASSES};
use serde::Serialize;

use super::Outcome;
use crate::report::{Sheet, Text};

#[derive(Clone, Default, Serialize)]
struct Line<'a> {
    capture: Text<'a>,
    generated: bool,
    codec: Text<'a>,
    mode: Option<Mode>,
    trained: Option<bool>,
    model: Text<'a>,
    part: &'a str,
    from: Option<u64>,
    to: Option<u64>,
    packets: u64,
    raw: Option<u64>,
    bytes: Option<u64>,
    ratio: Option<f64>,
    encode_ns: Option<f64>,
    decode_ns: Option<f64>,
    memory: Option<u64>,
}

impl<'a> Line<'a> {
    fn of_codec(&self, row: &'a Row) -> Self {
        Self {
            codec: Text(&row.name),
            mode: Some(row.mode),
            trained: Some(row.trained),
            model: Text(row.model.as_deref().unwrap_or_default()),
            ..self.clone()
        }
    }

    fn of_part(&self, part: &'a str, from: u64, to: Option<u64>, total: &Class) -> Self {
        Self {
            part,
            from: Some(from),
            to,
            packets: total.packets,
            raw: Some(total.raw),
            bytes: Some(total.bytes),
            ratio: total.ratio(),
            ..self.clone()
        }
    }
}

pub fn write(outcome: &Outcome, sheet: &mut Sheet<'_>) {
    let (report, name) = (&outcome.report, outcome.name());
    let capture = Line {
        capture: Text(&name),
        generated: outcome.generated,
        ..Line::default()
    };
    for row in &report.codecs {
        sheet.add(Line {
            part: "all",
            packets: report.packets,
            raw: Some(report.bytes),
            bytes: Some(row.bytes),
            ratio: Some(row.ratio),
            encode_ns: Some(row.encode_ns),
            decode_ns: Some(row.decode_ns),
            memory: row.memory,
            ..capture.of_codec(row)
        });
    }
    for row in &report.codecs {
        let codec = capture.of_codec(row);
        for (index, class) in row.classes.iter().enumerate() {
            let most = SIZE_CLASSES.get(index + 1).map(|next| *next as u64 - 1);
            sheet.add(codec.of_part("class", SIZE_CLASSES[index] as u64, most, class));
        }
        for stage in &row.life {
            sheet.add(codec.of_part("life", stage.from, Some(stage.to), &stage.total));
        }
    }
    for bin in report.lengths.bins() {
        sheet.add(Line {
            part: "length",
            from: Some(bin.value as u64),
            packets: bin.count,
            ..capture.clone()
        });
    }
}
