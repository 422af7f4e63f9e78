//! Looks for the partners of the left side's rows by the equalities and the bounds, on either device.

use std::cmp::Ordering;
use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use column::{Result, passes};
use rayon::prelude::*;

use super::kind::Wanted;
use crate::Executor;
use crate::index::gpu::{Inequality, Lookup, Partners, Side};
use crate::index::{Coding, Index, Pairs, RowSelection};
use crate::keys::Key;
use crate::offload::Gpu;
use crate::parallel::{picked, shares};
use crate::radix::Entry;
use crate::sort::{Direction, order};
use crate::table::check_rows;

/// How many rows a thread probes with at a time.
const SHARE: usize = 1 << 12;
/// How many times as many rows as the left a right side must have to be sifted.
const LOPSIDED: usize = 4;
/// An index of so many rows stays in a core's cache.
const CACHED_ROWS: usize = 1 << 16;
/// A thread's seconds to list a row or to probe with one: where that waits for no memory, where it does,
/// and for each bound.
const NEAR: f64 = 8e-9;
const FAR: f64 = 25e-9;
const BOUNDING: f64 = 60e-9;

/// The values of comparisons on both sides.
#[derive(Default)]
pub struct Keys {
    pub left: Vec<Key>,
    pub right: Vec<Key>,
}

pub struct Search {
    equal: Keys,
    /// Those on the right are one value, perhaps in several types.
    bounds: Keys,
    /// For each bound, the test of the right's value against the left's.
    tests: Vec<u32>,
    left_rows: usize,
    /// The rows on the right that may be partners, in the order of their bounded value.
    listed: RowSelection,
}

/// Takes pairs in order, and says whether it wants more.
pub type Take<'a> = &'a mut dyn FnMut(Pairs) -> bool;

fn with_values(equal: &[Key], bounds: &[Key], rows: usize) -> RowSelection {
    RowSelection::with_values(&Vec::from_iter(equal.iter().chain(bounds)), rows)
}

impl Search {
    pub fn new(
        executor: &Executor<'_>,
        equal: Keys,
        bounds: Keys,
        tests: Vec<u32>,
        left_rows: usize,
        right_rows: usize,
    ) -> Result<Self> {
        let mut listed = if right_rows > LOPSIDED * left_rows && !equal.left.is_empty() {
            // Indexing is slow, so a small left side first turns away most rows that it cannot ask for.
            let asking = with_values(&equal.left, &[], left_rows);
            let of_left = Index::new(&equal.left, &asking, Coding::new(&equal.left, &asking));
            let has_values =
                |&row: &u32| !equal.right.iter().chain(&bounds.right).any(|key| key.is_null(row));
            let sift = |rows: Range<usize>| {
                of_left
                    .sift(&equal.right, rows)
                    .into_iter()
                    .map(Entry::row)
                    .filter(has_values)
                    .collect()
            };
            RowSelection::Listed(picked(right_rows, &sift))
        } else {
            with_values(&equal.right, &bounds.right, right_rows)
        };
        if let Some(bounded) = bounds.right.first() {
            let key = match &listed {
                RowSelection::All(_) => bounded.clone(),
                RowSelection::Listed(rows) => bounded.take(rows),
            };
            let places = order(executor, &[(key, Direction::default())], listed.len(), usize::MAX)?;
            listed = RowSelection::Listed(listed.at_all(places));
        }
        Ok(Self { equal, bounds, tests, left_rows, listed })
    }

    fn partners(&self, wanted: Wanted) -> Partners {
        match wanted {
            Wanted::All => Partners::All,
            Wanted::Nearest if passes(self.tests[0], Ordering::Less) => Partners::Last,
            Wanted::Nearest | Wanted::Any => Partners::First,
        }
    }

    /// The coding of the CPU's index.
    pub fn coding(&self) -> Coding {
        Coding::new(&self.equal.right, &self.listed)
    }

    pub fn on_cpu(&self, coding: Coding) -> Probe<'_> {
        Probe { search: self, index: Index::new(&self.equal.right, &self.listed, coding) }
    }

    /// Has the GPU search, if it should. `work` runs the lookup there.
    pub fn on_gpu<T>(
        &self,
        executor: &Executor<'_>,
        coding: &Coding,
        wanted: Wanted,
        work: impl FnOnce(&Lookup<'_>, &Gpu) -> gpu::Result<Option<T>>,
    ) -> Result<Option<T>> {
        let inequality = |(at, &test): (usize, &u32)| Inequality {
            values: &self.bounds.right[at],
            limits: &self.bounds.left[at],
            is_upper: passes(test, Ordering::Less),
            is_inclusive: passes(test, Ordering::Equal),
        };
        let probing = with_values(&self.equal.left, &self.bounds.left, self.left_rows);
        let lookup = Lookup {
            left: Side { keys: &self.equal.left, rows: &probing },
            right: Side { keys: &self.equal.right, rows: &self.listed },
            inequalities: self.tests.iter().enumerate().map(inequality).collect(),
            partners: self.partners(wanted),
        };
        let is_near = self.listed.len() <= CACHED_ROWS || coding.is_read_in_order(&self.equal.left);
        let row_seconds = if is_near { NEAR } else { FAR };
        let bounding = (self.left_rows * self.tests.len()) as f64 * BOUNDING;
        let cost =
            lookup.cost((self.left_rows + self.listed.len()) as f64 * row_seconds + bounding);
        executor.on_gpu("find pairs on the GPU", &cost, |gpu| work(&lookup, gpu))
    }
}

/// Keeps of each row's candidates, which are in the order of their `values`, those that pass a test against
/// the row's limit. All binary searches take each step together, so that their waits for memory overlap.
fn narrow(candidates: &mut [(u32, &[Entry])], values: &Key, test: u32, limits: &Key) {
    let keeps_start = passes(test, Ordering::Less);
    for (row, entries) in candidates.iter_mut() {
        if limits.is_null(*row) {
            *entries = &[];
        }
    }
    // Where the test's outcome changes in each row's candidates, as far as that is known.
    let mut changes = Vec::from_iter(candidates.iter().map(|(_, entries)| 0..entries.len()));
    let middle_of = |range: &Range<usize>| range.start + range.len() / 2;
    while changes.iter().any(|range| !range.is_empty()) {
        for (range, (_, entries)) in changes.iter().zip(&*candidates) {
            if !range.is_empty() {
                values.prefetch(entries[middle_of(range)].row());
            }
        }
        for (range, &(row, entries)) in changes.iter_mut().zip(&*candidates) {
            if Range::is_empty(range) {
                continue;
            }
            let middle = middle_of(range);
            let holds = passes(test, values.compare(entries[middle].row(), limits, row));
            let is_before_change = holds == keeps_start;
            range.start = select_unpredictable(is_before_change, middle + 1, range.start);
            range.end = select_unpredictable(is_before_change, range.end, middle);
        }
    }
    for (range, (_, entries)) in changes.iter().zip(candidates) {
        let (before, after) = entries.split_at(range.start);
        *entries = if keeps_start { before } else { after };
    }
}

/// A search with the CPU's index.
pub struct Probe<'a> {
    search: &'a Search,
    index: Index<'a>,
}

impl Probe<'_> {
    /// Shows `visit` those of some rows on the left that may have partners, each with its candidates.
    #[inline(always)]
    fn each_row(
        &self,
        rows: Range<usize>,
        mut visit: impl FnMut(u32, &[Entry]) -> Option<()>,
    ) -> Option<()> {
        let Search { equal, bounds, tests, .. } = self.search;
        let mut candidates = self.index.candidates(&equal.left, rows);
        for (at, &test) in tests.iter().enumerate() {
            narrow(&mut candidates, &bounds.right[at], test, &bounds.left[at]);
        }
        for (row, entries) in candidates {
            visit(row, entries)?;
        }
        Some(())
    }

    /// The pairs of these rows on the left, unless there are more than `most`.
    fn pairs(&self, rows: Range<usize>, partners: Partners, most: usize) -> Option<Pairs> {
        let share = (rows.len() / (4 * rayon::current_num_threads())).clamp(1, SHARE);
        let total = AtomicUsize::new(0);
        let count_in = |more: usize| (total.fetch_add(more, Relaxed) + more <= most).then_some(());
        let of_share = |own: Range<usize>| {
            let mut pairs = Pairs::default();
            let mut counted = 0;
            self.each_row(rows.start + own.start..rows.start + own.end, |row, candidates| {
                let has_keys =
                    |entry: &&Entry| self.index.has_keys(**entry, &self.search.equal.left, row);
                let mut found = candidates.iter().filter(has_keys);
                let mut add = |entry: &Entry| {
                    pairs.left.push(row);
                    pairs.right.push(entry.row());
                };
                match partners {
                    Partners::All => found.for_each(add),
                    Partners::First => found.next().into_iter().for_each(&mut add),
                    Partners::Last => found.next_back().into_iter().for_each(&mut add),
                }
                if pairs.left.len() - counted > SHARE {
                    count_in(pairs.left.len() - counted)?;
                    counted = pairs.left.len();
                }
                Some(())
            })?;
            count_in(pairs.left.len() - counted)?;
            Some(pairs)
        };
        Some(Pairs::concatenate(shares(rows.len(), share).map(of_share).collect::<Option<_>>()?))
    }

    /// How many candidates each row on the left has.
    fn counts(&self) -> Vec<u32> {
        let of_share = |rows: Range<usize>| {
            let mut counts = vec![0; rows.len()];
            self.each_row(rows.clone(), |row, candidates| {
                counts[row as usize - rows.start] = candidates.len() as u32;
                Some(())
            });
            counts
        };
        picked(self.search.left_rows, &of_share)
    }

    /// How many they have together.
    pub fn count(&self) -> usize {
        self.counts().par_iter().map(|&count| count as usize).sum()
    }

    /// All pairs that are wanted, unless there are more than `most`.
    pub fn all(&self, wanted: Wanted, most: usize) -> Result<Option<Pairs>> {
        let rows = self.search.left_rows;
        // Only a join of many with many can outgrow the limit, and it should fail before it fills memory.
        if wanted == Wanted::All
            && self.index.longest_run().saturating_mul(rows) >= u32::MAX as usize
        {
            check_rows(self.count())?;
        }
        Ok(self.pairs(0..rows, self.search.partners(wanted), most))
    }

    /// Gives all pairs to `take`, about `wave_rows` at a time.
    pub fn in_waves(&self, wave_rows: usize, take: Take<'_>) {
        let counts = self.counts();
        let mut start = 0;
        while start < counts.len() {
            let mut end = start;
            let mut size = 0;
            while end < counts.len() && size < wave_rows {
                size += counts[end] as usize;
                end += 1;
            }
            if !take(self.pairs(start..end, Partners::All, usize::MAX).expect("there is no limit"))
            {
                return;
            }
            start = end;
        }
    }
}
