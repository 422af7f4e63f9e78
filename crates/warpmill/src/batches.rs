//! A result as Arrow's batches. The arrow crates' types stay private, so their version is no part
//! of this library's interface.

use std::path::Path;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::JoinHandle;
use std::{fmt, io};

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchIterator};
use arrow_schema::{ArrowError, SchemaRef};
use column::Names;
use exec::Report;
use formats::output::{Destination, FolderDraft, OutputType, Piece, Sink, Writer};

use crate::{Error, Output, Resources, Result, Summary, Value};

/// The rows of a result in order, a [`Batch`] at a time. The job runs on other threads and keeps a
/// bounded way ahead. Dropping this ends it.
///
/// The rows are the same on every device, but where batches end is not. An error is the last item.
pub struct Batches {
    pub(crate) schema: SchemaRef,
    columns: Vec<String>,
    receiver: Receiver<RecordBatch>,
    job: Option<JoinHandle<column::Result<Report>>>,
    summary: Option<Summary>,
}

/// Consecutive rows, as Arrow arrays.
#[derive(Debug, Clone)]
pub struct Batch(RecordBatch);

/// The `struct ArrowArrayStream` of [Arrow's C stream interface][interface], with its layout.
///
/// A consumer takes it over through a pointer to it. If none does, dropping it releases it.
///
/// [interface]: https://arrow.apache.org/docs/format/CStreamInterface.html
#[derive(Debug)]
#[repr(transparent)]
pub struct ArrowArrayStream(FFI_ArrowArrayStream);

fn outcome(job: JoinHandle<column::Result<Report>>) -> Result<Summary> {
    job.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map(Summary).map_err(Error)
}

impl Batches {
    /// Starts a job, and waits until it knows its columns.
    pub(crate) fn start(
        run: impl FnOnce(Destination<'_>) -> column::Result<Report> + Send + 'static,
    ) -> Result<Self> {
        let (sender, receiver) = sync_channel::<RecordBatch>(2);
        let mut send = move |batch| sender.send(batch).or(Err(io::ErrorKind::BrokenPipe.into()));
        let job = std::thread::spawn(move || run(Destination::Batches(&mut send)));
        let Ok(schema) = receiver.recv().map(|empty| empty.schema()) else {
            return Err(outcome(job).expect_err("a job that succeeds sends its columns"));
        };
        let columns = schema.fields().iter().map(|field| field.name().clone()).collect();
        Ok(Self { schema, columns, receiver, job: Some(job), summary: None })
    }

    /// The names of the columns.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// How the job went, once the last batch has been taken.
    pub fn summary(&self) -> Option<&Summary> {
        self.summary.as_ref()
    }

    /// Writes the remaining batches as `key=value` folders of Parquet, by these columns with commas
    /// between them. `output` must have [`Format::Parquet`](crate::Format::Parquet).
    ///
    /// The folder appears whole or not at all. Only an empty one may be there already.
    ///
    /// ```no_run
    /// use warpmill::{Convert, Format, Input, Output, Resources};
    ///
    /// let resources = Resources::new();
    /// let mut rows = Convert::new().batches(Input::new().path("sales.csv"), &resources)?;
    /// rows.write_partitioned("sales", "year, town", &Output::new(Format::Parquet), &resources)?;
    /// # Ok::<(), warpmill::Error>(())
    /// ```
    pub fn write_partitioned(
        &mut self,
        folder: impl AsRef<Path>,
        columns: &str,
        output: &Output,
        resources: &Resources,
    ) -> Result<()> {
        let folder = folder.as_ref();
        let failed = |error| Error(column::Error::Io { file: folder.display().to_string(), error });
        let draft = FolderDraft::create(folder).map_err(failed)?;
        let style = output.clone().partitioned(draft.path(), columns).style();
        let types = Vec::from_iter(self.schema.fields().iter().cloned().map(OutputType::Arrow));
        let mut writer = Writer::new(&style, &Names::new(self.columns.clone())).map_err(Error)?;
        writer.set_types(&types, vec![false; types.len()]);
        let metadata = self.schema.metadata().iter();
        writer.set_metadata(metadata.map(|(key, value)| (key.clone(), value.clone())).collect());

        let threads = resources.thread_count();
        let mut unused = io::sink();
        let destination = Destination::Bytes(&mut unused, &style);
        let mut sink = Sink::new(&writer, destination, None, threads).map_err(Error)?;
        for batch in self {
            let Batch(batch) = batch?;
            let mut piece = Piece { rows: batch.num_rows(), ..Piece::new(&types) };
            for (column, array) in piece.columns.iter_mut().zip(batch.columns()) {
                column.push_array(array.clone());
            }
            sink.push(writer.prepare(piece)).map_err(Error)?;
        }
        sink.finish().map_err(Error)?;
        draft.publish().map_err(failed)
    }

    /// The remaining batches, for any Arrow library to take without a copy.
    pub fn into_c_stream(self) -> ArrowArrayStream {
        let schema = self.schema.clone();
        let batches = self.map(|batch| {
            batch.map(|batch| batch.0).map_err(|error| ArrowError::ExternalError(error.into()))
        });
        ArrowArrayStream(FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new(
            batches, schema,
        ))))
    }
}

impl Iterator for Batches {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        if let Ok(batch) = self.receiver.recv() {
            return Some(Ok(Batch(batch)));
        }
        outcome(self.job.take()?).map(|summary| self.summary = Some(summary)).err().map(Err)
    }
}

impl fmt::Debug for Batches {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Batches").field("columns", &self.columns).finish_non_exhaustive()
    }
}

impl Batch {
    /// How many rows it has.
    pub fn len(&self) -> usize {
        self.0.num_rows()
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One cell. Rows and columns count from 0.
    ///
    /// # Panics
    /// If there is no such row or column.
    pub fn value(&self, row: usize, column: usize) -> Value<'_> {
        assert!(row < self.len(), "there is no row {row}");
        Value::of_cell(self.0.schema_ref().field(column), self.0.column(column), row)
    }
}
