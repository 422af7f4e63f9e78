//! From Arrow's arrays to columns, on the threads of the current pool.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Decimal128Type;
use arrow_array::{Array, ArrayRef, StringViewArray};
use arrow_buffer::BooleanBuffer;
use arrow_schema::{DataType, Field};
use gpu::{Buffer, Feed, Pointer};
use rayon::prelude::*;

use crate::download::Copying;
use crate::layout::StoredText;
use crate::{Column, Entries, Gpu, MOST_ROWS, Meaning, Memory, Result, Words, decline};

/// How many texts a thread sends at a time.
const SENT_TEXTS: usize = 1 << 15;

fn send_bits(gpu: &Gpu, bits: &BooleanBuffer) -> gpu::Result<Memory> {
    let words = Vec::from_iter(bits.bit_chunks().iter_padded());
    Ok(gpu.send(&words)?.into())
}

fn send_texts(gpu: &Gpu, texts: &StringViewArray) -> gpu::Result<Entries> {
    let firsts = Vec::from_iter((0..texts.len()).step_by(SENT_TEXTS));
    let share_from = |first: usize| texts.slice(first, SENT_TEXTS.min(texts.len() - first));
    let size_from = |&first: &usize| share_from(first).iter().flatten().map(str::len).sum();
    let mut starts: Vec<usize> = firsts.par_iter().map(size_from).collect();
    let total = starts.iter_mut().fold(0, |start, size| start + std::mem::replace(size, start));

    let bytes: Buffer<u8> = gpu.buffer(total + Feed::PADDING)?;
    let stored: Buffer<StoredText> = gpu.buffer(texts.len())?;
    firsts.par_iter().zip(starts).try_for_each(|(&first, start)| {
        let mut own_bytes = Vec::new();
        let mut own_stored = Vec::new();
        for text in share_from(first).iter().map(Option::unwrap_or_default) {
            let address = bytes.pointer_at(start + own_bytes.len()).address();
            own_stored.push(StoredText { address, length: text.len() as u64 });
            own_bytes.extend_from_slice(text.as_bytes());
        }
        gpu.staging_pool().write(&bytes, start, &own_bytes)?;
        gpu.staging_pool().write(&stored, first, &own_stored)
    })?;
    Ok(Entries::new(gpu, texts.len(), Words::signed(stored)).with_texts(vec![bytes.into()], total))
}

/// Its values, if they are of a type that a word or a text holds.
fn send_values(gpu: &Gpu, array: &dyn Array) -> gpu::Result<Option<Entries>> {
    let data_type = array.data_type();
    let words = match (data_type, data_type.primitive_width()) {
        (DataType::Utf8View, _) => return send_texts(gpu, array.as_string_view()).map(Some),
        (DataType::Boolean, _) => {
            let memory = send_bits(gpu, array.as_boolean().values())?;
            Words { memory, width: 0, is_unsigned: true }
        }
        (DataType::Decimal128(..), _) if Meaning::of(data_type) != Meaning::Opaque => {
            let digits = array.as_primitive::<Decimal128Type>().values();
            let narrow = |&digits: &i128| i64::try_from(digits).ok();
            let Some(digits) = digits.par_iter().map(narrow).collect::<Option<Vec<i64>>>() else {
                return Ok(None);
            };
            Words::signed(gpu.send(&digits)?)
        }
        (_, Some(width @ ..=8)) => {
            let data = array.to_data();
            let bytes = &data.buffers()[0][data.offset() * width..][..data.len() * width];
            let is_unsigned = data_type.is_unsigned_integer();
            Words { memory: gpu.send(bytes)?.into(), width: width as u32, is_unsigned }
        }
        _ => return Ok(None),
    };
    Ok(Some(Entries::new(gpu, array.len(), words)))
}

impl Column {
    /// The column of an array whose texts, if any, are views. Values that no kernel could read stay on the
    /// host, and only the numbers of their rows are on the GPU.
    pub fn upload(gpu: &Gpu, field: &Field, array: &ArrayRef) -> Result<Self> {
        if array.len() > MOST_ROWS {
            return decline("so many rows");
        }
        let is_plain = field.extension_type_name().is_none();
        let sent = if is_plain { send_values(gpu, array)? } else { None };
        let Some(entries) = sent else { return Self::on_host(gpu, array) };
        let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
        let validity = nulls.map(|nulls| send_bits(gpu, nulls.inner())).transpose()?;
        Ok(entries.with_validity(validity).into_column(array.data_type().clone()))
    }

    /// A copy of so many numbers that lie side by side on the GPU. A truth value takes a byte there. The copy is
    /// done when this returns, so their owner may change them.
    ///
    /// # Safety
    /// They are there, and aligned.
    pub unsafe fn copy_of(
        gpu: &Gpu,
        address: u64,
        count: usize,
        data_type: DataType,
    ) -> Result<Self> {
        if count > MOST_ROWS {
            return decline("so many rows");
        }
        let width = data_type.primitive_width().unwrap_or(0) as u32;
        let mut memory = Memory::keeping(Arc::new(()));
        memory.pointer = Pointer::at(address);
        let is_unsigned = !data_type.is_signed_integer();
        let words = Words { memory, width: width.max(1), is_unsigned };
        let theirs = Entries::new(gpu, count, words).into_column(data_type.clone());
        let own = theirs.copied(Copying { width, ..Copying::default() }, data_type)?;
        gpu.device().synchronize()?;
        Ok(own)
    }

    pub(crate) fn on_host(gpu: &Gpu, array: &ArrayRef) -> Result<Self> {
        let mut entries = Entries::new(gpu, array.len(), Words::signed(gpu.buffer::<u8>(0)?));
        entries.on_host = Some(array.clone());
        Ok(entries.into_column(array.data_type().clone()))
    }
}
