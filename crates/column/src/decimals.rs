//! Parses a column of short decimals that all have the same number of places.
//!
//! Each fits two words, and the work on it has no branch, so the compiler does several at once.

use crate::Cells;
use crate::layout::DOUBTFUL_POINT;

/// Stands for a cell that the fast path does not read.
pub const UNPARSED: i64 = i64::MIN;

const ONES: u64 = 0x0101_0101_0101_0101;

/// Where the point is in a word whose top byte is the last digit.
#[derive(Clone, Copy, Default)]
struct Point {
    byte: u64,
    /// The mark in every byte, as it is once the digits are numbers.
    marks: u64,
    bytes_before: u64,
}

/// 1 if the word starts with a minus sign, and else 0.
#[inline(always)]
fn sign_of(word: u64) -> u64 {
    u64::from(word & 0xFF == u64::from(b'-'))
}

/// The value of a word's first 1 to 8 bytes, and bits that are set unless they are digits and the
/// point.
#[inline(always)]
fn read_word(word: u64, length: u64, point: Point) -> (u64, u64) {
    let aligned = (word ^ (u64::from(b'0') * ONES)) << (length.wrapping_mul(56) % 64);
    let digits = aligned & !(point.byte | point.bytes_before) | (aligned & point.bytes_before) << 8;
    let wrong = (digits.wrapping_add(0x76 * ONES) | digits) & (0x80 * ONES)
        | (aligned ^ point.marks) & point.byte;

    let value = read_four_digits(digits & 0xFFFF_FFFF) * 10_000 + read_four_digits(digits >> 32);
    (value, wrong)
}

/// The value of four digits, of which the lowest byte has the first. Each product has factors of 32 bits,
/// which vectors multiply in one step.
#[inline(always)]
fn read_four_digits(digits: u64) -> u64 {
    let pairs = (digits * (10 << 8 | 1)) >> 8 & 0x00FF_00FF;
    (pairs * (100 << 16 | 1)) >> 16 & 0xFFFF
}

/// Gives each cell's digits, if it has at most 16 bytes, exactly `places` places and at most a
/// minus sign besides. Says whether all cells did. `spare` is working memory.
#[inline(always)]
pub fn parse_short_decimals(
    cells: Cells<'_>,
    places: u32,
    values: &mut Vec<i64>,
    spare: &mut Vec<u64>,
) -> bool {
    let lengths = cells.lengths();
    values.resize(lengths.len(), 0);
    let point = match places {
        0 => Point::default(),
        1..8 if places != 3 || cells.notation().doubtful != DOUBTFUL_POINT => Point {
            marks: u64::from(cells.notation().point ^ u32::from(b'0')) * ONES,
            byte: 0xFF << (56 - 8 * places),
            bytes_before: (1 << (56 - 8 * places)) - 1,
        },
        _ => {
            values.fill(UNPARSED);
            return values.is_empty();
        }
    };
    for (value, window) in values.iter_mut().zip(cells.windows()) {
        *value = i64::from_le_bytes(window);
    }
    let mut unparsed = 0;
    let mut finish = |size: u64, sign: u64, good: bool| {
        unparsed |= u64::from(!good);
        if good { (size ^ sign.wrapping_neg()).wrapping_add(sign) as i64 } else { UNPARSED }
    };
    if lengths.iter().fold(0, |longest, &length| length.max(longest)) <= 8 {
        for (value, &length) in values.iter_mut().zip(lengths) {
            let word = *value as u64;
            let sign = sign_of(*value as u64);
            let body = u64::from(length).wrapping_sub(sign);
            let (size, wrong) = read_word(word >> (8 * sign), body, point);
            *value = finish(size, sign, (wrong == 0) & (body as i64 > 0));
        }
        return unparsed == 0;
    }

    spare.resize(lengths.len(), 0);
    for (last, window) in spare.iter_mut().zip(cells.last_windows()) {
        *last = u64::from_le_bytes(window);
    }
    let scale: u32 = if places == 0 { 100_000_000 } else { 10_000_000 };
    for ((value, &last), &length) in values.iter_mut().zip(&*spare).zip(lengths) {
        let first = *value as u64;
        let sign = sign_of(*value as u64);
        let body = i64::from(length) - sign as i64;
        let long = u64::from(body > 8).wrapping_neg();
        let in_last = sign & u64::from(length <= 8);
        let (low, low_wrong) = read_word(last >> (8 * in_last), body.min(8) as u64, point);
        let (high, high_wrong) = read_word(first >> (8 * sign), body as u64, Point::default());
        let size = (high & long & 0xFFFF_FFFF) * u64::from(scale) + low;
        let fits = (length <= 16) & (body > 0);
        *value = finish(size, sign, (low_wrong | high_wrong & long == 0) & fits);
    }
    unparsed == 0
}
