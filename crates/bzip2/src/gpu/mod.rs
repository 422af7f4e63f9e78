//! Batches of blocks on the GPU. Going in, `encode` drives everything from the block sort (`sort`)
//! to the bits. Coming out, the host reads each header, and `decode` drives everything up to the
//! block's bytes. Runs and checksums stay with the host's threads.

mod decode;
mod encode;
mod sort;

use bytemuck::Pod;
use gpu::primitives::{Key, Sort};
use gpu::{Buffer, Device, Error, Result};

pub use decode::BatchDecoder;
pub use encode::BatchEncoder;

/// A block's number is a byte of its keys.
const MOST_BLOCKS: usize = 256;

/// How many blocks a batch may have, if each needs `bytes` and the rest `fixed`.
fn blocks_that_fit(device: &Device, wanted: usize, bytes: usize, fixed: usize) -> Result<usize> {
    let room = device.room()?;
    match room.saturating_sub(fixed) / bytes {
        0 => Err(Error::OutOfMemory(fixed + bytes - room)),
        blocks => Ok(blocks.min(wanted).clamp(1, MOST_BLOCKS)),
    }
}

/// How many bits the numbers below `count` need.
fn bits_for(count: usize) -> u32 {
    count.next_power_of_two().ilog2()
}

/// Device memory that is kept from batch to batch, and grows when one needs more.
struct Room<T> {
    device: Device,
    buffer: Option<Buffer<T>>,
}

impl<T: Pod> Room<T> {
    fn new(device: &Device) -> Self {
        Self { device: device.clone(), buffer: None }
    }

    /// At least `count` items. If it had fewer, their contents are lost.
    fn of(&mut self, count: usize) -> Result<&mut Buffer<T>> {
        let kept = self.buffer.take().filter(|buffer| buffer.len() >= count);
        Ok(self.buffer.insert(kept.map_or_else(|| Buffer::new(&self.device, count), Ok)?))
    }

    fn holding(&mut self, items: &[T]) -> Result<&mut Buffer<T>> {
        let buffer = self.of(items.len())?;
        if !items.is_empty() {
            buffer.write(0, items)?;
        }
        Ok(buffer)
    }
}

/// A sort that is kept in the same way.
struct SortRoom<K>(Device, Option<(Sort<K>, usize)>);

impl<K: Key> SortRoom<K> {
    fn of(&mut self, count: usize) -> Result<&mut Sort<K>> {
        let kept = self.1.take().filter(|&(_, capacity)| capacity >= count);
        let new = || Sort::new(&self.0, count).map(|sort| (sort, count));
        Ok(&mut self.1.insert(kept.map_or_else(new, Ok)?).0)
    }
}
