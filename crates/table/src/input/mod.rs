//! From files and pipes to chunks of whole records.
//!
//! `head` reads the start of an input and settles its dialect and names, which makes it a [`Part`].
//! `file` and `stream` cut the rest into [`Chunk`]s, with `cut` to finish a chunk's last record.
//! The [`Source`] is the queue over all parts, and a [`Failure`] is a fault with its place.

mod cut;
mod failure;
mod file;
mod head;
mod sniff;
mod source;
mod stream;

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

pub use failure::{Cause, Failure, Fault};
pub use source::{Source, Taken};

use crate::{Error, Grammar, Names, Result, Text};

/// Where an input's bytes come from.
pub enum Origin {
    /// A file, or anything else that has a path.
    Path(PathBuf),
    /// Standard input.
    Stdin,
    /// Any reader, and its name for messages.
    Reader(String, Box<dyn Read + Send>),
}

impl Origin {
    /// A second way to the same bytes, if they can be read twice.
    pub fn again(&self) -> Option<Self> {
        match self {
            Self::Path(path) if path.is_file() => Some(Self::Path(path.clone())),
            _ => None,
        }
    }
}

/// The type that a user gives a column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ColumnType {
    /// Text, in which `NA` is a value.
    Text,
    /// Numbers, which print as non-integers.
    Float,
}

/// How to read the input.
#[derive(Debug, Clone)]
pub struct Options {
    /// The byte between cells. Without it, each file's is guessed.
    pub delimiter: Option<u8>,
    /// Whether the first record holds the names.
    pub header: bool,
    /// The byte that quotes cells.
    pub quote: Option<u8>,
    /// The byte that starts a comment line.
    pub comment: Option<u8>,
    /// How many lines to pass over at the start of each file.
    pub skip: u64,
    /// Texts that mean a missing value.
    pub nulls: Vec<String>,
    /// Whether spaces around cells are dropped.
    pub trim: bool,
    /// Whether bad rows are left out and counted, where they would be errors.
    pub skip_bad: bool,
    /// The length of the longest record, with its line end.
    pub max_record: usize,
    /// Types by column name.
    pub types: Vec<(String, ColumnType)>,
    /// Whether columns without a type are text.
    pub all_text: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            delimiter: None,
            header: true,
            quote: Some(b'"'),
            comment: None,
            skip: 0,
            nulls: Vec::new(),
            trim: false,
            skip_bad: false,
            max_record: 64 << 20,
            types: Vec::new(),
            all_text: false,
        }
    }
}

impl Options {
    fn check(&self) -> Result<()> {
        let bytes = [self.delimiter, self.quote, self.comment, Some(b'\n'), Some(b'\r')];
        let repeated = |at: usize| bytes[at].is_some() && bytes[at + 1..].contains(&bytes[at]);
        let fault = if (0..3).any(repeated) {
            "the delimiter, the quote and the comment byte must differ, and none may be a line end"
        } else if [self.quote, self.comment].contains(&Some(b' ')) {
            "a space cannot be the quote or the comment byte"
        } else if !(1..=1 << 30).contains(&self.max_record) {
            "--max-record must be from 1 byte to 1 GiB"
        } else {
            return Ok(());
        };
        Err(Error::Usage(fault.into()))
    }
}

/// All that a device must know to find a job's cells in a part.
#[derive(Debug)]
pub struct Shape {
    /// The part's grammar.
    pub grammar: Grammar,
    /// How many cells a row has.
    pub columns: usize,
    /// For each of the job's slots, its column.
    pub positions: Vec<u32>,
}

impl PartialEq for Shape {
    fn eq(&self, other: &Self) -> bool {
        (self.grammar.dialect, self.columns, &self.positions)
            == (other.grammar.dialect, other.columns, &other.positions)
    }
}

/// One input that holds at least a header or a row.
#[derive(Debug)]
pub struct Part {
    /// Its name for messages.
    pub name: String,
    /// Where its cells are.
    pub shape: Shape,
    /// Its place among the inputs.
    index: usize,
    /// The names in its header, if it has one.
    header: Option<Names>,
    /// The file, if it can be read at any offset.
    file: Option<File>,
}

/// Where a chunk starts.
#[derive(Debug, Clone)]
pub struct Place {
    /// Its input.
    pub part: Arc<Part>,
    /// An offset of that input, in bytes.
    offset: u64,
    /// An earlier or equal offset whose line is known, and that line. In a stream they are equal.
    landmark: (u64, u64),
}

/// Whole records of one part. The text ends with a line feed.
#[derive(Debug)]
pub struct Chunk<'a> {
    /// The records.
    pub text: Text<'a>,
    /// Where they start.
    pub place: Place,
}
