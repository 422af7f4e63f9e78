//! A table in memory, with one array for each column.
//!
//! Some columns are *carried* in another type than their own, and get that back in the output. Text
//! is carried as views, which can be moved without their bytes. The floats of a text file are carried
//! as the decimals that they were written as, so that their sums stay exact after a join.

mod arrays;
mod collector;
mod stack;

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, Int64Array, NullArray, RecordBatch};
use arrow_schema::{ArrowError, DataType, Field, FieldRef, Schema};
use column::arrays::{CARRIED, value_type};
use column::{Error, Result};
use expr::Expr;
use expr::layout::{CHOOSE, COALESCE, TEST};
use formats::input::Origin;
use rayon::prelude::*;

pub(crate) use arrays::{as_decimals, bits};
pub(crate) use collector::Collector;
pub use collector::Thin;
pub use stack::stack;

/// Among the numbers of rows to take, it stands for a row whose values are all missing.
pub const NO_ROW: u32 = u32::MAX;

/// The value of [`CARRIED`] for a column that has no values, and so only a guess at a type.
const UNTYPED: &str = "untyped";
/// What messages call a table between two operators.
pub(crate) const NAME: &str = "the rows so far";

pub(crate) fn is_carried(field: &Field) -> bool {
    field.metadata().contains_key(CARRIED)
}

fn is_untyped(field: &Field) -> bool {
    field.metadata().get(CARRIED).is_some_and(|why| why == UNTYPED)
}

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
        Self::carried_as(name, values, "")
    }

    fn carried_as(name: &str, values: ArrayRef, why: &str) -> Self {
        let metadata = HashMap::from([(CARRIED.to_owned(), why.to_owned())]);
        let field = Field::new(name, values.data_type().clone(), true).with_metadata(metadata);
        Self { field: field.into(), values }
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
        let name = field.name();
        let is_extension = field.extension_type_name().is_some();
        let data_type = value_type(field.data_type());
        let is_text = data_type.is_string() && !is_extension;
        let values =
            arrays::concatenate(parts, if is_text { &DataType::Utf8View } else { data_type })?;
        if (!is_stated || is_untyped(field)) && values.logical_null_count() == values.len() {
            return Ok(Self::carried_as(name, values, UNTYPED));
        }
        if is_text {
            return Ok(Self::carried(name, values));
        }
        if !is_stated && let Some(decimals) = arrays::as_decimals(&values) {
            return Ok(Self::carried(name, decimals));
        }
        let field = field.clone().with_data_type(data_type.clone()).with_nullable(true);
        Ok(Self { field: field.into(), values })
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

    /// It as the input of a plan, which messages call `name`.
    pub fn origin(&self, name: &str) -> Origin {
        // An input without columns has no rows.
        let filler = Column::new("#", Arc::new(NullArray::new(self.rows)));
        let columns = if self.columns.is_empty() { &[filler][..] } else { &self.columns };
        let schema = Arc::new(Schema::new(Vec::from_iter(
            columns.iter().map(|column| column.field.clone()),
        )));
        let values = columns.iter().map(|column| column.values.clone()).collect();
        let batch = RecordBatch::try_new(schema.clone(), values).expect("columns fit their fields");
        Origin::Batches(name.into(), schema, [batch].into())
    }
}
