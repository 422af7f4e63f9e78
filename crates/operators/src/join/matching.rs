//! Finds the pairs of rows of two sides that meet a join's conditions.
//!
//! One side is indexed by its keys in the equalities, and the other's rows probe that. Within equal keys
//! the index is sorted by one value that inequalities bound, so a range join searches and does not
//! scan. Any other condition is tested on the pairs that remain, a wave of them at a time.

use arrow_array::cast::AsArray;
use column::{Error, Result};
use expr::Expr;
use expr::layout::{EQUAL, GREATER, LESS, TEST};

use super::kind::Wanted;
use super::search::{Keys, Search};
use super::tuples::Tuples;
use crate::Executor;
use crate::index::Pairs;
use crate::keys::Key;
use crate::parallel::rows_where;
use crate::table::check_rows;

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

fn keys_of(
    executor: &Executor<'_>,
    comparisons: &[Comparison<'_>],
    left: &Tuples<'_>,
    right: &Tuples<'_>,
) -> Result<Keys> {
    let left = left.evaluate(executor, &Vec::from_iter(comparisons.iter().map(|own| own.left)))?;
    let right =
        right.evaluate(executor, &Vec::from_iter(comparisons.iter().map(|own| own.right)))?;
    let pairs = left.iter().zip(&right).map(|(left, right)| Key::pair(left, right));
    let (left, right) = pairs.collect::<Result<_>>()?;
    Ok(Keys { left, right })
}

/// Takes waves of pairs, and keeps those that meet the conditions that no index serves.
struct Sieve<'a> {
    executor: &'a Executor<'a>,
    left: &'a Tuples<'a>,
    right: &'a Tuples<'a>,
    condition: Option<&'a Expr>,
    wanted: Wanted,
    most: usize,
    kept: Vec<Pairs>,
    total: usize,
    failure: Option<Error>,
}

impl Sieve<'_> {
    /// Says whether it wants more.
    fn take(&mut self, pairs: Pairs) -> bool {
        self.failure = self.keep(pairs).err();
        self.failure.is_none() && self.total <= self.most
    }

    fn keep(&mut self, mut pairs: Pairs) -> Result<()> {
        self.executor.interrupt.check()?;
        if let Some(condition) = self.condition {
            let both = self.left.select(&pairs.left).beside(self.right.select(&pairs.right));
            let verdicts = both.evaluate(self.executor, &[&condition.clone().holds()])?;
            let verdicts = verdicts[0].values.as_boolean().values();
            pairs = pairs.select(&rows_where(verdicts.len(), |at| verdicts.value(at as usize)));
            if self.wanted == Wanted::Any {
                pairs = self.first_of_new_rows(pairs);
            }
        }
        if !pairs.left.is_empty() {
            self.total += pairs.left.len();
            self.kept.push(pairs);
        }
        check_rows(self.total)
    }

    /// The first pair of each row on the left. A row's pairs may have begun in an earlier wave.
    fn first_of_new_rows(&self, pairs: Pairs) -> Pairs {
        let last = self.kept.last().and_then(|earlier| earlier.left.last());
        let before = |at: usize| if at == 0 { last } else { pairs.left.get(at - 1) };
        let is_first = |at: u32| before(at as usize) != pairs.left.get(at as usize);
        pairs.select(&rows_where(pairs.left.len(), is_first))
    }

    fn finish(mut self) -> Result<Option<Pairs>> {
        // A faulty condition is refused even without rows.
        if self.kept.is_empty() && self.failure.is_none() {
            self.take(Pairs::default());
        }
        match self.failure {
            Some(failure) => Err(failure),
            None => Ok((self.total <= self.most).then(|| Pairs::concatenate(self.kept))),
        }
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
    let equalities = Vec::from_iter(comparisons.filter(|own| own.test == EQUAL));
    let equal = keys_of(executor, &equalities, left, right)?;
    let search =
        Search::new(executor, equal, Keys::default(), Vec::new(), left.count, right.count)?;
    Ok(search.on_cpu(search.coding()).count())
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

    let equal = keys_of(executor, &equalities, left, right)?;
    let limits = keys_of(executor, &bounds, left, right)?;
    let tests = bounds.iter().map(|own| own.test).collect();
    let search = Search::new(executor, equal, limits, tests, left.count, right.count)?;
    let coding = search.coding();
    let new_sieve = || Sieve {
        executor,
        left,
        right,
        condition: rest.as_ref(),
        wanted,
        most,
        kept: Vec::new(),
        total: 0,
        failure: None,
    };

    // Any partner may turn out to be the one that meets the other conditions.
    let sought = if rest.is_some() { Wanted::All } else { wanted };
    let most_sought = if rest.is_some() { usize::MAX } else { most };
    let wave_rows = executor.wave_rows.min(most).max(1);
    let on_gpu = search.on_gpu(executor, &coding, sought, |lookup, gpu| {
        let mut sieve = new_sieve();
        let is_done = lookup.run(gpu, wave_rows, most_sought, &mut |pairs| sieve.take(pairs))?;
        Ok(is_done.then_some(sieve))
    })?;
    if let Some(sieve) = on_gpu {
        return sieve.finish();
    }
    executor.phase("find pairs on the CPU", || {
        let probe = search.on_cpu(coding);
        if rest.is_none() {
            return probe.all(wanted, most);
        }
        let mut sieve = new_sieve();
        probe.in_waves(wave_rows, &mut |pairs| sieve.take(pairs));
        sieve.finish()
    })
}
