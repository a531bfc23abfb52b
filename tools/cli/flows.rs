//! `pgtp flows`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use indicatif::HumanCount;
use pgtp::traffic::{self, Filter, Flow, Summary};
use serde::{Serialize, Serializer};

use crate::{input, output};

const MAX_ROWS: usize = 1000;

/// List the UDP and TCP flows in a capture, the busiest first
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pgtp flows match.pcapng
  tcpdump -c 10000 -w - udp | pgtp flows - --json")]
pub struct Args {
    /// A pcap or pcapng file, gzipped or not; `-` for standard input
    capture: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let name = input::name(&args.capture);
    let summary = traffic::read(input::stream(&args.capture)?, |_| {}).context(name.clone())?;
    input::warn(&name, &summary);
    if args.json {
        return output::print_json(&JsonFlows(&summary));
    }
    let header = [
        "protocol",
        "source",
        "destination",
        "packets",
        "bytes",
        "mean",
        "seconds",
    ];
    let table = output::table(&header, 3, summary.flows().take(MAX_ROWS).map(row));
    let unshown = summary.flows().skip(MAX_ROWS).count();
    let server = summary.server(Filter::default())?;
    let is_generated = summary.flows().any(|flow| flow.generated);
    let kind = if is_generated {
        ", with generated traffic"
    } else {
        ""
    };
    output::print(|out| {
        writeln!(out, "{table}")?;
        if unshown > 0 {
            writeln!(
                out,
                "and {} smaller flows, which --json lists",
                HumanCount(unshown as u64)
            )?;
        }
        let frames = HumanCount(summary.frames());
        writeln!(
            out,
            "\n{frames} frames{kind}. The busiest connection's server is {server}."
        )
    })
}

fn row(flow: Flow) -> Vec<String> {
    vec![
        flow.protocol.to_string(),
        flow.source.to_string(),
        flow.destination.to_string(),
        HumanCount(flow.totals.packets).to_string(),
        HumanCount(flow.totals.bytes).to_string(),
        format!(
            "{:.1}",
            flow.totals.bytes as f64 / flow.totals.packets as f64
        ),
        format!("{:.1}", flow.duration.as_secs_f64()),
    ]
}

/// Serializes flow by flow, since there may be very many.
struct JsonFlows<'a>(&'a Summary);

#[derive(Serialize)]
struct JsonFlow {
    protocol: String,
    source: String,
    destination: String,
    packets: u64,
    bytes: u64,
    captured_bytes: u64,
    connection: u64,
    seconds: f64,
    generated: bool,
}

impl Serialize for JsonFlows<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.flows().map(|flow| JsonFlow {
            protocol: flow.protocol.to_string(),
            source: flow.source.to_string(),
            destination: flow.destination.to_string(),
            packets: flow.totals.packets,
            bytes: flow.totals.bytes,
            captured_bytes: flow.totals.captured_bytes,
            connection: flow.connection,
            seconds: flow.duration.as_secs_f64(),
            generated: flow.generated,
        }))
    }
}
