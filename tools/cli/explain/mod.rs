//! `pgtp explain`.

mod page;
mod text;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use pgtp::codec::{Direction, Mode};
use pgtp::measure::Workload;
use pgtp::measure::explain::{self, Explanation, Kind, Mark};
use serde::Serialize;

use crate::coding::CodingArgs;
use crate::input::{self, Origin, Source};
use crate::model;
use crate::output::{self, Share, warning};
use crate::report::{FormatArgs, Sheet};

/// Show which bytes cost most after compression, and what to change
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pgtp explain match.pcapng                        Kinds of packet, their bytes, and advice
  pgtp explain match.pcapng --model game.model     The same with the model that you ship
  pgtp explain match.pcapng --packet 1200          One packet, as hex
  pgtp explain match.pcapng --html explain.html    As heat maps")]
pub struct Args {
    /// pcap or pcapng files, measured together; `-` for standard input
    #[arg(value_name = "CAPTURE", required = true)]
    captures: Vec<PathBuf>,
    #[command(flatten)]
    coding: CodingArgs,
    /// Run `mix` with this model
    ///
    /// The costs are then those with the model. Advice is still tried without one, since no model
    /// knows the changed layout.
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// Show this packet, counted from 1, as hex that is coloured by cost
    ///
    /// Each byte stands over its bits. Packets count through one connection after the other. The
    /// table of kinds gives the number of an example of each.
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    packet: Option<u64>,
    #[command(flatten)]
    format: FormatArgs,
}

#[derive(Serialize)]
struct Outcome {
    captures: Vec<Origin>,
    generated: bool,
    direction: Direction,
    mode: Mode,
    model: Option<String>,
    #[serde(flatten)]
    found: Explanation,
}

pub fn run(args: &Args) -> Result<()> {
    let outputs = args.format.open()?;
    let model = args.model.as_deref().map(model::load).transpose()?;
    let sources = Source::all(&args.captures);
    let (captures, workload, settings) = args.coding.load(&sources, Workload::DEFAULT_LIMIT)?;

    let bar = Share::default();
    let progress = move |done| bar.show("explaining", done);
    let found = explain::run(&workload, model.as_ref(), &settings, args.packet, progress)?;
    ensure!(
        args.packet.is_none() || found.packet.is_some(),
        "--packet is past the end: there are {} packets",
        found.packets
    );
    if found.sampled {
        warning!("the captures are over bench's default limits: explained a sample");
    }
    let origins = Origin::all(&sources, &captures);
    let outcome = Outcome {
        generated: origins.iter().any(|origin| origin.generated),
        captures: origins,
        direction: args.coding.direction,
        mode: settings.mode,
        model: args.model.as_deref().map(input::name),
        found,
    };

    outputs.rows(&outcome.found.kinds, write)?;
    outputs.page(|| page::page(&outcome))?;
    if args.format.json {
        return output::print_json(&outcome);
    }
    match outputs.text {
        true => output::print(|out| writeln!(out, "{}", text::render(&outcome))),
        false => Ok(()),
    }
}

fn write(kind: &Kind, sheet: &mut Sheet<'_>) {
    #[derive(Serialize)]
    struct Row<'a> {
        kind: &'a str,
        in_record: bool,
        offset: usize,
        count: u64,
        bits: f64,
        share: f64,
        mark: Option<Mark>,
    }
    let records = kind.records.iter().map(|it| (true, &it.offsets));
    for (in_record, columns) in [(false, &kind.offsets)].into_iter().chain(records) {
        for column in columns {
            sheet.add(Row {
                kind: &kind.name,
                in_record,
                offset: column.cost.offset,
                count: column.cost.count,
                bits: column.cost.bits,
                share: column.share,
                mark: column.mark,
            });
        }
    }
}
