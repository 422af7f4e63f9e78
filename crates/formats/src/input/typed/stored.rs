//! Tables that an operator has put away, perhaps in temporary files.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use column::cell_text::Fallible;

use super::{Run, Selection, Stretch, Stretches, Table};

/// A table of which any thread can load any rows.
pub trait Stored: Send + Sync {
    /// Its columns.
    fn schema(&self) -> SchemaRef;
    /// About how many bytes its rows take in memory.
    fn size(&self) -> usize;
    /// All its rows, in stretches that are quick to load of these columns.
    fn stretches(&self, columns: &[usize]) -> Vec<Range<usize>>;
    /// These rows of these columns.
    fn load_batch(&self, rows: Range<usize>, columns: &[usize]) -> column::Result<RecordBatch>;
    /// How many rows it has, if some of its columns lie on a GPU.
    fn resident_rows(&self) -> Option<usize>;
    /// One of those.
    fn resident_column(&self, column: usize) -> Option<resident::Column>;
}

pub(in crate::input) struct StoredTable(pub Arc<dyn Stored>);

impl Table for StoredTable {
    fn format(&self) -> &'static str {
        "a table"
    }

    fn schema(&self) -> SchemaRef {
        self.0.schema()
    }

    fn counts_its_bytes(&self) -> bool {
        true
    }

    fn resident_rows(&self) -> Option<usize> {
        self.0.resident_rows()
    }

    fn resident_column(&self, column: usize) -> Option<resident::Column> {
        self.0.resident_column(column)
    }

    fn stretches(self: Arc<Self>, selection: Selection) -> Fallible<Stretches> {
        let all = self.0.stretches(&selection.columns);
        let row_bytes = self.0.size() / all.last().map_or(1, |rows| rows.end);
        let columns: Arc<[usize]> = selection.columns.into();
        Ok(Box::new(all.into_iter().map(move |rows| {
            let table = self.clone();
            let columns = columns.clone();
            Ok(Stretch {
                rows: rows.start as u64..rows.end as u64,
                bytes: rows.len() * row_bytes,
                decode: Box::new(move || {
                    let batch = table.0.load_batch(rows.clone(), &columns)?;
                    Ok(Box::new(std::iter::once(Ok(Run::Decoded(batch)))))
                }),
            })
        })))
    }
}
