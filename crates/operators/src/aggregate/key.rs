//! Keys as words, as `kernels/aggregate/layout.h` describes them. `kernels/aggregate/keys.cuh` must agree.
//!
//! Two keys of UTF-8 cells have the same words only if they are equal, and any other key has too
//! many closing bytes to equal one of those. So a key is checked only when it is new.
//!
//! A cell of no bytes is missing. An empty text, which only the CPU meets, is [`EMPTY_TEXT`].

use column::{Cell, Cells, Number};

use crate::aggregate::layout::{CELL_CLOSE, LONG_KEY, OFFSET_MASK};

/// An entry's two words of key.
pub type Inline = [u64; 2];

/// What no row's key is: that of the entry that empty index slots lead to.
pub const SCRAP: Inline = [0, 0xFD << 56];
/// What no entry's key is. It stands for a key that the fast path does not build.
pub const UNBUILT: Inline = [1, 0xFD << 56];

/// The one word of an empty text. It has no closing byte, so no cell's bytes can imitate it.
pub const EMPTY_TEXT: u64 = 0xFE;

/// For each length of a cell, the bits to keep of the 16 bytes at its start and the bits to set.
const SHORT_CELLS: [[Inline; 2]; 17] = {
    const fn halves(bits: u128) -> Inline {
        [bits as u64, (bits >> 64) as u64]
    }
    let mut table = [[[0; 2], UNBUILT]; 17];
    let mut length = 0;
    while length < 16 {
        let close = (CELL_CLOSE as u128) << (8 * length);
        table[length] = [halves((1 << (8 * length)) - 1), halves(close)];
        length += 1;
    }
    table
};

/// The key of one cell, from the bytes at its start. A long one matches no entry.
#[inline(always)]
fn of_one(window: [u8; 16], length: u32) -> Inline {
    let words: Inline = bytemuck::cast(window);
    let [keep, set] = SHORT_CELLS[length.min(16) as usize];
    [words[0] & keep[0] | set[0], words[1] & keep[1] | set[1]]
}

/// The key of two cells. A long one matches no entry.
#[inline(always)]
fn of_two(windows: [[u8; 8]; 2], lengths: [u32; 2]) -> Inline {
    let word = |at: usize| last_word(u64::from_le_bytes(windows[at]), lengths[at] % 8);
    if (lengths[0] | lengths[1]) < 8 { [word(0), word(1)] } else { UNBUILT }
}

/// Each row's key [`of_one`] cell.
#[inline(always)]
pub fn each_of_one(cells: Cells<'_>) -> impl Iterator<Item = Inline> {
    cells.windows().zip(cells.lengths()).map(|(window, &length)| of_one(window, length))
}

/// Each row's key [`of_two`] cells.
#[inline(always)]
pub fn each_of_two<'a>(left: Cells<'a>, right: Cells<'a>) -> impl Iterator<Item = Inline> {
    let windows = left.windows().zip(right.windows());
    let lengths = left.lengths().iter().zip(right.lengths());
    windows.zip(lengths).map(|((a, b), (&m, &n))| of_two([a, b], [m, n]))
}

/// One row's key, of however many cells. A long one matches no entry.
#[inline(always)]
pub fn of_row(columns: &[Cells<'_>], row: usize) -> Inline {
    match columns {
        [only] => of_one(*only.window(row, 0), only.lengths()[row]),
        [left, right] => {
            let windows = [*left.window(row, 0), *right.window(row, 0)];
            of_two(windows, [left.lengths()[row], right.lengths()[row]])
        }
        _ => UNBUILT,
    }
}

/// The high bit of each byte of a word.
pub const HIGH_BITS: u64 = 0x8080_8080_8080_8080;

/// Whether a key of so many cells is short and ASCII. Then only the byte that closes each has its high bit set.
#[inline(always)]
pub fn is_short_and_ascii(key: Inline, cells: usize) -> bool {
    let high_bits = (key[0] & HIGH_BITS).count_ones() + (key[1] & HIGH_BITS).count_ones();
    (high_bits as usize == cells) & (key[1] != UNBUILT[1])
}

/// The word that closes a cell, of which it holds `length` bytes.
#[inline(always)]
pub fn last_word(bytes: u64, length: u32) -> u64 {
    bytes & ((1 << (8 * length)) - 1) | CELL_CLOSE << (8 * length)
}

/// Appends the words of a cell that is this text, or is missing.
pub fn push_text(text: Option<&[u8]>, words: &mut Vec<u64>) {
    if text == Some(b"") {
        return words.push(EMPTY_TEXT);
    }
    let (whole, rest) = text.unwrap_or_default().as_chunks();
    words.extend(whole.iter().copied().map(u64::from_le_bytes));
    let last = rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
    words.push(last_word(last, rest.len() as u32));
}

/// Where an entry's key is in the arena, if it is long.
#[inline(always)]
pub fn offset(entry: &[u64]) -> Option<usize> {
    (entry[1] & !OFFSET_MASK == LONG_KEY).then_some((entry[1] & OFFSET_MASK) as usize)
}

/// The words of an entry's key.
#[inline(always)]
pub fn words<'a>(entry: &'a [u64], arena: &'a [u64]) -> &'a [u64] {
    offset(entry).map_or(&entry[..2], |at| &arena[at + 1..][..arena[at] as usize])
}

/// Whether two keys have the same words. They have so few that a call of `memcmp` would take longer.
#[inline(always)]
pub fn are_equal(left: &[u64], right: &[u64]) -> bool {
    left.len() == right.len() && left.iter().zip(right).all(|(left, right)| left == right)
}

/// The cells of a key. A missing one is `None`.
#[inline]
pub fn cells(mut words: &[u64]) -> impl Iterator<Item = Option<&[u8]>> {
    let last_byte = |word: u64| (word | 1).ilog2() as usize / 8;
    std::iter::from_fn(move || {
        if let [EMPTY_TEXT, rest @ ..] = words {
            words = rest;
            return Some(Some(&[][..]));
        }
        let last = words.iter().position(|&word| word >> (8 * last_byte(word)) == CELL_CLOSE)?;
        let cell = &bytemuck::cast_slice(words)[..8 * last + last_byte(words[last])];
        words = &words[last + 1..];
        Some((!cell.is_empty()).then_some(cell))
    })
}

/// How many parts a job's groups are split into, by the hashes of their keys.
pub const SHARDS: usize = 256;

pub fn shard_of(hash: u64) -> usize {
    (hash >> (64 - SHARDS.ilog2())) as usize
}

/// A job's hash function. Its seeds are random, so no file can be made to collide; no result
/// depends on them.
#[derive(Debug, Clone, Copy)]
pub struct Hasher {
    pub seeds: [u64; 3],
}

#[inline(always)]
fn fold(left: u64, right: u64) -> u64 {
    let product = u128::from(left) * u128::from(right);
    (product >> 64) as u64 ^ product as u64
}

impl Hasher {
    /// With `collide`, all long keys have the same hash.
    pub fn new(collide: bool) -> Self {
        let seed = || fastrand::u64(..) | 1 << 63 | 1;
        Self { seeds: [seed(), seed(), if collide { 0 } else { seed() }] }
    }

    #[inline(always)]
    pub fn short(&self, key: Inline) -> u64 {
        fold(key[0] ^ self.seeds[0], key[1] ^ self.seeds[1])
    }

    /// The hash of a key of at least two words.
    #[inline(always)]
    pub fn words(&self, words: &[u64]) -> u64 {
        let start = self.short([words[0], words[1]]);
        words[2..].iter().fold(start, |hash, word| fold(hash ^ word, self.seeds[2]))
    }

    #[inline(always)]
    pub fn entry(&self, entry: &[u64]) -> u64 {
        if offset(entry).is_some() { entry[0] } else { self.short([entry[0], entry[1]]) }
    }
}

/// The number that a key's text spells plainly. It is missing if the text is empty.
pub fn key_number(text: &[u8]) -> Option<Number> {
    match Cell::parse(text) {
        Cell::Number(number) => Some(number),
        _ => None,
    }
}
