//! Keeps one player's secrets out of the model.
//!
//! The protocol is what several connections have in common. Each byte is judged by the four-byte
//! runs that start and end with it. Where one connection sent such a run more often than all others
//! together, its surplus is not learned, so repeating a token adds nothing. Where no other
//! connection sent it at all, it is learned only where many other bytes drown it.

use super::pool::Packet;

const RUN: usize = 4;
const SLICES: usize = 4;

/// How much may be learned from one byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    Surplus,
    Private,
    Shared,
}

/// The standing of every byte and packet end, by its place.
pub(super) fn judge(connections: &[Vec<Packet>]) -> Vec<Standing> {
    let last = connections.last().and_then(|packets| packets.last());
    let mut standings =
        vec![Standing::Shared; last.map_or(0, |last| last.place as usize + last.bytes.len() + 1)];
    // A lone connection has only its own past and future to be held against.
    let sources: Vec<&[Packet]> = match connections {
        [lone] => lone.chunks(lone.len().div_ceil(SLICES)).collect(),
        _ => connections.iter().map(Vec::as_slice).collect(),
    };
    let mut runs: Vec<(u32, u32)> = Vec::with_capacity(standings.len());
    for packet in connections.iter().flatten() {
        let words = packet
            .bytes
            .windows(RUN)
            .map(|run| u32::from_le_bytes([run[0], run[1], run[2], run[3]]));
        runs.extend(words.zip(packet.place..));
    }
    runs.sort_unstable();

    let owner = |place| sources.partition_point(|packets| packets[0].place <= place);
    for same in runs.chunk_by(|a, b| a.0 == b.0) {
        for own in same.chunk_by(|a, b| owner(a.1) == owner(b.1)) {
            let others = same.len() - own.len();
            let kept = if others == 0 {
                Standing::Private
            } else {
                Standing::Shared
            };
            for (seen, &(_, place)) in own.iter().enumerate() {
                // Spread those that count evenly over the connection.
                let counts = seen as u64 * others.max(1) as u64 % own.len() as u64
                    <= others.saturating_sub(1) as u64;
                for place in [place as usize, place as usize + RUN - 1] {
                    standings[place] =
                        standings[place].min(if counts { kept } else { Standing::Surplus });
                }
            }
        }
    }
    standings
}
