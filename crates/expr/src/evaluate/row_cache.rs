//! Remembers what some programs came to on earlier rows, so that they run only on new values.
//!
//! A row is known by a *fingerprint* for each program: 128 bits that decide its result. The texts of Parquet's and
//! Arrow's dictionaries have the same views wherever they stand, so none of their bytes is read. A date or
//! a number is known before it is written as a text.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, StringViewArray};
use arrow_buffer::Buffer;
use column::{Block, CellBuffer, Kind};
use foldhash::HashMap;

use super::Evaluator;
use crate::Programs;
use crate::layout::{CALL, PUSH_CONSTANT, PUSH_LITERAL, Span, WRITE_TEXT};
use crate::natives::NATIVES;

/// It starts again after so many rows, so that its tables stay in a core's cache.
const MOST_LEARNED: usize = 1 << 15;
/// Each time that so many rows were new, a trial ends, which tells whether it pays.
const TRIAL_ROWS: usize = 1 << 14;
/// If not, it passes over so many.
const BYPASSED_ROWS: usize = 64 * TRIAL_ROWS;

/// No view or cell has these fingerprints.
const MISSING: u128 = u128::MAX;
const EMPTY_TEXT: u128 = u128::MAX - 1;
/// A cell's fingerprint has its bytes, and then its length.
const LONGEST_CELL: usize = 15;

/// One thread's memory of the rows that it has seen, with a number for each. That is never 0.
#[derive(Debug)]
pub struct RowCache {
    levels: Vec<Level>,
    /// The rows of the last block that were not known.
    new_rows: Vec<u32>,
    cells: CellBuffer,
    /// How many rows were known and how many new in the current trial.
    hits: usize,
    misses: usize,
    bypassed_rows: usize,
}

/// What is known of one program. A row is looked up in each level in turn, as in a trie.
#[derive(Debug)]
struct Level {
    program: Span,
    /// The one slot that it reads.
    only_slot: Option<u32>,
    /// Its first part, if that gives a number of which the rest makes a text.
    number: Option<Span>,
    basis: Basis,
    /// That of each row of the last block.
    fingerprints: Vec<u128>,
    /// From what the level before gives and from a fingerprint to a number. The last level's is the row's own.
    known: HashMap<(u32, u128), u32>,
}

/// What fingerprints are made of.
#[derive(Debug, Clone)]
enum Basis {
    /// They point into these buffers, which cannot be used for anything else while they are held.
    Views(Arc<[Buffer]>),
    Numbers,
    Cells,
}

impl Basis {
    fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Views(own), Self::Views(other)) => {
                let is_same = |(own, other): (&Buffer, &Buffer)| own.ptr_eq(other);
                Arc::ptr_eq(own, other)
                    || own.len() == other.len() && own.iter().zip(other.iter()).all(is_same)
            }
            (Self::Numbers, Self::Numbers) | (Self::Cells, Self::Cells) => true,
            _ => false,
        }
    }
}

/// The part of a program before the instructions that make a text of one number.
fn number_within(programs: &Programs, program: Span) -> Option<Span> {
    let is_constant = |operation| [PUSH_CONSTANT, PUSH_LITERAL].contains(&operation);
    let last_steps = match programs.program(program) {
        [.., last] if last.operation == WRITE_TEXT => 1,
        [.., second, third, last] if last.operation == CALL => {
            let native = NATIVES.get(last.operand as usize)?;
            let spells_a_number = native.operands[0] != Kind::Text && native.kind() == Kind::Text;
            if !(spells_a_number && is_constant(second.operation) && is_constant(third.operation)) {
                return None;
            }
            3
        }
        _ => return None,
    };
    Some(Span { length: program.length - last_steps, ..program })
}

impl Level {
    fn new(programs: &Programs, program: Span) -> Self {
        let only_slot = match programs.slots_alone(program).as_deref() {
            Some(&[only]) => Some(only),
            _ => None,
        };
        Self {
            program,
            only_slot,
            number: number_within(programs, program),
            basis: Basis::Cells,
            fingerprints: Vec::new(),
            known: HashMap::default(),
        }
    }

    /// Finds the fingerprint of each row, if all have one.
    fn read_fingerprints(
        &mut self,
        programs: &Programs,
        block: &Block<'_>,
        evaluator: &mut Evaluator,
        cells: &mut CellBuffer,
    ) -> Option<Basis> {
        self.fingerprints.clear();
        if let Some((array, rows)) = self.only_slot.and_then(|slot| block.array(slot))
            && let Some(texts) = array.as_string_view_opt()
        {
            self.read_views(texts, rows);
            return Some(Basis::Views(texts.data_buffers().clone()));
        }
        if let Some(number) = self.number {
            let numbers = evaluator.run(programs, number, block).iter();
            let fingerprints =
                numbers.map(|own| u128::from(own.bits as u64) | u128::from(own.kind) << 64);
            self.fingerprints.extend(fingerprints);
            return evaluator.wide_rows().is_empty().then_some(Basis::Numbers);
        }
        let cells = block.cells(programs.plain_slot(self.program)?, cells);
        if cells.lengths().iter().fold(0, |longest, &own| own.max(longest)) > LONGEST_CELL as u32 {
            return None;
        }
        self.fingerprints.extend(cells.windows().zip(cells.lengths()).map(|(window, &length)| {
            let bytes = u128::from_le_bytes(window) & ((1 << (8 * length)) - 1);
            bytes | u128::from(length) << (8 * LONGEST_CELL)
        }));
        for &row in cells.empty_texts() {
            self.fingerprints[row as usize] = EMPTY_TEXT;
        }
        Some(Basis::Cells)
    }

    fn read_views(&mut self, texts: &StringViewArray, rows: &[u32]) {
        let views = &texts.views()[..];
        self.fingerprints.extend(rows.iter().map(|&row| views[row as usize]));
        let Some(nulls) = texts.nulls().filter(|nulls| nulls.null_count() > 0) else { return };
        for (fingerprint, &row) in self.fingerprints.iter_mut().zip(rows) {
            *fingerprint = if nulls.is_valid(row as usize) { *fingerprint } else { MISSING };
        }
    }
}

impl RowCache {
    /// One that knows rows by the results of all these programs, of which there is at least one.
    pub fn new(programs: &Programs, spans: &[Span]) -> Self {
        Self {
            levels: spans.iter().map(|&span| Level::new(programs, span)).collect(),
            new_rows: Vec::new(),
            cells: CellBuffer::default(),
            hits: 0,
            misses: 0,
            bypassed_rows: 0,
        }
    }

    /// Gives each row its number, or 0 if it is among the [`Self::new_rows`]. It does nothing, and says so, if
    /// it cannot tell the rows apart or would not gain.
    pub fn look_up(
        &mut self,
        programs: &Programs,
        block: &Block<'_>,
        evaluator: &mut Evaluator,
        numbers: &mut Vec<u32>,
    ) -> bool {
        if self.bypassed_rows > 0 {
            self.bypassed_rows = self.bypassed_rows.saturating_sub(block.len());
            return false;
        }
        let mut is_stale = self.levels.iter().any(|level| level.known.len() > MOST_LEARNED);
        for level in &mut self.levels {
            let Some(basis) = level.read_fingerprints(programs, block, evaluator, &mut self.cells)
            else {
                self.bypass();
                return false;
            };
            is_stale |= !level.basis.is_same(&basis);
            level.basis = basis;
        }
        if is_stale {
            self.forget();
        }

        numbers.clear();
        numbers.resize(block.len(), 1);
        for level in &self.levels {
            for (number, &fingerprint) in numbers.iter_mut().zip(&level.fingerprints) {
                *number = level.known.get(&(*number, fingerprint)).copied().unwrap_or(0);
            }
        }
        self.new_rows.clear();
        if numbers.contains(&0) {
            let rows = (0..).zip(numbers.iter());
            self.new_rows.extend(rows.filter(|(_, number)| **number == 0).map(|(row, _)| row));
        }
        self.count_hits(block.len());
        true
    }

    /// The rows that the last [`Self::look_up`] did not know, in order.
    pub fn new_rows(&self) -> &[u32] {
        &self.new_rows
    }

    /// Gives one of those its number.
    pub fn learn(&mut self, row: u32, number: u32) {
        let (last, earlier) = self.levels.split_last_mut().expect("there is a program");
        let mut before = 1;
        for level in earlier {
            let next = level.known.len() as u32 + 1;
            before = *level.known.entry((before, level.fingerprints[row as usize])).or_insert(next);
        }
        last.known.insert((before, last.fingerprints[row as usize]), number);
    }

    /// Forgets all rows, whose numbers no longer hold.
    pub fn forget(&mut self) {
        for level in &mut self.levels {
            level.known.clear();
        }
    }

    /// Counts the last block's hits, and has the cache bypassed for a while if they have been few.
    fn count_hits(&mut self, rows: usize) {
        self.misses += self.new_rows.len();
        self.hits += rows - self.new_rows.len();
        if self.misses < TRIAL_ROWS {
            return;
        }
        // An empty cache has about one hit in four misses on a column with as many values as it can hold.
        if self.hits < self.misses / 4 {
            self.bypassed_rows = BYPASSED_ROWS;
        }
        self.hits = 0;
        self.misses = 0;
    }

    /// Some levels may have other bases by now than their fingerprints came from.
    fn bypass(&mut self) {
        self.forget();
        self.bypassed_rows = BYPASSED_ROWS;
    }
}
