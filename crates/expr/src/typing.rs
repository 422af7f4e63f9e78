//! The types of expressions. A column has none of its own where its use says what it must be:
//! `x > 5` needs a number, `x = 'a'` text and `year(x)` a time. Elsewhere its cells decide.

use column::time::Zone;
use column::{Error, Kind, Result, time};

use super::{Compiler, Expr, Input, is_aggregate, unknown_function};
use crate::layout::*;
use crate::natives::{NATIVES, Native, TRY};

/// The types that a function takes, other than a choice.
pub(super) fn operand_kinds(operation: u32) -> &'static [Kind] {
    match operation {
        ABS | FLOOR | ROUND | TO_TIME => &[Kind::Number],
        TIME_PART | TIME_FLOOR => &[Kind::Timestamp],
        SUBSTRING => &[Kind::Text, Kind::Number, Kind::Number],
        _ => &[Kind::Text; 3],
    }
}

/// The type that a function gives, other than a choice, from that of its first operand.
fn result_kind(operation: u32, setting: i32, first: Kind) -> Kind {
    match operation {
        ROUND if setting <= 0 => Kind::Integer,
        ABS | ROUND => first,
        FLOOR | TIME_PART | LENGTH => Kind::Integer,
        TIME_FLOOR if setting as u32 <= DAY => Kind::Date,
        TIME_FLOOR | TO_TIME | READ_TIME => first.max(Kind::Timestamp),
        LIKE | HAS_PART | MATCH => Kind::Bool,
        _ => Kind::Text,
    }
}

/// The type of arithmetic. A date and days give a date, two dates days, and two timestamps seconds.
pub(super) fn arithmetic_kind(operation: u32, left: Kind, right: Kind) -> Result<Kind> {
    Ok(match (operation, left, right) {
        (SUBTRACT, Kind::Date, Kind::Date) => Kind::Integer,
        (SUBTRACT, _, _) if left.is_time() && right.is_time() => Kind::Float,
        (ADD | SUBTRACT, Kind::Date, days) | (ADD, days, Kind::Date) if days.is_numeric() => {
            Kind::Date
        }
        _ if left.is_time() || right.is_time() => {
            return Err(Error::Usage(
                "times can only be subtracted, and dates moved by days".into(),
            ));
        }
        (DIVIDE, ..) => Kind::Float,
        _ => left.max(right).max(Kind::Integer),
    })
}

impl Compiler<'_> {
    /// An expression's own type. `null` has none.
    pub(super) fn kind_of(&self, expr: &Expr) -> Result<Option<Kind>> {
        Ok(Some(match expr {
            Expr::Column(name) => self.column_kind(self.source.find(name)?)?,
            Expr::Number(number) if !number.is_present() => return Ok(None),
            Expr::Number(number) if number.kind == 0 => Kind::Integer,
            Expr::Number(_) => Kind::Float,
            Expr::Wide(digits) if digits.contains('.') => Kind::Float,
            Expr::Wide(_) => Kind::Number,
            Expr::Text(_) => Kind::Text,
            Expr::Input(input) => input.kind,
            Expr::Unary(NEGATE, inner) => self.numeric_kind(inner)?,
            Expr::Truth(_) | Expr::Unary(..) | Expr::Binary(TEST | AND | OR, ..) => Kind::Bool,
            Expr::Binary(operation, _, left, right) => {
                arithmetic_kind(*operation, self.operand_kind(left)?, self.operand_kind(right)?)?
            }
            Expr::Function(COALESCE, _, parts) => return self.common_kind(parts.iter()),
            Expr::Function(CHOOSE, _, parts) => return self.common_kind(parts.iter().step_by(2)),
            Expr::Function(operation @ (ABS | ROUND | TIME_FLOOR | TO_TIME), setting, parts) => {
                result_kind(*operation, *setting, self.operand_kind(&parts[0])?)
            }
            Expr::Function(CALL, TRY, parts) => return self.kind_of(&parts[0]),
            Expr::Function(CALL, number, parts) if NATIVES[*number as usize].name == "//" => {
                self.numeric_kind(&parts[0])?.max(self.numeric_kind(&parts[1])?)
            }
            Expr::Function(CALL, number, parts) => NATIVES[self.form_of(*number, parts)?].kind(),
            Expr::Function(MEMBER, ..) => {
                self.member_kind(expr, self.whole_kinds || self.is_over_groups)?
            }
            Expr::Function(FIND_ROW, ..) => Kind::Integer,
            Expr::Function(FETCH, number, _) => self.partners()[*number as usize].column().kind(),
            Expr::Function(READ_TIME, _, parts) if names_offset(&parts[1]) => Kind::Utc,
            Expr::Function(operation, setting, _) => result_kind(*operation, *setting, Kind::Text),
            Expr::Cast(Kind::Timestamp, inner) => self.operand_kind(inner)?.max(Kind::Timestamp),
            Expr::Cast(kind, _) => *kind,
            Expr::Everything => {
                return Err(Error::Usage("* stands for all columns only in --select".into()));
            }
            Expr::Call(name, _) if is_aggregate(name) => {
                return Err(Error::Usage(format!(
                    "{name}() cannot be used on single rows: it is an aggregate, which goes only in \
                     AGGREGATES, --having or --sort, and does not nest"
                )));
            }
            Expr::Call(name, _) => return Err(unknown_function(name)),
        }))
    }

    /// The number of the form of a native that takes these operands.
    pub(super) fn form_of(&self, number: i32, operands: &[Expr]) -> Result<usize> {
        let number = number as usize;
        match NATIVES[number].operands[0].is_time() {
            true => Ok(Native::form_for(number, self.time_kind(&operands[0])?)),
            false => Ok(number),
        }
    }

    /// Its type where a time may be needed, which tells whether that has a zone.
    fn time_kind(&self, expr: &Expr) -> Result<Kind> {
        match self.cell_of(expr)? {
            Some(column) if self.source.leaning(column).is_time() => self.column_kind(column),
            _ => self.operand_kind(expr),
        }
    }

    pub(super) fn column_kind(&self, column: usize) -> Result<Kind> {
        match self.source.slot(column).column {
            INDEX_COLUMN => Ok(Kind::Integer),
            _ if self.whole_kinds => self.source.whole_kind(column),
            _ if self.source.starts_with_codes(column).is_some() => Ok(Kind::Text),
            _ => match self.source.leaning(column) {
                Kind::Timestamp => Ok(self.source.timing(column)?.kind),
                kind => Ok(kind),
            },
        }
    }

    /// The zone of the column that a timestamp comes from, unless that is UTC. Of alternatives, the
    /// first that has one gives it.
    pub fn zone_of(&self, expr: &Expr) -> Result<Option<Zone>> {
        let first_among = |parts: &[Expr], step: usize| {
            parts.iter().step_by(step).find_map(|part| self.zone_of(part).transpose()).transpose()
        };
        match expr {
            Expr::Column(name) => self.source.zone(self.source.find(name)?),
            Expr::Cast(Kind::Timestamp, inner) | Expr::Input(Input { origin: Some(inner), .. }) => {
                self.zone_of(inner)
            }
            Expr::Function(TIME_FLOOR, unit, parts) if *unit as u32 > DAY => first_among(parts, 1),
            Expr::Function(CALL, number, parts)
                if *number == Native::number_of("in_zone") as i32 =>
            {
                Ok(if let Expr::Text(name) = &parts[1] { Zone::named(name) } else { None })
            }
            Expr::Function(CALL, _, parts) if self.kind(expr)? == Kind::Utc => {
                self.zone_of(&parts[0])
            }
            Expr::Function(COALESCE | TO_TIME, _, parts) => first_among(parts, 1),
            Expr::Function(CHOOSE, _, parts) => first_among(parts, 2),
            _ => Ok(None),
        }
    }

    /// The zone in which a value is stored, so that later steps go by the same clock. One that is not known gives
    /// way to UTC.
    pub fn stored_zone(&self, expr: &Expr) -> Option<Zone> {
        match self.kind(expr) {
            Ok(Kind::Utc) => self.zone_of(expr).unwrap_or(None),
            _ => None,
        }
    }

    /// If an expression is a key whose column of text has mostly times, that column.
    pub(super) fn key_of_times(&self, expr: &Expr) -> Result<Option<usize>> {
        let Expr::Input(Input { kind: Kind::Text, origin: Some(origin), .. }) = expr else {
            return Ok(None);
        };
        Ok(self.cell_of(origin)?.filter(|&column| self.source.leaning(column).is_time()))
    }

    /// Its type where a number is needed.
    pub(super) fn numeric_kind(&self, expr: &Expr) -> Result<Kind> {
        let kind = self.kind_of(expr)?.unwrap_or(Kind::Integer);
        Ok(if kind.is_numeric() { kind.max(Kind::Integer) } else { Kind::Number })
    }

    /// Its type where a number or a time is needed.
    pub(super) fn operand_kind(&self, expr: &Expr) -> Result<Kind> {
        let kind = match expr {
            Expr::Column(name) => {
                Some(self.source.leaning(self.source.find(name)?)).filter(|kind| kind.is_time())
            }
            Expr::Text(text) => literal_time(text, time::ISO).map(|(_, kind)| kind),
            _ => self.key_of_times(expr)?.map(|column| self.source.leaning(column)),
        };
        let kind = kind
            .map_or_else(|| self.kind_of(expr), |kind| Ok(Some(kind)))?
            .unwrap_or(Kind::Integer);
        Ok(if kind == Kind::Text { Kind::Number } else { kind.max(Kind::Integer) })
    }

    /// The type that alternatives share. Columns follow the others, and texts may be times.
    pub(super) fn common_kind<'a>(
        &self,
        parts: impl Iterator<Item = &'a Expr>,
    ) -> Result<Option<Kind>> {
        let mut columns = Vec::new();
        let mut others = Vec::new();
        let mut texts = Vec::new();
        // A key is text, but beside a date it must keep the clock that its column has.
        let mut times_of_keys = Vec::new();
        for part in parts {
            match part {
                Expr::Column(_) => columns.extend(self.kind_of(part)?),
                Expr::Input(input) if input.is_text_key() => {
                    columns.push(Kind::Text);
                    if let Some(column) = self.key_of_times(part)? {
                        times_of_keys.push(self.source.leaning(column));
                    }
                }
                Expr::Text(text) => {
                    texts.push(literal_time(text, time::ISO).map_or(Kind::Text, |(_, kind)| kind))
                }
                _ => others.extend(self.kind_of(part)?),
            }
        }
        let has_time = columns.iter().chain(&others).any(|kind| kind.is_time());
        others.extend(texts.into_iter().map(|kind| if has_time { kind } else { Kind::Text }));
        let join = |kinds: Vec<Kind>| {
            kinds.into_iter().reduce(|all, kind| all.join(kind).unwrap_or(Kind::Text))
        };
        let Some(kind) = join(others) else { return Ok(join(columns)) };
        let follow = |all: Kind, column: Kind| {
            all.join(column).unwrap_or(if all.is_numeric() { all.max(Kind::Number) } else { all })
        };
        Ok(Some(columns.into_iter().chain(times_of_keys).fold(kind, follow)))
    }
}

/// Whether a format of times has an offset from UTC.
fn names_offset(format: &Expr) -> bool {
    matches!(format, Expr::Text(format) if format.replace("%%", "").contains("%z"))
}

/// The time that a text in an expression names, and its type.
pub(super) fn literal_time(text: &str, pattern: &[u8]) -> Option<(i64, Kind)> {
    let (time, form) = time::read_by_pattern(text.as_bytes(), time::ISO)
        .or(time::read(text.as_bytes(), pattern))?;
    Some((time, if form == FORM_DAY { Kind::Date } else { Kind::Timestamp }))
}
