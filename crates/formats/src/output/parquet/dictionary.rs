//! Numbers the distinct values of one column of a row group, in the order in which they first come.
//! The twin of the first two kernels of `kernels/encode.cu`.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;

use super::plain::{FlatColumn, Page, VECTOR};
use crate::layout::MOST_ENTRIES;

/// A column with more distinct values than fit this gains little from a dictionary.
const DICTIONARY_BYTES: usize = 128 << 10;
/// Codes, counts and years below this have a slot each, and need no hash.
const SMALL_VALUES: usize = 1 << 12;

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
    /// The first vector of each entry, without the bytes past its end.
    heads: Vec<u128>,
    /// Each is 0, or an entry's number and one more.
    slots: Vec<u16>,
    small_slots: [u16; SMALL_VALUES],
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
            slots: vec![0; slots_for(first_entries.count + column.rows)],
            small_slots: [0; SMALL_VALUES],
            hasher: RandomState::default(),
            width: column.physical.width(),
            room: room_for(column),
        };
        dictionary.number(&first_entries)?;
        Some(dictionary)
    }

    /// Gives each of a page's values its place among the entries, if they all fit.
    pub fn number(&mut self, page: &Page) -> Option<Vec<u16>> {
        match self.width {
            Some(width) => self.number_each(page, |at| at * width..(at + 1) * width),
            None => self.number_each(page, |at| page.text_at(page.starts[at])),
        }
    }

    fn number_each(
        &mut self,
        page: &Page,
        place_of: impl Fn(usize) -> Range<usize>,
    ) -> Option<Vec<u16>> {
        let Self { entries, heads, slots, small_slots, hasher, room, .. } = self;
        let slots = &mut slots[..];
        let mask = slots.len() - 1;
        let mut numbers = vec![0; page.count];
        for (at, number) in numbers.iter_mut().enumerate() {
            let place = place_of(at);
            let value = || &page.values()[place.clone()];
            let is_short = place.len() <= VECTOR;
            let kept_bits = u128::MAX >> (8 * (VECTOR - place.len().min(VECTOR)));
            let head = u128::from_le_bytes(page.vector_at(place.start)) & kept_bits;
            let is_entry = |entry: usize| {
                let whole = || &entries.values()[entries.text_at(entries.starts[entry])];
                heads[entry] == head && (is_short || whole() == value())
            };

            let slot = if is_short && head < SMALL_VALUES as u128 {
                &mut small_slots[head as usize]
            } else {
                let hash = if is_short { hasher.hash_one(head) } else { hasher.hash_one(value()) };
                let mut slot = hash as usize & mask;
                while slots[slot] != 0 && !is_entry(usize::from(slots[slot] - 1)) {
                    slot = (slot + 1) & mask;
                }
                &mut slots[slot]
            };
            if *slot == 0 {
                *room = room.checked_sub(place.len())?;
                if heads.len() == MOST_ENTRIES as usize {
                    return None;
                }
                entries.push_plain(value());
                heads.push(head);
                *slot = heads.len() as u16;
            }
            *number = *slot - 1;
        }
        Some(numbers)
    }
}
