//! Batches of blocks on the GPU. Going in, `encode` drives everything from the runs to the bits,
//! with `sort` and `symbols`. Coming out, the host reads each `header`, `decode` drives everything
//! up to the checksums, with `unsort`, and the `text` then stays on the device until it is needed.

mod decode;
mod encode;
mod header;
mod sort;
mod symbols;
mod text;
mod unsort;

use bytemuck::Pod;
use gpu::{Buffer, Device, Result};

use crate::layout::READ_SLACK;
pub use decode::BatchDecoder;
pub use encode::{BatchEncoder, SharedSort};
pub use text::{Fetcher, Resident};

/// A lane's pinned memory. It waits for its copies once in this many bytes.
const STAGING_BYTES: usize = 8 << 20;

/// Where a lane's memory comes from, and whether it takes all at once.
#[derive(Clone, Copy)]
struct Supply<'a> {
    device: &'a Device,
    at_once: bool,
}

impl Supply<'_> {
    fn room<T: Pod>(self, most: usize) -> Result<Room<T>> {
        let mut room = Room { device: self.device.clone(), most, buffer: None };
        if self.at_once {
            room.of(most)?;
        }
        Ok(room)
    }
}

/// Device memory that is kept from batch to batch. It may grow in a few steps up to what the largest
/// batch needs, so that small jobs stay small.
struct Room<T> {
    device: Device,
    most: usize,
    buffer: Option<Buffer<T>>,
}

impl<T: Pod> Room<T> {
    /// At least `count` items and the slack. If it had fewer, their contents are lost.
    fn of(&mut self, count: usize) -> Result<&mut Buffer<T>> {
        let slack = (READ_SLACK as usize).div_ceil(size_of::<T>());
        let kept = self.buffer.take().filter(|buffer| buffer.len() >= count + slack);
        let new = || Buffer::new(&self.device, grown(count, self.most) + slack);
        Ok(self.buffer.insert(kept.map_or_else(new, Ok)?))
    }

    fn holding(&mut self, items: &[T]) -> Result<&mut Buffer<T>> {
        let buffer = self.of(items.len())?;
        if !items.is_empty() {
            buffer.write(0, items)?;
        }
        Ok(buffer)
    }
}

/// How many items to make room for when `count` are needed.
fn grown(count: usize, most: usize) -> usize {
    most.min(4 * count).max(count)
}
