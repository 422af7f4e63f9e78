//! One column's values in temporary files, as Arrow's streams of a few thousand rows each.

use std::ops::Range;

use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::ArrowError;
use column::Result;
use exec::{Extent, Memory};
use rayon::prelude::*;

use crate::table::{compacted, of_arrow, size_of};

pub const PART_ROWS: usize = 1 << 15;

#[derive(Default)]
pub struct Parts {
    /// In order.
    pub all: Vec<Part>,
    pub rows: usize,
    pub bytes: usize,
    pub has_values: bool,
}

pub struct Part {
    pub rows: Range<usize>,
    extent: Extent,
}

fn encode(values: ArrayRef) -> Result<Vec<u8>, ArrowError> {
    let batch = RecordBatch::try_from_iter_with_nullable([("", compacted(values), true)])?;
    let mut writer = StreamWriter::try_new(Vec::new(), batch.schema_ref())?;
    writer.write(&batch)?;
    writer.into_inner()
}

impl Parts {
    /// Adds rows, on the threads of the current pool.
    pub fn push(&mut self, values: &ArrayRef, memory: &Memory) -> Result<()> {
        let save = |start: usize| {
            let count = PART_ROWS.min(values.len() - start);
            let extent = memory.save(&encode(values.slice(start, count)).map_err(of_arrow)?)?;
            Ok(Part { rows: self.rows + start..self.rows + start + count, extent })
        };
        let starts = (0..values.len()).into_par_iter().step_by(PART_ROWS);
        let parts: Vec<Part> = starts.map(save).collect::<Result<_>>()?;
        self.all.extend(parts);
        self.rows += values.len();
        self.bytes += size_of(values);
        self.has_values |= values.logical_null_count() < values.len();
        Ok(())
    }

    /// Those that have any of these rows.
    pub fn within(&self, rows: &Range<usize>) -> &[Part] {
        let later = &self.all[self.all.partition_point(|part| part.rows.end <= rows.start)..];
        &later[..later.partition_point(|part| part.rows.start < rows.end)]
    }
}

impl Part {
    /// Its values in those of these rows that it has.
    pub fn load(&self, rows: &Range<usize>) -> Result<ArrayRef> {
        let bytes = self.extent.load::<u8>()?;
        let mut reader = StreamReader::try_new(&bytes[..], None).map_err(of_arrow)?;
        let batch = reader.next().expect("a part has a batch").map_err(of_arrow)?;
        let start = rows.start.max(self.rows.start);
        let end = rows.end.min(self.rows.end);
        Ok(batch.column(0).slice(start - self.rows.start, end - start))
    }
}
