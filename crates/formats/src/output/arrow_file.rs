//! Writes an Arrow IPC file.
//!
//! A file cannot replace a dictionary, but it can add to one. So each dictionary is kept for the
//! whole file, and a batch that brings new values comes after a delta with them.

use std::io::{self, Write};

use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_ipc::writer::{DictionaryHandling, FileWriter, IpcWriteOptions};
use arrow_schema::{ArrowError, Schema, SchemaRef};

use super::arrays::{Batch, Canonical};

/// The system's own error, if that is the cause, so that a closed pipe is still known as one.
pub fn of_arrow(error: ArrowError) -> io::Error {
    match error {
        ArrowError::IoError(_, error) => error,
        ArrowError::CastError(cause) => io::Error::other(cause),
        other => io::Error::other(other),
    }
}

/// The rows of one batch of the file.
pub struct Group {
    rows: usize,
    /// Each column as one array, or still in parts if it has a dictionary.
    columns: Vec<Vec<ArrayRef>>,
}

fn concatenate(canonical: &mut Canonical, parts: &[ArrayRef]) -> io::Result<ArrayRef> {
    let parts: Vec<&dyn Array> = parts.iter().map(AsRef::as_ref).collect();
    canonical.concatenate(&parts).map_err(of_arrow)
}

impl Group {
    /// Does all that can be done before the group's turn, on any thread.
    pub fn new(schema: &Schema, batches: &[Batch]) -> io::Result<Self> {
        let mut columns = Vec::new();
        for (at, field) in schema.fields().iter().enumerate() {
            let mut parts = Vec::from_iter(batches.iter().map(|batch| batch.columns[at].clone()));
            let mut canonical = Canonical::new(field);
            if !canonical.has_dictionary() {
                parts = vec![concatenate(&mut canonical, &parts)?];
            }
            columns.push(parts);
        }
        Ok(Self { rows: batches.iter().map(|batch| batch.rows).sum(), columns })
    }
}

/// A file that is being written.
pub struct File<W: Write> {
    writer: FileWriter<W>,
    schema: SchemaRef,
    columns: Vec<Canonical>,
}

impl<W: Write> File<W> {
    pub fn new(out: W, schema: SchemaRef) -> io::Result<Self> {
        let options =
            IpcWriteOptions::default().with_dictionary_handling(DictionaryHandling::Delta);
        let writer = FileWriter::try_new_with_options(out, &schema, options).map_err(of_arrow)?;
        let columns = schema.fields().iter().map(|field| Canonical::new(field)).collect();
        Ok(Self { writer, schema, columns })
    }

    pub fn write(&mut self, group: Group) -> io::Result<()> {
        let mut arrays = Vec::new();
        for (canonical, mut parts) in self.columns.iter_mut().zip(group.columns) {
            if canonical.has_dictionary() {
                arrays.push(concatenate(canonical, &parts)?);
            } else {
                arrays.append(&mut parts);
            }
        }
        let options = RecordBatchOptions::new().with_row_count(Some(group.rows));
        let batch = RecordBatch::try_new_with_options(self.schema.clone(), arrays, &options);
        self.writer.write(&batch.map_err(of_arrow)?).map_err(of_arrow)
    }

    /// Writes the footer.
    pub fn finish(self) -> io::Result<W> {
        self.writer.into_inner().map_err(of_arrow)
    }
}
