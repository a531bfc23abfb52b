//! The bytes that matches are found in and copied from. A packet is coded after their end, and joins
//! them only when it is kept.

use super::huffman::BitWriter;
use super::sequence::*;
use crate::codec::Error;
use crate::codec::mix::cache;
use crate::codec::output::copy_raw;

/// Matches are compared and copied in pieces of this size.
const PIECE: usize = 16;
/// How many packets a decoder reads ahead when it has been out of the cache.
const RECENT_PACKETS: usize = 8;
const OUTSIDE: Error = Error::Corrupt("a match starts outside the history");

pub(super) struct Window {
    /// The bytes so far up to `end`, and room for more.
    bytes: Vec<u8>,
    end: usize,
    last_length: usize,
    /// In an encoder, where each hash was last seen, counting the `dropped` bytes.
    index: Vec<u32>,
    dropped: u32,
    /// In a decoder, the bytes that were decoded before a match that starts outside.
    pub wasted: usize,
}

#[inline(always)]
fn word_at(window: &[u8], position: usize) -> u64 {
    u64::from_le_bytes(
        window[position..position + 8]
            .try_into()
            .expect("eight bytes"),
    )
}

/// How many bytes from `position` up to `end` are those `offset` before.
#[inline(always)]
fn match_length(window: &[u8], position: usize, offset: usize, end: usize) -> usize {
    let mut at = position;
    loop {
        let differences = word_at(window, at) ^ word_at(window, at - offset);
        at += differences.trailing_zeros() as usize / 8;
        if differences != 0 || at >= end {
            return at.min(end) - position;
        }
    }
}

/// Makes room for a piece after `end`.
#[inline(always)]
fn make_room(window: &mut Vec<u8>, end: usize) {
    if window.len() < end + PIECE {
        window.reserve_exact(end + end / 8 + 1024 - window.len());
        window.resize(window.capacity(), 0);
    }
}

/// The place in `index` for this many bytes at `position`.
#[inline(always)]
fn entry<'a>(index: &'a mut [u32], window: &[u8], position: usize, bytes: u32) -> &'a mut u32 {
    let key = word_at(window, position) << (64 - 8 * bytes);
    let hash = (key ^ key >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    &mut index[(hash >> (64 - index.len().trailing_zeros())) as usize]
}

impl Window {
    pub fn new() -> Self {
        Self {
            bytes: vec![0; PIECE],
            end: 1,
            last_length: 1,
            index: Vec::new(),
            dropped: 0,
            wasted: 0,
        }
    }

    pub fn warm(&self, length: usize) {
        // An encoder tries matches everywhere. Most of those that it chooses are recent.
        let start = match self.index.is_empty() {
            true => self.end.saturating_sub(RECENT_PACKETS * self.last_length),
            false => 0,
        };
        let end = self.bytes.len().min(self.end + self.last_length);
        cache::warm(&self.index, length, |&place| place as u8);
        cache::warm(&self.bytes[start..end], length, |&byte| byte);
    }

    /// Puts `packet` after the end.
    pub fn stage(&mut self, packet: &[u8]) {
        make_room(&mut self.bytes, self.end + packet.len());
        self.bytes[self.end..][..packet.len()].copy_from_slice(packet);
    }

    /// Keeps the `length` bytes after the end, and at least `reach` bytes in all.
    pub fn keep(&mut self, length: usize, reach: usize) {
        self.end += length;
        if self.end > reach + reach / 2 {
            self.bytes.copy_within(self.end - reach..self.end, 0);
            self.dropped = self.dropped.wrapping_add((self.end - reach) as u32);
            self.end = reach;
            if self.bytes.len() > 4 * reach {
                self.bytes.truncate(2 * reach);
                self.bytes.shrink_to_fit();
            }
        }
        self.last_length = length.clamp(1, self.end);
    }

    /// In an encoder, indexes the `length` bytes after the end, as coding a packet does.
    pub fn index(&mut self, length: usize) {
        let (window, index) = (&self.bytes[..], &mut self.index[..]);
        // A long packet has long matches, which are found from any of their bytes.
        let (mut position, stride) = (self.end, 1 + (length / 384).min(2));
        while position < self.end + length {
            let now = self.dropped.wrapping_add(position as u32);
            *entry(index, window, position, 4) = now;
            *entry(index, window, position, 8) = now;
            position += stride;
        }
    }

    /// Runs `work` as before the last `count` bytes were kept, when the last packet had `last_length`.
    pub fn earlier<T>(
        &mut self,
        count: usize,
        last_length: usize,
        work: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (now, last_length) = ((self.end, self.last_length), last_length.max(1));
        if count + last_length > self.end {
            return Err(Error::TooLate);
        }
        let later = self.bytes[self.end - count..self.end].to_vec();
        (self.end, self.last_length) = (self.end - count, last_length);
        let result = work(self);
        self.stage(&later);
        (self.end, self.last_length) = now;
        result.map_err(|error| match error {
            // The later bytes may have pushed out what it matches.
            OUTSIDE if count > 0 => Error::TooLate,
            error => error,
        })
    }

    /// Appends `packet` to `out`, after a zero bit, unless that takes over `limit` bytes.
    pub fn encode(
        &mut self,
        (codes, tally): (&Codes, &mut impl Tally),
        packet: &[u8],
        (reach, limit): (usize, usize),
        out: &mut Vec<u8>,
    ) -> bool {
        if !(reach / 8..=reach / 4).contains(&self.index.len()) {
            self.index = vec![0; reach / 8];
        }
        self.stage(packet);
        let start = out.len();
        out.resize(start + limit + 9, 0);
        let bits = BitWriter::new(&mut out[start..]);
        let length = self.parse(packet.len(), Writer { bits, codes, tally });
        out.truncate(start + if length <= limit { length } else { 0 });
        length <= limit
    }

    /// Parses greedily, and returns the bytes that it takes.
    fn parse(&mut self, length: usize, mut writer: Writer<impl Tally>) -> usize {
        writer.bits.put((0, 1));
        let (window, index, end) = (&self.bytes[..], &mut self.index[..], self.end + length);
        let dropped = self.dropped;
        // How far back these many bytes at `position` were last seen, if they were.
        let mut exchange = |position: usize, bytes: u32| {
            let now = dropped.wrapping_add(position as u32);
            now.wrapping_sub(std::mem::replace(
                entry(index, window, position, bytes),
                now,
            )) as usize
        };
        let (mut literals, mut position, mut offset) = (self.end, self.end, self.last_length);
        while position + NO_MATCH < end {
            // No `array::map`, which is not inlined in every profile.
            let mut candidate = |bytes| match exchange(position, bytes) {
                found if found.wrapping_sub(1) < position => found,
                _ => offset,
            };
            let (short, long) = (candidate(4), candidate(8));
            let differences =
                |offset| word_at(window, position) ^ word_at(window, position - offset);
            let found = if differences(long) == 0 { long } else { short };
            let repeats = differences(offset) << (64 - 8 * (NO_MATCH + 1)) == 0;
            // A new offset is costly, so it must beat the old one, and waiting for that.
            let is_new =
                (differences(found) as u32 == 0) & ((differences(offset) >> 16) as u32 != 0);
            if !(repeats | is_new) {
                position += 1 + (position - literals) / 32;
                continue;
            }
            let old = match_length(window, position, offset, end);
            let new = match_length(window, position, found, end);
            let (next, mut length) = if repeats && old + 4 >= new {
                (offset, old)
            } else {
                (found, new)
            };
            while position > literals.max(next)
                && window[position - 1] == window[position - 1 - next]
            {
                (position, length) = (position - 1, length + 1);
            }
            let guesses = &window[literals - offset..];
            writer.sequence(
                &window[literals..position],
                guesses,
                length,
                (next != offset).then_some(next),
            );
            exchange(position + 1, 8);
            position += length;
            exchange(position - 2, 8);
            exchange(position - 2, 4);
            (literals, offset) = (position, next);
        }
        writer.sequence(
            &window[literals..end],
            &window[literals - offset..],
            NO_MATCH,
            None,
        );
        writer.bits.length()
    }

    /// Decodes a packet into `out`, and leaves it after the end.
    pub fn decode(
        &mut self,
        (codes, tally): (&Codes, &mut impl Tally),
        input: &[u8],
        out: &mut [u8],
    ) -> Result<usize, Error> {
        let reader = Reader {
            input,
            position: 1,
            codes,
            tally,
        };
        let end = self.read(reader, out.len())?;
        copy_raw(&self.bytes[self.end..end], out)
    }

    /// Returns where the packet ends.
    fn read(&mut self, mut reader: Reader<impl Tally>, cap: usize) -> Result<usize, Error> {
        let (limit, window) = (self.end + cap, &mut self.bytes);
        let grow = |window: &mut Vec<u8>, end| match end <= limit {
            true => {
                make_room(window, end);
                Ok(end)
            }
            false => Err(Error::OverCap(cap)),
        };
        let (mut position, mut offset) = (self.end, self.last_length);
        loop {
            let token = reader.symbol(TOKEN, &mut reader.peek());
            let end = grow(window, position + reader.length(LITERAL_COUNT, token >> 5))?;
            let (code, mask) = if token & 2 != 0 {
                (DELTA, 0xFF)
            } else {
                (PLAIN, 0)
            };
            let bytes = &mut window[..end];
            while position < end {
                let mut bits = reader.peek();
                for _ in 0..(end - position).min(5) {
                    let guess = bytes[position - offset] & mask;
                    bytes[position] = reader.symbol(code, &mut bits).wrapping_add(guess);
                    position += 1;
                }
            }
            let length = NO_MATCH + reader.length(MATCH_LENGTH, token >> 2);
            if length == NO_MATCH {
                return Ok(position);
            }
            if token & 1 != 0 {
                offset = reader.number(OFFSET);
                if !(1..=position).contains(&offset) {
                    self.wasted = position - self.end;
                    return Err(OUTSIDE);
                }
            }
            let end = grow(window, position + length)?;
            // Bytes that repeat with a short period repeat with twice it too.
            let mut period = offset;
            while position < end {
                window.copy_within(position - period..position - period + PIECE, position);
                position += period.min(PIECE);
                period <<= u8::from(period < PIECE);
            }
            position = end;
        }
    }
}
