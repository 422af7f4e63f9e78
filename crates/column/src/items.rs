//! The items of lists, as rows of a block.

use std::ops::Range;

use crate::layout::{ITEM_COLUMN, PART_COLUMN};
use crate::{Number, Text};

/// The items of one window.
#[derive(Clone, Copy)]
pub struct Items<'a> {
    /// The slot of the list.
    pub slot: u32,
    pub text: Text<'a>,
    /// For each item, where each of its cells ends. The first is the whole item.
    pub ends: &'a [u32],
    pub cells: usize,
    /// For each item, its number in its list, or 0 if the list is empty.
    pub numbers: &'a [u32],
}

impl<'a> Items<'a> {
    #[inline(always)]
    fn range(&self, item: u32, column: u32) -> Range<u32> {
        let at = item as usize * self.cells + column.saturating_sub(PART_COLUMN - 1) as usize;
        self.ends[at]..self.ends[at + 1]
    }

    pub fn cell(&self, item: u32, column: u32) -> &'a [u8] {
        let Range { start, end } = self.range(item, column);
        &self.text.bytes()[start as usize..end as usize]
    }

    pub fn number(&self, item: u32) -> Number {
        match self.numbers[item as usize] {
            0 => Number::MISSING,
            number => Number::integer(number.into()),
        }
    }

    /// Finds one cell of each of these items, and gives the text that they lie in.
    #[inline(always)]
    pub fn locate(
        &self,
        items: &[u32],
        column: u32,
        starts: &mut [u32],
        lengths: &mut [u32],
    ) -> Text<'a> {
        debug_assert!(column >= ITEM_COLUMN);
        for ((start, length), &item) in starts.iter_mut().zip(lengths).zip(items) {
            let range = self.range(item, column);
            (*start, *length) = (range.start, range.end - range.start);
        }
        self.text
    }
}
