//! Canonical prefix codes: shorter codes come first, and those of one length go by symbol.
//!
//! As in bzip2, lengths need not make a complete code. Bits that no code has are an error only
//! where they occur, and codes for which there is no room can never occur.

use crate::format::{MOST_CODE_BITS, MOST_SYMBOLS};
use crate::layout::{self, CodeTable};

pub const QUICK_BITS: usize = layout::QUICK_BITS as usize;

/// The first code of each length, and of one more. A length of 0 is a symbol with no code.
pub fn first_codes(lengths: &[u8]) -> [u32; MOST_CODE_BITS + 2] {
    let mut counts = [0; MOST_CODE_BITS + 1];
    let mut first = [0; MOST_CODE_BITS + 2];
    lengths.iter().for_each(|&length| counts[usize::from(length)] += 1);
    (1..=MOST_CODE_BITS).for_each(|bits| first[bits + 1] = 2 * (first[bits] + counts[bits]));
    first
}

/// A symbol above five bits of length, or 0 for none.
#[derive(Clone, Copy)]
pub struct Entry(u16);

impl Entry {
    fn new(symbol: usize, length: usize) -> Self {
        Self((symbol << 5 | length) as u16)
    }

    #[inline(always)]
    pub fn symbol(self) -> usize {
        usize::from(self.0 >> 5)
    }

    #[inline(always)]
    pub fn length(self) -> usize {
        usize::from(self.0 % 32)
    }
}

impl CodeTable {
    pub fn new(lengths: &[u8]) -> Self {
        let first = first_codes(lengths);
        let mut starts = [0; MOST_CODE_BITS + 2];
        for bits in 1..=MOST_CODE_BITS {
            starts[bits + 1] = starts[bits] + first[bits + 1] / 2 - first[bits];
        }
        let mut quick = [0; 1 << QUICK_BITS];
        let mut sorted = [0; MOST_SYMBOLS];
        let mut next = first;
        for (symbol, length) in lengths.iter().map(|&length| usize::from(length)).enumerate() {
            let code = next[length];
            next[length] += 1;
            sorted[(starts[length] + code - first[length]) as usize] = symbol as u16;
            if let Some(spare) = QUICK_BITS.checked_sub(length)
                && let Some(places) = quick.chunks_mut(1 << spare).nth(code as usize)
            {
                places.fill(Entry::new(symbol, length).0);
            }
        }
        Self { quick, first, sorted, starts }
    }

    /// The code at the top of `bits`, unless it is long.
    #[inline(always)]
    pub fn quick(&self, bits: u64) -> Entry {
        Entry(self.quick[(bits >> (64 - QUICK_BITS)) as usize])
    }

    /// The long code at the top of `bits`.
    #[inline(always)]
    pub fn long(&self, bits: u64) -> Option<Entry> {
        (QUICK_BITS + 1..=MOST_CODE_BITS).find_map(|length| {
            let code = (bits >> (64 - length)) as u32;
            (code < self.first[length + 1] / 2).then(|| {
                let place = self.starts[length] + code - self.first[length];
                Entry::new(self.sorted[place as usize].into(), length)
            })
        })
    }
}
