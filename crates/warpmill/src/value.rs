//! One cell of a result.

use std::borrow::Cow;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Date64Type, Float64Type, Int64Type};
use arrow_schema::{DataType, Field, TimeUnit};
use column::array_access::{ByteValues, Encoded};
use column::cell_text::CellText;
use column::layout::DAY_MICROS;

/// One cell of a result.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// No value.
    Missing,
    /// Text, which may be empty. A value that no other variant holds is given as the text that CSV
    /// has for it: a list, a struct, binary, a time of day, a duration, or a timestamp that is not a
    /// whole number of microseconds.
    Text(Cow<'a, str>),
    /// True or false.
    Bool(bool),
    /// An integer, such as a count, or a sum or extreme of a column of integers.
    Integer(i128),
    /// The double nearest to any other number, or to an integer that does not fit 128 bits.
    Float(f64),
    /// Days from 1 January 1970.
    Date(i32),
    /// Microseconds from the start of that day: in UTC if the input had offsets, and else in no zone.
    Timestamp(i64),
}

/// A timestamp in microseconds, if it is a whole number of them that fits.
fn micros(count: i64, unit: TimeUnit) -> Option<i64> {
    match unit {
        TimeUnit::Second => count.checked_mul(1_000_000),
        TimeUnit::Millisecond => count.checked_mul(1000),
        TimeUnit::Microsecond => Some(count),
        TimeUnit::Nanosecond => (count % 1000 == 0).then_some(count / 1000),
    }
}

impl<'a> Value<'a> {
    /// A cell of an array of any type.
    pub(crate) fn of_cell(field: &Field, array: &'a dyn Array, row: usize) -> Self {
        if array.is_null(row) {
            return Self::Missing;
        }
        if let Some(encoded) = Encoded::of(array) {
            return Self::of_cell(field, encoded.values, (encoded.index)(row));
        }
        // An extension may give its integers another meaning, as a period does.
        if field.extension_type_name().is_none()
            && let Some(value) = Self::as_stored(array, row)
        {
            return value;
        }
        Self::by_text(field, array, row)
    }

    /// The value of a row that is not null, for the types that a variant holds as they are.
    fn as_stored(array: &'a dyn Array, row: usize) -> Option<Self> {
        Some(match *array.data_type() {
            DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => {
                Self::Text(String::from_utf8_lossy(ByteValues::of(array)?.get(row)))
            }
            DataType::Boolean => Self::Bool(array.as_boolean().value(row)),
            DataType::Int64 => Self::Integer(array.as_primitive::<Int64Type>().value(row).into()),
            DataType::Float64 => Self::Float(array.as_primitive::<Float64Type>().value(row)),
            DataType::Date32 => Self::Date(array.as_primitive::<Date32Type>().value(row)),
            DataType::Date64 => {
                let millis = array.as_primitive::<Date64Type>().value(row);
                Self::Date(millis.div_euclid(DAY_MICROS / 1000).try_into().ok()?)
            }
            DataType::Timestamp(unit, _) => {
                Self::Timestamp(micros(array.to_data().buffer::<i64>(0)[row], unit)?)
            }
            _ => return None,
        })
    }

    /// Other numbers are read from their text, so a float32 is the decimal that it prints as.
    fn by_text(field: &Field, array: &dyn Array, row: usize) -> Self {
        let cells = CellText::of_checked(array, Some(field));
        if cells.is_null(row) {
            return Self::Missing;
        }
        let mut text = Vec::new();
        cells.write_bytes(row, &mut text);
        let text = String::from_utf8_lossy(&text).into_owned();
        if array.data_type().is_numeric() {
            if let Ok(integer) = text.parse() {
                return Self::Integer(integer);
            }
            if let Ok(float) = text.parse() {
                return Self::Float(float);
            }
        }
        Self::Text(text.into())
    }
}
