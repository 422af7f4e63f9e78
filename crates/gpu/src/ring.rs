//! Pinned host memory that input is read into. Each thread owns a lane of two slots, and fills one
//! while the other crosses the bus.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::pinned::PAGE;
use crate::{Device, Event, Pinned, Result, Stream};

const SLOTS_PER_LANE: usize = 2;

/// The slots of all lanes.
pub struct Ring {
    pinned: Pinned,
    slot_bytes: usize,
    lanes: usize,
    taken: AtomicUsize,
}

impl Ring {
    /// Maps the memory. This needs no GPU, so it can overlap its start.
    pub fn new(lanes: usize, slot_bytes: usize) -> Result<Self> {
        let slot_bytes = slot_bytes.next_multiple_of(PAGE);
        let pinned = Pinned::new(lanes * SLOTS_PER_LANE * slot_bytes)?;
        Ok(Self { pinned, slot_bytes, lanes, taken: 0.into() })
    }

    /// Page-locks the memory for `device`.
    #[must_use]
    pub fn pin(self, device: &Device) -> Self {
        Self { pinned: self.pinned.pin(device), ..self }
    }

    /// Takes one of the lanes of a pinned ring, for good.
    pub fn lane(self: &Arc<Self>) -> Result<Lane> {
        let device = self.pinned.device.as_ref().expect("the ring is pinned");
        let index = self.taken.fetch_add(1, Relaxed);
        assert!(index < self.lanes, "more lanes taken than the ring has");
        let copied = [Event::new(device)?, Event::new(device)?];
        Ok(Lane { copied, index, current: 0, ring: self.clone() })
    }
}

/// One thread's slots.
pub struct Lane {
    copied: [Event; SLOTS_PER_LANE],
    index: usize,
    current: usize,
    ring: Arc<Ring>,
}

impl Lane {
    /// Whether [`Self::with_slot`] would have to wait for the link.
    pub fn is_backed_up(&self) -> bool {
        // A fault shows when the slot is used.
        self.copied[(self.current + 1) % SLOTS_PER_LANE].has_passed() == Ok(false)
    }

    /// Lends `fill` the next slot, once its old contents have reached the device. Uploads that
    /// `fill` queues on the transfer stream may read from the slot.
    pub fn with_slot<R>(&mut self, fill: impl FnOnce(&mut [u8]) -> R) -> Result<R> {
        self.current = (self.current + 1) % SLOTS_PER_LANE;
        self.copied[self.current].wait()?;
        let Ring { pinned, slot_bytes, .. } = &*self.ring;
        let offset = (self.index * SLOTS_PER_LANE + self.current) * slot_bytes;
        // SAFETY: the slot lies in the mapping, which is writable. It is this lane's alone, the ring
        // makes no reference to its bytes, and no copy from it is under way.
        let slot = unsafe {
            let start = pinned.memory.as_ptr().add(offset).cast_mut();
            std::slice::from_raw_parts_mut(start, *slot_bytes)
        };
        let result = fill(slot);
        self.copied[self.current].record(Stream::Transfer)?;
        Ok(result)
    }
}
