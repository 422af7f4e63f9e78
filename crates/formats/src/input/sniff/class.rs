//! What sort of thing a cell is, judged without knowing how its file writes numbers and dates.

use column::{Cell, read_bool, time};

use super::Row;
use crate::input::fits::patterns;
use crate::input::{Options, numerals};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    /// Nothing, or what stands for nothing: `NA`, `-`, `?`.
    Missing,
    /// Anything with a letter that is none of the others.
    Word,
    /// Digits and signs that are no number: `10:30`, `18-24`, `10.0.0.1`.
    Code,
    Bool,
    Time,
    Percentage,
    Number,
}

impl Class {
    /// Whether cells like this are seldom names.
    pub fn is_figure(self) -> bool {
        self > Self::Word
    }
}

/// Sorts cells into classes, as the user's options have them.
pub struct Classifier<'a> {
    nulls: &'a [String],
    date_pattern: Option<Vec<u8>>,
}

impl<'a> Classifier<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self { nulls: &options.nulls, date_pattern: options.date_pattern().ok().flatten() }
    }

    pub fn cell(&self, text: &str) -> Class {
        let bytes = text.as_bytes();
        let is_missing = text.chars().all(|sign| "-–—?.".contains(sign))
            || Cell::parse(bytes) == Cell::Word
            || self.nulls.iter().any(|null| null == text);
        if is_missing {
            Class::Missing
        } else if numerals::any_reading(text).is_some() {
            if text.contains('%') { Class::Percentage } else { Class::Number }
        } else if read_bool(bytes).is_some() {
            Class::Bool
        } else if !bytes.iter().any(u8::is_ascii_digit) {
            Class::Word
        } else if self.is_time(bytes) {
            Class::Time
        } else if text.contains(char::is_alphabetic) {
            Class::Word
        } else {
            Class::Code
        }
    }

    fn is_time(&self, text: &[u8]) -> bool {
        let patterns = patterns(self.date_pattern.as_deref());
        patterns.into_iter().any(|pattern| time::read_by_pattern(text, pattern).is_some())
    }

    /// The class that most of a column's values have. In a tie, figures win over words.
    pub fn column(&self, rows: &[Row<'_>], column: usize) -> Class {
        let mut classes = Vec::from_iter(rows.iter().map(|row| self.cell(row.cell(column))));
        classes.retain(|&class| class != Class::Missing);
        classes.sort_unstable();
        let commonest = classes.chunk_by(Class::eq).max_by_key(|run| run.len());
        commonest.map_or(Class::Missing, |run| run[0])
    }

    /// Whether a row has no figure.
    pub fn is_all_words(&self, row: &Row<'_>) -> bool {
        !row.cells.iter().any(|cell| self.cell(cell).is_figure())
    }

    /// Whether a row has a word above a column of figures. A word that comes again in that column,
    /// as `unknown` might, does not count, unless a whole copy of the row holds it.
    pub fn has_word_above_figures(&self, row: &Row<'_>, below: &[Row<'_>]) -> bool {
        row.cells.iter().enumerate().any(|(column, text)| {
            self.cell(text) == Class::Word
                && self.column(below, column).is_figure()
                && repeats(row, below, column) == 0
        })
    }
}

/// How often a row's cell comes again in its column, other than in a copy of the whole row.
pub fn repeats(row: &Row<'_>, below: &[Row<'_>], column: usize) -> usize {
    let repeats =
        |other: &&Row<'_>| other.cell(column) == row.cell(column) && other.cells != row.cells;
    below.iter().filter(repeats).count()
}
