//! The outside of a model file: magic, version, length and checksum around a raw deflate stream.

// Every game carries this code, and a page downloads it, so these are the small libraries.
use crc::{CRC_32_ISO_HDLC, Crc};
use miniz_oxide::deflate::{CompressionLevel, compress_to_vec};
use miniz_oxide::inflate::decompress_to_vec_with_limit;

use super::ModelError;
use super::content::FORMAT_VERSION;
use crate::common::Cursor;

pub(super) const MAX_BYTES: usize = 32 << 20;
const MAGIC: &[u8; 8] = b"PGTPMODL";

fn checksum(body: &[u8]) -> u32 {
    static CRC_32: Crc<u32> = Crc::<u32>::new(&CRC_32_ISO_HDLC);
    CRC_32.checksum(body)
}

pub(super) fn seal(content: &[u8]) -> Vec<u8> {
    let body = compress_to_vec(content, CompressionLevel::DefaultLevel as u8);
    let fields = [FORMAT_VERSION, body.len() as u32, checksum(&body)].map(u32::to_le_bytes);
    [MAGIC, fields.as_flattened(), &body].concat()
}

/// The format version, and the content.
pub(super) fn open(file: &[u8]) -> Result<(u32, Vec<u8>), ModelError> {
    let cut = ModelError::Cut(file.len());
    let Some(mut rest) = file.strip_prefix(MAGIC).map(Cursor) else {
        return Err(if MAGIC.starts_with(file) {
            cut
        } else {
            ModelError::Foreign
        });
    };
    let mut field = || (rest.array().map(u32::from_le_bytes)).or(Err(cut.clone()));
    let version = field()?;
    match version {
        0 => return Err(ModelError::Corrupt("there is no format version 0")),
        1..=FORMAT_VERSION => {}
        newer => return Err(ModelError::Newer(newer)),
    }
    let (length, expected) = (field()? as usize, field()?);
    let rest = rest.0;
    let whole = checksum(rest) == expected;
    if rest.len() < length && !whole {
        return Err(cut);
    }
    if rest.len() != length {
        return Err(ModelError::Corrupt(
            "its length is not the one that it states",
        ));
    }
    if !whole {
        return Err(ModelError::Corrupt("its checksum does not match"));
    }
    let content = decompress_to_vec_with_limit(rest, MAX_BYTES)
        .map_err(|_| ModelError::Corrupt("it does not unpack"))?;
    Ok((version, content))
}
