//! The page of `pgtp explain`.

use pgtp::measure::explain::{Explanation, Offset};

use super::{Outcome, text};
use crate::output::{self, percent};
use crate::report::chart::{ACCENT, Chart, GREY, Mark, greatest};
use crate::report::{Axis, Page, Section};

const EXAMPLE_BYTES: usize = 256;
const CHARTED_KINDS: usize = 12;
const CHARTED_OFFSETS: usize = 200;

pub fn page(outcome: &Outcome) -> Page {
    let found = &outcome.found;
    let (captures, packet) = (outcome.captures.iter(), found.packet.iter());
    let kinds = (found.kinds.len() > 1).then(|| kinds(found));
    let mut overview = Section {
        intro: text::intro(outcome),
        cautions: captures.flat_map(|it| it.cautions()).collect(),
        charts: kinds.into_iter().chain([offsets(found)]).collect(),
        table: Some(text::table(found)),
        heat_maps: packet.map(|it| text::hex(it, usize::MAX)).collect(),
        file_prefix: "explain-".into(),
        ..Section::default()
    };
    let (input, output) = (found.bytes as f64, found.compressed_bytes as f64);
    overview.highlight(percent(output / input), "of the bytes are left with mix");
    if let Some(best) = found
        .advice
        .iter()
        .filter_map(|it| it.saving)
        .reduce(f64::max)
    {
        overview.highlight(percent(best), "of those are saved by the best advice below");
    }
    let [input, output] = [input, output].map(|bytes| bytes / found.packets as f64);
    overview.highlight(
        format!("{output:.1} bytes"),
        format!("a packet, from {input:.1}"),
    );
    let mut sections = vec![overview];
    sections.extend(text::shown(found).map(|(rank, kind)| {
        Section {
            heading: text::heading(rank, kind, found),
            intro: Vec::from_iter((rank == 1).then(|| text::LEGEND.into())),
            heat_maps: text::maps(kind)
                .chain([text::hex(&kind.example, EXAMPLE_BYTES)])
                .collect(),
            ..Section::default()
        }
    }));
    sections.push(Section {
        heading: "Advice".into(),
        advice: text::advice(found),
        ..Section::default()
    });
    let names = Vec::from_iter(outcome.captures.iter().map(|it| output::plain(&it.name)));
    Page {
        command: "explain",
        title: names.join(" and "),
        generated: outcome.generated,
        sections,
    }
}

fn kinds(found: &Explanation) -> Chart {
    let kinds = Vec::from_iter(found.kinds.iter().take(CHARTED_KINDS).rev());
    let (mut marks, mut most) = (Vec::new(), 0.0_f64);
    for (row, kind) in kinds.iter().enumerate() {
        let (row, output) = (row as f64, found.share_of(kind));
        let input = kind.bytes as f64 / found.bytes as f64;
        marks.push(Mark::Box([(0.0, row + 0.38), (output, row)], ACCENT, 1.0));
        marks.push(Mark::Box([(0.0, row), (input, row - 0.38)], GREY, 0.6));
        most = most.max(output).max(input);
    }
    Chart {
        name: "kinds",
        title: "Bytes by kind of packet".into(),
        caption: "A kind with more of the output than of the input compresses worse than the rest."
            .into(),
        x: Axis::percent("share of the bytes", most),
        y: Axis::names("", kinds.iter().map(|kind| kind.name.clone()).collect()),
        marks,
        legend: vec![("output".into(), ACCENT), ("input".into(), GREY)],
    }
}

fn offsets(found: &Explanation) -> Chart {
    let common = (found.offsets.iter()).take_while(|it| 20 * it.count >= found.packets);
    let offsets = Vec::from_iter(common.take(CHARTED_OFFSETS));
    let bar = |it: &&Offset| {
        let left = it.offset as f64;
        Mark::Box([(left, it.bits), (left + 1.0, 0.0)], ACCENT, 1.0)
    };
    Chart {
        name: "offsets",
        title: "Bits at each of the first offsets".into(),
        caption: "The mean over packets of all kinds. A byte at the dashed line is not compressed at all.".into(),
        x: Axis::linear("offset", 0.0..offsets.len() as f64),
        y: Axis::linear("bits", 0.0..greatest(offsets.iter().map(|it| it.bits)).max(8.5)),
        marks: offsets.iter().map(bar).chain([Mark::Level(8.0)]).collect(),
        legend: Vec::new(),
    }
}
