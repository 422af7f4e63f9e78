//! Finds the first row that has each row's keys. Missing values are equal here.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use column::Result;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use rayon::prelude::*;

use super::gpu::{Lookup, Partners, Side};
use super::{RowSelection, dense, hashes_of};
use crate::Executor;
use crate::keys::Key;
use crate::parallel::{concatenate, rows_where};
use crate::radix::Entry;

/// How many rows a thread hashes at a time, and how many different ones its cache holds.
const CACHED: usize = 1 << 14;
/// The seconds that a thread takes for a row.
const ROW_SECONDS: f64 = 25e-9;

/// For each of so many rows, the first that has the same keys.
pub fn first_of_each(executor: &Executor<'_>, keys: &[Key], rows: usize) -> Result<Vec<u32>> {
    if keys.is_empty() {
        return Ok(vec![0; rows]);
    }
    // On the GPU the table is joined with itself.
    let all = Side { keys, rows: &RowSelection::All(rows) };
    let lookup =
        Lookup { left: all, right: all, inequalities: Vec::new(), partners: Partners::First };
    let cost = lookup.cost(rows as f64 * ROW_SECONDS);
    let on_gpu = executor.on_gpu("find equal rows on the GPU", &cost, |gpu| {
        let mut waves = Vec::new();
        let is_done = lookup.run(gpu, executor.wave_rows, usize::MAX, &mut |pairs| {
            waves.push(pairs.right);
            true
        })?;
        Ok(is_done.then(|| concatenate(&waves)))
    })?;
    let on_cpu = || dense::first_of_each(keys, rows).unwrap_or_else(|| by_hashes(keys, rows));
    Ok(on_gpu.unwrap_or_else(|| executor.phase("find equal rows on the CPU", on_cpu)))
}

fn by_hashes(keys: &[Key], rows: usize) -> Vec<u32> {
    /// Each thread's table of a partition should stay in its cache.
    const PARTITIONS: usize = 256;
    let is_same = |row: u32, other: u32| keys.iter().all(|key| key.is_same(row, key, other));
    // The table takes its tags from the highest bits, and its slots from the lowest.
    let table_hash = |entry: &Entry| u64::from(entry.key()) * (1 << 32 | 1);
    let first_in = |seen: &mut HashTable<Entry>, entry: Entry| {
        let is_equal =
            |other: &Entry| other.key() == entry.key() && is_same(entry.row(), other.row());
        seen.entry(table_hash(&entry), is_equal, table_hash).or_insert(entry).get().row()
    };

    // Repeats within a thread's share are found in its cache. The other rows go on to their partitions.
    let hasher = RandomState::default();
    let firsts = Vec::from_par_iter((0..rows as u32).into_par_iter().map(AtomicU32::new));
    let share_rows = rows.div_ceil(2 * rayon::current_num_threads()).clamp(CACHED, 16 * CACHED);
    let of_share = |(share, firsts): (usize, &[AtomicU32])| {
        let mut seen = HashTable::with_capacity(firsts.len().min(CACHED));
        let mut partitions = vec![Vec::new(); PARTITIONS];
        let starts = (share * share_rows..).step_by(CACHED);
        for (start, firsts) in starts.zip(firsts.chunks(CACHED)) {
            // Few keys stay known, so that their rows need not be compared outside the cache.
            if seen.len() >= CACHED * 7 / 8 {
                seen.clear();
            }
            let hashes = hashes_of(keys, start..start + firsts.len(), &hasher);
            for ((row, hash), first) in (start as u32..).zip(hashes).zip(firsts) {
                let entry = Entry::new((hash >> 32) as u32, row);
                match first_in(&mut seen, entry) {
                    own if own == row => partitions[hash as usize % PARTITIONS].push(entry),
                    earlier => first.store(earlier, Relaxed),
                }
            }
        }
        partitions
    };
    let shares: Vec<_> = firsts.par_chunks(share_rows).enumerate().map(of_share).collect();
    (0..PARTITIONS).into_par_iter().for_each(|partition| {
        let mut seen = HashTable::new();
        for &entry in shares.iter().flat_map(|share| &share[partition]) {
            let first = first_in(&mut seen, entry);
            if first != entry.row() {
                firsts[entry.row() as usize].store(first, Relaxed);
            }
        }
    });
    // A row names an earlier one of its share, and that one the first of all.
    let first_of = |row: &AtomicU32| firsts[row.load(Relaxed) as usize].load(Relaxed);
    firsts.par_iter().with_min_len(CACHED).map(first_of).collect()
}

/// The rows that are the first with their keys, given [`first_of_each`].
pub fn leading_rows(firsts: &[u32]) -> Vec<u32> {
    rows_where(firsts.len(), |row| firsts[row as usize] == row)
}
