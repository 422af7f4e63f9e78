//! Chosen rows, as their numbers or as a bit for each.

use std::ops::Range;
use std::sync::Arc;

use gpu::{Buffer, Pointer};

use crate::launch::Entry;
use crate::layout::{MarkArguments, MaskArguments, PickArguments};
use crate::{Gpu, Result};

/// A table on the GPU has at most so many rows, which is as many as can be sorted at once.
pub const MOST_ROWS: usize = (1 << 30) - 1;

/// The numbers of some rows.
#[derive(Clone)]
pub struct RowNumbers {
    pub(crate) numbers: Arc<Buffer<u32>>,
    /// Whether some may be a [gap](crate::layout::GAP).
    pub(crate) has_gaps: bool,
}

impl RowNumbers {
    /// These numbers.
    pub fn new(numbers: Buffer<u32>, has_gaps: bool) -> Self {
        Self { numbers: numbers.into(), has_gaps }
    }

    /// Consecutive ones.
    pub fn of_range(gpu: &Gpu, rows: Range<usize>) -> Result<Self> {
        Self::spaced(gpu, rows.start, 1, rows.len())
    }

    /// So many with one step between them.
    pub fn spaced(gpu: &Gpu, first: usize, step: usize, count: usize) -> Result<Self> {
        let picked = gpu.buffer(count)?;
        let arguments = PickArguments {
            from: Pointer::NULL,
            rows: Pointer::NULL,
            picked: picked.pointer(),
            count: count as u32,
            first: first as u32,
            step: step as u64,
        };
        // SAFETY: it writes `count` numbers, and reads none.
        unsafe { gpu.launch(Entry::of_rows("pick_rows"), count, &arguments)? };
        Ok(Self::new(picked, false))
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.numbers.len()
    }

    pub(crate) fn pointer(&self) -> Pointer<u32> {
        self.numbers.pointer()
    }

    /// Those at some places, each of which is below their count or a gap.
    pub fn take(&self, gpu: &Gpu, places: &Self) -> Result<Self> {
        let picked = gpu.buffer(places.count())?;
        let arguments = PickArguments {
            from: self.pointer(),
            rows: places.pointer(),
            picked: picked.pointer(),
            count: places.count() as u32,
            first: 0,
            step: 1,
        };
        // SAFETY: it writes a number for each place.
        unsafe { gpu.launch(Entry::of_rows("pick_rows"), places.count(), &arguments)? };
        Ok(Self::new(picked, self.has_gaps || places.has_gaps))
    }

    /// These and then others.
    pub fn followed_by(&self, gpu: &Gpu, later: &Self) -> Result<Self> {
        let mut all = gpu.buffer(self.count() + later.count())?;
        all.copy_from(&self.numbers, self.count())?;
        all.copy_range(self.count(), &later.numbers, 0..later.count())?;
        Ok(Self::new(all, self.has_gaps || later.has_gaps))
    }

    /// So many gaps.
    pub fn gaps(gpu: &Gpu, count: usize) -> Result<Self> {
        Ok(Self { has_gaps: true, ..Self::spaced(gpu, crate::layout::GAP as usize, 0, count)? })
    }

    /// The same, of which none is a gap.
    #[must_use]
    pub fn without_gaps(self) -> Self {
        Self { has_gaps: false, ..self }
    }

    /// Which of so many rows are among them.
    pub fn marks(&self, gpu: &Gpu, rows: usize) -> Result<Mask> {
        let mask = Mask { bits: gpu.zeroed(Mask::words_for(rows))?.into(), rows };
        let arguments = MarkArguments {
            rows: self.pointer(),
            mask: mask.pointer(),
            count: self.count() as u64,
        };
        // SAFETY: each is one of so many rows, or a gap.
        unsafe { gpu.launch(Entry::of_rows("mark_rows"), self.count(), &arguments)? };
        Ok(mask)
    }
}

/// A bit for each row.
#[derive(Clone)]
pub struct Mask {
    pub(crate) bits: Arc<Buffer<u32>>,
    pub(crate) rows: usize,
}

impl Mask {
    pub(crate) fn words_for(rows: usize) -> usize {
        rows.div_ceil(u32::BITS as usize)
    }

    /// One that a kernel is to fill.
    pub(crate) fn unfilled(gpu: &Gpu, rows: usize) -> gpu::Result<Self> {
        Ok(Self { bits: gpu.buffer(Self::words_for(rows))?.into(), rows })
    }

    pub(crate) fn pointer(&self) -> Pointer<u32> {
        self.bits.pointer()
    }

    /// The rows whose bits are set, in order.
    pub fn set_rows(&self, gpu: &Gpu) -> Result<RowNumbers> {
        Ok(self.list(gpu, true)?.0)
    }

    /// The others.
    pub fn clear_rows(&self, gpu: &Gpu) -> Result<RowNumbers> {
        Ok(self.list(gpu, false)?.0)
    }

    /// The rows that have this bit, and for each word how many those before it have.
    pub(crate) fn list(&self, gpu: &Gpu, bit: bool) -> Result<(RowNumbers, Buffer<u32>)> {
        let mut counts = gpu.buffer(Self::words_for(self.rows))?;
        let mut arguments = MaskArguments {
            mask: self.pointer(),
            counts: counts.pointer(),
            listed: Pointer::NULL,
            rows: self.rows as u32,
            flip: if bit { 0 } else { u32::MAX },
        };
        // SAFETY: there is a count for each word.
        unsafe { gpu.launch(Entry::of_rows("count_marked"), counts.len(), &arguments)? };
        let total = gpu.exclusive_sums(&mut counts)?.get(0)?;
        let listed = gpu.buffer(total as usize)?;
        arguments.listed = listed.pointer();
        // SAFETY: there is room for as many as were counted.
        unsafe { gpu.launch(Entry::of_rows("list_marked"), self.rows, &arguments)? };
        Ok((RowNumbers::new(listed, false), counts))
    }
}
