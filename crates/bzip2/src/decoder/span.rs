//! A stretch of the compressed input, and the places in it that have a block's magic number.

use crate::bits::Reader;
use crate::format::{BLOCK_MAGIC, MAGIC_BITS};

/// Some input, which the tasks for the blocks that start in it share. It goes on for half of the
/// next span, in which its last block ends unless that was coded very badly.
pub struct Span {
    pub start: u64,
    pub bytes: Vec<u8>,
    /// The bits of its own bytes at which the magic number starts, in order.
    pub places: Vec<usize>,
}

impl Span {
    /// How many bytes one has in all, if so many are its own.
    pub fn whole(own: usize) -> usize {
        own * 3 / 2
    }

    pub fn new(start: u64, bytes: Vec<u8>, own: usize) -> Self {
        Self { start, places: search(&bytes, own), bytes }
    }

    pub fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

/// Whether two bytes, with the first lowest, can be all within a magic number that starts from 1 to
/// 32 bits before them. So it is enough to look at every fourth pair.
static IS_WITHIN: [bool; 1 << 16] = {
    let mut table = [false; 1 << 16];
    let mut before = 1;
    while before <= 32 {
        table[((BLOCK_MAGIC >> (32 - before)) as u16).swap_bytes() as usize] = true;
        before += 1;
    }
    table
};

/// The bits at which the magic number starts within the first `count` of `bytes`, in order.
fn search(bytes: &[u8], count: usize) -> Vec<usize> {
    const ROW: usize = 32;
    let mut places = Vec::new();
    let mut look = |pair: usize| {
        let is_magic = |&at: &usize| Reader::new(bytes, at).take(MAGIC_BITS) == BLOCK_MAGIC;
        places.extend((8 * pair - 32..8 * pair.min(count)).filter(is_magic));
    };
    let is_within = |pair: &[u8]| IS_WITHIN[usize::from(u16::from_le_bytes([pair[0], pair[1]]))];
    let pairs = bytes.get(4..bytes.len().min(count + 6)).unwrap_or_default();
    let (rows, rest) = pairs.as_chunks::<ROW>();
    for (number, row) in rows.iter().enumerate() {
        if row.as_chunks::<4>().0.iter().fold(false, |any, four| any | is_within(four)) {
            let found = (0..ROW).step_by(4).filter(|&at| is_within(&row[at..]));
            found.for_each(|at| look(4 + number * ROW + at));
        }
    }
    (0..rest.len()).step_by(4).for_each(|at| look(4 + rows.len() * ROW + at));
    places
}
