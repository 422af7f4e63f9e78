//! Our columns and results as Arrow's arrays.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::TimestampMicrosecondType;
use arrow_array::*;
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::{DataType, TimeUnit};
use column::{Kind, Number, Value};
use expr::layout::{DAY_MICROS, KIND_MISSING};

use super::result_types::{rounded, scaled, wide};
use super::{Column, ResultRows};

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

/// Some rows of one column of a result, with non-integers rounded to `places` if given.
pub(super) fn array_from(
    rows: &dyn ResultRows,
    range: Range<usize>,
    column: usize,
    kind: Kind,
    data_type: &DataType,
    places: Option<u32>,
) -> ArrayRef {
    let values = range.map(|row| rounded(rows.value(row, column), places));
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
