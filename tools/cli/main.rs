//! The `pgtp` program.

mod bench;
mod claims;
mod coding;
mod completions;
mod corpus;
mod explain;
mod flows;
mod generate;
mod input;
mod interrupt;
mod keygen;
mod model;
mod origin;
mod output;
mod replay;
mod report;
mod save;
mod stats;
mod train;
mod tunnel;
mod values;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Per-packet compression for games, measured on your own captures.
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "\
Examples:
  pgtp bench                                   Every codec on the built-in recordings
  pgtp flows match.pcapng                      What a capture holds
  pgtp stats match.pcapng --html match.html    Its sizes, gaps and rates, as figures
  pgtp bench match.pcapng                      Every codec on your own game
  pgtp explain match.pcapng                    Which bytes cost most, and what to change
  pgtp train a.pcapng b.pcapng -o game.model   A model to ship
  pgtp bench match.pcapng --model game.model   How it does on another session
  pgtp replay match.pcapng --model game.model  And over PGTP, with every header and ack
  pgtp tunnel serve --udp 28785                An unmodified game over PGTP";

#[derive(Subcommand)]
enum Command {
    Bench(bench::Args),
    Explain(explain::Args),
    Train(train::Args),
    Model(model::Args),
    Flows(flows::Args),
    Stats(stats::Args),
    Generate(generate::Args),
    Replay(replay::Args),
    Tunnel(tunnel::Args),
    Keygen(keygen::Args),
    Completions(completions::Args),
}

fn main() -> ExitCode {
    // The shells of Windows leave `*.pcap` for the program to expand.
    let result = match Cli::parse_from(wild::args_os()).command {
        Command::Bench(args) => bench::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Train(args) => train::run(&args),
        Command::Model(args) => model::run(&args),
        Command::Flows(args) => flows::run(&args),
        Command::Stats(args) => stats::run(&args),
        Command::Generate(args) => generate::run(&args),
        Command::Replay(args) => replay::run(&args),
        Command::Tunnel(args) => tunnel::run(&args),
        Command::Keygen(args) => keygen::run(&args),
        Command::Completions(args) => completions::run(&args, Cli::command()),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::remark("error", format_args!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}
