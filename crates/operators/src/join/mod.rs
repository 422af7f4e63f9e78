//! Joins of every `kind`. Tables that are `held` in memory are joined at once, and larger relations in
//! `blocks`, by their `zones`. `matching` finds the pairs of two sides by a `search`, and `tuples` holds the
//! rows of a join so far. The columns of all tables have different names.

mod blocks;
mod held;
pub(crate) mod kind;
mod matching;
mod search;
mod tuples;
mod zones;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_schema::DataType;
use column::Result;
use expr::Expr;

use crate::keys::cast;
use crate::relation::Relation;
use crate::sort::restore_order;
use crate::table::Table;
use crate::{Executor, KeyFilter, on_gpu};
use held::{SAMPLES, choose_next, is_ready};
pub use kind::{JoinKind, Output};
use tuples::Tuples;

/// The relations as tables, if they fit the memory together.
fn as_tables(executor: &Executor<'_>, relations: &[Relation]) -> Result<Option<Vec<Table>>> {
    if relations.iter().map(Relation::bytes).sum::<usize>() > executor.memory.share() {
        return Ok(None);
    }
    relations.iter().map(|own| own.load(0..own.rows)).collect::<Result<_>>().map(Some)
}

/// The name of the column that numbers the rows of a join's table.
fn number_of(place: usize) -> String {
    format!("#row of table {place}")
}

/// What tells the columns to keep.
type Wanted<'a> = &'a (dyn Fn(&str) -> bool + Sync);

/// Runs a join whose rows come in no order, if it gives any, and gives them theirs if that is wanted.
fn in_any_order(
    executor: &Executor<'_>,
    mut relations: Vec<Relation>,
    output: Output<'_>,
    join: impl FnOnce(Vec<Relation>, Wanted<'_>) -> Result<Option<Relation>>,
) -> Result<Option<Relation>> {
    if !output.is_ordered {
        return join(relations, output.has_column);
    }
    let numbers = Vec::from_iter((0..relations.len()).map(number_of));
    let mut numbers = Vec::from_iter(numbers.iter().map(String::as_str));
    for (relation, name) in relations.iter_mut().zip(&numbers) {
        *relation = std::mem::take(relation).numbered(name);
    }
    let joined = join(relations, &|name| (output.has_column)(name) || numbers.contains(&name))?;
    let Some(joined) = joined else { return Ok(None) };
    // A semi join has only those of the left.
    numbers.retain(|name| joined.fields().any(|field| field.name() == name));
    restore_order(executor, joined, &numbers).map(Some)
}

/// The join on the GPU, if some of the relations lie there and that takes it.
fn on_the_gpu(
    executor: &Executor<'_>,
    kind: Option<JoinKind>,
    relations: &[Relation],
    conditions: &[Expr],
    output: Output<'_>,
) -> Result<Option<Relation>> {
    in_any_order(executor, relations.to_vec(), output, |relations, wanted| {
        on_gpu::join::join(executor, kind, &relations, conditions, wanted)
    })
}

/// Joins two relations.
pub fn join_two(
    executor: &Executor<'_>,
    kind: JoinKind,
    relations: Vec<Relation>,
    conditions: &[Expr],
    output: Output<'_>,
) -> Result<Relation> {
    if let Some(joined) = on_the_gpu(executor, Some(kind), &relations, conditions, output)? {
        return Ok(joined);
    }
    if let Some([left, right]) = as_tables(executor, &relations)?.as_deref()
        && let Some(joined) = held::join_two(executor, kind, [left, right], conditions, output)?
    {
        return Ok(joined.into());
    }
    let joined = in_any_order(executor, relations, output, |mut relations, wanted| {
        let sides = [relations.remove(0), relations.remove(0)];
        blocks::join(executor, Some(kind), sides, conditions, wanted).map(Some)
    });
    Ok(joined?.expect("blocks take any join"))
}

/// The inner join of any number of relations. It starts from the largest.
pub fn join_all(
    executor: &Executor<'_>,
    relations: Vec<Relation>,
    conditions: &[Expr],
    output: Output<'_>,
) -> Result<Relation> {
    if let Some(joined) = on_the_gpu(executor, None, &relations, conditions, output)? {
        return Ok(joined);
    }
    if let Some(tables) = as_tables(executor, &relations)?
        && let Some(joined) = held::join_all(executor, &tables, conditions, output)?
    {
        return Ok(joined.into());
    }
    let joined = in_any_order(executor, relations, output, |mut waiting, wanted| {
        let largest = (0..waiting.len()).rev().max_by_key(|&at| waiting[at].rows);
        let mut joined = waiting.remove(largest.expect("a join has tables"));
        let mut conditions = conditions.to_vec();
        while !waiting.is_empty() {
            let next = waiting.remove(next_by_samples(executor, &joined, &waiting, &conditions)?);
            let headers = [joined.header(), next.header()];
            let sides = [Tuples::of(0, &headers[0]), Tuples::of(1, &headers[1])];
            let ready = Vec::from_iter(
                conditions.extract_if(.., |own| is_ready(own, &sides[0], &sides[1])),
            );
            let later = Vec::from_iter(conditions.iter().flat_map(Expr::columns));
            let is_kept = |name: &str| wanted(name) || later.contains(&name);
            joined = blocks::join(executor, None, [joined, next], &ready, &is_kept)?;
        }
        Ok(Some(joined.only(wanted)))
    });
    Ok(joined?.expect("blocks take any join"))
}

/// See [`choose_next`].
fn next_by_samples(
    executor: &Executor<'_>,
    joined: &Relation,
    waiting: &[Relation],
    conditions: &[Expr],
) -> Result<usize> {
    if waiting.len() == 1 {
        return Ok(0);
    }
    let memory = &executor.memory;
    let used = Vec::from_iter(conditions.iter().flat_map(Expr::columns));
    let sample = |relation: &Relation, most: usize| {
        let keys = relation.only(|name| used.contains(&name));
        let fitting = keys.waves(memory.share() / waiting.len())[0].len();
        keys.sample(most.min(fitting.max(SAMPLES.0)), memory)
    };
    let samples: Vec<Table> =
        waiting.iter().map(|own| sample(own, SAMPLES.1)).collect::<Result<_>>()?;
    let samples = Vec::from_iter(samples.iter().map(|table| Tuples::of(1, table)));
    let rows = Vec::from_iter(waiting.iter().map(|own| own.rows));
    choose_next(executor, &Tuples::of(0, &sample(joined, SAMPLES.0)?), &samples, &rows, conditions)
}

/// The filter for the rows that may join a column of a relation, if that has integers.
pub fn key_filter(
    executor: &Executor<'_>,
    relation: &Relation,
    name: &str,
) -> Result<Option<KeyFilter>> {
    let keys = relation.only(|own| own == name);
    if !keys.fields().all(|field| fits_int64(field.data_type())) {
        return Ok(None);
    }
    let mut filter = KeyFilter::new(keys.rows);
    for rows in keys.waves(executor.memory.share()) {
        let integers =
            executor.install(|| cast(&keys.load(rows)?.columns[0].values, &DataType::Int64))?;
        integers.as_primitive::<Int64Type>().iter().flatten().for_each(|key| filter.insert(key));
    }
    Ok(Some(filter))
}

/// Whether a type is of integers that all fit 64 bits with a sign.
pub fn fits_int64(data_type: &DataType) -> bool {
    data_type.is_integer() && *data_type != DataType::UInt64
}
