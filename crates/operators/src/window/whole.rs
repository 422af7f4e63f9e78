//! Windows whose frame is the whole partition. They have one value for each partition, and need no sort.

use std::cmp::Ordering;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use arrow_array::Int64Array;
use arrow_schema::DataType;
use column::Result;
use column::rank::Rank;
use expr::{Expr, Item};
use rayon::prelude::*;

use super::{Function, WHOLE_FRAME, Window, sums};
use crate::index::{first_of_each, leading_rows};
use crate::keys::{Key, words_of};
use crate::sort::{self, Direction, SortKey, compare_rows};
use crate::table::{Column, Table, gather};
use crate::{Executor, Summary, aggregate, name_of};

const PARTITION: &str = "#partition";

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
        Function::First(x) => {
            partitions()?.pick(column(x), &window.order, Ordering::Less).map(Some)
        }
        Function::Last(x) => {
            partitions()?.pick(column(x), &window.order, Ordering::Greater).map(Some)
        }
        Function::Extreme(x, wanted) => {
            let direction = Direction { is_descending: wanted.is_gt(), nulls_first: false };
            let order = [SortKey { expr: x.clone(), direction }];
            partitions()?.pick(column(x), &order, Ordering::Less).map(Some)
        }
        _ => Ok(None),
    }
}

/// The partitions of a table, which are numbered in the order of their first rows. Its methods give each row
/// the value of its partition.
struct WholePartitions<'a> {
    executor: &'a Executor<'a>,
    table: &'a Table,
    first_rows: Vec<u32>,
    /// That of each row.
    numbers: Vec<u32>,
}

impl<'a> WholePartitions<'a> {
    fn new(executor: &'a Executor<'a>, table: &'a Table, keys: &[Expr]) -> Result<Self> {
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

    /// The value in the row that comes before all others in an order, or after them, as `end` says.
    fn pick(&self, column: &Column, order: &[SortKey], end: Ordering) -> Result<Column> {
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
        column.take(&best_rows)?.take(&self.numbers)
    }
}
