//! Guesses how a text file lays out its table.
//!
//! Each guess is a short list of named rules, and each rule gives the example that it is for. In
//! the examples ` / ` separates lines. A guess has three outcomes: the file settles it, a rule
//! settles it and the user gets a notice, or an error names both readings and the flag for each.
//!
//! | Module | Its question |
//! |---|---|
//! | `format` | Is this a table at all? |
//! | `title` | How many lines come before the table? |
//! | `dialect` | What delimits, quotes and escapes cells? |
//! | `columns` | How many cells does a row have, and which of them are columns? |
//! | `header` | Is the first row names or data? |
//! | `units` | Is the row under the header one of units? |
//! | `footer` | Do notes or totals come after the table? |
//!
//! The rules look at a `sample`'s rows, and at the `class` of each cell.

mod class;
pub(super) mod columns;
pub(super) mod dialect;
pub(super) mod footer;
pub(super) mod format;
pub(super) mod header;
mod notes;
mod sample;
pub(super) mod title;
pub(super) mod units;

pub(super) use class::Classifier;
pub(super) use sample::{Row, Sample};
