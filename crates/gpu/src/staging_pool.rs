//! Carries ordinary host memory to and from a device by way of pinned slots. The driver does that
//! on one thread, at a fraction of the bus's speed, and here any number of threads can.

use std::ops::Range;

use bytemuck::Pod;
use parking_lot::Mutex;

use crate::{Buffer, Device, Result, Staging, Stream};

const SLOT_BYTES: usize = 2 << 20;
/// So few bytes are not worth a slot.
const FEW_BYTES: usize = 64 << 10;

/// A slot for each thread that has used it at once. Copies wait for the queued kernels.
pub struct StagingPool {
    device: Device,
    idle: Mutex<Vec<Staging>>,
}

impl StagingPool {
    /// A pool with no slots yet.
    pub fn new(device: &Device) -> Self {
        Self { device: device.clone(), idle: Mutex::default() }
    }

    fn with_slot<R>(&self, work: impl FnOnce(&mut Staging) -> Result<R>) -> Result<R> {
        let idle = self.idle.lock().pop();
        let mut slot = idle.map_or_else(|| Staging::new(&self.device, SLOT_BYTES), Ok)?;
        let done = work(&mut slot).and_then(|result| slot.settle().map(|()| result));
        self.idle.lock().push(slot);
        done
    }

    /// Copies `items` to a buffer, starting at item `start`.
    pub fn write<T: Pod>(&self, to: &Buffer<T>, start: usize, items: &[T]) -> Result<()> {
        let address = to.address_of(start, items.len());
        let bytes = bytemuck::cast_slice(items);
        match bytes.len() {
            0 => Ok(()),
            1..FEW_BYTES => {
                // SAFETY: `address_of` checked the range, and `bytes` is borrowed until the copy is done.
                unsafe { self.device.backend.upload(Stream::Compute, address, bytes)? };
                self.device.synchronize()
            }
            _ => self.with_slot(|slot| slot.send(to, start, items)),
        }
    }

    /// The most bytes that [`Self::fill`] takes.
    pub const MOST_FILLED: usize = SLOT_BYTES;

    /// Has `fill` make the bytes of a `range` of a buffer, straight in a slot. It gives what that gives.
    pub fn fill<R>(
        &self,
        to: &Buffer<u8>,
        range: Range<usize>,
        fill: impl FnOnce(&mut [u8]) -> R,
    ) -> Result<R> {
        self.with_slot(|slot| slot.fill(to, range, fill))
    }

    /// Frees the slots that nobody uses.
    pub(crate) fn clear(&self) {
        self.idle.lock().clear();
    }

    /// Fetches the items in `range` of a buffer.
    pub fn fetch<T: Pod>(&self, from: &Buffer<T>, range: Range<usize>) -> Result<Vec<T>> {
        if range.len() * size_of::<T>() < FEW_BYTES {
            return from.to_vec(range);
        }
        let mut items = Vec::with_capacity(range.len());
        self.with_slot(|slot| {
            while items.len() < range.len() {
                items.extend_from_slice(slot.fetch(from, range.start + items.len()..range.end)?);
            }
            Ok(())
        })?;
        Ok(items)
    }
}
