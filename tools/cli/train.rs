//! `pgtp train`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use pgtp::codec::Mode;
use pgtp::codec::mix::{Model, Secrets, TrainError, TrainWarning, Trainer};
use pgtp::measure::{self, Choice, Training, TrainingSet, Workload};
use pgtp::traffic::Capture;
use serde::Serialize;

use crate::input::{self, Input, Origin, Source};
use crate::model::Description;
use crate::output::{self, Share, warning};
use crate::save::Target;
use crate::values::ServerArgs;

/// Train one `mix` model, for both directions and all modes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pgtp train monday.pcapng tuesday.pcapng -o game.model
  pgtp train server.pcap.gz --port 28785 --label \"arena 1.4\" -o arena.model")]
pub struct Args {
    /// pcap or pcapng files, best with four players or more, in several matches; `-` for standard input
    ///
    /// The same traffic given twice is refused. A connection with exactly the payloads of another
    /// is left out, since a capture on both sides of NAT or a proxy holds each player twice. The
    /// expected ratios come from whole matches that are held out, so they need two.
    #[arg(value_name = "CAPTURE", required = true)]
    captures: Vec<PathBuf>,
    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    secrets: SecretsArgs,
    /// Where to write the model
    ///
    /// It replaces an earlier model, but no capture or key.
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// A text to store in the model, such as the game's name and version
    ///
    /// It may have up to 255 bytes. `pgtp model` shows it.
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct SecretsArgs {
    /// The training traffic holds no tokens, names or chat: learn all of it, even from one player
    ///
    /// Without the option, what only one player sent is kept out of the model, and a direction with
    /// fewer than four connections stays untrained. The built-in recordings are always learnt in
    /// full.
    #[arg(long)]
    no_secrets: bool,
}

impl SecretsArgs {
    /// The built-in recordings are public.
    pub fn of(&self, training: &[Source]) -> Secrets {
        let is_public = training.iter().all(|it| matches!(it, Source::BuiltIn(..)));
        match self.no_secrets || is_public {
            true => Secrets::None,
            false => Secrets::Possible,
        }
    }
}

/// Trains what these codecs need for a workload, and warns of weak data.
pub fn for_workload(
    captures: &mut [Capture<Input>],
    workload: &Workload,
    choices: &[Choice],
    mode: Mode,
    secrets: Secrets,
) -> Result<Training, measure::Error> {
    let bar = Share::default();
    let progress = move |step| bar.training(step);
    let training = Training::run(captures, workload, choices, mode, secrets, progress)?;
    (training.warnings()).for_each(|it| warning!("{}", advice(it)));
    Ok(training)
}

/// A warning, with the flag that helps.
fn advice(warning: &TrainWarning) -> String {
    match warning {
        TrainWarning::TooFewPlayers { .. } => format!("{warning} with --no-secrets"),
        _ => warning.to_string(),
    }
}

/// Which way a model was trained.
pub fn way(keeps_secrets_out: bool) -> String {
    let way = match keeps_secrets_out {
        true => "`mix` was trained without what only one player sent",
        false => "`mix` was trained on all of the traffic, which can be drawn from its model",
    };
    way.to_owned()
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
    let trainer = Trainer::new()
        .label(label)
        .secrets(args.secrets.of(&sources));
    let (mut set, mut captures) = (TrainingSet::new(trainer), Vec::new());
    for source in &sources {
        let mut capture = source.open(args.server.filter())?;
        set = set
            .with(&mut capture)
            .map_err(|error| input::blame(error, &sources, &[]))?;
        captures.push(Origin::new(source, &capture));
    }
    let duplicates = (set.left_out() > 0).then(|| {
        format!(
            "connections left out because they carry exactly the payloads of another, as when \
             traffic is captured on both sides of NAT or a proxy: {}",
            set.left_out()
        )
    });
    let bar = Share::default();
    let training = set.train(move |step| bar.training(step))?;
    let weaknesses = training.warnings.iter().map(advice);
    let warnings: Vec<_> = duplicates.into_iter().chain(weaknesses).collect();
    warnings.iter().for_each(|text| warning!("{text}"));
    target.save(training.model.as_bytes())?;

    let model = Description::new(&args.output, &training.model);
    if args.json {
        return output::print_json(&Json {
            model,
            captures,
            warnings,
        });
    }
    for origin in captures {
        output::print(|out| writeln!(out, "Trained on {origin}"))?;
    }
    model.print()
}
