//! From files and pipes to chunks of whole records.
//!
//! `open` takes off compression and encodings. The `head` of an input gives its names, and makes it a
//! [`Part`]; the `outline` is what all heads say together, with their `path_columns`. Parquet, Arrow, NumPy and tables in memory
//! are `typed`. For a `text_head`, `sniff` guesses its layout, `preamble`
//! passes over what comes before the rows, and `numerals` guesses how numbers are written. `file` and
//! `stream` cut the rest into [`Chunk`]s, with `cut` to finish a chunk's last record and `tail` to
//! leave out a footer. The [`Source`] is the queue over all parts, `types` says what its columns
//! and their `members` hold, `warnings` what may mislead, and a [`Failure`] is a fault with its place. [`Raw`] is the queue
//! for text that is no table. With `sharing`, a source reads only one machine's portion. With
//! `lending`, the job's GPU decodes bzip2 and gzip. What a survey has decoded is `kept`.
//!
//! A `json_head` is the head of text whose rows are `json`. A `workbook` becomes text, and the tables of an
//! `archive` are files. The heads of `later` inputs are read side by side. A source's columns may also become `resident` on the GPU.

mod ahead;
mod archive;
mod catalog;
mod cause;
mod census;
mod cursor;
mod cut;
mod data_names;
mod discover;
mod excerpt;
mod failure;
mod file;
mod fill;
mod fits;
mod head;
mod json;
mod json_head;
mod kept;
mod kept_footer;
mod later;
mod lending;
mod members;
mod mentions;
mod numerals;
mod open;
mod options;
mod outline;
mod path_columns;
mod preamble;
mod raw;
mod relay;
mod request;
mod resident;
mod shared;
mod sharing;
mod sniff;
mod source;
mod stray;
mod stream;
mod tail;
mod text_head;
mod totals;
mod transcoder;
mod typed;
mod types;
mod warnings;
mod workbook;

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;

pub use cause::types_flag;
pub use census::{Census, Reading};
pub use discover::{Unlisted, discover, refuse_own_output};
pub use excerpt::Excerpt;
pub use failure::Failure;
pub use json::{JsonOutline, Presumption};
pub use kept::KeptText;
pub use kept_footer::KeptFooter;
pub use lending::Lodged;
pub use mentions::Mentions;
pub use options::Options;
pub use raw::{Raw, RawChunk};
pub use sharing::{Portion, Scope, Sharing, Surveys};
pub use source::{Source, Taken};
pub use typed::{Stored, WholeColumns};
pub use types::Precision;

use arrow_array::RecordBatch;
use arrow_schema::{Fields, SchemaRef};
use column::text::count_lines;
use column::{Fault, Rows, Shape};

const MOST_COLUMNS: usize = 1 << 20;

/// Where an input's bytes come from.
pub enum Origin {
    /// A file, or anything else that has a path.
    Path(PathBuf),
    /// Standard input.
    Stdin,
    /// Any reader, and its name for messages.
    Reader(String, Box<dyn Read + Send>),
    /// A range of a regular file that is open already, and its name for messages.
    Open(String, Arc<File>, std::ops::Range<u64>),
    /// A table in memory, and its name for messages.
    Batches(String, SchemaRef, Arc<[RecordBatch]>),
    /// A table that an operator has put away, and its name for messages.
    Stored(String, Arc<dyn Stored>),
}

impl Origin {
    /// What messages call it.
    pub fn name(&self) -> String {
        match self {
            Self::Path(path) => path.display().to_string(),
            Self::Stdin => "standard input".into(),
            Self::Reader(name, _)
            | Self::Open(name, ..)
            | Self::Batches(name, ..)
            | Self::Stored(name, _) => name.clone(),
        }
    }

    /// The size of all inputs, if all are files. A path that leads nowhere is an error.
    pub fn total_size(origins: &[Self]) -> column::Result<Option<u64>> {
        origins.iter().try_fold(Some(0), |size, origin| {
            let metadata = match origin {
                Self::Path(path) if archive::holding(path).is_some() => None,
                Self::Path(path) => {
                    Some(path.metadata().map_err(column::Error::io(&origin.name()))?)
                }
                Self::Stdin => std::fs::metadata("/dev/stdin").ok(),
                Self::Reader(..) => None,
                Self::Batches(_, _, batches) => {
                    let bytes: usize = batches.iter().map(typed::bytes_of).sum();
                    return Ok(size.map(|size| size + bytes as u64));
                }
                Self::Stored(_, table) => return Ok(size.map(|size| size + table.size() as u64)),
                Self::Open(_, _, range) => {
                    return Ok(size.map(|size| size + range.end - range.start));
                }
            };
            let length = metadata.filter(|metadata| metadata.is_file()).map(|file| file.len());
            Ok(size.zip(length).map(|(size, length)| size + length))
        })
    }

    /// A second way to the same bytes, if they can be read twice.
    pub fn again(&self) -> Option<Self> {
        match self {
            Self::Path(path) if path.is_file() || archive::holding(path).is_some() => {
                Some(Self::Path(path.clone()))
            }
            Self::Open(name, file, range) => {
                Some(Self::Open(name.clone(), file.clone(), range.clone()))
            }
            Self::Batches(name, schema, batches) => {
                Some(Self::Batches(name.clone(), schema.clone(), batches.clone()))
            }
            Self::Stored(name, table) => Some(Self::Stored(name.clone(), table.clone())),
            _ => None,
        }
    }
}

/// One input that holds at least a header or a row.
#[derive(Debug)]
pub struct Part {
    /// Its name for messages.
    pub name: String,
    /// Where its cells are.
    pub shape: Shape,
    /// The type in each slot, unless it is text.
    pub fields: Option<Fields>,
    /// Its place among the inputs.
    index: usize,
    /// What its errors are worded from.
    wording: cause::Wording,
    /// The way back to its file, if that can be read at any offset. Its lines are then counted only
    /// for an error.
    file: Option<Reopen>,
    /// Whether its line feeds are not the input's own, whose lines end with carriage returns instead.
    is_reframed: bool,
}

impl Part {
    /// How many of the input's lines end in some of its text.
    fn count_lines(&self, text: &[u8]) -> u64 {
        if self.is_reframed {
            memchr::memchr_iter(b'\r', text).count() as u64
        } else {
            count_lines(text)
        }
    }
}

/// The way back to a file. A job may keep thousands of parts, so a path is not held open.
#[derive(Debug)]
enum Reopen {
    Path(PathBuf),
    Open(Arc<File>),
}

/// Where a chunk starts.
#[derive(Debug, Clone)]
pub struct Place {
    /// Its input.
    pub part: Arc<Part>,
    /// An offset of that input, in bytes of text or in typed rows.
    offset: u64,
    /// An earlier or equal offset whose line is known, and that line. In a stream they are equal.
    landmark: (u64, u64),
}

/// A place without its part, which is cheap to keep. Spots order as the input does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    /// Its part's place among the inputs.
    pub part: usize,
    offset: u64,
    /// Its line, if the part is a stream.
    line: u64,
}

impl Spot {
    /// A word that is less than another spot's only if this one is earlier.
    pub fn rough_order(&self) -> u64 {
        const OFFSET_BITS: u32 = 44;
        let first = (self.part as u64).saturating_mul(1 << OFFSET_BITS);
        first.saturating_add(self.offset.min((1 << OFFSET_BITS) - 1))
    }
}

impl Place {
    /// The line that it is on.
    fn line(&self) -> io::Result<u64> {
        let file = match &self.part.file {
            None => return Ok(self.landmark.1),
            Some(Reopen::Path(path)) => Arc::new(File::open(path)?),
            Some(Reopen::Open(file)) => file.clone(),
        };
        Ok(self.landmark.1 + file::count_lines_in(&file, self.landmark.0..self.offset)?)
    }

    /// The spot where it is.
    pub fn spot(&self) -> Spot {
        Spot { part: self.part.index, offset: self.offset, line: self.landmark.1 }
    }

    /// The spot that comes after `text`, which starts at another spot of this part.
    #[inline]
    pub fn spot_after(&self, spot: Spot, text: &[u8]) -> Spot {
        let lines = if self.part.file.is_some() { 0 } else { self.part.count_lines(text) };
        Spot { offset: spot.offset + text.len() as u64, line: spot.line + lines, ..spot }
    }

    /// The spot that comes so many typed rows after it.
    #[inline]
    pub fn spot_of_row(&self, row: usize) -> Spot {
        let Spot { part, offset, line } = self.spot();
        Spot { part, offset: offset + row as u64, line: line + row as u64 }
    }

    /// The place of a spot of this part.
    pub fn at(&self, Spot { offset, line, .. }: Spot) -> Self {
        let landmark = if self.part.file.is_some() { self.landmark } else { (offset, line) };
        Self { part: self.part.clone(), offset, landmark }
    }
}

/// Whole rows of one part.
pub struct Chunk<'a> {
    /// The rows.
    pub rows: Rows<'a>,
    /// Where they start.
    pub place: Place,
}

impl<'a> Chunk<'a> {
    /// Its rows, and where a job's cells are in them.
    pub fn shaped(&self) -> (&Rows<'a>, &Shape) {
        (&self.rows, &self.place.part.shape)
    }

    /// A fault in it, with its place.
    pub fn failure(&self, fault: Fault) -> Failure {
        Failure::in_chunk(&self.place, self.rows.text().map_or(&[], |text| text.bytes()), fault)
    }
}
