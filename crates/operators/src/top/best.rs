//! The best records so far of each group, shared by all threads. No two ranks are equal, so the
//! order in which records are offered does not matter.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;
use std::hash::BuildHasher;
use std::ops::Range;

use bytemuck::Zeroable;
use column::rank::{reorder, word_of};
use column::{Cell, Exact, Number, Wide, prefetch};
use dashu_int::IBig;
use foldhash::fast::RandomState;
use formats::input::Spot;
use hashbrown::HashTable;
use parking_lot::Mutex;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::layout::{Bound, CELL_CLOSE};

const SHARDS: usize = 64;
/// In a key, a text that is empty but not missing. No UTF-8 has this byte.
pub const EMPTY_TEXT: &[u8] = b"\xC0";

/// A value, such that a better one is greater: the word of its nearest double, and then by how
/// much an integer or a wide decimal exceeds that, in parts of the step to the next double.
pub type Score = (i64, i64);

/// A better row has a greater rank.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub score: Score,
    /// What settles a tie, if the score is not all: a whole text, and any later values.
    pub rest: Option<Box<[u8]>>,
    pub place: Reverse<Spot>,
}

/// The score of a number that is present. `flip` is all ones if the smallest is the best.
#[inline(always)]
pub fn score(value: Number, flip: i64) -> Score {
    if value.kind == 0 && value.bits.unsigned_abs() > 1 << 53 {
        return wide_score(Wide { digits: value.bits.into(), places: 0 }, flip);
    }
    // Adding zero makes both zeros one value.
    (reorder((value.to_f64() + 0.0).to_bits() as i64) ^ flip, 0)
}

/// The same for a wide decimal. It tells apart those that differ in their first 34 digits.
pub fn wide_score(value: Wide, flip: i64) -> Score {
    /// A step has 2 to this power of parts.
    const PART_BITS: i32 = 62;
    let double = Exact::from(value).to_f64();
    let (significand, exponent) = Exact::split_double(double);
    let shift = PART_BITS - exponent;
    let excess = if value.places == 0 && (0..=PART_BITS).contains(&exponent) {
        ((value.digits - double as i128) << shift) as i64
    } else {
        let top = IBig::from(value.digits) << shift.max(0) as usize;
        let bottom = Exact::power_of_ten(value.places) << (-shift).max(0) as usize;
        let parts = top / bottom - (IBig::from(significand) << PART_BITS as usize);
        parts.try_into().expect("it is within a step")
    };
    (word_of(Number::stored(double), true) ^ flip, if flip == 0 { excess } else { -excess })
}

/// Whether a number's word is that of a double below 2^53, with which no integer is rounded.
pub fn has_exact_word(word: i64) -> bool {
    f64::from_bits(reorder(word) as u64).abs() < (1u64 << 53) as f64
}

impl Rank {
    /// Whether no row that the GPU can read has this rank's word and better values.
    pub fn is_only_value(&self) -> bool {
        let (word, excess) = self.score;
        self.rest.is_none() && excess == 0 && has_exact_word(word)
    }

    pub fn spot(&self) -> Spot {
        self.place.0
    }

    /// Whether a row that has this score and lies no earlier than `start` may be better.
    #[inline(always)]
    pub fn may_lose_to(&self, score: Score, start: Spot) -> bool {
        score > self.score || score == self.score && (self.rest.is_some() || start < self.spot())
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate {
    pub rank: Rank,
    /// A short one lies here, which spares a wait for memory when it is replaced.
    pub record: SmallVec<[u8; 64]>,
}

/// The cells of a group's keys, each closed. A short one lies in its table.
pub type Key = SmallVec<[u8; 16]>;

/// A row that may be among the best, and where its key and its record lie in their texts.
pub struct Hopeful {
    pub hash: u64,
    pub key: Range<usize>,
    pub rank: Rank,
    pub record: Range<usize>,
    /// Whether its thread wants to know the group's last rank.
    pub asks: bool,
}

/// It fills one cache line.
#[repr(align(64))]
struct Group {
    key: Key,
    /// Once the group is full, the word of its last score. Most rows need no more than this.
    least: i64,
    /// The worst is on top.
    heap: BinaryHeap<Reverse<Candidate>>,
}

pub struct Best {
    rows: usize,
    hasher: RandomState,
    shards: Vec<Mutex<HashTable<Group>>>,
}

/// Its bits are ones that a table does not use.
fn shard_of(hash: u64) -> usize {
    (hash >> 40) as usize % SHARDS
}

impl Group {
    /// The rank that the next record must beat, if there are `rows` already.
    fn last(&self, rows: usize) -> Option<&Rank> {
        if self.heap.len() != rows {
            return None;
        }
        self.heap.peek().map(|last| &last.0.rank)
    }

    fn offer(&mut self, rank: &Rank, record: &[u8], rows: usize) {
        if self.heap.len() < rows {
            self.heap.push(Reverse(Candidate {
                rank: rank.clone(),
                record: SmallVec::from_slice(record),
            }));
        } else if let Some(mut last) = self.heap.peek_mut().filter(|last| last.0.rank < *rank) {
            last.0.rank = rank.clone();
            last.0.record.clear();
            last.0.record.extend_from_slice(record);
        }
        self.least = self.last(rows).map_or(i64::MIN, |last| last.score.0);
    }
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

    #[inline]
    pub fn hash(&self, key: &[u8]) -> u64 {
        self.hasher.hash_one(key)
    }

    /// Offers rows. Those that ask are told the rank that their group's next row must beat.
    pub fn offer(
        &self,
        rows: &[Hopeful],
        keys: &[u8],
        text: &[u8],
        mut tell: impl FnMut(&Hopeful, &Rank),
    ) {
        // With one lock for a shard's rows, the waits for their groups' memory overlap.
        let mut by_shard = vec![Vec::new(); SHARDS];
        rows.iter().for_each(|row| by_shard[shard_of(row.hash)].push(row));
        let shards = self.shards.iter().zip(&by_shard).cycle();
        let turn = rows.first().map_or(0, |row| shard_of(row.hash));
        for (shard, rows) in shards.skip(turn).take(SHARDS).filter(|(_, rows)| !rows.is_empty()) {
            let mut groups = shard.lock();
            let likely =
                || rows.iter().filter_map(|row| Some((row, groups.find(row.hash, |_| true)?)));
            likely().for_each(|(_, group)| prefetch(group));
            let beaten = likely().filter(|(row, group)| row.rank.score.0 >= group.least);
            beaten.filter_map(|(_, group)| group.heap.peek()).for_each(prefetch);
            for row in rows {
                let key = &keys[row.key.clone()];
                let entry = groups.entry(
                    row.hash,
                    |group| *group.key == *key,
                    |group| self.hash(&group.key),
                );
                let new = || Group {
                    key: key.into(),
                    least: i64::MIN,
                    heap: BinaryHeap::with_capacity(self.rows.min(4)),
                };
                let group = entry.or_insert_with(new).into_mut();
                if row.rank.score.0 >= group.least {
                    group.offer(&row.rank, &text[row.record.clone()], self.rows);
                }
                if let Some(last) = row.asks.then(|| group.last(self.rows)).flatten() {
                    tell(row, last);
                }
            }
        }
    }

    /// Where there are no groups, what a row from `spot` on must reach.
    pub fn bound_from(&self, spot: Spot) -> Bound {
        let mut bound = Bound { word: i64::MIN, ..Bound::zeroed() };
        let groups = self.shards[shard_of(self.hash(&[]))].lock();
        if let Some(last) = groups.iter().next().and_then(|group| group.last(self.rows)) {
            bound.word = last.score.0 + i64::from(last.is_only_value() && last.spot() < spot);
            let rest = last.rest.as_deref().unwrap_or_default();
            let length = rest.len().min(bound.rest.len());
            bound.rest[..length].copy_from_slice(&rest[..length]);
            bound.rest_length = length as u64;
        }
        bound
    }

    /// Each group's records, best first. Groups are in the order that a group-by gives them.
    pub fn into_winners(self, keys: usize) -> Vec<Candidate> {
        let mut groups: Vec<_> =
            self.shards.into_par_iter().flat_map_iter(Mutex::into_inner).collect();
        let all_numbers = |at| {
            let is_number = |cell: &[u8]| cell == EMPTY_TEXT || number(cell).is_some();
            groups.par_iter().all(|group| cells(&group.key).nth(at).is_some_and(is_number))
        };
        let by_value = Vec::from_iter((0..keys).map(all_numbers));
        let words_of = |group: &Group| {
            let words = cells(&group.key)
                .zip(&by_value)
                .map(|(cell, &by_value)| rough_order(cell, by_value));
            SmallVec::<[u64; 2]>::from_iter(words)
        };
        let mut groups: Vec<_> =
            groups.par_iter_mut().map(|group| (words_of(group), group)).collect();
        groups.par_sort_unstable_by(|(left_words, left), (right_words, right)| {
            let order = |at: usize| {
                let cell = |key| cells(key).nth(at).expect("a cell for each key");
                let closely = || compare([cell(&left.key), cell(&right.key)], by_value[at]);
                left_words[at].cmp(&right_words[at]).then_with(closely)
            };
            (0..keys).map(order).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        });
        let best_first = |(_, group): (_, &mut Group)| {
            let mut candidates = std::mem::take(&mut group.heap).into_vec();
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

/// A word for a cell of a key. Where two differ, they order as [`compare`] does.
fn rough_order(cell: &[u8], by_value: bool) -> u64 {
    match by_value.then(|| number(cell)).flatten() {
        _ if cell.is_empty() => u64::MAX,
        _ if cell == EMPTY_TEXT => 0,
        Some(value) => (word_of(value, true) ^ i64::MIN) as u64,
        None => u64::from_be_bytes(std::array::from_fn(|at| cell.get(at).copied().unwrap_or(0))),
    }
}

/// Orders two cells of a key. A missing one is last.
fn compare([left, right]: [&[u8]; 2], by_value: bool) -> Ordering {
    if left.is_empty() || right.is_empty() || left == right {
        return left.is_empty().cmp(&right.is_empty());
    }
    if left == EMPTY_TEXT || right == EMPTY_TEXT {
        return (right == EMPTY_TEXT).cmp(&(left == EMPTY_TEXT));
    }
    let values = by_value.then(|| number(left).zip(number(right))).flatten();
    let by_value = values.map_or(Ordering::Equal, |(left, right)| {
        let exactly = || Exact::from(left).break_tie(&right.into());
        left.to_f64().total_cmp(&right.to_f64()).then_with(exactly)
    });
    by_value.then(left.cmp(right))
}
