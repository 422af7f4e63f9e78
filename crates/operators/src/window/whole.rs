//! Windows whose frame is the whole partition. They have one value for each partition, and need no sort.

use std::cmp::Ordering;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use column::Result;
use expr::{Expr, Item};
use rayon::prelude::*;

use crate::index::{first_of_each, leading_rows};
use crate::keys::Key;
use crate::sort::{self, SortKey, compare_rows};
use crate::table::{Column, Table, gather};
use crate::{Executor, Summary, aggregate};

const PARTITION: &str = "#partition";

/// The partitions of a table, which are numbered in the order of their first rows.
pub struct WholePartitions<'a> {
    executor: &'a Executor<'a>,
    table: &'a Table,
    first_rows: Vec<u32>,
    /// That of each row.
    numbers: Vec<u32>,
}

impl<'a> WholePartitions<'a> {
    pub fn new(executor: &'a Executor<'a>, table: &'a Table, keys: &[Expr]) -> Result<Self> {
        let keys = Key::of_all(&executor.evaluate(table, &Vec::from_iter(keys))?)?;
        let firsts = match keys.is_empty() {
            true => vec![0; table.rows],
            false => first_of_each(executor, &keys, table.rows)?,
        };
        let first_rows = leading_rows(&firsts);
        let mut numbers_of_firsts = vec![0; table.rows];
        for (number, &row) in (0..).zip(&first_rows) {
            numbers_of_firsts[row as usize] = number;
        }
        Ok(Self { executor, table, first_rows, numbers: gather(&numbers_of_firsts, &firsts) })
    }

    /// For each row, an aggregate of its partition.
    pub fn aggregate(&self, call: &Expr) -> Result<Column> {
        let parsed = aggregate::Parsed {
            keys: vec![Item::column(PARTITION)],
            columns: vec![Item::named("#value".into(), call.clone())],
            is_intermediate: true,
            ..aggregate::Parsed::default()
        };
        let query = aggregate::Query { parsed: Some(parsed.into()), ..aggregate::Query::default() };
        let keyed = self.table.clone().with(Column::of_rows(PARTITION, &self.numbers));
        let plan = self.executor.read(&keyed.into()).summary(Summary::Aggregate(query));
        // Groups come in the order of their keys.
        self.executor.collect_table(plan, false)?.columns[0].take(&self.numbers)
    }

    /// For each row, the value in that row of its partition which comes before or after all others in an order.
    pub fn value_at_end(&self, x: &Expr, order: &[SortKey], end: Ordering) -> Result<Column> {
        let keys = sort::keys_of(self.executor, self.table, order)?;
        let best_rows = Vec::from_iter(self.first_rows.iter().copied().map(AtomicU32::new));
        let offer = |(row, &number): (usize, &u32)| {
            let row = row as u32;
            // Ties keep the order of their rows, so the same one wins however the threads meet.
            let wins = |best| compare_rows(&keys, row, best).then(row.cmp(&best)) == end;
            let best = &best_rows[number as usize];
            let _ = best.fetch_update(Relaxed, Relaxed, |best| wins(best).then_some(row));
        };
        self.numbers.par_iter().enumerate().for_each(offer);
        let best_rows = Vec::from_iter(best_rows.into_iter().map(AtomicU32::into_inner));
        let values = self.executor.evaluate(self.table, &[x])?.remove(0);
        values.take(&best_rows)?.take(&self.numbers)
    }
}
