//! Codes a packet as runs and missed bytes.

use fearless_simd::Simd;

use super::profile::FastProfile;
use super::symbols::{OwnTables, Sighting, Symbols};
use super::window::{Cursor, LONGEST_RUN, Window};
use crate::codec::Error;
use crate::codec::mix::history::END;
use crate::codec::mix::range::{RAW, RangeDecoder, RangeEncoder};
use crate::codec::mix::stream::write_raw;
use crate::codec::mix::vectors::{Vectors, with_vectors};
use crate::codec::output::copy_raw;

/// Either end of a stream.
pub(in crate::codec::mix) struct TokenStream {
    window: Window,
    tables: OwnTables,
}

/// The features that change within a token; see [`Masks`](super::Masks).
#[inline(always)]
fn nearby(window: &Window, cursor: &Cursor) -> u64 {
    (window.before(cursor.place) >> 48) | u64::from(window.at(cursor.source)) << 16
}

/// Looks for a match, and gathers the features that hold for a whole token.
#[inline(always)]
fn survey<S: Simd>(
    simd: S,
    window: &mut Window,
    cursor: &mut Cursor,
    last_run: u8,
    offset: usize,
) -> (u64, u8) {
    let likeness = window.seek(simd, cursor);
    let reach = window.reach(simd, cursor);
    (
        u64::from(
            u32::from(last_run)
                | u32::from(likeness) << 8
                | u32::from(reach) << 16
                | (offset.min(255) as u32) << 24,
        ) << 32,
        reach,
    )
}

#[inline(always)]
fn advance(cursor: &mut Cursor, offset: &mut usize, bytes: u8) {
    let bytes = usize::from(bytes);
    (cursor.place, cursor.source, *offset) =
        (cursor.place + bytes, cursor.source + bytes, *offset + bytes);
}

/// How far a packet has come.
struct Progress {
    cursor: Cursor,
    offset: usize,
    /// The last run.
    run: u8,
}

/// Encodes one token, and says whether it ended the packet.
#[inline(always)]
fn write_token<const PLAIN: bool, S: Simd, W: FnMut(Sighting)>(
    window: &mut Window,
    symbols: &mut Symbols<S, RangeEncoder, W>,
    at: &mut Progress,
    packet: &[u8],
) -> bool {
    let Progress {
        cursor,
        offset,
        run,
    } = at;
    if window.make_room(cursor) {
        window.preload(cursor.place, &packet[*offset..]);
    }
    let (token, reach) = survey(symbols.simd, window, cursor, *run, *offset);
    *run = window.run(symbols.simd, cursor).min(reach + 1);
    symbols.run::<PLAIN>(*offset, token | nearby(window, cursor), *run);
    advance(cursor, offset, *run);
    if *run > reach {
        return symbols.ends(false, *offset > packet.len());
    }
    if *run == LONGEST_RUN {
        return false;
    }
    let byte = window.at(cursor.place);
    symbols.literal::<PLAIN>(
        *offset,
        token | u64::from(*run) << 24 | nearby(window, cursor),
        byte,
    );
    advance(cursor, offset, 1);
    byte == END && symbols.ends(true, *offset > packet.len())
}

/// Watches nothing. Each closure in its place would get a copy of the kernel.
pub(in crate::codec::mix) fn unwatched(_: Sighting) {}

impl TokenStream {
    pub fn new() -> Self {
        Self {
            window: Window::new(),
            tables: OwnTables::new(),
        }
    }

    pub fn warm(&self, length: usize) {
        self.tables.warm(length);
        self.window.warm(length);
    }

    pub fn encode(
        &mut self,
        vectors: Vectors,
        profile: &FastProfile,
        packet: &[u8],
        out: &mut Vec<u8>,
        watch: impl FnMut(Sighting),
    ) {
        let mut coder = RangeEncoder::new(out, RAW, packet.len() + 1);
        self.write(vectors, profile, &mut coder, packet, watch);
        if !coder.finish() {
            write_raw(RAW, packet, out);
        }
    }

    pub fn decode(
        &mut self,
        vectors: Vectors,
        profile: &FastProfile,
        input: &[u8],
        out: &mut [u8],
    ) -> Result<usize, Error> {
        if let [RAW, packet @ ..] = input {
            let length = copy_raw(packet, out)?;
            let nowhere = &mut Vec::new();
            let coder = &mut RangeEncoder::new(nowhere, RAW, 0);
            self.write(vectors, profile, coder, packet, unwatched);
            return Ok(length);
        }
        let mut coder = RangeDecoder::new(input, RAW);
        with_vectors!(vectors, simd => self.read(simd, profile, &mut coder, out))
            .ok_or(Error::OverCap(out.len()))
    }

    fn write(
        &mut self,
        vectors: Vectors,
        profile: &FastProfile,
        coder: &mut RangeEncoder,
        packet: &[u8],
        watch: impl FnMut(Sighting),
    ) {
        with_vectors!(vectors, simd => self.write_with(simd, profile, coder, packet, watch));
    }

    #[inline(always)]
    fn write_with<S: Simd>(
        &mut self,
        simd: S,
        profile: &FastProfile,
        coder: &mut RangeEncoder,
        packet: &[u8],
        watch: impl FnMut(Sighting),
    ) {
        let (window, mut symbols) = (
            &mut self.window,
            Symbols::new(simd, profile, &mut self.tables, coder, watch),
        );
        let mut at = Progress {
            cursor: window.start(),
            offset: 0,
            run: LONGEST_RUN,
        };
        window.preload(at.cursor.place, packet);
        let mut ended = false;
        while !ended && !symbols.is_plain() {
            ended = write_token::<false, _, _>(window, &mut symbols, &mut at, packet);
        }
        while !ended {
            ended = write_token::<true, _, _>(window, &mut symbols, &mut at, packet);
        }
        window.finish(at.cursor);
    }

    #[inline(always)]
    fn read<S: Simd>(
        &mut self,
        simd: S,
        profile: &FastProfile,
        coder: &mut RangeDecoder,
        out: &mut [u8],
    ) -> Option<usize> {
        let (window, mut symbols) = (
            &mut self.window,
            Symbols::new(simd, profile, &mut self.tables, coder, unwatched),
        );
        let (mut cursor, mut offset, mut run) = (window.start(), 0, LONGEST_RUN);
        // Bytes go to `out` before the window slides, and at the end.
        let (mut copied, mut ended) = (0, false);
        while !ended {
            window.make_room(&mut cursor);
            let (token, reach) = survey(simd, window, &mut cursor, run, offset);
            run = symbols.run::<false>(offset, token | nearby(window, &cursor), 0);
            window.copy(simd, &cursor, run);
            advance(&mut cursor, &mut offset, run);
            if run > reach {
                ended = symbols.ends(false, false);
            } else if run < LONGEST_RUN {
                let byte = symbols.literal::<false>(
                    offset,
                    token | u64::from(run) << 24 | nearby(window, &cursor),
                    0,
                );
                window.put(cursor.place, byte);
                advance(&mut cursor, &mut offset, 1);
                ended = byte == END && symbols.ends(true, false);
            }
            if ended || offset - copied >= 1024 {
                let bytes = window.between(
                    cursor.place - (offset - copied),
                    cursor.place - usize::from(ended),
                );
                out.get_mut(copied..copied + bytes.len())?
                    .copy_from_slice(bytes);
                copied += bytes.len();
            }
        }
        window.finish(cursor);
        Some(copied)
    }
}
