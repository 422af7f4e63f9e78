//! Writes results. A [`Writer`] is a [`Style`] checked against a result's names: any thread can
//! have it prepare a [`Piece`] of rows, and a [`Sink`] writes what was prepared, in order. A result
//! that is worked out already is [`ResultRows`], or [`Parts`] of those, which `whole` sends the same way.
//!
//! A piece's column is one of our own, or Arrow arrays of any type. The text formats have such
//! arrays `rendered`, and Parquet and Arrow files take them as a [`Batch`].

mod aligned;
mod arrays;
mod arrow;
mod arrow_file;
mod cell;
mod columnar;
mod controls;
mod grouping;
mod listing;
mod parquet;
mod partition;
mod piece;
mod rendered;
mod result_arrays;
mod sink;
mod sparse;
mod template;
mod whole;
mod writer;

pub use arrays::Batch;
pub use arrow::data_type as data_type_of;
pub use cell::Quoting;
pub(crate) use cell::write_csv_cell;
pub use controls::escape_controls;
pub use listing::Listing;
pub use partition::{FolderDraft, Partitioning};
pub use piece::{Column, OutputType, Piece};
pub use result_arrays::{Digits, Rounding, is_rounded_by_a_double};
pub use sink::{Destination, Sink};
pub use template::Template;
pub use whole::write_rows;
pub use writer::{Prepared, Writer};

use column::time::Zone;
use column::{Kind, Names, Result, Value};

/// A result, whose cells can be asked for in any order and from any thread.
pub trait ResultRows: Sync {
    /// The column names.
    fn names(&self) -> &Names;
    /// How many rows there are.
    fn count(&self) -> usize;
    /// A column's type.
    fn kind(&self, column: usize) -> Kind;
    /// One cell.
    fn value(&self, row: usize, column: usize) -> Value<'_>;
    /// One cell, for a format that has no types. A value that was read from text is that text.
    fn spelled(&self, row: usize, column: usize) -> Value<'_> {
        self.value(row, column)
    }
    /// For each column, the UTF-8 of a [`spelled`](Self::spelled) cell that is a text and quick to find.
    fn quick_texts<'a>(&'a self, _row: usize, _texts: &mut [Option<&'a [u8]>]) {}
    /// Whether a column's numbers were computed, so that a style's rounding is for them.
    fn is_computed(&self, _column: usize) -> bool {
        true
    }
    /// Whether a column of non-integers is stored as decimals where doubles would round them.
    fn keeps_digits(&self, _column: usize) -> bool {
        false
    }
    /// What becomes of such a column if no decimal type holds it.
    fn rounding(&self, _column: usize) -> Rounding {
        Rounding::Always
    }
    /// The zone in which a column's times are stored, unless that is UTC.
    fn zone(&self, _column: usize) -> Option<&Zone> {
        None
    }
    /// Says that the rows from this one on will be asked for in order.
    fn prefetch(&self, _row: usize) {}
}

/// A result that may be too large for memory. Its rows come a part at a time.
pub trait Parts: Sync {
    /// The column names.
    fn column_names(&self) -> &Names;
    /// How many rows all parts have.
    fn row_count(&self) -> usize;
    /// Shows `visit` each part, and at least one. Unless it `needs_order`, rows may come in any.
    fn each(
        &self,
        needs_order: bool,
        visit: &mut dyn FnMut(&dyn ResultRows) -> Result<()>,
    ) -> Result<()>;
    /// All rows at once. They stay in memory from then on.
    fn whole(&self) -> Result<&dyn ResultRows>;
}

impl<R: ResultRows> Parts for R {
    fn column_names(&self) -> &Names {
        self.names()
    }

    fn row_count(&self) -> usize {
        self.count()
    }

    fn each(&self, _: bool, visit: &mut dyn FnMut(&dyn ResultRows) -> Result<()>) -> Result<()> {
        visit(self)
    }

    fn whole(&self) -> Result<&dyn ResultRows> {
        Ok(self)
    }
}

/// The form of the output.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Format {
    /// A header and rows, with this byte between cells.
    Delimited(u8),
    /// A JSON object to a line.
    JsonLines,
    /// One JSON array of those.
    Json,
    /// Columns that line up, for people.
    Aligned,
    /// The One Billion Row Challenge's `{key=a/b/c, …}`.
    Challenge,
    /// This text for each row, with `{name}` replaced.
    Template(String),
    /// A Parquet file.
    Parquet(Compression),
    /// An Arrow IPC file.
    Arrow,
}

impl Format {
    /// Whether it is not text.
    pub fn is_columnar(&self) -> bool {
        matches!(self, Self::Parquet(_) | Self::Arrow)
    }

    /// Whether each row is a line of UTF-8, which does not depend on the other rows.
    pub fn has_text_lines(&self) -> bool {
        match self {
            Self::Delimited(delimiter) => delimiter.is_ascii(),
            Self::JsonLines | Self::Json | Self::Challenge | Self::Template(_) => true,
            Self::Aligned | Self::Parquet(_) | Self::Arrow => false,
        }
    }

    /// Whether its values have types, so that a cell's spelling does not show.
    pub fn is_typed(&self) -> bool {
        self.is_columnar() || self.is_json()
    }

    fn is_json(&self) -> bool {
        matches!(self, Self::JsonLines | Self::Json)
    }
}

/// How Parquet's pages are compressed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Compression {
    /// Not at all.
    None,
    /// With Snappy.
    Snappy,
    /// With Zstandard.
    Zstd,
}

/// How to write.
#[derive(Debug, Clone)]
pub struct Style {
    /// The form.
    pub format: Format,
    /// How many places non-integers get.
    pub round: Option<u32>,
    /// Whether text that a spreadsheet would run as a formula gets an apostrophe first.
    pub escape_formulas: bool,
    /// Whether control characters in text are written as escapes.
    pub escape_controls: bool,
    /// The most that a line of an aligned table may take.
    pub table_width: Option<usize>,
    /// If given, Parquet goes to these folders, and nothing to the destination's stream.
    pub partitioning: Option<Partitioning>,
    /// So many of the last columns are keys to sort the lines by, and are not written. If there are any,
    /// the rows go on as batches, which have each row's line and then its keys, as `#0`, `#1` and so on.
    pub keys: usize,
}

impl Style {
    /// This form, with numbers in full and text as it is.
    pub const fn new(format: Format) -> Self {
        Self {
            format,
            round: None,
            escape_formulas: false,
            escape_controls: false,
            table_width: None,
            partitioning: None,
            keys: 0,
        }
    }
}
