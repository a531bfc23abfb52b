//! Packets that go as they are, and are never committed.
//!
//! Since format 2 one in 17 needs no mark, so raw packets add a little under a byte on average. What they
//! save pays for the packets that the tables learn new traffic from.

use crate::codec::Error;
use crate::codec::mix::group::scramble;
use crate::codec::mix::profile::Profile;
use crate::codec::mix::range::RAW;
use crate::codec::mix::stream::write_raw;
use crate::codec::output::copy_raw;

/// The lowest first byte of a raw packet.
pub(super) fn reserved(profile: &Profile) -> u8 {
    if profile.is_format_1() { RAW } else { 0xF0 }
}

/// Makes any first byte as likely to need no mark as any other.
fn whitened(byte: u8, number: u64) -> u8 {
    byte ^ scramble(usize::from(number as u16)) as u8
}

pub(super) fn write(profile: &Profile, number: u64, packet: &[u8], out: &mut Vec<u8>) {
    match packet {
        [first, rest @ ..] if (reserved(profile)..RAW).contains(&whitened(*first, number)) => {
            write_raw(whitened(*first, number), rest, out);
        }
        _ => write_raw(RAW, packet, out),
    }
}

/// The packet's length, if `input` is raw.
pub(super) fn read(
    profile: &Profile,
    number: u64,
    input: &[u8],
    out: &mut [u8],
) -> Option<Result<usize, Error>> {
    match input {
        [RAW, packet @ ..] => Some(copy_raw(packet, out)),
        [first, ..] if *first >= reserved(profile) => {
            Some(copy_raw(input, out).inspect(|_| out[0] = whitened(*first, number)))
        }
        _ => None,
    }
}
