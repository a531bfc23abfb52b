//! Finds traffic that is encrypted or already compressed, apart from a header, so that no time is
//! spent on modelling it.

/// So many bytes in a row must have been noise.
const CONVINCING: u32 = 8 << 10;
/// A packet with less than this after its header shows nothing, and is cheap to model.
const SHORTEST_TAIL: usize = 16;
pub(in crate::codec::mix) const LONGEST_HEAD: usize = 64;
/// Two packets in so many are still modelled whole, in case the traffic changes.
const PERIOD: u8 = 128;

#[derive(Default)]
pub(super) struct NoiseDetector {
    /// The bytes since a packet last gained more than its header.
    incompressible: u32,
    /// The header's length, or 0 if it saves nothing.
    head: u8,
    turn: u8,
    /// Samples of recent tails, where there is a history to find them in.
    words: Option<Box<[u32; 128]>>,
}

impl NoiseDetector {
    pub fn with_history() -> Self {
        Self {
            words: Some(Box::new([0; 128])),
            ..Self::default()
        }
    }

    /// Whether some of `tail` came before, as ids and hashes do, however random they look.
    fn repeats(&mut self, tail: &[u8]) -> bool {
        let Some(words) = &mut self.words else {
            return false;
        };
        // A word's first byte decides whether it is sampled, so that it may move.
        let mask = ((tail.len() / 16).next_power_of_two() - 1).min(255) as u8;
        let mut repeats = false;
        for word in tail.windows(8).filter(|word| word[0] & mask == 0).take(32) {
            let word = u64::from_le_bytes(word.try_into().expect("eight bytes"));
            let hash = (word.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32;
            repeats |= std::mem::replace(&mut words[hash as usize >> 25], hash) == hash;
        }
        repeats
    }

    /// How many bytes of `packet` are worth modelling, if not all.
    pub fn head(&mut self, packet: &[u8]) -> Option<usize> {
        let tail = packet.get(self.head.into()..)?;
        if self.incompressible < CONVINCING || tail.len() < SHORTEST_TAIL {
            return None;
        }
        self.turn = (self.turn + 1) % PERIOD;
        (self.turn < PERIOD - 2 && looks_random(tail) && !self.repeats(tail))
            .then_some(self.head.into())
    }

    /// Notes a packet that was modelled whole.
    pub fn note(&mut self, packet: &[u8], expected: usize, written: usize) {
        let saved = packet.len().saturating_sub(written);
        if expected > LONGEST_HEAD
            || saved > expected
            || (expected + SHORTEST_TAIL > packet.len() && saved > 0)
        {
            self.incompressible /= 2;
        } else if expected + SHORTEST_TAIL <= packet.len() {
            self.incompressible =
                (self.incompressible + packet.len().min(2048) as u32).min(CONVINCING);
            // The header's length follows quickly up, and slowly down.
            let expected = expected as u8;
            self.head = if expected > self.head {
                (self.head + expected).div_ceil(2)
            } else {
                self.head - (self.head - expected).div_ceil(4)
            };
        }
    }
}

/// Whether small numbers and high bytes are about as frequent as chance makes them.
fn looks_random(bytes: &[u8]) -> bool {
    let is_near = |counts: fn(u8) -> bool, one_in: usize| {
        let count = |chunk: &[u8]| {
            usize::from(chunk.iter().map(|&byte| u8::from(counts(byte))).sum::<u8>())
        };
        let off =
            (bytes.chunks(128).map(count).sum::<usize>() * one_in).abs_diff(bytes.len()) as u64;
        // Within four standard deviations.
        off * off <= 16 * (bytes.len() * (one_in - 1)) as u64
    };
    is_near(|byte| byte.wrapping_add(1) < 4, 64) && is_near(|byte| byte >= 0x80, 2)
}
