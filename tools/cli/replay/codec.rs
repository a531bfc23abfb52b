//! The codec of a replay, with its model or its training.

use anyhow::{Context, Result, ensure};
use pgtp::codec::{Direction, Mode, Spec};
use pgtp::measure::{self, Workload};
use pgtp::traffic::Capture;
use pgtp::transport::Compression;

use super::args::{Args, Channel};
use crate::input::{Input, Source, blame};
use crate::{model, train};

/// The compression and what to call it, unless there is none.
pub fn choose(
    args: &Args,
    channel: Channel,
    scored: (Source, Capture<Input>),
    training: &[Source],
) -> Result<Option<(String, Compression)>> {
    let spec = args.codec.0;
    if let Some(path) = &args.model {
        let level = spec
            .and_then(Spec::mix_level)
            .context("--model is for `mix`, which --codec leaves out")?;
        let compression = Compression::model_at(level, &model::load(path)?);
        return Ok(Some((format!("{level} with the model"), compression)));
    }
    let learns = spec.is_some_and(|spec| spec.mix_level().is_some() || spec.uses_dictionary());
    ensure!(
        learns || args.train.is_empty(),
        "--train is for mix, deflate and zstd"
    );
    let Some(spec) = spec else { return Ok(None) };
    if !learns || training.is_empty() {
        return Ok(Some((spec.to_string(), spec.into())));
    }
    let mode = if channel == Channel::ReliableOrdered {
        Mode::Stream
    } else {
        Mode::Acked
    };
    let (sources, mut captures) = ([scored.0], [scored.1]);
    let mut trained_on = Source::open_for_training(training, &args.server.filter())?;
    let (secrets, choices) = (args.secrets.of(training), &[spec.to_string().parse()?]);
    let mut train = |direction| {
        let workload = Workload::load(&mut captures, direction, Workload::DEFAULT_LIMIT)?;
        let learnt = train::for_workload(&mut trained_on, &workload, choices, mode, secrets)?;
        let mut contenders = measure::contenders(choices, Some(&learnt), &[], &workload);
        Ok(contenders.swap_remove(0).codec)
    };
    let mut codec = |direction| match train(direction) {
        Err(measure::Error::NoPackets(_)) => Ok(spec.build(None)),
        trained => trained.map_err(|error| blame(error, training, &sources)),
    };
    let compression = Compression::trained(codec(Direction::Down)?, codec(Direction::Up)?);
    Ok(Some((format!("{spec} trained"), compression)))
}
