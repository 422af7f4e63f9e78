//! Numbers the distinct values of one column of a row group, in the order in which they first come.
//! The twin of the first two kernels of `kernels/encode.cu`.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;

use super::plain::{FIRST_BYTES, FlatColumn, LENGTH_BYTES, Page, VECTOR};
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
    /// These hash long values and short ones.
    hasher: RandomState,
    seeds: [u64; 2],
    width: Option<usize>,
    room: usize,
}

impl Dictionary {
    /// One that has only a column's first entries, if those fit.
    pub fn new(column: &FlatColumn<'_>) -> Option<Self> {
        let first_entries = column.first_entries();
        let hasher = RandomState::default();
        let mut dictionary = Self {
            entries: Page::default(),
            heads: Vec::new(),
            slots: vec![FREE; slots_for(first_entries.count + column.rows)],
            seeds: [0, 1].map(|number| hasher.hash_one(number)),
            hasher,
            width: column.physical.width(),
            room: room_for(column),
        };
        dictionary.number(&first_entries)?;
        Some(dictionary)
    }

    /// Gives each of a page's values its place among the entries, if they all fit.
    pub fn number(&mut self, page: &Page) -> Option<Vec<u16>> {
        let mut numbers = vec![0; page.count];
        let mut at = 0;
        loop {
            let left = &mut numbers[at..];
            at += match self.width {
                None => self.number_known(heads_of_short_texts(page, at), left),
                Some(4) => self.number_known(heads_of_numbers::<4>(page, at), left),
                Some(8) => self.number_known(heads_of_numbers::<8>(page, at), left),
                Some(16) => self.number_known(heads_of_numbers::<16>(page, at), left),
                Some(_) => 0,
            };
            let Some(number) = numbers.get_mut(at) else { return Some(numbers) };
            let place = match self.width {
                Some(width) => at * width..(at + 1) * width,
                None => page.text_at(page.starts[at]),
            };
            *number = self.find_or_add(page, place)?;
            at += 1;
        }
    }

    /// Numbers short values while they are in their first slots, and says how many those were.
    #[inline(always)]
    fn number_known(&self, heads: impl Iterator<Item = u128>, numbers: &mut [u16]) -> usize {
        let seeds = self.seeds;
        let known = &self.heads[..];
        let slots = &self.slots[..];
        let mask = slots.len().checked_sub(1).expect("there are slots");
        let mut count = 0;
        for (number, head) in numbers.iter_mut().zip(heads) {
            let entry = slots[hash_of_head(head, seeds) as usize & mask];
            if known.get(usize::from(entry)) != Some(&head) {
                break;
            }
            *number = entry;
            count += 1;
        }
        count
    }

    fn find_or_add(&mut self, page: &Page, place: Range<usize>) -> Option<u16> {
        let Self { entries, heads, slots, hasher, seeds, room, .. } = self;
        let head = head_of(page, &place);
        let value = &page.values()[place];
        let is_short = value.len() <= VECTOR;
        let hash = if is_short { hash_of_head(head, *seeds) } else { hasher.hash_one(value) };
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

/// The [`head_of`] each value from `first` on. With a constant width, that is one load.
#[inline(always)]
fn heads_of_numbers<const WIDTH: usize>(page: &Page, first: usize) -> impl Iterator<Item = u128> {
    page.values().as_chunks::<WIDTH>().0[first..].iter().map(|bytes| {
        let mut head = [0; VECTOR];
        head[..WIDTH].copy_from_slice(bytes);
        u128::from_le_bytes(head)
    })
}

/// The [`head_of`] each text from `first` on, for as long as that is all of it.
#[inline(always)]
fn heads_of_short_texts(page: &Page, first: usize) -> impl Iterator<Item = u128> {
    page.starts[first..].iter().map_while(|&start| {
        let vector = u128::from_le_bytes(page.vector_at(start as usize));
        let length = vector as u32 as usize;
        Some(vector & FIRST_BYTES.get(LENGTH_BYTES + length)?)
    })
}

/// A folded product. A general hasher would load its seeds again for each value.
#[inline(always)]
fn hash_of_head(head: u128, seeds: [u64; 2]) -> u64 {
    let product = u128::from(head as u64 ^ seeds[0]) * u128::from((head >> 64) as u64 ^ seeds[1]);
    (product >> 64) as u64 ^ product as u64
}
