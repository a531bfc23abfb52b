//! Codes one packet: its bytes, then an end mark, on the best vector unit that the CPU has.

use fearless_simd::{Simd, dispatch};

use super::history::{END, Matcher};
use super::kernel::Kernel;
use super::lesson::Lesson;
use super::profile::Profile;
use super::range::{Coder, RangeDecoder, RangeEncoder};
use super::weights::Tables;
use crate::codec::{Error, MAX_PACKET};

/// The plain side of a packet: read when encoding, written when decoding.
trait Plain {
    /// The byte at `offset`, or `None` at the end. A decoder's answer is ignored.
    fn get(&self, offset: usize) -> Option<u8>;
    /// Stores a byte, if there is room.
    fn put(&mut self, offset: usize, byte: u8) -> bool;
}

impl Plain for &[u8] {
    #[inline(always)]
    fn get(&self, offset: usize) -> Option<u8> {
        <[u8]>::get(self, offset).copied()
    }

    #[inline(always)]
    fn put(&mut self, _: usize, _: u8) -> bool {
        true
    }
}

impl Plain for &mut [u8] {
    #[inline(always)]
    fn get(&self, _: usize) -> Option<u8> {
        None
    }

    #[inline(always)]
    fn put(&mut self, offset: usize, byte: u8) -> bool {
        self.get_mut(offset).map(|place| *place = byte).is_some()
    }
}

/// What a mode codes with.
pub(super) struct Engine<'a> {
    pub vectors: fearless_simd::Level,
    pub profile: &'a Profile,
    /// Where the trainer collects each step.
    pub lessons: Option<&'a mut Vec<Lesson>>,
}

/// The state that one packet is coded in.
pub(super) struct Pass<'a, 'history> {
    pub matcher: &'a mut Matcher<'history>,
    pub tables: Tables<'a>,
    /// Whether the tables learn from the packet.
    pub adapt: bool,
    pub lag: u8,
}

impl<'a> Engine<'a> {
    /// The same machine with another profile, which teaches the trainer nothing.
    pub fn with_profile(&self, profile: &'a Profile) -> Self {
        Self {
            vectors: self.vectors,
            profile,
            lessons: None,
        }
    }

    pub fn encode(&mut self, pass: Pass, coder: &mut RangeEncoder, packet: &[u8]) {
        self.code(pass, coder, packet);
    }

    /// Goes through a packet as its encoder did, and writes nothing.
    pub fn follow(&self, pass: Pass, packet: &[u8]) {
        self.with_profile(self.profile).encode(
            pass,
            &mut RangeEncoder::new(&mut Vec::new(), 0),
            packet,
        );
    }

    pub fn decode(
        &mut self,
        pass: Pass,
        coder: &mut RangeDecoder,
        out: &mut [u8],
    ) -> Result<usize, Error> {
        let cap = out.len().min(MAX_PACKET);
        self.code(pass, coder, &mut out[..cap])
            .ok_or(Error::OverCap(cap))
    }

    fn code(&mut self, pass: Pass, coder: &mut impl Coder, plain: impl Plain) -> Option<usize> {
        match self.profile.flag_groups.len() {
            1 => dispatch!(self.vectors, simd => self.run::<_, 1>(simd, pass, coder, plain)),
            _ => dispatch!(self.vectors, simd => self.run::<_, 4>(simd, pass, coder, plain)),
        }
    }

    #[inline(always)]
    fn run<S: Simd, const GROUPS: usize>(
        &mut self,
        simd: S,
        pass: Pass,
        coder: &mut impl Coder,
        mut plain: impl Plain,
    ) -> Option<usize> {
        let Pass {
            matcher,
            mut tables,
            adapt,
            lag,
        } = pass;
        let lessons = self.lessons.as_deref_mut();
        let mut kernel = Kernel::<S, GROUPS>::new(simd, self.profile, &mut tables, adapt, lessons);
        let length = matcher.locally(
            #[inline(always)]
            |matcher| {
                let mut current = matcher.start(simd);
                let mut offset = 0;
                loop {
                    let given = plain.get(offset);
                    let features = matcher.look(simd, &mut current, lag);
                    let byte = kernel.byte(coder, features, given.unwrap_or(END));
                    matcher.advance(&mut current, &features, byte);
                    if byte == END && kernel.end(coder, features, given.is_none()) {
                        matcher.finish(&current);
                        return Some(offset);
                    }
                    if !plain.put(offset, byte) {
                        return None;
                    }
                    offset += 1;
                }
            },
        );
        *tables.gauges = kernel.finish();
        length
    }
}
