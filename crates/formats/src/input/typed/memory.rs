//! Tables that are in memory already. They are read where they lie.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::SchemaRef;
use column::cell_text::Fallible;

use super::{Run, Selection, Stretch, Stretches, Table};

/// How many rows a thread takes at a time.
const STRETCH_ROWS: usize = 1 << 16;

pub(in crate::input) struct Memory {
    pub schema: SchemaRef,
    pub batches: Arc<[RecordBatch]>,
}

impl Table for Memory {
    fn format(&self) -> &'static str {
        "a table"
    }

    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn counts_its_bytes(&self) -> bool {
        true
    }

    fn stretches(self: Arc<Self>, selection: Selection) -> Fallible<Stretches> {
        let count = self.batches.len();
        let select = move |at: usize| {
            let batch = &self.batches[at];
            let fits = |&column: &usize| {
                let stated = self.schema.field(column).data_type();
                batch.columns().get(column).is_some_and(|array| array.data_type() == stated)
            };
            if !selection.columns.iter().all(fits) {
                Err(format!("batch {} has other types than the table", at + 1))?;
            }
            Ok((batch.project(&selection.columns)?, bytes_of(batch)))
        };
        Ok(stretches_of((0..count).map(select)))
    }
}

/// About how many bytes a batch has. It may be a slice of a larger one.
pub(in crate::input) fn bytes_of(batch: &RecordBatch) -> usize {
    let bytes = |array: &ArrayRef| array.to_data().get_slice_memory_size().unwrap_or(0);
    batch.columns().iter().map(bytes).sum()
}

/// Cuts batches that are decoded already into stretches. Each comes with the bytes of input that it
/// stands for.
pub(super) fn stretches_of(
    batches: impl Iterator<Item = Fallible<(RecordBatch, usize)>> + Send + 'static,
) -> Stretches {
    let mut next_row = 0;
    Box::new(batches.flat_map(move |batch| {
        let (batch, bytes) = match batch {
            Ok(batch) => batch,
            Err(error) => return vec![Err(error)],
        };
        let row_bytes = bytes / batch.num_rows().max(1);
        let mut stretches = Vec::new();
        for start in (0..batch.num_rows()).step_by(STRETCH_ROWS) {
            let count = STRETCH_ROWS.min(batch.num_rows() - start);
            let slice = batch.slice(start, count);
            stretches.push(Ok(Stretch {
                rows: next_row..next_row + count as u64,
                bytes: count * row_bytes,
                decode: Box::new(move || {
                    Ok(Box::new(std::iter::once(Ok(Run::Decoded(slice.clone())))))
                }),
            }));
            next_row += count as u64;
        }
        stretches
    }))
}
