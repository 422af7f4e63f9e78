//! Finds equal rows whose keys are integers that lie close together. Each combination of those has a slot of
//! its own, so nothing is hashed or compared.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rayon::prelude::*;

use crate::keys::Key;

/// How many rows a thread takes at a time.
const SHARE: usize = 1 << 13;
/// So many slots stay in a core's cache.
const MOST_SLOTS: usize = 1 << 17;

/// A key's part in the number of a slot.
struct Digit<'a> {
    key: &'a Key,
    words: &'a [i64],
    least: i64,
    /// How many values it can have. The last stands for a missing one.
    base: u32,
}

impl<'a> Digit<'a> {
    fn of(key: &'a Key) -> Option<Self> {
        let words = key.words()?;
        let widen = |a: (i64, i64), b: (i64, i64)| (a.0.min(b.0), a.1.max(b.1));
        // A missing value is any word, which at worst makes the range wider.
        let of_share = |share: &[i64]| {
            let extremes = share.iter().map(|&word| (word, word)).reduce(widen)?;
            (extremes.1.abs_diff(extremes.0) < MOST_SLOTS as u64).then_some(extremes)
        };
        let all = words.par_chunks(SHARE).map(of_share).try_reduce_with(|a, b| Some(widen(a, b)));
        let (least, greatest) = all??;
        let base = u32::try_from(greatest.abs_diff(least)).ok()?.checked_add(2)?;
        Some(Self { key, words, least, base })
    }

    /// Appends its value to the slots of consecutive rows.
    fn append(&self, first_row: usize, slots: &mut [u32]) {
        let distances = self.words[first_row..].iter().map(|word| (word - self.least) as u32);
        if !self.key.has_nulls() {
            for (slot, distance) in slots.iter_mut().zip(distances) {
                *slot = *slot * self.base + distance;
            }
            return;
        }
        for ((row, slot), distance) in (first_row as u32..).zip(slots).zip(distances) {
            let digit = if self.key.is_null(row) { self.base - 1 } else { distance };
            *slot = *slot * self.base + digit;
        }
    }
}

/// For each of so many rows the first that has the same keys, if those are dense.
pub fn first_of_each(keys: &[Key], rows: usize) -> Option<Vec<u32>> {
    let digits: Vec<Digit<'_>> = keys.iter().map(Digit::of).collect::<Option<_>>()?;
    let count =
        digits.iter().try_fold(1, |count: usize, digit| count.checked_mul(digit.base as usize))?;
    // A few rows must not pay for many slots.
    if count > MOST_SLOTS.min(8 * rows) {
        return None;
    }
    let firsts = Vec::from_iter((0..count).map(|_| AtomicU32::new(u32::MAX)));
    let mut slots = vec![0; rows];
    slots.par_chunks_mut(SHARE).enumerate().for_each(|(share, slots)| {
        for digit in &digits {
            digit.append(share * SHARE, slots);
        }
        for (row, &slot) in ((share * SHARE) as u32..).zip(&*slots) {
            let first = &firsts[slot as usize];
            // Threads that all wrote to a busy slot would wait for each other.
            if row < first.load(Relaxed) {
                first.fetch_min(row, Relaxed);
            }
        }
    });
    slots.par_chunks_mut(SHARE).for_each(|slots| {
        for slot in slots {
            *slot = firsts[*slot as usize].load(Relaxed);
        }
    });
    Some(slots)
}
