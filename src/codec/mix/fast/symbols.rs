//! Codes the symbols of a token, and learns from them.

use fearless_simd::Simd;

use super::odds::{Mean, Starts};
use super::profile::{FastParams, FastProfile, Masks};
use crate::codec::mix::cache;
use crate::codec::mix::range::{Coder, Odds};

const OWN_BITS: u32 = 8;
/// The prior is judged on one packet in this many.
const JUDGED: u32 = 16;
/// A prior's credit starts here, and never rises above it. It counts quarters of a bit.
const MAX_CREDIT: i32 = 1 << 11;

/// A symbol that the trainer sees: where in the packet, at which hash of the prior, and which.
pub(in crate::codec::mix) type Sighting = (u32, u32, u8);

/// What a connection has learned.
pub(super) struct OwnTables {
    starts: [Starts; 1 << OWN_BITS],
    /// How likely it is that an end mark ends the packet: after a run, and as a missed byte.
    ends: [u16; 2],
    packets: u32,
    /// Falls while the prior gives the symbols clearly less than `starts` does. Once it is gone, so is
    /// the prior.
    credit: i32,
}

impl OwnTables {
    pub fn new() -> Self {
        Self {
            starts: [Starts::of([1; 16]); 1 << OWN_BITS],
            ends: [0xF000; 2],
            packets: 0,
            credit: MAX_CREDIT,
        }
    }

    pub fn warm(&self, length: usize) {
        cache::warm(&self.starts, length, |starts| starts.0[0] as u8);
    }
}

/// The model at work on one packet.
pub(super) struct Symbols<'a, S, C, W> {
    pub simd: S,
    coder: &'a mut C,
    tables: &'a mut OwnTables,
    params: FastParams,
    prior: &'a [Starts],
    judged: bool,
    /// Whether every symbol so far was the likeliest, so that the packet may yet take no bytes.
    greedy: bool,
    /// Is told of each symbol: its offset, its hash for the prior, and its value.
    watch: W,
}

impl<'a, S: Simd, C: Coder, W: FnMut(Sighting)> Symbols<'a, S, C, W> {
    #[inline(always)]
    pub fn new(
        simd: S,
        profile: &'a FastProfile,
        tables: &'a mut OwnTables,
        coder: &'a mut C,
        watch: W,
    ) -> Self {
        let (params, prior) = if tables.credit > 0 {
            (profile.params, &*profile.prior)
        } else {
            (profile.fallback, &[][..])
        };
        tables.packets = tables.packets.wrapping_add(1);
        let judged = !prior.is_empty() && tables.packets.is_multiple_of(JUDGED);
        Self {
            simd,
            coder,
            tables,
            params,
            prior,
            judged,
            greedy: true,
            watch,
        }
    }

    /// Whether the rest of the packet needs nothing but the common steps.
    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        !self.greedy && !self.judged
    }

    /// Codes a nibble under the features that `mask` picks. `step` tells the nibbles apart.
    #[inline(always)]
    fn nibble<const PLAIN: bool>(
        &mut self,
        offset: usize,
        features: u64,
        mask: impl Fn(Masks) -> u64,
        step: u8,
        nibble: u8,
    ) -> u8 {
        let hash = |masks| {
            let hash = ((features & mask(masks)).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32;
            hash.wrapping_add(u32::from(step).wrapping_mul(0x3C6E_F373))
        };
        let (own, hash) = (
            hash(self.params.own) >> (32 - OWN_BITS),
            hash(self.params.prior),
        );
        let own = &mut self.tables.starts[own as usize];
        let prior = self
            .prior
            .get(((u64::from(hash) * self.prior.len() as u64) >> 32) as usize)
            .unwrap_or(own);
        let mut odds = Mean::new(self.simd, own, prior);
        if !PLAIN && self.greedy {
            odds.put_likeliest_first();
        }
        let nibble = self.coder.symbol(&odds, nibble).0;
        if !PLAIN && self.greedy {
            self.greedy = odds.interval(nibble).start == 0;
        }
        if !PLAIN && self.judged {
            let gain = prior.bits(nibble) - own.bits(nibble);
            self.tables.credit = (self.tables.credit + 4 * gain + 3).clamp(-MAX_CREDIT, MAX_CREDIT);
        }
        own.learn(self.simd, nibble, self.params.rate_shift.into());
        (self.watch)((offset as u32, hash, nibble));
        nibble
    }

    #[inline(always)]
    pub fn run<const PLAIN: bool>(&mut self, offset: usize, features: u64, run: u8) -> u8 {
        self.nibble::<PLAIN>(offset, features, |masks| masks.run, 17, run)
    }

    #[inline(always)]
    pub fn literal<const PLAIN: bool>(&mut self, offset: usize, features: u64, byte: u8) -> u8 {
        // Small distances, up or down, share their high nibble.
        let base = if self.params.relative {
            ((features >> 16) as u8).wrapping_sub(8)
        } else {
            0
        };
        let value = byte.wrapping_sub(base);
        let high = self.nibble::<PLAIN>(offset, features, |masks| masks.literal, 16, value >> 4);
        let low = self.nibble::<PLAIN>(offset, features, |masks| masks.literal, high, value & 15);
        (high << 4 | low).wrapping_add(base)
    }

    #[inline(always)]
    pub fn ends(&mut self, missed: bool, ends: bool) -> bool {
        let set = &mut self.tables.ends[usize::from(missed)];
        let ends = self.coder.bit(*set, ends);
        *set = if ends {
            *set + (!*set >> 5)
        } else {
            *set - (*set >> 5)
        };
        ends
    }
}
