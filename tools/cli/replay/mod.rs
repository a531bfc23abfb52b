//! `pgtp replay`.

mod args;
mod codec;
mod page;
mod power;
mod sheet;
mod text;

use std::panic::resume_unwind;

use anyhow::{Context, Result, ensure};
use pgtp::measure::replay::{self, Report, Script, Settings};
use pgtp::traffic::Protocol;
use pgtp::transport::{Config, History};
use serde::Serialize;

pub use self::args::Args;
use self::args::Channel;
use self::power::{Power, Setup};
use crate::corpus;
use crate::input::{Origin, Source};
use crate::output::{self, Share, note};

/// One table.
#[derive(Serialize)]
struct Outcome {
    capture: Origin,
    /// With recorded channels, the one that carries the most.
    channel: Channel,
    recorded_channels: bool,
    codec: String,
    sealed: bool,
    #[serde(flatten)]
    report: Report,
    /// The same run with compression off, if it was on.
    #[serde(skip_serializing_if = "Option::is_none")]
    uncompressed: Option<Report>,
    #[serde(flatten)]
    power: Option<Power>,
}

impl Outcome {
    /// Each run, with its codec.
    fn runs(&self) -> impl Iterator<Item = (&str, &Report)> {
        let off = self.uncompressed.iter().map(|report| ("none", report));
        [(self.codec.as_str(), &self.report)].into_iter().chain(off)
    }
}

pub fn run(args: &Args) -> Result<()> {
    let outputs = args.format.open()?;
    let setup = args.power.load()?;
    let mut outcomes = Vec::new();
    let (captures, filter) = (args.capture.as_slice(), args.server.filter());
    for (one, training) in corpus::jobs(captures, &args.train, args.model.is_some(), filter) {
        let outcome = replay(args, setup.as_ref(), Source::only(one)?, &training)?;
        if outputs.text {
            let gap = if outcomes.is_empty() { "" } else { "\n" };
            output::print(|out| writeln!(out, "{gap}{}", text::render(args, &outcome)))?;
        }
        outcomes.push(outcome);
    }
    outputs.rows(&outcomes, sheet::write)?;
    outputs.page(|| page::page(args, &outcomes))?;
    if args.format.json {
        output::print_reports(&outcomes)?;
    }
    outcomes.iter().try_for_each(check)
}

fn replay(
    args: &Args,
    setup: Option<&Setup>,
    source: Source,
    training: &[Source],
) -> Result<Outcome> {
    let mut capture = source.open(args.server.filter())?;
    let mut script = Script::load(&mut capture, args.length).with_context(|| source.name())?;
    if args.channel.is_some() {
        script.forget_channels();
    }
    let recorded = script.busiest_channel().map(Channel::from);
    let channel = args
        .channel
        .or(recorded)
        .unwrap_or(match capture.server().protocol {
            Protocol::Tcp => Channel::ReliableOrdered,
            Protocol::Udp => Channel::Unreliable,
        });
    let origin = Origin::new(&source, &capture);
    let chosen = codec::choose(args, channel, (source, capture), training)?;
    let off = Settings {
        config: Config::default(),
        delivery: channel.delivery(),
        lifetime: (channel == Channel::SemiReliable).then_some(args.lifetime),
        plain: args.plain,
        conditions: args.conditions(),
        seed: args.seed,
        sockets: args.sockets,
    };
    if args.sockets {
        let seconds = script.duration().as_secs_f64().ceil();
        note!("replaying in real time, for {seconds} s; --length shortens it");
    }
    let (codec, on) = chosen.unzip();
    let on = on.map(|compression| {
        let mut on = off.clone();
        on.config.compression.push(compression);
        on.config.history = History::ALL;
        on
    });
    let power = setup.map(|setup| setup.compare(&script, on.as_ref().unwrap_or(&off).clone()));
    let power = power.transpose()?;
    // Side by side, so that real time passes only once.
    let (on, off) = std::thread::scope(|scope| {
        let (script, bar) = (&script, Share::default());
        let progress = move |done| bar.show("replaying", done);
        let on = on.map(|it| scope.spawn(move || replay::run(script, &it, progress)));
        let off = replay::run(script, &off, |_| {});
        (
            on.map(|it| it.join().unwrap_or_else(|it| resume_unwind(it))),
            off,
        )
    });
    let (report, uncompressed) = match on.transpose()? {
        Some(on) => (on, Some(off?)),
        None => (off?, None),
    };
    Ok(Outcome {
        capture: origin,
        channel,
        recorded_channels: recorded.is_some(),
        codec: codec.unwrap_or("none".into()),
        sealed: !args.plain,
        report,
        uncompressed,
        power,
    })
}

fn check(outcome: &Outcome) -> Result<()> {
    for (_, report) in outcome.runs() {
        ensure!(
            report.corrupt == 0,
            "{} deliveries were not what was sent",
            report.corrupt
        );
        ensure!(
            report.lost_reliable == 0,
            "{} reliable messages had not arrived when the replay gave up",
            report.lost_reliable
        );
    }
    Ok(())
}
