//! Typed device memory. Every range is checked against the buffer's length.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::{Device, Result, Stream};

/// A device address, as a kernel's argument holds it.
#[derive(Debug, Clone, Copy, Zeroable, Pod)]
#[repr(transparent)]
pub struct Pointer<T>(u64, PhantomData<T>);

impl<T> Pointer<T> {
    /// What a kernel takes for no memory.
    pub const NULL: Self = Self::at(0);

    /// The pointer with this address.
    pub const fn at(address: u64) -> Self {
        Self(address, PhantomData)
    }

    /// Its address.
    pub fn address(self) -> u64 {
        self.0
    }

    /// The same address, of another type.
    pub fn cast<U>(self) -> Pointer<U> {
        Pointer::at(self.0)
    }
}

/// An array in device memory, charged to its device's budget.
pub struct Buffer<T> {
    device: Device,
    address: u64,
    len: usize,
    items: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// Allocates `len` items with arbitrary contents.
    pub fn new(device: &Device, len: usize) -> Result<Self> {
        let address = device.allocate(len.saturating_mul(size_of::<T>()))?;
        Ok(Self { device: device.clone(), address, len, items: PhantomData })
    }

    /// Allocates `len` items of zero bytes.
    pub fn zeroed(device: &Device, len: usize) -> Result<Self> {
        let mut buffer = Self::new(device, len)?;
        buffer.zero(0..len)?;
        Ok(buffer)
    }

    /// Allocates a copy of `items`.
    pub fn from_slice(device: &Device, items: &[T]) -> Result<Self> {
        let mut buffer = Self::new(device, items.len())?;
        buffer.write(0, items)?;
        Ok(buffer)
    }

    /// How many items it has room for.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has room for none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The device whose stream its copies use.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The address of the first item.
    pub fn pointer(&self) -> Pointer<T> {
        self.pointer_at(0)
    }

    /// The address of item `index`.
    pub fn pointer_at(&self, index: usize) -> Pointer<T> {
        Pointer(self.address_of(index, 0), PhantomData)
    }

    pub(crate) fn address_of(&self, start: usize, count: usize) -> u64 {
        assert!(start <= self.len && count <= self.len - start, "a range outside its buffer");
        self.address + (start * size_of::<T>()) as u64
    }

    /// Queues a fill of `range` with zero bytes.
    pub fn zero(&mut self, range: Range<usize>) -> Result<()> {
        let at = self.address_of(range.start, range.len());
        // SAFETY: `address_of` checked the range.
        unsafe { self.device.backend.zero(at, range.len() * size_of::<T>()) }
    }

    /// Copies `items` to the device, starting at item `start`.
    pub fn write(&mut self, start: usize, items: &[T]) -> Result<()> {
        let to = self.address_of(start, items.len());
        // SAFETY: `address_of` checked the range, and `items` is borrowed until the copy is done.
        unsafe { self.device.backend.upload(Stream::Compute, to, bytemuck::cast_slice(items))? };
        self.device.synchronize()
    }

    /// Waits for the queued kernels, then fills `items` from item `start` on.
    pub fn read(&self, start: usize, items: &mut [T]) -> Result<()> {
        let from = self.address_of(start, items.len());
        // SAFETY: `address_of` checked the range.
        unsafe { self.device.backend.download(bytemuck::cast_slice_mut(items), from) }
    }

    /// Waits for the queued kernels, then fetches the items in `range`.
    pub fn to_vec(&self, range: Range<usize>) -> Result<Vec<T>> {
        let mut items = vec![T::zeroed(); range.len()];
        if !items.is_empty() {
            self.read(range.start, &mut items)?;
        }
        Ok(items)
    }

    /// Waits for the queued kernels, then fetches one item.
    pub fn get(&self, index: usize) -> Result<T> {
        let mut item = T::zeroed();
        self.read(index, std::slice::from_mut(&mut item)).map(|()| item)
    }

    /// Queues a copy of the first `count` items of `other`.
    pub fn copy_from(&mut self, other: &Self, count: usize) -> Result<()> {
        self.copy_range(0, other, 0..count)
    }

    /// Queues a copy of a `range` of `other`, to item `start` on.
    pub fn copy_range(&mut self, start: usize, other: &Self, range: Range<usize>) -> Result<()> {
        let count = range.len();
        let to = self.address_of(start, count);
        let from = other.address_of(range.start, count);
        // SAFETY: both ranges were checked, and the borrows show that the buffers differ.
        unsafe { self.device.backend.copy(to, from, count * size_of::<T>()) }
    }

    /// A buffer of `len` items that starts with the first `keep` of this one.
    pub fn resized(&self, len: usize, keep: usize) -> Result<Self> {
        let mut resized = Self::new(&self.device, len)?;
        resized.copy_from(self, keep)?;
        Ok(resized)
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        // SAFETY: this is the address's last use.
        unsafe { self.device.free(self.address, self.len * size_of::<T>()) };
    }
}
