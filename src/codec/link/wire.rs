//! The three headers of a link, as bytes. Numbers are big-endian.

use super::offer::MAX_OFFERS;
use crate::codec::Direction;

/// A short header holds its number modulo this: the largest prime that leaves room for the tags.
pub(super) const MODULUS: u16 = 32_119;
/// A short ack holds its number modulo this. The bit above says that a bitmap follows.
pub(super) const ACK_MODULUS: u64 = 128;
const HAS_GAPS: u8 = 0x80;

const HELLO: u8 = 0xfb;
/// Its two low bits are flags.
const FULL: u8 = 0xfc;

pub(super) type Fingerprint = [u8; 8];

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
    pub(super) offers: Vec<Fingerprint>,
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
        let mut reader = Reader(datagram);
        let header = match *datagram.first()? {
            HELLO => Self::Hello(Hello::read(&mut reader)?),
            FULL.. => Self::Full(Full::read(&mut reader)?),
            _ => Self::Short(Short::read(&mut reader)?),
        };
        Some((header, reader.0))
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

    fn read(reader: &mut Reader) -> Option<Self> {
        let value = u16::from_be_bytes(reader.take()?);
        let ack = match value / MODULUS {
            0 => None,
            1 => {
                let [low] = reader.take()?;
                let [earlier] = if low & HAS_GAPS == 0 {
                    [u8::MAX]
                } else {
                    reader.take()?
                };
                let newest = (low & !HAS_GAPS).into();
                Some(Ack { newest, earlier })
            }
            _ => return None,
        };
        let residue = value % MODULUS;
        Some(Self { residue, ack })
    }
}

impl Full {
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        out.push(FULL | pack([self.has_packet, self.wants_full_ack]));
        out.extend(self.to.to_be_bytes());
        write_varint(self.number, out);
        write_varint(self.ack.newest, out);
        out.push(self.ack.earlier);
    }

    fn read(reader: &mut Reader) -> Option<Self> {
        let [has_packet, wants_full_ack] = unpack(reader.byte()?);
        Some(Self {
            has_packet,
            wants_full_ack,
            to: u32::from_be_bytes(reader.take()?),
            number: reader.varint()?,
            ack: Ack {
                newest: reader.varint()?,
                earlier: reader.byte()?,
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
        out.extend(
            [origin.send, origin.receive]
                .map(u16::to_be_bytes)
                .as_flattened(),
        );
        out.push(self.offers.len() as u8);
        out.extend(self.offers.as_flattened());
    }

    fn read(reader: &mut Reader) -> Option<Self> {
        let [_, flags] = reader.take()?;
        let [has_packet, is_up, continues, full_headers] = unpack(flags);
        let stages = [Stage::Call, Stage::Answer, Stage::Bound, Stage::Established];
        Some(Self {
            stage: *stages.get(usize::from(flags >> 4))?,
            has_packet,
            sends: if is_up {
                Direction::Up
            } else {
                Direction::Down
            },
            from: u32::from_be_bytes(reader.take()?),
            to: u32::from_be_bytes(reader.take()?),
            origin: Origin {
                send: u16::from_be_bytes(reader.take()?),
                receive: u16::from_be_bytes(reader.take()?),
                continues,
                full_headers,
            },
            offers: {
                let count = reader
                    .byte()
                    .filter(|&count| usize::from(count) <= MAX_OFFERS)?;
                (0..count).map(|_| reader.take()).collect::<Option<_>>()?
            },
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

/// LEB128.
fn write_varint(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (bytes, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*bytes)
    }

    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    /// At most 56 bits, so that no sum of numbers overflows.
    fn varint(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..56).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }
}
