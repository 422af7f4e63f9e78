//! Host memory that the GPU can copy to and from at the speed of the bus.

use std::mem::ManuallyDrop;

use memmap2::{MmapMut, MmapRaw};

use crate::{Buffer, Device, Error, Result};

pub(crate) const PAGE: usize = 4096;
const HUGE_PAGE: usize = 2 << 20;

/// One mapping: pinning it whole is several times faster than asking the driver for pinned memory.
pub struct Pinned {
    pub(crate) memory: ManuallyDrop<MmapRaw>,
    pub(crate) device: Option<Device>,
    is_locked: bool,
}

impl Pinned {
    /// Maps the memory and touches every page. This needs no GPU, so it can overlap its start.
    pub fn new(bytes: usize) -> Result<Self> {
        let mut memory = MmapMut::map_anon(bytes.next_multiple_of(HUGE_PAGE))
            .map_err(|error| Error::Failed(format!("no host memory for staging: {error}")))?;
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        memory.iter_mut().step_by(PAGE).for_each(|byte| *byte = 1);
        Ok(Self { memory: ManuallyDrop::new(memory.into()), device: None, is_locked: false })
    }

    /// Page-locks the memory for `device`. Where that is refused, as WSL 2 may do, it stays pageable,
    /// and the driver copies from it more slowly.
    #[must_use]
    pub fn pin(mut self, device: &Device) -> Self {
        assert!(self.device.is_none());
        // SAFETY: `drop` unpins the memory before it is unmapped.
        let pinned = unsafe { device.backend.pin(self.memory.as_mut_ptr(), self.memory.len()) };
        self.is_locked = pinned.is_ok();
        self.device = Some(device.clone());
        self
    }

    pub(crate) fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the mapping is writable, and the borrow shows that nothing else uses it.
        unsafe { std::slice::from_raw_parts_mut(self.memory.as_mut_ptr(), self.memory.len()) }
    }

    /// Waits for the queued kernels, then fetches the first `count` items of `buffer`, which fit.
    pub fn fetch<T: bytemuck::Pod>(&mut self, buffer: &Buffer<T>, count: usize) -> Result<&[T]> {
        let items = bytemuck::cast_slice_mut(&mut self.bytes()[..count * size_of::<T>()]);
        if count > 0 {
            buffer.read(0, items)?;
        }
        Ok(items)
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: this is the field's last use.
        let memory = unsafe { ManuallyDrop::take(&mut self.memory) };
        let (Some(device), true) = (&self.device, self.is_locked) else { return };
        // It must stay mapped if it is never unpinned.
        let memory = ManuallyDrop::new(memory);
        device.release(move |backend| {
            // SAFETY: `pin` registered this address.
            unsafe { backend.unpin(memory.as_mut_ptr()) };
            drop(ManuallyDrop::into_inner(memory));
        });
    }
}
