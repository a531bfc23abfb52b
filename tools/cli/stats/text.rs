//! The table and the compact histograms of `pgtp stats`.

use indicatif::HumanCount;
use pgtp::traffic::stats::{Layer, MAX_FLOWS, Series, Stats, Window};
use pgtp::traffic::{Bin, Histogram};

use super::Outcome;
use crate::output::{Table, percent};

const MAX_ROWS: usize = 20;
/// With at most this many flows, each has its histograms shown.
const FEW_FLOWS: usize = 8;
const BAR_WIDTH: f64 = 16.0;
/// A value with this share has a line of its own.
const PEAK: f64 = 0.1;
/// Neighbouring lines are joined as long as they stay under this share.
const SLIGHT: f64 = 0.02;

pub fn render(outcome: &Outcome) -> String {
    let stats = &outcome.stats;
    let mut lines = intro(outcome);
    lines.extend([String::new(), table(stats, MAX_ROWS).to_string()]);
    lines.extend(omissions(stats, MAX_ROWS));
    let is_alone = |series: &Series| stats.aggregates.iter().any(|all| all.whole == series.whole);
    let flows = stats.flows.iter().filter(|series| {
        !series.history.is_empty() || (stats.flows.len() <= FEW_FLOWS && !is_alone(series))
    });
    for series in stats.aggregates.iter().chain(flows) {
        let histograms = histograms(&series.whole, outcome.settings.layer);
        lines.extend([String::new(), series.subject.to_string(), histograms]);
    }
    lines.extend(cautions(outcome).iter().map(|it| format!("\n{it}")));
    lines.join("\n") + "\n"
}

pub fn intro(outcome: &Outcome) -> Vec<String> {
    let what = match outcome.settings.layer {
        Layer::Payload => "UDP or TCP payload",
        Layer::Ip => "IP datagrams, with headers",
        Layer::Frame => "frames, with link headers",
    };
    vec![
        outcome.origin.to_string(),
        format!("Lengths and rates are of {what} (--length). Gaps are inter-arrival times."),
    ]
}

pub fn unit(layer: Layer) -> &'static str {
    match layer {
        Layer::Payload => "payload bytes",
        Layer::Ip => "IP bytes",
        Layer::Frame => "frame bytes",
    }
}

pub fn cautions(outcome: &Outcome) -> Vec<String> {
    let (aggregates, flows) = (&outcome.stats.aggregates, &outcome.stats.flows);
    let mut cautions = Vec::new();
    let opaque = flows.iter().filter(|series| series.opaque);
    if let Some(first) = opaque.clone().next() {
        cautions.push(format!(
            "The payloads of {} of {} flows look encrypted or already compressed, such as {}.",
            opaque.count(),
            flows.len(),
            first.subject
        ));
    }
    let is_too_coarse = |series: &Series| series.whole.gaps.quantile(0.99) == Some(0.0);
    if aggregates.iter().any(is_too_coarse) {
        cautions
            .push("Nearly all of an aggregate's gaps round to 0: try a smaller --gap-step.".into());
    }
    let late: u64 = aggregates.iter().map(|series| series.out_of_order).sum();
    if late > 0 {
        cautions.push(format!(
            "{} packets of the aggregates are out of time order, and count with a gap of 0. If the \
             capture's clock was set back, the rates are too high: cut the file there.",
            HumanCount(late)
        ));
    }
    cautions
}

pub fn table(stats: &Stats, most_flows: usize) -> Table {
    let rate = |rate: Option<f64>| rate.map_or("-".into(), |rate| format!("{rate:.2}"));
    let row = |series: &Series| {
        let whole = &series.whole;
        vec![
            series.subject.to_string(),
            HumanCount(whole.packets).to_string(),
            format!("{:.1}", whole.bytes as f64 / whole.packets as f64),
            rate(whole.packets_per_second()),
            rate(whole.bits_per_second().map(|bits| bits / 1e3)),
        ]
    };
    let shown = (stats.aggregates.iter()).chain(stats.flows.iter().take(most_flows));
    Table::new("flow|packets|mean|packets/s|kbit/s", 1, shown.map(row))
}

pub fn omissions(stats: &Stats, most_flows: usize) -> Vec<String> {
    let say = |count: usize, reason: &str| {
        (count > 0).then(|| format!("Flows {reason}: {}.", HumanCount(count as u64)))
    };
    let unlisted = stats.flows.len().saturating_sub(most_flows);
    let past_limit = format!("left out, past the limit of {MAX_FLOWS}");
    let small = format!(
        "left out, with under {} packets (--min-packets)",
        stats.min_packets
    );
    let all = [
        say(unlisted, "listed only by --json and --csv"),
        say(stats.over_limit, &past_limit),
        say(stats.below_threshold, &small),
    ];
    all.into_iter().flatten().collect()
}

/// Lengths and gaps, side by side.
fn histograms(window: &Window, layer: Layer) -> String {
    let columns = [&window.lengths, &window.gaps].map(groups);
    let cells = |group: Option<&Group>| group.map(Group::cells).unwrap_or_default();
    let row = |index| columns.each_ref().map(|it| cells(it.get(index))).concat();
    let rows = (0..columns[0].len().max(columns[1].len())).map(row);
    let header = format!("{}|share|cumul.||gap ms|share|cumul.|", unit(layer));
    Table::new(&header, 0, rows).to_string()
}

/// Neighbouring bins.
struct Group {
    first: Bin,
    last: Bin,
    share: f64,
}

impl Group {
    fn cells(&self) -> [String; 4] {
        let values = match (self.first.value, self.last.value) {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        };
        let bar = "#".repeat((self.share * BAR_WIDTH).round() as usize);
        let bar = format!("{bar:width$}", width = BAR_WIDTH as usize);
        [
            values,
            percent(self.share),
            percent(self.last.cumulative),
            bar,
        ]
    }
}

/// Cuts after 1, 2, 5, 10, 20, 50 and so on, and around each peak.
fn groups(histogram: &Histogram) -> Vec<Group> {
    let class = |bin: &Bin| {
        let cuts = (-3..12).flat_map(|power| [1.0, 2.0, 5.0].map(|cut| cut * 10f64.powi(power)));
        cuts.take_while(|&cut| cut < bin.value).count()
    };
    let bins: Vec<_> = histogram.bins().collect();
    let alike = |a: &Bin, b: &Bin| class(a) == class(b) && a.share.max(b.share) < PEAK;
    let mut groups = Vec::<Group>::new();
    for bins in bins.chunk_by(alike) {
        let (first, last) = (bins[0], bins[bins.len() - 1]);
        let share = bins.iter().map(|bin| bin.share).sum();
        match groups.last_mut() {
            Some(group) if group.share + share < SLIGHT => {
                (group.last, group.share) = (last, group.share + share);
            }
            _ => groups.push(Group { first, last, share }),
        }
    }
    groups
}
