//! A column's different values in order, with the count of rows up to each.

use std::ops::Range;

use column::Identity;
use rayon::prelude::*;

use crate::parallel::split;
use crate::sample_sort::{self, Sorted};

/// A value, and a count of rows.
pub type Counted = (Identity, u64);

pub struct Ranked {
    /// Those of all stretches, each with how many rows of its stretch have a value that is no greater.
    values: Vec<Counted>,
    /// None is empty.
    stretches: Vec<Stretch>,
}

struct Stretch {
    /// How many rows have a value of an earlier stretch.
    rows_before: u64,
    places: Range<usize>,
}

/// Nearly all values differ in their words, which compare faster than the whole.
fn word_of(counted: &Counted) -> i64 {
    counted.0.word
}

/// Moves the different ones of some values to the front, adds their rows up, and says how many they are.
/// The values are in the order of their words.
fn accumulate(values: &mut [Counted]) -> usize {
    for ties in values.chunk_by_mut(|left, right| word_of(left) == word_of(right)) {
        ties.sort_unstable_by_key(|(value, _)| value.excess);
    }
    let mut different = 0;
    let mut rows = 0;
    for at in 0..values.len() {
        let (value, count) = values[at];
        rows += count;
        // `1.0` and `1.00` are two texts of one value.
        if different == 0 || values[different - 1].0 != value {
            different += 1;
        }
        values[different - 1] = (value, rows);
    }
    different
}

impl Ranked {
    /// A thread takes a run at a time.
    pub fn new(runs: Vec<Vec<Counted>>) -> Self {
        let parts = Vec::from_iter(runs.iter().map(Vec::as_slice));
        let Sorted { items: mut values, lengths } = sample_sort::sort(&parts, word_of);
        let ranges = split(&mut values, &lengths);
        let counts = Vec::from_par_iter(ranges.into_par_iter().map(accumulate));

        let mut stretches = Vec::new();
        let mut rows_before = 0;
        let mut start = 0;
        for (length, different) in lengths.into_iter().zip(counts) {
            if different > 0 {
                stretches.push(Stretch { rows_before, places: start..start + different });
                rows_before += values[start + different - 1].1;
            }
            start += length;
        }
        Self { values, stretches }
    }

    fn of(&self, stretch: &Stretch) -> &[Counted] {
        &self.values[stretch.places.clone()]
    }

    pub fn distinct(&self) -> u64 {
        self.stretches.iter().map(|stretch| stretch.places.len() as u64).sum()
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = Identity> {
        self.stretches.iter().flat_map(|stretch| self.of(stretch)).map(|(value, _)| *value)
    }

    /// How many rows have one of the least values, which are those for which `holds` does.
    pub fn rows_while(&self, holds: impl Fn(Identity) -> bool) -> u64 {
        let begun = self.stretches.partition_point(|stretch| holds(self.of(stretch)[0].0));
        let Some(stretch) = self.stretches[..begun].last() else { return 0 };
        let values = self.of(stretch);
        stretch.rows_before + values[values.partition_point(|(value, _)| holds(*value)) - 1].1
    }

    /// The value of the row with this rank from 0.
    pub fn at(&self, rank: u64) -> Identity {
        let begun = self.stretches.partition_point(|stretch| stretch.rows_before <= rank);
        let stretch = &self.stretches[begun - 1];
        let values = self.of(stretch);
        values[values.partition_point(|(_, rows)| stretch.rows_before + rows <= rank)].0
    }
}
