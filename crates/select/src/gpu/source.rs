//! Values as kernels see them. Those on the host go up a stretch at a time, and a stretch that is
//! there already does not go again.

use std::ops::Range;

use gpu::{Buffer, Device, Result};

use crate::layout::{Array, Coding, LAUNCH_VALUES};
use crate::values::Place;
use crate::work::Work;

pub struct Source<'a> {
    pub place: Place<'a>,
    coding: Coding,
    staging: Option<Buffer<u8>>,
    staged: Range<usize>,
}

impl Array {
    /// The `count` values at `address`, which is aligned as one of them.
    pub(crate) fn at(address: u64, count: usize, coding: Coding) -> Self {
        let first = address % 16 / coding.width;
        Self { bytes: bytemuck::cast(address & !15), first, end: first + count as u64, coding }
    }
}

impl<'a> Source<'a> {
    pub fn new(device: &Device, work: &Work<'a>) -> Result<Self> {
        let staging = match work.parts.place {
            Place::Host(bytes) => {
                Some(Buffer::new(device, bytes.len().min(device.room()? / 4 * 3).max(8))?)
            }
            Place::Gpu(_) => None,
        };
        Ok(Self { place: work.parts.place, coding: work.coding, staging, staged: 0..0 })
    }

    /// The most values that a launch can be given.
    pub fn stretch(&self) -> usize {
        let staged = |staging: &Buffer<u8>| staging.len() / self.coding.width as usize;
        self.staging.as_ref().map_or(usize::MAX, staged).min(LAUNCH_VALUES as usize)
    }

    /// The values of `range`, which is no longer than a stretch, for launches until the next call.
    pub fn array(&mut self, range: Range<usize>) -> Result<Array> {
        let width = self.coding.width as usize;
        let address = match self.place {
            Place::Gpu(address) => address + (range.start * width) as u64,
            Place::Host(bytes) => {
                let staging = self.staging.as_mut().expect("values on the host have staging");
                if range.start < self.staged.start || range.end > self.staged.end {
                    let end = (bytes.len() / width).min(range.start + staging.len() / width);
                    staging.write(0, &bytes[range.start * width..end * width])?;
                    self.staged = range.start..end;
                }
                bytemuck::cast(staging.pointer_at((range.start - self.staged.start) * width))
            }
        };
        Ok(Array::at(address, range.len(), self.coding))
    }

    /// Calls `launch` for each stretch of `range`, with the index of its first value.
    pub fn for_each_stretch(
        &mut self,
        range: Range<usize>,
        mut launch: impl FnMut(Array, usize) -> Result<()>,
    ) -> Result<()> {
        let stretch = self.stretch();
        range
            .clone()
            .step_by(stretch)
            .try_for_each(|start| launch(self.array(start..range.end.min(start + stretch))?, start))
    }
}
