//! Decodes flat columns of Parquet in the usual encodings, on the `cpu` or on the `gpu`. Both start from a
//! column's `chunk` and the `header` of each page. Both decline whatever is unusual or damaged, which the
//! `parquet` crate then reads or words.

mod chunk;
mod cpu;
mod deltas;
mod gpu;
mod header;
mod plain;
mod runs;
mod snappy;
mod unpack;

pub use chunk::{Chunk, Storage};
pub use cpu::{ColumnReader, PageList, column_reader};
pub use gpu::{MODULE, Paged, decode};

/// Takes a number that has seven bits in each byte, lowest first.
fn take_varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

/// Takes such a number that has its sign in its lowest bit.
fn take_zigzag(bytes: &mut &[u8]) -> Option<i64> {
    let zigzag = take_varint(bytes)?;
    Some((zigzag >> 1) as i64 ^ -(zigzag as i64 & 1))
}

/// Takes a little-endian number of at most four bytes.
fn take_number(bytes: &mut &[u8], count: usize) -> Option<u32> {
    let own = bytes.split_off(..count)?;
    Some(own.iter().rfold(0, |number, &byte| number << 8 | u32::from(byte)))
}
