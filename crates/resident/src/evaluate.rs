//! Runs a job's programs on columns, with the interpreter that reads text too.

use std::sync::Arc;

use bytemuck::Zeroable;
use expr::{Constants, Programs};
use gpu::Pointer;

use crate::launch::Entry;
use crate::layout::*;
use crate::ranges::Range;
use crate::tree::{Tree, Yield};
use crate::{Column, Entries, Gpu, Mask, Meaning, Memory, Result, RowNumbers, Words, decline};

/// A job's programs, and a column for each of their slots.
#[derive(Clone)]
pub struct Evaluator<'a> {
    gpu: &'a Gpu,
    programs: &'a Programs,
    columns: Vec<Column>,
    rows: usize,
}

impl<'a> Evaluator<'a> {
    /// Each column has so many rows.
    pub fn new(gpu: &'a Gpu, programs: &'a Programs, columns: Vec<Column>, rows: usize) -> Self {
        assert!(columns.iter().all(|column| column.row_count() == rows));
        Self { gpu, programs, columns, rows }
    }

    /// How many rows are left.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// What is left of the column in a slot.
    pub fn column(&self, slot: u32) -> &Column {
        &self.columns[slot as usize]
    }

    /// Keeps only the first rows.
    pub fn limit(&mut self, rows: usize) {
        self.rows = self.rows.min(rows);
        self.columns = self.columns.iter().map(|column| column.head(rows)).collect();
    }

    /// Keeps only the rows for which a program is true. An empty one keeps all.
    pub fn filter(&mut self, program: Span) -> Result<()> {
        if program.length == 0 {
            return Ok(());
        }
        let tree = Tree::new(self.programs, program, &mut self.columns)?;
        // A row that one test leaves missing can still be bad by another.
        let tests = if tree.may_refuse() { vec![tree] } else { tree.into_conjuncts() };
        let mut others = Vec::new();
        let mut ranges = Vec::new();
        for test in tests {
            let test = self.with_dictionaries(test)?;
            match Range::of(&test, &self.columns) {
                Some(range) if ranges.len() < MOST_TESTS as usize => ranges.push(range),
                _ => others.push(test),
            }
        }
        // The quick tests go first, and spare the others most rows.
        if !ranges.is_empty() {
            self.keep(&Range::all(self.gpu, &ranges, self.rows)?)?;
        }
        for test in others {
            let mask = Mask::unfilled(self.gpu, self.rows)?;
            self.run(&test, OF_TRUTHS, mask.pointer().cast(), Pointer::NULL)?;
            self.keep(&mask)?;
        }
        Ok(())
    }

    fn keep(&mut self, mask: &Mask) -> Result<()> {
        let kept: RowNumbers = mask.set_rows(self.gpu)?;
        if kept.count() < self.rows {
            self.columns = Column::take_all(self.gpu, &self.columns, &kept)?;
            self.rows = kept.count();
        }
        Ok(())
    }

    /// A program's value on each row: texts, doubles or decimals. Times and bools come as the integers that
    /// they are in expressions.
    pub fn evaluate(&mut self, program: Span) -> Result<Column> {
        let tree = Tree::new(self.programs, program, &mut self.columns)?;
        let tree = self.with_dictionaries(tree)?;
        let likely = tree.likely_yield(&self.columns);
        match tree.plain_slot().map(|slot| &self.columns[slot]) {
            Some(column) if column.view().scale == 1 => Ok(column.as_type(likely.data_type())),
            _ => self.column_of(&tree, likely),
        }
    }

    /// Has each part of a tree that depends on one column of texts alone worked out for its entries, if
    /// those are few. A new slot then gives that part's value.
    fn with_dictionaries(&mut self, mut tree: Tree) -> Result<Tree> {
        if let [slot] = tree.slots()[..]
            && tree.plain_slot().is_none()
            && let column = self.column(slot)
            && column.meaning() == Meaning::Text
            && column.repeats_its_entries()
            && !column.has_gaps()
            && let likely @ (Yield::Decimal(0) | Yield::Text) = tree.likely_yield(&self.columns)
        {
            let mut of_entries = self.clone();
            of_entries.columns[slot as usize] = column.dictionary();
            of_entries.rows = column.entries.count;
            let values = column.through(&of_entries.column_of(&tree, likely)?);
            self.columns.push(values);
            let operation = if likely == Yield::Text { PUSH_TEXT } else { PUSH_NUMBER };
            return Ok(Tree::of_slot(operation, self.columns.len() as u32 - 1));
        }
        let operands = tree.operands.into_iter().map(|operand| self.with_dictionaries(operand));
        tree.operands = operands.collect::<Result<_>>()?;
        Ok(tree)
    }

    fn column_of(&self, tree: &Tree, wanted: Yield) -> Result<Column> {
        let words = match wanted {
            Yield::Text => Words::signed(self.gpu.buffer::<StoredText>(self.rows)?),
            _ => Words::signed(self.gpu.buffer::<i64>(self.rows)?),
        };
        let validity = Mask::unfilled(self.gpu, self.rows)?;
        let kind = Meaning::of(&wanted.data_type()).kind();
        let (met, constants) = self.run(tree, kind, words.memory.pointer, validity.pointer())?;
        let validity = (met & MET_MISSING != 0).then(|| validity.bits.into());
        let mut entries = Entries::new(self.gpu, self.rows, words).with_validity(validity);
        if wanted == Yield::Text {
            // Each text is a part of a constant or of a column's.
            entries.texts.push(Memory::keeping(Arc::new(constants)));
            for column in tree.slots().into_iter().map(|slot| self.column(slot)) {
                entries.texts.extend_from_slice(&column.entries.texts);
                entries.text_bytes +=
                    column.entries.text_bytes / column.entries.count.max(1) * self.rows;
            }
        }
        Ok(entries.into_column(wanted.data_type()))
    }

    /// Writes a result of this kind for each row. It gives what it has met.
    fn run(
        &self,
        tree: &Tree,
        kind: u32,
        results: Pointer<u8>,
        validity: Pointer<u32>,
    ) -> Result<(u32, Constants)> {
        let slots = tree.slots();
        if slots.len() > MOST_SLOTS as usize {
            return decline("an expression of so many columns");
        }
        let instructions = tree.renumbered();
        let program = Span { start: 0, length: instructions.len() as u32 };
        let constants =
            Constants::with_instructions(self.gpu.device(), self.programs, instructions)?;
        let met = self.gpu.zeroed::<u32>(1)?;
        let mut arguments = EvaluateArguments {
            table: constants.table(),
            results,
            validity,
            met: met.pointer(),
            program,
            rows: self.rows as u32,
            kind,
            ..Zeroable::zeroed()
        };
        for (view, slot) in arguments.slots.iter_mut().zip(slots) {
            *view = self.column(slot).view();
        }
        // SAFETY: the tree reads each column as what it is, and the callers make room for each row.
        unsafe { self.gpu.launch(Entry::EVALUATE, self.rows, &arguments)? };
        match met.get(0)? {
            met if met & MET_OTHER != 0 => decline("a value that is bad, or too long for a word"),
            met => Ok((met, constants)),
        }
    }
}
