//! Trains `mix-fast`, whose prior is counted rather than learned step by step.

use super::dataset::total;
use super::reservoir::Packet;
use super::search::Rng;
use super::secrets::Sharing;
use super::support::Support;
use crate::codec::mix::fast::{FastParams, FastProfile, Starts, TokenStream, unwatched};
use crate::codec::mix::vectors::Vectors;

/// What only one connection sent counts where the same symbol came at least this often, since one
/// more cannot be told there.
const COMMON: u32 = 16;

/// Tells `see` of each symbol of one connection: its sharing, its hash and its value.
fn simulate(
    params: FastParams,
    packets: &[Packet],
    sharings: &[Sharing],
    mut see: impl FnMut(Sharing, u32, u8),
) {
    let (blank, mut stream, mut out) = (
        FastProfile::new(params, Box::default()),
        TokenStream::new(),
        Vec::new(),
    );
    for packet in packets {
        out.clear();
        let watch = |(offset, hash, symbol): (u32, u32, u8)| {
            see(sharings[(packet.place + offset) as usize], hash, symbol)
        };
        stream.encode(Vectors::new(), &blank, packet.bytes, &mut out, watch);
    }
}

/// Counts the contexts of the shared bytes.
pub(super) fn survey(
    params: FastParams,
    quorum: usize,
    connections: &[Vec<Packet>],
    sharings: &[Sharing],
) -> Support {
    let mut support = Support::new(quorum, total(connections));
    for packets in connections {
        support.next_connection();
        simulate(params, packets, sharings, |sharing, hash, _| {
            if sharing == Sharing::Shared {
                support.count(hash);
            }
        });
    }
    support
}

/// Counts the symbols of these connections into a prior of `entries`.
pub(super) fn count<'a>(
    params: FastParams,
    entries: usize,
    connections: impl Iterator<Item = &'a [Packet<'a>]>,
    sharings: &[Sharing],
    support: Option<&Support>,
) -> FastProfile {
    let mut counts = vec![[[0u32; 2]; 16]; entries];
    for packets in connections {
        simulate(params, packets, sharings, |sharing, hash, symbol| {
            let [shared, all] = &mut counts[((u64::from(hash) * entries as u64) >> 32) as usize]
                [usize::from(symbol)];
            let counts = sharing == Sharing::Shared
                && support.is_none_or(|support| support.is_supported(hash));
            *shared += u32::from(counts);
            *all += u32::from(counts || sharing == Sharing::Private);
        });
    }
    let weight =
        |[shared, all]: [u32; 2]| 1 + 8 * u64::from(if all >= COMMON { all } else { shared });
    FastProfile::new(
        params,
        counts
            .into_iter()
            .map(|counts| Starts::of(counts.map(weight)))
            .collect(),
    )
}

/// The bytes that `packets` take.
pub(super) fn cost(profile: &FastProfile, packets: &[Packet]) -> usize {
    let (mut stream, mut out) = (TokenStream::new(), Vec::new());
    packets.iter().for_each(|packet| {
        stream.encode(Vectors::new(), profile, packet.bytes, &mut out, unwatched)
    });
    out.len()
}

/// Parameters that differ in one thing.
pub(super) fn vary(mut params: FastParams, trial: usize, rng: &mut Rng) -> FastParams {
    match trial {
        // Bytes that are not near the match's, such as text, follow from the bytes before them.
        1 => {
            (params.own.literal, params.prior.literal) = (0x0000_FF00, 0x00FF_FF00);
            params.relative = false;
        }
        _ if trial.is_multiple_of(16) => params.rate_shift = rng.pick(&[3, 4, 5, 6]),
        _ => {
            let masks = if rng.below(2) == 0 {
                &mut params.own
            } else {
                &mut params.prior
            };
            let mask = if rng.below(2) == 0 {
                &mut masks.run
            } else {
                &mut masks.literal
            };
            let mut bytes = mask.to_le_bytes();
            let feature = rng.below(8);
            let coarse = [0xF0, 0xF0, 0xF0, 0x0C, 0x0C, 0xE0, 0x0C, 0xF0][feature];
            bytes[feature] = rng.pick(&[0, 0xFF, coarse]);
            *mask = u64::from_le_bytes(bytes);
        }
    }
    params
}
