//! Compiles expressions over rows into instructions for a stack of numbers.
//!
//! Mostly the expression says what a column is: `x > 5` needs a number, and `x = 'a'` text. For
//! `x is null` and `x < y` the whole column decides. It is guessed to hold numbers unless its first
//! rows hold text, and the run notes what it sees, so a wrong guess never reaches the answer.

use bytemuck::Zeroable;

use super::Expr;
use crate::cpu::Evaluator;
use crate::input::{ColumnType, Source};
use crate::layout::*;
use crate::{Error, Number, Result, passes, quoted};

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
    guesses: Vec<(u32, u32)>,
}

impl Programs {
    /// The instructions of one program.
    pub fn program(&self, span: Span) -> &[Instruction] {
        &self.instructions[span.start as usize..][..span.length as usize]
    }

    /// The texts that mean missing.
    pub fn nulls(&self) -> &[Vec<u8>] {
        &self.texts[..self.null_texts]
    }

    /// The columns that were wrongly taken for numbers, given what a run saw in each slot.
    pub fn wrong_guesses(&self, seen: &[u32]) -> Vec<usize> {
        let wrong = self.guesses.iter().filter(|&&(slot, bits)| seen[slot as usize] & bits == bits);
        wrong.map(|&(slot, _)| self.columns[slot as usize]).collect()
    }
}

/// Builds a job's [`Programs`].
pub struct Compiler<'a> {
    source: &'a Source,
    types: Vec<(usize, ColumnType)>,
    programs: Programs,
}

impl<'a> Compiler<'a> {
    /// Starts with no program.
    pub fn new(source: &'a Source) -> Result<Self> {
        let options = source.options();
        let types = options.types.iter().map(|(name, kind)| Ok((source.find(name)?, *kind)));
        let texts = Vec::from_iter(options.nulls.iter().map(|null| null.clone().into_bytes()));
        let programs = Programs { null_texts: texts.len(), texts, ..Programs::default() };
        Ok(Self { source, types: types.collect::<Result<_>>()?, programs })
    }

    /// The programs so far.
    pub fn finish(self) -> Programs {
        self.programs
    }

    /// The slot of the column with this name.
    pub fn slot(&mut self, name: &str) -> Result<u32> {
        let (column, columns) = (self.source.find(name)?, &mut self.programs.columns);
        Ok(columns.iter().position(|&other| other == column).unwrap_or_else(|| {
            columns.push(column);
            columns.len() - 1
        }) as u32)
    }

    fn given_type(&self, slot: u32) -> Option<ColumnType> {
        let column = self.programs.columns[slot as usize];
        let given = self.types.iter().rfind(|(other, _)| *other == column).map(|(_, kind)| *kind);
        given.or(self.source.options().all_text.then_some(ColumnType::Text))
    }

    fn is_text(&self, slot: u32) -> bool {
        let guess = || {
            let mut probe = self.programs.clone();
            probe.instructions =
                vec![Instruction { operation: PUSH_NUMBER, slot, ..Zeroable::zeroed() }];
            let values = Evaluator::on_sample(self.source, &probe, Span { start: 0, length: 1 });
            values.iter().any(|value| value.kind == KIND_BAD)
        };
        self.given_type(slot).map_or_else(guess, |kind| kind == ColumnType::Text)
    }

    /// Whether a program's values are non-integers whatever the input holds.
    pub fn is_fractional(&self, program: Span) -> bool {
        let mut stack = Vec::new();
        for instruction in self.programs.program(program) {
            let mut pop = || stack.pop().unwrap_or_default();
            let fractional = match instruction.operation {
                PUSH_NUMBER => self.given_type(instruction.slot) == Some(ColumnType::Float),
                PUSH_CONSTANT => (1..=KIND_DOUBLE).contains(&instruction.operand),
                ..NEGATE => false,
                operation @ NEGATE..ADD => pop() && operation == NEGATE,
                operation => (pop() | pop() | (operation == DIVIDE)) && operation < TEST,
            };
            stack.push(fractional);
        }
        stack == [true]
    }

    /// Compiles an expression whose value is a number. Equal programs share their span.
    pub fn compile(&mut self, expr: &Expr) -> Result<Span> {
        let start = self.programs.instructions.len();
        self.emit(expr, 1)?;
        let (earlier, new) = self.programs.instructions.split_at(start);
        let length = new.len();
        let bytes = bytemuck::cast_slice::<_, u8>;
        let twin = earlier.windows(length).position(|other| bytes(other) == bytes(new));
        if twin.is_some() {
            self.programs.instructions.truncate(start);
        }
        Ok(Span { start: twin.unwrap_or(start) as u32, length: length as u32 })
    }

    fn push(&mut self, operation: u32, slot: u32, operand: u32, test: u32) {
        self.programs.instructions.push(Instruction { operation, slot, operand, test, bits: 0 });
    }

    fn push_constant(&mut self, Number { bits, kind }: Number) {
        let (operation, operand) = (PUSH_CONSTANT, kind);
        self.programs.instructions.push(Instruction { operation, slot: 0, operand, test: 0, bits });
    }

    /// Reads a column that is taken for numbers. Seeing all of `fatal` proves that wrong.
    fn push_guessed(&mut self, slot: u32, fatal: u32) {
        if self.given_type(slot).is_some() {
            return self.push(PUSH_NUMBER, slot, 0, 0);
        }
        self.programs.guesses.push((slot, fatal));
        self.push(PUSH_GUESSED, slot, 0, 0);
    }

    /// Emits an expression whose value will be the `height`th on the stack.
    fn emit(&mut self, expr: &Expr, height: u32) -> Result<()> {
        if height >= STACK_VALUES {
            let cause = format!("an expression may nest at most {} deep", STACK_VALUES - 2);
            return Err(Error::Usage(cause));
        }
        match expr {
            Expr::Number(number) => self.push_constant(*number),
            Expr::Column(name) => {
                let slot = self.slot(name)?;
                self.push(PUSH_NUMBER, slot, 0, 0);
            }
            Expr::Text(text) => {
                return Err(Error::Usage(format!(
                    "the text {} can only be compared with a column; a column's name takes double \
                     quotes",
                    quoted(text.as_bytes())
                )));
            }
            Expr::Call(name, _) => {
                return Err(Error::Usage(format!(
                    "{name}() cannot be used on single rows; aggregates go in AGGREGATES, --having \
                     and --sort, and do not nest"
                )));
            }
            Expr::Unary(operation, inner) => {
                if let (IS_MISSING, Expr::Column(name)) = (*operation, &**inner) {
                    let slot = self.slot(name)?;
                    if self.is_text(slot) {
                        self.push(PUSH_IS_EMPTY, slot, 0, 0);
                        return Ok(());
                    }
                    self.push_guessed(slot, SAW_TEXT | SAW_WORD);
                } else {
                    self.emit(inner, height)?;
                }
                self.push(*operation, 0, 0, 0);
            }
            Expr::Binary(TEST, test, left, right) => self.emit_test(*test, left, right, height)?,
            Expr::Binary(operation, _, left, right) => {
                self.emit(left, height)?;
                self.emit(right, height + 1)?;
                self.push(*operation, 0, 0, 0);
            }
        }
        Ok(())
    }

    fn emit_test(&mut self, test: u32, left: &Expr, right: &Expr, height: u32) -> Result<()> {
        let missing = Expr::Number(Number::MISSING);
        match (left, right) {
            (Expr::Text(left), Expr::Text(right)) => {
                self.push_constant(Number::truth(passes(test, left.cmp(right))));
            }
            (Expr::Text(_), Expr::Column(_)) => {
                self.emit_test(test.reverse_bits() >> 29, right, left, height)?;
            }
            (Expr::Column(name), Expr::Text(text)) => {
                let (slot, index) = (self.slot(name)?, self.programs.texts.len());
                self.programs.texts.push(text.clone().into_bytes());
                self.push(PUSH_TEXT_TEST, slot, index as u32, test);
            }
            (Expr::Column(name), other) | (other, Expr::Column(name)) if *other == missing => {
                self.slot(name)?;
                self.push_constant(Number::MISSING);
            }
            (Expr::Column(left), Expr::Column(right)) => {
                let (left, right) = (self.slot(left)?, self.slot(right)?);
                if self.is_text(left) || self.is_text(right) {
                    self.push(PUSH_CELLS_TEST, left, right, test);
                } else {
                    self.push_guessed(left, SAW_TEXT);
                    self.push_guessed(right, SAW_TEXT);
                    self.push(TEST, 0, 0, test);
                }
            }
            _ => {
                self.emit(left, height)?;
                self.emit(right, height + 1)?;
                self.push(TEST, 0, 0, test);
            }
        }
        Ok(())
    }
}
