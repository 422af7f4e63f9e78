//! One thread's copies between ordinary memory and a device, by way of pinned memory.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;

use crate::{Buffer, Device, Pinned, Result, Stream};

/// Pinned memory for copies on a device's compute stream.
pub struct Staging {
    pinned: Pinned,
    device: Device,
    /// Copies from this many of its first bytes may be under way.
    queued: usize,
}

impl Staging {
    /// Pins at least `bytes`.
    pub fn new(device: &Device, bytes: usize) -> Result<Self> {
        Ok(Self { pinned: Pinned::new(bytes)?.pin(device), device: device.clone(), queued: 0 })
    }

    /// The memory, which starts with what was last fetched.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the mapping is readable, and is written only under a unique borrow.
        unsafe { std::slice::from_raw_parts(self.pinned.memory.as_ptr(), self.pinned.memory.len()) }
    }

    /// Queues a copy of `items` to a buffer, from item `start` on. It waits only when it is full.
    pub fn send<T: Pod>(&mut self, buffer: &Buffer<T>, start: usize, items: &[T]) -> Result<()> {
        let mut to = buffer.address_of(start, items.len());
        let mut bytes: &[u8] = bytemuck::cast_slice(items);
        while !bytes.is_empty() {
            if self.queued == self.pinned.memory.len() {
                self.settle()?;
            }
            let count = bytes.len().min(self.pinned.memory.len() - self.queued);
            // SAFETY: both ranges were checked. No queued copy reads this part of the mapping, and
            // it is not written again before `settle`.
            unsafe {
                let part = self.pinned.memory.as_mut_ptr().add(self.queued);
                let part = std::slice::from_raw_parts_mut(part, count);
                part.copy_from_slice(&bytes[..count]);
                self.queued += count;
                self.device.backend.upload(Stream::Compute, to, part)?;
            }
            to += count as u64;
            bytes = &bytes[count..];
        }
        Ok(())
    }

    /// Has `fill` make the bytes of a `range` of a buffer, which fit, and queues their copy.
    pub fn fill<R>(
        &mut self,
        buffer: &Buffer<u8>,
        range: Range<usize>,
        fill: impl FnOnce(&mut [u8]) -> R,
    ) -> Result<R> {
        self.settle()?;
        let to = buffer.address_of(range.start, range.len());
        let bytes = &mut self.pinned.bytes()[..range.len()];
        let result = fill(bytes);
        self.queued = range.len();
        // SAFETY: the range was checked, and the mapping is not written again before `settle`.
        unsafe { self.device.backend.upload(Stream::Compute, to, bytes)? };
        Ok(result)
    }

    /// Waits for the work of the buffer's own stream, then fetches as much of a `range` as fits.
    pub fn fetch<T: Pod>(&mut self, buffer: &Buffer<T>, range: Range<usize>) -> Result<&[T]> {
        // On their own stream, the queued copies come first anyway.
        if !Arc::ptr_eq(&buffer.device().backend, &self.device.backend) {
            self.settle()?;
        }
        let count = range.len().min(self.pinned.memory.len() / size_of::<T>());
        let from = buffer.address_of(range.start, count);
        // SAFETY: both ranges were checked, and each copy from the mapping ends before this one starts.
        unsafe {
            let part = std::slice::from_raw_parts_mut(
                self.pinned.memory.as_mut_ptr(),
                count * size_of::<T>(),
            );
            buffer.device().backend.download(part, from)?;
            self.queued = 0;
            Ok(bytemuck::cast_slice(part))
        }
    }

    /// The same for all of a range, which it adds to `items`.
    pub fn fetch_onto<T: Pod>(
        &mut self,
        buffer: &Buffer<T>,
        mut range: Range<usize>,
        items: &mut Vec<T>,
    ) -> Result<()> {
        while !range.is_empty() {
            let part = self.fetch(buffer, range.clone())?;
            items.extend_from_slice(part);
            range.start += part.len();
        }
        Ok(())
    }

    /// The same into a new vector.
    pub fn fetch_all<T: Pod>(&mut self, buffer: &Buffer<T>, range: Range<usize>) -> Result<Vec<T>> {
        let mut items = Vec::with_capacity(range.len());
        self.fetch_onto(buffer, range, &mut items).map(|()| items)
    }

    /// Waits for the queued copies.
    pub(crate) fn settle(&mut self) -> Result<()> {
        if self.queued > 0 {
            self.device.synchronize()?;
            self.queued = 0;
        }
        Ok(())
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        let _ = self.settle();
    }
}
