//! The batches of a row group of Parquet. Our own readers decode the columns that they can, and the `parquet`
//! crate the others. If one of ours meets damage, the crate takes over all columns, and words the error.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_schema::SchemaRef;
use column::cell_text::Fallible;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;

use super::Table;
use super::cursor::ROWS_DIFFER;
use super::pages::ColumnReader;

/// A file that has readers for the columns of its row groups.
pub trait RowGroups: Table {
    /// Our own reader of a column in a row group, if it has one for such pages.
    fn own_reader(&self, group: usize, column: usize) -> Option<Box<dyn ColumnReader>>;

    /// The `parquet` crate's reader of some columns of a row group, whose batches have these rows.
    fn general_reader(
        &self,
        group: usize,
        columns: &[usize],
        batches: &[Range<usize>],
    ) -> Fallible<ParquetRecordBatchReader>;
}

pub struct RowGroupReader {
    file: Arc<dyn RowGroups>,
    group: usize,
    columns: Vec<usize>,
    schema: SchemaRef,
    /// The rows of each batch that is left. Only the last may have fewer than the first.
    rows: std::vec::IntoIter<Range<usize>>,
    /// For each column, our reader if it has one.
    own: Vec<Option<Box<dyn ColumnReader>>>,
    /// The reader of the other columns, once there is need of it.
    general: Option<ParquetRecordBatchReader>,
}

impl RowGroupReader {
    /// `columns` are in rising order, and so are the `rows` of the batches.
    pub fn new(
        file: Arc<dyn RowGroups>,
        group: usize,
        columns: &[usize],
        rows: Vec<Range<usize>>,
    ) -> Fallible<Self> {
        let schema = file.decoded_schema().project(columns)?.into();
        let own = columns.iter().map(|&column| file.own_reader(group, column)).collect();
        Ok(Self {
            file,
            group,
            columns: columns.into(),
            schema,
            rows: rows.into_iter(),
            own,
            general: None,
        })
    }

    /// For each column, its array of these rows if we read it.
    fn read_own(&mut self, rows: &Range<usize>) -> Option<Vec<Option<ArrayRef>>> {
        let mut arrays = Vec::with_capacity(self.own.len());
        for reader in &mut self.own {
            arrays.push(match reader {
                Some(reader) => Some(reader.read(rows.clone())?),
                None => None,
            });
        }
        Some(arrays)
    }

    /// The next batch of the columns that we do not read.
    fn read_general(&mut self) -> Fallible<RecordBatch> {
        let reader = match &mut self.general {
            Some(reader) => reader,
            None => {
                let others = self.columns.iter().zip(&self.own).filter(|(_, own)| own.is_none());
                let others = Vec::from_iter(others.map(|(&column, _)| column));
                self.general.insert(self.file.general_reader(
                    self.group,
                    &others,
                    self.rows.as_slice(),
                )?)
            }
        };
        Ok(reader.next().ok_or(ROWS_DIFFER)??)
    }

    fn read(&mut self, rows: Range<usize>) -> Fallible<RecordBatch> {
        let own = self.read_own(&rows).unwrap_or_else(|| {
            self.own.fill_with(|| None);
            self.general = None;
            vec![None; self.columns.len()]
        });
        let mut general = Vec::new();
        if own.iter().any(Option::is_none) {
            let batch = self.read_general()?;
            if batch.num_rows() != rows.len() {
                Err(ROWS_DIFFER)?;
            }
            general = batch.into_parts().1;
        }
        let mut general = general.into_iter();
        let arrays = own.into_iter().filter_map(|own| own.or_else(|| general.next())).collect();
        let options = RecordBatchOptions::new().with_row_count(Some(rows.len()));
        Ok(RecordBatch::try_new_with_options(self.schema.clone(), arrays, &options)?)
    }
}

impl Iterator for RowGroupReader {
    type Item = Fallible<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        let Some(rows) = self.rows.as_slice().first().cloned() else {
            let has_more_rows = self.general.take()?.next().is_some();
            return has_more_rows.then(|| Err(ROWS_DIFFER.into()));
        };
        let batch = self.read(rows);
        self.rows.next();
        Some(batch)
    }
}

#[cfg(test)]
mod tests;
