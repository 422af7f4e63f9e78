//! Finds the rows of a table that have given keys.
//!
//! Its entries are sorted by their keys' hash, and a directory says where each bucket of hashes starts.
//! Rows with equal keys are therefore next to each other, in the order of the table. Each bucket also has
//! a small Bloom filter, which turns most absent keys away without a look at the entries.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use rayon::prelude::*;

use crate::keys::Key;

/// How many buckets or rows a thread takes at a time.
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
    /// For each bucket, the [`bloom_bit`] of each of its entries.
    blooms: Vec<u16>,
    /// What leaves of a hash the number of its bucket.
    shift: u32,
    hasher: RandomState,
}

fn shortened(hash: u64) -> u32 {
    (hash ^ hash >> 32) as u32
}

#[inline(always)]
fn hash_of(keys: &[Key], row: u32, hasher: &RandomState) -> u32 {
    shortened(keys.iter().fold(0, |before, key| key.hash(row, before, hasher)))
}

/// The long hashes of consecutive rows. A key at a time is much faster than a row at a time.
pub fn hashes_of(keys: &[Key], rows: Range<usize>, hasher: &RandomState) -> Vec<u64> {
    let mut hashes = vec![0; rows.len()];
    for key in keys {
        key.hash_all(rows.start, &mut hashes, hasher);
    }
    hashes
}

/// The highest bits of a hash pick its bucket, so the lowest pick this.
fn bloom_bit(hash: u32) -> u16 {
    1 << (hash % u16::BITS)
}

impl<'a> Index<'a> {
    /// Lists these rows. Equal keys are in the order of `ranked`, if given.
    pub fn new(
        keys: &'a [Key],
        rows: impl ParallelIterator<Item = u32>,
        ranked: Option<&Key>,
    ) -> Self {
        let hasher = RandomState::default();
        let entry = |row: u32| Entry(u64::from(hash_of(keys, row, &hasher)) << 32 | u64::from(row));
        let mut entries: Vec<Entry> = rows.map(entry).collect();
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
        let bloom_of = |bounds: &[u32]| {
            let bucket = &entries[bounds[0] as usize..bounds[1] as usize];
            bucket.iter().fold(0, |bloom, entry| bloom | bloom_bit(entry.hash()))
        };
        let blooms = starts.par_windows(2).with_min_len(SHARE).map(bloom_of).collect();
        Self { keys, entries, starts, blooms, shift, hasher }
    }

    /// Those of another table's rows that may have candidates.
    pub fn sift(&self, others: &[Key], rows: Range<usize>) -> Vec<u32> {
        let mut kept = vec![0; rows.len()];
        let mut count = 0;
        for (row, hash) in rows.clone().zip(hashes_of(others, rows, &self.hasher)) {
            let hash = shortened(hash);
            // A branch here would be mispredicted often.
            kept[count] = row as u32;
            count += usize::from(self.blooms[(hash >> self.shift) as usize] & bloom_bit(hash) != 0);
        }
        kept.truncate(count);
        kept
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
    /// Each thread's table of a partition should stay in its cache.
    const PARTITIONS: usize = 256;
    let is_same = |row: u32, other: u32| keys.iter().all(|key| key.is_same(row, key, other));
    // The table takes its tags from the highest bits, and its slots from the lowest.
    let table_hash = |entry: &Entry| u64::from(entry.hash()) * (1 << 32 | 1);
    let first_in = |seen: &mut HashTable<Entry>, entry: Entry| {
        let is_equal =
            |other: &Entry| other.hash() == entry.hash() && is_same(entry.row(), other.row());
        seen.entry(table_hash(&entry), is_equal, table_hash).or_insert(entry).get().row()
    };

    // Repeats within a thread's share are found in its cache. The other rows go on to their partitions.
    let hasher = RandomState::default();
    let firsts = Vec::from_par_iter((0..rows as u32).into_par_iter().map(AtomicU32::new));
    let of_share = |(share, firsts): (usize, &[AtomicU32])| {
        let start = share * SHARE;
        let hashes = hashes_of(keys, start..start + firsts.len(), &hasher);
        let mut seen = HashTable::with_capacity(firsts.len());
        let mut partitions = vec![Vec::new(); PARTITIONS];
        for ((row, hash), first) in (start as u32..).zip(hashes).zip(firsts) {
            let entry = Entry(hash >> 32 << 32 | u64::from(row));
            match first_in(&mut seen, entry) {
                own if own == row => partitions[hash as usize % PARTITIONS].push(entry),
                earlier => first.store(earlier, Relaxed),
            }
        }
        partitions
    };
    let shares: Vec<_> = firsts.par_chunks(SHARE).enumerate().map(of_share).collect();
    (0..PARTITIONS).into_par_iter().for_each(|partition| {
        let mut seen = HashTable::new();
        for &entry in shares.iter().flat_map(|share| &share[partition]) {
            let first = first_in(&mut seen, entry);
            if first != entry.row() {
                firsts[entry.row() as usize].store(first, Relaxed);
            }
        }
    });
    // A row names the first of its share, and that one the first of all.
    let first_of = |row: &AtomicU32| firsts[row.load(Relaxed) as usize].load(Relaxed);
    firsts.par_iter().with_min_len(SHARE).map(first_of).collect()
}

/// The rows that are the first with their keys, given [`first_of_each`].
pub fn leading_rows(firsts: &[u32]) -> Vec<u32> {
    (0..firsts.len() as u32).into_par_iter().filter(|&row| firsts[row as usize] == row).collect()
}
