//! Guesses how many cells a row has, and which of them are columns.

use std::collections::HashSet;

use column::{Grammar, Widths};

use super::sample::{Row, most, usual_width};
use crate::input::Options;

/// How a table's cells make columns.
pub struct Columns {
    pub widths: Widths,
    /// How many there are.
    pub count: usize,
    /// How many are left without the last ones that have neither a name nor, so far, a value.
    pub used: usize,
}

/// `"x","y" / "1",5,6 / "2",7,8`, as R writes tables: every row is one cell longer than the header,
/// and starts with a quoted name of its own.
pub fn has_row_names(rows: &[Row<'_>], grammar: &Grammar) -> bool {
    let [header, body @ ..] = rows else { return false };
    let is_quoted = |raw: &[u8]| raw.trim_ascii().first().copied() == grammar.dialect.quote;
    let mut names = HashSet::new();
    let has_own_name = |row: &Row<'_>| {
        row.width() == header.width() + 1
            && is_quoted(row.raw[0])
            && names.insert(row.cells[0].clone())
    };
    // With no text in the last cell, a delimiter may end the rows. But R counts its rows from "1",
    // and quotes no other number.
    let counts_rows = body.iter().zip(1..).all(|(row, number)| row.cell(0) == number.to_string())
        && body.iter().any(|row| row.raw[1..].iter().any(|raw| !raw.is_empty() && !is_quoted(raw)));
    let has_last_cells = body.iter().any(|row| row.used_width() > header.width());
    (has_last_cells || counts_rows) && body.iter().all(has_own_name)
}

/// The columns of a table whose first row has `count` cells, of which the first `named` have names.
pub fn guess(
    body: &[Row<'_>],
    mut count: usize,
    named: usize,
    grammar: &Grammar,
    options: &Options,
) -> Columns {
    if options.pad && named == 0 {
        // With no header to go by, the first row may be a short one itself.
        count = body.iter().map(Row::used_width).fold(count, usize::max);
    }
    let widest = body.iter().map(Row::used_width).filter(|&width| width <= count).max();
    let used = widest.unwrap_or(0).max(named).max(1);
    let mut widths = Widths { usual: count, least: used, most: count, filled: count };
    if let Some(width) = delimiter_ends_rows(body, count) {
        widths.usual = width;
        widths.most = width;
    } else if let Some(width) =
        usual_width(body.iter()).filter(|width| (used..count).contains(width))
    {
        widths.usual = width;
    }
    if grammar.dialect.joins_spaces() {
        // Spaces at the end of any line are a delimiter too.
        widths.most = widths.most.max(count + 1);
    }
    if options.pad {
        widths.least = 1;
    }
    Columns { widths, count, used }
}

/// `item,qty / pen,2, / ink,3,`: the width of most rows, if that is more than `count` and all
/// their further cells are empty. One such row among others may have shifted cells, and is ragged.
fn delimiter_ends_rows(body: &[Row<'_>], count: usize) -> Option<usize> {
    let width = usual_width(body.iter())?;
    let ends_empty = |row: &Row<'_>| row.width() == width && row.used_width() <= count;
    (width > count && most(body, ends_empty)).then_some(width)
}
