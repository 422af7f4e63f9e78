//! A block's rows, where their cells are, and the faults among them.

use std::ops::Range;

use fsm::Vectors;

use super::marks::Marks;
use crate::layout::{ITEM_COLUMN, KIND_BAD, Notation};
use crate::{Cause, CellBuffer, Cells, Fault, Items, Kind, Number, Shape, Spaces, Text, Widths};

/// Makes blocks of a chunk, and keeps their memory.
#[derive(Debug)]
pub struct Splitter {
    vectors: Vectors,
    size: usize,
    shortcuts: bool,
    marks: Marks,
    rows: Vec<u32>,
    widths: Vec<u32>,
    faults: Vec<(u32, Fault)>,
}

/// Consecutive rows of a chunk. Blank and ragged records are not among them.
pub struct Block<'a> {
    /// Where the next block starts.
    pub end: usize,
    /// How many records were left out that had delimiters but no text.
    pub blank_rows: u64,
    /// The vector instructions to use on it.
    pub vectors: Vectors,
    text: Text<'a>,
    shape: &'a Shape,
    nulls: &'a [Vec<u8>],
    marks: &'a Marks,
    /// For each row, the index of the mark before its first cell. A mark follows for each cell.
    rows: &'a mut Vec<u32>,
    /// At each of those indices, the row's count of cells. It is empty if all have the usual count.
    widths: &'a [u32],
    /// Faults as they were found, each with its row's rank.
    faults: &'a mut Vec<(u32, Fault)>,
    /// If the rows are a list's items: those, and for each row the number of its own.
    items: Option<(Items<'a>, &'a mut Vec<u32>)>,
}

impl Splitter {
    /// Makes blocks of about `size` bytes. Without `shortcuts` the machine reads every byte.
    pub fn new(vectors: Vectors, size: usize, shortcuts: bool) -> Self {
        Self {
            vectors,
            size,
            shortcuts,
            marks: Marks::default(),
            rows: Vec::new(),
            widths: Vec::new(),
            faults: Vec::new(),
        }
    }

    /// The block at `start` of `text`, which is whole records of a part with this shape.
    pub fn split<'a>(
        &'a mut self,
        (text, start): (Text<'a>, usize),
        shape: &'a Shape,
        nulls: &'a [Vec<u8>],
    ) -> Block<'a> {
        let Self { vectors, size, shortcuts, marks, rows, widths, faults } = self;
        let end = marks.find((&shape.grammar, text), (start, *size), *vectors, *shortcuts);
        faults.clear();
        let vectors = *vectors;
        let mut block = Block {
            end,
            blank_rows: 0,
            vectors,
            text,
            shape,
            nulls,
            marks,
            rows,
            widths: &[],
            faults,
            items: None,
        };
        if !vectors.run(
            #[inline(always)]
            || block.take_regular_rows(),
        ) {
            block.take_checked_rows(widths);
            block.widths = widths;
        }
        block
    }
}

impl<'a> Block<'a> {
    /// Takes every record as a row, if all have the right count of cells and none can be blank.
    #[inline(always)]
    fn take_regular_rows(&mut self) -> bool {
        let Marks { offsets, records, .. } = self.marks;
        let Widths { usual: columns, filled, .. } = self.shape.widths;
        let dialect = self.shape.grammar.dialect;
        if offsets.len() != 1 + records * columns || self.marks.stray_quotes {
            return false;
        }
        // A blank row or a comment starts with one of these, unless it is in quotes.
        let mut suspect = [0u8; 256];
        let space = (dialect.spaces != Spaces::Kept).then_some(b' ');
        for byte in [Some(dialect.delimiter), dialect.comment, space].into_iter().flatten() {
            suspect[usize::from(byte)] = 1;
        }
        let plain = !self.marks.quotes && !self.marks.returns;
        let mut ends_cell = [0u8; 256];
        ends_cell[usize::from(dialect.delimiter)] = 1;
        let (mut ragged, mut suspects) = (0, 0);
        for record in 1..=*records {
            // SAFETY: the count of marks was checked, and each is an offset in the text.
            let [end, next] = unsafe {
                self.text.window_unchecked(*offsets.get_unchecked(record * columns) as usize)
            };
            ragged |= ends_cell[usize::from(end)];
            suspects |= suspect[usize::from(next)];
        }
        if ragged != 0 {
            return false;
        }
        self.rows.clear();
        self.rows.extend((0..*records as u32).map(|row| row * columns as u32));
        // Cells that hold nothing have their marks side by side.
        let ends_empty = |&row: &u32| {
            let marks = &offsets[row as usize..];
            (marks[columns] - marks[filled]) as usize == columns - filled
        };
        if filled < columns && !self.rows.iter().all(ends_empty) {
            return false;
        }
        let first = self.text.bytes()[offsets[0].wrapping_add(1) as usize];
        if !plain || suspects | suspect[usize::from(first)] != 0 {
            let may_be_blank = |&row: &u32| {
                let start = self.start(row, 0);
                let [first, second] = *self.text.window(start);
                suspect[usize::from(first)] != 0 || Some(first) == dialect.quote && first == second
            };
            return !self.rows.iter().any(|row| may_be_blank(row) && self.is_blank(*row, columns));
        }
        true
    }

    /// Judges the records one by one, and notes the `widths` of rows that lack the usual one.
    fn take_checked_rows(&mut self, widths: &mut Vec<u32>) {
        let offsets = &self.marks.offsets;
        let usual = self.shape.widths.usual;
        self.rows.clear();
        widths.clear();
        let mut row = 0;
        for (index, &offset) in (0..).zip(offsets).skip(1) {
            if self.text.bytes()[offset as usize] == self.shape.grammar.dialect.delimiter {
                continue;
            }
            let cells = (index - row) as usize;
            if self.is_blank(row, cells) {
                self.blank_rows += u64::from(cells > 1);
            } else if let Some(fault) = self.fault_of_record(row, cells) {
                self.faults.push((row, fault));
            } else {
                self.rows.push(row);
                if cells != usual {
                    widths.resize(offsets.len(), usual as u32);
                    widths[row as usize] = cells as u32;
                }
            }
            row = index;
        }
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
    fn span(&self, row: u32, column: usize) -> Range<usize> {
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

    /// How many rows it has.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// A block of items, in which `rows` has each one's record as [`Block::rank`] gives it.
    pub fn with_items<'b>(
        &'b self,
        items: Items<'b>,
        (rows, numbers): (&'b mut Vec<u32>, &'b mut Vec<u32>),
        faults: &'b mut Vec<(u32, Fault)>,
    ) -> Block<'b> {
        numbers.clear();
        numbers.extend(0..rows.len() as u32);
        let Self { end, vectors, text, shape, nulls, marks, widths, .. } = *self;
        Block {
            end,
            blank_rows: 0,
            vectors,
            text,
            shape,
            nulls,
            marks,
            rows,
            widths,
            faults,
            items: Some((items, numbers)),
        }
    }

    /// What orders a row among the block's rows and faults.
    pub fn rank(&self, row: usize) -> u32 {
        self.items.as_ref().map_or(self.rows[row], |(_, numbers)| numbers[row])
    }

    /// Where a row's record is in the text, without its line end.
    #[inline]
    pub fn record(&self, row: usize) -> Range<usize> {
        let row = self.rows[row];
        self.start(row, 0)..self.end(row)
    }

    /// How many bytes a row's record has besides the cell in `slot`.
    pub fn bytes_besides(&self, row: usize, slot: u32) -> usize {
        let column = self.shape.slots[slot as usize].column as usize;
        self.record(row).len() - self.span(self.rows[row], column).len()
    }

    /// Each row's number in its list, if it is an item.
    pub fn item_numbers(&self) -> impl Iterator<Item = Number> {
        self.items
            .iter()
            .flat_map(|(items, numbers)| numbers.iter().map(|&item| items.number(item)))
    }

    /// How the column in `slot` writes numbers.
    pub fn notation(&self, slot: u32) -> &'a Notation {
        &self.shape.slots[slot as usize].notation
    }

    /// Keeps the rows that `keep` gives true for.
    pub fn retain(&mut self, keep: impl Iterator<Item = bool> + Clone) {
        let lists = [Some(&mut *self.rows), self.items.as_mut().map(|(_, numbers)| &mut **numbers)];
        for list in lists.into_iter().flatten() {
            let mut kept = 0;
            for (row, keep) in keep.clone().enumerate() {
                list[kept] = list[row];
                kept += usize::from(keep);
            }
            list.truncate(kept);
        }
    }

    /// Notes a fault in a row's cell. `cause` is given the cell's text.
    pub fn report(&mut self, row: usize, slot: u32, cause: impl FnOnce(Vec<u8>) -> Cause) {
        let (record, column) = (self.rows[row], self.shape.slots[slot as usize].column);
        let (column, text) = match &self.items {
            Some((items, numbers)) if column >= ITEM_COLUMN => (
                self.shape.slots[items.slot as usize].column,
                items.cell(numbers[row], column).to_vec(),
            ),
            _ => {
                let raw = &self.text.bytes()[self.span(record, column as usize)];
                (column, self.shape.grammar.dialect.undo(raw).into_owned())
            }
        };
        let fault = Fault {
            offset: self.span(record, column as usize).start,
            column: column as usize,
            cause: cause(text),
        };
        self.faults.push((self.rank(row), fault));
    }

    /// Notes the cell that a row's value blames, if it is the mark of a bad one.
    #[inline]
    pub fn report_if_bad(&mut self, row: usize, value: Number) {
        if value.kind == KIND_BAD {
            let (slot, need) = value.blame();
            self.report(row, slot, |text| match need.kind {
                Kind::Text => Cause::NotUtf8(text),
                _ => Cause::Unfit(text, need),
            });
        }
    }

    /// The same for each row's value.
    pub fn report_bad(&mut self, values: &[Number]) {
        if values.iter().fold(false, |any, value| any | (value.kind == KIND_BAD)) {
            values.iter().enumerate().for_each(|(row, &value)| self.report_if_bad(row, value));
        }
    }

    /// Takes out the rows with faults, and unless they are `skipped` all after the first. Says
    /// whether any went.
    pub fn drop_bad_rows(&mut self, skipped: bool) -> bool {
        let mut ranks = Vec::from_iter(self.faults.iter().map(|(rank, _)| *rank));
        ranks.sort_unstable();
        let Some(&first) = ranks.first() else { return false };
        let good =
            |rank: u32| if skipped { ranks.binary_search(&rank).is_err() } else { rank < first };
        let keep = Vec::from_iter((0..self.len()).map(|row| good(self.rank(row))));
        self.retain(keep.iter().copied());
        self.len() < keep.len()
    }

    /// The first fault that was found in each bad row, in the order of the rows.
    pub fn faults(&mut self) -> impl ExactSizeIterator<Item = Fault> {
        self.faults.sort_by_key(|(row, _)| *row);
        self.faults.dedup_by_key(|(row, _)| *row);
        self.faults.drain(..).map(|(_, fault)| fault)
    }

    /// The cells of the column in `slot`.
    #[inline(always)]
    pub fn cells<'b>(&self, slot: u32, buffer: &'b mut CellBuffer) -> Cells<'b>
    where
        'a: 'b,
    {
        let CellBuffer { starts, lengths, copied } = buffer;
        starts.resize(self.len(), 0);
        lengths.resize(self.len(), 0);
        let text = match (self.shape.slots[slot as usize].column, &self.items) {
            (column @ ITEM_COLUMN.., Some((items, numbers))) => {
                items.locate(numbers, column, (starts, lengths))
            }
            (column, _) => self.find_cells(column as usize, (starts, lengths), copied),
        };
        for null in self.nulls {
            for (&start, length) in starts.iter().zip(&mut *lengths) {
                if text.bytes()[start as usize..][..*length as usize] == null[..] {
                    *length = 0;
                }
            }
        }
        Cells { text, starts, lengths, notation: self.notation(slot) }
    }

    /// Finds the texts of a column of the records, and gives the text that they lie in.
    #[inline(always)]
    fn find_cells<'b>(
        &self,
        column: usize,
        (starts, lengths): (&mut [u32], &mut [u32]),
        copied: &'b mut Vec<u8>,
    ) -> Text<'b>
    where
        'a: 'b,
    {
        let dialect = self.shape.grammar.dialect;
        let text = self.text;
        let usual = self.shape.widths.usual;
        // In a narrow table a row is short, so it pays to let vectors pick a column's marks out.
        let whole = self.items.is_none() && self.marks.offsets.len() == 1 + self.len() * usual;
        match usual {
            _ if column >= usual || !self.widths.is_empty() => {
                for (row, &first_mark) in self.rows.iter().enumerate() {
                    let span = self.span(first_mark, column);
                    starts[row] = span.start as u32;
                    lengths[row] = span.len() as u32;
                }
            }
            1 if whole => self.locate(column, (starts, lengths), |row| row),
            2 if whole => self.locate(column, (starts, lengths), |row| 2 * row),
            3 if whole => self.locate(column, (starts, lengths), |row| 3 * row),
            4 if whole => self.locate(column, (starts, lengths), |row| 4 * row),
            _ => self.locate(column, (starts, lengths), |row| self.rows[row] as usize),
        }
        let mut strip = |byte: u8, back: u32| {
            for (start, length) in starts.iter_mut().zip(&mut *lengths) {
                // SAFETY: every cell lies within the text.
                let [first] = unsafe { text.window_unchecked(*start as usize) };
                let found = u32::from(first == byte && *length > back);
                (*start, *length) = (*start + found, *length - found * (1 + back));
            }
        };
        if column == 0 && self.marks.returns {
            strip(b'\n', 0);
        }
        if dialect.spaces != Spaces::Kept || self.marks.inner_quotes {
            return self.undo_all(starts, lengths, copied);
        }
        if let Some(quote) = dialect.quote.filter(|_| self.marks.quotes) {
            strip(quote, 1);
        }
        text
    }

    /// Finds a column's cells as they are written, if all rows have the usual width and that holds
    /// the column. `first_mark` gives a row's entry of `rows`.
    #[inline(always)]
    fn locate(
        &self,
        column: usize,
        (starts, lengths): (&mut [u32], &mut [u32]),
        first_mark: impl Fn(usize) -> usize,
    ) {
        let (marks, starts) = (self.marks.offsets.as_ptr(), &mut starts[..self.len()]);
        for (row, (start, length)) in starts.iter_mut().zip(lengths).enumerate() {
            // SAFETY: a whole row of marks follows each entry of `rows`.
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
        let (mut last, mut undone) = (None, (0, 0));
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
