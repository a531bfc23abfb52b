//! The `pgtp` program.

mod flows;
mod input;
mod output;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Per-packet compression for games, measured on your own captures.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "\
Examples:
  pgtp flows match.pcapng               What a capture holds";

#[derive(Subcommand)]
enum Command {
    Flows(flows::Args),
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Flows(args) => flows::run(&args),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::remark("error", format_args!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}
