//! `pgtp train`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use pgtp::codec::mix::{Model, TrainError, Trainer};
use pgtp::measure::TrainingSet;
use serde::Serialize;

use crate::input::{self, Origin, Source};
use crate::model::Description;
use crate::output::{self, Share};
use crate::save::Target;
use crate::values::ServerArgs;

/// Train one `mix` model, for both directions and all modes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pgtp train monday.pcapng tuesday.pcapng -o game.model
  pgtp train server.pcap.gz --port 28785 --label \"arena 1.4\" -o arena.model")]
pub struct Args {
    /// pcap or pcapng files, best with several players; `-` for standard input
    #[arg(value_name = "CAPTURE", required = true)]
    captures: Vec<PathBuf>,
    #[command(flatten)]
    server: ServerArgs,
    /// Where to write the model
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// A text to store in the model, such as the game's name and version
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Json {
    #[serde(flatten)]
    model: Description,
    captures: Vec<Origin>,
    warnings: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    let label = args.label.clone().unwrap_or_default();
    ensure!(label.len() <= Model::MAX_LABEL, TrainError::LabelTooLong);
    let target = Target::for_model(&args.output)?;
    ensure!(!target.is_standard_output(), "name a file for the model");

    let sources = Source::all(&args.captures);
    let (mut set, mut captures) = (TrainingSet::new(Trainer::new().label(label)), Vec::new());
    for source in &sources {
        let mut capture = source.open(args.server.filter())?;
        set = set
            .with(&mut capture)
            .map_err(|error| input::blame(error, &sources, &[]))?;
        captures.push(Origin::new(source, &capture));
    }
    let twins = (set.left_out() > 0).then(|| {
        format!(
            "connections left out because they carry exactly the payloads of another, as when \
             traffic is captured on both sides of NAT or a proxy: {}",
            set.left_out()
        )
    });
    let bar = Share::default();
    let training = set.train(move |step| bar.training(step))?;
    let weaknesses = training.warnings.iter().map(ToString::to_string);
    let warnings: Vec<_> = twins.into_iter().chain(weaknesses).collect();
    warnings
        .iter()
        .for_each(|warning| output::remark("warning", warning));
    target.save(training.model.as_bytes())?;

    let model = Description::new(&args.output, &training.model);
    if args.json {
        return output::print_json(&Json {
            model,
            captures,
            warnings,
        });
    }
    output::print(|out| {
        captures
            .iter()
            .try_for_each(|origin| writeln!(out, "Trained on {origin}"))
    })?;
    model.print()
}
