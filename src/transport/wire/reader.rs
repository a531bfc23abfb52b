//! Reads the body of a DATA or ACK datagram: acknowledgements, then records.

use super::header::{BUNDLED, NEW_PRIORITY};
use super::writer::{DESCRIBED, LENGTHS, SAME, SAME_LAST};
use super::{Ack, Cursor, Form, Header, Kind, Lane, Malformed, Truncated, Type};

/// A message, a fragment or a skip, as it arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Record<'a> {
    pub kind: Kind,
    /// How many records ago the numbers were given. Each record since has added one to both.
    pub position: u64,
    /// Meaningful on a reliable lane.
    pub sequence: Truncated,
    /// Meaningful if the kind is numbered.
    pub number: Truncated,
    pub payload: &'a [u8],
}

enum Next {
    Described(u8),
    Same { bundled: bool },
    End,
}

pub(crate) struct Reader<'a> {
    cursor: Cursor<'a>,
    /// The implied lane, while acknowledgements remain.
    acks: Option<Lane>,
    next: Next,
    record: Record<'a>,
}

impl<'a> Record<'a> {
    #[inline(always)]
    fn raw(lane: Lane, priority: u8, sequence: Truncated, payload: &'a [u8]) -> Self {
        Self {
            kind: lane.kind(Form::Raw, priority),
            position: 0,
            sequence,
            number: Truncated::default(),
            payload,
        }
    }

    /// The record of a body whose header [is lone](Header::is_lone) on this lane.
    #[inline(always)]
    pub fn lone(lane: Lane, priority: u8, body: &'a [u8]) -> Result<Self, Malformed> {
        let mut cursor = Cursor(body);
        let sequence = match lane.is_reliable() {
            true => Truncated::read(&mut cursor)?,
            false => Truncated::default(),
        };
        Ok(Self::raw(lane, priority, sequence, cursor.0))
    }
}

impl<'a> Reader<'a> {
    #[inline(always)]
    pub fn new(header: &Header, body: &'a [u8]) -> Self {
        Self {
            cursor: Cursor(body),
            acks: header.ack.then(|| header.implied_lane()),
            next: match header.kind {
                Type::Data => Next::Described(header.descriptor),
                _ => Next::End,
            },
            record: Record::raw(Lane::Unreliable, header.priority, Truncated::default(), &[]),
        }
    }

    /// The next acknowledgement. Read them all before any record.
    #[inline]
    pub fn ack(&mut self) -> Result<Option<Ack<'a>>, Malformed> {
        let Some(implied) = self.acks else {
            return Ok(None);
        };
        let (ack, more) = Ack::read(&mut self.cursor, implied)?;
        self.acks = more.then_some(implied);
        Ok(Some(ack))
    }

    #[inline(always)]
    pub fn record(&mut self) -> Result<Option<&Record<'a>>, Malformed> {
        let bundled = match self.next {
            Next::End => return Ok(None),
            Next::Same { bundled } => {
                self.record.position += 1;
                bundled
            }
            Next::Described(descriptor) => {
                self.read_fields(descriptor)?;
                descriptor & BUNDLED != 0
            }
        };
        if bundled {
            self.read_bundled_payload()?;
        } else {
            self.record.payload = self.cursor.rest();
            self.next = Next::End;
        }
        Ok(Some(&self.record))
    }

    #[inline(always)]
    fn read_fields(&mut self, descriptor: u8) -> Result<(), Malformed> {
        let (cursor, record) = (&mut self.cursor, &mut self.record);
        let priority = match descriptor & NEW_PRIORITY {
            0 => record.kind.priority,
            _ => cursor.byte()?,
        };
        if priority > 7 {
            return Err(Malformed("a priority is above 7"));
        }
        record.kind = Kind::read(descriptor, priority, cursor)?;
        record.position = 0;
        if record.kind.lane.is_reliable() {
            record.sequence = Truncated::read(cursor)?;
        }
        if record.kind.is_numbered() {
            record.number = Truncated::read(cursor)?;
        }
        Ok(())
    }

    #[inline]
    fn read_bundled_payload(&mut self) -> Result<(), Malformed> {
        let prefix = self.cursor.byte()?;
        let mut length = usize::from(prefix % LENGTHS);
        if prefix % LENGTHS == LENGTHS - 1 {
            length = self.cursor.u16()?.into();
        }
        self.record.payload = self.cursor.take(length)?;
        self.next = match prefix / LENGTHS {
            SAME_LAST => Next::Same { bundled: false },
            SAME => Next::Same { bundled: true },
            DESCRIBED => Next::Described(self.cursor.byte()?),
            _ => return Err(Malformed("a length starts with a reserved byte")),
        };
        Ok(())
    }
}
