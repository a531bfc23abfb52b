//! When to send a packet coded although raw would be shorter.
//!
//! A raw packet has no room to name its base, so nothing can be learned from it. Traffic that the
//! tables do not know yet would then stay raw for ever. So where raw packets show structure, a few
//! go out coded at a small loss. Noise shows none, and never grows by more than its one byte.

/// How many bytes of a packet are looked at.
const PREFIX: usize = 16;
/// What a byte that was foreseen adds to the evidence, which each packet lowers by an eighth.
const HIT: u16 = 32;
/// Noise hovers around 16.
const CONVINCING: u16 = 208;
/// A probe costs this much credit, and each packet earns one.
const COST: u16 = 16;
const MAX_CREDIT: u16 = 64 * COST;

pub(super) struct Prober {
    /// The byte that last came at an offset after another byte, by a hash of the two.
    foreseen: [u8; 256],
    evidence: u16,
    credit: u16,
    struggling: bool,
}

impl Prober {
    pub fn new() -> Self {
        Self {
            foreseen: [0; 256],
            evidence: 0,
            credit: MAX_CREDIT,
            struggling: false,
        }
    }

    /// The most bytes that `packet` may take when coded.
    pub fn limit(&mut self, packet: &[u8]) -> usize {
        let hits = if self.struggling {
            self.foresee(packet)
        } else {
            0
        };
        self.evidence = self.evidence - self.evidence / 8 + hits * HIT;
        self.credit = MAX_CREDIT.min(self.credit + 1);
        let probe = hits > 0 && self.evidence >= CONVINCING && self.credit >= COST;
        packet.len() + if probe { packet.len() / 4 + 8 } else { 1 }
    }

    /// Notes how many bytes `packet` took, and whether it was coded.
    pub fn note(&mut self, packet: &[u8], written: usize, coded: bool) {
        let probed = written > packet.len() + 1;
        self.struggling = probed || !coded;
        self.credit -= if probed { COST } else { 0 };
    }

    fn foresee(&mut self, packet: &[u8]) -> u16 {
        let (mut hits, mut before) = (0, 0u8);
        for (offset, &byte) in packet.iter().take(PREFIX).enumerate() {
            let place = before.wrapping_mul(167).wrapping_add(offset as u8);
            hits +=
                u16::from(std::mem::replace(&mut self.foreseen[usize::from(place)], byte) == byte);
            before = byte;
        }
        hits
    }
}
