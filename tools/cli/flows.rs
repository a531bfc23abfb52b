//! `pgtp flows`.

use std::path::PathBuf;

use anyhow::Result;
use indicatif::HumanCount;
use pgtp::traffic::{Capture, Endpoint, Flow, Game, Protocol};
use serde::{Serialize, Serializer};

use crate::input::{Input, Source};
use crate::output;
use crate::output::Table;
use crate::values::ServerArgs;

const MAX_ROWS: usize = 1000;

/// List the UDP and TCP flows in a capture, the busiest first
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pgtp flows match.pcapng
  tcpdump -c 10000 -w - udp | pgtp flows - --json")]
pub struct Args {
    /// A pcap or pcapng file, or the rotated files of one capture; `-` for standard input
    #[arg(value_name = "CAPTURE", required = true)]
    captures: Vec<PathBuf>,
    #[command(flatten)]
    server: ServerArgs,
    /// Print JSON
    ///
    /// It lists every flow, where the table stops at 1,000.
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let capture = Source::only(Source::all(&args.captures))?.open(args.server.filter())?;
    if args.json {
        return output::print_json(&JsonFlows(&capture));
    }
    let (summary, game) = (capture.summary(), capture.game());
    let header = "protocol|source|destination|game|packets|bytes|mean|seconds";
    let shown = capture.all_flows().take(MAX_ROWS);
    let table = Table::new(header, 4, shown.map(|flow| row(flow, game)));
    let unshown = HumanCount(capture.all_flows().skip(MAX_ROWS).count() as u64);
    let server = game.server;
    let is_generated = summary.flows().any(|flow| flow.generated);
    let kind = if is_generated {
        ", with generated traffic"
    } else {
        ""
    };
    output::print(|out| {
        writeln!(out, "{table}")?;
        if unshown.0 > 0 {
            writeln!(out, "and {unshown} smaller flows, which --json lists")?;
        }
        let frames = HumanCount(summary.frames());
        writeln!(
            out,
            "\n{frames} frames{kind}. The game's server is {server}."
        )?;
        (summary.skipped())
            .try_for_each(|(kind, count)| writeln!(out, "Skipped {} of {kind}.", HumanCount(count)))
    })
}

/// Which way it goes, if it is the game's.
fn way(flow: Flow, game: &Game) -> Option<String> {
    Some(game.direction(flow.connection, flow.source)?.to_string())
}

fn row(flow: Flow, game: &Game) -> Vec<String> {
    let mean = flow.totals.bytes as f64 / flow.totals.packets as f64;
    vec![
        flow.protocol.to_string(),
        flow.source.to_string(),
        flow.destination.to_string(),
        way(flow, game).unwrap_or_default(),
        HumanCount(flow.totals.packets).to_string(),
        HumanCount(flow.totals.bytes).to_string(),
        format!("{mean:.1}"),
        format!("{:.1}", flow.duration.as_secs_f64()),
    ]
}

/// Serializes flow by flow, since there may be very many.
struct JsonFlows<'a>(&'a Capture<Input>);

#[derive(Serialize)]
struct JsonFlow {
    protocol: Protocol,
    source: Endpoint,
    destination: Endpoint,
    packets: u64,
    bytes: u64,
    captured_bytes: u64,
    connection: u64,
    seconds: f64,
    generated: bool,
    game: Option<String>,
}

impl Serialize for JsonFlows<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.all_flows().map(|flow| JsonFlow {
            protocol: flow.protocol,
            source: flow.source,
            destination: flow.destination,
            packets: flow.totals.packets,
            bytes: flow.totals.bytes,
            captured_bytes: flow.totals.captured_bytes,
            connection: flow.connection,
            seconds: flow.duration.as_secs_f64(),
            generated: flow.generated,
            game: way(flow, self.0.game()),
        }))
    }
}
