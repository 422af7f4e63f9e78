//! Columns to and from other libraries' arrays, which have Arrow's layout in device memory.

use std::ops::Range;

use arrow_schema::DataType;
use gpu::Pointer;

use crate::download::{Copying, Plain};
use crate::launch::Entry;
use crate::layout::{ImportArguments, StoredText};
use crate::{Column, Entries, Gpu, MOST_ROWS, Mask, Meaning, Memory, Result, Words, decline};

/// The buffers of an array in device memory, in Arrow's order. The validity comes first, and may be null.
#[derive(Clone, Copy)]
pub struct ForeignArray {
    /// The validity, the values or the offsets, and the bytes of any texts.
    pub buffers: [Pointer<u8>; 3],
    /// How many of their rows come before its own.
    pub offset: usize,
    /// How many rows it has.
    pub len: usize,
}

/// The bytes of a value or of an offset, if arrays of this type can be taken. Truth values have none.
pub fn foreign_width(data_type: &DataType) -> Option<usize> {
    match data_type {
        DataType::Boolean => Some(0),
        DataType::Utf8 => Some(4),
        DataType::LargeUtf8 => Some(8),
        DataType::Decimal128(..) if Meaning::of(data_type) != Meaning::Opaque => Some(16),
        _ => data_type.primitive_width().filter(|&width| width <= 8),
    }
}

impl Column {
    /// The type in which it is given to another library, unless its values stay on the host.
    pub fn exported_type(&self) -> Option<DataType> {
        match self.meaning() {
            _ if self.entries.on_host.is_some() => None,
            Meaning::Text => Some(DataType::Utf8),
            _ => Some(self.data_type.clone()),
        }
    }

    /// The buffers of some rows in that type, in memory that no pool reuses. It gives nothing if those have more
    /// text than one array holds. The work is only queued.
    pub fn export(&self, rows: Range<usize>) -> Result<Option<Vec<Option<Memory>>>> {
        let device = &self.gpu().device().without_cache();
        if self.meaning() != Meaning::Text {
            let width = self.data_type.primitive_width().unwrap_or(0) as u32;
            let Plain { values, validity } =
                self.copy(device, &rows, Copying { width, ..Copying::default() })?;
            return Ok(Some(vec![validity.map(Into::into), Some(values.into())]));
        }
        let Ok([packed]) = <[_; 1]>::try_from(self.pack(device, rows.clone(), Pointer::NULL)?)
        else {
            return Ok(None);
        };
        let validity = self.copy_to(device, &rows, Copying::default(), Pointer::NULL)?;
        Ok(Some(vec![
            validity.map(Into::into),
            Some(packed.offsets.into()),
            Some(packed.bytes.into()),
        ]))
    }

    /// A copy of some arrays, one after another. It is done when this returns, so their owner may free them.
    ///
    /// # Safety
    /// They are whole arrays of this type on that GPU, with aligned buffers, and the work that writes them is done.
    pub unsafe fn import(gpu: &Gpu, data_type: &DataType, arrays: &[ForeignArray]) -> Result<Self> {
        let len: usize = arrays.iter().map(|array| array.len).sum();
        let Some(width) = foreign_width(data_type) else { return decline("such a type") };
        if len > MOST_ROWS {
            return decline("so many rows");
        }
        let has_texts = data_type.is_string();
        let own_width = if has_texts { size_of::<StoredText>() } else { width.min(8) };
        let values = gpu.zeroed::<u64>((len * (8 * own_width).max(1)).div_ceil(64))?;
        let may_be_missing = arrays.iter().any(|array| array.buffers[0].address() != 0);
        let validity =
            may_be_missing.then(|| gpu.zeroed::<u32>(Mask::words_for(len))).transpose()?;

        let mut first = 0;
        for &ForeignArray { buffers, offset, len } in arrays {
            let arguments = ImportArguments {
                validity: buffers[0],
                values: buffers[1],
                text_bytes: buffers[2],
                own_values: values.pointer().cast(),
                own_validity: validity.as_ref().map_or(Pointer::NULL, |bits| bits.pointer()),
                offset: offset as u64,
                first: first as u32,
                count: len as u32,
                width: width as u32,
                has_texts: has_texts.into(),
            };
            // SAFETY: the caller vouches for the array, and all rows have room.
            unsafe { gpu.launch(Entry::of_rows("import_values"), len, &arguments)? };
            first += len;
        }

        let is_unsigned = data_type.is_unsigned_integer() || width == 0;
        let words = Words { memory: values.into(), width: own_width as u32, is_unsigned };
        let entries = Entries::new(gpu, len, words).with_validity(validity.map(Into::into));
        let column = match has_texts {
            true => entries.into_column(DataType::Utf8View).packed()?,
            false => entries.into_column(data_type.clone()),
        };
        gpu.device().synchronize()?;
        Ok(column)
    }
}
