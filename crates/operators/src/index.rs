//! Finds the rows of a table that have given keys.
//!
//! Its entries are sorted by their keys' hash, and a directory says where each bucket of hashes starts.
//! Rows with equal keys are therefore next to each other, in the order of the table.

use foldhash::fast::RandomState;
use rayon::prelude::*;

use crate::keys::Key;

/// How many buckets a thread finds the starts of at a time.
const SHARE: usize = 1 << 14;

/// A row, below 32 bits of its keys' hash.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry(u64);

impl Entry {
    fn hash(self) -> u32 {
        (self.0 >> 32) as u32
    }

    pub fn row(self) -> u32 {
        self.0 as u32
    }
}

pub struct Index<'a> {
    keys: &'a [Key],
    entries: Vec<Entry>,
    starts: Vec<u32>,
    /// What leaves of a hash the number of its bucket.
    shift: u32,
    hasher: RandomState,
}

#[inline(always)]
fn hash_of(keys: &[Key], row: u32, hasher: &RandomState) -> u32 {
    let hash = keys.iter().fold(0, |before, key| key.hash(row, before, hasher));
    (hash ^ hash >> 32) as u32
}

impl<'a> Index<'a> {
    /// Lists those of so many rows that are `wanted`. Equal keys are in the order of `ranked`, if given.
    pub fn new(
        keys: &'a [Key],
        rows: usize,
        wanted: impl Fn(u32) -> bool + Sync,
        ranked: Option<&Key>,
    ) -> Self {
        let hasher = RandomState::default();
        let entry = |row: u32| Entry(u64::from(hash_of(keys, row, &hasher)) << 32 | u64::from(row));
        let mut entries: Vec<Entry> =
            (0..rows as u32).into_par_iter().filter(|&row| wanted(row)).map(entry).collect();
        match ranked {
            None => entries.par_sort_unstable(),
            Some(key) => entries.par_sort_unstable_by(|a, b| {
                a.hash()
                    .cmp(&b.hash())
                    .then_with(|| key.compare(a.row(), key, b.row()))
                    .then(a.cmp(b))
            }),
        }

        let bits = entries.len().max(2).ilog2();
        let shift = u32::BITS - bits;
        let bucket_of = |entry: &Entry| (entry.hash() >> shift) as usize;
        let mut starts = vec![0; (1 << bits) + 1];
        starts.par_chunks_mut(SHARE).enumerate().for_each(|(share, starts)| {
            let mut at = entries.partition_point(|entry| bucket_of(entry) < share * SHARE);
            for (start, bucket) in starts.iter_mut().zip(share * SHARE..) {
                at += entries[at..].iter().take_while(|entry| bucket_of(entry) < bucket).count();
                *start = at as u32;
            }
        });
        Self { keys, entries, starts, shift, hasher }
    }

    /// The entries that may have the keys of another table's row. Nearly always they all do.
    #[inline(always)]
    pub fn candidates(&self, others: &[Key], row: u32) -> &[Entry] {
        let hash = hash_of(others, row, &self.hasher);
        let bucket = (hash >> self.shift) as usize;
        let bucket = &self.entries[self.starts[bucket] as usize..self.starts[bucket + 1] as usize];
        let from_first = &bucket[bucket.partition_point(|entry| entry.hash() < hash)..];
        &from_first[..from_first.partition_point(|entry| entry.hash() == hash)]
    }

    /// Whether an entry has those keys. Missing values are equal here.
    #[inline(always)]
    pub fn has_keys(&self, entry: Entry, others: &[Key], row: u32) -> bool {
        self.keys.iter().zip(others).all(|(own, other)| own.is_same(entry.row(), other, row))
    }

    /// The most candidates that any keys have.
    pub fn longest_run(&self) -> usize {
        self.starts.par_windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or(0) as usize
    }

    /// The first row that has those keys.
    pub fn first(&self, others: &[Key], row: u32) -> Option<u32> {
        let mut entries = self.candidates(others, row).iter();
        entries.find(|&&entry| self.has_keys(entry, others, row)).map(|entry| entry.row())
    }
}

/// For each of so many rows, the first that has the same keys.
pub fn first_of_each(keys: &[Key], rows: usize) -> Vec<u32> {
    let index = Index::new(keys, rows, |_| true, None);
    (0..rows as u32).into_par_iter().map(|row| index.first(keys, row).unwrap_or(row)).collect()
}

/// The rows that are the first with their keys, given [`first_of_each`].
pub fn leading_rows(firsts: &[u32]) -> Vec<u32> {
    (0..firsts.len() as u32).into_par_iter().filter(|&row| firsts[row as usize] == row).collect()
}
