//! Trains `mix-fast`, whose prior is counted rather than learned step by step.

use super::pool::Packet;
use super::search::Dice;
use super::secrets::Standing;
use crate::codec::mix::fast::{FastProfile, FastRecipe, FastStream, Starts};
use crate::codec::mix::vectors::Vectors;

/// What only one connection sent counts where the same symbol came at least this often, since one
/// more cannot be told there.
const CROWD: u32 = 16;

/// Counts the symbols of these connections into a prior of `entries`.
pub(super) fn count<'a>(
    recipe: FastRecipe,
    entries: usize,
    connections: impl Iterator<Item = &'a [Packet<'a>]>,
    standings: &[Standing],
) -> FastProfile {
    let blank = FastProfile::new(recipe, Box::default());
    let mut counts = vec![[[0u32; 2]; 16]; entries];
    let mut out = Vec::new();
    for packets in connections {
        let mut stream = FastStream::new();
        for packet in packets {
            out.clear();
            stream.encode(
                Vectors::new(),
                &blank,
                packet.bytes,
                &mut out,
                |(offset, hash, symbol)| {
                    let [shared, all] = &mut counts
                        [((u64::from(hash) * entries as u64) >> 32) as usize][usize::from(symbol)];
                    let standing = standings[(packet.place + offset) as usize];
                    *shared += u32::from(standing == Standing::Shared);
                    *all += u32::from(standing != Standing::Surplus);
                },
            );
        }
    }
    let weight =
        |[shared, all]: [u32; 2]| 1 + 8 * u64::from(if all >= CROWD { all } else { shared });
    FastProfile::new(
        recipe,
        counts
            .into_iter()
            .map(|counts| Starts::of(counts.map(weight)))
            .collect(),
    )
}

/// The bytes that `packets` take.
pub(super) fn cost(profile: &FastProfile, packets: &[Packet]) -> usize {
    let (mut stream, mut out) = (FastStream::new(), Vec::new());
    packets
        .iter()
        .for_each(|packet| stream.encode(Vectors::new(), profile, packet.bytes, &mut out, |_| {}));
    out.len()
}

/// A recipe that differs in one thing.
pub(super) fn vary(mut recipe: FastRecipe, trial: usize, dice: &mut Dice) -> FastRecipe {
    match trial {
        // Bytes that are not near the match's, such as text, follow from the bytes before them.
        1 => {
            (recipe.own.literal, recipe.prior.literal) = (0x0000_FF00, 0x00FF_FF00);
            recipe.relative = false;
        }
        _ if trial.is_multiple_of(16) => recipe.rate_shift = dice.pick(&[3, 4, 5, 6]),
        _ => {
            let masks = if dice.below(2) == 0 {
                &mut recipe.own
            } else {
                &mut recipe.prior
            };
            let mask = if dice.below(2) == 0 {
                &mut masks.run
            } else {
                &mut masks.literal
            };
            let mut bytes = mask.to_le_bytes();
            let feature = dice.below(8);
            let coarse = [0xF0, 0xF0, 0xF0, 0x0C, 0x0C, 0xE0, 0x0C, 0xF0][feature];
            bytes[feature] = dice.pick(&[0, 0xFF, coarse]);
            *mask = u64::from_le_bytes(bytes);
        }
    }
    recipe
}
