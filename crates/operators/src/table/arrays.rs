//! Joins, gathers and converts whole arrays, on the threads of the current pool.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, StringViewArray, UInt32Array, make_array, new_empty_array, new_null_array,
};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer, NullBuffer};
use arrow_schema::DataType;
use column::Result;
use rayon::prelude::*;

use super::{NO_ROW, of_arrow};

/// How many values a thread takes at a time.
const SHARE: usize = 1 << 14;

pub fn concatenate(parts: &[ArrayRef], data_type: &DataType) -> Result<ArrayRef> {
    let cast = |part: &ArrayRef| arrow_cast::cast(part, data_type).map_err(of_arrow);
    let parts: Vec<ArrayRef> = parts.par_iter().map(cast).collect::<Result<_>>()?;
    if parts.is_empty() {
        return Ok(new_empty_array(data_type));
    }
    arrow_select::concat::concat(&Vec::from_iter(parts.iter().map(AsRef::as_ref))).map_err(of_arrow)
}

/// A bit for each of `count` rows.
pub fn bits(count: usize, is_set: impl Fn(usize) -> bool + Sync) -> BooleanBuffer {
    let word = |at: usize| {
        let rows = 64 * at..count.min(64 * at + 64);
        rows.rev().fold(0u64, |word, row| word << 1 | u64::from(is_set(row)))
    };
    let words: Vec<u64> =
        (0..count.div_ceil(64)).into_par_iter().with_min_len(SHARE / 64).map(word).collect();
    BooleanBuffer::new(Buffer::from_vec(words), 0, count)
}

fn gather<T: ArrowNativeType>(values: &[T], rows: &[u32]) -> Buffer {
    let value = |&row: &u32| values.get(row as usize).copied().unwrap_or_default();
    Buffer::from_vec(rows.par_iter().with_min_len(SHARE).map(value).collect())
}

pub fn take(array: &ArrayRef, rows: &[u32]) -> Result<ArrayRef> {
    if array.is_empty() {
        return Ok(new_null_array(array.data_type(), rows.len()));
    }
    let nulls_of = |nulls: Option<&NullBuffer>| {
        let is_valid =
            |row: u32| row != NO_ROW && nulls.is_none_or(|nulls| nulls.is_valid(row as usize));
        let may_have_nulls =
            nulls.is_some() || rows.par_chunks(SHARE).any(|rows| rows.contains(&NO_ROW));
        may_have_nulls.then(|| NullBuffer::new(bits(rows.len(), |at| is_valid(rows[at]))))
    };
    if let Some(texts) = array.as_string_view_opt() {
        let views = gather(texts.views(), rows).into();
        // SAFETY: each view is one of these buffers' own, or is empty.
        let taken = unsafe {
            StringViewArray::new_unchecked(
                views,
                texts.data_buffers().clone(),
                nulls_of(array.nulls()),
            )
        };
        return Ok(Arc::new(taken));
    }
    let data = array.to_data();
    let values = match array.data_type().primitive_width() {
        Some(4) => gather(&data.buffer::<u32>(0)[..array.len()], rows),
        Some(8) => gather(&data.buffer::<u64>(0)[..array.len()], rows),
        Some(16) if array.data_type().is_numeric() => {
            gather(&data.buffer::<i128>(0)[..array.len()], rows)
        }
        _ => {
            let indices = rows.iter().map(|&row| if row == NO_ROW { 0 } else { row });
            let indices = UInt32Array::new(indices.collect(), nulls_of(None));
            return arrow_select::take::take(array, &indices, None).map_err(of_arrow);
        }
    };
    let taken = data
        .into_builder()
        .len(rows.len())
        .offset(0)
        .buffers(vec![values])
        .nulls(nulls_of(array.nulls()));
    Ok(make_array(taken.build().map_err(of_arrow)?))
}

/// About how many bytes an array takes as a column of a table.
pub fn size_of(array: &ArrayRef) -> usize {
    /// A view holds a text of up to so many bytes itself.
    const INLINE: usize = 12;
    const VIEW: usize = 16;
    const SAMPLES: usize = 1000;
    if let Some(texts) = array.as_string_view_opt() {
        // The buffers may be those of a much larger array.
        let sample = texts.views().iter().step_by(texts.len() / SAMPLES + 1);
        let count = sample.len().max(1);
        let lengths = sample.map(|&view| view as u32 as usize).filter(|&length| length > INLINE);
        return texts.len() * (VIEW + lengths.sum::<usize>() / count);
    }
    let own = match array.as_any_dictionary_opt() {
        // Many batches share one dictionary.
        Some(_) => 0,
        None => array.to_data().get_slice_memory_size().unwrap_or(0),
    };
    let gets_views = array.data_type().is_string() || array.as_any_dictionary_opt().is_some();
    own + if gets_views { VIEW * array.len() } else { 0 }
}

/// The same values, without the bytes of other rows that views keep alive.
pub fn compacted(values: ArrayRef) -> ArrayRef {
    match values.data_type() {
        DataType::Utf8View => Arc::new(values.as_string_view().gc()),
        DataType::BinaryView => Arc::new(values.as_binary_view().gc()),
        _ => values,
    }
}
