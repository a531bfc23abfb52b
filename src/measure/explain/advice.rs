//! Turns costs into things to change.

use std::time::Duration;

use super::trial::Trials;
use super::{Advice, Column, Explanation, Kind, Mark};
use crate::measure::Error;

/// What costs or saves a smaller share of the output is not worth a word.
const WORTHWHILE: f64 = 0.05;
/// A connection's start, in packets.
const OPENING: usize = 100;
const BUNDLED_WITHIN: Duration = Duration::from_millis(5);
const DATAGRAM: usize = 1200;
/// A sentence names at most this many runs of bytes.
const NAMED_RUNS: usize = 4;

/// Raw and compressed bytes, at the start of the connections and after it.
#[derive(Default)]
pub(super) struct WarmUp([[u64; 2]; 2]);

impl WarmUp {
    pub fn add(&mut self, place: usize, raw: usize, compressed: usize) {
        let stage = &mut self.0[usize::from(place >= OPENING)];
        *stage = [stage[0] + raw as u64, stage[1] + compressed as u64];
    }

    fn advice(&self) -> Option<Advice> {
        let [[raw, compressed], [later_raw, later]] =
            self.0.map(|stage| stage.map(|bytes| bytes as f64));
        let share = (compressed - raw * later / later_raw) / (compressed + later);
        let text = format!(
            "Learning takes {} of the output: the first {OPENING} packets of each connection cost \
             that much more than later ones. A model from `pgtp train` starts warm.",
            percent(share)
        );
        (share >= 2.0 * WORTHWHILE).then(|| untried(text, share))
    }
}

pub(super) fn give(
    found: &Explanation,
    mut trials: Trials<'_>,
    warm_up: Option<WarmUp>,
) -> Result<Vec<Advice>, Error> {
    let mut advice = Vec::from_iter(floats(found, &mut trials)?);
    let but_floats = !advice.is_empty();
    advice.extend(order(found, &mut trials)?);
    if !found.bit_packed && !found.opaque {
        let (shifting, fixed): (Vec<_>, Vec<_>) = found.kinds.iter().partition(|kind| shifts(kind));
        advice.extend(fixed.iter().filter_map(|it| noise(found, it, but_floats)));
        advice.extend(moving_fields(&shifting));
    }
    if !found.opaque {
        advice.extend(framing(found, &mut trials)?);
        advice.extend(long_packets(found, &mut trials)?);
    }
    advice.extend(text(found));
    advice.extend(warm_up.and_then(|it| it.advice()));
    let worth = |it: &Advice| it.saving.unwrap_or(it.share);
    advice.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
    advice.splice(..0, nature(found));
    advice.extend(constants(found));
    Ok(advice)
}

fn untried(text: String, share: f64) -> Advice {
    Advice {
        text,
        share,
        saving: None,
    }
}

fn tried(text: String, share: f64, saving: f64) -> Option<Advice> {
    (saving >= WORTHWHILE).then(|| Advice {
        text: format!(
            "{text} Tried on this capture, that saves {}.",
            percent(saving)
        ),
        share,
        saving: Some(saving),
    })
}

fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share.max(0.0))
}

/// The columns up to a kind's records, and those in each record.
fn parts(kind: &Kind) -> [&[Column]; 2] {
    [
        &kind.offsets,
        kind.records.as_ref().map_or(&[], |it| &it.offsets),
    ]
}

fn is_float(kind: &Kind, part: usize, column: &Column) -> bool {
    let mut floats = kind.floats[part].iter();
    floats.any(|float| (float.offset..float.offset + 4).contains(&column.cost.offset))
}

/// Names the wanted bytes of a kind, as in "bytes 9 to 12 of each record", and sums their shares.
fn select(
    found: &Explanation,
    kind: &Kind,
    wanted: impl Fn(usize, &Column) -> bool,
) -> (String, f64) {
    let mut runs = Vec::new();
    for (part, columns) in parts(kind).into_iter().enumerate() {
        let all = columns.chunk_by(|one, next| wanted(part, one) == wanted(part, next));
        let share = |run: &[Column]| run.iter().map(|column| column.share).sum::<f64>();
        runs.extend(
            all.filter(|run| wanted(part, &run[0]))
                .map(|run| (part, run, share(run))),
        );
    }
    let share = runs.iter().map(|(.., share)| share).sum();
    runs.sort_by(|one, other| other.2.total_cmp(&one.2));
    let more = runs
        .drain(runs.len().min(NAMED_RUNS)..)
        .map(|(_, run, _)| run.len())
        .sum::<usize>();
    runs.sort_by_key(|&(part, run, _)| (part, run[0].cost.offset));

    let name = |(_, run, _): &(usize, &[Column], f64)| match (run[0].cost.offset, run.len()) {
        (first, 1) => first.to_string(),
        (first, count) => format!("{first} to {}", first + count - 1),
    };
    let lists = runs.chunk_by(|one, next| one.0 == next.0).map(|runs| {
        let list = Vec::from_iter(runs.iter().map(name)).join(", ");
        let noun = if list.contains(' ') { "bytes" } else { "byte" };
        format!("{noun} {list}{}", ["", " of each record"][runs[0].0])
    });
    let mut words =
        Vec::from_iter(lists.chain((more > 0).then(|| format!("{more} more")))).join(" and ");
    if found.kinds.len() > 1 {
        words =
            format!("where {}, {words}", kind.name).replace("where all the rest", "in the rest");
    }
    if let Some(first) = words.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    (words, share)
}

fn is_plural(selection: &str) -> bool {
    selection.contains("ytes ") || selection.contains(" and ")
}

fn floats(found: &Explanation, trials: &mut Trials<'_>) -> Result<Option<Advice>, Error> {
    let of_kind = |kind| select(found, kind, |part, column| is_float(kind, part, column));
    let all = Vec::from_iter(found.kinds.iter().map(of_kind));
    let total: f64 = all.iter().map(|(_, share)| share).sum();
    let most = all
        .into_iter()
        .max_by(|one, other| one.1.total_cmp(&other.1));
    let Some((bytes, share)) = most.filter(|_| total >= WORTHWHILE) else {
        return Ok(None);
    };
    let saving = trials.edit(|index, packet| {
        let Some(kind) = found.kinds.iter().find(|kind| kind.index == index) else {
            return;
        };
        let [header, each] = &kind.floats;
        header.iter().for_each(|float| float.quantise(packet));
        for record in records(kind, packet) {
            each.iter().for_each(|float| float.quantise(record));
        }
    })?;
    let elsewhere = match total - share >= 0.01 {
        true => format!(", and floats in other kinds {}", percent(total - share)),
        false => String::new(),
    };
    let text = format!(
        "{bytes} look like floats, whose low bits are noise. They cost {} of the output{elsewhere}. \
         Quantise them, each to a 16-bit integer over its range.",
        percent(share)
    );
    Ok(tried(text, total, saving))
}

fn records<'a>(kind: &Kind, packet: &'a mut [u8]) -> std::slice::ChunksExactMut<'a, u8> {
    let (start, length) = kind
        .records
        .as_ref()
        .map_or((usize::MAX, 1), |it| (it.start, it.length));
    packet
        .get_mut(start..)
        .unwrap_or_default()
        .chunks_exact_mut(length)
}

fn order(found: &Explanation, trials: &mut Trials<'_>) -> Result<Option<Advice>, Error> {
    let unsteady = |kind: &Kind| kind.records.as_ref()?.unsteady_id.clone();
    let Some((kind, id)) = found.kinds.iter().find_map(|it| Some((it, unsteady(it)?))) else {
        return Ok(None);
    };
    let saving = trials.edit(|index, packet| {
        if index == kind.index {
            let mut sorted = Vec::from_iter(records(kind, packet).map(|record| record.to_vec()));
            sorted.sort_by(|one, other| one[id.clone()].cmp(&other[id.clone()]));
            records(kind, packet)
                .zip(sorted)
                .for_each(|(record, new)| record.copy_from_slice(&new));
        }
    })?;
    let (bytes, _) = select(found, kind, |part, column| {
        part == 1 && id.contains(&column.cost.offset)
    });
    let seem = if is_plural(&bytes) { "seem" } else { "seems" };
    let text = format!(
        "{bytes} {seem} to name an entity, and the entities change their order. Sort them."
    );
    Ok(tried(text, found.share_of(kind), saving))
}

fn noise(found: &Explanation, kind: &Kind, but_floats: bool) -> Option<Advice> {
    let is_noise = |part, column: &Column| {
        column.mark == Some(Mark::Noise) && !(but_floats && is_float(kind, part, column))
    };
    let (bytes, share) = select(found, kind, is_noise);
    let text = format!(
        "{bytes} {} {} of the output. Floats, or numbers finer than the game needs? \
         Quantise them. A checksum, a nonce or a seed? Send less of it, or add it after compressing.",
        if is_plural(&bytes) {
            "are noise and cost"
        } else {
            "is noise and costs"
        },
        percent(share)
    );
    (share >= WORTHWHILE && kind.digits.is_none()).then(|| untried(text, share))
}

/// Whether its fields move from packet to packet. Many offsets then look like noise, yet cost less.
fn shifts(kind: &Kind) -> bool {
    let noise = || {
        kind.offsets
            .iter()
            .filter(|it| it.mark == Some(Mark::Noise))
    };
    let cheap = noise().filter(|it| it.cost.bits < 7.0).count();
    let in_few = noise().filter(|it| 10 * it.cost.count < 9 * kind.packets);
    kind.digits.is_none() && cheap.min(in_few.count()) >= 12 && 2 * cheap > noise().count()
}

/// The share of the output that bytes cost from this offset on.
fn share_from(found: &Explanation, offset: usize) -> f64 {
    let late = found.offsets.iter().skip(offset);
    late.map(|it| it.bits * it.count as f64).sum::<f64>()
        / (8 * found.compressed_bytes.max(1)) as f64
}

fn moving_fields(kinds: &[&Kind]) -> Option<Advice> {
    let columns = kinds.iter().flat_map(|kind| &kind.offsets);
    let share: f64 = columns.map(|column| column.share).sum();
    let text = format!(
        "In {} of the output, fields have no fixed place, so an offset mixes several and only looks \
         like noise. `--packet` shows single packets. Records of one length, without optional fields, \
         are easier to predict.",
        percent(share)
    );
    (share >= WORTHWHILE).then(|| untried(text, share))
}

fn framing(found: &Explanation, trials: &mut Trials<'_>) -> Result<Option<Advice>, Error> {
    let share =
        found.overhead_bits * found.packets as f64 / (8 * found.compressed_bytes.max(1)) as f64;
    if share < 3.0 * WORTHWHILE {
        return Ok(None);
    }
    let cost = format!(
        "Each packet's header, length and rounding take {} of the output.",
        percent(share)
    );
    let text = format!(
        "{cost} Send what leaves within {} ms as one packet.",
        BUNDLED_WITHIN.as_millis()
    );
    let saving = trials.bundle(BUNDLED_WITHIN)?;
    let bundled = saving.and_then(|saving| tried(text, share, saving));
    let otherwise = format!("{cost} Only fewer packets would save that.");
    Ok(bundled.or(Some(untried(otherwise, share))))
}

fn long_packets(found: &Explanation, trials: &mut Trials<'_>) -> Result<Option<Advice>, Error> {
    let share = share_from(found, DATAGRAM);
    if share < 3.0 * WORTHWHILE {
        return Ok(None);
    }
    let text = format!(
        "Bytes past offset {DATAGRAM} cost {} of the output. Cut long packets into messages of that length.",
        percent(share)
    );
    Ok(tried(text, share, trials.cut(DATAGRAM)?))
}

fn text(found: &Explanation) -> Option<Advice> {
    let share: f64 = found.kinds.iter().filter_map(|kind| kind.digits).sum();
    let text = format!(
        "Numbers written as text cost {} of the output. Send fewer decimals or, better, integers of \
         a fixed width.",
        percent(share)
    );
    (share >= 4.0 * WORTHWHILE).then(|| untried(text, share))
}

fn nature(found: &Explanation) -> Option<Advice> {
    if found.bit_packed {
        let text = "These payloads look bit-packed: a field starts at any bit, so an offset says little. \
                    Start each field at a whole byte, and leave the packing to the compressor.";
        return Some(untried(text.into(), 1.0));
    }
    let kind = found.kinds.first().filter(|_| found.opaque)?;
    let is_noise = |column: &Column| column.mark == Some(Mark::Noise);
    let body = kind.offsets.iter().position(is_noise).unwrap_or(0);
    let share = share_from(found, body).min(1.0);
    let text = format!(
        "These payloads look encrypted or already compressed: from byte {body} on they are noise, and cost \
         {} of the output. Compress before you encrypt, and in place of another compressor. The \
         recorder saves the messages inside, for `explain` to work on.",
        percent(share)
    );
    Some(untried(text, share))
}

fn constants(found: &Explanation) -> Option<Advice> {
    let columns = found.kinds.iter().flat_map(parts).flatten();
    let constant =
        columns.filter(|column| matches!(column.mark, Some(Mark::Constant | Mark::Counter)));
    let (bytes, share) = constant.fold((0, 0.0), |(bytes, share), it| {
        (bytes + it.cost.count, share + it.share)
    });
    let part = bytes as f64 / found.bytes as f64;
    let text = format!(
        "Constants and counters are {} of the input and {} of the output. Removing them gains little.",
        percent(part),
        percent(share)
    );
    (part >= 4.0 * WORTHWHILE && share < part / 3.0).then(|| untried(text, share))
}
