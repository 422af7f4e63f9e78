//! From columns to plain values in Arrow's layout, and from those to arrays on the host.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, StringArray, StringViewArray, UInt32Array, make_array};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType};
use gpu::{Buffer, Device, Pointer};

use crate::launch::Entry;
use crate::layout::{CopyArguments, GAP, IN_DAYS, INVERTED, UNCHANGED};
use crate::{Column, Entries, Gpu, Mask, Meaning, Result, RowNumbers, Stop, Words};

/// Values side by side, as Arrow lays them out.
pub struct Plain {
    /// Words of the wanted width, or bits.
    pub values: Buffer<u64>,
    /// A bit for each value that is not missing, unless none is.
    pub validity: Option<Buffer<u32>>,
}

/// How values are copied.
#[derive(Clone, Copy, Default)]
pub(crate) struct Copying {
    /// In bytes, or 0 for bits.
    pub width: u32,
    /// What a missing one becomes.
    pub filler: i64,
    pub change: u32,
}

fn of_arrow(error: ArrowError) -> Stop {
    gpu::Error::Failed(format!("a column has come back damaged: {error}")).into()
}

/// The width that Arrow gives values of a type other than text.
fn width_of(data_type: &DataType) -> u32 {
    data_type.primitive_width().unwrap_or(0) as u32
}

impl Column {
    /// Copies some rows' values to `values`, unless that is null. It gives their validity.
    pub(crate) fn copy_to(
        &self,
        device: &Device,
        rows: &Range<usize>,
        copying: Copying,
        values: Pointer<u8>,
    ) -> Result<Option<Buffer<u32>>> {
        let gpu = self.gpu();
        let words = Mask::words_for(rows.len());
        let validity = self.may_be_missing().then(|| Buffer::new(device, words)).transpose()?;
        let has_missing = Buffer::<u32>::zeroed(gpu.reserve(), 1)?;
        let arguments = CopyArguments {
            view: self.view(),
            values,
            validity: validity.as_ref().map_or(Pointer::NULL, Buffer::pointer),
            has_missing: has_missing.pointer(),
            filler: copying.filler,
            first: rows.start as u32,
            count: rows.len() as u32,
            width: copying.width,
            change: copying.change,
        };
        assert!(rows.end <= self.len);
        // SAFETY: the view has those rows, and this crate's callers give room for them.
        unsafe { gpu.launch(Entry::of_rows("copy_values"), rows.len(), &arguments)? };
        match validity {
            Some(validity) if has_missing.get(0)? != 0 => Ok(Some(validity)),
            _ => Ok(None),
        }
    }

    pub(crate) fn copy(
        &self,
        device: &Device,
        rows: &Range<usize>,
        copying: Copying,
    ) -> Result<Plain> {
        let bits = rows.len() * (8 * copying.width as usize).max(1);
        // A kernel leaves the end of the last word as it is.
        let mut values = Buffer::new(device, bits.div_ceil(64))?;
        values.zero(values.len().saturating_sub(1)..values.len())?;
        let validity = self.copy_to(device, rows, copying, values.pointer().cast())?;
        Ok(Plain { values, validity })
    }

    /// The same values as entries of their own, in this way and of this type.
    pub(crate) fn copied(&self, copying: Copying, data_type: DataType) -> Result<Self> {
        let Plain { values, validity } = self.copy(self.gpu().device(), &(0..self.len), copying)?;
        let is_unsigned = data_type.is_unsigned_integer();
        let words = Words { memory: values.into(), width: copying.width, is_unsigned };
        let entries = Entries::new(self.gpu(), self.len, words);
        Ok(entries.with_validity(validity.map(Into::into)).into_column(data_type))
    }

    /// Its values in their own type, in memory that no pool reuses, so that another library may have it.
    /// It gives nothing for texts, and for values that stay on the host.
    pub fn to_plain(&self) -> Result<Option<Plain>> {
        if self.meaning() == Meaning::Text || self.entries.on_host.is_some() {
            return Ok(None);
        }
        let copying = Copying { width: width_of(&self.data_type), ..Copying::default() };
        self.copy(&self.gpu().device().without_cache(), &(0..self.len), copying).map(Some)
    }

    /// Its values as the numbers of rows, which they are. A missing one is a gap.
    pub fn to_rows(&self) -> Result<RowNumbers> {
        self.to_numbers(Copying { width: 4, filler: GAP.into(), change: UNCHANGED })
    }

    /// The rows that totals have kept under their extremes. A group without values has a gap.
    pub fn to_inverted_rows(&self) -> Result<RowNumbers> {
        let rows = self.to_numbers(Copying { width: 4, filler: 0, change: INVERTED })?;
        Ok(RowNumbers { has_gaps: true, ..rows })
    }

    fn to_numbers(&self, copying: Copying) -> Result<RowNumbers> {
        let gpu = self.gpu();
        let numbers = gpu.buffer::<u32>(self.len)?;
        let validity =
            self.copy_to(gpu.device(), &(0..self.len), copying, numbers.pointer().cast())?;
        Ok(RowNumbers::new(numbers, validity.is_some()))
    }

    /// Its microseconds as dates.
    pub fn to_dates(&self) -> Result<Self> {
        self.copied(Copying { width: 4, filler: 0, change: IN_DAYS }, DataType::Date32)
    }

    /// Some of its rows on the host. Texts come as views. From a GPU that is full they come in parts.
    pub fn download(&self, rows: Range<usize>) -> Result<ArrayRef> {
        let outcome = self.download_in_parts(rows);
        if let Err(Stop::Gpu(cause)) = &outcome {
            let mut failed = self.gpu().0.failed_downloads.lock();
            let count = failed.as_ref().map_or(0, |(count, _)| *count);
            *failed = Some((count + 1, cause.clone()));
        }
        outcome
    }

    fn download_in_parts(&self, rows: Range<usize>) -> Result<ArrayRef> {
        if let Some(array) = &self.entries.on_host {
            return self.take_on_host(array, rows);
        }
        let downloads = &self.gpu().0.downloads;
        let beside_others = downloads.read();
        let outcome = self.download_at_once(rows.clone());
        drop(beside_others);
        if !lacks_memory(&outcome) {
            return outcome;
        }
        let _alone = downloads.write();
        let mut parts = Vec::new();
        let mut rest = rows;
        let mut part_rows = rest.len();
        while parts.is_empty() || !rest.is_empty() {
            let end = rest.end.min(rest.start + part_rows);
            let outcome = self.download_at_once(rest.start..end);
            if lacks_memory(&outcome) && part_rows > 1 {
                part_rows /= 2;
            } else {
                parts.push(outcome?);
                rest.start = end;
            }
        }
        joined(parts)
    }

    fn download_at_once(&self, rows: Range<usize>) -> Result<ArrayRef> {
        if self.meaning() == Meaning::Text {
            return self.download_texts(rows);
        }
        let gpu = self.gpu();
        let copying = Copying { width: width_of(&self.data_type), ..Copying::default() };
        let Plain { values, validity } = self.copy(gpu.reserve(), &rows, copying)?;
        let data = ArrayData::builder(self.data_type.clone())
            .len(rows.len())
            .add_buffer(arrow_buffer::Buffer::from_vec(gpu.fetch(&values)?))
            .nulls(fetch_nulls(gpu, validity, rows.len())?)
            .align_buffers(true);
        Ok(make_array(data.build().map_err(of_arrow)?))
    }

    fn take_on_host(&self, array: &ArrayRef, rows: Range<usize>) -> Result<ArrayRef> {
        let Some(own) = &self.rows else { return Ok(array.slice(rows.start, rows.len())) };
        let numbers = self.gpu().staging_pool().fetch(&own.numbers, rows)?;
        let places = UInt32Array::from_iter(numbers.iter().map(|&row| (row != GAP).then_some(row)));
        arrow_select::take::take(array, &places, None).map_err(of_arrow)
    }

    fn download_texts(&self, rows: Range<usize>) -> Result<ArrayRef> {
        let gpu = self.gpu();
        let mut parts = Vec::<ArrayRef>::new();
        for packed in self.pack(gpu.reserve(), rows, Pointer::NULL)? {
            let validity =
                self.copy_to(gpu.reserve(), &packed.rows, Copying::default(), Pointer::NULL)?;
            let offsets = OffsetBuffer::new(
                arrow_buffer::Buffer::from_vec(gpu.fetch(&packed.offsets)?).into(),
            );
            let bytes = gpu.staging_pool().fetch(&packed.bytes, 0..packed.size)?;
            let nulls = fetch_nulls(gpu, validity, packed.rows.len())?;
            let texts = StringArray::try_new(offsets, bytes.into(), nulls).map_err(of_arrow)?;
            parts.push(Arc::new(StringViewArray::from(&texts)));
        }
        joined(parts)
    }
}

fn lacks_memory<T>(outcome: &Result<T>) -> bool {
    matches!(outcome, Err(Stop::Gpu(gpu::Error::OutOfMemory(_))))
}

fn joined(parts: Vec<ArrayRef>) -> Result<ArrayRef> {
    let parts = Vec::from_iter(parts.iter().map(|part| part.as_ref()));
    arrow_select::concat::concat(&parts).map_err(of_arrow)
}

fn fetch_nulls(
    gpu: &Gpu,
    validity: Option<Buffer<u32>>,
    rows: usize,
) -> Result<Option<NullBuffer>> {
    let Some(validity) = validity else { return Ok(None) };
    let bits = arrow_buffer::Buffer::from_vec(gpu.fetch(&validity)?);
    Ok(Some(BooleanBuffer::new(bits, 0, rows).into()))
}
