//! The first stage: four equal bytes are followed by a count of how many more there are.
//!
//! The encoder cuts each run, from its start, into pieces of at most 255 bytes. Its twin is
//! `kernels/bzip2_runs.cu`.

use crate::fault::require;
use crate::{Fault, layout};

pub const SPELLED: usize = layout::SPELLED as usize;
pub const LONGEST_PIECE: usize = layout::LONGEST_PIECE as usize;

fn word(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(bytes[at..at + 8].try_into().expect("eight bytes"))
}

/// Where the first four equal bytes start.
#[inline]
fn find_run(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    let mut at = 0;
    while let Some(near) = bytes.get(at..at + 11) {
        let first = word(near, 0);
        let unlike = (first ^ word(near, 1)) | (first ^ word(near, 2)) | (first ^ word(near, 3));
        let zeros = unlike.wrapping_sub(ONES) & !unlike & ONES << 7;
        if zeros != 0 {
            return Some(at + zeros.trailing_zeros() as usize / 8);
        }
        at += 8;
    }
    let is_run = |four: &[u8]| four == [four[0]; SPELLED];
    bytes[at..].windows(SPELLED).position(is_run).map(|found| at + found)
}

/// How many bytes at the start equal `byte`.
#[inline]
pub fn count_leading(bytes: &[u8], byte: u8) -> usize {
    let at = 8 * bytes.as_chunks().0.iter().take_while(|&&eight| eight == [byte; 8]).count();
    at + bytes[at..].iter().take_while(|&&other| other == byte).count()
}

/// How many bytes a piece of this length is packed to.
#[inline]
pub fn packed_size(length: usize) -> usize {
    if length < SPELLED { length } else { SPELLED + 1 }
}

/// The most bytes that this many packed ones can stand for, wherever they start.
pub fn most_unpacked(packed: usize) -> usize {
    (packed / (SPELLED + 1) + 1) * (SPELLED + 255)
}

#[inline]
fn put_piece(byte: u8, length: usize, out: &mut Vec<u8>) {
    let end = out.len() + packed_size(length);
    out.extend_from_slice(&[byte, byte, byte, byte, length.wrapping_sub(SPELLED) as u8]);
    out.truncate(end);
}

/// Packs the bytes of all parts.
pub fn pack<'a>(parts: impl Iterator<Item = &'a [u8]>, out: &mut Vec<u8>) {
    // The last piece, which may yet grow.
    let mut byte = 0;
    let mut length = 0;
    for mut rest in parts {
        loop {
            let more = count_leading(&rest[..rest.len().min(LONGEST_PIECE - length)], byte);
            length += more;
            rest = &rest[more..];
            let Some(&last) = rest.last() else { break };
            put_piece(byte, length, out);
            let last_piece = || rest.iter().rposition(|&byte| byte != last).map_or(0, |at| at + 1);
            let plain = find_run(rest).unwrap_or_else(last_piece);
            out.extend_from_slice(&rest[..plain]);
            byte = rest[plain];
            length = 1;
            rest = &rest[plain + 1..];
        }
    }
    put_piece(byte, length, out);
}

/// Unpacks from the front of `packed` until `out` has about `most` bytes, and gives how many it
/// used. A block can grow 52 times, so it is unpacked in slices.
pub fn unpack(packed: &[u8], out: &mut Vec<u8>, most: usize) -> Result<usize, Fault> {
    let mut rest = packed;
    while out.len() < most {
        let Some(start) = find_run(rest) else {
            out.extend_from_slice(rest);
            return Ok(packed.len());
        };
        let end = start + SPELLED;
        require(end < rest.len(), "a run lacks its length")?;
        out.extend_from_slice(&rest[..end]);
        out.resize(out.len() + usize::from(rest[end]), rest[start]);
        rest = &rest[end + 1..];
    }
    Ok(packed.len() - rest.len())
}
