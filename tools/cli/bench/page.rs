//! The page of `pgtp bench`.

use super::{Outcome, figures, text};
use crate::output::percent;
use crate::report::{Page, Section};

pub fn page(outcomes: &[Outcome]) -> Page {
    let generated = outcomes.iter().any(|outcome| outcome.generated);
    Page::of_captures("bench", generated, outcomes.iter().map(section).collect())
}

fn section(outcome: &Outcome) -> Section {
    let report = &outcome.report;
    let mut section = Section {
        heading: outcome.name(),
        intro: text::intro(outcome),
        cautions: (outcome.captures.iter().flat_map(|it| it.cautions()))
            .chain(text::cautions(outcome))
            .collect(),
        charts: figures::all(outcome),
        table: Some(text::table(report)),
        notes: text::conclusions(outcome),
        file_prefix: if outcome.paper { "paper-" } else { "" }.into(),
        ..Section::default()
    };
    if let Some(best) = report.best().filter(|it| it.bytes < report.bytes)
        && !outcome.paper
    {
        let meaning = format!("of the bytes are left with {}", text::title(best));
        section.highlight(percent(best.ratio), meaning);
        if let Some(peer) = report.best_peer().filter(|_| !best.peer) {
            let meaning = format!("with the best peer, {}", text::title(peer));
            section.highlight(percent(peer.ratio), meaning);
        }
        let saving = percent(report.wire_saving(best));
        section.highlight(saving, "saved on the wire, with headers");
        let time = format!("{:.2} µs", (best.encode_ns + best.decode_ns) / 1e3);
        section.highlight(time, "to encode and decode a packet");
    }
    section
}
