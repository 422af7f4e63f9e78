//! Rows whose columns have types already, as Arrow's arrays.

use arrow_array::{ArrayRef, UInt32Array};
use arrow_row::{RowConverter, SortField};
use arrow_schema::{DataType, Fields};
use fsm::Vectors;

use crate::block::{Block, Body};
use crate::{Fault, Shape, Text, arrays};

/// However long its texts are, a block of more than one row has at most about this many bytes.
const MOST_BLOCK_BYTES: usize = 1 << 20;

/// A thread's share of the input.
pub enum Rows<'a> {
    /// Whole records, which end with a line feed.
    Text(Text<'a>),
    /// Typed rows.
    Batches(Box<dyn Batches>),
}

impl<'a> Rows<'a> {
    /// The records, if they are text.
    pub fn text(&self) -> Option<Text<'a>> {
        match self {
            Self::Text(text) => Some(*text),
            Self::Batches(_) => None,
        }
    }
}

/// Typed rows that are decoded a batch at a time, by the thread that works on them.
pub trait Batches: Send + Sync {
    /// How many rows there are.
    fn rows(&self) -> usize;

    /// The batches, in order. None follows a fault.
    fn decode(&self) -> Box<dyn Iterator<Item = Result<Batch, Fault>>>;
}

impl Batches for Batch {
    fn rows(&self) -> usize {
        self.rows
    }

    fn decode(&self) -> Box<dyn Iterator<Item = Result<Batch, Fault>>> {
        Box::new(std::iter::once(Ok(self.clone())))
    }
}

#[derive(Debug, Clone)]
struct Column {
    stored: ArrayRef,
    /// The same values, as expressions read them.
    plain: ArrayRef,
    /// About how many bytes its longest cell has.
    cell_bytes: usize,
}

/// Consecutive typed rows, with an array for each of a job's slots.
#[derive(Debug, Clone)]
pub struct Batch {
    /// How many rows of its chunk come before it.
    pub first_row: usize,
    rows: usize,
    columns: Vec<Column>,
    row_bytes: usize,
}

impl Batch {
    /// A batch of so many rows, which is each array's length.
    pub fn new(first_row: usize, rows: usize, fields: &Fields, arrays: Vec<ArrayRef>) -> Self {
        let mut columns = Vec::with_capacity(arrays.len());
        for (stored, field) in arrays.into_iter().zip(fields) {
            let plain = arrays::unpacked(&stored, field);
            columns.push(Column { cell_bytes: arrays::longest_cell(&plain), plain, stored });
        }
        let row_bytes = columns.iter().map(|column| column.cell_bytes).sum();
        Self { first_row, rows, columns, row_bytes }
    }

    /// How many rows it has.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The array in a slot.
    pub fn stored(&self, slot: u32) -> &ArrayRef {
        &self.columns[slot as usize].stored
    }

    pub(crate) fn plain(&self, slot: u32) -> &ArrayRef {
        &self.columns[slot as usize].plain
    }

    pub(crate) fn row_bytes(&self) -> usize {
        self.row_bytes
    }

    pub(crate) fn cell_bytes(&self, slot: u32) -> usize {
        self.columns[slot as usize].cell_bytes
    }

    /// Gives `keep` the bytes of each of these rows, from which [`Batch::of_records`] makes it again.
    pub fn write_records(&self, rows: Vec<u32>, mut keep: impl FnMut(&[u8])) {
        let indices = UInt32Array::from(rows);
        let take = |column: &Column| arrow_select::take::take(&column.stored, &indices, None);
        let taken: Result<Vec<_>, _> = self.columns.iter().map(take).collect();
        let converter = converter(self.columns.iter().map(|column| column.stored.data_type()));
        let records = taken.and_then(|taken| converter.convert_columns(&taken));
        for record in &records.expect("a block's rows are few") {
            keep(record.data());
        }
    }

    /// The rows that [`Batch::write_records`] wrote from batches with these fields.
    pub fn of_records<'a>(fields: &Fields, records: impl Iterator<Item = &'a [u8]>) -> Self {
        let converter = converter(fields.iter().map(|field| field.data_type()));
        let parser = converter.parser();
        let rows = Vec::from_iter(records.map(|record| parser.parse(record)));
        let count = rows.len();
        let arrays = converter.convert_rows(rows).expect("they were written as these types");
        Self::new(0, count, fields, arrays)
    }
}

fn converter<'a>(types: impl Iterator<Item = &'a DataType>) -> RowConverter {
    let fields = types.cloned().map(SortField::new).collect();
    RowConverter::new(fields).expect("every type has a form as rows")
}

/// Makes blocks of a batch, and keeps their memory.
#[derive(Debug)]
pub struct Slicer {
    vectors: Vectors,
    most_rows: usize,
    rows: Vec<u32>,
    faults: Vec<(u32, Fault)>,
}

impl Slicer {
    /// Makes blocks in which the values of one column take about `size` bytes.
    pub fn new(vectors: Vectors, size: usize) -> Self {
        let most_rows = size.div_ceil(size_of::<crate::Number>());
        Self { vectors, most_rows, rows: Vec::new(), faults: Vec::new() }
    }

    /// The same with blocks that are so many times as long.
    #[must_use]
    pub fn longer(self, factor: usize) -> Self {
        Self { most_rows: factor * self.most_rows, ..self }
    }

    /// The block at the row `start` of a batch, and where the next one starts.
    pub fn slice<'a>(
        &'a mut self,
        batch: &'a Batch,
        start: usize,
        shape: &'a Shape,
        nulls: &'a [Vec<u8>],
    ) -> (Block<'a>, usize) {
        let count = (MOST_BLOCK_BYTES / batch.row_bytes.max(1)).clamp(1, self.most_rows);
        let end = batch.rows.min(start + count);
        self.rows.clear();
        self.rows.extend(start as u32..end as u32);
        self.faults.clear();
        let body = Body::Batch(batch);
        (Block::new(body, shape, nulls, self.vectors, &mut self.rows, &mut self.faults), end)
    }
}
