//! The bytes of a header, and the streams of bits that are read from their end.

use std::io;

use super::corrupt;

/// Takes so many bytes off the front.
pub fn take<'a>(bytes: &mut &'a [u8], count: usize) -> io::Result<&'a [u8]> {
    bytes.split_off(..count).ok_or_else(corrupt)
}

/// The number in up to eight bytes, of which the first is the lowest.
pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// Takes a number of so many bytes off the front.
pub fn take_number(bytes: &mut &[u8], count: usize) -> io::Result<usize> {
    Ok(little_endian(take(bytes, count)?) as usize)
}

/// A stream that is read from its last bit to its first. Zeros lie before that.
pub struct Backward<'a> {
    bytes: &'a [u8],
    /// How many bits have yet to be read. It is negative after a read past the start.
    pub left: isize,
    /// The next bits, from the top.
    word: u64,
}

impl<'a> Backward<'a> {
    /// The highest set bit of its last byte marks where it starts.
    #[inline(always)]
    pub fn new(bytes: &'a [u8]) -> io::Result<Self> {
        let mark = bytes.last().and_then(|last| last.checked_ilog2()).ok_or_else(corrupt)?;
        let mut bits =
            Self { bytes, left: 8 * (bytes.len() as isize - 1) + mark as isize, word: 0 };
        bits.refill();
        Ok(bits)
    }

    /// Makes 57 bits ready.
    #[inline(always)]
    pub fn refill(&mut self) {
        let end = (self.left + 7) >> 3;
        let word = match self.bytes.get((end - 8) as usize..).and_then(<[u8]>::first_chunk) {
            Some(&bytes) => u64::from_le_bytes(bytes),
            None => first_bytes(self.bytes, end),
        };
        self.word = word << (8 * end - self.left);
    }

    /// The next bits, of which there is at least one.
    #[inline(always)]
    pub fn peek(&self, count: u32) -> usize {
        (self.word >> (64 - count)) as usize
    }

    #[inline(always)]
    pub fn skip(&mut self, count: u8) {
        self.word <<= count;
        self.left -= isize::from(count);
    }

    #[inline(always)]
    pub fn read(&mut self, count: u8) -> u32 {
        self.word = self.word.rotate_left(count.into());
        self.left -= isize::from(count);
        (self.word & ((1 << count) - 1)) as u32
    }
}

/// The fewer than eight bytes before `end`, at the top of a word.
#[cold]
fn first_bytes(bytes: &[u8], end: isize) -> u64 {
    if end <= 0 { 0 } else { little_endian(&bytes[..end as usize]) << (64 - 8 * end) }
}
