//! Runs a program over all rows of a block, an instruction at a time. `kernels/evaluate.cuh` must
//! agree.

use super::{Block, CellBuffer, Splitter};
use crate::expression::Programs;
use crate::input::Source;
use crate::layout::*;
use crate::{Cell, Number, Text, Vectors, passes};

/// The stack of columns that programs work on, and what they have seen.
#[derive(Debug, Default)]
pub struct Evaluator {
    /// For each slot that was guessed to hold numbers, what else it held.
    pub seen: Vec<u32>,
    stack: Vec<Vec<Number>>,
    cells: [CellBuffer; 2],
}

fn test_texts(test: u32, left: &[u8], right: &[u8]) -> Number {
    Number::truth(match test {
        EQUAL => left == right,
        _ if test == LESS | GREATER => left != right,
        _ => passes(test, left.cmp(right)),
    })
}

impl Evaluator {
    /// An evaluator for these programs.
    pub fn new(programs: &Programs) -> Self {
        Self { seen: vec![0; programs.columns.len()], ..Self::default() }
    }

    /// The value of a cell in `slot` that must be a number.
    #[inline(always)]
    pub fn number(text: &[u8], slot: u32) -> Number {
        match Cell::parse(text) {
            Cell::Number(number) => number,
            Cell::Word => Number::MISSING,
            Cell::Text => Number { bits: slot.into(), kind: KIND_BAD },
        }
    }

    /// The program's value on the source's first rows, before it has started.
    pub fn on_sample(source: &Source, programs: &Programs, program: Span) -> Vec<Number> {
        let Some((mut bytes, shape)) = source.sample_rows(&programs.columns) else {
            return Vec::new();
        };
        let mut splitter = Splitter::new(Vectors::best(), bytes.len(), true);
        let block = splitter.split((Text::pad(&mut bytes), 0), &shape, programs.nulls());
        Self::new(programs).run(programs, program, &block).to_vec()
    }

    /// The program's value on each row.
    pub fn run(&mut self, programs: &Programs, program: Span, block: &Block<'_>) -> &[Number] {
        let mut height = 0;
        for instruction in programs.program(program) {
            let Instruction { operation, test, .. } = *instruction;
            if operation < NEGATE {
                self.push(programs, instruction, block, height);
                height += 1;
            } else if operation < ADD {
                self.stack[height - 1].iter_mut().for_each(|value| *value = value.unary(operation));
            } else {
                height -= 1;
                let (below, top) = self.stack.split_at_mut(height);
                let pairs = below[height - 1].iter_mut().zip(&top[0]);
                // A loop for each operation, so that none is chosen row by row.
                macro_rules! apply {
                    ($($known:ident)*) => { match operation {
                        $($known => pairs.for_each(|(a, b)| *a = a.binary($known, test, *b)),)*
                        _ => unreachable!("the compiler emits no other operation"),
                    } };
                }
                apply!(ADD SUBTRACT MULTIPLY DIVIDE REMAINDER TEST AND OR);
            }
        }
        &self.stack[0]
    }

    fn push(
        &mut self,
        programs: &Programs,
        instruction: &Instruction,
        block: &Block<'_>,
        at: usize,
    ) {
        let Instruction { operation, slot, operand, test, bits } = *instruction;
        if self.stack.len() == at {
            self.stack.push(Vec::new());
        }
        let (values, [buffer, other_buffer]) = (&mut self.stack[at], &mut self.cells);
        values.clear();
        if operation == PUSH_CONSTANT {
            return values.resize(block.len(), Number { bits, kind: operand });
        }
        let cells = block.cells(slot, buffer).iter();
        match operation {
            PUSH_NUMBER => values.extend(cells.map(|text| Self::number(text, slot))),
            PUSH_GUESSED => values.extend(cells.map(|text| {
                let (value, seen) = match Cell::parse(text) {
                    Cell::Number(number) => (number, 0),
                    Cell::Word => (Number::MISSING, SAW_WORD),
                    Cell::Text => (Number::integer(0), SAW_TEXT),
                };
                self.seen[slot as usize] |= seen;
                value
            })),
            PUSH_IS_EMPTY => values.extend(cells.map(|text| Number::truth(text.is_empty()))),
            PUSH_TEXT_TEST => values.extend(cells.map(|text| match text {
                [] => Number::MISSING,
                _ => test_texts(test, text, &programs.texts[operand as usize]),
            })),
            _ => {
                let pairs = cells.zip(block.cells(operand, other_buffer).iter());
                values.extend(pairs.map(|pair| match pair {
                    ([], _) | (_, []) => Number::MISSING,
                    (left, right) => test_texts(test, left, right),
                }));
            }
        }
    }
}
