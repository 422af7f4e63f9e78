//! The stretch of an input that a guess looks at, as records and as rows of text.

use std::ops::Range;

use column::Grammar;
use column::dialect::{Sought, is_open};

use super::notes;
use crate::input::MOST_COLUMNS;

/// How many rows a rule looks at.
const ROWS: usize = 100;

/// Text that starts with a record.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub text: &'a [u8],
    /// Whether the input ends with it, so that its last record needs no line end.
    ended: bool,
    /// Where the first record that counts starts.
    start: usize,
}

/// A record, with its cells as they are written.
pub struct Record<'a> {
    /// Where it lies in the sample, with its line end.
    pub range: Range<usize>,
    pub raw: Vec<&'a [u8]>,
}

impl Record<'_> {
    pub fn is_blank(&self, grammar: &Grammar) -> bool {
        grammar.is_blank(self.raw.iter().copied(), 0)
    }
}

/// A record that is not blank.
pub struct Row<'a> {
    /// Where it lies in the sample, with its line end.
    pub range: Range<usize>,
    /// Its cells as they are written.
    pub raw: Vec<&'a [u8]>,
    /// Their texts, without outer spaces.
    pub cells: Vec<String>,
    /// Whether the record before it is blank.
    pub after_blank: bool,
}

impl Row<'_> {
    pub fn width(&self) -> usize {
        self.cells.len()
    }

    /// How many cells are not empty.
    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// Its width without the empty cells at its end.
    pub fn used_width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    /// A cell's text, which is empty if the row lacks it.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    /// Whether only the first cell has text, as in `Sales,,`.
    pub fn is_one_label(&self) -> bool {
        self.used_width() == 1
    }
}

impl<'a> Sample<'a> {
    pub fn new(text: &'a [u8], ended: bool) -> Self {
        Self { text, ended, start: 0 }
    }

    /// The same text, without the records before the one at `start`.
    pub fn starting_at(self, start: usize) -> Self {
        Self { start, ..self }
    }

    /// Its whole records.
    pub fn records(self, grammar: &Grammar) -> impl Iterator<Item = Record<'a>> {
        let Self { text, ended, mut start } = self;
        std::iter::from_fn(move || {
            let end = match grammar.seek_past(text, start) {
                Sought::Start(end) => end,
                Sought::Pending(state) if ended && !is_open(state) && start < text.len() => {
                    text.len()
                }
                Sought::Pending(_) => return None,
            };
            let range = start..end;
            start = end;
            Some(Record { raw: grammar.raw_cells(&text[range.clone()], MOST_COLUMNS), range })
        })
    }

    /// All its rows.
    pub fn all_rows(self, grammar: &Grammar) -> impl Iterator<Item = Row<'a>> {
        let mut after_blank = false;
        self.records(grammar).filter_map(move |record| {
            if record.is_blank(grammar) {
                after_blank = true;
                return None;
            }
            let text_of = |raw: &&[u8]| {
                String::from_utf8_lossy(grammar.dialect.undo(raw).trim_ascii()).into_owned()
            };
            Some(Row {
                cells: record.raw.iter().map(text_of).collect(),
                range: record.range,
                raw: record.raw,
                after_blank: std::mem::take(&mut after_blank),
            })
        })
    }

    /// Its first rows. Notes at their end are left out, since in a short table they would outvote
    /// the data.
    pub fn first_rows(self, grammar: &Grammar) -> Vec<Row<'a>> {
        let mut rows = Vec::from_iter(self.all_rows(grammar).take(ROWS));
        while let [_, .., last] = &rows[..]
            && notes::has_note_word(&last.cells.join(" "))
        {
            rows.pop();
        }
        rows
    }
}

/// Whether more than half of the items pass a test. Of no items, none do.
pub fn most<T>(items: impl IntoIterator<Item = T>, test: impl Fn(T) -> bool) -> bool {
    let lead: isize = items.into_iter().map(|item| if test(item) { 1 } else { -1 }).sum();
    lead > 0
}

/// The width that most of these rows have. Of two that tie, it is the greater.
pub fn usual_width<'a>(rows: impl Iterator<Item = &'a Row<'a>>) -> Option<usize> {
    let mut widths = Vec::from_iter(rows.map(Row::width));
    widths.sort_unstable();
    widths.chunk_by(usize::eq).max_by_key(|run| run.len()).map(|run| run[0])
}
