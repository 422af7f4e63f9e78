//! Pinned host memory that input is read into. Each thread owns a lane of two slots, and fills one
//! while the other crosses the bus.

use std::sync::Arc;

use bytemuck::Pod;
use parking_lot::Mutex;

use crate::pinned::PAGE;
use crate::{Buffer, Device, Event, Pinned, Result, Stream};

const SLOTS_PER_LANE: usize = 2;

/// The slots of all lanes.
pub struct Ring {
    pinned: Pinned,
    slot_bytes: usize,
    /// The numbers of the lanes that nobody has.
    idle: Mutex<Vec<usize>>,
}

impl Ring {
    /// Maps the memory. This needs no GPU, so it can overlap its start.
    pub fn new(lanes: usize, slot_bytes: usize) -> Result<Self> {
        let slot_bytes = slot_bytes.next_multiple_of(PAGE);
        let pinned = Pinned::new(lanes * SLOTS_PER_LANE * slot_bytes)?;
        Ok(Self { pinned, slot_bytes, idle: Vec::from_iter(0..lanes).into() })
    }

    /// Page-locks the memory for `device`.
    #[must_use]
    pub fn pin(self, device: &Device) -> Self {
        Self { pinned: self.pinned.pin(device), ..self }
    }

    fn device(&self) -> &Device {
        self.pinned.device.as_ref().expect("the ring is pinned")
    }

    /// Takes one of the lanes of a pinned ring.
    pub fn lane(self: &Arc<Self>) -> Result<Lane> {
        let copied = [Event::new(self.device())?, Event::new(self.device())?];
        let index = self.idle.lock().pop().expect("no more lanes are taken than the ring has");
        Ok(Lane { copied, index, current: 0, ring: self.clone() })
    }

    /// Takes all lanes that nobody has.
    pub fn idle_lanes(self: &Arc<Self>) -> Result<Vec<Lane>> {
        let count = self.idle.lock().len();
        (0..count).map(|_| self.lane()).collect()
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

    /// Queues a copy of `items` to a buffer from item `start` on, with `change` applied to each. It does
    /// not wait for kernels, so none may be using that range.
    pub fn send<T: Pod>(
        &mut self,
        to: &Buffer<T>,
        start: usize,
        items: &[T],
        change: impl Fn(T) -> T,
    ) -> Result<()> {
        let per_slot = self.ring.slot_bytes / size_of::<T>();
        for (first, items) in (start..).step_by(per_slot).zip(items.chunks(per_slot)) {
            self.with_slot(|slot| {
                let bytes = &mut slot[..size_of_val(items)];
                for (copy, &item) in bytemuck::cast_slice_mut(bytes).iter_mut().zip(items) {
                    *copy = change(item);
                }
                let address = to.address_of(first, items.len());
                // SAFETY: the range was checked, and the slot is not written again before the copy ends.
                unsafe { to.device().backend.upload(Stream::Transfer, address, bytes) }
            })??;
        }
        Ok(())
    }

    /// Waits until all that it has sent is on the device.
    pub fn settle(&self) -> Result<()> {
        self.copied.iter().try_for_each(Event::wait)
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        // After a fault nothing more is copied.
        let _ = self.settle();
        self.ring.idle.lock().push(self.index);
    }
}
