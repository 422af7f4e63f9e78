//! A pipeline's result in the GPU's memory.

use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{DataType, Field, SchemaRef};
use column::arrays::plain_type;
use column::{Kind, Result};
use formats::output::data_type_of;
use resident::{Column, decline};

use crate::Relation;
use crate::table::carriage::{Contents, may_be_a_guess};
use crate::table::of_arrow;

/// How many rows come to the host as one batch. Their texts must fit Arrow's offsets of 31 bits.
const BATCH_BYTES: usize = 64 << 20;

/// Columns with the names and the types that they have in Arrow's batches.
#[derive(Clone)]
pub struct Frame {
    /// Those names and types.
    pub schema: SchemaRef,
    /// How many rows they have.
    pub rows: usize,
    /// Each is in its field's [`plain_type`].
    pub columns: Vec<Column>,
}

/// The values of an expression in the type that stores its kind.
pub(super) fn stored(kind: Kind, values: &Column) -> resident::Result<Column> {
    let data_type = plain_type(&Field::new("", data_type_of(kind), true));
    match (kind, values.data_type()) {
        (Kind::Date, DataType::Int64) => values.to_dates(),
        (Kind::Text, DataType::Utf8View) | (Kind::Float, DataType::Float64) => Ok(values.clone()),
        (Kind::Bool | Kind::Integer | Kind::Timestamp | Kind::Utc, DataType::Int64) => {
            Ok(values.as_type(data_type))
        }
        _ => decline("values of several kinds"),
    }
}

fn has_values(column: &Column) -> resident::Result<bool> {
    if column.row_count() == 0 || !column.may_be_missing() {
        return Ok(column.row_count() > 0);
    }
    Ok(column.presence()?.set_rows(column.gpu())?.count() > 0)
}

impl Frame {
    /// It in the types in which columns are carried between operators. `is_stated` tells those that have a
    /// file's own type.
    pub(crate) fn carried(&self, is_stated: &dyn Fn(&str) -> bool) -> resident::Result<Relation> {
        let mut columns = Vec::new();
        for (field, column) in self.schema.fields().iter().zip(&self.columns) {
            let is_stated = is_stated(field.name());
            if may_be_a_guess(field, is_stated) && !has_values(column)? {
                return decline("a column without values");
            }
            let may_be_decimals = !is_stated && *column.data_type() == DataType::Float64;
            let decimals = if may_be_decimals { column.to_short_decimals()? } else { None };
            let places = decimals.as_ref().map(|decimals| decimals.meaning().kind() as i8);
            let field = Contents::of_values(places).field(field, is_stated);
            columns.push((field.into(), decimals.unwrap_or_else(|| column.clone())));
        }
        Ok(Relation::of_resident(self.rows, columns))
    }

    /// It as a table for other plans to read.
    pub fn to_relation(&self) -> Relation {
        let carry = |(field, column): (&Arc<Field>, &Column)| {
            (Contents::of_values(None).field(field, true).into(), column.clone())
        };
        Relation::of_resident(self.rows, self.schema.fields().iter().zip(&self.columns).map(carry))
    }

    /// Its first rows on the host.
    pub fn download(&self, most_rows: usize) -> Result<Vec<RecordBatch>> {
        let rows = self.rows.min(most_rows);
        let row_bytes: usize = self.columns.iter().map(Column::host_bytes_per_row).sum();
        let step = (BATCH_BYTES / row_bytes.max(1)).max(1);
        let mut batches = Vec::new();
        for start in (0..rows).step_by(step) {
            let own = start..rows.min(start + step);
            let mut arrays = Vec::new();
            for (field, column) in self.schema.fields().iter().zip(&self.columns) {
                let array = column.download(own.clone())?;
                arrays.push(arrow_cast::cast(&array, field.data_type()).map_err(of_arrow)?);
            }
            let options = RecordBatchOptions::new().with_row_count(Some(own.len()));
            let batch = RecordBatch::try_new_with_options(self.schema.clone(), arrays, &options);
            batches.push(batch.map_err(of_arrow)?);
        }
        Ok(batches)
    }
}
