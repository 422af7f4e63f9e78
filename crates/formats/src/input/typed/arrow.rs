//! Arrow's files and streams. One thread at a time decodes a batch, and all work on its rows.

use std::sync::{Arc, OnceLock};

use arrow_array::{RecordBatch, RecordBatchReader, UInt32Array};
use arrow_ipc::reader::{FileReaderBuilder, StreamReader};
use arrow_schema::SchemaRef;
use column::cell_text::Fallible;

use super::memory::{bytes_of, stretches_of};
use super::{SAMPLE_ROWS, Selection, Shared, Stretches, Table};

pub const FORMAT: &str = "Arrow";
/// The decoder searches the chosen columns for each of the file's. With more, decoding all is faster.
const MOST_PROJECTED: usize = 1000;

pub(super) struct Arrow {
    file: Shared,
    is_stream: bool,
    schema: SchemaRef,
    /// The first rows of all columns. They are kept because a batch can only be read whole.
    first_rows: OnceLock<Option<RecordBatch>>,
}

fn reader(
    file: &Shared,
    is_stream: bool,
    columns: Option<Vec<usize>>,
) -> Fallible<Box<dyn RecordBatchReader + Send>> {
    if is_stream {
        return Ok(Box::new(StreamReader::try_new_buffered(file.clone(), columns)?));
    }
    let mut builder = FileReaderBuilder::new();
    if let Some(columns) = columns {
        builder = builder.with_projection(columns);
    }
    Ok(Box::new(builder.build(file.clone())?))
}

impl Arrow {
    pub fn open(file: Shared, is_stream: bool) -> Fallible<Self> {
        let schema = reader(&file, is_stream, None)?.schema();
        Ok(Self { file, is_stream, schema, first_rows: OnceLock::new() })
    }

    fn read_first_rows(&self) -> Fallible<Option<RecordBatch>> {
        for batch in reader(&self.file, self.is_stream, None)? {
            let batch = batch?;
            if batch.num_rows() > 0 {
                let first =
                    UInt32Array::from_iter_values(0..batch.num_rows().min(SAMPLE_ROWS) as u32);
                return Ok(Some(arrow_select::take::take_record_batch(&batch, &first)?));
            }
        }
        Ok(None)
    }
}

impl Table for Arrow {
    fn format(&self) -> &'static str {
        FORMAT
    }

    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn stretches(self: Arc<Self>, selection: Selection) -> Fallible<Stretches> {
        let columns = selection.columns;
        let is_projected = columns.len() <= MOST_PROJECTED;
        let batches = reader(&self.file, self.is_stream, is_projected.then(|| columns.clone()))?;
        Ok(stretches_of(batches.map(move |batch| {
            let batch = if is_projected { batch? } else { batch?.project(&columns)? };
            let bytes = bytes_of(&batch);
            Ok((batch, bytes))
        })))
    }

    fn first_rows(self: Arc<Self>, columns: Vec<usize>) -> Fallible<Option<RecordBatch>> {
        // The job itself will meet any damage.
        let all = self.first_rows.get_or_init(|| self.read_first_rows().ok().flatten());
        Ok(all.as_ref().map(|all| all.project(&columns)).transpose()?)
    }
}
