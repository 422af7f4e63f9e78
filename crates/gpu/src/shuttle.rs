//! Carries ordinary host memory to and from a device by way of pinned slots. The driver does that
//! on one thread, at a fraction of the bus's speed, and here any number of threads can.

use std::ops::Range;

use bytemuck::Pod;
use parking_lot::Mutex;

use crate::{Buffer, Device, Pinned, Result, Stream};

const SLOT_BYTES: usize = 2 << 20;
/// So few bytes are not worth a slot.
const FEW_BYTES: usize = 64 << 10;

/// A slot for each thread that has used it at once. Copies wait for the queued kernels.
pub struct Shuttle {
    device: Device,
    idle: Mutex<Vec<Pinned>>,
}

impl Shuttle {
    /// A shuttle with no slots yet.
    pub fn new(device: &Device) -> Self {
        Self { device: device.clone(), idle: Mutex::default() }
    }

    fn with_slot(&self, work: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<()> {
        let idle = self.idle.lock().pop();
        let mut slot = idle.map_or_else(|| Pinned::new(SLOT_BYTES)?.pin(&self.device), Ok)?;
        let done = work(slot.bytes());
        self.idle.lock().push(slot);
        done
    }

    /// Copies `items` to a buffer, starting at item `start`.
    pub fn write<T: Pod>(&self, to: &Buffer<T>, start: usize, items: &[T]) -> Result<()> {
        let (address, bytes) = (to.address_of(start, items.len()), bytemuck::cast_slice(items));
        let send = |offset: usize, bytes: &[u8]| {
            // SAFETY: `address_of` checked the range, and `bytes` is borrowed until the copy is done.
            unsafe { self.device.backend.upload(Stream::Compute, address + offset as u64, bytes)? };
            self.device.synchronize()
        };
        match bytes.len() {
            0 => Ok(()),
            1..FEW_BYTES => send(0, bytes),
            _ => self.with_slot(|slot| {
                bytes.chunks(SLOT_BYTES).enumerate().try_for_each(|(number, part)| {
                    slot[..part.len()].copy_from_slice(part);
                    send(number * SLOT_BYTES, &slot[..part.len()])
                })
            }),
        }
    }

    /// Fetches the items in `range` of a buffer.
    pub fn fetch<T: Pod>(&self, from: &Buffer<T>, range: Range<usize>) -> Result<Vec<T>> {
        if range.len() * size_of::<T>() < FEW_BYTES {
            return from.to_vec(range);
        }
        let (mut items, most) = (Vec::with_capacity(range.len()), SLOT_BYTES / size_of::<T>());
        self.with_slot(|slot| {
            range.clone().step_by(most).try_for_each(|start| {
                let bytes = most.min(range.end - start) * size_of::<T>();
                let part = bytemuck::cast_slice_mut(&mut slot[..bytes]);
                from.read(start, part).map(|()| items.extend_from_slice(part))
            })
        })?;
        Ok(items)
    }
}
