//! Selection on the CPU. A thread takes whole short segments, and all threads share a long one.

mod grid;
mod passes;
mod sift;

use rayon::prelude::*;

use crate::coding::{Bits, Key};
use crate::layout::Coding;
use crate::passes::Pair;
use crate::values::Question;
use crate::work::Work;

/// Fills every segment's slots and its number of NaNs.
pub fn answer(work: &Work, bytes: &[u8], slots: &mut [u64], nans: &mut [u64]) {
    match work.coding.width {
        1 => answer_for::<u8>(work, bytes, slots, nans),
        2 => answer_for::<u16>(work, bytemuck::cast_slice(bytes), slots, nans),
        4 => answer_for::<u32>(work, bytemuck::cast_slice(bytes), slots, nans),
        _ => answer_for::<u64>(work, bytemuck::cast_slice(bytes), slots, nans),
    }
}

/// The keys at `places` in a sorted sample of the values.
pub fn sketch(bytes: &[u8], coding: &Coding, size: usize, places: &[u64]) -> Vec<u64> {
    match coding.width {
        1 => passes::sketch::<u8>(bytes, coding, size, places),
        2 => passes::sketch::<u16>(bytemuck::cast_slice(bytes), coding, size, places),
        4 => passes::sketch::<u32>(bytemuck::cast_slice(bytes), coding, size, places),
        _ => passes::sketch::<u64>(bytemuck::cast_slice(bytes), coding, size, places),
    }
}

fn answer_for<B: Bits>(work: &Work, values: &[B], slots: &mut [u64], nans: &mut [u64]) {
    let segments = slots.par_chunks_mut(work.width).zip(nans).enumerate();
    segments.for_each_init(Scratch::<B::Key>::new, |scratch, (number, (slots, nans))| {
        let values = &values[work.parts.range(number)];
        if values.len() > work.tuning.long_segment {
            let mut passes = passes::Threads::new(values, work.coding, work.tuning);
            *nans = work.drive(&mut passes, values.len(), slots).expect("only a GPU fails");
        } else if !values.is_empty() {
            *nans = scratch.answer(work, values, slots);
        }
    });
}

/// What a thread copies a short segment to.
struct Scratch<K> {
    keys: Vec<K>,
    ranks: Vec<u64>,
    pairs: Vec<Pair>,
}

impl<K: Key> Scratch<K> {
    fn new() -> Self {
        Self { keys: Vec::new(), ranks: Vec::new(), pairs: Vec::new() }
    }

    fn answer<B: Bits<Key = K>>(&mut self, work: &Work, values: &[B], slots: &mut [u64]) -> u64 {
        let coding = work.coding;
        self.keys.clear();
        self.keys.extend(values.iter().map(|&bits| coding.key(bits)));
        let Question::Ranks(choose) = work.question else {
            let k = slots.len() / 2;
            let bound = *self.keys.select_nth_unstable(k - 1).1;
            let mut ties = self.keys[..k].iter().filter(|&&key| key == bound).count();
            self.pairs.clear();
            for (index, key) in values.iter().map(|&bits| coding.key(bits)).enumerate() {
                if key < bound || key == bound && ties > 0 {
                    ties -= usize::from(key == bound);
                    self.pairs.push([key.into(), index as u64]);
                }
            }
            self.pairs.sort_unstable();
            slots.copy_from_slice(self.pairs.as_flattened());
            return 0;
        };
        let nans = values.iter().filter(|&&bits| coding.is_nan(bits)).count() as u64;
        choose(values.len() as u64, nans, slots);
        self.ranks.clear();
        self.ranks.extend_from_slice(slots);
        self.ranks.sort_unstable();
        self.ranks.dedup();
        place_ranks(&mut self.keys, 0, &self.ranks);
        slots.iter_mut().for_each(|slot| *slot = self.keys[*slot as usize].into());
        nans
    }
}

/// Moves the key of each rank to its place in a sort. `keys` are those from rank `first` on.
fn place_ranks<K: Ord>(keys: &mut [K], first: u64, ranks: &[u64]) {
    if ranks.is_empty() {
        return;
    }
    if keys.len() <= 16 * ranks.len() {
        return keys.sort_unstable();
    }
    let middle = ranks.len() / 2;
    let (lower, _, upper) = keys.select_nth_unstable((ranks[middle] - first) as usize);
    place_ranks(lower, first, &ranks[..middle]);
    place_ranks(upper, ranks[middle] + 1, &ranks[middle + 1..]);
}
