//! Writes the body of a DATA or ACK datagram: acknowledgements, then records.

use super::header::{BUNDLED, NEW_PRIORITY};
use super::{Form, Header, Kind, Lane, Number, Type, Width, ack};

/// A length prefix is `follows * LENGTHS + length`. The highest length means that two bytes follow.
pub(super) const LENGTHS: u8 = 85;

// What a length prefix says of the record after its own.
pub(super) const SAME_LAST: u8 = 0;
pub(super) const SAME: u8 = 1;
pub(super) const DESCRIBED: u8 = 2;

/// All of a record but its payload.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Outgoing {
    pub kind: Kind,
    pub sequence: Number,
    pub number: Number,
}

impl Outgoing {
    /// The most that a record adds to a datagram, besides its payload.
    pub const OVERHEAD: usize = 16;

    /// With no message number.
    #[inline(always)]
    pub fn new(kind: Kind, sequence: Number) -> Self {
        Self {
            kind,
            sequence,
            number: Number::default(),
        }
    }

    /// Replaces `out` with this record as a datagram of its own would hold it. Its number is long,
    /// since it may be read long after.
    pub fn write_alone(mut self, payload: &[u8], out: &mut Vec<u8>) {
        self.number.width = Width::Long;
        let header = Header {
            priority: self.kind.priority,
            descriptor: self.kind.descriptor(),
            ..Header::control(Type::Data, false)
        };
        out.clear();
        out.extend(header.bytes());
        self.write_fields(out);
        out.extend_from_slice(payload);
    }

    #[inline(always)]
    fn follows(&self, earlier: &Self) -> bool {
        self.kind == earlier.kind
            && (!self.kind.lane.is_reliable() || self.sequence.value == earlier.sequence.value + 1)
            && (!self.kind.is_numbered() || self.number.value == earlier.number.value + 1)
    }

    #[inline(always)]
    fn fields_length(&self) -> usize {
        usize::from(self.kind.lane.named_channel().is_some())
            + usize::from(self.kind.lane.is_reliable()) * self.sequence.width.bytes()
            + usize::from(self.kind.is_numbered()) * self.number.width.bytes()
    }

    #[inline(always)]
    fn write_fields(&self, out: &mut Vec<u8>) {
        if let Some(channel) = self.kind.lane.named_channel() {
            out.push(channel);
        }
        if self.kind.lane.is_reliable() {
            self.sequence.write(out);
        }
        if self.kind.is_numbered() {
            self.number.write(out);
        }
    }
}

/// The last record has no length, so it is amended when another comes.
struct Last {
    record: Outgoing,
    payload_at: usize,
    /// The byte that says that this record is the last, and what to add so that it no longer does.
    /// The first record's is in the header.
    mark: Option<(usize, u8)>,
}

pub(crate) struct Writer<'a> {
    out: &'a mut Vec<u8>,
    limit: usize,
    records_left: usize,
    header: Header,
    /// A first acknowledgement that may yet be written as a bare number.
    held_ack: Option<(Lane, Number)>,
    last_ack_at: Option<usize>,
    last: Option<Last>,
}

impl<'a> Writer<'a> {
    /// Appends to `out` until that holds `limit` bytes or `max_records` records.
    #[inline]
    pub fn new(out: &'a mut Vec<u8>, limit: usize, max_records: usize) -> Self {
        Self {
            out,
            limit,
            records_left: max_records,
            header: Header::control(Type::Ack, false),
            held_ack: None,
            last_ack_at: None,
            last: None,
        }
    }

    /// The bytes left, or none once no further record is allowed.
    pub fn room(&self) -> usize {
        let held = self
            .held_ack
            .map_or(0, |(_, number)| 2 + number.width.bytes());
        match self.records_left {
            0 => 0,
            _ => self.limit.saturating_sub(self.out.len() + held),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.last.is_none() && !self.header.ack
    }

    /// Adds an acknowledgement, before any record. The caller checks that there is room.
    pub fn ack(&mut self, lane: Lane, number: Number, bitmap: &[u8]) {
        if !std::mem::replace(&mut self.header.ack, true) && bitmap.is_empty() {
            self.held_ack = Some((lane, number));
            return;
        }
        if let Some((lane, number)) = self.held_ack.take() {
            self.write_full_ack(lane, number, &[]);
        }
        self.write_full_ack(lane, number, bitmap);
    }

    #[inline(never)]
    fn write_full_ack(&mut self, lane: Lane, number: Number, bitmap: &[u8]) {
        if let Some(at) = self.last_ack_at.replace(self.out.len()) {
            self.out[at] |= ack::MORE;
        }
        ack::write_full(self.out, lane, number, bitmap);
    }

    #[inline(always)]
    fn settle_header(&mut self, kind: &Kind) {
        self.header.priority = kind.priority;
        self.header.descriptor = kind.descriptor();
        match self.held_ack.take() {
            Some((lane, number)) if lane == self.header.implied_lane() => number.write(self.out),
            Some((lane, number)) => self.write_full_ack(lane, number, &[]),
            None => {}
        }
    }

    /// Adds a record, if it fits.
    #[inline(always)]
    pub fn record(&mut self, record: &Outgoing, payload: &[u8]) -> bool {
        let mark = match &self.last {
            None if record.fields_length() + payload.len() > self.room() => return false,
            None => {
                self.header.kind = Type::Data;
                self.settle_header(&record.kind);
                record.write_fields(self.out);
                None
            }
            Some(_) => match self.bundle(record, payload.len()) {
                None => return false,
                mark => mark,
            },
        };
        self.last = Some(Last {
            record: *record,
            payload_at: self.out.len(),
            mark,
        });
        self.out.extend_from_slice(payload);
        self.records_left = self.records_left.saturating_sub(1);
        true
    }

    /// Adds a last record, however long that makes the datagram.
    #[cold]
    pub fn overfill(&mut self, record: Outgoing, payload: &[u8]) -> bool {
        (self.limit, self.records_left) = (usize::MAX, 1);
        self.record(&record, payload)
    }

    /// The bytes written so far.
    pub fn length(&self) -> usize {
        self.out.len()
    }

    /// Gives the last record its length and starts the next. Returns the new record's mark.
    #[inline(always)]
    fn bundle(&mut self, record: &Outgoing, payload: usize) -> Option<(usize, u8)> {
        let last = self.last.as_ref()?;
        let same = record.follows(&last.record);
        let new_priority = record.kind.priority != last.record.kind.priority;
        let length = self.out.len() - last.payload_at;
        let long = length >= usize::from(LENGTHS - 1);
        let fields = if same {
            0
        } else {
            1 + usize::from(new_priority) + record.fields_length()
        };
        if 1 + 2 * usize::from(long) + fields + payload > self.room() {
            return None;
        }
        match last.mark {
            Some((at, more)) => self.out[at] += more,
            None => self.header.descriptor |= BUNDLED,
        }
        let follows = LENGTHS * if same { SAME_LAST } else { DESCRIBED };
        let at = last.payload_at;
        if long {
            let [high, low] = (length as u16).to_be_bytes();
            self.out
                .splice(at..at, [follows + (LENGTHS - 1), high, low]);
        } else {
            self.out.insert(at, follows + length as u8);
        }
        if same {
            return Some((at, LENGTHS * (SAME - SAME_LAST)));
        }
        let descriptor_at = self.out.len();
        self.out.push(record.kind.descriptor());
        if new_priority {
            self.out[descriptor_at] |= NEW_PRIORITY;
            self.out.push(record.kind.priority);
        }
        record.write_fields(self.out);
        Some((descriptor_at, BUNDLED))
    }

    /// Returns the header for what was written, or nothing if nothing was.
    #[inline]
    pub fn finish(&mut self) -> Option<Header> {
        if let Some((lane, _)) = self.held_ack {
            // With no message, the header is free to imply the acknowledged lane.
            let (lane, priority) = match lane {
                Lane::Unordered(priority) => (lane, priority),
                Lane::Ordered(0) => (lane, 0),
                _ => (Lane::Unreliable, 0),
            };
            self.settle_header(&lane.kind(Form::Raw, priority));
        }
        (!self.is_empty()).then_some(self.header)
    }
}
