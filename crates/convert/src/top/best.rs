//! The best records so far of each group, shared by all threads. No two ranks are equal, so the
//! order in which records are offered does not matter.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use parking_lot::Mutex;
use rayon::prelude::*;
use table::input::Spot;
use table::rank::{reorder, word_of};
use table::{Cell, Exact, Number};

const SHARDS: usize = 256;
/// What closes each cell of a key. UTF-8 never has it.
pub const CELL_CLOSE: u8 = 0xFF;

/// A value, such that a better one is greater: the word of its nearest double, and then by how
/// much an integer exceeds that.
pub type Score = (i64, i64);

/// A better row has a greater rank.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(pub Score, pub Reverse<Spot>);

/// The score of a number that is present. `flip` is all ones if the smallest is the best.
#[inline(always)]
pub fn score(value: Number, flip: i64) -> Score {
    let large = value.kind == 0 && value.bits.unsigned_abs() > 1 << 53;
    let excess = if large { (i128::from(value.bits) - value.to_f64() as i128) as i64 } else { 0 };
    (word_of(value, true) ^ flip, if flip == 0 { excess } else { -excess })
}

impl Rank {
    pub fn spot(&self) -> Spot {
        self.1.0
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate {
    pub rank: Rank,
    pub record: Vec<u8>,
}

/// The worst is on top.
type Heap = BinaryHeap<Reverse<Candidate>>;

pub struct Best {
    rows: usize,
    hasher: RandomState,
    shards: Vec<Mutex<HashMap<Box<[u8]>, Heap>>>,
}

impl Best {
    /// Keeps so many rows of each group.
    pub fn new(rows: usize) -> Self {
        Self {
            rows,
            hasher: RandomState::default(),
            shards: (0..SHARDS).map(|_| Mutex::default()).collect(),
        }
    }

    fn shard(&self, key: &[u8]) -> &Mutex<HashMap<Box<[u8]>, Heap>> {
        &self.shards[self.hasher.hash_one(key) as usize % SHARDS]
    }

    fn last(&self, heap: &Heap) -> Option<Rank> {
        heap.peek().filter(|_| heap.len() == self.rows).map(|last| last.0.rank)
    }

    /// Offers a record, and gives the rank that the group's next must beat, if it is full.
    pub fn offer(&self, key: &[u8], rank: Rank, record: &[u8]) -> Option<Rank> {
        let mut groups = self.shard(key).lock();
        let heap = match groups.get_mut(key) {
            Some(heap) => heap,
            None => {
                groups.entry(key.into()).or_insert_with(|| Heap::with_capacity(self.rows.min(4)))
            }
        };
        if heap.len() < self.rows {
            heap.push(Reverse(Candidate { rank, record: record.into() }));
        } else if let Some(mut last) = heap.peek_mut().filter(|last| last.0.rank < rank) {
            last.0.rank = rank;
            record.clone_into(&mut last.0.record);
        }
        self.last(heap)
    }

    /// Where there are no groups, the least word that a row from `spot` on can win with.
    pub fn bound_from(&self, spot: Spot) -> i64 {
        let last = self.shard(&[]).lock().get(&[][..]).and_then(|heap| self.last(heap));
        last.map_or(i64::MIN, |Rank((word, _), Reverse(last))| {
            let is_only_value = f64::from_bits(reorder(word) as u64).abs() < (1u64 << 53) as f64;
            word + i64::from(is_only_value && last < spot)
        })
    }

    /// Each group's records, best first. Groups are in the order that a group-by gives them.
    pub fn into_winners(self, keys: usize) -> Vec<Candidate> {
        let mut groups: Vec<_> =
            self.shards.into_par_iter().flat_map_iter(Mutex::into_inner).collect();
        let all_numbers =
            |at| groups.par_iter().all(|(key, _)| cells(key).nth(at).and_then(number).is_some());
        let by_value = Vec::from_iter((0..keys).map(all_numbers));
        groups.par_sort_unstable_by(|(left, _), (right, _)| {
            let cells = cells(left).zip(cells(right)).zip(&by_value);
            let mut orders =
                cells.map(|((left, right), &by_value)| compare([left, right], by_value));
            orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        });
        let best_first = |(_, heap): (_, Heap)| {
            let mut candidates = heap.into_vec();
            candidates.par_sort_unstable();
            candidates.into_iter().map(|candidate| candidate.0)
        };
        groups.into_par_iter().flat_map_iter(best_first).collect()
    }
}

fn cells(key: &[u8]) -> impl Iterator<Item = &[u8]> {
    key.split(|&byte| byte == CELL_CLOSE)
}

fn number(text: &[u8]) -> Option<Number> {
    if let Cell::Number(number) = Cell::parse(text) { Some(number) } else { None }
}

/// Orders two cells of a key. A missing one is last.
fn compare([left, right]: [&[u8]; 2], by_value: bool) -> Ordering {
    if left.is_empty() || right.is_empty() || left == right {
        return left.is_empty().cmp(&right.is_empty());
    }
    let values = by_value.then(|| number(left).zip(number(right))).flatten();
    let by_value = values.map_or(Ordering::Equal, |(left, right)| {
        let exactly = || Exact::from(left).break_tie(&right.into());
        left.to_f64().total_cmp(&right.to_f64()).then_with(exactly)
    });
    by_value.then(left.cmp(right))
}
