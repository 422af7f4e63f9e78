//! A result that is worked out already.

use std::fmt;
use std::io::Write;

use column::{Exact, Kind};
use expr::layout::DAY_MICROS;
use formats::output::{Destination, Style};

use crate::{Batches, Error, Input, Output, Resources, Result, Summary, Value};

/// The rows that a group-by, a selection or a profile gave.
pub struct Table(pub(crate) operators::Answer);

impl Table {
    pub(crate) fn of(
        input: Input,
        summary: &operators::Summary,
        style: Option<&Style>,
        resources: &Resources,
    ) -> Result<Self> {
        let plan = operators::Plan::Read(input.origins, input.options);
        plan.answer(&resources.job(), summary, style).map(Self).map_err(Error)
    }

    /// The names of its columns.
    pub fn columns(&self) -> &[String] {
        self.0.rows.column_names().all()
    }

    /// How many rows it has.
    pub fn len(&self) -> usize {
        self.0.rows.row_count()
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One cell. Rows and columns count from 0. The first call brings a table that was too large for
    /// [`Resources::memory`] into memory.
    ///
    /// # Panics
    /// If there is no such row or column, or if its temporary files cannot be read.
    pub fn value(&self, row: usize, column: usize) -> Value<'_> {
        let rows = self.0.rows.whole().unwrap_or_else(|error| panic!("{error}"));
        match rows.value(row, column) {
            column::Value::Missing => Value::Missing,
            column::Value::Text(text) => Value::Text(text),
            column::Value::Bool(holds) => Value::Bool(holds),
            column::Value::Time(time, Kind::Date) => {
                Value::Date(time.div_euclid(DAY_MICROS) as i32)
            }
            column::Value::Time(time, _) => Value::Timestamp(time),
            column::Value::Number(number) => match &number {
                Exact::Integer(whole) => {
                    whole.try_into().map_or(Value::Float(number.to_f64()), Value::Integer)
                }
                _ => Value::Float(number.to_f64()),
            },
        }
    }

    /// Writes it, in large pieces, so `out` needs no buffer.
    pub fn write(&self, mut out: impl Write + Send, output: &Output) -> Result<()> {
        self.0.write(Destination::Bytes(&mut out, &output.style())).map_err(Error)
    }

    /// Its rows as Arrow batches.
    pub fn into_batches(self) -> Result<Batches> {
        Batches::start(move |destination| self.0.write(destination).map(|()| self.0.report.clone()))
    }

    /// How the job went.
    pub fn summary(&self) -> Summary {
        Summary(self.0.report.clone())
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Table")
            .field("columns", &self.columns())
            .field("rows", &self.len())
            .finish()
    }
}
