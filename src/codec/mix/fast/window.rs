//! Recent bytes in one row, so that a whole run is compared or copied at once.

use std::hint::select_unpredictable as select;

use fearless_simd::{prelude::*, u8x16};

use crate::codec::mix::cache;
use crate::codec::mix::history::END;
use crate::codec::mix::reading::RECENT_WEIGHTS;

const SIZE: usize = 16 << 10;
/// How many of the oldest bytes are dropped when the window is full.
const SLIDE: usize = 2 << 10;
const INDEX_BITS: u32 = 11;
/// The bytes before a place that are compared to judge a match.
const BEFORE: usize = 8;
/// A run of this length is followed by another run, and any shorter one by a missed byte.
pub(super) const LONGEST_RUN: u8 = 15;
/// A token adds at most 16 bytes, and starts below this.
const FULL: usize = SIZE - 32;

/// The byte at a place is `BEFORE` entries after it. Places are masked to spare bounds checks.
pub(super) struct Window {
    bytes: [u8; SIZE + 32],
    index: [u16; 1 << INDEX_BITS],
    /// Where the next byte goes, and where the last packet started.
    cursor: Cursor,
}

/// A packet's progress.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    pub place: usize,
    /// The place of the match, always before `place`.
    pub source: usize,
    packet: usize,
}

impl Window {
    pub fn new() -> Self {
        Self {
            bytes: [0; SIZE + 32],
            index: [0; 1 << INDEX_BITS],
            cursor: Cursor {
                place: 1,
                source: 0,
                packet: 0,
            },
        }
    }

    pub fn warm(&self, length: usize) {
        cache::warm(&self.index, length, |&place| place as u8);
        cache::warm(&self.bytes[..self.cursor.place], length, |&byte| byte);
    }

    /// Starts a packet, matched against the one before.
    #[inline(always)]
    pub fn start(&self) -> Cursor {
        Cursor {
            place: self.cursor.place,
            source: self.cursor.packet,
            packet: self.cursor.place,
        }
    }

    #[inline(always)]
    pub fn finish(&mut self, cursor: Cursor) {
        self.cursor = cursor;
    }

    /// Drops the oldest bytes if the next token might not fit.
    #[inline(always)]
    pub fn make_room(&mut self, cursor: &mut Cursor) -> bool {
        let full = cursor.place >= FULL;
        if full {
            self.bytes.copy_within(SLIDE.., 0);
            self.index
                .iter_mut()
                .for_each(|place| *place = place.saturating_sub(SLIDE as u16));
            let Cursor {
                place,
                source,
                packet,
            } = *cursor;
            *cursor = Cursor {
                place: place - SLIDE,
                source: source.saturating_sub(SLIDE),
                packet: packet.saturating_sub(SLIDE),
            };
        }
        full
    }

    /// Copies in what fits of the bytes that an encoder has yet to code, and their end mark.
    #[inline(always)]
    pub fn preload(&mut self, place: usize, rest: &[u8]) {
        let room = &mut self.bytes[BEFORE + place..];
        let length = rest.len().min(room.len() - 1);
        room[..length].copy_from_slice(&rest[..length]);
        room[length] = END;
    }

    /// The bytes before `place`; the top one is the latest.
    #[inline(always)]
    pub fn before(&self, place: usize) -> u64 {
        u64::from_le_bytes(*self.bytes[place % SIZE..].first_chunk().expect("padded"))
    }

    #[inline(always)]
    pub fn at(&self, place: usize) -> u8 {
        self.bytes[place % SIZE + BEFORE]
    }

    #[inline(always)]
    pub fn put(&mut self, place: usize, byte: u8) {
        self.bytes[place % SIZE + BEFORE] = byte;
    }

    #[inline(always)]
    fn sixteen<S: Simd>(&self, simd: S, place: usize) -> u8x16<S> {
        u8x16::from_slice(simd, &self.bytes[place % SIZE + BEFORE..][..16])
    }

    #[inline(always)]
    fn likeness<S: Simd>(&self, simd: S, place: usize, source: usize) -> u8 {
        let [ours, theirs] = [place % SIZE, source % SIZE];
        let ours = u8x16::from_slice(simd, &self.bytes[ours..][..16]);
        let hits = ours
            .simd_eq(u8x16::from_slice(simd, &self.bytes[theirs..][..16]))
            .to_bitmask();
        RECENT_WEIGHTS[usize::from(hits as u8)]
    }

    /// Moves the match if there is a better one, and returns its likeness.
    #[inline(always)]
    pub fn seek<S: Simd>(&mut self, simd: S, cursor: &mut Cursor) -> u8 {
        let key = (self.before(cursor.place) >> 48) as u32;
        let bucket = &mut self.index[(key.wrapping_mul(0x9E37_79B1) >> (32 - INDEX_BITS)) as usize];
        let candidate = usize::from(std::mem::replace(bucket, cursor.place as u16));
        let ours = self.likeness(simd, cursor.place, cursor.source);
        let theirs = self.likeness(simd, cursor.place, candidate);
        cursor.source = select(theirs > ours, candidate, cursor.source);
        theirs.max(ours)
    }

    /// How far the match goes before an end mark, as far as a decoder can see.
    #[inline(always)]
    pub fn reach<S: Simd>(&self, simd: S, cursor: &Cursor) -> u8 {
        let mark = (self.sixteen(simd, cursor.source).simd_eq(END).to_bitmask() | 1 << LONGEST_RUN)
            .trailing_zeros() as u8;
        select(
            usize::from(mark) < cursor.place - cursor.source,
            mark,
            LONGEST_RUN,
        )
    }

    /// How many of the preloaded bytes the match gets right.
    #[inline(always)]
    pub fn run<S: Simd>(&self, simd: S, cursor: &Cursor) -> u8 {
        let hits = self
            .sixteen(simd, cursor.source)
            .simd_eq(self.sixteen(simd, cursor.place))
            .to_bitmask();
        (!hits | 1 << LONGEST_RUN).trailing_zeros() as u8
    }

    /// Copies `run` bytes of the match, which may overlap them.
    #[inline(always)]
    pub fn copy<S: Simd>(&mut self, simd: S, cursor: &Cursor, run: u8) {
        if cursor.place - cursor.source >= usize::from(run) {
            self.sixteen(simd, cursor.source)
                .store_slice(&mut self.bytes[cursor.place % SIZE + BEFORE..][..16]);
        } else {
            (0..usize::from(run)).for_each(|offset| {
                self.put(cursor.place + offset, self.at(cursor.source + offset))
            });
        }
    }

    /// The bytes from one place up to another.
    #[inline(always)]
    pub fn between(&self, start: usize, end: usize) -> &[u8] {
        &self.bytes[BEFORE + start..BEFORE + end]
    }
}
