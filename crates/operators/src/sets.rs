//! Relations as sets of rows: distinct rows, and those that two share or do not.

use column::Result;
use expr::Expr;

use crate::index::{first_of_each, leading_rows};
use crate::keys::Key;
use crate::parallel::{marks, rows_where};
use crate::partition::{NUMBER, each_by_keys};
use crate::relation::{Relation, Spiller, stack};
use crate::sort::restore_order;
use crate::table::Table;
use crate::{Executor, name_of, on_gpu};

/// How the rows of two tables combine.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SetOperation {
    /// Those of either.
    Union,
    /// Those of the first that the second has too.
    Intersect,
    /// Those of the first that it lacks.
    Except,
}

/// The numbers of the rows that are the first with their values of these keys.
pub fn distinct_rows(executor: &Executor<'_>, table: &Table, keys: &[Expr]) -> Result<Vec<u32>> {
    let keys = Key::of_all(&executor.evaluate(table, &Vec::from_iter(keys))?)?;
    Ok(leading_rows(&first_of_each(executor, &keys, table.rows)?))
}

/// The first rows with their values of keys that are columns. They keep their order if it `needs_order`.
pub fn distinct(
    executor: &Executor<'_>,
    relation: Relation,
    keys: &[Expr],
    needs_order: bool,
) -> Result<Relation> {
    if let Some(firsts) = on_gpu::tables::distinct(executor, &relation, keys)? {
        return Ok(firsts);
    }
    let memory = &executor.memory;
    let firsts_of = |table: Table| table.take(&distinct_rows(executor, &table, keys)?);
    if relation.fits(memory.share()) {
        return Ok(firsts_of(relation.load(0..relation.rows)?)?.into());
    }
    let relation = if needs_order { relation.numbered(NUMBER) } else { relation };
    let mut kept = Spiller::new(relation.fields(), memory);
    each_by_keys(
        executor,
        relation,
        &Vec::from_iter(keys.iter().map(name_of)),
        &mut |partition| {
            let mut firsts = partition.header();
            for wave in partition.waves(memory.share()) {
                firsts = firsts_of(firsts.compacted().above(partition.load(wave)?)?)?;
            }
            kept.push(&firsts)
        },
    )?;
    if needs_order { restore_order(executor, kept.finish(), &[NUMBER]) } else { Ok(kept.finish()) }
}

/// Combines the rows of relations that have the same names. Rows are equal if their first `compared` columns
/// are. Unless it `keeps_repeats`, equal rows count once.
pub fn combine(
    executor: &Executor<'_>,
    mut relations: Vec<Relation>,
    compared: usize,
    operation: SetOperation,
    keeps_repeats: bool,
) -> Result<Relation> {
    let memory = &executor.memory;
    let header = relations[0].header();
    let names = Vec::from_iter(header.columns[..compared].iter().map(|column| column.name()));
    let keys = Vec::from_iter(names.iter().map(|&name| Expr::Column(name.into())));
    if operation == SetOperation::Union {
        let all = stack(&relations, memory)?;
        drop(relations);
        return if keeps_repeats { Ok(all) } else { distinct(executor, all, &keys, true) };
    }
    // Equal rows must be in memory together.
    for relation in relations.iter_mut().filter(|own| !keeps_repeats && !own.fits(memory.share())) {
        *relation = distinct(executor, std::mem::take(relation), &keys, true)?;
    }
    let left_rows = relations[0].rows;
    let both = stack(&relations, memory)?;
    drop(relations);
    let kept_of = |table: Table, left_rows: usize| {
        let keys = Key::of_all(&table.columns[..compared])?;
        table.take(&kept_rows(
            &first_of_each(executor, &keys, table.rows)?,
            left_rows,
            operation,
            keeps_repeats,
        ))
    };
    if both.fits(memory.share()) {
        return Ok(kept_of(both.load(0..both.rows)?, left_rows)?.into());
    }
    let both = both.numbered(NUMBER);
    let mut kept = Spiller::new(both.fields(), memory);
    each_by_keys(executor, both, &names, &mut |partition| {
        let table = partition.load_whole("a row with all its repeats", memory)?;
        let numbers = table.columns[header.columns.len()].as_rows();
        kept.push(&kept_of(
            table,
            numbers.partition_point(|&number| (number as usize) < left_rows),
        )?)
    })?;
    restore_order(executor, kept.finish(), &[NUMBER])
}

/// Those of the first `left_rows` that the others have or lack, given [`first_of_each`] of all.
fn kept_rows(
    firsts: &[u32],
    left_rows: usize,
    operation: SetOperation,
    keeps_repeats: bool,
) -> Vec<u32> {
    let wants_partner = operation == SetOperation::Intersect;
    if !keeps_repeats {
        let has_partner = marks(&firsts[left_rows..], firsts.len());
        return rows_where(left_rows, |row| {
            firsts[row as usize] == row && has_partner[row as usize] == wants_partner
        });
    }
    // Each row on the right answers for one on the left.
    let mut in_right = vec![0u32; firsts.len()];
    for &first in &firsts[left_rows..] {
        in_right[first as usize] += 1;
    }
    let mut kept = Vec::new();
    for (row, &first) in (0..).zip(&firsts[..left_rows]) {
        let partners = &mut in_right[first as usize];
        if (*partners > 0) == wants_partner {
            kept.push(row);
        }
        *partners = partners.saturating_sub(1);
    }
    kept
}
