//! How a table is written.

use std::path::Path;

use formats::output;
use formats::output::{Partitioning, Style};

/// The form of a written table.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// A header and rows, with commas and line feeds.
    Csv,
    /// As [`Format::Csv`], with tabs.
    Tsv,
    /// A JSON object to a line.
    JsonLines,
    /// One JSON array of those.
    Json,
    /// Columns that line up, for people.
    Table,
    /// The One Billion Row Challenge's `{key=a/b/c, …}`, with one place and ties rounded upward.
    OneBrc,
    /// This line for each row, with each `{name}` replaced by that column's cell.
    Template(String),
    /// A Parquet file.
    Parquet,
    /// An Arrow IPC file, which is also called Feather.
    Arrow,
}

/// How Parquet is compressed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Compression {
    /// With Snappy, which is fast.
    #[default]
    Snappy,
    /// With Zstandard, which is smaller.
    Zstd,
    /// Not at all.
    None,
}

/// A format and its options.
#[derive(Debug, Clone)]
#[must_use]
pub struct Output(Style);

impl Output {
    /// Writes numbers in full, and text as it is.
    pub fn new(format: Format) -> Self {
        let format = match format {
            Format::Csv => output::Format::Delimited(b','),
            Format::Tsv => output::Format::Delimited(b'\t'),
            Format::JsonLines => output::Format::JsonLines,
            Format::Json => output::Format::Json,
            Format::Table => output::Format::Aligned,
            Format::OneBrc => output::Format::Challenge,
            Format::Template(text) => output::Format::Template(text),
            Format::Parquet => output::Format::Parquet(output::Compression::Snappy),
            Format::Arrow => output::Format::Arrow,
        };
        Self(Style::new(format))
    }

    pub(crate) fn style(&self) -> Style {
        self.0.clone()
    }

    /// Has the rows go to `key=value` folders under `root`, in place of the stream that is given.
    pub(crate) fn partitioned(mut self, root: &Path, columns: &str) -> Self {
        self.0.partitioning = Some(Partitioning { root: root.into(), columns: columns.into() });
        self
    }

    /// Sets the compression of [`Format::Parquet`]. Other formats have none.
    pub fn compression(mut self, compression: Compression) -> Self {
        if let output::Format::Parquet(chosen) = &mut self.0.format {
            *chosen = match compression {
                Compression::Snappy => output::Compression::Snappy,
                Compression::Zstd => output::Compression::Zstd,
                Compression::None => output::Compression::None,
            };
        }
        self
    }

    /// Writes computed non-integers with this many places. The exact value is rounded, and ties
    /// go away from zero.
    pub fn round(mut self, places: u8) -> Self {
        self.0.round = Some(places.into());
        self
    }

    /// Says whether text that a spreadsheet would run as a formula gets an apostrophe first.
    pub fn escape_formulas(mut self, escape: bool) -> Self {
        self.0.escape_formulas = escape;
        self
    }

    /// Says whether control characters in text are written as escapes, as a terminal needs.
    /// Those that reorder text or hide in it, such as U+202E, count too. [`Format::Table`] always
    /// does so.
    pub fn escape_controls(mut self, escape: bool) -> Self {
        self.0.escape_controls = escape;
        self
    }

    /// Keeps the lines of a [`Format::Table`] within this many columns of a terminal. Long text is
    /// cut and ends in `…`, and columns that still do not fit follow in further tables. Without a
    /// width, nothing is cut.
    pub fn table_width(mut self, width: usize) -> Self {
        self.0.table_width = Some(width);
        self
    }
}
