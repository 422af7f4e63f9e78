//! Parses a column of short decimals that all have the same number of places.
//!
//! Each fits one word, and the work on it has no branch, so the compiler does several at once.

use super::Cells;

/// Stands for a cell that the fast path does not read.
pub const UNPARSED: i64 = i64::MIN;

const ONES: u64 = 0x0101_0101_0101_0101;

/// Gives each cell's digits, if it has at most 8 bytes, exactly `places` places and at most a
/// minus sign besides. Says whether all cells did.
#[inline(always)]
pub fn parse_short_decimals(cells: Cells<'_>, places: u32, values: &mut Vec<i64>) -> bool {
    values.clear();
    if places > 7 {
        values.resize(cells.lengths().len(), UNPARSED);
        return values.is_empty();
    }
    values.extend(cells.windows().map(i64::from_le_bytes));

    // With the last digit in the top byte, the point's byte is fixed.
    let point_shift = 8 * (7 - places);
    let (point_mask, whole_mask) = match places {
        0 => (0, 0),
        _ => (0xFF << point_shift, (1 << point_shift) - 1),
    };
    let point = (u64::from(b'.' ^ b'0') * ONES) & point_mask;
    let mut unparsed = 0;
    for (value, &length) in values.iter_mut().zip(cells.lengths()) {
        let (word, length) = (*value as u64, u64::from(length));
        let negative = word & 0xFF == u64::from(b'-');
        let sign = if negative { u64::MAX } else { 0 };
        let unsigned = (word ^ (u64::from(b'0') * ONES)) & !(sign & 0xFF);
        let aligned = unsigned << (64u64.wrapping_sub(8 * length) % 64);
        let digits = aligned & !(point_mask | whole_mask) | (aligned & whole_mask) << 8;
        let wrong = (digits.wrapping_add(0x76 * ONES) | digits) & (0x80 * ONES)
            | (aligned & point_mask ^ point);
        let good = (wrong == 0) & (length as i64 <= 8) & (length.wrapping_add(sign) as i64 > 0);

        let pairs = digits.wrapping_mul(10).wrapping_add(digits >> 8) & 0x00FF_00FF_00FF_00FF;
        let (even, odd) = (pairs & 0x0000_00FF_0000_00FF, pairs >> 16 & 0x0000_00FF_0000_00FF);
        let fours = (even << 6) + (even << 5) + (even << 2) + odd;
        let size = (fours & 0xFFFF_FFFF) * 10_000 + (fours >> 32);
        *value = if good { (size ^ sign).wrapping_sub(sign) as i64 } else { UNPARSED };
        unparsed |= u64::from(!good);
    }
    unparsed == 0
}
