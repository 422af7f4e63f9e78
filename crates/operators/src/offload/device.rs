//! An open GPU, the kernels of `kernels/offload`, and the copies that all threads make to and from it.

use std::ops::Range;

use bytemuck::Pod;
use exec::Job;
use gpu::primitives::{Scan, Sort};
use gpu::{Buffer, Device, Kernel, Module, Result, StagingPool};
use rayon::prelude::*;

use super::layout::{
    GatherArguments, HashIndex, ListArguments, MixArguments, NumberArguments, OFFLOAD_THREADS,
    ProbeArguments,
};
use crate::parallel::{shares, try_chain};

static MODULE: Module = gpu::module!("offload/offload");

/// The most rows that the device-wide sort takes.
pub const MOST_ROWS: usize = (1 << 30) - 1;
/// How many bytes a thread copies at a time. They stay in its cache on the way.
const SHARE_BYTES: usize = 512 << 10;

pub struct Kernels {
    number_rows: Kernel<NumberArguments>,
    pub gather_digits: Kernel<GatherArguments>,
    pub mix_words: Kernel<MixArguments>,
    pub find_buckets: Kernel<HashIndex>,
    pub probe_index: Kernel<ProbeArguments>,
    pub list_pairs: Kernel<ListArguments>,
}

pub struct Gpu {
    pub device: Device,
    pub kernels: Kernels,
    /// The bits of a hash that count. Tests take few, so that keys collide.
    pub hash_mask: u64,
    staging_pool: StagingPool,
}

/// The blocks of a launch with a thread for each of so many items.
pub fn blocks(items: usize) -> usize {
    items.div_ceil(OFFLOAD_THREADS as usize)
}

impl Gpu {
    pub fn open(job: &Job) -> Result<Self> {
        let device = job.open_gpu()?;
        let kernels = Kernels {
            number_rows: Kernel::load(&device, &MODULE, "number_rows", OFFLOAD_THREADS)?,
            gather_digits: Kernel::load(&device, &MODULE, "gather_digits", OFFLOAD_THREADS)?,
            mix_words: Kernel::load(&device, &MODULE, "mix_words", OFFLOAD_THREADS)?,
            find_buckets: Kernel::load(&device, &MODULE, "find_buckets", OFFLOAD_THREADS)?,
            probe_index: Kernel::load(&device, &MODULE, "probe_index", OFFLOAD_THREADS)?,
            list_pairs: Kernel::load(&device, &MODULE, "list_pairs", OFFLOAD_THREADS)?,
        };
        // These load their modules, so that no operator waits for the driver to compile one.
        Sort::<u32>::new(&device, 0)?;
        Scan::new(&device, 0)?;
        let hash_mask = if job.tuning.collide { 3 } else { u64::MAX };
        Ok(Self { kernels, hash_mask, staging_pool: StagingPool::new(&device), device })
    }

    /// 0, 1, 2 and so on.
    pub fn numbers(&self, count: usize) -> Result<Buffer<u32>> {
        let numbers = Buffer::new(&self.device, count)?;
        let arguments = NumberArguments { numbers: numbers.pointer(), count: count as u64 };
        // SAFETY: the buffer has room for so many.
        unsafe { self.kernels.number_rows.launch(blocks(count), &arguments)? };
        Ok(numbers)
    }

    /// Fills a buffer's first `count` items, after the queued kernels. `items_of` gives any range of them.
    pub fn send<T: Pod + Sync>(
        &self,
        to: &Buffer<T>,
        count: usize,
        items_of: &(dyn Fn(Range<usize>) -> Vec<T> + Sync),
    ) -> Result<()> {
        let send = |share: Range<usize>| self.staging_pool.write(to, share.start, &items_of(share));
        shares(count, SHARE_BYTES / size_of::<T>()).try_for_each(send)
    }

    /// A buffer's first `count` items, after the queued kernels.
    pub fn fetch(&self, from: &Buffer<u32>, count: usize) -> Result<Vec<u32>> {
        let all = Vec::from_par_iter(shares(count, SHARE_BYTES / size_of::<u32>()));
        let lengths = Vec::from_iter(all.iter().map(Range::len));
        try_chain(&lengths, |at| self.staging_pool.fetch(from, all[at].clone()))
    }
}
