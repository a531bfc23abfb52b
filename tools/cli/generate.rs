//! `pgtp generate`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use indicatif::HumanCount;
use pgtp::traffic::generate::{Halo, Layout, MAX_PLAYERS, Traffic};
use serde_json::json;

use crate::save::Target;
use crate::{output, values};

/// A year.
const MAX_SECONDS: u64 = 365 * 24 * 3600;

/// Write a capture of modelled game traffic
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pgtp generate halo -o halo.pcap                       The paper's game of four consoles
  pgtp generate halo --players 1,4,2 -o three.pcap      Players at each console, the server's first
  pgtp generate action --layout floats -o floats.pcap   Snapshots, to compare layouts
  pgtp generate quake2 --players 16 --seconds 60 --seed 7 -o - | pgtp stats -")]
pub struct Args {
    game: Game,
    /// Where to write the pcap file; `-` for standard output
    ///
    /// It replaces a generated capture, but no other capture, model or key.
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// How long the game lasts [default: 1800 for halo and tomenet, 60 for action, or else 300]
    ///
    /// It may be up to a year.
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=MAX_SECONDS))]
    seconds: Option<u64>,
    /// The same seed gives the same file
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Players in all; for halo, that or the number at each console [default: 1 a console for
    /// halo, 4 for armageddon, 3 for action, or else 1]
    ///
    /// There may be up to 2,000. For halo, one number is spread over the consoles, and a list such
    /// as 1,4,2 starts with the server's.
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    players: Vec<u16>,
    /// For halo: consoles, the server among them [default: 4, or as --players needs]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(2..=i64::from(MAX_PLAYERS)))]
    consoles: Option<u16>,
    /// For halo: how much slower the last client's clock runs, in parts per million [default: 25]
    ///
    /// The drift makes the gaps between the clients' packets shift over time. With 0 they stay as
    /// they are.
    #[arg(long, value_name = "PPM", allow_negative_numbers = true)]
    drift: Option<f64>,
    /// For action: how a snapshot is written [default: quantised]
    ///
    /// `floats` has 38-byte records with 32-bit floats, and `quantised` 22-byte records with 16-bit
    /// integers. `shuffled` has those in a new order each time, and `json` has them as text.
    /// `bit-packed` gives each field its least bits. `deltas` has differences from a prediction as
    /// varints, and `packed-deltas` as Exp-Golomb codes. One seed is one match, whatever the
    /// layout.
    #[arg(long, value_parser = values::one_of(Layout::ALL))]
    layout: Option<Layout>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Game {
    /// Xbox System Link: bursts every 40 ms, and consoles that share one address
    Halo,
    /// A mobile role-playing game: 6 bytes about every 115 ms
    Armageddon,
    /// 24 bytes, 25 times a second up and 10 down
    Quake2,
    /// A roguelike over TCP: tiny typed messages, and some text
    Tomenet,
    /// Snapshots of bots, crates and rockets, 30 a second, in any of seven layouts
    Action,
}

pub fn run(args: &Args) -> Result<()> {
    let traffic = traffic(args)?;
    let seconds = args.seconds.unwrap_or(match args.game {
        Game::Halo | Game::Tomenet => 1800,
        Game::Armageddon | Game::Quake2 => 300,
        Game::Action => 60,
    });
    let target = Target::for_generated(&args.output)?;
    if target.is_standard_output() {
        ensure!(
            !args.json,
            "--json and the capture cannot both go to standard output"
        );
        ensure!(
            !io::stdout().is_terminal(),
            "standard output is a terminal: pipe it, or name a file"
        );
    }

    let bar = output::progress("generating", Some(seconds));
    let mut draft = target.draft()?;
    let written = traffic.write_pcap(Duration::from_secs(seconds), &mut draft, move |time| {
        if time.as_secs() != bar.position() {
            bar.set_position(time.as_secs());
        }
    });
    let packets = *written.as_ref().unwrap_or(&0);
    draft.finish(written.map(drop))?;

    let file = args.output.display().to_string();
    if target.is_standard_output() {
        return Ok(());
    }
    if args.json {
        let seed = args.seed;
        let json = json!({"file": file, "packets": packets, "seconds": seconds, "seed": seed});
        return output::print_json(&json);
    }
    let (file, packets) = (output::plain(file), HumanCount(packets));
    output::print(|out| writeln!(out, "{file}: {packets} generated packets in {seconds} s"))
}

fn traffic(args: &Args) -> Result<Traffic> {
    ensure!(
        args.layout.is_none() || args.game == Game::Action,
        "--layout is for action"
    );
    let players = |default| match args.players[..] {
        _ if args.consoles.is_some() || args.drift.is_some() => {
            bail!("--consoles and --drift are for halo")
        }
        [] => Ok(default),
        [players] => Ok(players),
        _ => bail!("only halo takes a list of --players"),
    };
    let layout = args.layout.unwrap_or(Layout::Quantised);
    Ok(match args.game {
        Game::Halo => Traffic::halo(&halo(args)?, args.seed),
        Game::Armageddon => Traffic::armageddon(players(4)?, args.seed),
        Game::Quake2 => Traffic::quake2(players(1)?, args.seed),
        Game::Action => Traffic::action(layout, players(3)?, args.seed),
        Game::Tomenet => Traffic::tomenet(players(1)?, args.seed),
    }?)
}

fn halo(args: &Args) -> Result<Halo> {
    let default = Halo::default();
    let usual = default.players.len() as u16;
    let players = match args.players[..] {
        [] => vec![1; args.consoles.unwrap_or(usual).into()],
        [total] => {
            let consoles = args.consoles.unwrap_or(usual.min(total));
            let share = |console| total / consoles + u16::from(console < total % consoles);
            (0..consoles).map(share).collect()
        }
        ref each => {
            let agrees = |consoles| usize::from(consoles) == each.len();
            ensure!(
                args.consoles.is_none_or(agrees),
                "--players must list as many as --consoles"
            );
            each.to_vec()
        }
    };
    let drift_ppm = args.drift.unwrap_or(default.drift_ppm);
    Ok(Halo { players, drift_ppm })
}
