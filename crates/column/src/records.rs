//! Rows that are still text: which records are rows, and where their cells are.
//!
//! A row is known by the index of the mark before its first cell. A mark follows for each cell.

use std::ops::Range;

use crate::marks::Marks;
use crate::{Cause, Fault, Shape, Spaces, Text, Widths};

/// Consecutive records of a text, and the marks that end their cells.
#[derive(Clone, Copy)]
pub(crate) struct Records<'a> {
    pub text: Text<'a>,
    pub shape: &'a Shape,
    pub marks: &'a Marks,
    /// At each row's index, its count of cells. It is empty if all have the usual count.
    pub widths: &'a [u32],
}

impl<'a> Records<'a> {
    /// Takes every record as a row, if all have the right count of cells and none can be blank.
    #[inline(always)]
    pub fn take_regular_rows(&self, rows: &mut Vec<u32>) -> bool {
        let Marks { offsets, records, .. } = self.marks;
        let Widths { usual: columns, filled, .. } = self.shape.widths;
        let dialect = self.shape.grammar.dialect;
        if offsets.len() != 1 + records * columns || self.marks.stray_quotes {
            return false;
        }
        // A blank row or a comment starts with one of these, unless it is in quotes.
        let mut suspect = [0u32; 256];
        let space = (dialect.spaces != Spaces::Kept).then_some(b' ');
        for byte in [Some(dialect.delimiter), dialect.comment, space].into_iter().flatten() {
            suspect[usize::from(byte)] = 1;
        }
        let plain = !self.marks.quotes && !self.marks.returns;
        let mut suspects = 0;
        for marks in offsets[1..].chunks_exact(columns) {
            // SAFETY: each mark is an offset in the text.
            let [end, next] = unsafe { self.text.window_unchecked(marks[columns - 1] as usize) };
            if end == dialect.delimiter {
                return false;
            }
            suspects |= suspect[usize::from(next)];
        }
        rows.clear();
        rows.extend((0..*records as u32).map(|row| row * columns as u32));
        // Cells that hold nothing have their marks side by side.
        let ends_empty = |&row: &u32| {
            let marks = &offsets[row as usize..];
            (marks[columns] - marks[filled]) as usize == columns - filled
        };
        if filled < columns && !rows.iter().all(ends_empty) {
            return false;
        }
        let first = self.text.bytes()[offsets[0].wrapping_add(1) as usize];
        if !plain || suspects | suspect[usize::from(first)] != 0 {
            let may_be_blank = |&row: &u32| {
                let start = self.start(row, 0);
                let [first, second] = *self.text.window(start);
                suspect[usize::from(first)] != 0 || Some(first) == dialect.quote && first == second
            };
            return !rows.iter().any(|row| may_be_blank(row) && self.is_blank(*row, columns));
        }
        true
    }

    /// Judges the records one by one, and notes the `widths` of rows that lack the usual one. It
    /// gives the count of records that have delimiters but no text.
    pub fn take_checked_rows(
        &self,
        rows: &mut Vec<u32>,
        widths: &mut Vec<u32>,
        faults: &mut Vec<(u32, Fault)>,
    ) -> u64 {
        let offsets = &self.marks.offsets;
        let usual = self.shape.widths.usual;
        rows.clear();
        widths.clear();
        let mut blank_rows = 0;
        let mut row = 0;
        for (index, &offset) in (0..).zip(offsets).skip(1) {
            if self.text.bytes()[offset as usize] == self.shape.grammar.dialect.delimiter {
                continue;
            }
            let cells = (index - row) as usize;
            if self.is_blank(row, cells) {
                blank_rows += u64::from(cells > 1);
            } else if let Some(fault) = self.fault_of_record(row, cells) {
                faults.push((row, fault));
            } else {
                rows.push(row);
                if cells != usual {
                    widths.resize(offsets.len(), usual as u32);
                    widths[row as usize] = cells as u32;
                }
            }
            row = index;
        }
        blank_rows
    }

    /// Why a record that is not blank is no row, if it is none.
    fn fault_of_record(&self, row: u32, cells: usize) -> Option<Fault> {
        let Shape { grammar, widths, .. } = self.shape;
        // Misplaced quotes come first, because they are what makes such a record ragged.
        if self.marks.stray_quotes {
            for column in 0..cells {
                if let Some(misquoted) = grammar.misquoted(self.written(row, column)) {
                    let offset = self.start(row, column);
                    return Some(Fault { offset, column, cause: Cause::Misquoted(misquoted) });
                }
            }
        }
        let offset = self.start(row, 0);
        if !(widths.least..=widths.most).contains(&cells) {
            return Some(Fault {
                offset,
                column: cells.min(widths.filled),
                cause: Cause::Ragged(cells),
            });
        }
        let has_text =
            |&column: &usize| !grammar.dialect.undo(self.written(row, column)).is_empty();
        let column = (widths.filled..cells).find(has_text)?;
        Some(Fault { offset, column, cause: Cause::Ragged(cells) })
    }

    /// How many cells a row has.
    #[inline(always)]
    fn width(&self, row: u32) -> usize {
        self.widths.get(row as usize).map_or(self.shape.widths.usual, |&width| width as usize)
    }

    /// The offset of the byte that ends a row.
    #[inline(always)]
    fn end(&self, row: u32) -> usize {
        self.marks.offsets[row as usize + self.width(row)] as usize
    }

    /// Where a row's cell lies as it is written. One that the row lacks is empty, at the row's end.
    #[inline(always)]
    pub fn span(&self, row: u32, column: usize) -> Range<usize> {
        if column < self.width(row) {
            self.start(row, column)..self.marks.offsets[row as usize + column + 1] as usize
        } else {
            self.end(row)..self.end(row)
        }
    }

    #[inline(always)]
    fn start(&self, row: u32, column: usize) -> usize {
        let index = row as usize + column;
        let start = self.marks.offsets[index].wrapping_add(1);
        let after_return = start < self.marks.offsets[index + 1] && column == 0;
        start as usize + usize::from(after_return && self.text.bytes()[start as usize] == b'\n')
    }

    #[inline(always)]
    fn written(&self, row: u32, column: usize) -> &'a [u8] {
        let end = self.marks.offsets[row as usize + column + 1];
        &self.text.bytes()[self.start(row, column)..end as usize]
    }

    fn is_blank(&self, row: u32, cells: usize) -> bool {
        let cells = (0..cells).map(|column| self.written(row, column));
        self.shape.grammar.is_blank(cells, self.shape.widths.usual)
    }

    /// Where a row is in the text, without its line end.
    #[inline]
    pub fn record(&self, row: u32) -> Range<usize> {
        self.start(row, 0)..self.end(row)
    }

    /// The text of one cell.
    pub fn cell(&self, row: u32, column: usize) -> Vec<u8> {
        let raw = &self.text.bytes()[self.span(row, column)];
        self.shape.grammar.dialect.undo(raw).into_owned()
    }

    /// Finds the texts of a column in some rows, and gives the text that they lie in. Rows repeat
    /// if they stand for the items of lists.
    #[inline(always)]
    pub fn find_cells<'b>(
        &self,
        rows: &[u32],
        has_repeats: bool,
        column: usize,
        starts: &mut [u32],
        lengths: &mut [u32],
        copied: &'b mut Vec<u8>,
    ) -> Text<'b>
    where
        'a: 'b,
    {
        let dialect = self.shape.grammar.dialect;
        let text = self.text;
        let usual = self.shape.widths.usual;
        // In a narrow table a row is short, so it pays to let vectors pick a column's marks out.
        let whole = !has_repeats && self.marks.offsets.len() == 1 + rows.len() * usual;
        match usual {
            _ if column >= usual || !self.widths.is_empty() => {
                for (row, &first_mark) in rows.iter().enumerate() {
                    let span = self.span(first_mark, column);
                    starts[row] = span.start as u32;
                    lengths[row] = span.len() as u32;
                }
            }
            1 if whole => self.locate(column, starts, lengths, |row| row),
            2 if whole => self.locate(column, starts, lengths, |row| 2 * row),
            3 if whole => self.locate(column, starts, lengths, |row| 3 * row),
            4 if whole => self.locate(column, starts, lengths, |row| 4 * row),
            _ => self.locate(column, starts, lengths, |row| rows[row] as usize),
        }
        let mut strip = |byte: u8, back: u32| {
            for (start, length) in starts.iter_mut().zip(&mut *lengths) {
                // SAFETY: every cell lies within the text.
                let [first] = unsafe { text.window_unchecked(*start as usize) };
                let found = u32::from(first == byte && *length > back);
                *start += found;
                *length -= found * (1 + back);
            }
        };
        if column == 0 && self.marks.returns {
            strip(b'\n', 0);
        }
        if dialect.spaces != Spaces::Kept || self.marks.inner_quotes {
            return self.undo_all(starts, lengths, copied);
        }
        if self.marks.quotes
            && let Some(quote) = dialect.quote
        {
            strip(quote, 1);
        }
        text
    }

    /// Finds a column's cells as they are written, if all rows have the usual width and that holds
    /// the column. `first_mark` gives a row's first mark.
    #[inline(always)]
    fn locate(
        &self,
        column: usize,
        starts: &mut [u32],
        lengths: &mut [u32],
        first_mark: impl Fn(usize) -> usize,
    ) {
        let marks = self.marks.offsets.as_ptr();
        let starts = &mut starts[..lengths.len()];
        for (row, (start, length)) in starts.iter_mut().zip(lengths).enumerate() {
            // SAFETY: a whole row of marks follows each row's first.
            let (before, end) = unsafe {
                let marks = marks.add(first_mark(row) + column);
                (*marks, *marks.add(1))
            };
            *start = before.wrapping_add(1);
            *length = end - *start;
        }
    }

    /// Undoes the dialect cell by cell, and gives the text that the cells then lie in.
    fn undo_all<'b>(
        &self,
        starts: &mut [u32],
        lengths: &mut [u32],
        copied: &'b mut Vec<u8>,
    ) -> Text<'b> {
        copied.clear();
        // The items of one list share their record's cells.
        let mut last = None;
        let mut undone = (0, 0);
        for (start, length) in starts.iter_mut().zip(lengths) {
            if last.replace(*start) != Some(*start) {
                let raw = &self.text.bytes()[*start as usize..][..*length as usize];
                let cell = self.shape.grammar.dialect.undo(raw);
                undone = (copied.len() as u32, cell.len() as u32);
                copied.extend_from_slice(&cell);
            }
            (*start, *length) = undone;
        }
        Text::pad(copied)
    }
}
