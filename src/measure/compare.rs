//! Runs every contender over a workload.

use std::time::Duration;

use super::report::stage_of;
use super::run::{Failure, Job, Memory, Runner, Tally};
use super::schedule::Schedule;
use super::workload::Track;
use super::{Contender, Error, Report, Row, Settings, Stage, Workload, heap};
use crate::codec::{self, Mode};
use crate::traffic::opacity::Nature;

/// A row that takes less than this is measured again.
const MIN_TIME: Duration = Duration::from_millis(250);
/// Memory is measured after at most this much of a connection, since it takes several passes.
const WARM_BYTES: usize = 4 << 20;

/// How far a comparison has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The contender that is running.
    pub name: &'a str,
    /// The share of all packets of all rows that is done, from 0 to 1.
    pub done: f64,
}

/// Measures each contender on the calling thread, with a fresh codec for every connection.
///
/// Every packet that arrives is decoded, and a difference is an error.
pub fn compare(
    workload: &Workload,
    contenders: &[Contender],
    settings: &Settings,
    mut progress: impl FnMut(Progress<'_>),
) -> Result<Report, Error> {
    if !(0.0..=1.0).contains(&settings.loss) {
        return Err(Error::Settings("the loss must be from 0 to 1"));
    }
    let (plan, skipped) = plan(contenders, settings.mode);
    if plan.is_empty() {
        return Err(Error::NoCodec(settings.mode));
    }
    let (mut done, total) = (0, plan.len() as f64 * workload.packets() as f64);
    let mut codecs = Vec::new();
    for (contender, mode) in plan {
        let mut advance = |packets| {
            done += packets as u64;
            progress(Progress {
                name: &contender.name,
                done: done as f64 / total,
            });
        };
        advance(0);
        let measured = measure(workload, contender, mode, settings, &mut advance);
        let (tally, memory) =
            measured.map_err(|failure| failure.in_codec(&contender.name, mode))?;
        codecs.push(row(workload, contender, mode, &tally, memory));
    }
    let nature = workload.nature();
    Ok(Report {
        packets: workload.packets(),
        bytes: workload.bytes(),
        header_bytes: workload.header_bytes,
        connections: workload.connections,
        sampled: workload.sampled,
        opaque: nature == Nature::Opaque,
        bit_packed: nature == Nature::BitPacked,
        direction: workload.direction,
        mode: settings.mode,
        loss: settings.loss_in(settings.mode),
        rtt_ms: settings.rtt.as_nanos() as f64 / 1e6,
        codecs,
        skipped,
        lengths: workload.lengths(),
    })
}

/// The rows to measure, in order, and the names of the contenders that have none.
fn plan(contenders: &[Contender], asked: Mode) -> (Vec<(&Contender, Mode)>, Vec<String>) {
    let (mut rows, mut skipped) = (Vec::new(), Vec::new());
    for contender in contenders {
        let before = rows.len();
        for mode in [asked]
            .into_iter()
            .chain((asked == Mode::Acked).then_some(Mode::Datagram))
        {
            let made = contender.codec.bare_encoder(mode);
            if !matches!(made, Err(codec::Error::Unsupported(_))) {
                rows.push((contender, mode));
            }
        }
        skipped.extend((rows.len() == before).then(|| contender.name.clone()));
    }
    rows.sort_by_key(|&(contender, mode)| {
        let name = contenders.iter().position(|it| it.name == contender.name);
        (name, mode != asked, !contender.trained)
    });
    (rows, skipped)
}

fn measure(
    workload: &Workload,
    contender: &Contender,
    mode: Mode,
    settings: &Settings,
    progress: &mut dyn FnMut(usize),
) -> Result<(Tally, Option<Memory>), Failure> {
    let tracks = &workload.tracks;
    let longest_packet = tracks.iter().map(Track::longest).max().unwrap_or(0);
    let runner = |mode| Runner::new(&*contender.codec, mode, longest_packet);
    let mut runner_of_streams = (settings.mode == Mode::Acked && workload.has_streams())
        .then(|| runner(Mode::Stream))
        .filter(|_| contender.codec.stream_encoder().is_ok());
    let mut runner = runner(mode);
    // The longest connection is the warmest.
    let to_weigh = (0..tracks.len())
        .max_by_key(|&number| (!tracks[number].is_stream, tracks[number].size()))
        .filter(|_| mode != Mode::Datagram && heap::is_visible());

    let mut memory = (mode == Mode::Datagram).then_some([0, 0]);
    let (mut total, packets) = (Tally::default(), workload.packets() as f64);
    for (number, track) in tracks.iter().enumerate() {
        let (runner, mode) = match &mut runner_of_streams {
            Some(runner) if track.is_stream => (runner, Mode::Stream),
            _ => (&mut runner, mode),
        };
        let job = |track, weigh| Job {
            track,
            schedule: Schedule::new(track, number, mode, settings),
            min_time: MIN_TIME.mul_f64(track.len() as f64 / packets),
            weigh,
        };
        let opening = (to_weigh == Some(number)).then(|| track.opening(WARM_BYTES));
        let weigh_whole = opening.as_ref().map(Track::len) == Some(track.len());
        let (tally, mut weighed) = runner.run(job(track, weigh_whole), progress)?;
        if let Some(opening) = opening.as_ref().filter(|_| !weigh_whole) {
            (_, weighed) = runner.run(job(opening, true), &mut |_| {})?;
        }
        total.add(&tally);
        memory = memory.or(weighed);
    }
    Ok((total, memory))
}

fn row(
    workload: &Workload,
    contender: &Contender,
    mode: Mode,
    tally: &Tally,
    memory: Option<Memory>,
) -> Row {
    let bytes = tally.classes.iter().map(|class| class.bytes).sum();
    let mean = |time: Duration, packets: u64| match packets {
        0 => 0.0,
        _ => time.as_nanos() as f64 / packets as f64,
    };
    Row {
        name: contender.name.clone(),
        mode,
        trained: contender.trained,
        model: contender.model.clone(),
        peer: contender.peer,
        bytes,
        ratio: bytes as f64 / workload.bytes() as f64,
        encode_ns: mean(tally.encoding, workload.packets()),
        decode_ns: mean(tally.decoding, workload.packets() - tally.lost),
        memory: memory.map(|[encoder, decoder]| encoder.max(decoder)),
        encoder_memory: memory.map(|[encoder, _]| encoder),
        decoder_memory: memory.map(|[_, decoder]| decoder),
        lost: tally.lost,
        refused: tally.refused,
        classes: tally.classes,
        life: life(workload, tally),
    }
}

fn life(workload: &Workload, tally: &Tally) -> Vec<Stage> {
    let longest = workload.tracks.iter().map(Track::len).max().unwrap_or(0);
    let last = stage_of(longest.saturating_sub(1));
    let stage = |index: usize| Stage {
        from: (1 << index) / 2 + 1,
        to: if index == last { longest } else { 1 << index } as u64,
        total: tally.stages[index],
    };
    (0..=last).map(stage).collect()
}
