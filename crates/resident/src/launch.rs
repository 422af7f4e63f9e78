//! The GPU that columns lie on, and the launching of kernels with a thread for each row.

use std::sync::Arc;

use bytemuck::{NoUninit, Pod};
use gpu::primitives::{self, Scan};
use gpu::{Buffer, Device, Kernel, Module, Pool, Result, StagingPool};
use rayon::prelude::*;

use crate::layout::*;

static ROWS: Module = gpu::module!("resident_rows");
static KEYS: Module = gpu::module!("resident_keys");
static PROGRAMS: Module = gpu::module!("resident_programs");

/// How many bytes a thread sends at a time.
const SENT_BYTES: usize = 4 << 20;

/// Loads the kernels of all steps, and says whether that could be done without the driver's compiler.
pub fn load_machine_code(device: &Device) -> bool {
    let mut modules = [&ROWS, &KEYS, &PROGRAMS].into_iter().chain(primitives::MODULES);
    modules.all(|module| device.load_machine_code(module))
}

/// A kernel, and how many of its blocks a multiprocessor takes.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    module: &'static Module,
    name: &'static str,
    threads: u32,
    blocks: u32,
}

impl Entry {
    pub const EVALUATE: Self =
        Self { module: &PROGRAMS, blocks: EVALUATE_BLOCKS, ..Self::of_rows("evaluate_columns") };
    pub const ADD_TOTALS: Self =
        Self { threads: TOTAL_THREADS, blocks: TOTAL_BLOCKS, ..Self::of_keys("add_totals") };

    pub const fn of_rows(name: &'static str) -> Self {
        Self { module: &ROWS, name, threads: ROW_THREADS, blocks: ROW_BLOCKS }
    }

    pub const fn of_keys(name: &'static str) -> Self {
        Self { module: &KEYS, ..Self::of_rows(name) }
    }
}

/// A GPU and its pool. All work is queued on one stream, and waits only where the host needs a count.
#[derive(Clone)]
pub struct Gpu(pub(crate) Arc<Pool>);

impl Gpu {
    /// That of a pool.
    pub fn new(pool: Arc<Pool>) -> Self {
        Self(pool)
    }

    /// Its device, whose buffers come from the pool.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// See [`Pool::reserve`].
    pub(crate) fn reserve(&self) -> &Device {
        &self.0.reserve
    }

    /// The way to it and back.
    pub fn staging_pool(&self) -> &StagingPool {
        &self.0.staging_pool
    }

    /// A buffer with arbitrary contents.
    pub fn buffer<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::new(self.device(), len)
    }

    /// A buffer of zeros.
    pub fn zeroed<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::zeroed(self.device(), len)
    }

    /// A copy of some items, which the threads of the current pool send.
    pub fn send<T: Pod + Sync>(&self, items: &[T]) -> Result<Buffer<T>> {
        let buffer = self.buffer(items.len())?;
        let share = SENT_BYTES / size_of::<T>();
        let send =
            |(number, own): (usize, &[T])| self.staging_pool().write(&buffer, number * share, own);
        items.par_chunks(share).enumerate().try_for_each(send)?;
        Ok(buffer)
    }

    pub(crate) fn fetch<T: Pod>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        self.staging_pool().fetch(buffer, 0..buffer.len())
    }

    /// Replaces each count by the sum of those before it, and gives the sum of all.
    pub(crate) fn exclusive_sums(&self, counts: &mut Buffer<u32>) -> Result<Buffer<u32>> {
        let mut total = Buffer::new(self.reserve(), 1)?;
        let count = counts.len();
        Scan::new(self.reserve(), count)?.exclusive_sums(counts, count, &mut total)?;
        Ok(total)
    }

    /// Queues a kernel for so many rows.
    ///
    /// # Safety
    /// The arguments are of its type, and lead to as much memory as `layout.h` says.
    pub(crate) unsafe fn launch<A: NoUninit>(
        &self,
        entry: Entry,
        rows: usize,
        arguments: &A,
    ) -> Result<()> {
        let kernel = Kernel::load(self.device(), entry.module, entry.name, entry.threads)?;
        let most_blocks = (self.device().info().multiprocessors * entry.blocks) as usize;
        let blocks = rows.div_ceil(entry.threads as usize).min(most_blocks);
        // SAFETY: the caller vouches for the arguments.
        unsafe { kernel.launch(blocks, arguments) }
    }
}
