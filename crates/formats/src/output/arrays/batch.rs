//! Rows as arrays that have their fields' values, but perhaps not yet their layout.

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_schema::{ArrowError, DataType, Schema, SchemaRef};

use super::{Canonical, size_of_values};

/// Arrays of one length, one for each field of a schema.
#[derive(Debug, Clone)]
pub struct Batch {
    pub(in crate::output) rows: usize,
    pub(in crate::output) columns: Vec<ArrayRef>,
    /// Each column's [`size_of_values`]. These are found once, by the thread that has the arrays in its cache.
    pub(in crate::output) sizes: Vec<usize>,
    /// How much of a file's group it fills.
    pub(in crate::output) weight: usize,
}

impl Batch {
    /// The weight of a byte. One in a dictionary weighs 1, since such values repeat and are stored
    /// once in each group.
    pub(in crate::output) const BYTE_WEIGHT: usize = 16;

    pub(in crate::output) fn new(schema: &Schema, rows: usize, columns: Vec<ArrayRef>) -> Self {
        let sizes = Vec::from_iter(columns.iter().map(|array| size_of_values(array)));
        let mut weight = 0;
        for (field, size) in schema.fields().iter().zip(&sizes) {
            let is_dictionary = matches!(field.data_type(), DataType::Dictionary(..));
            let byte_weight = if is_dictionary { 1 } else { Self::BYTE_WEIGHT };
            weight += byte_weight * size;
        }
        Self { rows, columns, sizes, weight }
    }

    /// The first rows.
    pub(in crate::output) fn head(&self, schema: &Schema, rows: usize) -> Self {
        if rows == self.rows {
            return self.clone();
        }
        let columns = self.columns.iter().map(|array| array.slice(0, rows));
        Self::new(schema, rows, columns.collect())
    }

    /// The rows that follow its [`head`](Self::head).
    pub(in crate::output) fn after(&self, head: &Self) -> Self {
        let rows = self.rows - head.rows;
        let columns = self.columns.iter().map(|array| array.slice(head.rows, rows));
        let sizes = self.sizes.iter().zip(&head.sizes).map(|(all, first)| all - first).collect();
        Self { rows, columns: columns.collect(), sizes, weight: self.weight - head.weight }
    }

    /// Gives each array its field's type. Those that have it already are not copied.
    pub(in crate::output) fn cast(&mut self, schema: &Schema) -> Result<(), ArrowError> {
        for (field, array) in schema.fields().iter().zip(&mut self.columns) {
            if array.data_type() != field.data_type() {
                *array = Canonical::new(field).concatenate(&[array])?;
            }
        }
        Ok(())
    }

    pub(in crate::output) fn into_record_batch(
        mut self,
        schema: &SchemaRef,
    ) -> Result<RecordBatch, ArrowError> {
        self.cast(schema)?;
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows));
        RecordBatch::try_new_with_options(schema.clone(), self.columns, &options)
    }
}
