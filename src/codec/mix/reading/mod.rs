//! The two ways to read a packet: as whole bytes, or as fields at any bit offset. Each follows a
//! match through history, and gives the kernel its features.
//!
//! The match survives a miss, since fields change inside a repeated record. It moves only to a place
//! that looks more like the present.

mod bits;
mod bytes;
mod matching;

use fearless_simd::Simd;

use super::history::Matcher;
use super::kernel::Kernel;
use super::profile::Profile;
use super::range::Coder;
use super::side::Payload;
use super::trace::Tracer;
pub(super) use bits::Bits;
pub(super) use bytes::Bytes;
pub(super) use matching::RECENT_WEIGHTS;

/// What one step did.
pub(super) enum Step {
    /// It coded this many bytes, and says whether they were clearly expected.
    Coded(usize, bool),
    Ended,
}

/// The match within one packet.
pub(super) trait Reading<S: Simd> {
    /// Starts a packet, matched against the one before.
    fn start<const GROUPS: usize>(
        kernel: &Kernel<S, impl Tracer, GROUPS>,
        matcher: &Matcher,
        profile: &Profile,
        lag: u8,
    ) -> Self;

    /// Codes a run or a byte at `offset`, unless it is over the cap.
    fn step<const GROUPS: usize>(
        &mut self,
        matcher: &mut Matcher,
        kernel: &mut Kernel<S, impl Tracer, GROUPS>,
        coder: &mut impl Coder,
        payload: &mut impl Payload,
        offset: usize,
    ) -> Option<Step>;
}

/// Three generations of the same place, as little-endian numbers that begin 16 bits before it.
///
/// Sums of them work on every field at once, wherever its ends are, since a field that stays in its
/// range passes no carry on.
#[derive(Clone, Copy)]
struct Generations {
    guess: u32,
    parent: u32,
    grandparent: u32,
}

impl Generations {
    #[inline(always)]
    fn change(self) -> u32 {
        self.guess.wrapping_sub(self.parent)
    }

    /// What the trend was off by last time.
    #[inline(always)]
    fn error(self) -> u32 {
        self.change()
            .wrapping_sub(self.parent.wrapping_sub(self.grandparent))
    }

    #[inline(always)]
    fn trend(self) -> u32 {
        self.guess.wrapping_add(self.change())
    }
}

/// Keeps the compiler from doing the work of a rare branch every time, to pick from afterwards.
#[inline(always)]
fn keep_branch() {
    std::hint::black_box(());
}

/// The byte at bit 16 of `number`, rounded by the bits below it.
#[inline(always)]
fn rounded(number: u32) -> u8 {
    (number.wrapping_add(0x8000) >> 16) as u8
}
