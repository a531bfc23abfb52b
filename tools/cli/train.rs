//! `pgtp train`.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use pgtp::codec::mix::{Model, TrainError, Trainer};
use pgtp::measure::TrainingSet;
use pgtp::traffic;
use serde::Serialize;
use tempfile::NamedTempFile;

use crate::input::{self, Origin, Source};
use crate::model::Description;
use crate::output::{self, Share};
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
    let cannot_write = || format!("cannot write {}", args.output.display());
    let target = target(&args.output).with_context(cannot_write)?;

    let sources = Source::all(&args.captures);
    let (mut set, mut captures) = (TrainingSet::new(Trainer::new().label(label)), Vec::new());
    for source in &sources {
        let mut capture = source.open(args.server.filter())?;
        set = set
            .with(&mut capture)
            .map_err(|error| input::blame(error, &sources, &[]))?;
        captures.push(Origin::new(source, &capture));
    }
    let bar = Share::default();
    let training = set.train(move |step| bar.training(step))?;
    let warnings: Vec<_> = training.warnings.iter().map(ToString::to_string).collect();
    warnings
        .iter()
        .for_each(|warning| output::remark("warning", warning));
    save(&target, training.model.as_bytes()).with_context(cannot_write)?;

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

/// Checks, before any long work, that a model can go here and would replace no capture.
fn target(path: &Path) -> Result<PathBuf> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    if path.exists() {
        ensure!(path.is_file(), "it is not a regular file");
        match traffic::read(input::open(&path)?.take(1 << 20), |_| {}) {
            Err(traffic::Error::NotACapture(_)) => {}
            _ => bail!("it is a capture, and a model does not replace one"),
        }
    }
    beside(&path)?;
    Ok(path)
}

/// A temporary file that can be renamed to `path`.
fn beside(path: &Path) -> Result<NamedTempFile> {
    let folder = path
        .parent()
        .filter(|folder| folder.is_dir())
        .context("there is no such folder")?;
    // Opened as any other file is, since a model is no secret.
    Ok(tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?)
}

fn save(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = beside(path)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
