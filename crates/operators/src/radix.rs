//! The CPU's radix sort of rows, each with 32 bits of its key.
//!
//! Threads divide a long list by the highest bits that are left, until its parts fit their caches. There
//! each part is sorted from the lowest bits up. All passes are stable.

use std::ops::Range;

use rayon::prelude::*;

use crate::parallel::{rooms_for, shares, split};

/// How many bits a pass looks at, at the most. With more, the lines that it writes would leave the cache.
const PASS_BITS: u32 = 10;
/// So many entries and their copy fit a core's cache.
const CACHED: usize = 1 << 17;
/// So few are sorted sooner by comparisons.
const FEW: usize = 400;

/// A row, below 32 bits of its key or of that key's hash.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry(u64);

impl Entry {
    #[inline(always)]
    pub fn new(key: u32, row: u32) -> Self {
        Self(u64::from(key) << 32 | u64::from(row))
    }

    #[inline(always)]
    pub fn key(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline(always)]
    pub fn row(self) -> u32 {
        self.0 as u32
    }
}

/// The bits of a key that one pass looks at.
#[derive(Clone, Copy)]
struct Pass {
    shift: u32,
    bits: u32,
}

impl Pass {
    #[inline(always)]
    fn bucket(self, entry: Entry) -> usize {
        (entry.key() >> self.shift) as usize & ((1 << self.bits) - 1)
    }

    fn count(self, entries: &[Entry]) -> Vec<usize> {
        let mut counts = vec![0; 1 << self.bits];
        for &entry in entries {
            counts[self.bucket(entry)] += 1;
        }
        counts
    }

    /// Moves entries to the rooms of their buckets, which are just large enough.
    fn scatter(self, entries: &[Entry], rooms: Vec<&mut [Entry]>) {
        let mut places = Vec::from_iter(rooms.into_iter().map(|room| room.iter_mut()));
        for &entry in entries {
            *places[self.bucket(entry)].next().expect("it was counted") = entry;
        }
    }
}

fn is_sorted(entries: &[Entry]) -> bool {
    let is_in_order =
        |share: Range<usize>| entries[share.start.saturating_sub(1)..share.end].is_sorted();
    shares(entries.len(), CACHED).all(is_in_order)
}

/// Sorts entries whose rows rise, and whose keys have at most so many bits.
pub fn sort(entries: &mut [Entry], bits: u32) {
    if entries.len() <= FEW {
        return entries.sort_unstable();
    }
    if is_sorted(entries) {
        return;
    }
    let mut spare =
        Vec::from_par_iter(rayon::iter::repeat_n(Entry(0), entries.len()).with_min_len(CACHED));
    sort_with(entries, &mut spare, bits);
}

/// The same where only the lowest `bits` of the keys differ.
fn sort_with(entries: &mut [Entry], spare: &mut [Entry], bits: u32) {
    if entries.len() <= FEW {
        return entries.sort_unstable();
    }
    if is_sorted(entries) {
        return;
    }
    if entries.len() <= CACHED {
        return sort_in_cache(entries, spare, bits);
    }
    let pass = Pass { shift: bits.saturating_sub(PASS_BITS), bits: bits.min(PASS_BITS) };
    let lengths = distribute(entries, spare, pass);
    let buckets = split(spare, &lengths).into_par_iter().zip(split(entries, &lengths));
    buckets.for_each(|(bucket, home)| {
        sort_with(bucket, home, pass.shift);
        let pieces = home.par_chunks_mut(CACHED).zip(bucket.par_chunks(CACHED));
        pieces.for_each(|(home, sorted)| home.copy_from_slice(sorted));
    });
}

/// Copies entries to their buckets on all threads, and gives the buckets' lengths.
fn distribute(entries: &[Entry], out: &mut [Entry], pass: Pass) -> Vec<usize> {
    let share = entries.len().div_ceil(4 * rayon::current_num_threads()).max(CACHED / 4);
    let counts = Vec::from_par_iter(entries.par_chunks(share).map(|own| pass.count(own)));
    let (rooms, lengths) = rooms_for(out, &counts);
    entries.par_chunks(share).zip(rooms).for_each(|(own, rooms)| pass.scatter(own, rooms));
    lengths
}

fn sort_in_cache<'a>(mut from: &'a mut [Entry], mut to: &'a mut [Entry], bits: u32) {
    let passes = bits.div_ceil(PASS_BITS + 1);
    let pass_bits = bits.div_ceil(passes);
    for number in 0..passes {
        let pass = Pass { shift: number * pass_bits, bits: pass_bits };
        pass.scatter(from, split(to, &pass.count(from)));
        std::mem::swap(&mut from, &mut to);
    }
    if passes % 2 == 1 {
        to.copy_from_slice(from);
    }
}
