//! `pgtp model`.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use indicatif::HumanCount;
use pgtp::codec::mix::{Expected, Model};
use serde::Serialize;

use crate::output::{self, Table, percent};
use crate::{input, train};

/// Show a model's hash, label and expected ratios
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pgtp model game.model
  pgtp model game.model --json")]
pub struct Args {
    /// A file from `pgtp train`; `-` for standard input
    file: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let description = Description::new(&args.file, &load(&args.file)?);
    if args.json {
        output::print_json(&description)
    } else {
        description.print()
    }
}

pub fn load(path: &Path) -> Result<Model> {
    let mut bytes = Vec::new();
    let read = input::stream(path)?
        .take(Model::MAX_BYTES as u64 + 1)
        .read_to_end(&mut bytes);
    read.with_context(|| input::name(path))?;
    Model::from_bytes(&bytes).with_context(|| input::name(path))
}

#[derive(Serialize)]
pub struct Description {
    file: String,
    bytes: usize,
    hash: String,
    label: String,
    keeps_secrets_out: bool,
    expected: Vec<Expectation>,
}

#[derive(Serialize)]
struct Expectation {
    direction: String,
    mode: String,
    codec: &'static str,
    ratio: f64,
    untrained_ratio: f64,
    held_out_bytes: u32,
    held_out_matches: u8,
}

impl Description {
    pub fn new(path: &Path, model: &Model) -> Self {
        let expectation = |expected: &Expected| Expectation {
            direction: expected.direction.to_string(),
            mode: expected.mode.to_string(),
            codec: expected.level.name(),
            ratio: expected.ratio(),
            untrained_ratio: expected.untrained_ratio(),
            held_out_bytes: expected.raw,
            held_out_matches: expected.matches,
        };
        Self {
            file: input::name(path),
            bytes: model.as_bytes().len(),
            hash: model.hash().to_string(),
            label: model.label().to_owned(),
            keeps_secrets_out: model.keeps_secrets_out(),
            expected: model.expected().iter().map(expectation).collect(),
        }
    }

    pub fn print(&self) -> Result<()> {
        let header = "direction|mode|codec|expected|untrained|held-out bytes";
        let rows = self.expected.iter().map(|row| {
            let names = [&row.direction, &row.mode, row.codec].map(String::from);
            let held_out = HumanCount(row.held_out_bytes.into()).to_string();
            [
                names,
                [percent(row.ratio), percent(row.untrained_ratio), held_out],
            ]
            .concat()
        });
        let table = Table::new(header, 3, rows);
        output::print(|out| {
            let (file, bytes) = (output::plain(&self.file), HumanCount(self.bytes as u64));
            writeln!(out, "Model  {file} ({bytes} bytes)")?;
            writeln!(out, "Hash   {}", self.hash)?;
            if !self.label.is_empty() {
                writeln!(out, "Label  {}", output::plain(&self.label))?;
            }
            writeln!(out, "{}", train::way(self.keeps_secrets_out))?;
            if self.expected.is_empty() {
                return writeln!(out, "\nThere was too little data to say what to expect.");
            }
            writeln!(
                out,
                "\n{table}\n\nRatios are output over input, on packets that training held out."
            )?;
            if self.expected.iter().any(|row| row.held_out_matches == 0) {
                writeln!(
                    out,
                    "Some are of a match that it trained on. It cannot know from one match what a new one will take."
                )?;
            }
            Ok(())
        })
    }
}
