//! The charts of `pgtp bench`.

use pgtp::measure::{Report, Row};
use plotters::style::RGBColor;

use super::{Outcome, paper, text};
use crate::output::percent;
use crate::report::chart::{ACCENT, Chart, GREY, Mark, PALETTE, greatest};
use crate::report::{Axis, histograms};

const RATIO: &str = "output over input";

pub fn all(outcome: &Outcome) -> Vec<Chart> {
    let report = &outcome.report;
    let sizes = histograms::distribution(
        ("sizes", "Packet sizes"),
        ("packets", "payload bytes"),
        &report.lengths,
        if outcome.paper { &paper::SIZES } else { &[] },
    );
    if outcome.paper {
        return vec![sizes, classes(report, true)];
    }
    let time = trade_off(
        report,
        ("time", "Bytes against time"),
        "microseconds to encode and decode a packet",
        "One core, with warm caches.",
        |row| (row.encode_ns + row.decode_ns) / 1e3,
    );
    let memory = trade_off(
        report,
        ("memory", "Bytes against memory"),
        "KiB for each connection and direction",
        "A codec in datagram mode needs none.",
        |row| row.memory.unwrap_or(0) as f64 / 1024.0,
    );
    let first = [ratios(report), classes(report, false)].into_iter();
    (first.chain(time).chain(memory).chain([life(report), sizes])).collect()
}

fn is_mix(row: &Row) -> bool {
    row.name.starts_with("mix")
}

fn emphasis(row: &Row) -> RGBColor {
    if is_mix(row) { ACCENT } else { GREY }
}

/// As little as tells a row from the others.
fn label(row: &Row, report: &Report) -> String {
    let is_ambiguous = |other: &Row| other.name == row.name && other.mode != row.mode;
    let mode = (report.codecs.iter().any(is_ambiguous)).then(|| row.mode.to_string());
    let training = match &row.model {
        Some(model) => Some(text::short_name(model, report)),
        None => row.trained.then(|| "trained".into()),
    };
    let parts = [Some(row.name.clone()), mode, training];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// Few enough rows to have a colour each: all, or else the smallest of each codec.
fn featured(report: &Report) -> Vec<(&Row, RGBColor)> {
    let mut rows: Vec<_> = report.codecs.iter().collect();
    if rows.len() > PALETTE.len() {
        let has_default = rows.iter().any(|row| row.name == "mix");
        rows.retain(|row| !has_default || !row.name.starts_with("mix-"));
        rows.sort_by_key(|row| (&row.name, row.bytes));
        rows.dedup_by_key(|row| row.name.clone());
    }
    rows.sort_by_key(|row| row.bytes);
    let first_mix = rows.iter().position(|row| is_mix(row));
    let mut colours = PALETTE.to_vec();
    if let Some(place) = first_mix.filter(|&place| place <= colours.len()) {
        colours.insert(place, ACCENT);
    }
    rows.into_iter().zip(colours).collect()
}

fn legend(rows: &[(&Row, RGBColor)], report: &Report) -> Vec<(String, RGBColor)> {
    rows.iter()
        .map(|&(row, colour)| (label(row, report), colour))
        .collect()
}

fn ratios(report: &Report) -> Chart {
    let mut rows: Vec<_> = report.codecs.iter().collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.bytes));
    let marks = rows.iter().enumerate().flat_map(|(index, row)| {
        let y = index as f64;
        [
            Mark::Box([(0.0, y + 0.36), (row.ratio, y - 0.36)], emphasis(row), 1.0),
            Mark::Beside((row.ratio, y), percent(row.ratio)),
        ]
    });
    Chart {
        name: "ratios",
        title: "Bytes left after compression".into(),
        caption: "Of all payload. Shorter is better.".into(),
        x: Axis::percent(RATIO, 1.05 * greatest(rows.iter().map(|row| row.ratio))),
        y: Axis::names("", rows.iter().map(|row| label(row, report)).collect()),
        marks: marks.collect(),
        legend: Vec::new(),
    }
}

fn classes(report: &Report, with_paper: bool) -> Chart {
    let rows = featured(report);
    let (mut marks, mut numbers, mut most) = (vec![Mark::Level(1.0)], Vec::new(), 1.0f64);
    let width = 0.86 / rows.len() as f64;
    for (index, &(row, colour)) in rows.iter().enumerate() {
        let totals = [Some(row.ratio), paper::ratio(row)]
            .into_iter()
            .filter(|_| with_paper);
        let ratios = row.classes.iter().map(|class| class.ratio()).chain(totals);
        for (group, ratio) in ratios.enumerate() {
            let Some(ratio) = ratio else { continue };
            let left = group as f64 - 0.43 + index as f64 * width;
            let corners = [(left, ratio), (left + 0.9 * width, 0.0)];
            marks.push(Mark::Box(corners, colour, 1.0));
            // The line says 100, and several such numbers would run together.
            let number = Some(format!("{:.0}", 100.0 * ratio)).filter(|number| number != "100");
            numbers.extend(number.map(|number| Mark::Above((left + 0.45 * width, ratio), number)));
            most = most.max(ratio);
        }
    }
    marks.append(&mut numbers);
    let totals = ["all", "all, paper"].into_iter().filter(|_| with_paper);
    let groups = text::CLASSES.into_iter().chain(totals).map(String::from);
    Chart {
        name: "classes",
        title: "Bytes left, by packet size".into(),
        caption: "Above the dashed line a codec makes packets larger.".into(),
        x: Axis::names("payload bytes", groups.collect()),
        y: Axis::percent(RATIO, 1.08 * most),
        marks,
        legend: legend(&rows, report),
    }
}

/// The rows that have this cost, if there are any.
fn trade_off(
    report: &Report,
    (name, title): (&'static str, &str),
    unit: &str,
    remark: &str,
    cost: fn(&Row) -> f64,
) -> Option<Chart> {
    let rows = || report.codecs.iter().filter(|row| cost(row) > 0.0);
    let least = rows().map(cost).reduce(f64::min)?;
    let dot = |row| Mark::Dot((cost(row), row.ratio), emphasis(row), label(row, report));
    Some(Chart {
        name,
        title: title.into(),
        caption: format!("Lower and further left is better. {remark}"),
        x: Axis::log(unit, least / 2.5..2.5 * greatest(rows().map(cost))),
        y: Axis::percent(RATIO, 1.1 * greatest(rows().map(|row| row.ratio))),
        marks: rows().map(dot).collect(),
        legend: Vec::new(),
    })
}

fn life(report: &Report) -> Chart {
    let rows = featured(report);
    let end = report.codecs[0].life.last().map_or(1, |stage| stage.to) as f64;
    // A codec's first few packets may be several times their size, which would flatten the rest.
    let start = if end > 100.0 { 8.0 } else { 1.0 };
    let so_far = |row: &Row| -> Vec<_> {
        let sums = row.life.iter().scan((0, 0), |(bytes, raw), stage| {
            (*bytes, *raw) = (*bytes + stage.total.bytes, *raw + stage.total.raw);
            Some((stage.to as f64, *bytes as f64 / *raw as f64))
        });
        sums.filter(|point| point.0 >= start).collect()
    };
    let most = greatest(rows.iter().flat_map(|it| so_far(it.0)).map(|point| point.1));
    let line = |&(row, colour)| Mark::Line(so_far(row), colour);
    Chart {
        name: "life",
        title: "Bytes left, over the life of a connection".into(),
        caption: "The ratio of everything sent up to that packet, over all connections.".into(),
        x: Axis::log("packets since the connection opened", start..end),
        y: Axis::percent(RATIO, 1.05 * most),
        marks: rows.iter().map(line).collect(),
        legend: legend(&rows, report),
    }
}
