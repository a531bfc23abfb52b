//! The options of `pgtp bench`.

use std::path::PathBuf;

use pgtp::measure::{Choice, Workload};

use crate::coding::CodingArgs;
use crate::report::FormatArgs;
use crate::values;

pub const MEGABYTE: u64 = 1_000_000;

/// Show what each codec would save and cost on a capture
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pgtp bench                                      The built-in recordings
  pgtp bench match.pcapng --port 28785            Your game, server to client
  pgtp bench match.pcapng --train other.pcapng    Trained on another session
  pgtp bench match.pcapng --html match.html       With figures
  pgtp bench match.pcapng --loss 5% --rtt 150ms   On a bad path
  pgtp bench match.pcapng --codec zstd:3,lzma:9e --mode stream --json
  pgtp bench nightly.pcap --codec mix --model game.model --fail-above 40%")]
pub struct Args {
    /// pcap or pcapng files, measured together; `-` for standard input [default: built-in ones]
    ///
    /// Each capture has its own server, and all of its clients are measured. Rotated files are
    /// joined, in any order. Files may be packed with gzip, zstd or lz4. The built-in recordings
    /// are of TomeNET and Cube 2.
    #[arg(value_name = "CAPTURE")]
    pub captures: Vec<PathBuf>,
    #[command(flatten)]
    pub coding: CodingArgs,
    /// Codecs to run, each with an optional level, as in zlib:6 or lzma:9e [default: all]
    ///
    /// `mix-fast` and `mix-max` run by default only in the modes where they differ from `mix`.
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub codec: Vec<Choice>,
    /// Also run the codecs trained on this capture; may be repeated
    ///
    /// It trains a model for `mix`, and a dictionary from the same data for `deflate` and `zstd`.
    ///
    /// Traffic that was trained on is not scored: the run is refused once half of a scored capture,
    /// or three quarters of a training one, is in the other. Payloads are compared, so names,
    /// formats, times and addresses do not matter.
    #[arg(long, value_name = "CAPTURE")]
    pub train: Vec<PathBuf>,
    #[command(flatten)]
    pub secrets: crate::train::SecretsArgs,
    /// Also run `mix` with this model; may be repeated, to compare models
    ///
    /// A model does not say what it was trained on, so keep that apart from the scored capture
    /// yourself.
    #[arg(long, value_name = "FILE")]
    pub model: Vec<PathBuf>,
    /// The share of packets and of acks that are lost
    ///
    /// Write 5% or 0.05. Each packet and each ack is lost with this chance. A stream loses nothing.
    #[arg(long, value_name = "SHARE", default_value = "0%", value_parser = values::share)]
    pub loss: f64,
    /// Decides which packets and acks are lost
    ///
    /// Every codec meets the same losses.
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Past this many megabytes of packets, measure a sample of the connections
    ///
    /// The measured packets are held in memory, each counted as its payload and 16 bytes. Past the
    /// limit, or past 20,000 connections, a seeded sample of whole connections and the start of one
    /// more is measured, and a warning says so. Training captures are streamed, whatever their
    /// size.
    #[arg(
        long,
        value_name = "MB",
        default_value_t = Workload::DEFAULT_LIMIT / MEGABYTE,
        value_parser = clap::value_parser!(u64).range(1..=MEGABYTE),
    )]
    pub limit: u64,
    /// Fail if the ratio is above this: that of trained `mix` if it ran, or else the best
    ///
    /// Write 40% or 0.4. The exit code is then 1. It judges the smallest row: among those of `mix`
    /// if it ran, and among the trained ones if there are any.
    #[arg(long, value_name = "RATIO", value_parser = values::ratio)]
    pub fail_above: Option<f64>,
    /// Repeat the experiment of Hirki's paper on the built-in TomeNET recording
    #[arg(
        long,
        conflicts_with_all = ["captures", "port", "server_address", "enet", "protocol", "direction", "mode", "codec", "train", "model"],
    )]
    pub paper: bool,
    #[command(flatten)]
    pub format: FormatArgs,
}
