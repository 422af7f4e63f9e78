//! Our columns and results as Arrow's arrays.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::TimestampMicrosecondType;
use arrow_array::*;
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::{DataType, TimeUnit};
use column::{Exact, Kind, MOST_DIGITS, Number, Result, Value, Wide};
use expr::layout::{DAY_MICROS, KIND_MISSING};
use rayon::prelude::*;

use super::{Column, Parts, ResultRows};

/// The type of integers past 64 bits.
const WIDE: DataType = DataType::Decimal128(38, 0);

/// The type that stores values of a kind.
pub fn data_type(kind: Kind) -> DataType {
    match kind {
        Kind::Text => DataType::Utf8,
        Kind::Bool => DataType::Boolean,
        Kind::Integer => DataType::Int64,
        Kind::Number | Kind::Float => DataType::Float64,
        Kind::Date => DataType::Date32,
        Kind::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
        Kind::Utc => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
    }
}

/// Most columns have no nulls, which vectors find out much faster than the bits could be packed.
fn nulls(present: impl Iterator<Item = bool> + Clone) -> Option<NullBuffer> {
    present.clone().fold(false, |any, present| any | !present).then(|| present.collect())
}

pub(super) fn array_of(column: Column) -> ArrayRef {
    let Column { kind, offsets, bytes, mut bits, kinds, empty_texts, .. } = column;
    if kind == Kind::Text {
        let has_text = offsets.iter().zip(&offsets[1..]).map(|(start, end)| start != end);
        let nulls = if empty_texts.is_empty() {
            nulls(has_text)
        } else {
            let mut present = Vec::from_iter(has_text);
            for row in empty_texts {
                present[row as usize] = true;
            }
            nulls(present.iter().copied())
        };
        let offsets = OffsetBuffer::new(Buffer::from_vec(offsets).into());
        return Arc::new(StringArray::new(offsets, bytes.into(), nulls));
    }
    let nulls = nulls(kinds.iter().map(|&kind| u32::from(kind) != KIND_MISSING));
    // What lies under a null reaches the file, so it must not depend on the device.
    for (bits, &kind) in bits.iter_mut().zip(&kinds).take_while(|_| nulls.is_some()) {
        *bits = if u32::from(kind) == KIND_MISSING { 0 } else { *bits };
    }
    match kind {
        Kind::Bool => Arc::new(BooleanArray::new(
            BooleanBuffer::collect_bool(bits.len(), |row| bits[row] != 0),
            nulls,
        )),
        Kind::Integer => Arc::new(Int64Array::new(bits.into(), nulls)),
        Kind::Date => Arc::new(Date32Array::new(
            bits.iter().map(|time| time.div_euclid(DAY_MICROS) as i32).collect(),
            nulls,
        )),
        _ if kind.is_time() => Arc::new(
            TimestampMicrosecondArray::new(bits.into(), nulls).with_data_type(data_type(kind)),
        ),
        _ => Arc::new(Float64Array::new(ScalarBuffer::from(Buffer::from_vec(bits)), nulls)),
    }
}

fn wide(value: &Value<'_>) -> Option<i128> {
    let Value::Number(Exact::Integer(whole)) = value else { return None };
    i128::try_from(whole).ok().filter(|whole| whole.unsigned_abs() < 10u128.pow(38))
}

/// A decimal's digits and places, if it has at most 38.
fn decimal(value: &Value<'_>) -> Option<(i128, u32)> {
    match value {
        Value::Number(Exact::Decimal(digits, places)) => Some((digits.try_into().ok()?, *places)),
        _ => Some((wide(value)?, 0)),
    }
}

/// Its digits with so many places, if they then fit.
fn scaled(value: &Value<'_>, places: u32) -> Option<i128> {
    let (digits, own) = decimal(value)?;
    let scaled = Wide { digits, places: own }.scaled(places)?;
    (scaled.unsigned_abs() < 10u128.pow(MOST_DIGITS)).then_some(scaled)
}

/// Whether a value is a decimal that its nearest double does not stand for.
fn is_rounded_by_a_double(value: &Value<'_>) -> bool {
    let Value::Number(number) = value else { return false };
    let without_zeros = |text: String| text.replace('.', "").trim_matches(['-', '0']).to_owned();
    decimal(value).is_some_and(|(digits, _)| {
        digits.unsigned_abs() >= column::SHORT_LIMIT.into()
            && without_zeros(digits.to_string()) != without_zeros(number.to_f64().to_string())
    })
}

/// What the numbers of a column are like. What two stretches of rows show merges in any order.
#[derive(Clone, Copy, Default)]
struct Numbers {
    has_any: bool,
    exceeds_int64: bool,
    has_fractions: bool,
    /// The rest is known only for a column that keeps its digits.
    has_non_decimals: bool,
    is_rounded: bool,
    whole_digits: u32,
    places: u32,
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
        match keeps_digits.then(|| decimal(value)).flatten() {
            Some((digits, places)) => {
                own.is_rounded = is_rounded_by_a_double(value);
                own.whole_digits = Wide { digits, places }.count_of_digits().saturating_sub(places);
                own.places = places;
            }
            None => own.has_non_decimals = true,
        }
        own
    }

    fn of_column(rows: &dyn ResultRows, column: usize) -> Self {
        let keeps_digits = rows.keeps_digits(column);
        let type_depends_on_values = match rows.kind(column) {
            Kind::Integer | Kind::Number => true,
            kind => kind == Kind::Float && keeps_digits,
        };
        let count = if type_depends_on_values { rows.count() } else { 0 };
        let of_row = |row| Self::of_value(&rows.value(row, column), keeps_digits);
        (0..count).into_par_iter().map(of_row).reduce(Self::default, Self::merge)
    }

    fn merge(self, other: Self) -> Self {
        Self {
            has_any: self.has_any || other.has_any,
            exceeds_int64: self.exceeds_int64 || other.exceeds_int64,
            has_fractions: self.has_fractions || other.has_fractions,
            has_non_decimals: self.has_non_decimals || other.has_non_decimals,
            is_rounded: self.is_rounded || other.is_rounded,
            whole_digits: self.whole_digits.max(other.whole_digits),
            places: self.places.max(other.places),
        }
    }

    /// The narrowest of int64, decimal128 and float64, for a column of numbers.
    fn type_for(self, kind: Kind) -> (Kind, DataType) {
        let is_whole = kind != Kind::Float && !self.has_fractions;
        let fits_decimal = !self.has_non_decimals && self.whole_digits + self.places <= MOST_DIGITS;
        if !self.has_any {
            (kind, data_type(kind))
        } else if is_whole && self.exceeds_int64 {
            (kind, WIDE)
        } else if is_whole {
            (Kind::Integer, DataType::Int64)
        } else if self.is_rounded && fits_decimal {
            (Kind::Float, DataType::Decimal128(MOST_DIGITS as u8, self.places as i8))
        } else {
            (Kind::Float, DataType::Float64)
        }
    }
}

/// The types that hold a whole result.
pub(super) fn types_of(parts: &dyn Parts) -> Result<Vec<(Kind, DataType)>> {
    let count = parts.column_names().all().len();
    let mut numbers = vec![Numbers::default(); count];
    let mut types = vec![(Kind::Text, data_type(Kind::Text)); count];
    parts.each(false, &mut |rows| {
        for (column, numbers) in numbers.iter_mut().enumerate() {
            *numbers = numbers.merge(Numbers::of_column(rows, column));
            types[column] = match (rows.kind(column), rows.zone(column)) {
                (Kind::Utc, Some(zone)) => (Kind::Utc, zone.data_type()),
                (kind, _) => numbers.type_for(kind),
            };
        }
        Ok(())
    })?;
    Ok(types)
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
    let values = range.map(|row| match (rows.value(row, column), places) {
        (Value::Number(number), Some(places)) => Value::Number(number.round(places as i32)),
        (value, _) => value,
    });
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
