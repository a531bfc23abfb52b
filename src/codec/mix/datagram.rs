//! `datagram` mode: each packet starts from the prior alone, and learns only within itself. Its
//! tables live on the stack, so a connection costs nothing.

use super::analyzer::Analyzer;
use super::form::Form;
use super::history::{HistoryShape, Matcher};
use super::packet::{Engine, Pass};
use super::profile::Profile;
use super::range::{RAW, RangeDecoder, RangeEncoder};
use super::stream::write_raw;
use super::weights::{Learning, Slot, Stats, TableShape, Tables};
use crate::codec::output::copy_raw;
use crate::codec::{Error, Mode};

/// The largest tables that a `datagram` profile may have. Each packet pays to clear them.
pub(super) const HISTORY: HistoryShape = HistoryShape {
    format_1: false,
    ring_bits: 11,
    note_bits: 9,
    index_bits: 9,
    order: 2,
};
pub(super) const TABLES: TableShape = TableShape {
    flag_bits: 10,
    slot_bits: 9,
};

/// The same prior, with tables that learn beside it. No model file holds these rates, so a change
/// to them changes what every model decodes.
pub(super) fn learning(profile: &Profile) -> Profile {
    let mut params = profile.params.clone();
    params.tables = TABLES;
    let flags = params.flag_sets.iter_mut().map(|set| (set, 40));
    for (set, rate) in flags.chain(params.nibble_sets.iter_mut().zip([40, 20])) {
        (set.rate, set.untrained_rate) = (rate, rate);
    }
    Profile::new(params, profile.prior.clone())
}

/// Runs `work` in an empty state.
pub(super) fn fresh_pass<T>(profile: &Profile, work: impl FnOnce(Pass) -> T) -> T {
    let (mut planes, mut index) = ([0; HISTORY.planes_length()], [0; HISTORY.index_length()]);
    let matcher = &mut Matcher::new(profile.params.history, &mut planes, &mut index);
    matcher.cursor.form.packing = profile.params.packing;
    let work = |flags: &mut [i16], slots: &mut [Slot]| {
        let tables = Tables {
            flags,
            slots,
            stats: &mut { Stats::FRESH },
            waited: 0,
        };
        work(Pass {
            matcher,
            tables,
            learning: Learning::All,
            lag: 0,
        })
    };
    if !profile.has_own {
        return work(&mut [0; 2], &mut [Slot([0; 16]); 2]);
    }
    let TableShape {
        flag_bits,
        slot_bits,
    } = profile.params.tables;
    work(
        &mut [0; 1 << TABLES.flag_bits][..1 << flag_bits],
        &mut [Slot([0; 16]); 1 << TABLES.slot_bits][..1 << slot_bits],
    )
}

/// Says whether the packet was coded, and not sent as it is.
pub(super) fn encode(
    mut engine: Engine,
    analyzer: &mut Analyzer,
    packet: &[u8],
    out: &mut Vec<u8>,
) -> bool {
    let (profile, start) = (engine.profile, out.len());
    let coded = analyzer
        .plan(profile, Stats::FRESH, packet)
        .is_some_and(|plan| {
            let mut coder = RangeEncoder::new(out, RAW, packet.len() + 1);
            let expected = fresh_pass(profile, |pass| {
                plan.form
                    .code(&mut coder, profile, Mode::Datagram, pass.last_form());
                engine.encode(pass, plan.form, &mut coder, plan.head)
            });
            let coded = plan.form.finish(coder, plan.tail);
            analyzer.note(
                &plan,
                expected,
                if coded {
                    out.len() - start
                } else {
                    packet.len()
                },
            );
            coded
        });
    if !coded {
        write_raw(RAW, packet, out);
    }
    coded
}

pub(super) fn decode(engine: Engine, input: &[u8], out: &mut [u8]) -> Result<usize, Error> {
    if let [RAW, packet @ ..] = input {
        return copy_raw(packet, out);
    }
    let mut coder = RangeDecoder::new(input, RAW);
    fresh_pass(engine.profile, |pass| {
        let form =
            Form::default().code(&mut coder, engine.profile, Mode::Datagram, pass.last_form());
        let head = engine.decode(pass, form, &mut coder, out)?;
        form.add_tail(&coder, head, out)
    })
}
