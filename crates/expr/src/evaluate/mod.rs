//! Runs a program over all rows of a block, an instruction at a time. `kernels/evaluate.cuh` must
//! agree. An instruction either does a `push` of a column, or is one of the `operations` on the topmost.
//! Typed columns may be tested in a more `direct` way, and a `filter` works on ever fewer rows.
//! A `row_cache` spares the rows whose values have come before, and a value that is `tested` again is kept.

mod direct;
mod filter;
mod operations;
mod push;
mod row_cache;
mod tested;

use column::{
    Block, Cell, CellBuffer, Dialect, Grammar, Kind, Need, Number, Shape, Splitter, Text, Value,
    Vectors, Wide, Widths, passes, time,
};
use foldhash::HashMap;

use crate::Walker;
use crate::calls::Pattern;
use crate::layout::*;
use crate::matchers::Matcher;
use crate::memo::Memo;
use crate::natives::NATIVES;
use crate::text_values::Texts;
use crate::wide::WideValues;
use crate::{Catalog, Programs, Typed, arity};
use column::rank::value_of;
use direct::Direct;
pub use row_cache::RowCache;
use tested::Tested;

/// A sample ends with the block that takes it to so many rows.
const SAMPLE_ROWS: usize = 500;

/// What a program gives on a source's first rows.
#[derive(Debug, Default)]
pub struct Sample {
    /// Its value on each. An integer past 64 bits is there as its nearest double.
    pub values: Vec<Number>,
    /// Whether any value has a point, which such an integer has not.
    pub has_point: bool,
}

/// The stack of columns that programs work on, and what they have seen.
#[derive(Debug, Default)]
pub struct Evaluator {
    /// For each slot that was guessed to hold numbers, what else it held.
    pub seen: Vec<u32>,
    stack: Vec<Vec<Number>>,
    /// For each column on the stack, the place of its first instruction.
    starts: Vec<usize>,
    tested: Tested,
    texts: Texts,
    wide: WideValues,
    wide_rows: Vec<(usize, Wide)>,
    direct: Direct,
    running_verdicts: Vec<Number>,
    /// For each condition on one column of texts, by its first instruction. So a filter must always get the same
    /// programs.
    caches: HashMap<u32, RowCache>,
    cached: Vec<u32>,
    cells: CellBuffer,
    digits: (Vec<i64>, Vec<u64>),
    spare: Vec<u8>,
    /// Its own copies of the programs' patterns, so that threads do not share their memory.
    patterns: Vec<(Pattern, Memo)>,
    matchers: Vec<Matcher>,
}

#[inline(always)]
fn has_doubles(values: &[Number]) -> bool {
    values.iter().fold(false, |any, value| any | (value.kind == KIND_DOUBLE))
}

fn test_texts(test: u32, left: &[u8], right: &[u8]) -> Number {
    Number::truth(match test {
        EQUAL => left == right,
        _ if test == LESS | GREATER => left != right,
        _ => passes(test, left.cmp(right)),
    })
}

/// The value of text that is not of the type that is needed: missing if it is `NA` or its kin.
fn unread(text: &[u8], slot: u32, need: Need) -> Number {
    let is_missing = text.is_empty() || Cell::parse(text) == Cell::Word;
    if is_missing { Number::MISSING } else { Number::unfit(slot, need) }
}

/// What the cells that an instruction reads as times or as bools should be.
fn need_of(reading: &Instruction) -> Need {
    let kind = match (reading.operation, reading.test) {
        (READ_BOOL, _) => Kind::Bool,
        (_, FORM_DAY) => Kind::Date,
        _ => Kind::Timestamp,
    };
    Need::of(kind, reading.bits != 0)
}

/// What an instruction that reads times by this pattern makes of a text.
#[inline(always)]
fn read_time(text: &[u8], pattern: &[u8], reading: &Instruction) -> Number {
    match time::read(text, pattern) {
        Some((time, form)) if form & !reading.test == 0 => Number::integer(time),
        _ => unread(text, reading.slot, need_of(reading)),
    }
}

/// An evaluator's `own` copy of an instruction's matcher, if it has one.
fn matcher_of<'a>(test: &Instruction, own: &'a [Matcher], programs: &'a Programs) -> &'a Matcher {
    let number = test.operand as usize;
    own.get(number).unwrap_or(&programs.matchers[number])
}

/// Lends a table of one row, whose one cell takes any blame.
fn with_one_row<R>(work: impl FnOnce(&Block<'_>) -> R) -> R {
    let shape = Shape {
        grammar: Grammar::new(Dialect::CSV),
        widths: Widths::exactly(1),
        slots: Vec::new(),
        constants: Vec::new(),
        keys: None,
    };
    let mut row = b"x\n".to_vec();
    let mut splitter = Splitter::new(Vectors::best(), 1, true);
    work(&splitter.split(Text::pad(&mut row), 0, &shape, &[]).0)
}

impl Evaluator {
    /// An evaluator for these programs.
    pub fn new(programs: &Programs) -> Self {
        let with_memo = |own: &Pattern| (own.clone(), Memo::new(programs.patterns.len()));
        Self {
            seen: vec![0; programs.columns.len()],
            patterns: programs.patterns.iter().map(with_memo).collect(),
            matchers: programs.matchers.clone(),
            ..Self::default()
        }
    }

    /// The value of a cell in `slot` that must be a number.
    #[inline(always)]
    pub fn number(text: &[u8], notation: &Notation, slot: u32) -> Number {
        match notation.parse(text) {
            Cell::Number(number) => number,
            Cell::Word => Number::MISSING,
            Cell::Text => Number::bad(slot, Kind::Number),
        }
    }

    /// The program's value on the source's first rows, before it has started.
    pub fn on_sample(source: &dyn Catalog, programs: &Programs, program: Span) -> Sample {
        let mut sample = Sample::default();
        Self::visit_sample(source, programs, program, |evaluator| {
            let points = evaluator.values().iter().filter(|value| value.has_point());
            let wide_integers = evaluator.wide_rows().iter().filter(|(_, wide)| wide.places == 0);
            sample.has_point |= points.count() > wide_integers.count();
            sample.values.extend_from_slice(evaluator.values());
            sample.values.len() < SAMPLE_ROWS
        });
        sample
    }

    /// Runs a program on each block of the source's first rows, until `visit` gives false.
    pub fn visit_sample(
        source: &dyn Catalog,
        programs: &Programs,
        program: Span,
        mut visit: impl FnMut(&Self) -> bool,
    ) {
        let mut evaluator = Self::new(programs);
        let mut walker = Walker::new(Vectors::best(), 32 << 10, true);
        source.with_first_rows(&programs.columns, &mut |rows, shape| {
            let _ = walker.walk((rows, shape), programs, true, &mut |block| {
                evaluator.run(programs, program, block);
                visit(&evaluator)
            });
        });
    }

    /// What the last instruction of a program without columns refuses, and the type that it needs,
    /// if it refuses its operand.
    pub(crate) fn refusal_of_constant(
        programs: &Programs,
        program: Span,
    ) -> Option<(Vec<u8>, Kind)> {
        let operand = Span { length: program.length - 1, ..program };
        let last = Instruction { slot: 0, ..*programs.program(program).last()? };
        let mut evaluator = Self::default();
        let value = with_one_row(|block| {
            let value = evaluator.run(programs, operand, block)[0];
            evaluator.unary(programs, &last, block.slots(), 0);
            value
        });
        let result = evaluator.values()[0];
        if result.kind != KIND_BAD {
            return None;
        }
        let mut shown = Vec::new();
        match last.operation {
            TO_INTEGER | TO_TIME => value.write(false, &mut shown),
            _ => shown.extend(evaluator.texts.get(value)),
        }
        Some((shown, result.blame().1.kind))
    }

    /// The value of a program without columns. It may be the mark of a bad one.
    pub(crate) fn value_of_constant(programs: &Programs, program: Span) -> Number {
        let mut evaluator = Self::new(programs);
        with_one_row(|block| evaluator.run(programs, program, block)[0])
    }

    /// The value of a program without columns, if that is surely a number that a word holds.
    pub fn constant_number(programs: &Programs, program: Span) -> Option<Number> {
        let last = programs.program(program).last()?;
        let gives_number = match last.operation {
            NEGATE..=READ_TIME | ADD..=OR => true,
            CALL => NATIVES.get(last.operand as usize).is_some_and(|own| own.kind() != Kind::Text),
            _ => false,
        };
        if !gives_number {
            return None;
        }
        let mut evaluator = Self::new(programs);
        let value = with_one_row(|block| evaluator.run(programs, program, block)[0]);
        let is_plain = value.is_present() && !value.is_nan() && evaluator.wide_rows().is_empty();
        is_plain.then_some(value)
    }

    /// The last run's value on each row.
    pub fn values(&self) -> &[Number] {
        &self.stack[0]
    }

    /// The rows, in order, whose value in the last run is only the nearest double to a decimal, each
    /// with that decimal.
    pub fn wide_rows(&self) -> &[(usize, Wide)] {
        &self.wide_rows
    }

    /// The last run's text on each row, unless it is missing.
    pub fn texts(&self) -> impl Iterator<Item = Option<&[u8]>> {
        self.values().iter().map(|&value| value.is_present().then(|| self.texts.get(value)))
    }

    /// The program's value on each row.
    pub fn run(&mut self, programs: &Programs, program: Span, block: &Block<'_>) -> &[Number] {
        self.wide.start(false);
        self.run_instructions(programs, program, block)
    }

    /// The same for a column of decimals, in which no result may become a double for its size.
    pub fn run_exactly(
        &mut self,
        programs: &Programs,
        program: Span,
        block: &Block<'_>,
    ) -> &[Number] {
        let values = self.run(programs, program, block);
        let doubles = values.iter().filter(|value| value.kind == KIND_DOUBLE).count();
        if doubles == self.wide_rows.len() {
            return self.values();
        }
        self.wide.start(true);
        self.run_instructions(programs, program, block)
    }

    fn run_instructions(
        &mut self,
        programs: &Programs,
        program: Span,
        block: &Block<'_>,
    ) -> &[Number] {
        self.texts.clear();
        self.tested.forget();
        let program = programs.program(program);
        let mut height = 0;
        let mut place = 0;
        while let Some(instruction) = program.get(place) {
            height -= arity(instruction.operation);
            self.stack.resize_with(self.stack.len().max(height + 3), Vec::new);
            let mut done = 1;
            match arity(instruction.operation) {
                0 => {
                    self.starts.truncate(height);
                    self.starts.push(place);
                    done = match self.tested.repeat(program, place, &mut self.stack[height]) {
                        Some(count) => count,
                        None => self.push_next(programs, &program[place..], block, height),
                    };
                }
                1 => self.unary(programs, instruction, block.slots(), height),
                _ => self.combine(programs, instruction, height),
            }
            place += done;
            self.tested.offer(program, self.starts[height]..place, &self.stack[height]);
            height += 1;
        }
        self.wide_rows.clear();
        if self.wide.is_used() {
            for (row, value) in self.stack[0].iter_mut().enumerate() {
                self.wide_rows.extend(
                    self.wide.kept(*value).and_then(Wide::of_exact).map(|wide| (row, wide)),
                );
                *value = self.wide.nearest(*value);
            }
        }
        self.values()
    }

    /// The exact value of a program over one group, which has these `input`s. If it refuses one, it
    /// gives that one's index and what it should have been.
    pub fn run_on_group<'a>(
        &mut self,
        programs: &Programs,
        Typed { program, kind }: Typed,
        input: impl Fn(u32) -> Value<'a>,
    ) -> Result<Value<'static>, (u32, Need)> {
        self.texts.clear();
        self.wide.start(true);
        let mut height = 0;
        for instruction in programs.program(program) {
            height -= arity(instruction.operation);
            self.stack.resize_with(self.stack.len().max(height + 3), Vec::new);
            match arity(instruction.operation) {
                0 => {
                    let value = match instruction.operation {
                        PUSH_INPUT => self.store(input(instruction.slot)),
                        _ => self.texts.pushed(programs, instruction),
                    };
                    self.stack[height].clear();
                    self.stack[height].push(value);
                }
                1 => self.unary(programs, instruction, &[], height),
                _ => self.combine(programs, instruction, height),
            }
            height += 1;
        }
        let result = self.values()[0];
        match (result.kind, kind) {
            (KIND_BAD, _) => Err(result.blame()),
            (KIND_MISSING, _) => Ok(Value::Missing),
            (_, Kind::Text) => {
                Ok(Value::Text(String::from_utf8_lossy(self.texts.get(result)).into_owned().into()))
            }
            _ => Ok(value_of(self.wide.get(result), kind)),
        }
    }

    /// What stands for a value on the stack.
    fn store(&mut self, value: Value<'_>) -> Number {
        match value {
            Value::Missing => Number::MISSING,
            Value::Text(text) => self.texts.add(|bytes| bytes.extend(text.as_bytes())),
            Value::Bool(holds) => Number::truth(holds),
            Value::Time(time, _) => Number::integer(time),
            Value::Number(number) => self.wide.store(number),
        }
    }
}
