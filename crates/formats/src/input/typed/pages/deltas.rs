//! Reads integers in the encoding that the format calls DELTA_BINARY_PACKED.
//!
//! DuckDB works out the differences of 32-bit integers in 64 bits, which the `parquet` crate refuses. Sums that
//! wrap round end in the same low bits either way, so any width up to 64 is read.

use super::{take_varint, take_zigzag};

/// A page of more numbers is left to the crate, which needs no memory for them all.
const MOST_NUMBERS: usize = 1 << 24;

/// The 64 bits that start at one. Those past the end are zeros.
#[inline(always)]
fn bits_from(packed: &[u8], bit: usize) -> u64 {
    let rest = &packed[bit / 8..];
    let window = match rest.first_chunk() {
        Some(window) => u128::from_le_bytes(*window),
        None => rest.iter().rfold(0, |window, &byte| window << 8 | u128::from(byte)),
    };
    (window >> (bit % 8)) as u64
}

/// The numbers of a page of so many rows, each cut to a `T`, unless it is damaged.
pub fn decode<T>(mut bytes: &[u8], rows: usize, cut: impl Fn(u64) -> T) -> Option<Vec<T>> {
    let mut take_size = || Some(u32::try_from(take_varint(&mut bytes)?).ok()? as usize);
    let block_size = take_size()?;
    let miniblocks = take_size()?;
    let count = take_size()?;
    let size = block_size.checked_div(miniblocks)?;
    let is_sound = block_size.is_multiple_of(128) && block_size.is_multiple_of(32 * miniblocks);
    if !is_sound || size == 0 || count > rows.min(MOST_NUMBERS) {
        return None;
    }

    let mut last = take_zigzag(&mut bytes)? as u64;
    let mut numbers = Vec::with_capacity(count);
    numbers.extend((count > 0).then(|| cut(last)));
    while numbers.len() < count {
        let least = take_zigzag(&mut bytes)? as u64;
        let widths = bytes.split_off(..miniblocks)?;
        // The miniblocks after the last number have a width of any value, and no bytes.
        for &width in widths.iter().take((count - numbers.len()).div_ceil(size)) {
            let width = usize::from(width);
            if width > 64 {
                return None;
            }
            let packed = bytes;
            bytes = bytes.get(size / 8 * width..)?;
            let mask = ((1u128 << width) - 1) as u64;
            numbers.extend((0..size.min(count - numbers.len())).map(|at| {
                last = last.wrapping_add(least).wrapping_add(bits_from(packed, at * width) & mask);
                cut(last)
            }));
        }
    }
    Some(numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn differences_of_32_bit_integers_may_have_33_bits() {
        // Blocks of 128 in 4 miniblocks, and 3 numbers. The first is 2^31 - 1.
        let mut bytes = vec![0x80, 1, 4, 3, 0xFE, 0xFF, 0xFF, 0xFF, 0x0F];
        // The least difference is 1 - 2^32, and the second lies 2^33 - 2 above that.
        bytes.extend([0xFD, 0xFF, 0xFF, 0xFF, 0x1F, 33, 0, 0, 0]);
        let end = bytes.len() + 4 * 33;
        bytes.extend((((1u128 << 33) - 2) << 33).to_le_bytes());
        bytes.resize(end, 0);
        let read = |bytes| decode(bytes, 3, |number| number as i32);
        assert_eq!(read(&bytes), Some(vec![i32::MAX, i32::MIN, i32::MAX]));
        assert_eq!(read(&bytes[..end - 1]), None);
    }
}
