//! What work on whole tables keeps from one query to the next: freed device memory, and pinned slots.

use std::sync::Arc;

use parking_lot::{Mutex, RwLock};

use crate::{Device, Error, Result, StagingPool};

/// Work that finds the GPU full is left to the CPU, which needs room there to fetch its input. So one part
/// in this many of the budget is kept for that, up to so many bytes.
const RESERVED_SHARE: usize = 16;
const MOST_RESERVED_BYTES: usize = 4 << 20;

/// A device whose buffers come from a cache, and the way to and from it.
pub struct Pool {
    /// All that use its buffers queue their work on its compute stream.
    pub device: Device,
    /// The same with all of its budget, for buffers that are soon given back.
    pub reserve: Device,
    /// Downloads share it. One that has found no room holds it alone, and so has all of the reserve.
    pub downloads: RwLock<()>,
    /// How many of them have failed, and why the last did.
    pub failed_downloads: Mutex<Option<(u64, Error)>>,
    /// It carries ordinary memory there and back.
    pub staging_pool: StagingPool,
    /// The most bytes that stay idle between queries.
    kept_bytes: usize,
}

impl Pool {
    /// Gives back the idle memory that it is not to keep between queries.
    pub fn rest(&self) {
        self.device.cache.iter().for_each(|cache| cache.trim(self.kept_bytes));
    }
}

/// A pool that is made when it is first wanted. Its clones share it.
#[derive(Clone)]
pub struct LazyPool {
    pool: Arc<Mutex<Option<Arc<Pool>>>>,
    kept_share: usize,
}

impl LazyPool {
    /// Between queries it keeps at most one part in `kept_share` of the GPU's memory idle.
    pub fn new(kept_share: usize) -> Self {
        Self { pool: Arc::default(), kept_share }
    }

    /// The pool, if it has been made.
    pub fn get(&self) -> Option<Arc<Pool>> {
        self.pool.lock().clone()
    }

    /// The pool, on the device that `open` gives if there is none yet.
    pub fn get_or_open(&self, open: impl FnOnce() -> Result<Device>) -> Result<Arc<Pool>> {
        if let Some(pool) = self.get() {
            return Ok(pool);
        }
        let reserve = open()?.with_cache();
        let capacity = reserve.capacity();
        let device = reserve.reserving(MOST_RESERVED_BYTES.min(capacity / RESERVED_SHARE));
        let pool = Pool {
            staging_pool: StagingPool::new(&device),
            device,
            reserve,
            downloads: RwLock::default(),
            failed_downloads: Mutex::default(),
            kept_bytes: capacity / self.kept_share,
        };
        Ok(self.pool.lock().get_or_insert(pool.into()).clone())
    }

    /// Gives back all that is idle. Buffers that are still in use are given back as they are dropped.
    pub fn close(&self) {
        if let Some(pool) = self.pool.lock().take() {
            pool.device.cache.iter().for_each(|cache| cache.close());
            pool.staging_pool.clear();
        }
    }
}

impl Default for LazyPool {
    /// One that takes little from other users of the GPU.
    fn default() -> Self {
        Self::new(32)
    }
}
