//! Recent bytes, what was guessed of them, and an index that finds them again.

use std::cell::RefCell;

use super::cache;
use super::form::{Form, Packing};
use super::group::scramble;
use super::table::{Ring, Rings};

/// Bytes compared to judge a match. The byte at a position is this many entries after it.
pub(super) const WINDOW: usize = 16;
/// The most bytes that one step codes.
pub(super) const LONGEST_RUN: usize = 32;
/// A plane has room to read a window before its first byte, and a run after its last.
pub(super) const PADDING: usize = WINDOW + LONGEST_RUN + 16;
/// The byte that follows every packet in history.
pub(super) const END: u8 = 0xF5;
/// The bytes of a packet that `acked` mode keeps.
pub(super) const LONGEST_KEPT: usize = 64 << 10;

/// Besides the last few bytes, this many are hashed to look for a match.
pub(super) const LONG_ORDER: u8 = 8;

/// The bits that are hashed to look for a match at any bit.
const KEY_BITS: u32 = 16;
const MINIMIZER_BITS: u32 = 6;

/// For the last 13 bits: how many bits back the word of 6 with the lowest hash ends.
static MINIMIZERS: [u8; 1 << (7 + MINIMIZER_BITS)] = {
    let (mut table, mut bits) = ([0; 1 << (7 + MINIMIZER_BITS)], 0);
    while bits < table.len() {
        let (mut lowest, mut back) = (u32::MAX, 0);
        while back < 8 {
            let hash = scramble(bits >> (7 - back) & ((1 << MINIMIZER_BITS) - 1));
            if hash < lowest {
                (lowest, table[bits]) = (hash, back);
            }
            back += 1;
        }
        bits += 1;
    }
    table
};

/// From this mean length on, packets take the shortcuts for long ones.
const LONG: u32 = 96;
/// Packets of up to this mean length have the sizes of the parameters.
const SMALL: u32 = 384;
const MAX_SCALE: u8 = 7;
/// How many bytes of each plane a dry run saves at once.
const CHUNK: usize = 32;

/// Further than any packet reaches.
const FAR: usize = usize::MAX / 2;

type Plane<'a> = Ring<'a, u8, PADDING>;

/// The sizes of a history, as powers of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct HistoryShape {
    /// Format 1 has one plane of notes, and never grows.
    pub format_1: bool,
    pub ring_bits: u8,
    pub note_bits: u8,
    pub index_bits: u8,
    /// How many bytes are hashed to look for a match.
    pub order: u8,
}

impl HistoryShape {
    /// The planes of notes that are in use.
    pub const fn notes(self) -> usize {
        if self.format_1 { 1 } else { 3 }
    }

    /// The length of the bytes and of the notes, with their padding.
    pub const fn planes_length(self) -> usize {
        (1 << self.ring_bits) + self.notes() * (1 << self.note_bits) + 4 * PADDING
    }

    /// Whether positions in the index have 32 bits. Those of 16 reach back 64 KiB, or 8 KiB in bits.
    const fn is_wide(self) -> bool {
        !self.format_1 && self.note_bits >= 14
    }

    /// Whether the last [`LONG_ORDER`] bytes are indexed too. A small index has no room for them.
    #[inline(always)]
    pub fn has_long_keys(self) -> bool {
        self.index_bits > 12
    }

    pub const fn index_length(self) -> usize {
        (1 << (self.index_bits + self.is_wide() as u8)) + 1
    }

    fn scaled(self, scale: u8) -> Self {
        if scale == 0 {
            return self;
        }
        let note_bits = self.note_bits.max(11 + scale);
        Self {
            ring_bits: self.ring_bits.max(15 + scale.min(2)).max(note_bits + 1),
            note_bits,
            index_bits: self.index_bits.max(12 + scale.min(3)),
            ..self
        }
    }
}

/// The part of a history that is not in its tables.
#[derive(Clone, Copy, Default)]
pub(super) struct Cursor {
    /// The last 8 bytes; the top byte is the latest.
    pub latest: u64,
    pub position: usize,
    pub previous_packet: usize,
    /// The form of the last packet.
    pub form: Form,
}

/// What a dry run overwrote. It is empty between packets, so a thread needs only one,
/// and another for a dry run within a dry run.
#[derive(Default)]
pub(super) struct Journal {
    /// Places in the index, with what they held.
    index: Vec<(u32, [u16; 2])>,
    /// Chunks of the bytes, each with its notes.
    chunks: Vec<([u8; CHUNK], [[u8; CHUNK]; 3])>,
}

thread_local! {
    static JOURNALS: [RefCell<Journal>; 2] = Default::default();
}

/// The mean length of the last 128 packets or so, so that a burst changes little.
#[derive(Clone, Copy, Default)]
pub(super) struct MeanLength {
    /// In 1/256 of a byte.
    mean: i32,
    packets: u8,
}

impl MeanLength {
    pub fn add(&mut self, length: usize) {
        let shift = self.packets.max(16).ilog2();
        self.mean += ((length.min(LONGEST_KEPT) << 8) as i32 - self.mean) >> shift;
        self.packets = self.packets.saturating_add(1);
    }

    pub fn get(self) -> u32 {
        self.mean as u32 >> 8
    }
}

/// A history on the heap. It grows and shrinks with the packets' mean length.
#[derive(Clone)]
pub(super) struct History {
    smallest: HistoryShape,
    scale: u8,
    lengths: MeanLength,
    cursor: Cursor,
    planes: Box<[u8]>,
    index: Box<[u16]>,
}

impl History {
    pub fn new(shape: HistoryShape, packing: Packing) -> Self {
        let form = Form::whole(packing);
        Self {
            smallest: shape,
            scale: 0,
            lengths: MeanLength::default(),
            cursor: Cursor {
                form,
                ..Cursor::default()
            },
            planes: vec![0; shape.planes_length()].into(),
            index: vec![0; shape.index_length()].into(),
        }
    }

    /// How often the packets' mean length doubles that of small ones.
    pub fn scale(&self) -> u8 {
        self.scale
    }

    pub fn has_long_packets(&self) -> bool {
        self.lengths.get() >= LONG
    }

    pub fn last_form(&self) -> Form {
        self.cursor.form
    }

    #[inline(always)]
    fn matcher(&mut self) -> Matcher<'_> {
        let shape = self.smallest.scaled(self.scale);
        Matcher {
            cursor: self.cursor,
            saved_to: self.cursor.position.wrapping_add(FAR),
            has_long_packets: self.has_long_packets(),
            ..Matcher::new(shape, &mut self.planes, &mut self.index)
        }
    }

    /// Runs `work`, which adds one packet, and keeps that.
    pub fn extend<T>(&mut self, work: impl FnOnce(&mut Matcher) -> T) -> T {
        let start = self.cursor.position;
        let mut matcher = self.matcher();
        let result = work(&mut matcher);
        self.cursor = matcher.cursor;
        self.lengths.add(self.cursor.position.wrapping_sub(start));
        let scale = self.scale_for(self.lengths);
        if scale != self.scale {
            self.resize(scale);
        }
        result
    }

    /// Runs `work`, and takes back what it adds.
    pub fn dry_run<T>(&mut self, work: impl FnOnce(&mut Matcher) -> T) -> T {
        self.matcher().dry_run(work)
    }

    /// Whether packets of these lengths would change the sizes or the shortcuts, which no dry run can.
    pub fn would_change(&self, mut packets: impl Iterator<Item = usize>) -> bool {
        let mut lengths = self.lengths;
        let resizes = packets.any(|length| {
            lengths.add(length);
            self.scale_for(lengths) != self.scale
        });
        resizes || (lengths.get() >= LONG) != self.has_long_packets()
    }

    /// It shrinks only well below where it grew.
    fn scale_for(&self, lengths: MeanLength) -> u8 {
        let fitting = |length: u32| ((length / SMALL * 2) | 1).ilog2().min(MAX_SCALE.into()) as u8;
        match self.smallest.format_1 {
            true => 0,
            false => self
                .scale
                .clamp(fitting(lengths.get()), fitting(2 * lengths.get())),
        }
    }

    #[cold]
    fn resize(&mut self, scale: u8) {
        let shape = self.smallest.scaled(scale);
        // What it held comes back within a packet or two.
        let mut index = vec![0; shape.index_length()];
        let mut planes = vec![0; shape.planes_length()];
        let (mut old, mut kept) = (self.matcher(), Vec::new());
        let position = old.cursor.position;
        for (old, mut new) in old
            .planes()
            .zip(Matcher::new(shape, &mut planes, &mut index).planes())
        {
            let count = old.mask().min(new.mask()) + 1;
            kept.clear();
            old.copy_out(WINDOW, position.wrapping_sub(count), count, &mut kept);
            new.copy_in(WINDOW, position.wrapping_sub(count), &kept);
        }
        (self.scale, self.planes, self.index) = (scale, planes.into(), index.into());
    }
}

/// A history at work, wherever its tables live. Positions count bytes, and wrap with each table.
pub(super) struct Matcher<'a> {
    pub shape: HistoryShape,
    pub ring: Plane<'a>,
    /// For each recent byte: its guess, the guess of that guess, and its marks. Format 1 has only
    /// by how much it missed its guess.
    pub notes: Rings<'a, PADDING>,
    /// Where each key was last seen: in bytes or in bits, as the packet was read.
    index: Ring<'a, u16, 1>,
    wide: bool,
    /// Whether the last packets were long on average.
    pub has_long_packets: bool,
    journal: Option<&'a mut Journal>,
    /// The journal has the planes up to here. Without one, this is [`FAR`] ahead.
    saved_to: usize,
    pub cursor: Cursor,
}

impl<'a> Matcher<'a> {
    /// An empty history in zeroed tables that are at least as large as `shape` says.
    #[inline(always)]
    pub fn new(shape: HistoryShape, planes: &'a mut [u8], index: &'a mut [u16]) -> Self {
        let (bytes, notes) = planes.split_at_mut((1 << shape.ring_bits) + PADDING);
        Self {
            shape,
            ring: Ring::new(bytes, shape.ring_bits),
            notes: Rings::new(notes, shape.note_bits, shape.notes()),
            index: Ring::new(index, shape.index_bits + u8::from(shape.is_wide())),
            wide: shape.is_wide(),
            journal: None,
            has_long_packets: false,
            saved_to: FAR,
            cursor: Cursor::default(),
        }
    }

    /// Lends the tables to `work` in a value of its own, which no write to them can seem to change.
    #[inline(always)]
    pub fn locally<T>(&mut self, work: impl FnOnce(&mut Matcher) -> T) -> T {
        let mut local = self.reborrow();
        let result = work(&mut local);
        (self.cursor, self.saved_to) = (local.cursor, local.saved_to);
        result
    }

    /// Runs `work`, and takes back what it adds.
    pub fn dry_run<T>(&mut self, work: impl FnOnce(&mut Matcher) -> T) -> T {
        JOURNALS.with(|journals| {
            let journal = &mut *journals[usize::from(self.journal.is_some())].borrow_mut();
            let start = self.cursor.position / CHUNK * CHUNK;
            let mut matcher = Matcher {
                journal: Some(journal),
                saved_to: start,
                ..self.reborrow()
            };
            let result = work(&mut matcher);
            matcher.undo(start);
            result
        })
    }

    #[inline(always)]
    fn reborrow(&mut self) -> Matcher<'_> {
        Matcher {
            ring: self.ring.reborrow(),
            notes: self.notes.reborrow(),
            index: self.index.reborrow(),
            journal: self.journal.as_deref_mut(),
            ..*self
        }
    }

    #[inline(always)]
    fn planes(&mut self) -> impl Iterator<Item = Plane<'_>> {
        std::iter::once(self.ring.reborrow()).chain(self.notes.each())
    }

    /// See [`cache::warm`].
    pub fn warm(&mut self, length: usize) {
        cache::warm(self.index.entries(), length, |&position| position as u8);
        for plane in self.planes() {
            cache::warm(plane.entries(), length, |&byte| byte);
        }
    }

    /// The place in the index for the last `order` bytes.
    #[inline(always)]
    fn bucket_of_bytes(&self, latest: u64, order: u8) -> usize {
        let multiplier = 0x9E37_79B9_7F4A_7C15 << (64 - 8 * order);
        (latest.swap_bytes().wrapping_mul(multiplier) >> (64 - self.shape.index_bits)) as usize
    }

    /// The position that `bucket` held. From now on it holds `now`.
    #[inline(always)]
    fn replace(&mut self, bucket: usize, now: usize) -> usize {
        if let Some(journal) = &mut self.journal {
            let place = bucket << u8::from(self.wide);
            (journal.index).push((place as u32, self.index.read::<0, 2>(place)));
        }
        if self.wide {
            let [low, high] = self.index.read::<0, 2>(2 * bucket);
            (self.index).write::<0, 2>(2 * bucket, [now as u16, (now >> 16) as u16]);
            return usize::from(high) << 16 | usize::from(low);
        }
        let [low] = self.index.read::<0, 1>(bucket);
        self.index.write::<0, 1>(bucket, [now as u16]);
        now.wrapping_sub((now as u16).wrapping_sub(low).into())
    }

    /// Where the last `order` bytes were last seen. From now on that is here.
    #[inline(always)]
    pub fn exchange(&mut self, order: u8) -> usize {
        let bucket = self.bucket_of_bytes(self.cursor.latest, order);
        self.replace(bucket, self.cursor.position)
    }

    /// The same for the `latest` bits before the byte at `position`; the answer counts bits.
    ///
    /// The key ends at one of the last 8 bits, which the bits themselves choose, as a minimizer does.
    /// So a repeat at another bit offset mostly has the same key, and a byte takes only one entry.
    #[inline(always)]
    pub fn exchange_bits(&mut self, latest: u64, position: usize) -> usize {
        let back = usize::from(MINIMIZERS[(latest >> (64 - 7 - MINIMIZER_BITS)) as usize]);
        let key = ((latest << back) >> (64 - KEY_BITS)) as u32;
        let bucket = key.wrapping_mul(0x9E37_79B1) >> (32 - self.shape.index_bits);
        let end = position.wrapping_mul(8).wrapping_sub(back);
        self.replace(bucket as usize, end).wrapping_add(back)
    }

    /// Makes it possible to take back what is written to the next `count` bytes.
    #[inline(always)]
    pub fn save(&mut self, count: usize) {
        while (self.saved_to.wrapping_sub(self.cursor.position) as isize) < count as isize {
            let chunk = (
                self.ring.read::<WINDOW, CHUNK>(self.saved_to),
                self.notes.read::<WINDOW, CHUNK>(self.saved_to),
            );
            if let Some(journal) = &mut self.journal {
                journal.chunks.push(chunk);
            }
            self.saved_to = self.saved_to.wrapping_add(CHUNK);
        }
    }

    fn undo(mut self, start: usize) {
        let journal = self.journal.take().expect("it is a dry run");
        for &(place, entry) in journal.index.iter().rev() {
            self.index.write::<0, 2>(place as usize, entry);
        }
        for (number, &(bytes, notes)) in journal.chunks.iter().enumerate().rev() {
            let position = start.wrapping_add(number * CHUNK);
            self.ring.write::<WINDOW, CHUNK>(position, bytes);
            self.notes.write::<WINDOW, CHUNK>(position, notes);
        }
        journal.index.clear();
        journal.chunks.clear();
        // One huge packet must not cost memory for the rest of the thread's life.
        journal.chunks.shrink_to(2 * LONGEST_KEPT / CHUNK);
        journal.index.shrink_to(LONGEST_KEPT);
    }

    /// Appends the cells of `packet`, which was just coded: each plane in turn, with the end mark.
    pub fn last_packet(&mut self, packet: &[u8], cells: &mut Vec<u8>) {
        let held = self.notes.mask().min(self.ring.mask());
        let (kept, noted) = match self.shape.format_1 {
            true => (packet.len().min(1500).min(held), held),
            // A run may have written past its end.
            false => (packet.len().min(LONGEST_KEPT), held - LONGEST_RUN),
        };
        let start = cells.len();
        cells.extend_from_slice(&packet[packet.len() - kept..]);
        self.cursor.form.packing.turn(&mut cells[start..]);
        cells.push(END);
        let noted = noted.min(kept) + 1;
        for (number, plane) in self.notes.each().enumerate() {
            match number {
                0 | 1 => cells.extend_from_within(start..start + kept + 1 - noted),
                _ => cells.resize(cells.len() + kept + 1 - noted, 1),
            }
            plane.copy_out(
                WINDOW,
                self.cursor.position.wrapping_sub(noted),
                noted,
                cells,
            );
        }
    }

    /// Adds the cells of a packet that was coded earlier.
    pub fn append(&mut self, form: Form, cells: &[u8]) {
        self.locally(
            #[inline(always)]
            |matcher| matcher.add_cells(form, cells),
        );
    }

    #[inline(always)]
    fn add_cells(&mut self, form: Form, cells: &[u8]) {
        let (shape, start) = (self.shape, self.cursor.position);
        let length = cells.len() / (1 + shape.notes());
        self.save(length);
        for (mut plane, cells) in self.planes().zip(cells.chunks(length)) {
            plane.copy_in(WINDOW, start, cells);
        }
        let (bytes, marks) = (&cells[..length], &cells[cells.len() - length..]);
        let (mut latest, mut position) = (self.cursor.latest, start);
        let mut pass = |bytes: &[u8]| {
            let before = (latest, position);
            for &byte in bytes {
                latest = latest >> 8 | u64::from(byte) << 56;
            }
            position = position.wrapping_add(bytes.len());
            before
        };
        if form.packing != Packing::Bytes {
            for &byte in bytes {
                let (latest, position) = pass(&[byte]);
                self.exchange_bits(latest, position);
            }
        } else {
            let mut before = 1;
            for (bytes, marks) in bytes.chunks(8).zip(marks.chunks(8)) {
                // Coding passes over runs and noise too.
                if let Ok(bytes) = <&[u8; 8]>::try_from(bytes)
                    && !shape.format_1
                    && before == 0
                    && marks == [0; 8]
                {
                    pass(bytes);
                    continue;
                }
                for (&byte, &marks) in bytes.iter().zip(marks) {
                    let (latest, position) = pass(&[byte]);
                    if shape.format_1 || (marks | before != 0) & (marks < 0x40) {
                        self.replace(self.bucket_of_bytes(latest, shape.order), position);
                        if !shape.format_1 && shape.has_long_keys() {
                            self.replace(self.bucket_of_bytes(latest, LONG_ORDER), position);
                        }
                    }
                    before = marks;
                }
            }
        }
        self.cursor = Cursor {
            latest,
            position: start.wrapping_add(length),
            previous_packet: start,
            form,
        };
    }
}
