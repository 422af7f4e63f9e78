//! A table in memory, with one array for each column.
//!
//! Some columns are *carried* in another type than their own, and get that back in the output. Text
//! is carried as views, which can be moved without their bytes. The floats of a text file are carried
//! as the decimals that they were written as, so that their sums stay exact after a join.

mod arrays;
pub(crate) mod carriage;

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, Int64Array};
use arrow_schema::{ArrowError, Field, FieldRef};
use column::arrays::carried_field;
use column::{Error, Result};
use expr::Expr;
use expr::layout::{CHOOSE, COALESCE, TEST};
use rayon::prelude::*;

pub(crate) use arrays::{
    bits, compacted, concatenate, concatenate_with, gather, size_of, take_views,
};
use carriage::{Contents, carry, is_untyped, plain_type};

/// Among the numbers of rows to take, it stands for a row whose values are all missing.
pub const NO_ROW: u32 = u32::MAX;

/// What messages call a table between two operators.
pub(crate) const NAME: &str = "the rows so far";

pub(crate) fn of_arrow(error: ArrowError) -> Error {
    Error::data(NAME, None, error.to_string())
}

/// Fails if so many rows cannot be numbered.
pub(crate) fn check_rows(rows: usize) -> Result<()> {
    if rows < NO_ROW as usize {
        return Ok(());
    }
    let cause = format!("a join or a sort has more than {} rows, which is the limit", NO_ROW - 1);
    Err(Error::data(NAME, None, cause))
}

/// One column of a [`Table`].
#[derive(Debug, Clone)]
pub struct Column {
    /// Its name and its type.
    pub field: FieldRef,
    /// Its values.
    pub values: ArrayRef,
}

impl Column {
    /// A column in its own type.
    pub fn new(name: &str, values: ArrayRef) -> Self {
        Self { field: Field::new(name, values.data_type().clone(), true).into(), values }
    }

    /// A column that is carried in this type.
    pub(crate) fn carried(name: &str, values: ArrayRef) -> Self {
        Self { field: carried_field(name, values.data_type().clone()).into(), values }
    }

    /// A column of these numbers of rows.
    pub fn of_rows(name: &str, rows: &[u32]) -> Self {
        let numbers: Vec<i64> = rows.par_iter().map(|&row| row.into()).collect();
        Self::new(name, Arc::new(Int64Array::from(numbers)))
    }

    /// The numbers of rows that it holds, if it has come from [`Column::of_rows`].
    pub(crate) fn as_rows(&self) -> Vec<u32> {
        let numbers = self.values.as_primitive::<Int64Type>().values();
        numbers.par_iter().map(|&row| row as u32).collect()
    }

    /// Joins a column's parts. Unless its type `is_stated` by a file, its floats may be decimals.
    pub(crate) fn of_parts(field: &Field, parts: &[ArrayRef], is_stated: bool) -> Result<Self> {
        let values = concatenate(parts, &plain_type(field))?;
        let field = Contents::of(&values, is_stated).field(field, is_stated);
        Ok(Self { values: carry(values, &field), field: field.into() })
    }

    /// Whether it has no values, and so only a guess at a type.
    pub fn is_untyped(&self) -> bool {
        is_untyped(&self.field)
    }

    /// Its name.
    pub fn name(&self) -> &str {
        self.field.name()
    }

    /// The same under another name.
    #[must_use]
    pub fn named(&self, name: &str) -> Self {
        Self {
            field: Field::clone(&self.field).with_name(name).into(),
            values: self.values.clone(),
        }
    }

    /// See [`compacted`].
    pub(crate) fn compacted(self) -> Self {
        Self { values: compacted(self.values), ..self }
    }

    /// These of its rows, which may repeat or be [`NO_ROW`].
    pub fn take(&self, rows: &[u32]) -> Result<Self> {
        Ok(Self { field: self.field.clone(), values: arrays::take(&self.values, rows)? })
    }
}

/// Columns of one length, whose names differ.
#[derive(Debug, Clone, Default)]
pub struct Table {
    /// That length.
    pub rows: usize,
    /// There may be none.
    pub columns: Vec<Column>,
}

impl Table {
    /// The column of this name, if it has one.
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name() == name)
    }

    /// The same with one more column.
    #[must_use]
    pub fn with(mut self, column: Column) -> Self {
        self.columns.push(column);
        self
    }

    /// The same with only the columns whose names are `wanted`.
    #[must_use]
    pub fn only(&self, wanted: impl Fn(&str) -> bool) -> Self {
        let columns = self.columns.iter().filter(|column| wanted(column.name()));
        Self { rows: self.rows, columns: columns.cloned().collect() }
    }

    /// These of its rows, which may repeat or be [`NO_ROW`].
    pub fn take(&self, rows: &[u32]) -> Result<Self> {
        let columns = self.columns.par_iter().map(|column| column.take(rows));
        Ok(Self { rows: rows.len(), columns: columns.collect::<Result<_>>()? })
    }

    /// See [`compacted`].
    pub(crate) fn compacted(self) -> Self {
        Self { columns: self.columns.into_iter().map(Column::compacted).collect(), ..self }
    }

    /// Its rows, and then those of a table that has the same fields.
    pub(crate) fn above(self, later: Self) -> Result<Self> {
        if self.rows == 0 {
            return Ok(later);
        }
        let join = |(own, later): (Column, Column)| {
            let values = concatenate(&[own.values, later.values], own.field.data_type())?;
            Ok(Column { field: own.field, values })
        };
        let columns = self.columns.into_iter().zip(later.columns).map(join);
        Ok(Self { rows: self.rows + later.rows, columns: columns.collect::<Result<_>>()? })
    }

    /// At most `limit` of its rows, after the first `offset`.
    #[must_use]
    pub fn slice(mut self, offset: usize, limit: usize) -> Self {
        let offset = offset.min(self.rows);
        self.rows = limit.min(self.rows - offset);
        for column in &mut self.columns {
            column.values = column.values.slice(offset, self.rows);
        }
        self
    }

    /// An expression in which a column with only a guess at a type is `null`, wherever that guess
    /// would decide the type of other values.
    pub fn without_guesses(&self, expr: &Expr) -> Expr {
        if !self.columns.iter().any(|column| is_untyped(&column.field)) {
            return expr.clone();
        }
        let operand = |part: &Expr| match part {
            Expr::Column(name) if self.column(name).is_some_and(|own| is_untyped(&own.field)) => {
                Expr::NULL
            }
            _ => self.without_guesses(part),
        };
        expr.replaced(&mut |part| match part {
            Expr::Function(operation @ (COALESCE | CHOOSE), setting, parts) => {
                Some(Expr::Function(*operation, *setting, parts.iter().map(operand).collect()))
            }
            Expr::Binary(TEST, test, left, right) => {
                Some(operand(left).test(*test, operand(right)))
            }
            _ => None,
        })
    }
}
