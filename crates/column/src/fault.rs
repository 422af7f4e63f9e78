//! What can be wrong with a row. It is put into words where its input is known.

use crate::{Misquoted, Need};

/// What is wrong with a record.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cause {
    /// It has this many cells, which is not the table's count, or text in one that must be empty.
    Ragged(usize),
    /// It is no row, for this reason, and no one cell is to blame.
    NoRow(String),
    /// Text follows a cell's closing quote.
    Misquoted(Misquoted),
    /// A cell holds this where another value is needed.
    Unfit(Vec<u8>, Need),
    /// A cell holds this where a list is needed.
    NotList(Vec<u8>),
    /// A list's item is this, which lacks this count of items of its own.
    Parts(Vec<u8>, usize),
    /// A cell holds this, which is not UTF-8.
    NotUtf8(Vec<u8>),
    /// A job cannot use a cell, for this reason.
    Refused(String),
    /// A file of columns cannot be decoded from here on, for this reason.
    Damaged(String),
    /// The input ends within quotes.
    OpenQuote,
    /// It is longer than this limit, within quotes or not.
    TooLong(usize, bool),
}

/// A fault within a chunk.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    /// The offset of the cell, or of the record if no one cell is at fault. Among typed rows it
    /// is the row's number, from 0.
    pub offset: usize,
    /// The column, from 0.
    pub column: usize,
    /// What is wrong.
    pub cause: Cause,
}
