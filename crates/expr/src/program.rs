//! A job's expressions as instructions for a stack of values.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use column::time::Zone;

use crate::layout::*;
use crate::lookup::Lookup;
use crate::matchers::Matcher;
use crate::natives::NATIVES;
use crate::{KeyFilter, Partner};

/// How each row becomes one for each item of a list.
#[derive(Debug, Clone)]
pub struct Explosion {
    /// The program that gives the list's text.
    pub list: Span,
    /// The slot that is blamed for a bad list.
    pub slot: u32,
    /// What is between the items of plain text. Without it, the list is in brackets.
    pub separator: Option<Vec<u8>>,
    /// How many items of its own each item must have, or 0 if it is not split.
    pub parts: usize,
    /// The names of those, by which the members of an object are found.
    pub names: Vec<String>,
    /// Whether a cell is one object, and so its only item.
    pub is_object: bool,
    /// Whether a member of another name is a fault, since nobody chose to leave it out.
    pub is_exhaustive: bool,
    /// Whether an empty list gives one row.
    pub keep_empty: bool,
    /// Whether other programs read the list's slot too, once for each item.
    pub repeated: bool,
}

/// A job's instructions and all that they refer to.
#[derive(Debug, Clone, Default)]
pub struct Programs {
    /// The instructions of all programs. A program is a span of them.
    pub instructions: Vec<Instruction>,
    /// The texts that mean missing, then the texts that instructions name.
    pub texts: Vec<Vec<u8>>,
    /// How many of the texts mean missing.
    pub null_texts: usize,
    /// For each slot, its column in the first part.
    pub columns: Vec<usize>,
    /// For each guess, the slot and what a run must see in it for the guess to have mattered.
    pub(super) guesses: Vec<(u32, u32)>,
    slots: HashMap<usize, u32>,
    zones: Vec<Zone>,
    pub(super) lookups: Vec<Lookup>,
    pub(super) patterns: Vec<crate::calls::Pattern>,
    pub(super) matchers: Vec<Matcher>,
    pub(super) key_filters: Vec<Arc<KeyFilter>>,
    pub(super) partners: Vec<Arc<Partner>>,
    /// The programs that must refuse no row, even one that a filter leaves out.
    pub checks: Vec<Span>,
    /// Whether some program builds text.
    pub(super) needs_room: bool,
    /// The list whose items are the rows, if there is one.
    pub explosion: Option<Explosion>,
    /// What in them only the CPU can do, if anything.
    pub cpu_only: Option<&'static str>,
}

impl Default for Explosion {
    fn default() -> Self {
        Self {
            list: Span::EMPTY,
            slot: NO_SLOT,
            separator: None,
            parts: 0,
            names: Vec::new(),
            is_object: false,
            is_exhaustive: false,
            keep_empty: false,
            repeated: false,
        }
    }
}

/// Two instructions are equal if their bytes are, since they have no padding.
impl PartialEq for Instruction {
    fn eq(&self, other: &Self) -> bool {
        bytemuck::bytes_of(self) == bytemuck::bytes_of(other)
    }
}

impl Span {
    /// No program.
    pub const EMPTY: Self = Self { start: 0, length: 0 };
}

impl Programs {
    pub fn new(nulls: &[String]) -> Self {
        let texts = nulls.iter().map(|null| null.clone().into_bytes()).collect();
        Self { null_texts: nulls.len(), texts, ..Self::default() }
    }

    /// The slot of a column, which is given one if it has none.
    pub fn slot(&mut self, column: usize) -> u32 {
        *self.slots.entry(column).or_insert_with(|| {
            self.columns.push(column);
            self.columns.len() as u32 - 1
        })
    }

    pub(super) fn text(&mut self, text: impl Into<Vec<u8>>) -> u32 {
        let text = text.into();
        let known = self.texts.iter().position(|other| *other == text);
        known.unwrap_or_else(|| {
            self.texts.push(text);
            self.texts.len() - 1
        }) as u32
    }

    /// The number by which an instruction names a zone. 0 is UTC.
    pub(super) fn add_zone(&mut self, zone: Option<Zone>) -> u32 {
        let Some(zone) = zone else { return 0 };
        self.zones.push(zone);
        self.zones.len() as u32
    }

    #[inline(always)]
    pub(super) fn zone(&self, number: u32) -> Option<&Zone> {
        self.zones.get(number.checked_sub(1)? as usize)
    }

    /// The slot that a program passes on as text, if that is all it does.
    #[inline]
    pub fn plain_slot(&self, span: Span) -> Option<u32> {
        match self.program(span) {
            [only] if only.operation == PUSH_TEXT => Some(only.slot),
            _ => None,
        }
    }

    /// The slot that a program stores as integers or as doubles, if that is all it does.
    #[inline]
    pub fn stored_slot(&self, span: Span) -> Option<u32> {
        match self.program(span) {
            [read, store] if read.operation == PUSH_NUMBER => {
                [TO_INTEGER, TO_DOUBLE].contains(&store.operation).then_some(read.slot)
            }
            _ => None,
        }
    }

    /// The first slot that a program reads, which is blamed for what it gives.
    pub fn first_slot(&self, span: Span) -> u32 {
        let reads = |instruction: &&Instruction| {
            [PUSH_NUMBER, PUSH_GUESSED, PUSH_TEXT, PUSH_INPUT].contains(&instruction.operation)
        };
        self.program(span).iter().find(reads).map_or(NO_SLOT, |instruction| instruction.slot)
    }

    /// The slots that a program reads, if its value on a row depends on nothing else and running it
    /// leaves no trace.
    pub fn slots_alone(&self, span: Span) -> Option<Vec<u32>> {
        let mut slots = BTreeSet::new();
        for instruction in self.program(span) {
            match instruction.operation {
                PUSH_NUMBER | PUSH_TEXT | PUSH_TEXT_TEST => {
                    slots.insert(instruction.slot);
                }
                PUSH_GUESSED => return None,
                _ => {}
            }
        }
        self.explosion.is_none().then(|| slots.into_iter().collect())
    }

    /// The two sides of a program that is an `and`, if the second need not see every row.
    pub(crate) fn sides_of_and(&self, span: Span) -> Option<[Span; 2]> {
        let (last, operands) = self.program(span).split_last()?;
        if last.operation != AND {
            return None;
        }
        let mut start = operands.len();
        let mut missing_values = 1;
        while missing_values > 0 {
            start -= 1;
            // It notes what the column holds.
            if operands[start].operation == PUSH_GUESSED {
                return None;
            }
            missing_values = missing_values + arity(operands[start].operation) - 1;
        }
        let first = Span { start: span.start, length: start as u32 };
        Some([
            first,
            Span { start: span.start + first.length, length: span.length - first.length - 1 },
        ])
    }

    /// Whether a program over groups can find one of its inputs bad.
    pub fn may_refuse(&self, span: Span) -> bool {
        let refuses = |instruction: &Instruction| match instruction.operation {
            CALL => NATIVES
                .get(instruction.operand as usize)
                .is_some_and(|own| own.limited_kind().is_some()),
            other => [READ_NUMBER, READ_BOOL, READ_TIME, TO_TIME].contains(&other),
        };
        self.program(span).iter().any(refuses)
    }

    /// The instructions of one program.
    pub fn program(&self, span: Span) -> &[Instruction] {
        &self.instructions[span.start as usize..][..span.length as usize]
    }

    /// How many bytes the tables and the filters of their joins take on each device.
    pub fn joined_bytes(&self) -> usize {
        let of_filters = self.key_filters.iter().map(|filter| size_of_val(filter.words()));
        of_filters.chain(self.partners.iter().map(|partner| partner.bytes())).sum()
    }

    /// The texts that mean missing.
    pub fn nulls(&self) -> &[Vec<u8>] {
        &self.texts[..self.null_texts]
    }

    /// The columns that were wrongly taken for numbers, given what a run saw in each slot.
    pub fn wrong_guesses(&self, seen: &[u32]) -> Vec<usize> {
        let wrong = self.guesses.iter().filter(|&&(slot, bits)| seen[slot as usize] & bits == bits);
        let columns = BTreeSet::from_iter(wrong.map(|&(slot, _)| self.columns[slot as usize]));
        columns.into_iter().collect()
    }
}

/// How many values an operation takes from the stack. Each puts one back.
#[inline]
pub fn arity(operation: u32) -> usize {
    match operation {
        0..NEGATE => 0,
        NEGATE..ADD => 1,
        ADD..CHOOSE => 2,
        _ => 3,
    }
}
