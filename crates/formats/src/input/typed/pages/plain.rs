//! Values in Parquet's plain encoding, and the arrays that they become.

use std::sync::Arc;

use arrow_array::builder::make_view;
use arrow_array::{ArrayRef, StringViewArray, make_array};
use arrow_buffer::{ArrowNativeType, Buffer, NullBuffer};
use arrow_data::ArrayData;
use arrow_schema::DataType;
use bytemuck::Pod;

/// The values of an array that is being made.
#[derive(Default)]
pub struct Values<T> {
    pub items: Vec<T>,
    /// The bytes that the views of texts point into.
    pub buffers: Vec<Buffer>,
}

/// What an array has for each value: the bits of a number, or the view of a text.
pub trait Item: ArrowNativeType + Pod {
    /// Moves so many values from the start of a page's body, if it has them and they are sound.
    fn take_plain(body: &mut Buffer, count: usize, out: &mut Values<Self>) -> Option<()> {
        let length = count * size_of::<Self>();
        let numbers = body.get(..length)?.chunks_exact(size_of::<Self>());
        out.items.extend(numbers.map(bytemuck::pod_read_unaligned::<Self>));
        body.advance(length);
        Some(())
    }

    /// # Safety
    /// Each item is zero, or came from [`Self::take_plain`] with these buffers.
    unsafe fn into_array(
        values: Values<Self>,
        nulls: Option<NullBuffer>,
        data_type: &DataType,
    ) -> Option<ArrayRef> {
        let data = ArrayData::builder(data_type.clone())
            .len(values.items.len())
            .add_buffer(Buffer::from_vec(values.items))
            .nulls(nulls);
        data.build().ok().map(make_array)
    }
}

impl Item for u32 {}

impl Item for u64 {}

impl Item for u128 {
    fn take_plain(body: &mut Buffer, count: usize, out: &mut Values<Self>) -> Option<()> {
        let buffer = u32::try_from(out.buffers.len()).ok()?;
        let mut rest = &body[..];
        // An ASCII length cannot continue a character, so one check covers many texts and the lengths between them.
        let mut unchecked = rest;
        let check = |start: &[u8], end: &[u8]| {
            simdutf8::basic::from_utf8(&start[..start.len() - end.len()]).is_ok().then_some(())
        };
        out.items.reserve(count);
        for _ in 0..count {
            let (length, from_text) = rest.split_first_chunk()?;
            if !length.is_ascii() {
                check(unchecked, rest)?;
                unchecked = from_text;
            }
            let length = u32::from_le_bytes(*length) as usize;
            rest = from_text.get(length..)?;
            out.items.push(view_of(from_text, length, buffer, body.len() - from_text.len()));
        }
        check(unchecked, rest)?;
        let length = body.len() - rest.len();
        out.buffers.push(body.slice_with_length(0, length));
        body.advance(length);
        Some(())
    }

    unsafe fn into_array(
        values: Values<Self>,
        nulls: Option<NullBuffer>,
        _: &DataType,
    ) -> Option<ArrayRef> {
        let Values { items, buffers } = values;
        // SAFETY: each view is empty, or is that of a text in one of the buffers that was found to be UTF-8.
        Some(Arc::new(unsafe {
            StringViewArray::new_unchecked(items.into(), buffers.into(), nulls)
        }))
    }
}

/// The view of the first `length` of some bytes, which lie at this offset of a buffer.
#[inline(always)]
fn view_of(bytes: &[u8], length: usize, buffer: u32, offset: usize) -> u128 {
    const INLINE: usize = arrow_data::MAX_INLINE_VIEW_LEN as usize;
    let Some(vector) = bytes.first_chunk() else {
        return make_view(&bytes[..length], buffer, offset as u32);
    };
    // Arrow's own function branches on the length, which follows no pattern.
    let start = u128::from_le_bytes(*vector);
    let inline = start & ((1 << (8 * length.min(INLINE))) - 1);
    let pointing = u128::from(start as u32) | u128::from(buffer) << 32 | (offset as u128) << 64;
    std::hint::select_unpredictable(length <= INLINE, inline, pointing) << 32 | length as u128
}
