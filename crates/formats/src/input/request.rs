//! What a job asks of each of its inputs.

use column::Names;
use expr::Programs;
use expr::layout::{Slot, Span};

use super::Options;
use super::numerals::Guess;

/// What one of a job's slots stands for.
#[derive(Clone)]
pub(super) enum Wanted {
    /// A column's name, and its notation in the first part.
    Column(String, Guess),
    /// What a list gives, which is the same in every part.
    Exploded(Slot),
}

/// What a job reads of each part.
pub(super) struct Request<'a> {
    pub wanted: &'a [Wanted],
    /// All the table's columns.
    pub names: &'a Names,
    /// Whether it stands for all columns, so that a value in any other would be lost.
    pub is_exhaustive: bool,
    /// What leaves rows out, so that they need not be read.
    pub filter: Option<(&'a Programs, Span)>,
    pub options: &'a Options,
    pub threads: usize,
}
