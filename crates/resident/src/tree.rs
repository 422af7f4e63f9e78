//! A program as a tree whose leaves read columns in device memory.

use arrow_schema::DataType;
use column::{Kind, Number};
use expr::{Programs, arity};

use crate::layout::*;
use crate::{Column, Meaning, Result, decline, on_threads};

/// An instruction and those that give its operands.
#[derive(Clone)]
pub(crate) struct Tree {
    pub instruction: Instruction,
    pub operands: Vec<Tree>,
    /// Where the job's programs have it.
    span: Span,
}

/// The kind of values that a tree most likely gives. The kernel checks each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Yield {
    Decimal(u32),
    Double,
    Text,
}

impl Yield {
    fn with_places(places: u32) -> Self {
        if places <= MOST_PLACES { Self::Decimal(places) } else { Self::Double }
    }

    pub fn data_type(self) -> DataType {
        match self {
            Self::Decimal(0) => DataType::Int64,
            Self::Decimal(places) => DataType::Decimal64(18, places as i8),
            Self::Double => DataType::Float64,
            Self::Text => DataType::Utf8View,
        }
    }
}

fn reads_a_slot(operation: u32) -> bool {
    [PUSH_NUMBER, PUSH_GUESSED, PUSH_TEXT, PUSH_TEXT_TEST, PUSH_INPUT].contains(&operation)
}

/// Fails unless each time of a column lies in the years that can be written, and has one of these forms.
fn check_times(column: &Column, micros: i64, forms: u32) -> Result<()> {
    let form = match column.data_type() {
        DataType::Timestamp(_, None) => FORM_LOCAL,
        DataType::Timestamp(_, Some(_)) => FORM_ZONED,
        _ => FORM_DAY,
    };
    let bounds = column.bounds()?;
    let is_time = |count: i64| (FIRST_TIME..=LAST_TIME).contains(&count.saturating_mul(micros));
    match forms & form != 0 && is_time(bounds.least) && is_time(bounds.greatest) {
        true => Ok(()),
        false => decline("a time that may be refused"),
    }
}

impl Tree {
    /// That of a program, whose slots have these columns. Each part that the threads work out adds one.
    pub fn new(programs: &Programs, program: Span, columns: &mut Vec<Column>) -> Result<Self> {
        let mut stack: Vec<Self> = Vec::new();
        for (at, &instruction) in (program.start..).zip(programs.program(program)) {
            let operands = stack.split_off(stack.len() - arity(instruction.operation));
            let start = operands.first().map_or(at, |first| first.span.start);
            stack.push(Self {
                instruction,
                operands,
                span: Span { start, length: at + 1 - start },
            });
        }
        stack.pop().expect("a program gives a value").lowered(programs, columns)
    }

    /// The reading of a slot.
    pub fn of_slot(operation: u32, slot: u32) -> Self {
        let instruction = Instruction { operation, slot, operand: 0, test: 0, bits: 0 };
        Self { instruction, operands: Vec::new(), span: Span::EMPTY }
    }

    fn of_constant(Number { bits, kind }: Number) -> Self {
        let mut constant = Self::of_slot(PUSH_CONSTANT, 0);
        constant.instruction.bits = bits;
        constant.instruction.operand = kind;
        constant
    }

    /// The same with constants worked out, and with each column read as what it is.
    fn lowered(mut self, programs: &Programs, columns: &mut Vec<Column>) -> Result<Self> {
        let Instruction { operation, slot, operand, test, .. } = self.instruction;
        if reads_a_slot(operation) {
            let column = &columns[slot as usize];
            if operation == PUSH_NUMBER && *column.data_type() == DataType::Float32 {
                columns.push(column.widened()?);
                self.instruction.slot = columns.len() as u32 - 1;
            }
            let column = &columns[self.instruction.slot as usize];
            return match (operation, column.meaning()) {
                (PUSH_TEXT | PUSH_TEXT_TEST, Meaning::Text) => Ok(self),
                (PUSH_NUMBER, Meaning::Double) if column.bounds()?.has_nan => decline("NaN"),
                (PUSH_NUMBER, Meaning::Decimal(_) | Meaning::Double) if operand == 0 => Ok(self),
                (PUSH_INPUT, _) => Ok(Self::of_slot(PUSH_NUMBER, slot)),
                _ => decline("a column that is read as another type"),
            };
        }
        if let [Self { instruction: read, .. }] = &self.operands[..]
            && read.operation == PUSH_TEXT
        {
            let column = &columns[read.slot as usize];
            match (operation, column.meaning()) {
                (READ_BOOL, Meaning::Bool) => return Ok(Self::of_slot(PUSH_NUMBER, read.slot)),
                (READ_TIME, Meaning::Time(micros)) => {
                    check_times(column, micros, test)?;
                    return Ok(Self::of_slot(PUSH_NUMBER, read.slot));
                }
                _ => {}
            }
        }
        if !self.operands.is_empty()
            && self.slots().is_empty()
            && let Some(number) = expr::Evaluator::constant_number(programs, self.span)
        {
            return Ok(Self::of_constant(number));
        }

        if let ([slot], Some(kind)) = (&self.slots()[..], programs.kind_of_call(self.span))
            && on_threads::takes(&columns[*slot as usize], kind)
        {
            columns.push(on_threads::evaluate(
                programs,
                self.span,
                kind,
                &columns[*slot as usize],
            )?);
            let reading = if kind == Kind::Text { PUSH_TEXT } else { PUSH_NUMBER };
            return Ok(Self::of_slot(reading, columns.len() as u32 - 1));
        }

        let last = Span { start: self.span.start + self.span.length - 1, length: 1 };
        if let Some(cause) = programs.cpu_only_in(last) {
            return decline(cause);
        }
        if matches!(operation, UNDO_NOTATION..=FOLD_CASE | CONCATENATE | REPLACE) {
            return decline("building text");
        }
        if matches!(operation, PUSH_INDEX | PROBE | FIND_ROW | FETCH) {
            return decline("a step of a scan of text");
        }
        let operands = self.operands.into_iter().map(|own| own.lowered(programs, columns));
        self.operands = operands.collect::<Result<_>>()?;
        Ok(self)
    }

    fn each(&self, visit: &mut impl FnMut(&Instruction)) {
        self.operands.iter().for_each(|operand| operand.each(visit));
        visit(&self.instruction);
    }

    /// Its instructions, in the order in which they run.
    pub fn instructions(&self) -> Vec<Instruction> {
        let mut all = Vec::new();
        self.each(&mut |own| all.push(*own));
        all
    }

    /// The slots that it reads, each once.
    pub fn slots(&self) -> Vec<u32> {
        let mut slots = Vec::new();
        self.each(&mut |own| {
            if reads_a_slot(own.operation) && !slots.contains(&own.slot) {
                slots.push(own.slot);
            }
        });
        slots
    }

    /// Its instructions, with each slot's place among [`Self::slots`].
    pub fn renumbered(&self) -> Vec<Instruction> {
        let slots = self.slots();
        let mut instructions = self.instructions();
        for own in instructions.iter_mut().filter(|own| reads_a_slot(own.operation)) {
            own.slot = slots.iter().position(|&slot| slot == own.slot).expect("it is read") as u32;
        }
        instructions
    }

    /// The slot that it gives as it is, if that is all it does.
    pub fn plain_slot(&self) -> Option<usize> {
        let Instruction { operation, slot, .. } = self.instruction;
        [PUSH_NUMBER, PUSH_TEXT].contains(&operation).then_some(slot as usize)
    }

    /// Whether it can find a row bad.
    pub fn may_refuse(&self) -> bool {
        let refusing = [TO_INTEGER, TO_TIME, READ_NUMBER, READ_BOOL, READ_TIME];
        self.instructions().iter().any(|own| refusing.contains(&own.operation))
    }

    /// The operands of a chain of `and`.
    pub fn into_conjuncts(self) -> Vec<Self> {
        match self.instruction.operation {
            AND => self.operands.into_iter().flat_map(Self::into_conjuncts).collect(),
            _ => vec![self],
        }
    }

    pub fn likely_yield(&self, columns: &[Column]) -> Yield {
        let Instruction { operation, slot, operand, bits, .. } = self.instruction;
        let of = |place: usize| self.operands[place].likely_yield(columns);
        match operation {
            PUSH_NUMBER => Yield::with_places(columns[slot as usize].meaning().kind()),
            PUSH_CONSTANT if operand == KIND_MISSING => Yield::Decimal(0),
            PUSH_CONSTANT => Yield::with_places(operand),
            PUSH_TEXT | PUSH_LITERAL | TRIM | SUBSTRING => Yield::Text,
            NEGATE | ABS => of(0),
            ROUND => of(0).min(Yield::with_places(bits.max(0) as u32)),
            TO_DOUBLE | DIVIDE | READ_NUMBER => Yield::Double,
            ADD | SUBTRACT | REMAINDER | COALESCE => of(0).max(of(1)),
            CHOOSE => of(0).max(of(2)),
            MULTIPLY => match (of(0), of(1)) {
                (Yield::Decimal(left), Yield::Decimal(right)) => Yield::with_places(left + right),
                _ => Yield::Double,
            },
            _ => Yield::Decimal(0),
        }
    }
}
