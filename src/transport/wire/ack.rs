//! Acknowledgements. The commonest is a bare number: one lane, implied by the header, and no gaps.

use super::{Cursor, Lane, Malformed, Number, Truncated};
use crate::common::put_sized;

/// Starts a full acknowledgement. No number starts with this byte or a higher one.
const FULL: u8 = 0xfc;
/// Another acknowledgement follows.
pub(super) const MORE: u8 = 1;
const BITMAP: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ack<'a> {
    /// A reliable lane, `Parts` for one long record, or `Unreliable` for message numbers.
    pub lane: Lane,
    pub number: Truncated,
    pub bitmap: &'a [u8],
}

impl<'a> Ack<'a> {
    /// The most that one takes, besides its bitmap.
    pub const OVERHEAD: usize = 9;

    /// Reads one, and says whether another follows.
    pub(super) fn read(cursor: &mut Cursor<'a>, implied: Lane) -> Result<(Self, bool), Malformed> {
        let (flags, lane) = match cursor.0.first() {
            Some(FULL..) => (cursor.byte()?, read_lane(cursor.byte()?)?),
            _ => (0, implied),
        };
        let number = Truncated::read(cursor)?;
        let bitmap = match flags & BITMAP {
            0 => &[],
            _ => cursor.sized()?,
        };
        let ack = Self {
            lane,
            number,
            bitmap,
        };
        Ok((ack, flags & MORE != 0))
    }

    /// The bitmap's bit at this position, if it is that long.
    pub fn bit(&self, position: u64) -> Option<bool> {
        let byte = self.bitmap.get(usize::try_from(position / 8).ok()?)?;
        Some(byte >> (position % 8) & 1 == 1)
    }

    /// The positions of the bitmap's ones, lowest bit of the first byte first.
    pub fn ones(&self) -> impl DoubleEndedIterator<Item = u64> + use<'a> {
        let bitmap = self.bitmap;
        (0..bitmap.len() * 8)
            .filter(|bit| bitmap[bit / 8] >> (bit % 8) & 1 == 1)
            .map(|bit| bit as u64)
    }
}

fn read_lane(byte: u8) -> Result<Lane, Malformed> {
    Ok(match byte {
        0 => Lane::Unreliable,
        1 => Lane::Parts,
        0x40..0x48 => Lane::Unordered(byte & 7),
        0x48..0x50 => Lane::Oversize(byte & 7),
        0x80..0xc0 => Lane::Ordered(byte & 0x3f),
        _ => return Err(Malformed("an acknowledgement names a reserved lane")),
    })
}

pub(super) fn write_full(out: &mut Vec<u8>, lane: Lane, number: Number, bitmap: &[u8]) {
    let lane = match lane {
        Lane::Unreliable | Lane::Sequenced(_) | Lane::Tracked(_) => 0,
        Lane::Parts => 1,
        Lane::Unordered(priority) => 0x40 | priority,
        Lane::Oversize(priority) => 0x48 | priority,
        Lane::Ordered(channel) => 0x80 | channel,
    };
    out.extend_from_slice(&[FULL | (BITMAP * u8::from(!bitmap.is_empty())), lane]);
    number.write(out);
    if !bitmap.is_empty() {
        put_sized(out, bitmap);
    }
}
