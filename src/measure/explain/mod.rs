//! Where the compressed bytes go: by kind of packet and by offset, with advice.

mod advice;
mod coder;
mod floats;
mod kinds;
mod marks;
mod records;
mod report;
mod tally;
mod trial;

use self::coder::Coder;
use self::kinds::Sorter;
pub use self::report::{Advice, Column, Explanation, Kind, Mark, Offset, Packet, Records};
use self::tally::{Sums, Tally};
use super::{Error, Settings, Workload};
use crate::codec::mix::{Level, Mix, Model};
use crate::traffic::opacity::Nature;

/// Codes the workload with `mix`, as [`compare`](super::compare) does, and says what each byte cost.
///
/// Packets are numbered from 1, one connection after the other; `shown` picks one to give in full.
/// `progress` hears the share that is done.
pub fn run(
    workload: &Workload,
    model: Option<&Model>,
    settings: &Settings,
    shown: Option<u64>,
    mut progress: impl FnMut(f64),
) -> Result<Explanation, Error> {
    let (total, nature) = (workload.packets(), workload.nature());
    let mix = match model {
        Some(model) => Mix::trained(Level::Default, model, workload.direction),
        None => Mix::new(Level::Default),
    };
    let sorter = Sorter::new(workload);
    let samples = sorter.samples(workload).into_iter();
    let mut tallies = Vec::from_iter(samples.map(|sample| Tally::new(sample, nature)));
    let (mut offsets, mut packet, mut number) = (Sums::default(), None, 0);
    let mut warm_up = advice::WarmUp::default();
    let coder = Coder {
        mix: &mix,
        settings,
    };
    for (index, track) in workload.tracks.iter().enumerate() {
        coder.code(track, index, |place, costs| {
            number += 1;
            let bytes = track.packet(place);
            let describe = || Packet::new(number, bytes, costs);
            offsets.add(costs.bytes);
            warm_up.add(place, bytes.len(), costs.wire.len());
            tallies[sorter.kind(track, bytes)].add(bytes, costs, describe);
            if shown == Some(number) {
                packet = Some(describe());
            }
            if number % 1024 == 0 {
                progress(number as f64 / total as f64);
            }
        })?;
    }

    let compressed_bytes = tallies.iter().map(|it| it.compressed_bytes).sum();
    let finish = |(index, it): (_, Tally)| it.finish(index, sorter.name(index), compressed_bytes);
    let mut kinds = Vec::from_iter(tallies.into_iter().enumerate().filter_map(finish));
    kinds.sort_by_key(|kind| std::cmp::Reverse(kind.compressed_bytes));
    let overhead: f64 = kinds
        .iter()
        .map(|kind| kind.overhead_bits * kind.packets as f64)
        .sum();
    let mut explanation = Explanation {
        packets: total,
        bytes: workload.bytes(),
        compressed_bytes,
        connections: workload.connections,
        sampled: workload.sampled,
        opaque: nature == Nature::Opaque,
        bit_packed: nature == Nature::BitPacked,
        overhead_bits: overhead / total as f64,
        offsets: offsets.means().collect(),
        kinds,
        packet,
        advice: Vec::new(),
    };
    let trials = trial::Trials::new(workload, &sorter, settings);
    explanation.advice = advice::give(&explanation, trials, model.is_none().then_some(warm_up))?;
    Ok(explanation)
}
