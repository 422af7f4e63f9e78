//! Joins, gathers and converts whole arrays, on the threads of the current pool.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::ByteViewType;
use arrow_array::{
    Array, ArrayRef, GenericByteViewArray, StringViewArray, UInt32Array, make_array,
    new_empty_array, new_null_array,
};
use arrow_buffer::{
    ArrowNativeType, BooleanBuffer, Buffer, NullBuffer, NullBufferBuilder, ScalarBuffer,
};
use arrow_schema::DataType;
use column::Result;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::{NO_ROW, of_arrow};
use crate::parallel::try_chain;

/// How many values a thread takes at a time.
const SHARE: usize = 1 << 14;
/// A view holds a text of up to so many bytes itself.
const INLINE: usize = 12;

/// The values of all parts, in this type.
pub fn concatenate(parts: &[ArrayRef], data_type: &DataType) -> Result<ArrayRef> {
    concatenate_with(parts, data_type, &|part| arrow_cast::cast(part, data_type).map_err(of_arrow))
}

/// Gives a part another type, and keeps its missing values.
type Cast<'a> = &'a (dyn Fn(&ArrayRef) -> Result<ArrayRef> + Sync);

/// The same, where `cast` gives each part that type.
pub fn concatenate_with(
    parts: &[ArrayRef],
    data_type: &DataType,
    cast: Cast<'_>,
) -> Result<ArrayRef> {
    let values = match data_type.primitive_width() {
        _ if parts.is_empty() => return Ok(new_empty_array(data_type)),
        _ if *data_type == DataType::Utf8View => return concatenate_texts(parts, cast),
        Some(4) => concatenate_values::<u32>(parts, cast)?,
        Some(8) => concatenate_values::<u64>(parts, cast)?,
        Some(16) if data_type.is_numeric() => concatenate_values::<i128>(parts, cast)?,
        _ => {
            let parts: Vec<ArrayRef> = parts.par_iter().map(cast).collect::<Result<_>>()?;
            let parts = Vec::from_iter(parts.iter().map(AsRef::as_ref));
            return arrow_select::concat::concat(&parts).map_err(of_arrow);
        }
    };
    let all = new_empty_array(data_type).to_data().into_builder();
    let all = all
        .len(lengths_of(parts).iter().sum())
        .buffers(vec![values])
        .nulls(concatenate_nulls(parts));
    Ok(make_array(all.build().map_err(of_arrow)?))
}

fn lengths_of(parts: &[ArrayRef]) -> Vec<usize> {
    parts.iter().map(|part| part.len()).collect()
}

fn concatenate_nulls(parts: &[ArrayRef]) -> Option<NullBuffer> {
    let mut all = NullBufferBuilder::new(lengths_of(parts).iter().sum());
    for part in parts {
        match part.logical_nulls() {
            Some(nulls) => all.append_buffer(&nulls),
            None => all.append_n_non_nulls(part.len()),
        }
    }
    all.finish()
}

fn concatenate_values<T: ArrowNativeType>(parts: &[ArrayRef], cast: Cast<'_>) -> Result<Buffer> {
    let values_of = |at: usize| {
        let data = cast(&parts[at])?.to_data();
        let values = ScalarBuffer::<T>::new(data.buffers()[0].clone(), data.offset(), data.len());
        Ok((0..values.len()).map(move |row| values[row]))
    };
    try_chain(&lengths_of(parts), values_of).map(Buffer::from_vec)
}

/// A part becomes views only while it is copied, so that those stay in the cache.
fn concatenate_texts(parts: &[ArrayRef], cast: Cast<'_>) -> Result<ArrayRef> {
    let buffers = Mutex::new(Vec::new());
    let views_of = |at: usize| {
        let part = cast(&parts[at])?;
        let texts = part.as_string_view();
        let views = texts.views().clone();
        let is_long = |view: u128| view as u32 as usize > INLINE;
        let mut first_buffer = 0;
        if views.iter().any(|&view| is_long(view)) {
            let mut buffers = buffers.lock();
            first_buffer = buffers.len() as u128;
            buffers.extend_from_slice(texts.data_buffers());
        }
        // The third word of a long text's view is the number of its buffer.
        let moved =
            move |view: u128| if is_long(view) { view + (first_buffer << 64) } else { view };
        Ok::<_, column::Error>((0..views.len()).map(move |row| moved(views[row])))
    };
    let views = try_chain(&lengths_of(parts), views_of)?;
    // SAFETY: each view is one of a part's, and names the same buffer.
    let texts = unsafe {
        StringViewArray::new_unchecked(
            views.into(),
            buffers.into_inner().into(),
            concatenate_nulls(parts),
        )
    };
    Ok(Arc::new(texts))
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

pub fn gather<T: ArrowNativeType>(values: &[T], rows: &[u32]) -> Vec<T> {
    let value = |&row: &u32| values.get(row as usize).copied().unwrap_or_default();
    rows.par_iter().with_min_len(SHARE).map(value).collect()
}

pub fn take_views<T: ByteViewType>(
    array: &GenericByteViewArray<T>,
    rows: &[u32],
    nulls: Option<NullBuffer>,
) -> GenericByteViewArray<T> {
    let views = gather(array.views(), rows).into();
    // SAFETY: each view is one of these buffers' own, or is empty.
    unsafe { GenericByteViewArray::new_unchecked(views, array.data_buffers().clone(), nulls) }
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
        return Ok(Arc::new(take_views(texts, rows, nulls_of(array.nulls()))));
    }
    let data = array.to_data();
    let values = match array.data_type().primitive_width() {
        Some(4) => Buffer::from_vec(gather(&data.buffer::<u32>(0)[..array.len()], rows)),
        Some(8) => Buffer::from_vec(gather(&data.buffer::<u64>(0)[..array.len()], rows)),
        Some(16) if array.data_type().is_numeric() => {
            Buffer::from_vec(gather(&data.buffer::<i128>(0)[..array.len()], rows))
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
