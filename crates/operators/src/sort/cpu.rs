//! Sorts by the first digit of the keys, and then each run of ties by the next.

use rayon::prelude::*;

use super::normalised::Digit;
use crate::radix::{self, Entry};

/// How many rows a thread takes at a time.
const SHARE: usize = 1 << 14;

/// The numbers of so many rows, in the order of their digits.
pub fn sort(digits: &[Digit<'_>], rows: usize) -> Vec<u32> {
    let all = (0..rows as u32).into_par_iter().with_min_len(SHARE);
    let Some(first) = digits.first() else { return all.collect() };
    let mut entries = Vec::from_par_iter(all.map(|row| Entry::new(first.of(row), row)));
    sort_entries(&mut entries, digits);
    entries.par_iter().with_min_len(SHARE).map(|entry| entry.row()).collect()
}

/// Sorts entries that have the first of these digits as their keys.
fn sort_entries(entries: &mut [Entry], digits: &[Digit<'_>]) {
    radix::sort(entries, digits[0].bits);
    let Some(next) = digits.get(1) else { return };
    let ties = |a: &Entry, b: &Entry| a.key() == b.key();
    let take_next = |entry: &mut Entry| *entry = Entry::new(next.of(entry.row()), entry.row());
    let sort_run = |run: &mut [Entry]| {
        match run.len() {
            1 => return,
            2..SHARE => run.iter_mut().for_each(take_next),
            _ => run.par_iter_mut().with_min_len(SHARE).for_each(take_next),
        }
        sort_entries(run, &digits[1..]);
    };
    if entries.len() < SHARE {
        entries.chunk_by_mut(ties).for_each(sort_run);
    } else {
        entries.par_chunk_by_mut(ties).for_each(sort_run);
    }
}
