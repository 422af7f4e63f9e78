//! One thread's answer for a segment that fits its cache.

use super::sift::{BLOCK, for_each_within};
use crate::coding::{Bits, Key};
use crate::layout::Coding;
use crate::values::Question;
use crate::work::Work;

/// Top-k deals the values into at least so many groups, which is a whole number of vectors.
const FEWEST_GROUPS: usize = 16;
/// Sorting so few keys for each rank is faster than partitioning them.
const SORTED_KEYS: usize = 16;
/// So many keys are sorted by counting, in one vector or in a few.
const FEW: usize = 16;
const SOME: usize = 64;

/// The memory that a thread keeps from segment to segment.
pub struct Scratch<K: Key> {
    keys: Vec<K>,
    ranks: Vec<u64>,
    candidates: Vec<K::Indexed>,
}

impl<K: Key> Scratch<K> {
    pub fn new() -> Self {
        Self { keys: Vec::new(), ranks: Vec::new(), candidates: Vec::new() }
    }

    /// Fills the slots of a segment that is not empty, and gives its number of NaNs.
    #[inline(always)]
    pub fn answer<B: Bits<Key = K>>(
        &mut self,
        work: &Work,
        values: &[B],
        slots: &mut [u64],
    ) -> u64 {
        let coding = work.coding;
        let Question::Ranks(choose) = work.question else {
            self.top(&coding, values, slots.as_chunks_mut().0);
            return 0;
        };
        self.keys.resize(values.len(), K::narrow(0));
        let mut nans = 0u32;
        for (key, &bits) in self.keys.iter_mut().zip(values) {
            *key = coding.key(bits);
            nans += u32::from(coding.is_nan(bits));
        }
        choose(values.len() as u64, nans.into(), slots);
        self.ranks.clear();
        self.ranks.extend_from_slice(slots);
        self.ranks.sort_unstable();
        self.ranks.dedup();
        select(&mut self.keys, &self.ranks);
        for slot in slots {
            *slot = self.keys[*slot as usize].into();
        }
        nans.into()
    }

    /// A key that at least `k` keys do not exceed, and seldom many more.
    ///
    /// The values are dealt into groups, and it is the k-th of the groups' least keys. Finding those
    /// takes one vector instruction for many values, and no branch.
    #[inline(always)]
    fn bound<B: Bits<Key = K>>(&mut self, coding: &Coding, values: &[B], k: usize) -> K {
        // More groups give a tighter bound, but take longer to select from.
        let groups = (values.len() / 16).clamp(2 * k, 8 * k).next_multiple_of(FEWEST_GROUPS);
        self.keys.clear();
        self.keys.resize(groups.min(values.len()), K::narrow(u64::MAX));
        for round in values.chunks(groups) {
            for (least, &bits) in self.keys.iter_mut().zip(round) {
                *least = coding.key(bits).min(*least);
            }
        }
        select(&mut self.keys, &[k as u64 - 1]);
        self.keys[k - 1]
    }

    /// Finds some keys with their indices, among which are the `k` least.
    #[inline(always)]
    fn gather<B: Bits<Key = K>>(&mut self, coding: &Coding, values: &[B], k: usize) {
        self.candidates.clear();
        if values.len() <= FEW {
            let all = (0..).zip(values).map(|(index, &bits)| coding.key(bits).with_index(index));
            return self.candidates.extend(all);
        }
        let mut bound = self.bound(coding, values, k);
        let mut ties = 0;
        let mut keys = [bound; BLOCK];
        for (block, first) in values.chunks(BLOCK).zip((0..).step_by(BLOCK)) {
            for (key, &bits) in keys.iter_mut().zip(block) {
                *key = coding.key(bits);
            }
            for_each_within(&keys[..block.len()], K::narrow(0), bound, |at| {
                ties += usize::from(keys[at] == bound);
                self.candidates.push(keys[at].with_index(first + at as u32));
            });
            // Once the bound has come k times, a later key must be less to count.
            if ties >= k {
                let Some(less) = bound.into().checked_sub(1) else { break };
                bound = K::narrow(less);
                ties = 0;
            }
        }
    }

    /// Fills `top` with the least keys and their indices.
    #[inline(always)]
    fn top<B: Bits<Key = K>>(&mut self, coding: &Coding, values: &[B], top: &mut [[u64; 2]]) {
        let k = top.len();
        self.gather(coding, values, k);
        if self.candidates.len() > 2 * k + SORTED_KEYS {
            self.candidates.select_nth_unstable(k - 1);
            self.candidates.truncate(k);
        }
        if self.candidates.len() <= FEW {
            let ends = [K::narrow(0).with_index(0), K::narrow(u64::MAX).with_index(u32::MAX)];
            sort_by_counting::<_, FEW>(&mut self.candidates, ends);
        } else {
            self.candidates.sort_unstable();
        }
        for (pair, &candidate) in top.iter_mut().zip(&self.candidates) {
            *pair = K::pair_of(candidate);
        }
    }
}

/// Sorts at most `N` items, which lie between two ends. Each is compared with all, which vectors do
/// in less time than a sort's mispredicted branches take.
#[inline(always)]
fn sort_by_counting<T: Copy + Ord, const N: usize>(items: &mut [T], [least, greatest]: [T; 2]) {
    let mut padded = [greatest; N];
    padded[..items.len()].copy_from_slice(items);
    let mut sorted = [least; N];
    for &item in &*items {
        let less = padded.iter().fold(0u32, |less, &other| less + u32::from(other < item));
        sorted[less as usize % N] = item;
    }
    // Equal items have all gone to the first of their places.
    let mut last = least;
    for (item, &placed) in items.iter_mut().zip(&sorted) {
        last = last.max(placed);
        *item = last;
    }
}

/// Moves the key of each rank to its place in a sort.
#[inline(always)]
fn select<K: Key>(keys: &mut [K], ranks: &[u64]) {
    let ends = [K::narrow(0), K::narrow(u64::MAX)];
    if keys.len() <= FEW {
        sort_by_counting::<K, FEW>(keys, ends);
    } else if keys.len() <= SOME && size_of::<K>() == 4 {
        sort_by_counting::<K, SOME>(keys, ends);
    } else {
        place_ranks(keys, 0, ranks);
    }
}

/// The same by partitions. `keys` are those from rank `first` on.
fn place_ranks<K: Ord>(keys: &mut [K], first: u64, ranks: &[u64]) {
    if ranks.is_empty() {
        return;
    }
    if keys.len() <= SORTED_KEYS * ranks.len() {
        return keys.sort_unstable();
    }
    let middle = ranks.len() / 2;
    let (lower, _, upper) = keys.select_nth_unstable((ranks[middle] - first) as usize);
    place_ranks(lower, first, &ranks[..middle]);
    place_ranks(upper, ranks[middle] + 1, &ranks[middle + 1..]);
}
