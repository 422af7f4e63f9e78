//! Windows whose frame is the whole partition. They have one value for each partition, and need no sort.

use std::cmp::Ordering;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use arrow_array::Int64Array;
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;
use column::Result;
use column::rank::Rank;
use expr::{Expr, Item};
use rayon::prelude::*;

use super::{Function, WHOLE_FRAME, Window, sums};
use crate::index::{first_of_each, leading_rows};
use crate::keys::{Key, words_of};
use crate::parallel::shares;
use crate::sort::{self, Direction, SortKey, compare_rows};
use crate::table::{Column, NO_ROW, Table, gather};
use crate::{Executor, Summary, aggregate, name_of};

const PARTITION: &str = "#partition";
/// How many rows a thread takes at a time.
const SHARE: usize = 1 << 16;

/// A window's value on each row, unless that needs the rows in order. Its arguments are columns of the table.
pub fn values(executor: &Executor<'_>, table: &Table, window: &Window) -> Result<Option<Column>> {
    if window.frame != WHOLE_FRAME {
        return Ok(None);
    }
    let partitions = || WholePartitions::new(executor, table, &window.partition);
    let column = |x: &Expr| table.column(name_of(x)).expect("it was computed");
    // A group-by has rules of its own for times and for long decimals.
    let group = |name: &str, arguments: &[Expr]| {
        let is_plain = arguments.iter().all(|x| sums::is_one_word(column(x).field.data_type()));
        let call = Expr::Call(name.into(), arguments.into());
        is_plain.then(|| partitions()?.aggregate(&call)).transpose()
    };
    let spread = |x: &Expr, order: &[SortKey], end| {
        let partitions = partitions()?;
        let best_rows = partitions.best_rows(order, end, &[])?;
        column(x).take(&best_rows)?.take(&partitions.numbers).map(Some)
    };
    let one = std::slice::from_ref;
    match &window.function {
        Function::Count(x) => partitions()?.count(column(x), 0..table.rows as u32).map(Some),
        Function::CountDistinct(x) => partitions()?.count_distinct(column(x)).map(Some),
        Function::Sum(x) => match column(x).field.data_type() {
            DataType::Int64 | DataType::Decimal64(..) => partitions()?.sum(column(x)).map(Some),
            _ => group("sum", one(x)),
        },
        Function::Mean(x) => group("mean", one(x)),
        Function::Variance(x) => group("var", one(x)),
        Function::Deviation(x) => group("std", one(x)),
        Function::Covariance(both) => group("covar_samp", both),
        Function::Correlation(both) => group("corr", both),
        Function::Quantile(x, rank) if *rank == Rank::linear(0.5)? => group("median", one(x)),
        Function::First(x) => spread(x, &window.order, Ordering::Less),
        Function::Last(x) => spread(x, &window.order, Ordering::Greater),
        Function::Extreme(x, wanted) => {
            let direction = Direction { is_descending: wanted.is_gt(), nulls_first: false };
            spread(x, &[SortKey { expr: x.clone(), direction }], Ordering::Less)
        }
        Function::Picked { value, required, end } => {
            let required = Vec::from_iter(required.iter().map(column));
            partitions()?.pick(column(value), &required, &window.order, *end).map(Some)
        }
        _ => Ok(None),
    }
}

/// The partitions of a table, which are numbered in the order of their first rows. Its methods give each row
/// the value of its partition.
pub(super) struct WholePartitions<'a> {
    executor: &'a Executor<'a>,
    table: &'a Table,
    pub first_rows: Vec<u32>,
    /// That of each row.
    pub numbers: Vec<u32>,
}

impl<'a> WholePartitions<'a> {
    pub fn new(executor: &'a Executor<'a>, table: &'a Table, keys: &[Expr]) -> Result<Self> {
        let keys = Key::of_all(&executor.evaluate(table, &Vec::from_iter(keys))?)?;
        let firsts = first_of_each(executor, &keys, table.rows)?;
        let first_rows = leading_rows(&firsts);
        let mut numbers_of_firsts = vec![0; table.rows];
        for (number, &row) in (0..).zip(&first_rows) {
            numbers_of_firsts[row as usize] = number;
        }
        Ok(Self { executor, table, first_rows, numbers: gather(&numbers_of_firsts, &firsts) })
    }

    /// How many of some rows have a value.
    fn count(&self, column: &Column, rows: impl IntoIterator<Item = u32>) -> Result<Column> {
        let nulls = column.values.logical_nulls();
        let mut counts = vec![0; self.first_rows.len()];
        for row in rows.into_iter().map(|row| row as usize) {
            let is_present = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
            counts[self.numbers[row] as usize] += i64::from(is_present);
        }
        Column::new("", Arc::new(Int64Array::from(counts))).take(&self.numbers)
    }

    fn count_distinct(&self, column: &Column) -> Result<Column> {
        let keys = Key::of_all(&[Column::of_rows(PARTITION, &self.numbers), column.clone()])?;
        self.count(column, leading_rows(&first_of_each(self.executor, &keys, self.table.rows)?))
    }

    /// The sum of integers or of decimals that are each one word.
    fn sum(&self, column: &Column) -> Result<Column> {
        let mut sums = vec![None; self.first_rows.len()];
        for (digits, &number) in words_of(&column.values)?.iter().zip(&self.numbers) {
            if let Some(digits) = digits {
                *sums[number as usize].get_or_insert(0) += i128::from(digits);
            }
        }
        sums::of_digits(sums, column.field.data_type())?.take(&self.numbers)
    }

    /// What a group-by gives for a call.
    fn aggregate(&self, call: &Expr) -> Result<Column> {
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

    /// The row of each partition that comes before all others in an order, or after them, as `end` says. It must
    /// have a value in each `required` column.
    fn best_rows(
        &self,
        order: &[SortKey],
        end: Ordering,
        required: &[&Column],
    ) -> Result<Vec<u32>> {
        let keys = sort::keys_of(self.executor, self.table, order)?;
        let nulls = required.iter().filter_map(|column| column.values.logical_nulls());
        let nulls = nulls.fold(None, |all, own| NullBuffer::union(all.as_ref(), Some(&own)));
        let partition_of = |row: usize| {
            let counts = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
            counts.then(|| self.numbers[row] as usize)
        };
        Ok(best_of_each(&keys, end, self.table.rows, self.first_rows.len(), partition_of))
    }

    /// See [`Function::Picked`].
    fn pick(
        &self,
        column: &Column,
        required: &[&Column],
        order: &[SortKey],
        end: Ordering,
    ) -> Result<Column> {
        let mut rows = vec![NO_ROW; self.table.rows];
        for best in self.best_rows(order, end, required)? {
            if best != NO_ROW {
                rows[best as usize] = best;
            }
        }
        column.take(&rows)
    }
}

/// For each of so many `sets` of rows, the one that comes before all others or after them, as `end` says. An
/// empty set has [`NO_ROW`].
pub(super) fn best_of_each(
    keys: &[(Key, Direction)],
    end: Ordering,
    rows: usize,
    sets: usize,
    set_of: impl Fn(usize) -> Option<usize> + Sync,
) -> Vec<u32> {
    let best_rows = Vec::from_iter((0..sets).map(|_| AtomicU32::new(NO_ROW)));
    let offer = |row: usize| {
        let Some(set) = set_of(row) else { return };
        let row = row as u32;
        // Ties keep the order of their rows, so the same one wins however the threads meet.
        let wins =
            |best| best == NO_ROW || compare_rows(keys, row, best).then(row.cmp(&best)) == end;
        let _ = best_rows[set].fetch_update(Relaxed, Relaxed, |best| wins(best).then_some(row));
    };
    shares(rows, SHARE).for_each(|share| match end {
        // Otherwise each row would win, if there is no order but theirs.
        Ordering::Greater => share.rev().for_each(offer),
        _ => share.for_each(offer),
    });
    best_rows.into_iter().map(AtomicU32::into_inner).collect()
}
