//! A column's different values in order. Threads sort their own runs, and then each merges one range
//! of values from all runs, so no step is left to one thread.

use column::Identity;
use rayon::prelude::*;

/// A value, and a count of rows.
pub type Counted = (Identity, u64);

pub struct Ranked {
    /// None is empty.
    ranges: Vec<Range>,
}

struct Range {
    /// How many rows have a value of an earlier range.
    rows_before: u64,
    /// Each with how many rows of this range have a value that is no greater.
    values: Vec<Counted>,
}

/// Nearly all values differ in their words, which compare faster than the whole.
fn word_of(counted: &Counted) -> i64 {
    counted.0.word
}

/// The different values of some runs whose words are from `least` on, and below `limit`.
fn merge(runs: &[Vec<Counted>], least: Option<i64>, limit: Option<i64>) -> Vec<Counted> {
    let stretches = runs.iter().map(|run| {
        let place = |bound: i64| run.partition_point(|counted| word_of(counted) < bound);
        &run[least.map_or(0, place)..limit.map_or(run.len(), place)]
    });
    let mut values = Vec::from_iter(stretches).concat();
    values.sort_unstable_by_key(word_of);
    for ties in values.chunk_by_mut(|left, right| word_of(left) == word_of(right)) {
        ties.sort_unstable_by_key(|(value, _)| value.excess);
    }
    let mut rows = 0;
    for (_, count) in &mut values {
        rows += *count;
        *count = rows;
    }
    // `1.0` and `1.00` are two texts of one value.
    values.dedup_by(|later, earlier| {
        let is_same = later.0 == earlier.0;
        if is_same {
            earlier.1 = later.1;
        }
        is_same
    });
    values
}

impl Ranked {
    /// Values lie in `runs` by their hashes, so any run is a fair sample of all.
    pub fn new(mut runs: Vec<Vec<Counted>>) -> Self {
        runs.par_iter_mut().for_each(|run| run.sort_unstable_by_key(word_of));
        let sample = &runs[0];
        let step = sample.len().div_ceil(runs.len()).max(1);
        let splitters = sample.iter().step_by(step).skip(1).map(|counted| Some(word_of(counted)));
        let bounds = Vec::from_iter([None].into_iter().chain(splitters).chain([None]));
        let merged: Vec<_> =
            bounds.par_windows(2).map(|bounds| merge(&runs, bounds[0], bounds[1])).collect();

        let mut ranges = Vec::new();
        let mut rows_before = 0;
        for values in merged {
            if let Some(&(_, rows)) = values.last() {
                ranges.push(Range { rows_before, values });
                rows_before += rows;
            }
        }
        Self { ranges }
    }

    pub fn distinct(&self) -> u64 {
        self.ranges.iter().map(|range| range.values.len() as u64).sum()
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = Identity> {
        self.ranges.iter().flat_map(|range| &range.values).map(|(value, _)| *value)
    }

    /// How many rows have one of the least values, which are those for which `holds` does.
    pub fn rows_while(&self, holds: impl Fn(Identity) -> bool) -> u64 {
        let begun = self.ranges.partition_point(|range| holds(range.values[0].0));
        let Some(Range { rows_before, values }) = self.ranges[..begun].last() else { return 0 };
        rows_before + values[values.partition_point(|(value, _)| holds(*value)) - 1].1
    }

    /// The value of the row with this rank from 0.
    pub fn at(&self, rank: u64) -> Identity {
        let begun = self.ranges.partition_point(|range| range.rows_before <= rank);
        let Range { rows_before, values } = &self.ranges[begun - 1];
        values[values.partition_point(|(_, rows)| rows_before + rows <= rank)].0
    }
}
