//! A block: the few rows that a thread works on at a time, and the faults among them.

use std::ops::Range;

use arrow_array::{ArrayRef, UInt32Array};
use fsm::Vectors;

use crate::json::objects::Objects;
use crate::layout::{CONSTANT_COLUMN, ITEM_COLUMN, KIND_BAD, NO_SLOT, Slot};
use crate::records::Records;
use crate::{Batch, Cause, CellBuffer, Cells, Fault, Items, Kind, Number, Shape, Text, arrays};

/// What holds a block's rows.
#[derive(Clone, Copy)]
pub(crate) enum Body<'a> {
    Records(Records<'a>),
    Objects(Objects<'a>),
    Batch(&'a Batch),
}

/// Some rows of a chunk, in order. Blank and ragged records are not among them.
pub struct Block<'a> {
    /// How many records were left out that had delimiters but no text.
    pub blank_rows: u64,
    /// The vector instructions to use on it.
    pub vectors: Vectors,
    body: Body<'a>,
    shape: &'a Shape,
    nulls: &'a [Vec<u8>],
    /// Each row's index in the body.
    rows: &'a mut Vec<u32>,
    /// Faults as they were found, each with its row's rank.
    faults: &'a mut Vec<(u32, Fault)>,
    /// If the rows are a list's items: those, and for each row the number of its own.
    items: Option<(Items<'a>, &'a mut Vec<u32>)>,
}

impl<'a> Block<'a> {
    pub(crate) fn new(
        body: Body<'a>,
        shape: &'a Shape,
        nulls: &'a [Vec<u8>],
        vectors: Vectors,
        rows: &'a mut Vec<u32>,
        faults: &'a mut Vec<(u32, Fault)>,
    ) -> Self {
        Self { blank_rows: 0, vectors, body, shape, nulls, rows, faults, items: None }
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
        rows: &'b mut Vec<u32>,
        numbers: &'b mut Vec<u32>,
        faults: &'b mut Vec<(u32, Fault)>,
    ) -> Block<'b> {
        numbers.clear();
        numbers.extend(0..rows.len() as u32);
        let block = Block::new(self.body, self.shape, self.nulls, self.vectors, rows, faults);
        Block { items: Some((items, numbers)), ..block }
    }

    /// What orders a row among the block's rows and faults.
    pub fn rank(&self, row: usize) -> u32 {
        self.items.as_ref().map_or(self.rows[row], |(_, numbers)| numbers[row])
    }

    /// Where a row is in its chunk: its bytes in text, without the line end, or its number among
    /// the rows of batches.
    #[inline]
    pub fn record(&self, row: usize) -> Range<usize> {
        match self.body {
            Body::Records(records) => records.record(self.rows[row]),
            Body::Objects(objects) => objects.record(self.rows[row]),
            Body::Batch(batch) => {
                let number = batch.first_row + self.rows[row] as usize;
                number..number + 1
            }
        }
    }

    /// About how many bytes a row has besides the cell in `slot`.
    pub fn bytes_besides(&self, row: usize, slot: u32) -> usize {
        match self.body {
            Body::Records(records) => {
                let cell = records.span(self.rows[row], self.column(slot) as usize);
                self.record(row).len() - cell.len()
            }
            Body::Objects(_) if self.column(slot) >= CONSTANT_COLUMN => self.record(row).len(),
            Body::Objects(objects) => {
                let cell = objects.span(self.rows[row], self.column(slot) as usize);
                self.record(row).len() - cell.len()
            }
            Body::Batch(batch) => batch.row_bytes() - batch.cell_bytes(slot),
        }
    }

    #[inline(always)]
    fn column(&self, slot: u32) -> u32 {
        self.shape.slots[slot as usize].column
    }

    fn constant(&self, column: u32) -> &'a [u8] {
        &self.shape.constants[(column - CONSTANT_COLUMN) as usize]
    }

    /// The batch that its rows are in, and their indices there, unless they are text.
    #[inline(always)]
    pub fn batch(&self) -> Option<(&'a Batch, &[u32])> {
        match self.body {
            Body::Records(_) | Body::Objects(_) => None,
            Body::Batch(batch) => Some((batch, self.rows)),
        }
    }

    /// The array that holds the values of the column in `slot`, and each row's index there, unless
    /// the column is text that has yet to be parsed.
    #[inline(always)]
    pub fn array(&self, slot: u32) -> Option<(&'a ArrayRef, &[u32])> {
        let (batch, rows) = self.batch()?;
        if self.column(slot) >= ITEM_COLUMN {
            return None;
        }
        Some((batch.plain(slot), rows))
    }

    /// Its rows of the column in `slot`, as they are stored, unless they are text.
    pub fn stored(&self, slot: u32) -> Option<ArrayRef> {
        let (batch, rows) = self.batch()?;
        let array = batch.stored(slot);
        if let Some(first) = arrays::first_of_consecutive(rows) {
            return Some(array.slice(first, rows.len()));
        }
        let indices = UInt32Array::from(rows.to_vec());
        Some(arrow_select::take::take(array, &indices, None).expect("a block's rows are few"))
    }

    /// Each row's number in its list, if it is an item.
    pub fn item_numbers(&self) -> impl Iterator<Item = Number> {
        self.items
            .iter()
            .flat_map(|(items, numbers)| numbers.iter().map(|&item| items.number(item)))
    }

    /// Where each of a job's columns is, and how it writes numbers.
    pub fn slots(&self) -> &'a [Slot] {
        &self.shape.slots
    }

    /// Keeps the rows that `keep` gives true for.
    pub fn retain(&mut self, keep: impl Iterator<Item = bool> + Clone) {
        let lists = [Some(&mut *self.rows), self.items.as_mut().map(|(_, numbers)| &mut **numbers)];
        for list in lists.into_iter().flatten() {
            let items = &mut list[..];
            let mut kept = 0;
            for (row, keep) in (0..items.len()).zip(keep.clone()) {
                items[kept] = items[row];
                kept += usize::from(keep);
            }
            list.truncate(kept);
        }
    }

    /// Has `work` see only these of its rows, which are in order. It must not be a block of a list's items.
    pub fn with_only<R>(&mut self, rows: &[u32], work: impl FnOnce(&mut Self) -> R) -> R {
        assert!(self.items.is_none());
        let picked = rows.iter().map(|&row| self.rows[row as usize]).collect();
        let all = std::mem::replace(self.rows, picked);
        let result = work(self);
        *self.rows = all;
        result
    }

    /// Notes a fault in a row's cell. `cause` is given the cell's text.
    pub fn report(&mut self, row: usize, slot: u32, cause: impl FnOnce(Vec<u8>) -> Cause) {
        if slot == NO_SLOT {
            let cause = cause(b"a constant".into());
            let fault = Fault { offset: self.record(row).start, column: 0, cause };
            return self.faults.push((self.rank(row), fault));
        }
        let index = self.rows[row];
        let column = self.column(slot);
        let (column, text) = match (&self.items, self.body) {
            (Some((items, numbers)), _) if column >= ITEM_COLUMN => {
                (self.column(items.slot), items.cell(numbers[row], column).to_vec())
            }
            (_, Body::Records(_) | Body::Objects(_)) if column >= CONSTANT_COLUMN => {
                (column, self.constant(column).to_vec())
            }
            (_, Body::Records(records)) => (column, records.cell(index, column as usize)),
            (_, Body::Objects(objects)) => {
                let mut text = Vec::new();
                objects.write_cell(index, column as usize, &mut text);
                (column, text)
            }
            (_, Body::Batch(batch)) => {
                let mut buffer = CellBuffer::default();
                (column, arrays::cells(batch.plain(slot), &[index], &mut buffer).get(0).to_vec())
            }
        };
        let is_constant = (CONSTANT_COLUMN..ITEM_COLUMN).contains(&column);
        let offset = match self.body {
            _ if is_constant => self.record(row).start,
            Body::Records(records) => records.span(index, column as usize).start,
            Body::Objects(objects) => objects.span(index, column as usize).start,
            Body::Batch(_) => self.record(row).start,
        };
        let fault = Fault { offset, column: column as usize, cause: cause(text) };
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

    /// The texts of the column in `slot`.
    #[inline(always)]
    pub fn cells<'b>(&self, slot: u32, buffer: &'b mut CellBuffer) -> Cells<'b>
    where
        'a: 'b,
    {
        if let Some((array, rows)) = self.array(slot) {
            return arrays::cells(array, rows, buffer);
        }
        let CellBuffer { starts, lengths, empty_texts, copied, .. } = buffer;
        empty_texts.clear();
        starts.resize(self.len(), 0);
        lengths.resize(self.len(), 0);
        let text = match (self.column(slot), &self.items, &self.body) {
            (column @ ITEM_COLUMN.., Some((items, numbers)), _) => {
                items.locate(numbers, column, starts, lengths)
            }
            (column @ CONSTANT_COLUMN.., ..) => {
                self.constant(column).clone_into(copied);
                starts.fill(0);
                lengths.fill(copied.len() as u32);
                Text::pad(copied)
            }
            (column, items, Body::Records(records)) => {
                let has_repeats = items.is_some();
                records.find_cells(self.rows, has_repeats, column as usize, starts, lengths, copied)
            }
            (column, _, Body::Objects(objects)) => {
                objects.find_cells(self.rows, column as usize, starts, lengths, empty_texts, copied)
            }
            (.., Body::Batch(_)) => unreachable!("only a block of items is asked for them"),
        };
        for null in self.nulls {
            if null.is_empty() {
                empty_texts.clear();
            }
            for (&start, length) in starts.iter().zip(&mut *lengths) {
                if text.bytes()[start as usize..][..*length as usize] == null[..] {
                    *length = 0;
                }
            }
        }
        Cells {
            text,
            starts,
            lengths,
            empty_texts,
            notation: &self.slots()[slot as usize].notation,
        }
    }
}
