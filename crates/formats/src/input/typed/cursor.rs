//! Hands out the stretches of a typed input as chunks, which their threads then decode.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, NullArray, RecordBatch, UInt32Array};
use arrow_schema::{Field, Fields};
use column::cell_text::{CellText, Fallible};
use column::{Batch, Batches, Cause, Fault, Rows};

use super::{Decoded, Run, Stretch, Stretches, damaged, guard};
use crate::input::{Chunk, Failure, Part, Place, Taken};

/// The line that messages give the first row, as if a header came before it.
const FIRST_LINE: u64 = 2;

/// Where the array in a slot comes from.
pub(super) enum Supply {
    /// Its place among the decoded columns.
    Decoded(usize),
    /// Its one value.
    Constant(ArrayRef),
    Missing,
}

/// How decoded columns become a batch with an array for each slot.
pub(super) struct Assembly {
    pub format: &'static str,
    pub supplies: Vec<Supply>,
    pub fields: Fields,
    /// The texts that mean a missing value.
    pub nulls: Vec<String>,
}

impl Assembly {
    pub fn batch(&self, first_row: usize, decoded: &RecordBatch) -> Fallible<Batch> {
        let rows = decoded.num_rows();
        let mut arrays = Vec::with_capacity(self.supplies.len());
        for (supply, field) in self.supplies.iter().zip(&self.fields) {
            let array = match supply {
                Supply::Decoded(place) => decoded.column(*place).clone(),
                Supply::Constant(value) => repeat(value, rows)?,
                Supply::Missing => Arc::new(NullArray::new(rows)),
            };
            arrays.push(self.without_nulls(array, field)?);
        }
        Ok(Batch::new(first_row, rows, &self.fields, arrays))
    }

    /// The array, with each value missing that prints as one of the texts that mean so.
    fn without_nulls(&self, array: ArrayRef, field: &Field) -> Fallible<ArrayRef> {
        // Printing is slow, and a word such as `NA` is no number.
        let may_match =
            |null: &String| !array.data_type().is_numeric() || null.parse::<f64>().is_ok();
        if !self.nulls.iter().any(may_match) || array.data_type().is_null() {
            return Ok(array);
        }
        let printer = CellText::of_checked(&array, Some(field));
        let mut text = Vec::new();
        let is_null = Vec::from_iter((0..array.len()).map(|row| {
            text.clear();
            printer.write_bytes(row, &mut text);
            // The float -999.0 is what `--null -999` means.
            let whole =
                if array.data_type().is_numeric() { text.strip_suffix(b".0") } else { None };
            self.nulls.iter().any(|null| null.as_bytes() == text || Some(null.as_bytes()) == whole)
        }));
        // Taking a missing index works for every layout, and a mask does not.
        let kept = (0..).zip(is_null).map(|(row, is_null)| (!is_null).then_some(row));
        Ok(arrow_select::take::take(&array, &UInt32Array::from_iter(kept), None)?)
    }

    fn fault(&self, row: usize, cause: &dyn std::error::Error) -> Fault {
        Fault { offset: row, column: 0, cause: Cause::Damaged(damaged(self.format, cause)) }
    }
}

/// An array's first value, so many times.
pub(super) fn repeat(value: &ArrayRef, rows: usize) -> Fallible<ArrayRef> {
    Ok(arrow_select::take::take(value, &UInt32Array::from_value(0, rows), None)?)
}

/// The damage of a file that has more or fewer rows than it says.
pub(super) const ROWS_DIFFER: &str = "its pages and its footer differ in their rows";

/// A stretch that a thread has taken.
struct Claim {
    stretch: Stretch,
    assembly: Arc<Assembly>,
}

impl Batches for Claim {
    fn rows(&self) -> usize {
        (self.stretch.rows.end - self.stretch.rows.start) as usize
    }

    fn decode(&self) -> Box<dyn Iterator<Item = Result<Batch, Fault>>> {
        match guard::run(&self.stretch.decode) {
            Ok(decoded) => Box::new(Assembled {
                decoded: Some(decoded),
                assembly: self.assembly.clone(),
                rows: 0..self.rows(),
            }),
            Err(error) => Box::new(std::iter::once(Err(self.assembly.fault(0, &*error)))),
        }
    }
}

/// The batches of a claim.
struct Assembled {
    /// Gone after the last one, or after a fault.
    decoded: Option<Decoded>,
    assembly: Arc<Assembly>,
    /// Those that have yet to come.
    rows: Range<usize>,
}

impl Iterator for Assembled {
    type Item = Result<Batch, Fault>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut decoded = self.decoded.take()?;
        let next = guard::run(|| {
            for run in &mut decoded {
                match run? {
                    Run::Decoded(rows) => {
                        return self.assembly.batch(self.rows.start, &rows).map(Some);
                    }
                    Run::Skipped(rows) => self.rows.start += rows,
                }
            }
            if self.rows.start != self.rows.end {
                Err(ROWS_DIFFER)?;
            }
            Ok(None)
        });
        let first_row = self.rows.start;
        if let Ok(Some(batch)) = &next {
            self.rows.start += batch.rows();
            self.decoded = Some(decoded);
        }
        next.map_err(|error| self.assembly.fault(first_row, &*error)).transpose()
    }
}

/// The stretches of a part that have yet to be taken.
pub(in crate::input) struct Cursor {
    part: Arc<Part>,
    stretches: Stretches,
    assembly: Arc<Assembly>,
    /// The row after those that have been taken.
    next_row: u64,
}

impl Cursor {
    pub(super) fn new(part: Part, stretches: Stretches, assembly: Assembly) -> Self {
        Self { part: part.into(), stretches, assembly: assembly.into(), next_row: 0 }
    }

    fn place(&self, row: u64) -> Place {
        Place { part: self.part.clone(), offset: row, landmark: (row, row + FIRST_LINE) }
    }

    /// The next chunk, unless none is left.
    pub fn take(&mut self) -> Option<Taken<'static>> {
        let stretch = match guard::run(|| self.stretches.next().transpose()) {
            Ok(stretch) => stretch?,
            Err(error) => {
                self.stretches = Box::new(std::iter::empty());
                let fault = self.assembly.fault(0, &*error);
                return Some(Taken::failed(Failure::in_chunk(
                    &self.place(self.next_row),
                    &[],
                    fault,
                )));
            }
        };
        self.next_row = stretch.rows.end;
        let place = self.place(stretch.rows.start);
        let bytes = stretch.bytes;
        let rows = Rows::Batches(Box::new(Claim { stretch, assembly: self.assembly.clone() }));
        Some(Taken { chunk: Some(Chunk { rows, place }), failure: None, bytes, number: 0 })
    }
}
