//! Compiles expressions over rows into instructions.
//!
//! For `x is null` and `x < y` the whole column decides between numbers and text. A job that can
//! run twice guesses numbers unless the first rows hold text, and notes what it sees, so a wrong
//! guess never reaches the answer. Any other job surveys the column first.

use super::typing::literal_time;
use super::{Explosion, Expr, Programs, arithmetic_kind, arity, operand_kinds};
use crate::input::Source;
use crate::layout::*;
use crate::{Cell, Error, Kind, Number, Result, quoted, time};

const ANY_FORM: u32 = FORM_DAY | FORM_LOCAL | FORM_ZONED | FORM_FINE;

/// A program, and the type of the value that it stands for.
#[derive(Debug, Clone, Copy)]
pub struct Typed {
    /// Its instructions.
    pub program: Span,
    /// The type.
    pub kind: Kind,
}

/// Builds a job's [`Programs`].
pub struct Compiler<'a> {
    pub(super) source: &'a Source,
    /// Whether columns have the types of all their cells, and not those of most of the first.
    pub(super) whole_kinds: bool,
    may_guess: bool,
    programs: Programs,
    /// The programs that a later equal one may share.
    shared: Vec<Span>,
}

fn misused<T>(cause: impl Into<String>) -> Result<T> {
    Err(Error::Usage(cause.into()))
}

impl<'a> Compiler<'a> {
    /// Starts a job that checks [`Programs::wrong_guesses`] at its end, or one that may not guess.
    pub fn new(source: &'a Source, may_guess: bool) -> Self {
        Self {
            source,
            whole_kinds: false,
            may_guess,
            programs: source.programs().clone(),
            shared: Vec::new(),
        }
    }

    /// The programs. It fails if a column that is given a type is not there.
    pub fn finish(mut self) -> Result<Programs> {
        if let Some(explosion) = &mut self.programs.explosion {
            let later = &self.programs.instructions[explosion.list.length as usize..];
            explosion.repeated = later
                .iter()
                .any(|other| other.operation == PUSH_TEXT && other.slot == explosion.slot);
        }
        let typed = self.source.options().types.iter().filter(|_| self.source.dialect().is_some());
        typed
            .map(|(name, _)| self.source.find(name))
            .collect::<Result<Vec<_>>>()
            .map(|_| self.programs)
    }

    /// Has the source give a row for each item of a list. `added` are the new columns, each with
    /// its name and its number in the layout. The explosion's program and slot are filled in.
    pub fn explode(
        source: &mut Source,
        list: &Expr,
        explosion: Explosion,
        added: Vec<(String, u32)>,
    ) -> Result<()> {
        let mut compiler = Compiler::new(source, false);
        let list = compiler.program(|compiler| compiler.emit(list, Kind::Text))?;
        let mut programs = compiler.programs;
        let slot = programs.first_slot(list);
        if slot == NO_SLOT {
            return misused("the list must come from a column");
        }
        if programs.program(list).last().is_some_and(|last| last.operation == WRITE_TEXT) {
            programs.cpu_only = Some("a cast to text");
        }
        programs.explosion = Some(Explosion { list, slot, ..explosion });
        source.explode(programs, added);
        Ok(())
    }

    /// An expression's own type. Any column in it has that of most of its first cells.
    pub fn kind(&self, expr: &Expr) -> Result<Kind> {
        Ok(self.kind_of(expr)?.unwrap_or(Kind::Number))
    }

    /// An expression whose value must be a number. Equal programs share their span.
    pub fn number(&mut self, expr: &Expr) -> Result<Typed> {
        let program = self.program(|compiler| compiler.emit(expr, Kind::Number))?;
        Ok(Typed { program: self.share(program), kind: self.numeric_kind(expr)? })
    }

    /// An expression of which the least or the greatest value is wanted.
    pub fn ordered(&mut self, expr: &Expr) -> Result<Typed> {
        let (column, source) = (self.cell_of(expr)?, self.source);
        let kind = match column {
            // Codes of one length order alike as text, which keeps them whole.
            Some(column) if source.starts_with_codes(column) == Some(false) => Kind::Number,
            Some(column) if source.starts_empty(column) && source.holds_text(column)? => Kind::Text,
            Some(column) if source.starts_empty(column) && source.whole_kind(column)?.is_time() => {
                source.whole_kind(column)?
            }
            _ => self.kind(expr)?,
        };
        let program = self.program(|compiler| {
            compiler.emit(expr, kind)?;
            column
                .filter(|_| kind.is_time())
                .map_or(Ok(()), |column| compiler.refuse_losses(column, kind))
        })?;
        Ok(Typed { program: self.share(program), kind })
    }

    /// An expression as text, in which equal values are equal. A column with no type of its own is its text.
    pub fn key(&mut self, expr: &Expr) -> Result<Typed> {
        if let Some(column) = self.cell_of(expr)? {
            return match self.source.given_kind(column) {
                None | Some(Kind::Text) if self.source.slot(column).notation.rewritten != 0 => {
                    self.printed(expr)
                }
                None | Some(Kind::Text) => Ok(Typed {
                    program: self.program(|compiler| compiler.emit(expr, Kind::Text))?,
                    kind: Kind::Text,
                }),
                Some(kind) if kind.is_time() => {
                    self.key(&Expr::Cast(kind.min(Kind::Timestamp), expr.clone().into()))
                }
                Some(kind) => self.typed_key(expr, kind),
            };
        }
        let kind = self.kind(expr)?;
        let program = self.program(|compiler| compiler.emit(expr, Kind::Text))?;
        let instructions = &mut self.programs.instructions[program.start as usize..];
        if let [.., before, last @ Instruction { operation: WRITE_TEXT, .. }] = instructions {
            last.test = 1;
            if before.operation == DIVIDE {
                self.programs.cpu_only = Some("a key that is a quotient");
            }
        }
        Ok(Typed { program, kind })
    }

    /// A column of numbers or bools as a key. A cell that is not of its type is refused.
    fn typed_key(&mut self, column: &Expr, kind: Kind) -> Result<Typed> {
        let program = self.program(|compiler| {
            let start = compiler.programs.instructions.len();
            compiler.emit(column, kind)?;
            if kind == Kind::Integer {
                compiler.push_blaming(TO_INTEGER, start, 0, 0);
            }
            compiler.push(WRITE_TEXT, 0, kind as u32, 1);
            Ok(())
        })?;
        Ok(Typed { program, kind })
    }

    /// Whether most of a column's first cells are times.
    pub fn leans_to_times(&self, column: &Expr) -> Result<bool> {
        Ok(self.cell_of(column)?.is_some_and(|column| self.source.leaning(column).is_time()))
    }

    /// An expression for output as text. A column keeps its text, and any other has its own type.
    pub fn printed(&mut self, expr: &Expr) -> Result<Typed> {
        let Expr::Column(name) = expr else {
            let kind = self.kind(expr)?;
            return Ok(Typed {
                program: self.program(|compiler| compiler.emit(expr, kind))?,
                kind,
            });
        };
        let column = self.source.find(name)?;
        if self.source.slot(column).column == INDEX_COLUMN {
            return self.number(expr);
        }
        let program = self.program(|compiler| {
            let slot = compiler.programs.slot(column);
            compiler.push(PUSH_TEXT, slot, 0, 0);
            let source = compiler.source;
            if source.may_rewrite(column) && source.given_kind(column).is_none_or(Kind::is_numeric)
            {
                compiler.push(UNDO_NOTATION, slot, 0, 0);
            }
            Ok(())
        })?;
        Ok(Typed { program, kind: Kind::Text })
    }

    /// An expression for a column whose type holds for all rows. Its floats are doubles.
    pub fn stored(&mut self, expr: &Expr) -> Result<Typed> {
        self.whole_kinds = true;
        let kind =
            self.kind(expr).map(|kind| if kind == Kind::Number { Kind::Float } else { kind })?;
        let program = self.program(|compiler| {
            let start = compiler.programs.instructions.len();
            compiler.emit(expr, kind)?;
            if let Expr::Column(name) = expr {
                let column = compiler.source.find(name)?;
                compiler.source.note_new_type(column, kind);
                compiler.refuse_losses(column, kind)?;
            }
            match kind {
                Kind::Integer => compiler.push_blaming(TO_INTEGER, start, 0, 0),
                Kind::Float => compiler.push(TO_DOUBLE, 0, 0, 0),
                _ => {}
            }
            Ok(())
        });
        self.whole_kinds = false;
        Ok(Typed { program: program?, kind })
    }

    /// Makes the reading of a column that was just emitted refuse what its type would not keep.
    fn refuse_losses(&mut self, column: usize, kind: Kind) -> Result<()> {
        let guessed = self.source.given_kind(column).is_none() && !self.source.knows_whole_kinds();
        let last = self.programs.instructions.last_mut().expect("a column was emitted");
        match last.operation {
            PUSH_NUMBER if guessed => last.operand = kind as u32,
            READ_TIME => last.test = self.source.timing(column)?.forms,
            _ => {}
        }
        Ok(())
    }

    fn program(&mut self, emit: impl FnOnce(&mut Self) -> Result<()>) -> Result<Span> {
        let start = self.programs.instructions.len();
        emit(self)?;
        let instructions = &self.programs.instructions[start..];
        let mut height = 0;
        for (at, Instruction { operation, .. }) in instructions.iter().enumerate() {
            height = height + 1 - arity(*operation);
            if height >= STACK_VALUES as usize {
                return misused(format!(
                    "an expression may nest at most {} deep",
                    STACK_VALUES - 2
                ));
            }
            self.programs.cpu_only = self.programs.cpu_only.or(match *operation {
                LOWER => Some("lower()"),
                UPPER => Some("upper()"),
                REPLACE => Some("replace()"),
                CONCATENATE => Some("||"),
                WRITE_TEXT if at + 1 < instructions.len() => Some("a cast to text"),
                _ => None,
            });
        }
        Ok(Span { start: start as u32, length: instructions.len() as u32 })
    }

    /// An earlier twin of the last program in its place, if there is one.
    fn share(&mut self, last: Span) -> Span {
        let bytes = |span: Span| bytemuck::cast_slice::<_, u8>(self.programs.program(span));
        let twin = self.shared.iter().copied().find(|&other| bytes(other) == bytes(last));
        match twin {
            Some(_) => self.programs.instructions.truncate(last.start as usize),
            None => self.shared.push(last),
        }
        twin.unwrap_or(last)
    }

    fn push(&mut self, operation: u32, slot: u32, operand: u32, test: u32) {
        self.programs.instructions.push(Instruction { operation, slot, operand, test, bits: 0 });
    }

    fn push_bits(&mut self, operation: u32, operand: u32, bits: i64) {
        self.programs.instructions.push(Instruction { operation, slot: 0, operand, test: 0, bits });
    }

    fn push_constant(&mut self, Number { bits, kind }: Number) {
        self.push_bits(PUSH_CONSTANT, kind, bits);
    }

    /// Applies arithmetic with a constant to the top value.
    fn push_with(&mut self, operation: u32, constant: Number) {
        self.push_constant(constant);
        self.push(operation, 0, 0, 0);
    }

    /// Pushes an instruction that can refuse the value that those from `start` on give.
    fn push_blaming(&mut self, operation: u32, start: usize, operand: u32, test: u32) {
        let length = (self.programs.instructions.len() - start) as u32;
        self.push(
            operation,
            self.programs.first_slot(Span { start: start as u32, length }),
            operand,
            test,
        );
    }

    /// Emits an expression as text, a number or a time, whichever `wanted` is.
    fn emit(&mut self, expr: &Expr, wanted: Kind) -> Result<()> {
        let start = self.programs.instructions.len();
        let own = match expr {
            Expr::Column(name) => return self.emit_column(self.source.find(name)?, wanted),
            Expr::Text(text) => return self.emit_literal(text, wanted, time::ISO),
            // Columns that are alternatives are whatever their use needs, as they are on their own.
            Expr::Function(COALESCE | CHOOSE, ..)
                if wanted != Kind::Text && self.kind_of(expr)? == Some(Kind::Text) =>
            {
                return self.emit_own(expr, Some(wanted)).map(drop);
            }
            _ => self.emit_own(expr, self.kind_of(expr)?)?.unwrap_or(wanted),
        };
        match own.join(wanted) {
            Some(_) => {}
            None if wanted == Kind::Text => self.push(WRITE_TEXT, 0, own as u32, 0),
            None if own == Kind::Text && wanted.is_time() => {
                let pattern = self.programs.text(time::ISO);
                self.push_blaming(READ_TIME, start, pattern, ANY_FORM);
            }
            None if own == Kind::Text => {
                return misused("text is used as a number; cast(… as float64) makes one of it");
            }
            None if own.is_time() => {
                return misused("a time is used as a number; year() and its kin give numbers");
            }
            None => {
                return misused(
                    "a number is used as a time; to_timestamp() reads seconds from 1970",
                );
            }
        }
        Ok(())
    }

    fn emit_column(&mut self, column: usize, wanted: Kind) -> Result<()> {
        let (slot, Slot { column: place, notation }) =
            (self.programs.slot(column), self.source.slot(column));
        if place == INDEX_COLUMN && !wanted.is_time() {
            self.push(PUSH_INDEX, 0, 0, 0);
            if wanted == Kind::Text {
                self.push(WRITE_TEXT, 0, TYPE_INTEGER, 0);
            }
        } else if place == INDEX_COLUMN {
            return misused("an item's number is used as a time");
        } else if wanted.is_time() {
            let pattern = self.programs.text(self.source.timing(column)?.pattern);
            self.push(PUSH_TEXT, slot, 0, 0);
            self.push(
                READ_TIME,
                slot,
                pattern,
                if wanted == Kind::Date { FORM_DAY } else { ANY_FORM },
            );
        } else if wanted == Kind::Text {
            self.push(PUSH_TEXT, slot, 0, 0);
        } else if self.source.leaning(column) == Kind::Bool
            || self.whole_kinds && self.column_kind(column)? == Kind::Bool
        {
            self.push(PUSH_TEXT, slot, 0, 0);
            self.push(READ_BOOL, slot, 0, 0);
        } else {
            if notation.currency != 0 {
                let (sign, name) =
                    (Notation::show(notation.currency), &self.source.names().all()[column]);
                self.source.notice(format!(
                    "ignored the sign {sign} in the column {}",
                    quoted(name.as_bytes())
                ));
            }
            self.push(PUSH_NUMBER, slot, 0, 0);
        }
        Ok(())
    }

    fn emit_literal(&mut self, text: &str, wanted: Kind, pattern: &[u8]) -> Result<()> {
        let shown = quoted(text.as_bytes());
        match (wanted, literal_time(text, pattern)) {
            (Kind::Text, _) => {
                let index = self.programs.text(text);
                self.push(PUSH_LITERAL, 0, index, 0);
            }
            (_, Some((time, _))) if wanted.is_time() => self.push_constant(Number::integer(time)),
            _ if wanted.is_time() => {
                return misused(format!("the text {shown} is not a time, such as '2024-01-31'"));
            }
            _ => {
                return misused(format!(
                    "the text {shown} is used as a number; a column's name takes double quotes"
                ));
            }
        }
        Ok(())
    }

    /// Emits an expression that is no column and no text as this type, and gives that.
    fn emit_own(&mut self, expr: &Expr, kind: Option<Kind>) -> Result<Option<Kind>> {
        let start = self.programs.instructions.len();
        let own = kind.unwrap_or(Kind::Number);
        match expr {
            Expr::Number(number) => self.push_constant(*number),
            Expr::Truth(holds) => self.push_constant(Number::truth(*holds)),
            Expr::Unary(IS_MISSING, inner) => self.emit_is_missing(inner)?,
            Expr::Unary(operation, inner) => {
                self.emit(inner, Kind::Number)?;
                self.push(*operation, 0, 0, 0);
            }
            Expr::Binary(TEST, test, left, right) => self.emit_test(*test, left, right)?,
            Expr::Binary(operation, _, left, right) => {
                self.emit_arithmetic(*operation, [left, right])?
            }
            Expr::Function(COALESCE, _, parts) => {
                for (at, part) in parts.iter().enumerate() {
                    // Among numbers `NA` is missing, even if the result is text.
                    if own == Kind::Text
                        && matches!(part, Expr::Column(_))
                        && self.kind(part)? != Kind::Text
                    {
                        let unless_missing =
                            vec![part.clone(), part.clone().unary(IS_MISSING), Expr::NULL];
                        self.emit_choice(&unless_missing, own)?;
                    } else {
                        self.emit(part, own)?;
                    }
                    if at > 0 {
                        self.push(COALESCE, 0, 0, 0);
                    }
                }
            }
            Expr::Function(CHOOSE, _, parts) => self.emit_choice(parts, own)?,
            Expr::Function(TO_TIME, _, parts) if self.kind(&parts[0])?.is_numeric() => {
                self.emit(&parts[0], Kind::Number)?;
                self.push_with(MULTIPLY, Number::integer(SECOND_MICROS));
                self.push_blaming(TO_TIME, start, 0, 0);
            }
            Expr::Function(TO_TIME, _, parts) => self.emit(&parts[0], own)?,
            Expr::Function(READ_TIME, _, parts) => {
                let Expr::Text(format) = &parts[1] else {
                    unreachable!("the parser checks the format")
                };
                let pattern =
                    self.programs.text(time::compile_pattern(format).map_err(Error::Usage)?);
                self.emit(&parts[0], Kind::Text)?;
                self.push_blaming(READ_TIME, start, pattern, ANY_FORM);
            }
            Expr::Function(operation, setting, parts) => {
                parts
                    .iter()
                    .zip(operand_kinds(*operation))
                    .try_for_each(|(part, kind)| self.emit(part, *kind))?;
                self.push_bits(*operation, *setting as u32, (*setting).into());
            }
            Expr::Cast(kind, inner) => self.emit_cast(*kind, inner)?,
            Expr::Column(_) | Expr::Text(_) | Expr::Call(..) | Expr::Everything => {
                unreachable!("they are emitted or refused before")
            }
        }
        Ok(kind)
    }

    fn emit_choice(&mut self, parts: &[Expr], kind: Kind) -> Result<()> {
        self.emit(&parts[0], kind)?;
        for pair in parts[1..].chunks(2) {
            self.emit(&pair[0], Kind::Number)?;
            self.emit(&pair[1], kind)?;
            self.push(CHOOSE, 0, 0, 0);
        }
        Ok(())
    }

    fn emit_cast(&mut self, kind: Kind, inner: &Expr) -> Result<()> {
        let start = self.programs.instructions.len();
        if kind.is_numeric() && !matches!(inner, Expr::Column(_)) && self.kind(inner)? == Kind::Text
        {
            self.emit(inner, Kind::Text)?;
            self.push_blaming(
                if kind == Kind::Bool { READ_BOOL } else { READ_NUMBER },
                start,
                0,
                0,
            );
        } else {
            self.emit(inner, if kind.is_time() { Kind::Timestamp } else { kind })?;
        }
        match kind {
            Kind::Bool => (0..2).for_each(|_| self.push(NOT, 0, 0, 0)),
            Kind::Integer => {
                self.push(ROUND, 0, 0, 0);
                self.push_blaming(TO_INTEGER, start, 0, 0);
            }
            Kind::Date => self.push(TIME_FLOOR, 0, DAY, 0),
            _ => {}
        }
        Ok(())
    }

    fn emit_arithmetic(&mut self, operation: u32, sides: [&Expr; 2]) -> Result<()> {
        let start = self.programs.instructions.len();
        let kinds = match operation {
            AND | OR => [Kind::Number; 2],
            _ => [self.operand_kind(sides[0])?, self.operand_kind(sides[1])?],
        };
        let result = arithmetic_kind(operation, kinds[0], kinds[1])?;
        for (side, kind) in sides.into_iter().zip(kinds) {
            self.emit(side, kind)?;
            if result == Kind::Date && kind.is_numeric() {
                self.push(FLOOR, 0, 0, 0);
                self.push_with(MULTIPLY, Number::integer(DAY_MICROS));
            }
        }
        self.push(operation, 0, 0, 0);
        match result {
            Kind::Date => self.push_blaming(TO_TIME, start, 0, 0),
            Kind::Integer if kinds[0].is_time() => {
                self.push_with(DIVIDE, Number::integer(DAY_MICROS));
                self.push(ROUND, 0, 0, 0);
            }
            _ if kinds[0].is_time() => self.push_with(MULTIPLY, Number { bits: 1, kind: 6 }),
            _ => {}
        }
        Ok(())
    }

    /// Whether a column is compared, and found missing, as text.
    fn is_text(&self, column: usize) -> Result<bool> {
        match self.source.given_kind(column) {
            Some(kind) => Ok(!kind.is_numeric()),
            None if self.source.starts_with_text(column) => Ok(true),
            None => Ok(!self.may_guess && self.source.holds_text(column)?),
        }
    }

    /// Reads a column that is taken for numbers. Seeing all of `fatal` proves that wrong.
    fn emit_guessed(&mut self, column: usize, fatal: u32) -> Result<()> {
        if !self.may_guess || self.source.given_kind(column).is_some() {
            return self.emit_column(column, Kind::Number);
        }
        let slot = self.programs.slot(column);
        self.programs.guesses.push((slot, fatal));
        self.push(PUSH_GUESSED, slot, 0, 0);
        Ok(())
    }

    /// The column that an expression is, unless that is an item's number.
    fn cell_of(&self, expr: &Expr) -> Result<Option<usize>> {
        let Expr::Column(name) = expr else { return Ok(None) };
        Ok(Some(self.source.find(name)?)
            .filter(|&column| self.source.slot(column).column != INDEX_COLUMN))
    }

    fn emit_is_missing(&mut self, inner: &Expr) -> Result<()> {
        match self.cell_of(inner)? {
            None => self.emit(inner, self.kind(inner)?)?,
            // Words such as `NA` are missing here, and nothing else need be read.
            Some(column)
                if self.source.leaning(column).is_time()
                    || self.source.leaning(column) == Kind::Bool =>
            {
                let slot = self.programs.slot(column);
                self.push(PUSH_GUESSED, slot, 0, 0);
            }
            Some(column) if self.is_text(column)? => self.emit(inner, Kind::Text)?,
            Some(column) => self.emit_guessed(column, SAW_TEXT | SAW_WORD)?,
        }
        self.push(IS_MISSING, 0, 0, 0);
        Ok(())
    }

    fn emit_test(&mut self, test: u32, left: &Expr, right: &Expr) -> Result<()> {
        let is_time = |column: usize| self.source.leaning(column).is_time();
        let kind = match (self.cell_of(left)?, self.cell_of(right)?, left, right) {
            (None, Some(_), ..) => return self.emit_test(test.reverse_bits() >> 29, right, left),
            (Some(column), None, _, Expr::Text(text)) => {
                return self.emit_text_test(test, column, text);
            }
            (Some(left), Some(right), ..) if is_time(left) && is_time(right) => Kind::Timestamp,
            (Some(left), Some(right), ..) if self.is_text(left)? || self.is_text(right)? => {
                Kind::Text
            }
            (Some(left), Some(right), ..) => {
                self.emit_guessed(left, SAW_TEXT)?;
                self.emit_guessed(right, SAW_TEXT)?;
                self.push(TEST, 0, 0, test);
                return Ok(());
            }
            (Some(column), None, ..)
                if is_time(column) && self.kind_of(right)?.is_some_and(Kind::is_numeric) =>
            {
                return misused(
                    "a column of times is compared with a number; a date takes quotes, as in '2024-01-31'",
                );
            }
            (Some(_), None, ..) => self.kind_of(right)?.unwrap_or(Kind::Text),
            // Text beside a time is read as one, and beside a number is refused.
            (None, None, ..) => {
                self.kind_of(left)?.max(self.kind_of(right)?).unwrap_or(Kind::Number)
            }
        };
        let kind = if kind.is_time() { Kind::Timestamp } else { kind };
        self.emit(left, kind)?;
        self.emit(right, kind)?;
        self.push(if kind == Kind::Text { TEXT_TEST } else { TEST }, 0, 0, test);
        Ok(())
    }

    fn emit_text_test(&mut self, test: u32, column: usize, text: &str) -> Result<()> {
        let (ordered, given) =
            (test != EQUAL && test != LESS | GREATER, self.source.given_kind(column));
        let guessed = || {
            ordered
                && !self.source.starts_with_text(column)
                && !self.source.starts_empty(column)
                && self.source.starts_with_codes(column).is_none()
        };
        if let Cell::Number(number) = Cell::parse(text.as_bytes())
            && number.is_present()
            && given.map_or_else(guessed, Kind::is_numeric)
        {
            self.emit_column(column, Kind::Number)?;
            self.push_constant(number);
            self.push(TEST, 0, 0, test);
            return Ok(());
        }
        if self.source.leaning(column).is_time() {
            let timing = self.source.timing(column);
            let pattern = timing.as_ref().map_or(time::ISO, |timing| &timing.pattern);
            // A part of an ISO date, such as '2024-03', orders rightly as text.
            if literal_time(text, pattern).is_some()
                || ordered && !(timing.is_ok() && pattern == time::ISO)
            {
                self.emit_column(column, Kind::Timestamp)?;
                self.emit_literal(text, Kind::Timestamp, pattern)?;
                self.push(TEST, 0, 0, test);
                return Ok(());
            }
        }
        let (slot, index) = (self.programs.slot(column), self.programs.text(text));
        self.programs.instructions.push(Instruction {
            operation: PUSH_TEXT_TEST,
            slot,
            operand: index,
            test,
            bits: (!text.is_ascii()).into(),
        });
        Ok(())
    }
}
