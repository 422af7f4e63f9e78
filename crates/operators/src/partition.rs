//! Divides a relation that is too large for the memory into smaller ones, in temporary files. Each keeps
//! the order of its rows.

use std::ops::Range;

use arrow_schema::DataType;
use column::Result;
use foldhash::fast::RandomState;
use rayon::prelude::*;

use crate::Executor;
use crate::index::hashes_of;
use crate::keys::Key;
use crate::parallel::{concatenate, shares, try_chain};
use crate::relation::{Relation, Spiller};
use crate::table::Table;

/// The column by which rows find their order again.
pub const NUMBER: &str = "#number";
/// How many rows a thread takes at a time.
const SHARE: usize = 1 << 14;

/// Into how many partitions so many bytes go, so that each has well under `most`. With more, their parts
/// would be too small, and so those are divided again. With fewer, two keys would too often stay together.
pub fn fan_out(bytes: usize, most: usize) -> usize {
    (3 * bytes / 2).div_ceil(most.max(1)).clamp(8, 64)
}

/// So many partitions. `assign` gives that of each row of a table, which starts at some row of the relation.
pub fn distribute(
    executor: &Executor<'_>,
    relation: &Relation,
    count: usize,
    assign: impl Fn(&Table, usize) -> Result<Vec<u8>>,
) -> Result<Vec<Relation>> {
    let memory = &executor.memory;
    let mut spillers = Vec::from_iter((0..count).map(|_| Spiller::new(relation.fields(), memory)));
    for wave in relation.waves(memory.share()) {
        executor.interrupt.check()?;
        let table = relation.load(wave.clone())?;
        let assigned = assign(&table, wave.start)?;
        let of_share = |share: Range<usize>| {
            let mut rows = vec![Vec::new(); count];
            for row in share {
                rows[assigned[row] as usize].push(row as u32);
            }
            rows
        };
        let shares = Vec::from_par_iter(shares(table.rows, SHARE).map(of_share));
        spillers.par_iter_mut().enumerate().try_for_each(|(partition, spiller)| {
            let rows = concatenate(&Vec::from_iter(shares.iter().map(|rows| &rows[partition])));
            if rows.is_empty() { Ok(()) } else { spiller.push(&table.take(&rows)?) }
        })?;
    }
    Ok(spillers.into_iter().map(Spiller::finish).collect())
}

/// So many partitions by the hash of these columns, each in this type.
pub fn by_hash(
    executor: &Executor<'_>,
    relation: &Relation,
    keys: &[(&str, DataType)],
    count: usize,
    hasher: &RandomState,
) -> Result<Vec<Relation>> {
    distribute(executor, relation, count, |table, _| {
        let key = |(name, data_type): &(&str, _)| {
            Key::in_type(table.column(name).expect("a key is a column"), data_type)
        };
        let keys: Vec<Key> = keys.iter().map(key).collect::<Result<_>>()?;
        let lengths = Vec::from_par_iter(shares(table.rows, SHARE).map(|rows| rows.len()));
        try_chain(&lengths, |share| {
            let hashes = hashes_of(&keys, share * SHARE..share * SHARE + lengths[share], hasher);
            Ok(hashes.into_iter().map(|hash| (((hash >> 32) * count as u64) >> 32) as u8))
        })
    })
}

/// Shows `visit` partitions in which rows with equal keys are together. One that does not fit the memory
/// has nearly always a single key.
pub fn each_by_keys(
    executor: &Executor<'_>,
    relation: Relation,
    keys: &[&str],
    visit: &mut dyn FnMut(Relation) -> Result<()>,
) -> Result<()> {
    let share = executor.memory.share();
    if keys.is_empty() || relation.fits(share) {
        return visit(relation);
    }
    let header = relation.header();
    let type_of = |name| header.column(name).expect("a key is a column").values.data_type().clone();
    let typed = Vec::from_iter(keys.iter().map(|&name| (name, type_of(name))));
    let count = fan_out(relation.bytes(), share);
    let partitions = by_hash(executor, &relation, &typed, count, &RandomState::default())?;
    let rows = relation.rows;
    drop(relation);
    for partition in partitions.into_iter().filter(|partition| partition.rows > 0) {
        if partition.rows == rows {
            visit(partition)?;
        } else {
            each_by_keys(executor, partition, keys, visit)?;
        }
    }
    Ok(())
}
