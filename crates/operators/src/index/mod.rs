//! Finds the `rows` of a table that have given keys. This is the CPU's index, and `gpu` has its twin.
//! `firsts` finds the equal rows of one table, with no hash if their keys are `dense`.
//!
//! The entries are sorted by a 32-bit code of their keys, and a directory says where each bucket of codes
//! starts. Rows with equal keys are therefore next to each other, in the order in which they were listed.
//! Each bucket also has a small Bloom filter, which turns most absent keys away without a look at the entries.

mod dense;
mod firsts;
pub mod gpu;
mod rows;

use std::ops::Range;

use column::prefetch;
use foldhash::fast::RandomState;
use rayon::prelude::*;

use crate::keys::Key;
use crate::parallel::{picked, shares};
use crate::radix::{self, Entry};
pub use firsts::{first_of_each, leading_rows};
pub use rows::{Pairs, RowSelection};

/// How many buckets or rows a thread takes at a time.
const SHARE: usize = 1 << 14;

/// How keys become codes.
pub enum Coding {
    /// The one key's distance from its least value, which is at most `span`. Only equal keys have equal
    /// codes, and tables that are in the order of the key are read in order.
    Distance {
        least: i64,
        span: u32,
    },
    Hash(RandomState),
}

pub struct Index<'a> {
    keys: &'a [Key],
    coding: Coding,
    entries: Vec<Entry>,
    starts: Vec<u32>,
    /// For each bucket, the [`bloom_bit`] of each of its entries.
    blooms: Vec<u16>,
    /// What leaves of a code the number of its bucket.
    shift: u32,
}

/// The long hash of a row's keys.
#[inline(always)]
fn hash_of(keys: &[Key], row: u32, hasher: &RandomState) -> u64 {
    keys.iter().fold(0, |before, key| key.hash(row, before, hasher))
}

/// Those of consecutive rows. A key at a time is much faster than a row at a time.
pub fn hashes_of(keys: &[Key], rows: Range<usize>, hasher: &RandomState) -> Vec<u64> {
    let mut hashes = vec![0; rows.len()];
    for key in keys {
        key.hash_all(rows.start, &mut hashes, hasher);
    }
    hashes
}

fn shortened(hash: u64) -> u32 {
    (hash ^ hash >> 32) as u32
}

/// The highest bits of a code pick its bucket, so the lowest pick this.
fn bloom_bit(code: u32) -> u16 {
    1 << (code % u16::BITS)
}

/// The values of the only key, if each is a word.
fn only_words(keys: &[Key]) -> Option<&[i64]> {
    if let [key] = keys { key.words() } else { None }
}

impl Coding {
    /// The best for some rows that have all their keys.
    pub fn new(keys: &[Key], rows: &RowSelection) -> Self {
        let hash = Self::Hash(RandomState::default());
        let Some(words) = only_words(keys) else { return hash };
        let widen = |a: (i64, i64), b: (i64, i64)| (a.0.min(b.0), a.1.max(b.1));
        let of_share = |places: Range<usize>| {
            let words = places.map(|place| words[rows.at(place) as usize]);
            words.map(|word| (word, word)).fold((i64::MAX, i64::MIN), widen)
        };
        let extremes = shares(rows.len(), SHARE).map(of_share).reduce_with(widen);
        let (least, greatest) = extremes.unwrap_or_default();
        match u32::try_from(greatest.abs_diff(least)) {
            Ok(span) => Self::Distance { least, span },
            Err(_) => hash,
        }
    }

    /// Whether rows with these keys would mostly read the index near where the row before them did.
    pub fn is_read_in_order(&self, keys: &[Key]) -> bool {
        /// About how many pairs of neighbouring rows are looked at.
        const SAMPLES: usize = 64;
        /// The entries of keys that are no further apart are likely to be in the cache together.
        const CLOSE: u64 = 1 << 10;
        let (Self::Distance { .. }, Some(words)) = (self, only_words(keys)) else { return false };
        let pairs = words.windows(2).step_by(words.len() / SAMPLES + 1);
        let count = pairs.len();
        let close = pairs.filter(|pair| pair[0].abs_diff(pair[1]) <= CLOSE).count();
        2 * close >= count
    }

    /// How many bits a code has.
    fn bits(&self) -> u32 {
        match self {
            Self::Distance { span, .. } => span.max(&1).ilog2() + 1,
            Self::Hash(_) => u32::BITS,
        }
    }

    /// A row's code, unless it is clear that no entry has its keys.
    #[inline(always)]
    fn code(&self, keys: &[Key], row: u32) -> Option<u32> {
        match self {
            Self::Distance { least, span } => {
                let distance = only_words(keys)?[row as usize].wrapping_sub(*least) as u64;
                (distance <= u64::from(*span) && !keys[0].is_null(row)).then_some(distance as u32)
            }
            Self::Hash(hasher) => Some(shortened(hash_of(keys, row, hasher))),
        }
    }
}

impl<'a> Index<'a> {
    /// Lists some rows that have all their keys, in the coding that was made for them.
    pub fn new(keys: &'a [Key], rows: &RowSelection, coding: Coding) -> Self {
        let entry = |place: usize| {
            Entry::new(coding.code(keys, rows.at(place)).expect("it is listed"), place as u32)
        };
        let mut entries =
            Vec::from_par_iter((0..rows.len()).into_par_iter().with_min_len(SHARE).map(entry));
        radix::sort(&mut entries, coding.bits());
        if let RowSelection::Listed(rows) = rows {
            let with_row =
                |entry: &mut Entry| *entry = Entry::new(entry.key(), rows[entry.row() as usize]);
            entries.par_iter_mut().with_min_len(SHARE).for_each(with_row);
        }

        let bits = entries.len().max(2).ilog2().min(coding.bits());
        let shift = coding.bits() - bits;
        let bucket_of = |entry: &Entry| (entry.key() >> shift) as usize;
        let starts_of = |buckets: Range<usize>| {
            let mut at = entries.partition_point(|entry| bucket_of(entry) < buckets.start);
            let start_of = |bucket: usize| {
                at += entries[at..].iter().take_while(|entry| bucket_of(entry) < bucket).count();
                at as u32
            };
            buckets.map(start_of).collect()
        };
        let starts = picked((1 << bits) + 1, &starts_of);
        let bloom_of = |bounds: &[u32]| {
            let bucket = &entries[bounds[0] as usize..bounds[1] as usize];
            bucket.iter().fold(0, |bloom, entry| bloom | bloom_bit(entry.key()))
        };
        let blooms = starts.par_windows(2).with_min_len(SHARE).map(bloom_of).collect();
        Self { keys, coding, entries, starts, blooms, shift }
    }

    /// Those of another table's rows that may have candidates, each with its code.
    pub fn sift(&self, others: &[Key], rows: Range<usize>) -> Vec<Entry> {
        let mut kept = vec![Entry::new(0, 0); rows.len()];
        let mut count = 0;
        let mut offer = |row: usize, code: u32, is_possible: bool| {
            // A branch here would be mispredicted often.
            kept[count] = Entry::new(code, row as u32);
            let bloom = self.blooms[(code >> self.shift) as usize];
            count += usize::from(is_possible & (bloom & bloom_bit(code) != 0));
        };
        if let Coding::Hash(hasher) = &self.coding {
            for (row, hash) in rows.clone().zip(hashes_of(others, rows, hasher)) {
                offer(row, shortened(hash), true);
            }
        } else {
            for row in rows {
                let code = self.coding.code(others, row as u32);
                offer(row, code.unwrap_or(0), code.is_some());
            }
        }
        kept.truncate(count);
        kept
    }

    #[inline(always)]
    fn bucket(&self, code: u32) -> &[Entry] {
        let bucket = (code >> self.shift) as usize;
        &self.entries[self.starts[bucket] as usize..self.starts[bucket + 1] as usize]
    }

    /// Those of another table's rows that may have partners, each with the entries that may have its keys.
    /// Nearly always they all do. The rows should be so few that their entries stay in the cache.
    pub fn candidates(&self, others: &[Key], rows: Range<usize>) -> Vec<(u32, &[Entry])> {
        // Each step is taken for all rows before the next, so that their waits for memory overlap.
        let sifted = self.sift(others, rows);
        let bucket_of = |sought: &Entry| {
            let bucket = self.bucket(sought.key());
            bucket.first().into_iter().for_each(prefetch);
            (sought.row(), bucket)
        };
        let mut all = Vec::from_iter(sifted.iter().map(bucket_of));
        for ((_, entries), sought) in all.iter_mut().zip(&sifted) {
            *entries = with_code(entries, sought.key());
            if let (Coding::Hash(_), Some(first)) = (&self.coding, entries.first()) {
                self.keys.iter().for_each(|key| key.prefetch(first.row()));
            }
        }
        all
    }

    /// Whether a candidate of another table's row has its keys.
    #[inline(always)]
    pub fn has_keys(&self, candidate: Entry, others: &[Key], row: u32) -> bool {
        matches!(self.coding, Coding::Distance { .. })
            || self
                .keys
                .iter()
                .zip(others)
                .all(|(own, other)| own.is_same(candidate.row(), other, row))
    }

    /// The most candidates that any keys have.
    pub fn longest_run(&self) -> usize {
        self.starts.par_windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or(0) as usize
    }

    /// Whether any entry has the keys of another table's row.
    pub fn contains(&self, others: &[Key], row: u32) -> bool {
        let Some(code) = self.coding.code(others, row) else { return false };
        with_code(self.bucket(code), code).iter().any(|&entry| self.has_keys(entry, others, row))
    }
}

/// Those of a bucket's entries that have a code.
#[inline(always)]
fn with_code(bucket: &[Entry], code: u32) -> &[Entry] {
    let from_first = &bucket[bucket.partition_point(|entry| entry.key() < code)..];
    &from_first[..from_first.partition_point(|entry| entry.key() == code)]
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROWS: i64 = 100_000;

    fn is_read_in_order(listed: Vec<i64>, asking: Vec<i64>) -> bool {
        let rows = RowSelection::All(listed.len());
        Coding::new(&[Key::of_words(listed)], &rows).is_read_in_order(&[Key::of_words(asking)])
    }

    #[test]
    fn only_close_keys_that_follow_each_other_read_an_index_in_order() {
        let ascending = || Vec::from_iter(0..ROWS);
        let descending = Vec::from_iter((0..ROWS).rev());
        let scattered = Vec::from_iter((0..ROWS).map(|row| row * 38_197 % ROWS));
        let hashed = vec![0, i64::MAX];
        assert!(is_read_in_order(ascending(), ascending()));
        assert!(is_read_in_order(ascending(), descending));
        assert!(is_read_in_order(ascending(), Vec::new()));
        assert!(!is_read_in_order(ascending(), scattered));
        assert!(!is_read_in_order(hashed, ascending()));
    }
}
