//! The instructions for each form of expression.

use column::{Error, Kind, Number, Result, quoted, time};

use super::compiler::misused;
use super::texts::refuse_constant;
use super::typing::{arithmetic_kind, literal_time, operand_kinds};
use super::{Compiler, Expr, arity};
use crate::Evaluator;
use crate::calls::refuse_constant_time;
use crate::layout::*;

const ANY_FORM: u32 = FORM_DAY | FORM_LOCAL | FORM_ZONED | FORM_FINE;

/// The forms in which a cell or a key may have a time of this type. A date must not lose a clock.
fn forms_of(kind: Kind) -> u32 {
    if kind == Kind::Date { FORM_DAY } else { ANY_FORM }
}

impl Compiler<'_> {
    pub(super) fn push(&mut self, operation: u32, slot: u32, operand: u32, test: u32) {
        self.programs.instructions.push(Instruction { operation, slot, operand, test, bits: 0 });
    }

    fn push_bits(&mut self, operation: u32, operand: u32, bits: i64) {
        self.programs.instructions.push(Instruction { operation, slot: 0, operand, test: 0, bits });
    }

    pub(super) fn push_constant(&mut self, Number { bits, kind }: Number) {
        self.push_bits(PUSH_CONSTANT, kind, bits);
    }

    /// Applies arithmetic with a constant to the top value.
    fn push_with(&mut self, operation: u32, constant: Number) {
        self.push_constant(constant);
        self.push(operation, 0, 0, 0);
    }

    /// Pushes an instruction that can refuse the value that those from `start` on give. If that is a
    /// constant, no cell is to blame, and it is refused at once.
    pub(super) fn push_blaming(
        &mut self,
        operation: u32,
        start: usize,
        operand: u32,
        test: u32,
    ) -> Result<()> {
        let slot = self.programs.first_slot(self.span_from(start));
        self.push(operation, slot, operand, test);
        if !self.is_constant_from(start) {
            return Ok(());
        }
        match Evaluator::refusal_of_constant(&self.programs, self.span_from(start)) {
            Some(_) if operation == TO_TIME => refuse_constant_time(),
            Some((text, kind)) => Err(refuse_constant(&text, kind)),
            None => Ok(()),
        }
    }

    /// The instructions that were emitted since there were `start`.
    pub(super) fn span_from(&self, start: usize) -> Span {
        Span { start: start as u32, length: (self.programs.instructions.len() - start) as u32 }
    }

    /// Whether those read no column.
    pub(super) fn is_constant_from(&self, start: usize) -> bool {
        let is_constant = |instruction: &Instruction| {
            arity(instruction.operation) > 0
                || [PUSH_CONSTANT, PUSH_LITERAL].contains(&instruction.operation)
        };
        self.programs.instructions[start..].iter().all(is_constant)
    }

    /// Emits an expression as text, a number or a time, whichever `wanted` is.
    pub(super) fn emit(&mut self, expr: &Expr, wanted: Kind) -> Result<()> {
        let start = self.programs.instructions.len();
        let own = match expr {
            Expr::Column(name) => return self.emit_column(self.source.find(name)?, wanted),
            Expr::Text(text) => return self.emit_literal(text, wanted, time::ISO),
            Expr::Input(input) if input.is_text_key() && wanted != Kind::Text => {
                return self.emit_text_input(expr, input.index, wanted);
            }
            Expr::Function(MEMBER, _, parts) => {
                self.emit_member(parts, self.stated_member_kind(expr)?, wanted)?
            }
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
                self.push_blaming(READ_TIME, start, pattern, ANY_FORM)?;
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

    pub(super) fn emit_column(&mut self, column: usize, wanted: Kind) -> Result<()> {
        let slot = self.programs.slot(column);
        let place = self.source.slot(column).column;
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
            self.push(READ_TIME, slot, pattern, forms_of(wanted));
        } else if wanted == Kind::Text {
            self.push(PUSH_TEXT, slot, 0, 0);
        } else if self.source.leaning(column) == Kind::Bool
            || self.whole_kinds && self.column_kind(column)? == Kind::Bool
        {
            self.push(PUSH_TEXT, slot, 0, 0);
            self.push(READ_BOOL, slot, 0, 0);
        } else {
            if let Some(notice) = self.source.notice_of_notation(column) {
                self.source.notice(notice);
            }
            self.push(PUSH_NUMBER, slot, 0, 0);
        }
        Ok(())
    }

    /// Like a column, a key of text is whatever its use needs.
    fn emit_text_input(&mut self, input: &Expr, index: u32, wanted: Kind) -> Result<()> {
        self.push(PUSH_INPUT, index, 0, 0);
        if wanted.is_numeric() {
            let reading = if self.holds_bools(input)? { READ_BOOL } else { READ_NUMBER };
            self.push(reading, index, 0, 0);
            return Ok(());
        }
        let pattern = match self.key_of_times(input)? {
            Some(column) => self.source.timing(column)?.pattern,
            None => time::ISO.to_vec(),
        };
        let pattern = self.programs.text(pattern);
        self.push(READ_TIME, index, pattern, forms_of(wanted));
        Ok(())
    }

    /// Emits a member or an item, and gives its type. Like a column, it is whatever its use needs,
    /// unless the files state a type.
    fn emit_member(&mut self, parts: &[Expr], stated: Option<Kind>, wanted: Kind) -> Result<Kind> {
        let start = self.programs.instructions.len();
        parts.iter().try_for_each(|part| self.emit(part, Kind::Text))?;
        self.push(MEMBER, 0, 0, 0);
        let kind = stated.filter(|&kind| kind != Kind::Text).unwrap_or(wanted);
        match kind {
            Kind::Text => {}
            Kind::Bool => self.push_blaming(READ_BOOL, start, 0, 0)?,
            _ if kind.is_numeric() => self.push_blaming(READ_NUMBER, start, 0, 0)?,
            _ => {
                let pattern = self.programs.text(time::ISO);
                self.push_blaming(READ_TIME, start, pattern, ANY_FORM)?;
            }
        }
        Ok(kind)
    }

    fn emit_wide(&mut self, digits: &str) {
        let index = self.programs.text(digits);
        self.push(PUSH_LITERAL, 0, index, 0);
        self.push(READ_NUMBER, NO_SLOT, 0, 1);
    }

    pub(super) fn emit_literal(&mut self, text: &str, wanted: Kind, pattern: &[u8]) -> Result<()> {
        let shown = quoted(text.as_bytes());
        match (wanted, literal_time(text, pattern)) {
            (Kind::Text, _) => {
                let index = self.programs.text(text);
                self.push(PUSH_LITERAL, 0, index, 0);
            }
            (_, Some((time, _))) if wanted.is_time() => self.push_constant(Number::integer(time)),
            _ if wanted.is_time() => {
                return misused(format!(
                    "the text {shown} is not a time, which is written as in '2024-01-31'"
                ));
            }
            _ => {
                return misused(format!(
                    "the text {shown} is used as a number; a number takes no quotes, and a column's name takes double quotes"
                ));
            }
        }
        Ok(())
    }

    /// Emits an expression that is no column and no text as this type, and gives that.
    fn emit_own(&mut self, expr: &Expr, kind: Option<Kind>) -> Result<Option<Kind>> {
        if let Some(on_lists) = self.form_for_lists(expr)? {
            return self.emit_own(&on_lists, kind);
        }
        let start = self.programs.instructions.len();
        let own = kind.unwrap_or(Kind::Number);
        self.warn_of_constant_test(expr);
        match expr {
            Expr::Number(number) => self.push_constant(*number),
            Expr::Wide(digits) => self.emit_wide(digits),
            Expr::Input(input) => self.push(PUSH_INPUT, input.index, 0, 0),
            Expr::Truth(holds) => self.push_constant(Number::truth(*holds)),
            Expr::Unary(IS_MISSING, inner) => self.emit_is_missing(inner)?,
            Expr::Unary(operation, inner) => {
                self.emit(inner, Kind::Number)?;
                self.push(*operation, 0, 0, 0);
            }
            Expr::Binary(TEST, test, left, right) => self.emit_test(*test, left, right)?,
            Expr::Binary(OR, ..) if self.emit_membership(expr)? => {}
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
                self.push_blaming(TO_TIME, start, 0, 0)?;
            }
            Expr::Function(TO_TIME, _, parts) => self.emit(&parts[0], own)?,
            Expr::Function(READ_TIME, _, parts) => {
                let Expr::Text(format) = &parts[1] else {
                    unreachable!("the parser checks the format")
                };
                let pattern =
                    self.programs.text(time::compile_pattern(format).map_err(Error::Usage)?);
                self.emit(&parts[0], Kind::Text)?;
                self.push_blaming(READ_TIME, start, pattern, ANY_FORM)?;
            }
            Expr::Function(operation @ (TIME_PART | TIME_FLOOR), unit, parts) => {
                self.emit(&parts[0], Kind::Timestamp)?;
                self.push_in_zone(*operation, *unit as u32, &parts[0])?;
            }
            Expr::Function(operation @ (FIND_ROW | FETCH), number, parts) => {
                let of_values = self.partners()[*number as usize].column().kind();
                let is_text_key = *operation == FIND_ROW && of_values == Kind::Text;
                self.emit(&parts[0], if is_text_key { Kind::Text } else { Kind::Number })?;
                self.push(*operation, 0, *number as u32, 0);
            }
            Expr::Function(CALL, number, parts) => self.emit_call(*number, parts, own)?,
            Expr::Function(operation @ (LIKE | HAS_PART | MATCH), place, parts) => {
                self.emit_match(*operation, *place as u32, parts)?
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

    /// Takes a unit of the time that was just emitted, by the clock of its own zone.
    fn push_in_zone(&mut self, operation: u32, unit: u32, operand: &Expr) -> Result<()> {
        let zone = self.zone_of(operand)?;
        // A date such as `date '2024-01-31'` is worked out once, and not on each row.
        if let Some(last) = self.programs.instructions.last_mut()
            && (operation, last.operation, last.operand) == (TIME_FLOOR, PUSH_CONSTANT, 0)
        {
            last.bits = time::floor(last.bits, unit);
            return Ok(());
        }
        let zone = self.programs.add_zone(zone);
        self.push(operation, 0, unit, zone);
        Ok(())
    }

    fn emit_choice(&mut self, parts: &[Expr], kind: Kind) -> Result<()> {
        self.emit(&parts[0], kind)?;
        if self.emit_arms(&parts[1..], kind)? {
            return Ok(());
        }
        for pair in parts[1..].chunks(2) {
            self.emit(&pair[0], Kind::Number)?;
            self.emit(&pair[1], kind)?;
            self.push(CHOOSE, 0, 0, 0);
        }
        Ok(())
    }

    fn emit_cast(&mut self, kind: Kind, inner: &Expr) -> Result<()> {
        let start = self.programs.instructions.len();
        // A column is read in its own notation, unless it holds words such as `yes`.
        let is_read_as_text = kind == Kind::Bool || !matches!(inner, Expr::Column(_));
        if kind.is_numeric() && is_read_as_text && self.kind(inner)? == Kind::Text {
            self.emit(inner, Kind::Text)?;
            self.push_blaming(
                if kind == Kind::Bool { READ_BOOL } else { READ_NUMBER },
                start,
                0,
                0,
            )?;
        } else {
            self.emit(inner, if kind.is_time() { Kind::Timestamp } else { kind })?;
        }
        match kind {
            Kind::Bool => (0..2).for_each(|_| self.push(NOT, 0, 0, 0)),
            Kind::Integer => {
                self.push(ROUND, 0, 0, 0);
                self.push_blaming(TO_INTEGER, start, 0, 0)?;
            }
            Kind::Float if self.is_over_groups => self.push(TO_DOUBLE, 0, 0, 0),
            Kind::Date => self.push_in_zone(TIME_FLOOR, DAY, inner)?,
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
            match side {
                // A factor such as π to 20 places would make every row wide, and slow.
                Expr::Wide(digits)
                    if digits.contains('.') && [MULTIPLY, DIVIDE].contains(&operation) =>
                {
                    self.push_constant(Evaluator::number(
                        digits.as_bytes(),
                        &Notation::PLAIN,
                        NO_SLOT,
                    ));
                }
                _ => self.emit(side, kind)?,
            }
            if result == Kind::Date && kind.is_numeric() {
                self.push(FLOOR, 0, 0, 0);
                self.push_with(MULTIPLY, Number::integer(DAY_MICROS));
            }
        }
        self.push(operation, 0, 0, 0);
        match result {
            Kind::Date => self.push_blaming(TO_TIME, start, 0, 0)?,
            Kind::Integer if kinds[0].is_time() => {
                self.push_with(DIVIDE, Number::integer(DAY_MICROS));
                self.push(ROUND, 0, 0, 0);
            }
            _ if kinds[0].is_time() => self.push_with(MULTIPLY, Number { bits: 1, kind: 6 }),
            _ => {}
        }
        Ok(())
    }
}
