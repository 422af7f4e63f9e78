//! Numbers the distinct values of one column of a row group, in the order in which they first come.
//! The twin of the first two kernels of `kernels/encode.cu`.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;

use super::plain::{FIRST_BYTES, FlatColumn, Page, VECTOR};
use crate::layout::MOST_ENTRIES;

/// A column with more distinct values than fit this gains little from a dictionary.
const DICTIONARY_BYTES: usize = 128 << 10;
/// A slot without an entry.
const FREE: u16 = u16::MAX;

/// The most bytes that the entries of a column's dictionary may take.
pub fn room_for(column: &FlatColumn<'_>) -> usize {
    // Long values that repeat are worth a larger dictionary, and an order is worth any.
    if column.is_ordered { usize::MAX } else { DICTIONARY_BYTES.max(column.plain_bytes / 16) }
}

/// How many slots a hash table of so many values has. At most half of them are taken.
pub fn slots_for(values: usize) -> usize {
    2 * values.next_power_of_two().min(MOST_ENTRIES as usize)
}

pub struct Dictionary {
    pub entries: Page,
    /// The [`head_of`] each entry.
    heads: Vec<u128>,
    /// Each has an entry's number, or is [`FREE`].
    slots: Vec<u16>,
    hasher: RandomState,
    width: Option<usize>,
    room: usize,
}

impl Dictionary {
    /// One that has only a column's first entries, if those fit.
    pub fn new(column: &FlatColumn<'_>) -> Option<Self> {
        let first_entries = column.first_entries();
        let mut dictionary = Self {
            entries: Page::default(),
            heads: Vec::new(),
            slots: vec![FREE; slots_for(first_entries.count + column.rows)],
            hasher: RandomState::default(),
            width: column.physical.width(),
            room: room_for(column),
        };
        dictionary.number(&first_entries)?;
        Some(dictionary)
    }

    /// Gives each of a page's values its place among the entries, if they all fit.
    pub fn number(&mut self, page: &Page) -> Option<Vec<u16>> {
        // With a constant width, a value's head is one load.
        match self.width {
            Some(4) => self.number_each(page, |at| at * 4..at * 4 + 4),
            Some(8) => self.number_each(page, |at| at * 8..at * 8 + 8),
            Some(width) => self.number_each(page, |at| at * width..(at + 1) * width),
            None => self.number_each(page, |at| page.text_at(page.starts[at])),
        }
    }

    #[inline(always)]
    fn number_each(
        &mut self,
        page: &Page,
        place_of: impl Fn(usize) -> Range<usize>,
    ) -> Option<Vec<u16>> {
        let mut numbers = vec![0; page.count];
        let mut at = 0;
        loop {
            at = self.number_known(page, &place_of, at, &mut numbers);
            let Some(number) = numbers.get_mut(at) else { return Some(numbers) };
            *number = self.find_or_add(page, place_of(at))?;
            at += 1;
        }
    }

    /// Numbers values from `first` on while they are short and in their first slots, and says where it stopped.
    #[inline(always)]
    fn number_known(
        &self,
        page: &Page,
        place_of: impl Fn(usize) -> Range<usize>,
        first: usize,
        numbers: &mut [u16],
    ) -> usize {
        let mask = self.slots.len() - 1;
        for (number, at) in numbers[first..].iter_mut().zip(first..) {
            let place = place_of(at);
            if place.len() > VECTOR {
                return at;
            }
            let head = head_of(page, &place);
            let entry = self.slots[self.hasher.hash_one(head) as usize & mask];
            if self.heads.get(usize::from(entry)) != Some(&head) {
                return at;
            }
            *number = entry;
        }
        numbers.len()
    }

    fn find_or_add(&mut self, page: &Page, place: Range<usize>) -> Option<u16> {
        let Self { entries, heads, slots, hasher, room, .. } = self;
        let head = head_of(page, &place);
        let value = &page.values()[place];
        let is_short = value.len() <= VECTOR;
        let hash = if is_short { hasher.hash_one(head) } else { hasher.hash_one(value) };
        let mask = slots.len() - 1;
        let mut slot = hash as usize & mask;
        while slots[slot] != FREE {
            let entry = usize::from(slots[slot]);
            let whole = || &entries.values()[entries.text_at(entries.starts[entry])];
            if heads[entry] == head && (is_short || whole() == value) {
                return Some(slots[slot]);
            }
            slot = (slot + 1) & mask;
        }

        *room = room.checked_sub(value.len())?;
        if heads.len() == MOST_ENTRIES as usize {
            return None;
        }
        slots[slot] = heads.len() as u16;
        entries.push_plain(value);
        heads.push(head);
        Some(slots[slot])
    }
}

/// A value's first vector, without the bytes past its end.
#[inline(always)]
fn head_of(page: &Page, place: &Range<usize>) -> u128 {
    u128::from_le_bytes(page.vector_at(place.start)) & FIRST_BYTES[place.len().min(VECTOR)]
}
