//! Runs a program over all rows of a block, an instruction at a time. `kernels/evaluate.cuh` must
//! agree.

use column::{
    Block, Cell, CellBuffer, Cells, Dialect, Grammar, Kind, Need, Number, Shape, Splitter, Text,
    UNPARSED, Value, Vectors, Wide, Widths, arrays, parse_short_decimals, passes, time,
    write_value,
};

use super::Walker;
use crate::layout::*;
use crate::matchers::Matcher;
use crate::text_values::Texts;
use crate::wide::WideValues;
use crate::{Catalog, Programs, Typed, arity, decimals, texts};
use column::rank::value_of;

/// The stack of columns that programs work on, and what they have seen.
#[derive(Debug, Default)]
pub struct Evaluator {
    /// For each slot that was guessed to hold numbers, what else it held.
    pub seen: Vec<u32>,
    stack: Vec<Vec<Number>>,
    texts: Texts,
    wide: WideValues,
    wide_rows: Vec<(usize, Wide)>,
    verdicts: Vec<Number>,
    cells: CellBuffer,
    digits: (Vec<i64>, Vec<u64>),
    spare: Vec<u8>,
    /// Its own copies of the programs' patterns, so that threads do not share their memory.
    patterns: Vec<regex::bytes::Regex>,
    matchers: Vec<Matcher>,
}

#[inline(always)]
fn has_doubles(values: &[Number]) -> bool {
    values.iter().fold(false, |any, value| any | (value.kind == KIND_DOUBLE))
}

/// Puts the exact value in the place of each that is only the nearest to its cell's.
#[inline(always)]
fn widen(values: &mut [Number], cells: Cells<'_>, wide: &mut WideValues) {
    if !has_doubles(values) {
        return;
    }
    for (value, text) in values.iter_mut().zip(cells.iter()) {
        if let Some(exact) = cells.notation().wide(text, *value) {
            *value = wide.store(exact.into());
        }
    }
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
    Need { kind, is_inferred: reading.bits != 0 }
}

/// An evaluator's `own` copy of an instruction's matcher, if it has one.
fn matcher_of<'a>(test: &Instruction, own: &'a [Matcher], programs: &'a Programs) -> &'a Matcher {
    let number = test.operand as usize;
    own.get(number).unwrap_or(&programs.matchers[number])
}

impl Evaluator {
    /// An evaluator for these programs.
    pub fn new(programs: &Programs) -> Self {
        Self {
            seen: vec![0; programs.columns.len()],
            patterns: programs.patterns.clone(),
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
    pub fn on_sample(source: &dyn Catalog, programs: &Programs, program: Span) -> Vec<Number> {
        let mut values = Vec::new();
        Self::visit_sample(source, programs, program, |evaluator| {
            values.extend_from_slice(evaluator.values());
            values.len() < 500
        });
        values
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
        // It runs on a table of one row, whose one cell takes the blame.
        let shape = Shape {
            grammar: Grammar::new(Dialect::CSV),
            widths: Widths::exactly(1),
            slots: Vec::new(),
            constants: Vec::new(),
            keys: None,
        };
        let mut row = b"x\n".to_vec();
        let mut splitter = Splitter::new(Vectors::best(), 1, true);
        let (block, _) = splitter.split((Text::pad(&mut row), 0), &shape, &[]);
        let operand = Span { length: program.length - 1, ..program };
        let last = Instruction { slot: 0, ..*programs.program(program).last()? };

        let mut evaluator = Self::default();
        let value = evaluator.run(programs, operand, &block)[0];
        evaluator.unary(programs, &last, block.slots(), 0);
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

    /// Keeps the rows on which a program is true, and reports the cells that it refuses.
    pub fn filter(&mut self, programs: &Programs, program: Span, block: &mut Block<'_>) {
        if program.length == 0 || block.is_empty() {
            return;
        }
        if programs.sides_of_and(program).is_none() {
            let verdicts = self.run(programs, program, block);
            block.report_bad(verdicts);
            return block.retain(verdicts.iter().map(|verdict| verdict.is_true()));
        }
        let mut verdicts = std::mem::take(&mut self.verdicts);
        verdicts.clear();
        verdicts.resize(block.len(), Number::truth(true));
        self.narrow(programs, program, block, &mut verdicts);
        block.report_bad(&verdicts);
        block.retain(verdicts.iter().map(|verdict| verdict.is_true()));
        self.verdicts = verdicts;
    }

    /// Takes a condition into each row's verdict. One false side of an `and` decides alone, so the next is
    /// worked out only on the rows that are left.
    fn narrow(
        &mut self,
        programs: &Programs,
        condition: Span,
        block: &mut Block<'_>,
        verdicts: &mut Vec<Number>,
    ) {
        let Some([first, second]) = programs.sides_of_and(condition) else {
            if !block.is_empty() {
                decimals::logic(AND, verdicts, self.run(programs, condition, block));
            }
            return;
        };
        self.narrow(programs, first, block, verdicts);
        let is_open = |verdict: &Number| !verdict.is_present() | (verdict.bits != 0);
        block.retain(verdicts.iter().map(is_open));
        let mut kept = 0;
        for row in 0..verdicts.len() {
            verdicts[kept] = verdicts[row];
            kept += usize::from(is_open(&verdicts[row]));
        }
        verdicts.truncate(kept);
        self.narrow(programs, second, block, verdicts);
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
        let mut height = 0;
        let mut rest = programs.program(program);
        while let [instruction, ..] = rest {
            height -= arity(instruction.operation);
            self.stack.resize_with(self.stack.len().max(height + 3), Vec::new);
            let mut done = 1;
            match arity(instruction.operation) {
                0 => block.vectors.run(
                    #[inline(always)]
                    || {
                        let typed = self.push_typed(rest, block, height);
                        match typed.or_else(|| self.push_matches(programs, rest, block, height)) {
                            Some(count) => done = count,
                            None => self.push(programs, instruction, block, height),
                        }
                    },
                ),
                1 => self.unary(programs, instruction, block.slots(), height),
                _ => self.combine(programs, instruction, height),
            }
            height += 1;
            rest = &rest[done..];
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

    /// Does what the first instructions would do with a column's text, if the column has the type
    /// that they read. Gives how many it has done.
    #[inline(always)]
    fn push_typed(&mut self, next: &[Instruction], block: &Block<'_>, at: usize) -> Option<usize> {
        let (push, reading) = (&next[0], next.get(1));
        let reads_a_column = [PUSH_NUMBER, PUSH_GUESSED, PUSH_TEXT].contains(&push.operation);
        let (array, rows) = reads_a_column.then(|| block.array(push.slot))??;
        let values = &mut self.stack[at];
        values.clear();
        match (push.operation, reading) {
            // With an operand, the text shows whether a guessed type keeps the value whole.
            (PUSH_NUMBER | PUSH_GUESSED, _) if push.operand == 0 => {
                let are_numbers = arrays::numbers(array, rows, values);
                if arrays::may_be_wide(array) && has_doubles(values) {
                    for (value, &row) in values.iter_mut().zip(rows) {
                        if value.kind == KIND_DOUBLE
                            && let Some(wide) = arrays::wide(array, row as usize)
                        {
                            *value = self.wide.store(wide.into());
                        }
                    }
                }
                are_numbers.then_some(1)
            }
            (PUSH_TEXT, Some(reading)) if reading.operation == READ_BOOL => {
                arrays::bools(array, rows, values).then_some(2)
            }
            (PUSH_TEXT, Some(reading)) if reading.operation == READ_TIME => {
                let refused = Number::unfit(push.slot, need_of(reading));
                arrays::times(array, rows, (reading.test, refused), values).then_some(2)
            }
            _ => None,
        }
    }

    /// Tests a column's cells where they lie, if the first two instructions do that. Gives how many it
    /// has done.
    #[inline(always)]
    fn push_matches(
        &mut self,
        programs: &Programs,
        next: &[Instruction],
        block: &Block<'_>,
        at: usize,
    ) -> Option<usize> {
        let [push, test, ..] = next else { return None };
        if (push.operation, test.operation) != (PUSH_TEXT, MATCH) {
            return None;
        }
        let matcher = matcher_of(test, &self.matchers, programs);
        let cells = block.cells(push.slot, &mut self.cells);
        self.stack[at].clear();
        self.stack[at].extend(cells.texts().map(|text| match text {
            Some(text) => Number::truth(matcher.matches(text, test.test, &mut self.spare)),
            None => Number::MISSING,
        }));
        Some(2)
    }

    #[inline(always)]
    fn push(
        &mut self,
        programs: &Programs,
        instruction: &Instruction,
        block: &Block<'_>,
        at: usize,
    ) {
        let Instruction { operation, slot, operand, test, bits } = *instruction;
        let (values, texts) = (&mut self.stack[at], &mut self.texts);
        values.clear();
        match operation {
            PUSH_CONSTANT | PUSH_LITERAL => {
                return values.resize(block.len(), texts.pushed(programs, instruction));
            }
            PUSH_INDEX => return values.extend(block.item_numbers()),
            _ => {}
        }
        let cells = block.cells(slot, &mut self.cells);
        let notation = cells.notation();
        match operation {
            PUSH_NUMBER => {
                let first = cells.iter().next().map(|text| Self::number(text, notation, slot).kind);
                let (places, (digits, spare)) = (first.unwrap_or(0), &mut self.digits);
                let are_short = parse_short_decimals(cells, places, (digits, spare));
                values.extend(digits.iter().enumerate().map(|(row, &bits)| match bits {
                    UNPARSED => Self::number(cells.get(row), notation, slot),
                    _ => Number { bits, kind: places },
                }));
                let fit_their_type = || {
                    are_short && (places == 0 || operand == TYPE_FLOAT) && cells.keep_whole(digits)
                };
                if operand != 0 && !fit_their_type() {
                    let kind = Kind::from_code(operand);
                    for (value, text) in values.iter_mut().zip(cells.iter()) {
                        let is_lost = value.is_present()
                            && (!notation.keeps(kind, text, *value)
                                || notation.as_double(text, *value) as u32 > test);
                        let is_fraction = value.is_present()
                            && (value.whole().is_none() || bits != 0 && value.kind != 0);
                        let kind = if is_lost { Kind::Float } else { kind };
                        if is_lost || value.kind == KIND_BAD || kind == Kind::Integer && is_fraction
                        {
                            *value = Number::unfit(slot, Need { kind, is_inferred: true });
                        }
                    }
                }
            }
            PUSH_GUESSED => values.extend(cells.iter().map(|text| {
                let (value, seen) = match notation.parse(text) {
                    Cell::Number(number) => (number, 0),
                    Cell::Word => (Number::MISSING, SAW_WORD),
                    Cell::Text => (Number::integer(0), SAW_TEXT),
                };
                self.seen[slot as usize] |= seen;
                value
            })),
            PUSH_TEXT => values.extend(cells.texts().map(|text| match text {
                Some(text) => texts.add(|bytes| bytes.extend_from_slice(text)),
                None => Number::MISSING,
            })),
            _ => values.extend(cells.texts().map(|text| match text {
                None => Number::MISSING,
                Some(text) if bits != 0 && str::from_utf8(text).is_err() => {
                    Number::bad(slot, Kind::Text)
                }
                Some(text) => test_texts(test, text, &programs.texts[operand as usize]),
            })),
        }
        if let PUSH_NUMBER | PUSH_GUESSED = operation {
            widen(values, cells, &mut self.wide);
        }
    }

    fn unary(&mut self, programs: &Programs, instruction: &Instruction, slots: &[Slot], at: usize) {
        let exact = if self.wide.is_used() {
            self.exact_results(programs, instruction, at)
        } else {
            Vec::new()
        };
        self.unary_on_numbers(programs, instruction, slots, at);
        for (row, result) in exact {
            self.stack[at][row] = result;
        }
    }

    /// The results of an instruction on the rows where it must be exact. Any other wide value gives
    /// way to its nearest double.
    #[cold]
    fn exact_results(
        &mut self,
        programs: &Programs,
        instruction: &Instruction,
        at: usize,
    ) -> Vec<(usize, Number)> {
        let Self { stack, texts, wide, .. } = self;
        let mut results = Vec::new();
        for (row, place) in stack[at].iter_mut().enumerate() {
            let Some(value) = wide.operand(*place) else { continue };
            let result = match instruction.operation {
                LOOK_UP if place.kind == KIND_HARD => {
                    let lookup = &programs.lookups[instruction.operand as usize];
                    Some(texts.pushed(programs, lookup.of_exact(&value)))
                }
                FIND_ROW if place.kind == KIND_HARD => {
                    let whole = Wide::of_exact(&value).and_then(|own| own.scaled(0));
                    let key = whole.and_then(|whole| whole.try_into().ok()).map(Number::integer);
                    let partner = &programs.partners[instruction.operand as usize];
                    Some(key.map_or(Number::MISSING, |key| partner.row_of_number(key)))
                }
                WRITE_TEXT if (TYPE_INTEGER..=TYPE_FLOAT).contains(&instruction.operand) => {
                    // With a test, equal numbers give equal texts.
                    let is_whole = instruction.test != 0
                        && value.compare(&value.floor()).is_some_and(|order| order.is_eq());
                    let value = if is_whole && instruction.operand != TYPE_FLOAT {
                        value.floor()
                    } else {
                        value
                    };
                    Some(texts.add(|out| value.write(None, out)))
                }
                _ => wide.unary(instruction, value),
            };
            results.extend(result.map(|result| (row, result)));
            *place = if result.is_some() { Number::MISSING } else { wide.nearest(*place) };
        }
        results
    }

    fn unary_on_numbers(
        &mut self,
        programs: &Programs,
        instruction: &Instruction,
        slots: &[Slot],
        at: usize,
    ) {
        let Instruction { operation, slot, operand, test, bits } = *instruction;
        if let FIND_ROW | FETCH = operation {
            let partner = &programs.partners[operand as usize];
            return partner.apply(operation, &mut self.stack[at], &mut self.texts);
        }
        let (texts, spare) = (&mut self.texts, &mut self.spare);
        let values =
            self.stack[at].iter_mut().filter(|value| value.is_present() || operation == IS_MISSING);
        // A loop for each operation, so that none is chosen row by row.
        macro_rules! apply {
            (|$value:ident| $($known:pat => $result:expr,)*) => { match operation {
                $($known => values.for_each(|place| { let $value = *place; *place = $result }),)*
            } };
        }
        apply!(|value|
            ROUND => value.round(bits as i32),
            TO_INTEGER => value.whole().unwrap_or(Number::bad(slot, Kind::Integer)),
            TO_DOUBLE => Number::stored(value.to_f64()),
            TO_TIME => {
                let time = value.round(0).whole().filter(|time| (FIRST_TIME..=LAST_TIME).contains(&time.bits));
                time.unwrap_or(Number::bad(slot, Kind::Timestamp))
            },
            TIME_PART => Number::integer(match programs.zone(test) {
                Some(zone) => time::part(zone.clock(value.bits), operand),
                None => time::part(value.bits, operand),
            }),
            TIME_FLOOR => Number::integer(match programs.zone(test) {
                Some(zone) => zone.floor(value.bits, operand),
                None => time::floor(value.bits, operand),
            }),
            READ_NUMBER => {
                let number = Self::number(texts.get(value), &Notation::PLAIN, slot);
                Notation::PLAIN.wide(texts.get(value), number).map_or(number, |exact| self.wide.store(exact.into()))
            },
            READ_BOOL => match texts::to_bool(texts.get(value)) {
                Some(holds) => Number::truth(holds),
                None => unread(texts.get(value), slot, need_of(instruction)),
            },
            READ_TIME => match time::read(texts.get(value), &programs.texts[operand as usize]) {
                Some((time, form)) if form & !test == 0 => Number::integer(time),
                _ => unread(texts.get(value), slot, need_of(instruction)),
            },
            LOOK_UP => texts.look_up(programs, instruction, value),
            MATCH => {
                let matcher = matcher_of(instruction, &self.matchers, programs);
                Number::truth(matcher.matches(texts.get(value), test, spare))
            },
            PROBE => Number::truth(programs.key_filters[operand as usize].may_have(value)),
            LENGTH => Number::integer(texts::length(texts.get(value))),
            UNDO_NOTATION => match &slots[slot as usize].notation {
                notation if notation.rewritten == 0 => value,
                notation => match notation.parse(texts.get(value)) {
                    Cell::Number(_) => texts.derive(spare, |texts, out| notation.undo(texts.get(value), out)),
                    Cell::Word => value,
                    Cell::Text => Number::unfit(slot, Need { kind: Kind::Number, is_inferred: true }),
                },
            },
            WRITE_TEXT => texts.add(|out| write_value(value, Kind::from_code(operand), test != 0, out)),
            TRIM | LOWER | UPPER | FOLD_CASE => texts.derive(spare, |texts, out| texts::build(operation, &[texts.get(value)], out)),
            _ => value.unary(operation),
        );
    }

    fn combine(&mut self, programs: &Programs, instruction: &Instruction, at: usize) {
        let (Instruction { operation, test, .. }, texts, spare) =
            (*instruction, &mut self.texts, &mut self.spare);
        let [first, second, third, ..] = &mut self.stack[at..] else {
            unreachable!("`run` makes room")
        };
        if self.wide.is_used() {
            match operation {
                ADD..=TEST => {
                    for (left, &right) in first.iter_mut().zip(&*second) {
                        *left = self.wide.binary(operation, test, *left, right);
                    }
                    return;
                }
                // An alternative passes through as it is.
                COALESCE => {}
                CALL if instruction.operand == crate::natives::TRY as u32 => {}
                CHOOSE => second.iter_mut().for_each(|value| *value = self.wide.nearest(*value)),
                _ => {
                    let operands =
                        [&mut *first, &mut *second, &mut *third].into_iter().take(arity(operation));
                    operands.flatten().for_each(|value| *value = self.wide.nearest(*value));
                }
            }
        }
        if operation == CALL {
            let pattern = usize::try_from(instruction.bits).ok();
            let regex = pattern.and_then(|at| self.patterns.get(at).or(programs.patterns.get(at)));
            return crate::calls::run(programs, instruction, [first, second, third], texts, regex);
        }
        if let AND | OR = operation {
            return decimals::logic(operation, first, second);
        }
        if decimals::combine(operation, test, first, second) {
            return;
        }
        let pairs = first.iter_mut().zip(&*second);
        macro_rules! arithmetic {
            ($($known:ident)*) => { match operation {
                $($known => return pairs.for_each(|(a, b)| *a = a.binary($known, test, *b)),)*
                _ => {}
            } };
        }
        arithmetic!(ADD SUBTRACT MULTIPLY DIVIDE REMAINDER TEST);
        for (row, (place, &b)) in pairs.enumerate() {
            let (a, c) = (*place, if operation >= CHOOSE { third[row] } else { b });
            *place = match operation {
                COALESCE if a.kind == KIND_MISSING => b,
                CHOOSE if b.kind == KIND_BAD => b,
                CHOOSE if b.is_true() => c,
                COALESCE | CHOOSE => a,
                _ if a.kind.max(b.kind).max(c.kind) > KIND_DOUBLE => {
                    [c, b, a].into_iter().max_by_key(|value| value.kind).unwrap_or(a)
                }
                TEXT_TEST => test_texts(test, texts.get(a), texts.get(b)),
                MEMBER => match crate::object::reach(texts.get(a), texts.get(b)) {
                    Some(value) => texts.add(|bytes| bytes.extend(value)),
                    None => Number::MISSING,
                },
                LIKE => Number::truth(texts::like(texts.get(a), texts.get(b))),
                HAS_PART => Number::truth(texts::has_part(texts.get(a), texts.get(b), test)),
                SUBSTRING => {
                    let [start, count] =
                        [b, c].map(|number| number.to_f64().clamp(-1e15, 1e15) as i64);
                    let (within, from) = (
                        texts::substring(texts.get(a), start, count),
                        texts.ranges[a.bits as usize].start,
                    );
                    texts.view(from + within.start..from + within.end)
                }
                _ => texts.derive(spare, |texts, out| {
                    texts::build(
                        operation,
                        &[a, b, c].map(|value| texts.get(value))[..arity(operation)],
                        out,
                    )
                }),
            };
        }
    }
}
