//! The instructions for comparisons and `is null`.
//!
//! For `x is null` and `x < y` the whole column decides between numbers and text. A job that can
//! run twice guesses numbers unless the first rows hold text, and notes what it sees, so a wrong
//! guess never reaches the answer. Any other job surveys the column first.

use arrow_schema::DataType;
use column::arrays::value_type;
use column::cell_text::time_of_day;
use column::time::Zone;
use column::{Cell, Error, Kind, Number, Result, quoted, read_bool, time};

use super::compiler::misused;
use super::typing::literal_time;
use super::{Compiler, Expr, Input};
use crate::layout::*;

/// The time that a constant names by the clock of a zone, if it is a time without an offset.
fn time_in_zone(constant: &Expr, zone: &Zone) -> Option<Number> {
    let text = match constant {
        Expr::Text(text) => text,
        Expr::Cast(kind, inner) if kind.is_time() => return time_in_zone(inner, zone),
        _ => return None,
    };
    let (clock, form) = time::read_by_pattern(text.as_bytes(), time::ISO)?;
    (form & FORM_ZONED == 0).then(|| Number::integer(zone.time_at(clock)))
}

/// The test that means the same once its sides are swapped.
fn mirrored(test: u32) -> u32 {
    test.reverse_bits() >> 29
}

impl Compiler<'_> {
    /// Whether one side is a key whose texts are times, and the other is a time too.
    fn are_times(&self, left: &Expr, right: &Expr) -> Result<bool> {
        if self.key_of_times(left)?.or(self.key_of_times(right)?).is_none() {
            return Ok(false);
        }
        Ok(self.operand_kind(left)?.is_time() && self.operand_kind(right)?.is_time())
    }

    /// Two keys of text compare as numbers where both are, and else by their bytes.
    fn emit_test_of_keys(&mut self, test: u32, left: u32, right: u32) {
        for key in [left, right] {
            self.push(PUSH_INPUT, key, 0, 0);
            // With no slot to blame, what is no number is missing.
            self.push(READ_NUMBER, NO_SLOT, 0, 0);
        }
        self.push(TEST, 0, 0, test);
        self.push(PUSH_INPUT, left, 0, 0);
        self.push(PUSH_INPUT, right, 0, 0);
        self.push(TEXT_TEST, 0, 0, test);
        self.push(COALESCE, 0, 0, 0);
    }

    /// Whether a column is compared, and found missing, as text.
    fn is_text(&self, column: usize) -> Result<bool> {
        match self.source.given_kind(column) {
            Some(kind) => Ok(!kind.is_numeric()),
            None if self.source.starts_with_text(column) => Ok(true),
            None => Ok(!self.may_guess && self.source.holds_text(column)?),
        }
    }

    /// Whether all of an expression's values are bools, in whatever case a text file spells them.
    pub(super) fn holds_bools(&self, expr: &Expr) -> Result<bool> {
        let value = match expr {
            Expr::Input(Input { kind: Kind::Text, origin: Some(origin), .. }) => origin,
            _ => expr,
        };
        Ok(match self.cell_of(value)? {
            Some(column) => {
                self.source.leaning(column) == Kind::Bool && !self.source.holds_text(column)?
            }
            None => self.kind_of(expr)? == Some(Kind::Bool),
        })
    }

    /// Emits a comparison of bools with a text such as `'True'`, and says whether it is one.
    fn emit_test_of_quoted_bool(&mut self, test: u32, value: &Expr, text: &Expr) -> Result<bool> {
        let Expr::Text(text) = text else { return Ok(false) };
        let Some(holds) = read_bool(text.as_bytes()) else { return Ok(false) };
        if !self.holds_bools(value)? {
            return Ok(false);
        }
        self.emit(value, Kind::Bool)?;
        self.push_constant(Number::truth(holds));
        self.push(TEST, 0, 0, test);
        Ok(true)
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
    pub fn cell_of(&self, expr: &Expr) -> Result<Option<usize>> {
        let Expr::Column(name) = expr else { return Ok(None) };
        Ok(Some(self.source.find(name)?)
            .filter(|&column| self.source.slot(column).column != INDEX_COLUMN))
    }

    pub(super) fn emit_is_missing(&mut self, inner: &Expr) -> Result<()> {
        match self.cell_of(inner)? {
            None => self.emit(inner, self.kind(inner)?)?,
            Some(column)
                if self.source.given_kind(column).is_some_and(|kind| kind != Kind::Text)
                    && self.source.is_typed(column) =>
            {
                self.emit(inner, self.kind(inner)?)?
            }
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

    pub(super) fn emit_test(&mut self, test: u32, left: &Expr, right: &Expr) -> Result<()> {
        let is_time = |column: usize| self.source.leaning(column).is_time();
        let or_text = |mut error| {
            if let Error::Data(error) = &mut error {
                error.cause += ". A text takes single quotes";
            }
            error
        };
        let left_cell = self.cell_of(left)?;
        let right_cell = self.cell_of(right).map_err(or_text)?;
        if self.emit_test_of_quoted_bool(test, left, right)?
            || self.emit_test_of_quoted_bool(mirrored(test), right, left)?
        {
            return Ok(());
        }
        let kind = match (left_cell, right_cell, left, right) {
            (None, Some(_), ..) => return self.emit_test(mirrored(test), right, left),
            (Some(column), None, _, Expr::Text(text)) => {
                return self.emit_text_test(test, column, text);
            }
            (Some(left), Some(right), ..) if is_time(left) && is_time(right) => Kind::Timestamp,
            (Some(_), Some(_), ..) if self.holds_bools(left)? && self.holds_bools(right)? => {
                Kind::Bool
            }
            (Some(left), Some(right), ..) if self.is_text(left)? || self.is_text(right)? => {
                self.source.note_stray(left);
                self.source.note_stray(right);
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
            (None, None, ..) if self.are_times(left, right)? => Kind::Timestamp,
            (None, None, Expr::Input(left), Expr::Input(right))
                if left.is_text_key() && right.is_text_key() =>
            {
                self.emit_test_of_keys(test, left.index, right.index);
                return Ok(());
            }
            // Text beside a time is read as one, and beside a number is refused.
            (None, None, ..) => {
                self.kind_of(left)?.max(self.kind_of(right)?).unwrap_or(Kind::Number)
            }
        };
        let kind = if kind.is_time() { Kind::Timestamp } else { kind };
        for (side, other) in [(left, right), (right, left)] {
            match self.zone_of(other)?.and_then(|zone| time_in_zone(side, &zone)) {
                Some(time) => self.push_constant(time),
                None => self.emit(side, kind)?,
            }
        }
        self.push(if kind == Kind::Text { TEXT_TEST } else { TEST }, 0, 0, test);
        Ok(())
    }

    fn emit_text_test(&mut self, test: u32, column: usize, text: &str) -> Result<()> {
        let ordered = test != EQUAL && test != LESS | GREATER;
        let given = self.source.given_kind(column);
        let guessed = || {
            ordered
                && !self.source.starts_with_text(column)
                && !self.source.starts_empty(column)
                && self.source.starts_with_codes(column).is_none()
        };
        let number = match Cell::parse(text.as_bytes()) {
            Cell::Text => self.source.slot(column).notation.parse(text.as_bytes()),
            plain => plain,
        };
        let name = quoted(self.source.names().all()[column].as_bytes());
        let shown = quoted(text.as_bytes());
        let has_digit = text.bytes().any(|byte| byte.is_ascii_digit());
        if given.map_or_else(guessed, Kind::is_numeric) {
            if let Cell::Number(number) = number
                && number.is_present()
            {
                self.emit_column(column, Kind::Number)?;
                self.push_constant(number);
                self.push(TEST, 0, 0, test);
                return Ok(());
            } else if has_digit {
                self.source.notice(format!(
                    "{shown} is not a number, so the column {name} is compared as text"
                ));
            }
        }
        if self.source.leaning(column).is_time() {
            let timing = self.source.timing(column);
            let pattern = timing.as_ref().map_or(time::ISO, |timing| &timing.pattern);
            // A part of an ISO date, such as '2024-03', orders rightly as text.
            let year = text.split('-').next().unwrap_or_default();
            let is_part = !has_digit
                || year.bytes().all(|byte| byte.is_ascii_digit())
                    && (year.len() == 4 || year == text && year.len() < 4);
            if literal_time(text, pattern).is_some()
                || ordered && !(is_part && timing.is_ok() && pattern == time::ISO)
            {
                self.emit_column(column, Kind::Timestamp)?;
                let literal = Expr::Text(text.into());
                match self.source.zone(column)?.and_then(|zone| time_in_zone(&literal, &zone)) {
                    Some(time) => self.push_constant(time),
                    None => self.emit_literal(text, Kind::Timestamp, pattern)?,
                }
                self.push(TEST, 0, 0, test);
                return Ok(());
            } else if has_digit && !ordered {
                self.source.notice(format!("{shown} is not a time, such as '2024-01-31', so the column {name} is compared as text"));
            }
        }
        let stated = self.source.stated_field(column);
        let as_cell = match stated.as_ref().map(|field| value_type(field.data_type())) {
            Some(DataType::Time32(_) | DataType::Time64(_)) => time_of_day(text),
            Some(DataType::Interval(_)) if ordered => {
                return misused(format!(
                    "the column {name} has intervals, which only `=` and `<>` compare"
                ));
            }
            _ => None,
        };
        let slot = self.programs.slot(column);
        let index = self.programs.text(as_cell.as_deref().unwrap_or(text.as_bytes()));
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
