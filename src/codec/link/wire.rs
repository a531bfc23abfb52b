//! The three headers of a link, as bytes. Numbers are big-endian.

use crate::codec::Direction;
use crate::common::{Cursor, Malformed, put_varint};

/// A short header holds its number modulo this: the largest prime that leaves room for the tags.
pub(super) const MODULUS: u16 = 32_119;
/// A short ack holds its number modulo this. The bit above says that a bitmap follows.
pub(super) const ACK_MODULUS: u64 = 128;
const HAS_GAPS: u8 = 0x80;

const HELLO: u8 = 0xfb;
/// Its two low bits are flags.
const FULL: u8 = 0xfc;
const RESERVED: Malformed = Malformed("a field has a reserved value");

/// The most offers in a hello, the fallback included.
pub(super) const MAX_OFFERS: usize = 16;

/// The start of a fingerprint for each direction, down first.
pub(super) type OfferId = [[u8; 4]; 2];

pub(super) enum Header {
    Short(Short),
    Full(Full),
    Hello(Hello),
}

pub(super) struct Short {
    pub(super) residue: u16,
    /// As read, it has only the low bits of its number.
    pub(super) ack: Option<Ack>,
}

pub(super) struct Full {
    pub(super) has_packet: bool,
    pub(super) wants_full_ack: bool,
    pub(super) to: u32,
    /// Without a packet, the number that the next one will have.
    pub(super) number: u64,
    pub(super) ack: Ack,
}

pub(super) struct Hello {
    pub(super) stage: Stage,
    pub(super) has_packet: bool,
    pub(super) sends: Direction,
    pub(super) from: u32,
    pub(super) to: u32,
    pub(super) origin: Origin,
    pub(super) offers: Vec<OfferId>,
}

/// How far the sender of a hello has got.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    /// It knows of no peer.
    Call,
    /// It has heard `to`, which may be long gone.
    Answer,
    /// It has tied `from` to `to` for good.
    Bound,
    /// It knows that the peer has done so too.
    Established,
}

/// How short headers count in a session.
#[derive(Clone, Copy, Default)]
pub(super) struct Origin {
    /// What is added to the numbers of packets sent.
    pub(super) send: u16,
    /// And of packets received.
    pub(super) receive: u16,
    /// The two follow on from an earlier session, and are not just random.
    pub(super) continues: bool,
    /// No short headers are sent or accepted.
    pub(super) full_headers: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Ack {
    pub(super) newest: u64,
    /// The eight numbers before it, nearest in the lowest bit.
    pub(super) earlier: u8,
}

impl Ack {
    /// The acknowledged numbers, rising.
    pub(super) fn numbers(self) -> impl Iterator<Item = u64> {
        let held = u16::from(self.earlier) << 1 | 1;
        let ages = (0..=8).rev().filter(move |age| held >> age & 1 == 1);
        ages.filter_map(move |age| self.newest.checked_sub(age))
    }
}

impl Header {
    /// Splits a datagram into its header and the rest.
    pub(super) fn read(datagram: &[u8]) -> Option<(Self, &[u8])> {
        let mut cursor = Cursor(datagram);
        let header = match *datagram.first()? {
            HELLO => Self::Hello(Hello::read(&mut cursor).ok()?),
            FULL.. => Self::Full(Full::read(&mut cursor).ok()?),
            _ => Self::Short(Short::read(&mut cursor).ok()?),
        };
        Some((header, cursor.0))
    }
}

impl Short {
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        out.extend((self.residue + MODULUS * u16::from(self.ack.is_some())).to_be_bytes());
        if let Some(ack) = self.ack {
            let low = (ack.newest % ACK_MODULUS) as u8;
            match ack.earlier {
                u8::MAX => out.push(low),
                earlier => out.extend([low | HAS_GAPS, earlier]),
            }
        }
    }

    fn read(cursor: &mut Cursor) -> Result<Self, Malformed> {
        let value = cursor.u16()?;
        let ack = match value / MODULUS {
            0 => None,
            1 => {
                let [low] = cursor.array()?;
                let earlier = match low & HAS_GAPS {
                    0 => u8::MAX,
                    _ => cursor.byte()?,
                };
                let newest = (low & !HAS_GAPS).into();
                Some(Ack { newest, earlier })
            }
            _ => return Err(RESERVED),
        };
        let residue = value % MODULUS;
        Ok(Self { residue, ack })
    }
}

impl Full {
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        out.push(FULL | pack([self.has_packet, self.wants_full_ack]));
        out.extend(self.to.to_be_bytes());
        put_varint(out, self.number);
        put_varint(out, self.ack.newest);
        out.push(self.ack.earlier);
    }

    fn read(cursor: &mut Cursor) -> Result<Self, Malformed> {
        let [has_packet, wants_full_ack] = unpack(cursor.byte()?);
        Ok(Self {
            has_packet,
            wants_full_ack,
            to: cursor.u32()?,
            number: cursor.varint()?,
            ack: Ack {
                newest: cursor.varint()?,
                earlier: cursor.byte()?,
            },
        })
    }
}

impl Hello {
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        let (origin, is_up) = (self.origin, self.sends == Direction::Up);
        let flags = pack([
            self.has_packet,
            is_up,
            origin.continues,
            origin.full_headers,
        ]);
        out.extend([HELLO, (self.stage as u8) << 4 | flags]);
        out.extend([self.from, self.to].map(u32::to_be_bytes).as_flattened());
        out.extend(origin.send.to_be_bytes());
        out.extend(origin.receive.to_be_bytes());
        out.push(self.offers.len() as u8);
        out.extend(self.offers.as_flattened().as_flattened());
    }

    fn read(cursor: &mut Cursor) -> Result<Self, Malformed> {
        let [_, flags] = cursor.array()?;
        let [has_packet, is_up, continues, full_headers] = unpack(flags);
        let stages = [Stage::Call, Stage::Answer, Stage::Bound, Stage::Established];
        Ok(Self {
            stage: *stages.get(usize::from(flags >> 4)).ok_or(RESERVED)?,
            has_packet,
            sends: Direction::ALL[usize::from(is_up)],
            from: cursor.u32()?,
            to: cursor.u32()?,
            origin: Origin {
                send: cursor.u16()?,
                receive: cursor.u16()?,
                continues,
                full_headers,
            },
            offers: match usize::from(cursor.byte()?) {
                count @ ..=MAX_OFFERS => (0..count)
                    .map(|_| Ok([cursor.array()?, cursor.array()?]))
                    .collect(),
                _ => Err(RESERVED),
            }?,
        })
    }
}

/// The first flag is the lowest bit.
fn pack<const N: usize>(flags: [bool; N]) -> u8 {
    flags
        .iter()
        .rfold(0, |bits, &flag| bits << 1 | u8::from(flag))
}

fn unpack<const N: usize>(bits: u8) -> [bool; N] {
    std::array::from_fn(|index| bits >> index & 1 == 1)
}
