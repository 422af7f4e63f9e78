//! What to read, and how.

use std::io::{self, Read};
use std::path::Path;

use arrow_schema::{DataType, TimeUnit};
use column::Kind;
use formats::input::{Options, Origin, Unlisted};

/// Files and streams that are read as one table, with their columns matched by name.
///
/// Each is delimited text, Parquet or Arrow, and may be in gzip, zstd, bzip2 or a zip of one file.
#[derive(Default)]
#[must_use]
pub struct Input {
    pub(crate) origins: Vec<Origin>,
    pub(crate) options: Options,
}

/// A type that a column can be given.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ColumnType {
    /// Text: `NA` is a value, and comparisons with other columns are by bytes.
    Text,
    /// Numbers, which are non-integers even if none has a decimal point.
    Float64,
    /// Whole numbers that fit 64 bits.
    Int64,
    /// `true` and `false` in any case, or 1 and 0.
    Bool,
    /// Days.
    Date,
    /// Times to the microsecond, with or without clocks and offsets.
    Timestamp,
    /// Exact numbers with so many digits in all, from 1 to 38, and so many of them after the point.
    Decimal(u8, u8),
    /// Whole numbers that fit 8 bits. Like the types below, it shows in typed output, which refuses a
    /// cell that does not fit.
    Int8,
    /// Whole numbers that fit 16 bits.
    Int16,
    /// Whole numbers that fit 32 bits.
    Int32,
    /// Whole numbers from 0 that fit 8 bits.
    UInt8,
    /// The same for 16 bits.
    UInt16,
    /// The same for 32 bits.
    UInt32,
    /// The same for 64 bits.
    UInt64,
    /// Numbers, which are stored as their nearest float32.
    Float32,
    /// Times of day to the microsecond. In expressions they are text.
    Time,
    /// Seconds, to the microsecond.
    Duration,
    /// Any bytes. In expressions they are text.
    Binary,
}

impl ColumnType {
    /// Its type in expressions, and the one that it is stored in if that is not the usual one.
    fn kinds(self) -> (Kind, Option<DataType>) {
        let (kind, stored) = match self {
            Self::Text => return (Kind::Text, None),
            Self::Float64 => return (Kind::Float, None),
            Self::Int64 => return (Kind::Integer, None),
            Self::Bool => return (Kind::Bool, None),
            Self::Date => return (Kind::Date, None),
            Self::Timestamp => return (Kind::Timestamp, None),
            Self::Decimal(digits, 0) => (Kind::Number, DataType::Decimal128(digits, 0)),
            Self::Decimal(digits, places) => {
                (Kind::Float, DataType::Decimal128(digits, places as i8))
            }
            Self::Int8 => (Kind::Integer, DataType::Int8),
            Self::Int16 => (Kind::Integer, DataType::Int16),
            Self::Int32 => (Kind::Integer, DataType::Int32),
            Self::UInt8 => (Kind::Integer, DataType::UInt8),
            Self::UInt16 => (Kind::Integer, DataType::UInt16),
            Self::UInt32 => (Kind::Integer, DataType::UInt32),
            // The integers of expressions have a sign.
            Self::UInt64 => (Kind::Number, DataType::UInt64),
            Self::Float32 => (Kind::Float, DataType::Float32),
            Self::Time => (Kind::Text, DataType::Time64(TimeUnit::Microsecond)),
            Self::Duration => (Kind::Float, DataType::Duration(TimeUnit::Microsecond)),
            Self::Binary => (Kind::Text, DataType::Binary),
        };
        (kind, Some(stored))
    }
}

impl Input {
    /// No input yet. Each file's layout will be guessed.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a file, a named pipe, the data files under a folder, or the files that a pattern such as
    /// `logs/**/*.csv` matches. Those are listed now, in the order of their names. If there are
    /// none, the job fails.
    pub fn path(mut self, path: impl AsRef<Path>) -> Self {
        match formats::input::discover(path.as_ref()) {
            Ok(files) => self.origins.extend(files.into_iter().map(Origin::Path)),
            // It goes first, so that the job fails before it gives any row.
            Err(Unlisted { path, error }) => {
                let name = path.display().to_string();
                self.origins.insert(0, Origin::Reader(name, Box::new(Failing(Some(error)))));
            }
        }
        self
    }

    /// Adds standard input.
    pub fn stdin(mut self) -> Self {
        self.origins.push(Origin::Stdin);
        self
    }

    /// Adds a stream, which messages call `name`.
    pub fn reader(mut self, name: impl Into<String>, reader: impl Read + Send + 'static) -> Self {
        self.origins.push(Origin::Reader(name.into(), Box::new(reader)));
        self
    }

    /// Sets the byte between cells, in place of a guess among comma, semicolon, tab, bar and space.
    pub fn delimiter(mut self, delimiter: u8) -> Self {
        self.options.delimiter = Some(delimiter);
        self
    }

    /// Says whether the first row holds the names, in place of a guess. If not, they are `c1`, `c2`
    /// and so on.
    pub fn header(mut self, header: bool) -> Self {
        self.options.header = Some(header);
        self
    }

    /// Leaves out this many rows at the end of each file, in place of a guess at totals and notes.
    pub fn footer(mut self, rows: usize) -> Self {
        self.options.footer = Some(rows);
        self
    }

    /// Says whether the cells that a short row lacks, and the columns that a later file lacks, are
    /// missing values and not errors.
    pub fn pad(mut self, pad: bool) -> Self {
        self.options.pad = pad;
        self
    }

    /// Sets the byte that quotes cells, which is `"` by default. With `None`, quotes are text.
    pub fn quote(mut self, quote: Option<u8>) -> Self {
        self.options.quote = quote;
        self
    }

    /// Sets the byte that makes text of a delimiter, quote, escape or line end after it.
    pub fn escape(mut self, escape: u8) -> Self {
        self.options.escape = Some(escape);
        self
    }

    /// Sets the decimal mark, a point or a comma, in place of a guess.
    pub fn decimal(mut self, mark: u8) -> Self {
        self.options.decimal = Some(mark);
        self
    }

    /// Sets the mark between thousands, in place of a guess.
    pub fn thousands(mut self, mark: char) -> Self {
        self.options.thousands = Some(mark);
        self
    }

    /// Names the sheet of a workbook. That is needed only where several hold a table.
    pub fn sheet(mut self, name: impl Into<String>) -> Self {
        self.options.sheet = Some(name.into());
        self
    }

    /// Names the encoding of files that have no byte order mark, as the WHATWG Encoding Standard
    /// does: `windows-1252`, `utf-16le`, `shift_jis`.
    pub fn encoding(mut self, label: impl Into<String>) -> Self {
        self.options.encoding = Some(label.into());
        self
    }

    /// Gives the spelling of dates in strptime codes, as in `%d/%m/%Y`, in place of a guess.
    pub fn date_format(mut self, format: impl Into<String>) -> Self {
        self.options.date_format = Some(format.into());
        self
    }

    /// Says whether rows that have delimiters but no text are kept.
    pub fn keep_blank_rows(mut self, keep: bool) -> Self {
        self.options.keep_blank = keep;
        self
    }

    /// Leaves out the lines that start with this byte.
    pub fn comment(mut self, comment: u8) -> Self {
        self.options.comment = Some(comment);
        self
    }

    /// Passes over this many lines at the start of each file, in place of a guess at a title and at
    /// a row of units.
    pub fn skip(mut self, lines: u64) -> Self {
        self.options.skip = Some(lines);
        self
    }

    /// Adds a text that means a missing value.
    pub fn null(mut self, text: impl Into<String>) -> Self {
        self.options.nulls.push(text.into());
        self
    }

    /// Gives a column a type, in place of a guess.
    pub fn column_type(mut self, column: impl Into<String>, kind: ColumnType) -> Self {
        let column = column.into();
        let (kind, stored) = kind.kinds();
        self.options.stored_types.retain(|(name, _)| *name != column);
        self.options.stored_types.extend(stored.map(|stored| (column.clone(), stored)));
        self.options.types.push((column, kind));
        self
    }

    /// Adds a column of this name that holds each row's path, as it was given.
    pub fn filename(mut self, column: impl Into<String>) -> Self {
        self.options.filename = Some(column.into());
        self
    }

    /// Says whether every column without a type of its own is text.
    pub fn all_text(mut self, all_text: bool) -> Self {
        self.options.all_text = all_text;
        self
    }

    /// Says whether the spaces around cells are dropped.
    pub fn trim(mut self, trim: bool) -> Self {
        self.options.trim = trim;
        self
    }

    /// Says whether ragged rows and rows with bad cells are left out and counted, not errors.
    pub fn skip_bad(mut self, skip_bad: bool) -> Self {
        self.options.skip_bad = skip_bad;
        self
    }

    /// Sets the length in bytes of the longest record: 64 MiB by default, and at most 1 GiB.
    pub fn max_record(mut self, bytes: usize) -> Self {
        self.options.max_record = bytes;
        self
    }
}

/// An input that cannot be read. It keeps a builder's error for the job.
struct Failing(Option<io::Error>);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(self.0.take().unwrap_or(io::ErrorKind::NotFound.into()))
    }
}

impl std::fmt::Debug for Input {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Input").field("options", &self.options).finish_non_exhaustive()
    }
}
