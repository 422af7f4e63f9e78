//! Sorts a long list on all threads from its first step on, where a quicksort starts on one.
//!
//! A sample cuts the keys into ranges that fit a core's cache. Each thread moves its items to their ranges,
//! and each range is then sorted by itself.

use std::mem::MaybeUninit;

use rayon::prelude::*;

use crate::parallel::{rooms_for, split};

/// A range should have about so many items.
const RANGE_ITEMS: usize = 1 << 14;
/// With more ranges, the lines that a thread writes to would leave its cache.
const MOST_RANGES: usize = 1 << 10;
/// How many keys of the sample stand for each range.
const SAMPLES_TO_A_RANGE: usize = 16;

/// Items in the order of their keys.
pub struct Sorted<T> {
    pub items: Vec<T>,
    /// Those of its ranges, some of which may be empty. Equal keys lie in one range.
    pub lengths: Vec<usize>,
}

/// The least key of each range. Their count is a power of two, and the first is never looked at.
fn splitters<T, K: Ord + Copy>(parts: &[&[T]], total: usize, key: impl Fn(&T) -> K) -> Vec<K> {
    let ranges = total.div_ceil(RANGE_ITEMS).next_power_of_two().min(MOST_RANGES);
    let step = total.div_ceil(ranges * SAMPLES_TO_A_RANGE);
    let mut sample = Vec::from_iter(parts.iter().copied().flatten().step_by(step).map(key));
    sample.sort_unstable();
    (0..ranges).map(|range| sample[range * sample.len() / ranges]).collect()
}

/// The range of each item.
fn classify<T, K: Ord + Copy>(part: &[T], splitters: &[K], key: impl Fn(&T) -> K) -> Vec<u16> {
    /// So many searches take each step together, so that none waits for its own last load.
    const TOGETHER: usize = 16;
    let mut ranges = vec![0; part.len()];
    for (items, ranges) in part.chunks(TOGETHER).zip(ranges.chunks_mut(TOGETHER)) {
        // Each step finds one more bit. The compiler would make a branch of an addition on a condition.
        for later_bits in (0..splitters.len().ilog2()).rev() {
            for (item, range) in items.iter().zip(&mut *ranges) {
                let middle = usize::from(2 * *range + 1) << later_bits;
                *range = 2 * *range + u16::from(splitters[middle] <= key(item));
            }
        }
    }
    ranges
}

/// The items of all parts, in the order of their keys. A thread takes a part at a time.
pub fn sort<T: Copy + Send + Sync, K: Ord + Copy + Sync>(
    parts: &[&[T]],
    key: impl Fn(&T) -> K + Sync,
) -> Sorted<T> {
    let total = parts.iter().map(|part| part.len()).sum();
    if total == 0 {
        return Sorted { items: Vec::new(), lengths: Vec::new() };
    }
    let splitters = splitters(parts, total, &key);
    let count = |part: &&[T]| {
        let ranges = classify(part, &splitters, &key);
        let mut counts = vec![0; splitters.len()];
        for &range in &ranges {
            counts[usize::from(range)] += 1;
        }
        (ranges, counts)
    };
    let (ranges, counts): (Vec<_>, Vec<_>) = parts.par_iter().map(count).unzip();

    let mut items = Vec::with_capacity(total);
    let (rooms, lengths) = rooms_for(items.spare_capacity_mut(), &counts);
    let work = parts.par_iter().zip(ranges).zip(rooms);
    work.for_each(|((part, ranges), rooms)| scatter(part, &ranges, rooms));
    // SAFETY: the rooms cover so many items, and each has got as many as were counted for it.
    unsafe { items.set_len(total) };

    let share = total.div_ceil(rayon::current_num_threads());
    split(&mut items, &lengths).into_par_iter().for_each(|range| match range.len() > share {
        true => range.par_sort_unstable_by_key(&key),
        false => range.sort_unstable_by_key(&key),
    });
    Sorted { items, lengths }
}

fn scatter<T: Copy>(part: &[T], ranges: &[u16], rooms: Vec<&mut [MaybeUninit<T>]>) {
    let mut places = Vec::from_iter(rooms.into_iter().map(|room| room.iter_mut()));
    for (&item, &range) in part.iter().zip(ranges) {
        places[usize::from(range)].next().expect("it was counted").write(item);
    }
}
