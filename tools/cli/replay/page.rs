//! The page of `pgtp replay`.

use pgtp::measure::replay::Latency;

use super::{Args, Outcome, power, text};
use crate::output::percent;
use crate::report::chart::{ACCENT, BLUE, Chart, Mark, greatest};
use crate::report::{Axis, Page, Section, histograms};

pub fn page(args: &Args, outcomes: &[Outcome]) -> Page {
    let section = |outcome: &Outcome| {
        let mut section = Section {
            heading: outcome.capture.name.clone(),
            intro: text::intro(args, outcome),
            cautions: outcome.capture.cautions().collect(),
            table: Some(text::table(outcome)),
            ..Section::default()
        };
        match &outcome.power {
            Some(comparison) => power::page::fill(&mut section, comparison),
            None => fill(&mut section, outcome),
        }
        section
    };
    let generated = outcomes.iter().any(|outcome| outcome.capture.generated);
    Page::of_captures("replay", generated, outcomes.iter().map(section).collect())
}

fn fill(section: &mut Section, outcome: &Outcome) {
    let report = &outcome.report;
    let wire = report.wire_bytes as f64 / report.payload_bytes as f64;
    section.highlight(percent(wire), "of the payload's bytes go on the wire");
    let meaning = format!("of {} messages are lost", report.sent);
    section.highlight(report.lost.to_string(), meaning);
    if report.delivered > 0 {
        let Latency { p50, p99, .. } = report.latency_ms;
        section.highlight(format!("{p50:.1} ms"), "median latency");
        section.highlight(format!("{p99:.1} ms"), "99th percentile latency");
        let units = ("delivered messages", "milliseconds");
        let latency =
            histograms::distribution(("latency", "Latency"), units, &report.latencies, &[]);
        section.charts = vec![latency, tail(outcome)];
    }
}

fn tail(outcome: &Outcome) -> Chart {
    let runs = || outcome.runs().zip([ACCENT, BLUE]);
    let mut marks = Vec::new();
    for ((_, report), colour) in runs() {
        let steps = report.latencies.bins().flat_map(|bin| {
            let later = 100.0 * (1.0 - bin.cumulative);
            [(bin.value, later + 100.0 * bin.share), (bin.value, later)]
        });
        marks.insert(0, Mark::Line(steps.collect(), colour));
    }
    let slowest = greatest(outcome.runs().map(|(_, report)| report.latency_ms.max));
    let one_message = 100.0 / outcome.report.sent as f64;
    Chart {
        name: "tail",
        title: "The slowest messages".into(),
        caption: "From a message's recorded time to its delivery. Further left is better.".into(),
        x: Axis::linear("milliseconds", 0.0..1.05 * slowest),
        y: Axis::log("percent that took longer", one_message / 2.0..100.0),
        marks,
        legend: runs()
            .map(|((name, _), colour)| (format!("compression: {name}"), colour))
            .collect(),
    }
}
