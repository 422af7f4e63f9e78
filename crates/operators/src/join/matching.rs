//! Finds the pairs of rows of two sides that meet a join's conditions.
//!
//! One side is indexed by its keys in the equalities, and the other's rows probe that. Within equal keys
//! the index is sorted by one value that inequalities bound, so a range join searches and does not
//! scan. Any other condition is tested on the pairs that remain, a wave of them at a time.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow_array::cast::AsArray;
use column::{Error, Result, passes};
use expr::Expr;
use expr::layout::{EQUAL, GREATER, LESS, TEST};
use rayon::prelude::*;

use super::kind::Wanted;
use super::tuples::Tuples;
use crate::Executor;
use crate::index::{Entry, Index};
use crate::keys::Key;
use crate::table::check_rows;

/// How many rows a thread probes with at a time.
const SHARE: usize = 1 << 12;

/// How many times as many rows as the left a right side must have to be sifted.
const LOPSIDED: usize = 4;

/// Rows of two sides, which go together in order.
#[derive(Default)]
pub struct Pairs {
    pub left: Vec<u32>,
    pub right: Vec<u32>,
}

/// A test of a value on the right against one on the left.
#[derive(Clone, Copy)]
struct Comparison<'a> {
    right: &'a Expr,
    test: u32,
    left: &'a Expr,
    whole: &'a Expr,
}

impl<'a> Comparison<'a> {
    fn of(whole: &'a Expr, left: &Tuples<'_>, right: &Tuples<'_>) -> Option<Self> {
        let Expr::Binary(TEST, test, first, second) = whole else { return None };
        let as_typed = Self { right: first, test: *test, left: second, whole };
        let fits = |own: &Self| {
            own.test != LESS | GREATER && right.covers(own.right) && left.covers(own.left)
        };
        [as_typed, as_typed.mirrored()].into_iter().find(fits)
    }

    fn mirrored(self) -> Self {
        let test = self.test & EQUAL | (self.test & LESS) << 2 | (self.test & GREATER) >> 2;
        Self { right: self.left, test, left: self.right, whole: self.whole }
    }
}

/// The values on the left and on the right, if a condition is an equality between two sides.
pub fn sides_of_equality<'a>(
    condition: &'a Expr,
    left: &Tuples<'_>,
    right: &Tuples<'_>,
) -> Option<[&'a Expr; 2]> {
    let comparison = Comparison::of(condition, left, right)?;
    (comparison.test == EQUAL).then_some([comparison.left, comparison.right])
}

/// Whether it is.
pub fn is_equality(condition: &Expr, left: &Tuples<'_>, right: &Tuples<'_>) -> bool {
    sides_of_equality(condition, left, right).is_some()
}

/// The test of the right's value against the left's and those two, if a condition is such an inequality.
pub fn sides_of_inequality<'a>(
    condition: &'a Expr,
    left: &Tuples<'_>,
    right: &Tuples<'_>,
) -> Option<(u32, [&'a Expr; 2])> {
    let comparison = Comparison::of(condition, left, right)?;
    (comparison.test != EQUAL).then_some((comparison.test, [comparison.left, comparison.right]))
}

/// The inequalities on the right's value that has the most of them.
fn best_bounds<'a>(inequalities: &[Comparison<'a>]) -> Vec<Comparison<'a>> {
    let on = |own: &Comparison<'_>| {
        Vec::from_iter(inequalities.iter().copied().filter(|other| other.right == own.right))
    };
    inequalities.iter().map(on).max_by_key(Vec::len).unwrap_or_default()
}

/// The values of comparisons on both sides.
struct Keys {
    left: Vec<Key>,
    right: Vec<Key>,
}

impl Keys {
    fn new(
        executor: &Executor<'_>,
        comparisons: &[Comparison<'_>],
        left: &Tuples<'_>,
        right: &Tuples<'_>,
    ) -> Result<Self> {
        let left =
            left.evaluate(executor, &Vec::from_iter(comparisons.iter().map(|own| own.left)))?;
        let right =
            right.evaluate(executor, &Vec::from_iter(comparisons.iter().map(|own| own.right)))?;
        let pairs = left.iter().zip(&right).map(|(left, right)| Key::pair(left, right));
        let (left, right) = pairs.collect::<Result<_>>()?;
        Ok(Self { left, right })
    }
}

fn has_all(keys: &[Key], row: u32) -> bool {
    !keys.iter().any(|key| key.is_null(row))
}

/// The right side's index, and what the left probes it with.
struct Probe<'a> {
    index: Index<'a>,
    equal: &'a Keys,
    bounds: &'a Keys,
    tests: Vec<u32>,
}

impl<'a> Probe<'a> {
    fn new(
        equal: &'a Keys,
        bounds: &'a Keys,
        tests: Vec<u32>,
        left_rows: usize,
        right_rows: usize,
    ) -> Self {
        let wanted = |row| has_all(&equal.right, row) && has_all(&bounds.right, row);
        let listed: Vec<u32> = if right_rows > LOPSIDED * left_rows && !equal.left.is_empty() {
            // Indexing is slow, so a small left side first turns away most rows that it cannot ask for.
            let of_left = Index::new(&equal.left, (0..left_rows as u32).into_par_iter(), None);
            let sift =
                |start: usize| of_left.sift(&equal.right, start..right_rows.min(start + SHARE));
            (0..right_rows)
                .into_par_iter()
                .step_by(SHARE)
                .flat_map_iter(sift)
                .filter(|&row| wanted(row))
                .collect()
        } else {
            (0..right_rows as u32).into_par_iter().filter(|&row| wanted(row)).collect()
        };
        Self {
            index: Index::new(&equal.right, listed.into_par_iter(), bounds.right.first()),
            equal,
            bounds,
            tests,
        }
    }

    #[inline(always)]
    fn candidates(&self, row: u32) -> &[Entry] {
        let mut entries = self.index.candidates(&self.equal.left, row);
        for (at, &test) in self.tests.iter().enumerate() {
            let [own, limit] = [&self.bounds.right[at], &self.bounds.left[at]];
            if limit.is_null(row) {
                return &[];
            }
            let holds = |entry: &Entry| passes(test, own.compare(entry.row(), limit, row));
            entries = match passes(test, Ordering::Less) {
                true => &entries[..entries.partition_point(holds)],
                false => &entries[entries.partition_point(|entry| !holds(entry))..],
            };
        }
        entries
    }

    fn add_partners(&self, row: u32, wanted: Wanted, pairs: &mut Pairs) {
        let entries = self.candidates(row).iter();
        let mut partners = entries
            .filter(|&&entry| self.index.has_keys(entry, &self.equal.left, row))
            .map(|entry| entry.row());
        match wanted {
            Wanted::All => pairs.right.extend(partners),
            Wanted::Nearest if passes(self.tests[0], Ordering::Less) => {
                pairs.right.extend(partners.next_back())
            }
            Wanted::Nearest | Wanted::Any => pairs.right.extend(partners.next()),
        }
        pairs.left.resize(pairs.right.len(), row);
    }

    /// The pairs of these rows on the left, unless there are more than `most`.
    fn pairs(&self, rows: Range<usize>, wanted: Wanted, most: usize) -> Option<Pairs> {
        let share = (rows.len() / (4 * rayon::current_num_threads())).clamp(1, SHARE);
        let total = AtomicUsize::new(0);
        let count_in = |more: usize| (total.fetch_add(more, Relaxed) + more <= most).then_some(());
        let of_share = |start: usize| {
            let mut pairs = Pairs::default();
            let mut counted = 0;
            for row in self.index.sift(&self.equal.left, start..rows.end.min(start + share)) {
                self.add_partners(row, wanted, &mut pairs);
                if pairs.left.len() - counted > SHARE {
                    count_in(pairs.left.len() - counted)?;
                    counted = pairs.left.len();
                }
            }
            count_in(pairs.left.len() - counted)?;
            Some(pairs)
        };
        let parts = rows.clone().into_par_iter().step_by(share).map(of_share);
        Some(Pairs::concatenate(parts.collect::<Option<_>>()?))
    }

    /// How many candidates each of so many rows has.
    fn counts(&self, rows: usize) -> impl IndexedParallelIterator<Item = usize> {
        (0..rows as u32).into_par_iter().map(|row| self.candidates(row).len())
    }
}

impl Pairs {
    fn concatenate(parts: Vec<Self>) -> Self {
        let all = |side: fn(&Self) -> &[u32]| Vec::from_iter(parts.iter().map(side)).concat();
        let (left, right) = rayon::join(|| all(|part| &part.left), || all(|part| &part.right));
        Self { left, right }
    }

    fn mirrored(self) -> Self {
        Self { left: self.right, right: self.left }
    }

    /// Those on which a condition is true.
    fn passing(
        self,
        executor: &Executor<'_>,
        condition: &Expr,
        left: &Tuples<'_>,
        right: &Tuples<'_>,
    ) -> Result<Self> {
        let both = left.select(&self.left).beside(right.select(&self.right));
        let truth = condition.clone().holds();
        let verdicts = both.evaluate(executor, &[&truth])?;
        let kept = Vec::from_iter(verdicts[0].values.as_boolean().values().set_indices());
        let choose = |rows: &[u32]| kept.iter().map(|&at| rows[at]).collect();
        Ok(Self { left: choose(&self.left), right: choose(&self.right) })
    }

    /// The first pair of each row on the left.
    fn first_of_each(self) -> Self {
        let is_first = |&at: &usize| at == 0 || self.left[at - 1] != self.left[at];
        let (left, right) =
            (0..self.left.len()).filter(is_first).map(|at| (self.left[at], self.right[at])).unzip();
        Self { left, right }
    }
}

/// About how many pairs meet those of the conditions that are equalities.
pub fn count_pairs(
    executor: &Executor<'_>,
    left: &Tuples<'_>,
    right: &Tuples<'_>,
    conditions: &[Expr],
) -> Result<usize> {
    let comparisons =
        conditions.iter().filter_map(|condition| Comparison::of(condition, left, right));
    let equal = Keys::new(
        executor,
        &Vec::from_iter(comparisons.filter(|own| own.test == EQUAL)),
        left,
        right,
    )?;
    let bounds = Keys { left: Vec::new(), right: Vec::new() };
    Ok(Probe::new(&equal, &bounds, Vec::new(), left.count, right.count).counts(left.count).sum())
}

/// The pairs that meet all conditions, unless there are more than `most`. Unless all are wanted,
/// they are in the order of the left.
pub fn find_pairs(
    executor: &Executor<'_>,
    left: &Tuples<'_>,
    right: &Tuples<'_>,
    conditions: &[Expr],
    wanted: Wanted,
    most: usize,
) -> Result<Option<Pairs>> {
    let comparisons =
        conditions.iter().filter_map(|condition| Comparison::of(condition, left, right));
    let (equalities, inequalities): (Vec<_>, Vec<_>) =
        comparisons.partition(|own| own.test == EQUAL);
    let bounds = best_bounds(&inequalities);
    // The index is of the side that is bounded best, or else of the smaller.
    let left_bounds = best_bounds(&Vec::from_iter(inequalities.iter().map(|own| own.mirrored())));
    if wanted == Wanted::All && (left_bounds.len(), right.count) > (bounds.len(), left.count) {
        return Ok(
            find_pairs(executor, right, left, conditions, wanted, most)?.map(Pairs::mirrored)
        );
    }
    let is_probed =
        |condition: &&Expr| equalities.iter().chain(&bounds).any(|own| own.whole == *condition);
    let rest = Expr::all_of(
        conditions.iter().filter(|condition| !is_probed(condition)).cloned().collect(),
    );
    if wanted == Wanted::Nearest && (bounds.len() != 1 || rest.is_some()) {
        return Err(Error::Usage(
            "an asof join takes one inequality between its tables, and otherwise only equalities"
                .into(),
        ));
    }

    let equal = Keys::new(executor, &equalities, left, right)?;
    let limits = Keys::new(executor, &bounds, left, right)?;
    let probe = Probe::new(
        &equal,
        &limits,
        bounds.iter().map(|own| own.test).collect(),
        left.count,
        right.count,
    );
    let Some(rest) = rest else {
        // Only a join of many with many can outgrow the limit, and it should fail before it fills memory.
        if wanted == Wanted::All
            && probe.index.longest_run().saturating_mul(left.count) >= u32::MAX as usize
        {
            check_rows(probe.counts(left.count).sum())?;
        }
        return Ok(probe.pairs(0..left.count, wanted, most));
    };

    let counts: Vec<usize> = probe.counts(left.count).collect();
    let mut waves = Vec::new();
    let mut total = 0;
    let mut start = 0;
    // There is always one wave, so that a faulty condition is refused even without rows.
    while start < left.count || waves.is_empty() {
        executor.interrupt.check()?;
        let mut end = start;
        let mut size = 0;
        while end < left.count && size < executor.wave_rows.min(most) {
            size += counts[end];
            end += 1;
        }
        let candidates =
            probe.pairs(start..end, Wanted::All, usize::MAX).expect("there is no limit");
        let passed = candidates.passing(executor, &rest, left, right)?;
        let passed = if wanted == Wanted::Any { passed.first_of_each() } else { passed };
        total += passed.left.len();
        check_rows(total)?;
        if total > most {
            return Ok(None);
        }
        waves.push(passed);
        start = end;
    }
    Ok(Some(Pairs::concatenate(waves)))
}
