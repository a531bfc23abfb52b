//! The two header bytes, and what they say of a message.
//!
//! ```text
//!  type (4)  R O F B | ACK  priority (3)  I L  form (2)
//! ```

use super::{Cursor, Malformed};

const RELIABLE: u8 = 0x80;
const ORDERED: u8 = 0x40;
const FRAGMENT: u8 = 0x20;
/// In a descriptor: another record follows this one.
pub(super) const BUNDLED: u8 = 0x10;
/// In a descriptor: a priority byte follows.
pub(super) const NEW_PRIORITY: u8 = 0x08;
const LANE: u8 = 0x04;
const FORM: u8 = 0x03;

const ACK: u8 = 0x80;
const ID: u8 = 0x08;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Open = 0,
    Data = 1,
    Keepalive = 2,
    /// Acknowledgements and no message.
    Ack = 3,
    /// A sleep schedule.
    Sleep = 4,
    /// A challenge to a new address, or with ACK its echo.
    Path = 5,
    /// Word of a connection that one end no longer has.
    Reset = 6,
    /// A piece of a datagram that is too long for the path.
    Segment = 7,
    /// Only tries a size.
    Padding = 8,
    Close = 15,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Header {
    pub kind: Type,
    pub ack: bool,
    /// A connection id follows.
    pub id: bool,
    pub priority: u8,
    /// R, O, F, B, L and the form, laid out as in a bundle.
    pub descriptor: u8,
}

impl Header {
    pub const LENGTH: usize = 2;

    /// The header of a datagram with no message. `answer` sets ACK.
    pub fn control(kind: Type, answer: bool) -> Self {
        Self {
            kind,
            ack: answer,
            id: false,
            priority: 0,
            descriptor: 0,
        }
    }

    #[inline]
    pub fn read(cursor: &mut Cursor) -> Result<Self, Malformed> {
        let [first, second] = cursor.array()?;
        let kind = match first >> 4 {
            0 => Type::Open,
            1 => Type::Data,
            2 => Type::Keepalive,
            3 => Type::Ack,
            4 => Type::Sleep,
            5 => Type::Path,
            6 => Type::Reset,
            7 => Type::Segment,
            8 => Type::Padding,
            15 => Type::Close,
            _ => return Err(Malformed("its type is reserved")),
        };
        let header = Self {
            kind,
            ack: second & ACK != 0,
            id: second & ID != 0,
            priority: second >> 4 & 7,
            descriptor: first << 4 | second & (LANE | FORM),
        };
        if !matches!(kind, Type::Data | Type::Ack) && header.priority | header.descriptor != 0 {
            return Err(Malformed("a control datagram has a message's flags"));
        }
        Ok(header)
    }

    pub fn bytes(self) -> [u8; 2] {
        let flags = (u8::from(self.ack) * ACK) | (u8::from(self.id) * ID);
        [
            (self.kind as u8) << 4 | self.descriptor >> 4,
            flags | self.priority << 4 | self.descriptor & (LANE | FORM),
        ]
    }

    /// The id in the datagram that has this header, if there is one.
    pub fn connection_id(&self, datagram: &[u8]) -> Option<[u8; 4]> {
        (datagram[Self::LENGTH..].first_chunk().copied()).filter(|_| self.id)
    }

    pub fn is_bundle(&self) -> bool {
        self.descriptor & BUNDLED != 0
    }

    /// Whether it is a datagram with one raw record on this lane, which names no channel, and nothing
    /// else.
    #[inline(always)]
    pub fn is_lone(&self, lane: Lane) -> bool {
        let descriptor = lane.kind(Form::Raw, self.priority).descriptor();
        self.kind == Type::Data && !self.ack && self.descriptor == descriptor
    }

    /// The lane that an acknowledgement is for when it names none.
    pub fn implied_lane(&self) -> Lane {
        match self.descriptor & (RELIABLE | ORDERED) {
            RELIABLE => Lane::Unordered(self.priority),
            flags if flags & RELIABLE != 0 => Lane::Ordered(0),
            _ => Lane::Unreliable,
        }
    }
}

/// A flow of records. Each reliable lane has its own sequence numbers and window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lane {
    Unreliable,
    /// Unreliable ordered, by channel.
    Sequenced(u8),
    /// Reliable ordered, by channel.
    Ordered(u8),
    /// Reliable unordered, by priority.
    Unordered(u8),
    /// The fragments of the longest unreliable messages, by priority.
    Oversize(u8),
    /// Unreliable, and the sender wants a receipt. 0 is unordered; otherwise the channel plus 1.
    Tracked(u8),
    /// The parts of unreliable records that do not fit a datagram.
    Parts,
}

impl Lane {
    #[inline(always)]
    pub fn kind(self, form: Form, priority: u8) -> Kind {
        Kind {
            lane: self,
            form,
            priority,
        }
    }

    #[inline]
    pub fn is_reliable(self) -> bool {
        matches!(
            self,
            Self::Ordered(_) | Self::Unordered(_) | Self::Oversize(_)
        )
    }

    /// The channel, if it is an ordered lane.
    #[inline]
    pub fn channel(self) -> Option<u8> {
        match self {
            Self::Sequenced(channel) | Self::Ordered(channel) => Some(channel),
            Self::Tracked(channel) => channel.checked_sub(1),
            _ => None,
        }
    }

    /// Whether each of its records has a message number.
    #[inline]
    pub fn is_numbered(self) -> bool {
        matches!(self, Self::Sequenced(_) | Self::Tracked(_))
    }

    /// The channel, if it takes a byte on the wire.
    pub(super) fn named_channel(self) -> Option<u8> {
        match self {
            Self::Sequenced(channel @ 1..)
            | Self::Ordered(channel @ 1..)
            | Self::Tracked(channel) => Some(channel),
            _ => None,
        }
    }
}

/// What a record's payload is. The values are F and the two form bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Form {
    Raw = 0,
    /// In `stream` mode on an ordered lane, otherwise in `datagram` mode.
    Compressed = 1,
    /// Compressed in `acked` mode.
    Acked = 2,
    /// Raw, and not to be recorded.
    Secret = 3,
    First = FRAGMENT,
    Middle = FRAGMENT | 1,
    Last = FRAGMENT | 2,
    /// Stands in for a record that expired.
    Skip = FRAGMENT | 3,
}

impl Form {
    /// Whether the payload is a whole message as the game sent it.
    #[inline]
    pub fn is_raw(self) -> bool {
        matches!(self, Self::Raw | Self::Secret)
    }

    /// Whether the payload is a whole message.
    pub fn is_whole(self) -> bool {
        self as u8 & FRAGMENT == 0
    }
}

/// All that two records must share for the second to cost one byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Kind {
    pub lane: Lane,
    pub form: Form,
    pub priority: u8,
}

impl Kind {
    /// Whether the record carries a message number.
    pub fn is_numbered(self) -> bool {
        self.form == Form::Acked || self.lane.is_numbered()
    }

    #[inline(always)]
    pub(super) fn descriptor(&self) -> u8 {
        let lane = match self.lane {
            Lane::Unreliable => 0,
            Lane::Sequenced(0) => ORDERED,
            Lane::Sequenced(_) => ORDERED | LANE,
            Lane::Ordered(0) => RELIABLE | ORDERED,
            Lane::Ordered(_) => RELIABLE | ORDERED | LANE,
            Lane::Unordered(_) => RELIABLE,
            Lane::Oversize(_) => RELIABLE | LANE,
            Lane::Tracked(_) | Lane::Parts => LANE,
        };
        lane | self.form as u8
    }

    /// Reads the channel byte, if the descriptor calls for one.
    #[inline(always)]
    pub(super) fn read(
        descriptor: u8,
        priority: u8,
        cursor: &mut Cursor,
    ) -> Result<Self, Malformed> {
        use Form::{Acked, Compressed, First, Last, Middle, Raw, Secret, Skip};
        let flag = |bit| descriptor & bit != 0;
        let forms = [
            [Raw, Compressed, Acked, Secret],
            [First, Middle, Last, Skip],
        ];
        let form = forms[usize::from(flag(FRAGMENT))][usize::from(descriptor & FORM)];
        let channel = if flag(ORDERED) && flag(LANE) {
            cursor.byte()?
        } else {
            0
        };
        let lane = match (flag(RELIABLE), flag(ORDERED), flag(LANE)) {
            (false, false, false) if form.is_whole() => Lane::Unreliable,
            (false, true, _) if form.is_whole() => Lane::Sequenced(channel),
            (false, false, true) if form.is_whole() => Lane::Tracked(cursor.byte()?),
            (false, false, true) if form == First => Lane::Parts,
            (true, true, _) if form != Acked => Lane::Ordered(channel),
            (true, false, false) => Lane::Unordered(priority),
            (true, false, true) if !form.is_whole() => Lane::Oversize(priority),
            _ => return Err(Malformed("a record has a reserved set of flags")),
        };
        Ok(lane.kind(form, priority))
    }
}
