//! What a packet says of the history that it was coded in.

use std::ops::Range;

use super::LZ_IS_BUILT;
use crate::codec::Error;
use crate::codec::mix::profile::Params;
use crate::codec::mix::range::Coder;

/// More holes than there can be uncommitted packets to separate them.
const MAX_HOLES: usize = super::store::MAX_PENDING + 1;

/// Codes the mark that a packet has a base.
///
/// Packets have none until the first ack, and one ever after. The encoder sets this costly mark
/// only until a marked packet is acknowledged. From then on the decoder can tell by the number.
pub(super) fn mark(coder: &mut impl Coder, marked: bool) -> bool {
    !coder.bit(63488, !marked)
}

/// Codes how many packets back the base is.
pub(super) fn lag(coder: &mut impl Coder, lag: u64) -> u64 {
    count(coder, lag, &[16384, 30000, 42000, 39321])
}

/// Codes whether the packet is LZ77. Those are long, and can better afford the rare answer.
pub(super) fn is_lz(coder: &mut impl Coder, params: &Params, is_lz: bool) -> bool {
    LZ_IS_BUILT && params.has_lz && !coder.bit(57344, !is_lz)
}

/// Writes the holes below `base`, which are in rising order.
pub(super) fn write_holes(coder: &mut impl Coder, base: u64, holes: &[Range<u64>]) {
    let mut above = base + 1;
    for hole in holes.iter().rev() {
        another_hole(coder, true);
        run(coder, above - hole.end);
        hole_length(coder, hole.end - hole.start);
        above = hole.start;
    }
    another_hole(coder, false);
}

/// Reads the holes below `base`, in rising order.
pub(super) fn read_holes(
    coder: &mut impl Coder,
    base: u64,
    holes: &mut Vec<Range<u64>>,
) -> Result<(), Error> {
    holes.clear();
    let mut above = base + 1;
    while another_hole(coder, false) {
        let end = above.checked_sub(run(coder, 1));
        let start = end.and_then(|end| end.checked_sub(hole_length(coder, 1)));
        let (Some(start), Some(end), ..MAX_HOLES) = (start, end, holes.len()) else {
            return Err(Error::Corrupt("the list of lost packets is impossible"));
        };
        holes.push(start..end);
        above = start;
    }
    holes.reverse();
    Ok(())
}

fn another_hole(coder: &mut impl Coder, another: bool) -> bool {
    !coder.bit(57344, !another)
}

fn run(coder: &mut impl Coder, packets: u64) -> u64 {
    count(coder, packets, &[24576, 36044, 45875])
}

fn hole_length(coder: &mut impl Coder, packets: u64) -> u64 {
    count(coder, packets, &[54613])
}

/// Codes a number above zero: its order of magnitude in unary, then its lower bits. `stops` are the
/// probabilities of stopping at the first magnitudes.
fn count(coder: &mut impl Coder, value: u64, stops: &[u16]) -> u64 {
    const EVEN: u16 = 1 << 15;
    let stop = |magnitude: u32| stops.get(magnitude as usize).copied().unwrap_or(EVEN);
    let magnitude = (0..63).find(|&magnitude| coder.bit(stop(magnitude), value >> magnitude == 1));
    (0..magnitude.unwrap_or(63)).rev().fold(1, |high, bit| {
        high << 1 | u64::from(!coder.bit(EVEN, value >> bit & 1 == 0))
    })
}
