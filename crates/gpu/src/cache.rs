//! Keeps freed device memory for later buffers. The driver takes far longer to allocate and free than a
//! kernel takes to fill a buffer, and it waits for the GPU to do so.
//!
//! Memory is reused without waiting, so all that use it must queue their work on one stream.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::{Backend, Error, Result};

const LEAST_BYTES: usize = 512;
/// How many sizes lie between two powers of two.
const SIZES_TO_A_DOUBLING: usize = 8;

pub(crate) struct Cache {
    backend: Arc<dyn Backend>,
    idle: Mutex<Idle>,
}

#[derive(Default)]
struct Idle {
    by_size: HashMap<usize, Vec<u64>>,
    bytes: usize,
    is_closed: bool,
}

/// The size of the allocation that serves so many bytes.
fn size_for(bytes: usize) -> usize {
    let step = bytes.max(LEAST_BYTES).next_power_of_two() / (2 * SIZES_TO_A_DOUBLING);
    bytes.max(LEAST_BYTES).next_multiple_of(step)
}

impl Cache {
    pub fn new(backend: Arc<dyn Backend>) -> Self {
        Self { backend, idle: Mutex::default() }
    }

    /// How many bytes wait to be used again.
    pub fn idle_bytes(&self) -> usize {
        self.idle.lock().bytes
    }

    /// Takes idle memory, or else new. It then keeps at most `unspent` bytes idle.
    pub fn allocate(&self, bytes: usize, unspent: usize) -> Result<u64> {
        let size = size_for(bytes);
        let mut idle = self.idle.lock();
        if let Some(address) = idle.by_size.get_mut(&size).and_then(Vec::pop) {
            idle.bytes -= size;
            return Ok(address);
        }
        drop(idle);
        self.trim(unspent);
        match self.backend.allocate(size) {
            Err(Error::OutOfMemory(_)) if self.idle_bytes() > 0 => {
                self.trim(0);
                self.backend.allocate(size)
            }
            outcome => outcome,
        }
    }

    /// # Safety
    /// `address` came from `allocate` for so many bytes, and is not used again.
    pub unsafe fn free(&self, address: u64, bytes: usize) {
        let mut idle = self.idle.lock();
        idle.by_size.entry(size_for(bytes)).or_default().push(address);
        idle.bytes += size_for(bytes);
        if idle.is_closed {
            drop(idle);
            self.trim(0);
        }
    }

    /// Gives idle memory back until at most so many bytes are left. The largest allocations go first, since
    /// each costs the driver about the same.
    pub fn trim(&self, most_bytes: usize) {
        let mut idle = self.idle.lock();
        while idle.bytes > most_bytes {
            let sizes = idle.by_size.iter_mut().filter(|(_, addresses)| !addresses.is_empty());
            let (&size, addresses) = sizes.max_by_key(|(size, _)| **size).expect("some is idle");
            let address = addresses.pop().expect("it has one");
            idle.bytes -= size;
            // SAFETY: nobody has it.
            unsafe { self.backend.free(address) };
        }
    }

    /// Keeps nothing from now on.
    pub fn close(&self) {
        self.idle.lock().is_closed = true;
        self.trim(0);
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        self.trim(0);
    }
}
