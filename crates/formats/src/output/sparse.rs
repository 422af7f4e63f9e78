//! Row groups of tables whose cells are nearly all missing, such as a log with thousands of keys.
//!
//! A group of arrays with a slot for each cell has room for only a few hundred such rows, and
//! Parquet's footer describes each column of each group. So consecutive groups are merged into one
//! that holds only the values that are there.

use arrow_array::{Array, ArrayRef, BooleanArray, UInt32Array, new_null_array};
use arrow_buffer::{BooleanBufferBuilder, NullBuffer};
use arrow_schema::{ArrowError, DataType, Field, SchemaRef};
use arrow_select::{concat::concat, filter::filter, take::take};
use column::array_access::child_fields;

use super::arrays::{Batch, Canonical, size_of_values};
use super::grouping::{GROUP_BYTES, GROUP_ROWS};

type Result<T> = std::result::Result<T, ArrowError>;

/// With fewer columns, a usual group has rows enough.
const FEWEST_COLUMNS: usize = 100;

/// The rows of several groups, without their missing cells.
pub struct SparseGroup {
    schema: SchemaRef,
    columns: Vec<SparseColumn>,
    rows: usize,
    bytes: usize,
}

#[derive(Clone, Default)]
struct SparseColumn {
    /// The rows that have a value.
    rows: Vec<u32>,
    /// Those values, in parts that get shorter.
    parts: Vec<ArrayRef>,
}

/// Whether a type's arrays say all with their values and their nulls.
fn is_plain(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(..) | DataType::RunEndEncoded(..) | DataType::Union(..) => false,
        _ => child_fields(data_type).iter().all(|child| is_plain(child.data_type())),
    }
}

fn count_rows(batches: &[Batch]) -> usize {
    batches.iter().map(|batch| batch.rows).sum()
}

impl SparseGroup {
    pub fn new(schema: SchemaRef) -> Self {
        let columns = vec![SparseColumn::default(); schema.fields().len()];
        Self { schema, columns, rows: 0, bytes: 0 }
    }

    /// Whether the batches of a group are wide and empty enough to be added.
    pub fn suits(&self, batches: &[Batch]) -> bool {
        let fields = self.schema.fields();
        if fields.len() < FEWEST_COLUMNS || !fields.iter().all(|one| is_plain(one.data_type())) {
            return false;
        }
        let arrays = batches.iter().flat_map(|batch| &batch.columns);
        let missing: usize = arrays.map(|array| array.logical_null_count()).sum();
        4 * missing >= 3 * fields.len() * count_rows(batches)
    }

    pub fn has_room_for(&self, batches: &[Batch]) -> bool {
        self.bytes < GROUP_BYTES && self.rows + count_rows(batches) <= GROUP_ROWS
    }

    pub fn add(&mut self, batches: &[Batch]) -> Result<()> {
        for (at, (column, field)) in self.columns.iter_mut().zip(self.schema.fields()).enumerate() {
            let arrays = batches.iter().map(|batch| &batch.columns[at]);
            self.bytes += column.add(field, self.rows, arrays)?;
        }
        self.rows += count_rows(batches);
        Ok(())
    }

    /// Gives its rows, if it has any, and starts anew.
    pub fn close(&mut self) -> Option<Self> {
        if self.rows == 0 {
            return None;
        }
        Some(std::mem::replace(self, Self::new(self.schema.clone())))
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// One column, with its missing cells again.
    pub fn column(&self, at: usize) -> Result<ArrayRef> {
        let SparseColumn { rows, parts } = &self.columns[at];
        if parts.is_empty() {
            return Ok(new_null_array(self.schema.field(at).data_type(), self.rows));
        }
        let mut places = vec![0; self.rows];
        let mut present = BooleanBufferBuilder::new(self.rows);
        present.append_n(self.rows, false);
        for (place, &row) in (0..).zip(rows) {
            places[row as usize] = place;
            present.set_bit(row as usize, true);
        }
        let places = UInt32Array::new(places.into(), Some(NullBuffer::new(present.finish())));
        let values = concat(&Vec::from_iter(parts.iter().map(AsRef::as_ref)))?;
        take(&values, &places, None)
    }
}

impl SparseColumn {
    /// Adds the values of arrays that start at `first_row`, and gives their size.
    fn add<'a>(
        &mut self,
        field: &Field,
        mut first_row: usize,
        arrays: impl Iterator<Item = &'a ArrayRef>,
    ) -> Result<usize> {
        let mut found = Vec::new();
        for array in arrays {
            if array.logical_null_count() < array.len() {
                let nulls = array.logical_nulls();
                let nulls = nulls.unwrap_or_else(|| NullBuffer::new_valid(array.len()));
                self.rows.extend(nulls.valid_indices().map(|row| (first_row + row) as u32));
                found.push(filter(array, &BooleanArray::new(nulls.into_inner(), None))?);
            }
            first_row += array.len();
        }
        if found.is_empty() {
            return Ok(0);
        }
        let found = Vec::from_iter(found.iter().map(AsRef::as_ref));
        let mut part = Canonical::new(field).concatenate(&found)?;
        let bytes = size_of_values(&part);
        // An array costs hundreds of bytes, so parts of like length are merged.
        while let Some(last) = self.parts.pop_if(|last| last.len() <= 2 * part.len()) {
            part = concat(&[&last, &part])?;
        }
        self.parts.push(part);
        Ok(bytes)
    }
}
