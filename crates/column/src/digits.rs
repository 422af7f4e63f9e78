//! Prints a column of integers without a branch on their lengths. They are the commonest keys of groups, which
//! are kept as texts.

use crate::Text;

/// A word holds the digits of any number below this.
const WORD_LIMIT: u64 = 100_000_000;
const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
/// The room of any integer of 64 bits, with its sign.
const LONG_BYTES: usize = 24;

/// Each number below this has its text in [`SMALL_TEXTS`].
const SMALL_LIMIT: usize = 10_000;
/// The four digits of each of those, and the padding of a text.
static SMALL_TEXTS: [u8; 4 * SMALL_LIMIT + Text::PADDING] = {
    let mut texts = [0; 4 * SMALL_LIMIT + Text::PADDING];
    let mut at = 0;
    while at < 4 * SMALL_LIMIT {
        texts[at] = b'0' + (at / 4 / [1000, 100, 10, 1][at % 4] % 10) as u8;
        at += 1;
    }
    texts
};

/// The eight digits of a number below [`WORD_LIMIT`], with the first in the lowest byte. Each step halves
/// all parts at once, and its factor stands for a division.
#[inline(always)]
fn digits_of(number: u32) -> u64 {
    let fours = u64::from(number / 10_000) | u64::from(number % 10_000) << 32;
    let hundreds = (fours * 10_486) >> 20 & 0x0000_007F_0000_007F;
    let twos = hundreds | (fours - 100 * hundreds) << 16;
    let tens = (twos * 103) >> 10 & 0x000F_000F_000F_000F;
    tens | (twos - 10 * tens) << 8
}

/// How many digits a number has, if those are at most `most`. Vectors can compare, but cannot count bits.
#[inline(always)]
fn length_of(number: u32, most: u32) -> u32 {
    1 + (1..most).map(|places| u32::from(number >= 10u32.pow(places))).sum::<u32>()
}

/// Finds the start and the length of each integer in some text, which may be written to `room`.
#[inline(always)]
pub(crate) fn print_integers<'a>(
    integers: &[i64],
    starts: &mut [u32],
    lengths: &mut [u32],
    room: &'a mut Vec<u8>,
) -> Text<'a> {
    // A negative one counts as great.
    let greatest = integers.iter().fold(0, |greatest, &integer| greatest.max(integer as u64));
    let cells = starts.iter_mut().zip(lengths.iter_mut()).zip(integers);
    if greatest < SMALL_LIMIT as u64 {
        for ((start, length), &integer) in cells {
            *length = length_of(integer as u32, 4);
            *start = 4 * (integer as u32 + 1) - *length;
        }
        return Text::new(&SMALL_TEXTS, 4 * SMALL_LIMIT);
    }
    if greatest < WORD_LIMIT {
        for (row, ((start, length), &integer)) in cells.enumerate() {
            *length = length_of(integer as u32, 8);
            *start = 8 * (row as u32 + 1) - *length;
        }
        room.resize(8 * integers.len(), 0);
        for (word, &integer) in room.as_chunks_mut::<8>().0.iter_mut().zip(integers) {
            *word = (digits_of(integer as u32) | ZEROS).to_le_bytes();
        }
        return Text::pad(room);
    }
    room.resize(LONG_BYTES * integers.len(), 0);
    let rooms = (0..).zip(room.as_chunks_mut().0);
    for (((start, length), &integer), (row, own_room)) in cells.zip(rooms) {
        let first = print_long(integer, own_room);
        *start = LONG_BYTES as u32 * row + first;
        *length = LONG_BYTES as u32 - first;
    }
    Text::pad(room)
}

/// Prints any integer at the end of its room, and gives its first byte there.
#[inline(always)]
fn print_long(integer: i64, room: &mut [u8; LONG_BYTES]) -> u32 {
    let size = integer.unsigned_abs();
    let parts = [size / WORD_LIMIT / WORD_LIMIT, size / WORD_LIMIT % WORD_LIMIT, size % WORD_LIMIT];
    for (word, part) in room.as_chunks_mut::<8>().0.iter_mut().zip(parts) {
        *word = (digits_of(part as u32) | ZEROS).to_le_bytes();
    }
    let first_digit = LONG_BYTES as u32 - 1 - (size | 1).ilog10();
    room[first_digit as usize - 1] = b'-';
    first_digit - u32::from(integer < 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(integers: &[i64]) {
        let mut starts = vec![0; integers.len()];
        let mut lengths = starts.clone();
        let mut bytes = Vec::new();
        let text = print_integers(integers, &mut starts, &mut lengths, &mut bytes);
        for (row, integer) in integers.iter().enumerate() {
            let printed = &text.bytes()[starts[row] as usize..][..lengths[row] as usize];
            assert_eq!(printed, integer.to_string().as_bytes());
        }
    }

    #[test]
    fn integers_of_every_length_print_as_usual() {
        check(&Vec::from_iter(0..10_000));
        check(&Vec::from_iter(0..20_000));
        check(&Vec::from_iter((0..100_000_000).step_by(9_973)));
        check(&[i64::MIN, i64::MAX, 0]);
        for power in (0..=18).map(|places| 10i64.pow(places)) {
            check(&[power - 1]);
            check(&[power, power + 1]);
            check(&[-power, 1 - power, power / 3]);
        }
    }
}
