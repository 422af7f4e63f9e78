//! What stands around the blocks of a member (RFC 1952).

use super::codes::{Fault, Result};

/// A header with no name and no time.
pub const PLAIN_HEADER: [u8; 10] = [0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 0xFF];
pub const TRAILER_BYTES: usize = 8;

const HAS_CHECKSUM: u8 = 2;
const HAS_EXTRA: u8 = 4;
const HAS_NAME: u8 = 8;
const HAS_COMMENT: u8 = 16;
const RESERVED: u8 = 0xE0;
/// No program writes a longer name or comment.
const MOST_NAME_BYTES: usize = 1 << 16;

/// What a member's last bytes say of its text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Trailer {
    pub checksum: u32,
    /// Modulo 2^32.
    pub length: u32,
}

impl Trailer {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let both = u64::from_le_bytes(*bytes.first_chunk().ok_or(Fault::Cut)?);
        Ok(Self { checksum: both as u32, length: (both >> 32) as u32 })
    }
}

/// The last bytes of a member.
pub fn trailer(checksum: u32, length: u64) -> [u8; TRAILER_BYTES] {
    (length << 32 | u64::from(checksum)).to_le_bytes()
}

/// The length of the header that some bytes start with.
pub fn header_length(bytes: &[u8]) -> Result<usize> {
    if bytes.iter().zip(&PLAIN_HEADER[..2]).any(|(byte, magic)| byte != magic) {
        return Err(Fault::Damaged("other bytes follow its end"));
    }
    let Some(([_, _, method, flags, ..], mut rest)) = bytes.split_first_chunk::<10>() else {
        return Err(Fault::Cut);
    };
    if *method != PLAIN_HEADER[2] || flags & RESERVED != 0 {
        return Err(Fault::Damaged("its header is damaged"));
    }
    let number =
        |bytes: &[u8]| bytes.first_chunk().copied().map(u16::from_le_bytes).ok_or(Fault::Cut);
    if flags & HAS_EXTRA != 0 {
        rest = rest.get(2 + usize::from(number(rest)?)..).ok_or(Fault::Cut)?;
    }
    for _ in 0..(flags & (HAS_NAME | HAS_COMMENT)).count_ones() {
        match rest.iter().take(MOST_NAME_BYTES).position(|&byte| byte == 0) {
            Some(end) => rest = &rest[end + 1..],
            None if rest.len() < MOST_NAME_BYTES => return Err(Fault::Cut),
            None => return Err(Fault::Damaged("its header is damaged")),
        }
    }
    let length = bytes.len() - rest.len();
    if flags & HAS_CHECKSUM == 0 {
        return Ok(length);
    }
    match number(rest)? == crc32fast::hash(&bytes[..length]) as u16 {
        true => Ok(length + 2),
        false => Err(Fault::Damaged("its header fails its checksum")),
    }
}
