//! Pinned host memory that input is read into. Each thread owns a lane of two slots, and fills one
//! while the other crosses the bus.

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use memmap2::{MmapMut, MmapRaw};

use crate::{Device, Error, Event, Result, Stream};

const SLOTS_PER_LANE: usize = 2;
const PAGE: usize = 4096;
const HUGE_PAGE: usize = 2 << 20;

/// The slots of all lanes, in one mapping: pinning it whole is several times faster than asking
/// the driver for pinned memory.
pub struct Ring {
    memory: MmapRaw,
    slot_bytes: usize,
    lanes: usize,
    taken: AtomicUsize,
    pinned_on: Option<Device>,
}

impl Ring {
    /// Maps the memory and touches every page. This needs no GPU, so it can overlap its start.
    pub fn new(lanes: usize, slot_bytes: usize) -> Result<Self> {
        let slot_bytes = slot_bytes.next_multiple_of(PAGE);
        let bytes = (lanes * SLOTS_PER_LANE * slot_bytes).next_multiple_of(HUGE_PAGE);
        let mut memory = MmapMut::map_anon(bytes)
            .map_err(|error| Error::Failed(format!("no host memory for staging: {error}")))?;
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        memory.iter_mut().step_by(PAGE).for_each(|byte| *byte = 1);
        Ok(Self { memory: memory.into(), slot_bytes, lanes, taken: 0.into(), pinned_on: None })
    }

    /// Page-locks the memory for `device`.
    pub fn pin(mut self, device: &Device) -> Result<Self> {
        assert!(self.pinned_on.is_none());
        // SAFETY: `drop` unpins the memory before it is unmapped.
        unsafe { device.backend.pin(self.memory.as_mut_ptr(), self.memory.len())? };
        self.pinned_on = Some(device.clone());
        Ok(self)
    }

    /// Takes one of the lanes of a pinned ring, for good.
    pub fn lane(&self) -> Result<Lane<'_>> {
        let device = self.pinned_on.as_ref().expect("the ring is pinned");
        let index = self.taken.fetch_add(1, Relaxed);
        assert!(index < self.lanes, "more lanes taken than the ring has");
        let bytes = SLOTS_PER_LANE * self.slot_bytes;
        // SAFETY: the range lies in the mapping, which is writable. No other lane has this index,
        // and the ring itself makes no reference to the bytes while it is shared.
        let memory = unsafe {
            std::slice::from_raw_parts(self.memory.as_ptr().add(index * bytes).cast(), bytes)
        };
        Ok(Lane { memory, copied: [Event::new(device)?, Event::new(device)?], current: 0 })
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        if let Some(device) = &self.pinned_on {
            // SAFETY: `pin` registered this address.
            unsafe { device.backend.unpin(self.memory.as_mut_ptr()) }
        }
    }
}

/// One thread's slots.
pub struct Lane<'a> {
    memory: &'a [UnsafeCell<u8>],
    copied: [Event; SLOTS_PER_LANE],
    current: usize,
}

impl Lane<'_> {
    /// Lends `fill` the next slot, once its old contents have reached the device. Uploads that
    /// `fill` queues on the transfer stream may read from the slot.
    pub fn with_slot<R>(&mut self, fill: impl FnOnce(&mut [u8]) -> R) -> Result<R> {
        self.current = (self.current + 1) % SLOTS_PER_LANE;
        self.copied[self.current].wait()?;
        let bytes = self.memory.len() / SLOTS_PER_LANE;
        let start = UnsafeCell::raw_get(self.memory[self.current * bytes..].as_ptr());
        // SAFETY: the slot is this lane's alone, and no copy from it is under way.
        let result = fill(unsafe { std::slice::from_raw_parts_mut(start, bytes) });
        self.copied[self.current].record(Stream::Transfer)?;
        Ok(result)
    }
}
