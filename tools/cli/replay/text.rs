//! The table of `pgtp replay`, and the lines above it.

use pgtp::measure::replay::Report;

use super::{Args, Outcome, power};
use crate::output::{Table, percent};

pub fn render(args: &Args, outcome: &Outcome) -> String {
    let mut parts = vec![intro(args, outcome).join("\n"), table(outcome).to_string()];
    parts.extend(outcome.power.as_ref().map(power::text::render));
    parts.join("\n\n")
}

pub fn intro(args: &Args, outcome: &Outcome) -> Vec<String> {
    let conditions = args.conditions();
    let traffic = format!(
        "{} messages, {} bytes, both directions; {}, {}, codecs with history; {}, {} ms RTT, {} loss",
        outcome.report.sent,
        outcome.report.payload_bytes,
        match outcome.recorded_channels {
            true => format!("channels as recorded, mostly {}", outcome.channel.name()),
            false => outcome.channel.name(),
        },
        if outcome.sealed { "sealed" } else { "plain" },
        if args.sockets {
            "loopback sockets"
        } else {
            "simulated link"
        },
        conditions.delay.as_micros() as f64 / 500.0,
        percent(conditions.loss),
    );
    vec![outcome.capture.to_string(), traffic]
}

pub fn table(outcome: &Outcome) -> Table {
    let row = |(name, report): (&str, &Report)| {
        let latency = report.latency_ms;
        let mut cells = vec![
            name.to_owned(),
            report.wire_bytes.to_string(),
            percent(report.wire_bytes as f64 / report.payload_bytes as f64),
        ];
        cells
            .extend([report.datagrams, report.lost, report.corrupt].map(|count| count.to_string()));
        cells.extend([latency.mean, latency.p50, latency.p99].map(|ms| format!("{ms:.1}")));
        cells
    };
    let header = "compression|wire bytes|of payload|datagrams|lost|corrupt|mean ms|p50 ms|p99 ms";
    Table::new(header, 1, outcome.runs().map(row))
}
