//! Faults in the input. Threads find them in any order, so each carries its place, and the first
//! in the input is the one reported. Lines are counted only then.

use std::os::unix::fs::FileExt;

use super::Place;
use super::fits::patterns;
use crate::layout::{FORM_FINE, MOST_LIST_DEPTH};
use crate::text::count_lines;
use crate::{Cell, DataError, Error, Kind, quoted, time};

/// What is wrong with a record.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cause {
    /// It has this many cells, which is not the table's count.
    Ragged(usize),
    /// A cell holds this where a value of this type is needed.
    Unfit(Vec<u8>, Kind),
    /// A cell holds this where a list is needed.
    NotList(Vec<u8>),
    /// A list's item is this, which lacks this count of items of its own.
    Parts(Vec<u8>, usize),
    /// A cell holds this, which is not UTF-8.
    NotUtf8(Vec<u8>),
    /// A job cannot use a cell, for this reason.
    Refused(String),
    /// The input ends within quotes.
    OpenQuote,
    /// It is longer than this limit, within quotes or not.
    TooLong(usize, bool),
}

fn is_finer_than_micros(text: &[u8]) -> bool {
    let mut readings = patterns(None).into_iter().filter_map(|pattern| time::read(text, pattern));
    readings.any(|(_, form)| form & FORM_FINE != 0)
}

fn describe_unfit(text: &[u8], kind: Kind, name: &str) -> String {
    let types = |kind: &str| format!("--types {}", quoted(format!("{name}:{kind}").as_bytes()));
    let (shown, as_text) = (quoted(text), types("text"));
    let marks = text.iter().all(|byte| b"0123456789+-,.' ".contains(byte));
    let hint = match (kind, Cell::parse(text)) {
        (Kind::Integer, Cell::Number(_)) => format!("give {}, or {as_text}", types("float64")),
        (Kind::Float, Cell::Number(_)) => {
            return format!("{shown} would lose digits as a number; give {as_text}");
        }
        _ if kind.is_time() && kind != Kind::Date && is_finer_than_micros(text) => {
            return format!(
                "{shown} is finer than a microsecond; {} drops the further digits, and {as_text} \
                 keeps the column as text",
                types("timestamp")
            );
        }
        _ if kind.is_time() => format!(
            "--date-format says how it is written, {} takes times with and without clocks and \
             offsets, and {as_text} keeps the column as text",
            types("timestamp")
        ),
        (_, Cell::Text) if marks && text.iter().any(|byte| b",.".contains(byte)) => {
            format!(
                "--decimal and --thousands say what its marks mean, and {as_text} keeps the column as text"
            )
        }
        _ => format!(
            "--null TEXT makes it a missing value, --skip-bad leaves out such rows, and {as_text} \
             keeps the column as text"
        ),
    };
    format!("{shown} is not {}; {hint}", kind.noun())
}

impl Cause {
    pub(super) fn describe(&self, columns: usize, has_header: bool, name: &str) -> String {
        match self {
            Self::Ragged(found) if columns == 1 => format!(
                "the row has {found} cells, but the table has one column; -d '\\t' reads each line as one cell, \
                 and --skip N passes over lines above the table"
            ),
            Self::Ragged(found) => format!(
                "the row has {found} cell{}, but the {} has {columns}; --skip-bad leaves out such \
                 rows, and --skip N passes over lines above the table",
                if *found == 1 { "" } else { "s" },
                if has_header { "header" } else { "first row" },
            ),
            Self::Unfit(text, kind) => describe_unfit(text, *kind, name),
            Self::NotList(text) => format!(
                "{} is not a list in matching brackets, nested at most {MOST_LIST_DEPTH} deep; \
                 --sep splits plain text",
                quoted(text)
            ),
            Self::Parts(text, _) if text.starts_with(b"{") && text.contains(&b':') => {
                format!("the item {} is an object, and --into spreads only lists", quoted(text))
            }
            Self::Parts(text, count) => format!(
                "the item {} does not have the {count} that --into names; --skip-bad leaves out \
                 such items",
                quoted(text)
            ),
            Self::NotUtf8(text) => format!(
                "{} is not UTF-8; name the file's encoding, as in --encoding windows-1252",
                quoted(text)
            ),
            Self::Refused(reason) => reason.clone(),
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
        let typed = name.clone().unwrap_or(format!("c{}", column + 1));
        let error = Error::Data(DataError {
            file: part.name.clone(),
            line: Some(place.landmark.1 + count_lines(&text[..offset])),
            column: (!matches!(cause, Cause::TooLong(_, false))).then_some((column + 1, name)),
            cause: cause.describe(part.shape.columns, part.header.is_some(), &typed),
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
