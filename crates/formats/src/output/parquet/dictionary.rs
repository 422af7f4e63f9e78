//! Numbers the distinct values of one column of a row group.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use super::stored::Stored;

/// A column with more distinct values than fit this gains little from a dictionary.
const DICTIONARY_BYTES: usize = 128 << 10;
const MOST_ENTRIES: usize = 1 << 15;
/// Codes, counts and years below this have a slot each, and need no hash.
const SMALL_VALUES: usize = 1 << 12;

pub struct Dictionary<T> {
    pub entries: Vec<T>,
    /// Each value's place among the entries.
    pub numbers: Vec<u16>,
}

impl<T: Stored> Dictionary<T> {
    /// Numbers the values in the order in which they first come, after the `first_entries`, if they
    /// fit. They take `plain_bytes` without a dictionary.
    pub fn of(first_entries: &[T], values: &[T], plain_bytes: usize) -> Option<Self> {
        let count = first_entries.len() + values.len();
        if !T::IS_LISTED || count == 0 {
            return None;
        }
        // Long values that repeat are worth a larger dictionary, and an order is worth any.
        let room = match first_entries {
            [] => DICTIONARY_BYTES.max(plain_bytes / 16),
            _ => usize::MAX,
        };
        let mut table = Table {
            slots: vec![0; 2 * count.next_power_of_two().min(MOST_ENTRIES)],
            small_slots: [0; SMALL_VALUES],
            hasher: RandomState::default(),
            entries: Vec::new(),
            room,
        };
        table.number_all(first_entries)?;
        let numbers = table.number_all(values)?;
        Some(Self { entries: table.entries, numbers })
    }
}

struct Table<T> {
    /// At most half of them are taken, each by an entry's number and one more.
    slots: Vec<u16>,
    small_slots: [u16; SMALL_VALUES],
    hasher: RandomState,
    entries: Vec<T>,
    /// How many more bytes the entries may take.
    room: usize,
}

impl<T: Stored> Table<T> {
    fn number_all(&mut self, values: &[T]) -> Option<Vec<u16>> {
        let Self { slots, small_slots, hasher, entries, room } = self;
        let slots = &mut slots[..];
        let mask = slots.len() - 1;
        let mut numbers = vec![0; values.len()];
        let mut last: Option<(T, u16)> = None;
        for (number, &value) in numbers.iter_mut().zip(values) {
            if let Some((_, same)) = last.filter(|(last, _)| value.shares_memory(*last)) {
                *number = same;
                continue;
            }
            let slot = match value.as_index().filter(|&index| index < SMALL_VALUES) {
                Some(index) => &mut small_slots[index],
                None => {
                    let mut at = hasher.hash_one(value) as usize & mask;
                    while slots[at] != 0 && entries[usize::from(slots[at] - 1)] != value {
                        at = (at + 1) & mask;
                    }
                    &mut slots[at]
                }
            };
            if *slot == 0 {
                *slot = add_entry(entries, room, value)?;
            }
            *number = *slot - 1;
            last = Some((value, *number));
        }
        Some(numbers)
    }
}

/// Gives the count of entries with this one, if there is room for it.
#[cold]
fn add_entry<T: Stored>(entries: &mut Vec<T>, room: &mut usize, value: T) -> Option<u16> {
    *room = room.checked_sub(value.size()).filter(|_| entries.len() < MOST_ENTRIES)?;
    entries.push(value);
    Some(entries.len() as u16)
}
