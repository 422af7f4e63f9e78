//! Faults in the input. Threads find them in any order, so each carries its place, and the first
//! in the input is the one reported. Lines are counted only then.

use std::os::unix::fs::FileExt;

use super::Place;
use crate::text::count_lines;
use crate::{DataError, Error, quoted};

/// What is wrong with a record.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cause {
    /// It has this many cells, which is not the table's count.
    Ragged(usize),
    /// A cell holds this where a number is needed.
    NotNumber(Vec<u8>),
    /// A cell holds this, which is not UTF-8.
    NotUtf8(Vec<u8>),
    /// The input ends within quotes.
    OpenQuote,
    /// It is longer than this limit, within quotes or not.
    TooLong(usize, bool),
}

impl Cause {
    pub(super) fn describe(&self, columns: usize, has_header: bool) -> String {
        match self {
            Self::Ragged(found) => format!(
                "the row has {found} cell{}, but the {} has {columns}; --skip-bad leaves out such \
                 rows, and --skip N passes over lines above the table",
                if *found == 1 { "" } else { "s" },
                if has_header { "header" } else { "first row" },
            ),
            Self::NotNumber(text) => {
                let marks = text.iter().all(|byte| b"0123456789+-,.' ".contains(byte));
                let hint = if marks && text.contains(&b',') {
                    "numbers need a decimal point and no thousands separators"
                } else {
                    "--null TEXT makes it a missing value, and --skip-bad leaves out such rows"
                };
                format!("{} is not a number; {hint}", quoted(text))
            }
            Self::NotUtf8(text) => {
                format!("{} is not UTF-8; convert the file, for example with iconv", quoted(text))
            }
            Self::OpenQuote => {
                "a quote opens here and never closes; --no-quote reads quotes as text".into()
            }
            Self::TooLong(limit, true) => format!(
                "a quote opens here and does not close within the limit of {limit} bytes for a \
                 record; --no-quote reads quotes as text, and --max-record raises the limit"
            ),
            Self::TooLong(limit, false) => {
                format!("the record is longer than {limit} bytes; --max-record raises the limit")
            }
        }
    }
}

/// A fault within some text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    /// The offset of the cell, or of the record if no one cell is at fault.
    pub offset: usize,
    /// The column, from 0.
    pub column: usize,
    /// What is wrong.
    pub cause: Cause,
}

/// An error, and how far into the input it arose.
#[derive(Debug)]
pub struct Failure {
    order: (usize, u64),
    error: Box<Error>,
    /// The chunk's place, if the lines before it have yet to be added to the error's.
    uncounted: Option<Place>,
}

impl Failure {
    /// A fault in the chunk at `place`, which starts with `text` at least up to the fault.
    pub fn in_chunk(place: &Place, text: &[u8], fault: Fault) -> Self {
        let Fault { offset, column, cause } = fault;
        let part = &place.part;
        let name = part.header.as_ref().and_then(|names| names.all().get(column).cloned());
        let error = Error::Data(DataError {
            file: part.name.clone(),
            line: Some(place.landmark.1 + count_lines(&text[..offset])),
            column: (!matches!(cause, Cause::TooLong(_, false))).then_some((column + 1, name)),
            cause: cause.describe(part.shape.columns, part.header.is_some()),
        });
        let order = (part.index, place.offset + offset as u64);
        Self { order, error: error.into(), uncounted: Some(place.clone()) }
    }

    pub(super) fn at(part: usize, offset: u64, error: Error) -> Self {
        Self { order: (part, offset), error: error.into(), uncounted: None }
    }

    /// Keeps whichever of this and `first` comes first in the input.
    pub fn keep_if_first(self, first: &mut Option<Self>) {
        if first.as_ref().is_none_or(|first| self.order < first.order) {
            *first = Some(self);
        }
    }

    /// The error, with its line.
    pub fn into_error(self) -> Error {
        match (*self.error, self.uncounted) {
            (Error::Data(mut error), Some(place)) => {
                error.line = error.line.zip(lines_since_landmark(&place).ok()).map(|(a, b)| a + b);
                Error::Data(error)
            }
            (error, _) => error,
        }
    }
}

fn lines_since_landmark(place: &Place) -> std::io::Result<u64> {
    let Some(file) = &place.part.file else { return Ok(0) };
    let (mut buffer, mut lines, mut after_cr) = (vec![0; 256 << 10], 0, false);
    for start in (place.landmark.0..place.offset).step_by(buffer.len()) {
        let length = (place.offset - start).min(buffer.len() as u64);
        let piece = &mut buffer[..length as usize];
        file.read_exact_at(piece, start)?;
        lines += count_lines(piece) - u64::from(after_cr && piece[0] == b'\n');
        after_cr = piece.ends_with(b"\r");
    }
    Ok(lines)
}
