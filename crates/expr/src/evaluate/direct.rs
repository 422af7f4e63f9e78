//! Tests typed columns straight on their arrays, with a byte for each verdict. The stack of numbers gives
//! the same verdicts, but takes three passes of sixteen bytes a row for each test.
//!
//! A test that would refuse a cell is left to that stack.

use std::cmp::Ordering::{Equal, Greater, Less};

use arrow_array::Array;
use arrow_array::cast::AsArray;
use column::{Block, Number, Words, passes};

use crate::Programs;
use crate::layout::*;

/// In this order `and` is the least of two verdicts, and `or` the greatest.
const FALSE: u8 = 0;
const UNKNOWN: u8 = 1;
const TRUE: u8 = 2;

/// A text of at most this many bytes lies in its view. Of a longer one, the view has the first four.
const INLINE_BYTES: usize = 12;
const PREFIX_BYTES: usize = 4;

/// A column, as some instructions read it.
#[derive(Clone, Copy)]
struct Operand {
    slot: u32,
    /// The forms that it may have, if it is read as times.
    forms: Option<u32>,
}

/// What some instructions test. The last of them says how.
#[derive(Clone, Copy)]
enum Test {
    Constant(Operand, Number),
    Columns(Operand, Operand),
    Probe(Operand),
    Text,
}

/// A verdict for each row of a block.
#[derive(Debug, Default)]
pub(super) struct Verdicts(Vec<u8>);

/// The memory of such tests.
#[derive(Debug, Default)]
pub(super) struct Direct {
    stack: Vec<Verdicts>,
    words: [Words; 2],
}

impl Operand {
    /// The one that these instructions start with, and the rest of them.
    fn take(instructions: &[Instruction]) -> Option<(Self, &[Instruction])> {
        match instructions {
            [push, rest @ ..]
                if matches!(push.operation, PUSH_NUMBER | PUSH_GUESSED) && push.operand == 0 =>
            {
                Some((Self { slot: push.slot, forms: None }, rest))
            }
            [push, reading, rest @ ..]
                if (push.operation, reading.operation) == (PUSH_TEXT, READ_TIME) =>
            {
                Some((Self { slot: push.slot, forms: Some(reading.test) }, rest))
            }
            _ => None,
        }
    }

    #[inline(always)]
    fn read(self, block: &Block<'_>, words: &mut Words) -> Option<()> {
        let (array, rows) = block.array(self.slot)?;
        match self.forms {
            None => words.read_numbers(array, rows),
            Some(forms) => words.read_times(array, rows, forms),
        }
    }
}

impl Test {
    /// The one that these instructions start with, and the rest of them.
    fn take(instructions: &[Instruction]) -> Option<(Self, &[Instruction])> {
        let (first, rest) = instructions.split_first()?;
        if first.operation == PUSH_TEXT_TEST {
            let is_equality = first.test == EQUAL || first.test == LESS | GREATER;
            return is_equality.then_some((Self::Text, rest));
        }
        let (left, rest) = Operand::take(instructions)?;
        let (next, after) = rest.split_first()?;
        let (test, rest) = match next.operation {
            PROBE => return Some((Self::Probe(left), after)),
            PUSH_CONSTANT => {
                (Self::Constant(left, Number { bits: next.bits, kind: next.operand }), after)
            }
            _ => Operand::take(rest).map(|(right, rest)| (Self::Columns(left, right), rest))?,
        };
        let (last, rest) = rest.split_first()?;
        (last.operation == TEST).then_some((test, rest))
    }
}

impl Verdicts {
    /// Whether each is true or false.
    pub fn are_known(&self) -> bool {
        !self.0.contains(&UNKNOWN)
    }

    /// For each row, whether it is true.
    pub fn truths(&self) -> impl Iterator<Item = bool> + Clone {
        self.0.iter().map(|&verdict| verdict == TRUE)
    }

    /// Puts them into a column of the stack of numbers.
    pub fn write_numbers(&self, numbers: &mut Vec<Number>) {
        let all = [Number::truth(false), Number::MISSING, Number::truth(true)];
        numbers.clear();
        numbers.extend(self.0.iter().map(|&verdict| all[usize::from(verdict)]));
    }

    #[inline(always)]
    fn set(&mut self, truths: impl Iterator<Item = bool>) {
        for (verdict, holds) in self.0.iter_mut().zip(truths) {
            *verdict = u8::from(holds) * TRUE;
        }
    }

    #[inline(always)]
    fn compare(&mut self, test: u32, pairs: impl Iterator<Item = (i64, i64)>) {
        let [less, equal, greater] = [Less, Equal, Greater].map(|order| passes(test, order));
        self.set(pairs.map(|(a, b)| (less & (a < b)) | (equal & (a == b)) | (greater & (a > b))));
    }

    /// Compares a column of views with a text. Most that differ from it do so in the view itself.
    #[inline(always)]
    fn match_text(&mut self, test: &Instruction, text: &[u8], block: &Block<'_>) -> Option<()> {
        let (array, rows) = block.array(test.slot)?;
        let array = array.as_string_view_opt()?;
        let shown = if text.len() <= INLINE_BYTES { text } else { &text[..PREFIX_BYTES] };
        let mut view = [0; size_of::<u128>()];
        view[..4].copy_from_slice(&u32::try_from(text.len()).ok()?.to_le_bytes());
        view[4..][..shown.len()].copy_from_slice(shown);
        let view = u128::from_le_bytes(view);
        let mask = u128::MAX >> (8 * (INLINE_BYTES - shown.len()));

        let views = &array.views()[..];
        self.set(rows.iter().map(|&row| views[row as usize] & mask == view));
        if shown.len() < text.len() {
            for (verdict, &row) in self.0.iter_mut().zip(rows) {
                let row = row as usize;
                if *verdict == TRUE && array.is_valid(row) && array.value(row).as_bytes() != text {
                    *verdict = FALSE;
                }
            }
        }
        if test.test != EQUAL {
            self.negate();
        }
        Some(())
    }

    /// Makes it unknown wherever a column has no value.
    fn forget_missing(&mut self, slot: u32, block: &Block<'_>) {
        let Some((array, rows)) = block.array(slot) else { return };
        let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) else { return };
        for (verdict, &row) in self.0.iter_mut().zip(rows) {
            *verdict = if nulls.is_valid(row as usize) { *verdict } else { UNKNOWN };
        }
    }

    fn negate(&mut self) {
        for verdict in &mut self.0 {
            *verdict = TRUE - *verdict;
        }
    }

    /// Applies `and` or `or`.
    fn combine(&mut self, operation: u32, other: &Self) {
        let pairs = self.0.iter_mut().zip(&other.0);
        match operation {
            AND => pairs.for_each(|(own, &other)| *own = other.min(*own)),
            _ => pairs.for_each(|(own, &other)| *own = other.max(*own)),
        }
    }
}

impl Direct {
    /// The verdicts of a condition, if it has only such tests and `and`, `or` and `not`.
    pub fn whole(
        &mut self,
        programs: &Programs,
        mut rest: &[Instruction],
        block: &Block<'_>,
    ) -> Option<&Verdicts> {
        let mut height = 0;
        while let [next, ..] = rest {
            let mut done = 1;
            match next.operation {
                NOT => self.stack[height - 1].negate(),
                AND | OR => {
                    height -= 1;
                    let (below, above) = self.stack.split_at_mut(height);
                    below[height - 1].combine(next.operation, &above[0]);
                }
                _ => {
                    done = self.push(programs, rest, block, height)?;
                    height += 1;
                }
            }
            rest = &rest[done..];
        }
        self.stack.first()
    }

    /// The verdicts of the test that some instructions start with, and how many of them it has.
    pub fn first(
        &mut self,
        programs: &Programs,
        instructions: &[Instruction],
        block: &Block<'_>,
    ) -> Option<(&Verdicts, usize)> {
        let done = self.push(programs, instructions, block, 0)?;
        Some((&self.stack[0], done))
    }

    fn push(
        &mut self,
        programs: &Programs,
        instructions: &[Instruction],
        block: &Block<'_>,
        at: usize,
    ) -> Option<usize> {
        block.batch()?;
        let (test, rest) = Test::take(instructions)?;
        let done = instructions.len() - rest.len();
        self.stack.resize_with(self.stack.len().max(at + 1), Verdicts::default);
        self.stack[at].0.resize(block.len(), FALSE);
        block.vectors.run(
            #[inline(always)]
            || self.run(programs, test, &instructions[done - 1], block, at),
        )?;
        Some(done)
    }

    #[inline(always)]
    fn run(
        &mut self,
        programs: &Programs,
        test: Test,
        last: &Instruction,
        block: &Block<'_>,
        at: usize,
    ) -> Option<()> {
        let verdicts = &mut self.stack[at];
        let operands: &[Operand] = match test {
            Test::Text => {
                verdicts.match_text(last, &programs.texts[last.operand as usize], block)?;
                verdicts.forget_missing(last.slot, block);
                return Some(());
            }
            Test::Constant(only, _) | Test::Probe(only) => &[only],
            Test::Columns(left, right) => &[left, right],
        };
        for (operand, words) in operands.iter().zip(&mut self.words) {
            operand.read(block, words)?;
        }
        let [left, right] = &self.words;
        let words = left.all().iter().copied();
        match test {
            Test::Constant(_, constant) => {
                let constant = left.word_of(constant)?;
                verdicts.compare(last.test, words.map(|word| (word, constant)));
            }
            Test::Columns(..) if left.kind() == right.kind() => {
                verdicts.compare(last.test, words.zip(right.all().iter().copied()));
            }
            Test::Probe(_) if left.kind() == 0 => {
                let keys = &programs.key_filters[last.operand as usize];
                verdicts.set(words.map(|word| keys.may_have(Number::integer(word))));
            }
            _ => return None,
        }
        for operand in operands {
            verdicts.forget_missing(operand.slot, block);
        }
        Some(())
    }
}
