//! The page of `pgtp stats`. It has at most four series of six charts, and those have a bounded
//! number of marks, which keeps it under 2 MB.

use indicatif::HumanCount;
use pgtp::traffic::Histogram;
use pgtp::traffic::stats::{Series, Subject, Window};

use super::{Outcome, text};
use crate::output;
use crate::report::chart::{BLUE, Chart, Mark, greatest};
use crate::report::histograms::{Classes, distribution};
use crate::report::{Axis, Page, Section};

const MAX_ROWS: usize = 50;
const LENGTH_CLASSES: usize = 20;
const GAP_CLASSES: usize = 48;
const GAP_UNIT: &str = "milliseconds";

pub fn page(outcome: &Outcome) -> Page {
    let stats = &outcome.stats;
    let overview = Section {
        intro: text::intro(outcome),
        cautions: outcome
            .origin
            .cautions()
            .chain(text::cautions(outcome))
            .collect(),
        table: Some(text::table(stats, MAX_ROWS)),
        notes: text::omissions(stats, MAX_ROWS),
        ..Section::default()
    };
    let samples = stats
        .flows
        .iter()
        .filter(|series| !series.history.is_empty());
    let aggregates = stats.aggregates.iter().map(|series| (0, series));
    let details = (aggregates.chain((1..).zip(samples)))
        .map(|(number, series)| section(series, number, outcome));
    Page {
        command: "stats",
        generated: outcome.origin.generated,
        title: output::plain(&outcome.origin.name),
        sections: [overview].into_iter().chain(details).collect(),
    }
}

fn section(series: &Series, number: usize, outcome: &Outcome) -> Section {
    let (whole, unit) = (&series.whole, text::unit(outcome.settings.layer));
    let mut charts = vec![
        distribution(
            ("lengths", "Packet lengths"),
            ("packets", unit),
            &whole.lengths,
            &[],
        ),
        distribution(
            ("gaps", "Gaps between packets"),
            ("gaps", GAP_UNIT),
            &whole.gaps,
            &[],
        ),
    ];
    let mut notes = Vec::new();
    if series.history.len() > 1 {
        charts.extend(Timeline { series, outcome }.charts(unit));
    } else {
        notes.push(
            "All its packets are in one window. A smaller --window shows them over time.".into(),
        );
    }
    let (kind, file_prefix) = match series.subject {
        Subject::From(_) => ("Aggregate", "stats-from-".into()),
        Subject::To(_) => ("Aggregate", "stats-to-".into()),
        Subject::Flow(_) => ("One flow", format!("stats-flow-{number}-")),
    };
    Section {
        heading: format!("{kind}: {}", series.subject),
        charts,
        notes,
        file_prefix,
        ..Section::default()
    }
}

/// A series' windows, side by side.
struct Timeline<'a> {
    series: &'a Series,
    outcome: &'a Outcome,
}

impl Timeline<'_> {
    fn charts(&self, unit: &str) -> [Chart; 4] {
        let kilobits = |window: &Window| Some(window.bits_per_second()? / 1e3);
        [
            self.heat(
                ("lengths-over-time", "Lengths over time"),
                unit,
                LENGTH_CLASSES,
                |w| &w.lengths,
            ),
            self.heat(
                ("gaps-over-time", "Gaps over time"),
                GAP_UNIT,
                GAP_CLASSES,
                |w| &w.gaps,
            ),
            self.rate(
                ("packet-rate", "Packets a second"),
                "packets/s",
                Window::packets_per_second,
            ),
            self.rate(
                ("bit-rate", "Data rate"),
                &format!("kbit/s, from {unit}"),
                kilobits,
            ),
        ]
    }

    /// Each window, from the end of the one before to its own.
    fn columns(&self) -> impl Iterator<Item = (f64, f64, &Window)> {
        let windows = self.series.history.iter();
        windows.scan(self.seconds(self.series.whole.start), |left, window| {
            let right = self.seconds(window.end);
            Some((std::mem::replace(left, right), right, window))
        })
    }

    fn seconds(&self, time: std::time::Duration) -> f64 {
        time.saturating_sub(self.outcome.start).as_secs_f64()
    }

    fn chart(&self, (name, title): (&'static str, &str), y: Axis, marks: Vec<Mark>) -> Chart {
        let packets = HumanCount(self.series.history[0].packets);
        Chart {
            name,
            title: title.into(),
            caption: format!("In windows of {packets} packets."),
            x: Axis::linear(
                "seconds into the capture",
                0.0..self.seconds(self.series.whole.end),
            ),
            y,
            marks,
            legend: Vec::new(),
        }
    }

    fn heat(
        &self,
        names: (&'static str, &str),
        unit: &str,
        most_classes: usize,
        histogram: fn(&Window) -> &Histogram,
    ) -> Chart {
        let classes = Classes::new(histogram(&self.series.whole), most_classes);
        let shares = |(left, right, window)| (left, right, classes.shares(histogram(window)));
        let columns: Vec<_> = self.columns().map(shares).collect();
        let darkest = greatest(columns.iter().flat_map(|column| column.2.iter().copied()));
        let mut marks = Vec::new();
        for (left, right, shares) in columns {
            for (class, share) in shares.into_iter().enumerate().filter(|cell| cell.1 > 0.0) {
                let corners = [
                    (left, classes.edge(class + 1)),
                    (right, classes.edge(class)),
                ];
                let opacity = (100.0 * (share / darkest).powf(0.7)).round().max(4.0) / 100.0;
                marks.push(Mark::Box(corners, BLUE, opacity));
            }
        }
        let mut chart = self.chart(names, classes.axis(unit), marks);
        let darkest = output::percent(darkest);
        chart.caption +=
            &format!(" Each column is a histogram, and the darkest cell is {darkest}.");
        chart
    }

    fn rate(
        &self,
        names: (&'static str, &str),
        unit: &str,
        rate: impl Fn(&Window) -> Option<f64>,
    ) -> Chart {
        let levels = self.columns().filter_map(|(left, right, window)| {
            rate(window).map(|rate| [(left, rate), (right, rate)])
        });
        let line: Vec<_> = levels.flatten().collect();
        let y = Axis::linear(unit, 0.0..1.15 * greatest(line.iter().map(|point| point.1)));
        self.chart(names, y, vec![Mark::Line(line, BLUE)])
    }
}
