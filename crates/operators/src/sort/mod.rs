//! Puts rows in order. Ties keep the order that they had.
//!
//! The keys are `normalised` to digits, by which the `cpu` or the `gpu` sorts the rows' numbers. A relation
//! that is too large for the memory is first cut into ranges, at the rows of a sample. Rows that are written
//! as text are sorted as their `lines`.

mod cpu;
mod gpu;
pub(crate) mod key;
mod lines;
mod normalised;

use std::cmp::Ordering;
use std::ops::Range;

use column::Result;
use expr::Expr;
use rayon::prelude::*;

use crate::Executor;
use crate::keys::Key;
use crate::on_gpu::{self, tables::Sorted};
use crate::parallel::{concatenate, shares};
use crate::partition::{distribute, fan_out};
use crate::relation::{Relation, Spiller, spread};
use crate::table::Table;
pub use key::{Direction, SortKey};
pub use lines::write_sorted_lines;
use normalised::Normalised;

/// How many rows a thread selects the best of at a time, at the least.
const SHARE: usize = 1 << 16;
/// Selecting pays if it keeps one row in so many, or fewer.
const SELECTIVE: usize = 8;

/// How many rows of a sample stand for each range.
const SAMPLES_TO_A_RANGE: usize = 64;

impl Direction {
    /// Compares the values of two rows of a key, or of a pair of keys.
    #[inline(always)]
    pub(crate) fn compare(self, key: &Key, row: u32, other: &Key, other_row: u32) -> Ordering {
        let (ordering, is_reversed) = match (key.is_null(row), other.is_null(other_row)) {
            (false, false) => (key.compare(row, other, other_row), self.is_descending),
            (left, right) => (left.cmp(&right), self.nulls_first),
        };
        if is_reversed { ordering.reverse() } else { ordering }
    }

    fn prefix(self, key: &Key, row: u32) -> u64 {
        match (key.is_null(row), self.is_descending) {
            (true, _) if self.nulls_first => 0,
            (true, _) => u64::MAX,
            (false, true) => !key.word(row, 0),
            (false, false) => key.word(row, 0),
        }
    }
}

/// Compares two rows by all keys.
#[inline(always)]
pub(crate) fn compare_rows(keys: &[(Key, Direction)], left: u32, right: u32) -> Ordering {
    let mut orderings =
        keys.iter().map(|(key, direction)| direction.compare(key, left, key, right));
    orderings.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
}

/// The numbers of so many rows in their order, as far as the first `limit`.
pub(crate) fn order(
    executor: &Executor<'_>,
    keys: &[(Key, Direction)],
    rows: usize,
    limit: usize,
) -> Result<Vec<u32>> {
    if keys.is_empty() || rows < 2 || limit == 0 {
        return Ok((0..rows.min(limit) as u32).collect());
    }
    if limit < rows / SELECTIVE {
        let best = best_of_shares(keys, rows, limit);
        let keys =
            Vec::from_iter(keys.iter().map(|(key, direction)| (key.take(&best), *direction)));
        let places = order(executor, &keys, best.len(), limit)?;
        return Ok(places.into_iter().map(|place| best[place as usize]).collect());
    }
    let normalised = executor.phase("normalise keys", || Normalised::new(keys, rows));
    let digits = &normalised.digits;
    let cost = gpu::cost(digits.len(), rows);
    let mut sorted =
        match executor.on_gpu("sort on the GPU", &cost, |on| gpu::sort(on, digits, rows))? {
            Some(sorted) => sorted,
            None => executor.phase("sort on the CPU", || cpu::sort(digits, rows)),
        };
    normalised.settle_ties(&mut sorted);
    sorted.truncate(limit);
    Ok(sorted)
}

/// The rows that are among the first `limit` of their share, in the order of the table.
fn best_of_shares(keys: &[(Key, Direction)], rows: usize, limit: usize) -> Vec<u32> {
    let (first, direction) = &keys[0];
    // Most comparisons end at the first key's prefix, which is at hand.
    let item = |row: usize| (direction.prefix(first, row as u32), row as u32);
    let compare = |a: &(u64, u32), b: &(u64, u32)| {
        a.0.cmp(&b.0).then_with(|| compare_rows(keys, a.1, b.1)).then(a.1.cmp(&b.1))
    };
    let best_of = |share: Range<usize>| {
        let mut items = Vec::from_iter(share.map(item));
        if limit < items.len() {
            items.select_nth_unstable_by(limit, compare);
        }
        let mut best = Vec::from_iter(items.iter().take(limit).map(|&(_, row)| row));
        best.sort_unstable();
        best
    };
    concatenate(&Vec::from_par_iter(shares(rows, SHARE.max(SELECTIVE * limit)).map(best_of)))
}

/// The values of these keys on a table's rows.
pub(crate) fn keys_of(
    executor: &Executor<'_>,
    table: &Table,
    keys: &[SortKey],
) -> Result<Vec<(Key, Direction)>> {
    let columns = executor.evaluate(table, &Vec::from_iter(keys.iter().map(|key| &key.expr)))?;
    Ok(Key::of_all(&columns)?.into_iter().zip(keys.iter().map(|key| key.direction)).collect())
}

/// The numbers of a table's first `limit` rows by these keys.
pub fn sorted_rows(
    executor: &Executor<'_>,
    table: &Table,
    keys: &[SortKey],
    limit: usize,
) -> Result<Vec<u32>> {
    order(executor, &keys_of(executor, table, keys)?, table.rows, limit)
}

/// The first `limit` rows of a relation by keys that are columns, with the columns that are `wanted`.
pub fn sort(
    executor: &Executor<'_>,
    relation: Relation,
    keys: &[SortKey],
    limit: usize,
    wanted: &(dyn Fn(&str) -> bool + Sync),
) -> Result<Relation> {
    let relation = match on_gpu::tables::sort(executor, relation, keys, limit, wanted)? {
        Sorted::Wholly(sorted) => return Ok(sorted),
        Sorted::Partly(relation) => relation,
    };
    if relation.fits(executor.memory.share()) {
        return Ok(sorted_table(executor, &relation, keys, limit, wanted)?.into());
    }
    let mut sorted = Spiller::new(relation.only(wanted).fields(), &executor.memory);
    let mut ranges = Ranges(vec![relation]);
    while sorted.rows < limit
        && let Some(table) = ranges.next(executor, keys, limit - sorted.rows, wanted)?
    {
        sorted.push(&table)?;
    }
    Ok(sorted.finish())
}

/// The ranges of keys that have yet to be sorted. The last is the next in order.
struct Ranges(Vec<Relation>);

impl Ranges {
    /// The first `limit` rows of the next range that fits the memory, with the columns that are `wanted`.
    fn next(
        &mut self,
        executor: &Executor<'_>,
        keys: &[SortKey],
        limit: usize,
        wanted: &dyn Fn(&str) -> bool,
    ) -> Result<Option<Table>> {
        while let Some(range) = self.0.pop() {
            executor.interrupt.check()?;
            if range.fits(executor.memory.share()) {
                return sorted_table(executor, &range, keys, limit, wanted).map(Some);
            }
            let parts = executor.phase("cut into ranges", || cut(executor, &range, keys))?;
            self.0.extend(parts.into_iter().filter(|own| own.rows > 0).rev());
        }
        Ok(None)
    }
}

/// A relation in the order of some of its columns of rows' numbers, and without those.
pub(crate) fn restore_order(
    executor: &Executor<'_>,
    relation: Relation,
    numbers: &[&str],
) -> Result<Relation> {
    let keys = Vec::from_iter(numbers.iter().copied().map(ascending));
    sort(executor, relation, &keys, usize::MAX, &|name| !numbers.contains(&name))
}

fn ascending(name: &str) -> SortKey {
    SortKey { expr: Expr::Column(name.into()), direction: Direction::default() }
}

fn sorted_table(
    executor: &Executor<'_>,
    relation: &Relation,
    keys: &[SortKey],
    limit: usize,
    wanted: &dyn Fn(&str) -> bool,
) -> Result<Table> {
    let table = relation.load(0..relation.rows)?;
    let rows = sorted_rows(executor, &table, keys, limit)?;
    let table = table.only(wanted);
    executor.phase("gather sorted rows", || table.take(&rows))
}

/// Divides a relation into ranges of about one size. Each keeps the order of its rows.
fn cut(executor: &Executor<'_>, relation: &Relation, keys: &[SortKey]) -> Result<Vec<Relation>> {
    let memory = &executor.memory;
    let count = fan_out(relation.bytes(), memory.share());
    let names = Vec::from_iter(keys.iter().flat_map(|key| key.expr.columns()));
    let sample_size = count * SAMPLES_TO_A_RANGE;
    let sample = relation.only(|name| names.contains(&name)).sample(sample_size, memory)?;
    let sampled_rows = spread(relation.rows, sample_size);
    let sample_keys = keys_of(executor, &sample, keys)?;
    let in_order = order(executor, &sample_keys, sample.rows, usize::MAX)?;
    // The least row is never among them, so no range has all rows.
    let splitters =
        Vec::from_iter((1..count).map(|at| in_order[(at * sample.rows / count).max(1)]));
    let (first_key, direction) = &sample_keys[0];
    let prefixes = Vec::from_iter(splitters.iter().map(|&row| direction.prefix(first_key, row)));

    distribute(executor, relation, count, |table, first_row| {
        let own_keys = keys_of(executor, table, keys)?;
        // The rows' numbers settle ties, so that equal rows can lie in several ranges.
        let precedes = |splitter: u32, row: u32| {
            let pairs = sample_keys.iter().zip(&own_keys);
            let mut orderings = pairs
                .map(|((key, direction), (own, _))| direction.compare(key, splitter, own, row));
            match orderings.find(|ordering| ordering.is_ne()) {
                Some(ordering) => ordering.is_lt(),
                None => sampled_rows[splitter as usize] as usize <= first_row + row as usize,
            }
        };
        let range_of = |row: u32| {
            let prefix = direction.prefix(&own_keys[0].0, row);
            let start = prefixes.partition_point(|&other| other < prefix);
            let tied = prefixes[start..].iter().take_while(|&&other| other == prefix).count();
            let tied = &splitters[start..start + tied];
            (start + tied.partition_point(|&splitter| precedes(splitter, row))) as u8
        };
        Ok((0..table.rows as u32).into_par_iter().map(range_of).collect())
    })
}
