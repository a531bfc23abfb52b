//! `pgtp bench`.

mod args;
mod figures;
mod page;
mod paper;
mod sheet;
mod text;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use pgtp::codec::Mode;
use pgtp::codec::mix::{Model, Secrets};
use pgtp::measure::{self, Choice, Contender, Report, Workload};
use pgtp::traffic::Capture;
use serde::Serialize;

pub use self::args::Args;
use crate::input::{Origin, Source, blame};
use crate::output::{self, Share, warning};
use crate::{corpus, input, model, train};

/// One table.
#[derive(Serialize)]
struct Outcome {
    captures: Vec<Origin>,
    training: Vec<Origin>,
    /// Of the model that was trained for this run.
    keeps_secrets_out: Option<bool>,
    /// Whether any of the captures is.
    generated: bool,
    /// Whether the paper's figures stand beside it.
    #[serde(skip)]
    paper: bool,
    /// Whether they are ENet's datagrams, headers and all.
    #[serde(skip)]
    whole_enet: bool,
    /// Whether reliable ordered channels were coded as streams, whatever a row's mode.
    streams: bool,
    #[serde(flatten)]
    report: Report,
}

impl Outcome {
    fn name(&self) -> String {
        let first = &self.captures[0].name;
        match self.captures.len() - 1 {
            0 => first.clone(),
            more => format!("{first} and {more} more"),
        }
    }
}

pub fn run(args: &Args) -> Result<()> {
    let outputs = args.format.open()?;
    let named = |path: &PathBuf| Ok((input::name(path), model::load(path)?));
    let models = args.model.iter().map(named).collect::<Result<Vec<_>>>()?;
    let runs_mix = args.codec.is_empty() || args.codec.iter().any(|codec| codec.level().is_some());
    ensure!(
        models.is_empty() || runs_mix,
        "--model is for `mix`, which --codec leaves out"
    );

    let mut outcomes = Vec::new();
    for (scored, training) in jobs(args) {
        let outcome = bench(args, &scored, &training, &models)?;
        if outputs.text {
            let gap = if outcomes.is_empty() { "" } else { "\n\n" };
            output::print(|out| write!(out, "{gap}{}", text::render(&outcome)))?;
        } else {
            for caution in text::cautions(&outcome) {
                output::remark("note", caution);
            }
        }
        outcomes.push(outcome);
    }
    outputs.rows(&outcomes, sheet::write)?;
    outputs.page(|| page::page(&outcomes))?;
    if args.format.json {
        output::print_reports(&outcomes)?;
    }
    outcomes
        .iter()
        .try_for_each(|outcome| enforce(args.fail_above, &outcome.report))
}

fn jobs(args: &Args) -> Vec<(Vec<Source>, Vec<Source>)> {
    if args.paper && args.captures.is_empty() {
        let [tomenet, ..] = corpus::GAMES;
        return vec![(vec![tomenet.scored], Vec::new())];
    }
    let (has_model, filter) = (!args.model.is_empty(), args.coding.server.filter());
    corpus::jobs(&args.captures, &args.train, has_model, filter)
}

fn bench(
    args: &Args,
    scored: &[Source],
    training: &[Source],
    models: &[(String, Model)],
) -> Result<Outcome> {
    let (captures, workload, mut settings) =
        args.coding.load(scored, args.limit * args::MEGABYTE)?;
    (settings.loss, settings.seed) = (args.loss, args.seed);
    if settings.mode == Mode::Stream && args.loss > 0.0 {
        warning!("--loss has no effect on a stream, where every packet arrives");
    }
    let mut trained_on = Source::open_for_training(training, &args.coding.server.filter())?;
    let choices = if args.paper {
        &paper::codecs()
    } else if args.codec.is_empty() {
        &Choice::defaults(settings.mode)
    } else {
        &args.codec
    };
    let secrets = args.secrets.of(training);
    let learnt = (!trained_on.is_empty())
        .then(|| train::for_workload(&mut trained_on, &workload, choices, settings.mode, secrets));
    let learnt = (learnt.transpose()).map_err(|error| blame(error, training, scored))?;

    let mut contenders = measure::contenders(choices, learnt.as_ref(), models, &workload);
    let is_websocket = captures.iter().any(|capture| capture.game().websocket);
    if is_websocket && settings.mode == Mode::Stream && contenders.iter().any(|it| it.peer) {
        contenders.push(Contender::permessage_deflate());
    }
    let bar = Share::default();
    let report = measure::compare(&workload, &contenders, &settings, move |progress| {
        bar.show(format!("measuring {:<8}", progress.name), progress.done);
    })?;
    if report.sampled {
        let (limit, most) = (args.limit, Workload::MAX_CONNECTIONS);
        warning!("over the limit of {limit} MB (--limit) or {most} connections: measured a sample");
    }
    let is_whole_enet = |it: &Capture<_>| it.game().enet && !it.unwraps_enet();
    Ok(Outcome {
        captures: Origin::all(scored, &captures),
        training: Origin::all(training, &trained_on),
        generated: captures.iter().any(Capture::is_generated),
        keeps_secrets_out: learnt.is_some().then_some(secrets == Secrets::Possible),
        paper: args.paper,
        whole_enet: !args.captures.is_empty() && captures.iter().any(is_whole_enet),
        streams: settings.mode == Mode::Acked && workload.has_streams(),
        report,
    })
}

fn enforce(threshold: Option<f64>, report: &Report) -> Result<()> {
    let Some(threshold) = threshold else {
        return Ok(());
    };
    let row = report.shipped().context("no codec ran")?;
    let (name, ratio) = (text::title(row), row.ratio);
    ensure!(
        ratio <= threshold,
        "{name} has a ratio of {ratio:.4}, above --fail-above {threshold}"
    );
    Ok(())
}
