//! A result that is worked out already, as Arrow's arrays. The types of its numbers depend on their values.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::TimestampMicrosecondType;
use arrow_array::{ArrayRef, Decimal128Array};
use arrow_schema::DataType;
use column::{Exact, Kind, MOST_DIGITS, Number, Result, Value, Wide, too_many_digits};
use rayon::prelude::*;

use super::arrow::{array_of, data_type};
use super::{Column, Parts, ResultRows};

/// The type of integers past 64 bits.
const WIDE: DataType = DataType::Decimal128(MOST_DIGITS as u8, 0);

/// An integer of at most 38 digits.
fn wide(value: &Value<'_>) -> Option<i128> {
    let Value::Number(Exact::Integer(whole)) = value else { return None };
    i128::try_from(whole).ok().filter(|whole| whole.unsigned_abs() < 10u128.pow(MOST_DIGITS))
}

/// A value as a decimal, if it is one whose digits fit 128 bits.
fn decimal(value: &Value<'_>) -> Option<Wide> {
    match value {
        Value::Number(Exact::Decimal(digits, places)) => {
            Some(Wide { digits: digits.try_into().ok()?, places: *places })
        }
        // A short extreme is a ratio, so that it prints as a double does.
        Value::Number(Exact::Ratio(digits, denominator)) => {
            let denominator = u128::try_from(denominator).ok()?;
            let places = denominator.ilog10();
            let digits = digits.try_into().ok()?;
            (10u128.pow(places) == denominator).then_some(Wide { digits, places })
        }
        _ => Some(Wide { digits: wide(value)?, places: 0 }),
    }
}

/// A cell of rows that are read in order, with at most so many places if those are given.
fn next_value(rows: &dyn ResultRows, row: usize, column: usize, places: Option<u32>) -> Value<'_> {
    rows.prefetch(row);
    match (rows.value(row, column), places) {
        (Value::Number(number), Some(places)) => Value::Number(number.round(places as i32)),
        (value, _) => value,
    }
}

/// Its digits with so many places, if they then fit.
fn scaled(value: &Value<'_>, places: u32) -> Option<i128> {
    let scaled = decimal(value)?.scaled(places)?;
    (scaled.unsigned_abs() < 10u128.pow(MOST_DIGITS)).then_some(scaled)
}

/// Whether a value is an integer or a decimal that its nearest double does not stand for.
pub fn is_rounded_by_a_double(value: &Value<'_>) -> bool {
    let Value::Number(number @ (Exact::Integer(digits) | Exact::Decimal(digits, _))) = value else {
        return false;
    };
    if i64::try_from(digits).is_ok_and(|digits| digits.unsigned_abs() < column::SHORT_LIMIT) {
        return false;
    }
    let without_zeros = |text: String| text.replace('.', "").trim_matches(['-', '0']).to_owned();
    without_zeros(digits.to_string()) != without_zeros(number.to_f64().to_string())
}

/// Whether a value is a number that is not written in full.
fn prints_as_a_double(value: &Value<'_>) -> bool {
    matches!(value, Value::Number(Exact::Ratio(..) | Exact::Root(..) | Exact::Double(_)))
}

/// The digits that a decimal type needs to hold some values.
#[derive(Clone, Copy, Default)]
pub struct Digits {
    /// More than any type has, if a value is no decimal.
    whole: u32,
    places: u32,
}

impl Digits {
    /// Those of one value.
    pub fn of(value: &Value<'_>) -> Self {
        match decimal(value) {
            Some(own) => {
                Self { whole: own.count_of_digits().saturating_sub(own.places), places: own.places }
            }
            None if *value == Value::Missing => Self::default(),
            None => Self { whole: MOST_DIGITS + 1, places: 0 },
        }
    }

    /// Those that hold the values of both.
    #[must_use]
    pub fn merge(self, other: Self) -> Self {
        Self { whole: self.whole.max(other.whole), places: self.places.max(other.places) }
    }

    /// Whether a type has so many.
    pub fn fit_a_type(self) -> bool {
        self.whole + self.places <= MOST_DIGITS
    }
}

/// When a column that keeps its digits becomes one of doubles, if no decimal type holds it. Otherwise that is an
/// error.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rounding {
    /// Its values come from doubles, though some may have been read as decimals.
    Always,
    /// They come from decimals, which beside doubles are doubles, as in any SQL.
    BesideDoubles,
    /// They come from a column that no type holds either.
    Never,
}

/// What the numbers of a column are like. What two stretches of rows show merges in any order.
#[derive(Clone, Copy, Default)]
struct Numbers {
    has_any: bool,
    exceeds_int64: bool,
    has_fractions: bool,
    /// The rest is known only for a column that keeps its digits.
    has_doubles: bool,
    is_rounded: bool,
    digits: Digits,
}

impl Numbers {
    fn of_value(value: &Value<'_>, keeps_digits: bool) -> Self {
        let mut own = Self { has_any: *value != Value::Missing, ..Self::default() };
        if !own.has_any {
            return own;
        }
        match wide(value) {
            Some(whole) => own.exceeds_int64 = i64::try_from(whole).is_err(),
            None => own.has_fractions = true,
        }
        if !keeps_digits {
            return own;
        }
        own.is_rounded = is_rounded_by_a_double(value);
        own.has_doubles = prints_as_a_double(value);
        own.digits = Digits::of(value);
        own
    }

    fn of_column(rows: &dyn ResultRows, column: usize, places: Option<u32>) -> Self {
        let keeps_digits = rows.keeps_digits(column);
        let type_depends_on_values = match rows.kind(column) {
            Kind::Integer | Kind::Number => true,
            kind => kind == Kind::Float && keeps_digits,
        };
        let count = if type_depends_on_values { rows.count() } else { 0 };
        let places = if keeps_digits && rows.is_computed(column) { places } else { None };
        let of_row = |row| Self::of_value(&next_value(rows, row, column, places), keeps_digits);
        (0..count).into_par_iter().map(of_row).reduce(Self::default, Self::merge)
    }

    fn merge(self, other: Self) -> Self {
        Self {
            has_any: self.has_any || other.has_any,
            exceeds_int64: self.exceeds_int64 || other.exceeds_int64,
            has_fractions: self.has_fractions || other.has_fractions,
            has_doubles: self.has_doubles || other.has_doubles,
            is_rounded: self.is_rounded || other.is_rounded,
            digits: self.digits.merge(other.digits),
        }
    }

    /// The narrowest of int64, decimal128 and float64, for a column of numbers.
    fn type_for(self, column: &Declared) -> Result<(Kind, DataType)> {
        let kind = column.kind;
        if !self.has_any {
            return Ok((kind, data_type(kind)));
        }
        if kind != Kind::Float && !self.has_fractions {
            let whole =
                if self.exceeds_int64 { (kind, WIDE) } else { (Kind::Integer, DataType::Int64) };
            return Ok(whole);
        }
        if self.is_rounded && self.digits.fit_a_type() {
            let places = self.digits.places as i8;
            return Ok((Kind::Float, DataType::Decimal128(MOST_DIGITS as u8, places)));
        }
        let may_round = match column.rounding {
            Rounding::Always => true,
            Rounding::BesideDoubles => self.has_doubles,
            Rounding::Never => false,
        };
        if self.is_rounded && !may_round {
            return Err(too_many_digits());
        }
        Ok((Kind::Float, DataType::Float64))
    }
}

/// What a result says of a column, whatever its values are.
#[derive(Clone)]
struct Declared {
    kind: Kind,
    zoned_type: Option<DataType>,
    rounding: Rounding,
}

impl Declared {
    fn of(rows: &dyn ResultRows, column: usize) -> Self {
        let kind = rows.kind(column);
        let zoned_type = match (kind, rows.zone(column)) {
            (Kind::Utc, Some(zone)) => Some(zone.data_type()),
            _ => None,
        };
        Self { kind, zoned_type, rounding: rows.rounding(column) }
    }
}

/// The types that hold a whole result, whose computed numbers are rounded to `places` if those are given.
pub(super) fn types_of(parts: &dyn Parts, places: Option<u32>) -> Result<Vec<(Kind, DataType)>> {
    let count = parts.column_names().all().len();
    let mut numbers = vec![Numbers::default(); count];
    let mut declared = Vec::new();
    parts.each(false, &mut |rows| {
        declared = Vec::from_iter((0..count).map(|column| Declared::of(rows, column)));
        for (column, numbers) in numbers.iter_mut().enumerate() {
            *numbers = numbers.merge(Numbers::of_column(rows, column, places));
        }
        Ok(())
    })?;
    let type_of = |(column, numbers): (Declared, Numbers)| match column.zoned_type {
        Some(zoned) => Ok((Kind::Utc, zoned)),
        None => numbers.type_for(&column),
    };
    declared.into_iter().zip(numbers).map(type_of).collect()
}

/// Some rows of one column of a result, with non-integers rounded to `places` if given.
pub(super) fn array_from(
    rows: &dyn ResultRows,
    range: Range<usize>,
    column: usize,
    kind: Kind,
    data_type: &DataType,
    places: Option<u32>,
) -> ArrayRef {
    let values = range.map(|row| next_value(rows, row, column, places));
    if let DataType::Decimal128(_, places) = *data_type {
        let digits = values.map(|value| scaled(&value, places as u32));
        return Arc::new(Decimal128Array::from_iter(digits).with_data_type(data_type.clone()));
    }
    let mut built = Column::new(kind);
    for value in values {
        match value {
            Value::Text(text) if text.is_empty() => built.push_empty_text(),
            Value::Text(text) => built.push_text(text.as_bytes()),
            Value::Missing if kind == Kind::Text => built.push_text(b""),
            Value::Missing => built.push_values(&[Number::MISSING]),
            Value::Bool(holds) => built.push_values(&[Number::truth(holds)]),
            Value::Time(time, _) => built.push_values(&[Number::integer(time)]),
            _ if kind == Kind::Integer => {
                built.push_values(&[Number::integer(wide(&value).unwrap_or(0) as i64)])
            }
            Value::Number(number) => {
                built.push_values(&[Number::integer(number.to_f64().to_bits() as i64)]);
            }
        }
    }
    let array = array_of(built);
    match array.as_primitive_opt::<TimestampMicrosecondType>() {
        Some(times) => Arc::new(times.clone().with_data_type(data_type.clone())),
        None => array,
    }
}
