//! Our columns as Arrow's arrays.

use std::sync::Arc;

use arrow_array::*;
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::{DataType, TimeUnit};
use column::Kind;
use expr::layout::{DAY_MICROS, KIND_MISSING};

use super::Column;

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
