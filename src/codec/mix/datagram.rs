//! `datagram` mode: each packet starts from the prior alone, and learns only within itself. Its
//! tables live on the stack, so a connection costs nothing.

use super::history::{HistoryShape, Matcher, RING_PADDING};
use super::packet::{Engine, Pass};
use super::profile::Recipe;
use super::range::{Input, RangeEncoder, copy_raw};
use super::weights::{Gauges, Slot, TableShape, Tables};
use crate::codec::Error;

/// The largest tables that a `datagram` recipe may have. Each packet pays to clear them.
pub(super) const HISTORY: HistoryShape = HistoryShape {
    ring_bits: 11,
    change_bits: 9,
    index_bits: 9,
    order: 2,
};
pub(super) const TABLES: TableShape = TableShape {
    flag_bits: 10,
    slot_bits: 9,
};

/// Runs `work` in an empty state.
pub(super) fn fresh_pass<T>(recipe: &Recipe, work: impl FnOnce(Pass) -> T) -> T {
    let mut ring = [0; (1 << HISTORY.ring_bits) + RING_PADDING];
    let mut changes = [0; 1 << HISTORY.change_bits];
    let mut index = [0; 1 << HISTORY.index_bits];
    let mut flags = [0; 1 << TABLES.flag_bits];
    let mut slots = [Slot([0; 16]); 1 << TABLES.slot_bits];
    let mut gauges = Gauges::FRESH;
    let tables = Tables {
        flags: &mut flags[..1 << recipe.tables.flag_bits],
        slots: &mut slots[..1 << recipe.tables.slot_bits],
        gauges: &mut gauges,
    };
    let matcher = &mut Matcher::new(recipe.history, &mut ring, &mut changes, &mut index);
    work(Pass {
        matcher,
        tables,
        adapt: true,
        lag: 0,
    })
}

pub(super) fn encode(mut engine: Engine, packet: &[u8], out: &mut Vec<u8>) {
    let mut coder = RangeEncoder::for_packet(out, packet);
    fresh_pass(&engine.profile.recipe, |pass| {
        engine.encode(pass, &mut coder, packet)
    });
    coder.finish(packet);
}

pub(super) fn decode(mut engine: Engine, input: &[u8], out: &mut [u8]) -> Result<usize, Error> {
    match Input::new(input) {
        Input::Raw(packet) => copy_raw(packet, out),
        Input::Coded(mut coder) => fresh_pass(&engine.profile.recipe, |pass| {
            engine.decode(pass, &mut coder, out)
        }),
    }
}
