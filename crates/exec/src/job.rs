//! What a job may use.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use column::Vectors;
use gpu::{Device, LazyPool, Pool, Power};

use crate::cost::{Decoding, Forecast, LostTime};
use crate::{Cores, Memory, Takeover};

/// Opens the GPU that a job may use.
pub type Opener = Arc<dyn Fn() -> gpu::Result<Device> + Send + Sync>;

/// Is told now and then how many bytes are done, and of how many if that is known.
pub type Progress = Arc<dyn Fn(u64, Option<u64>) + Send + Sync>;

/// Which devices do the work.
#[derive(Clone)]
pub enum Target {
    /// The CPU alone.
    Cpu,
    /// The GPU, or the job fails.
    Gpu(Opener),
    /// The CPU at once, and the GPU if the job turns out long enough.
    Auto {
        /// Opens the GPU.
        open: Opener,
        /// Whether it is open already.
        warm: bool,
    },
}

impl Target {
    /// A GPU that is open already, by name.
    pub fn this_gpu(device: Device) -> Self {
        Self::Gpu(Arc::new(move || Ok(device.clone())))
    }
}

/// Sizes and strategies. No result depends on them, and tests make them tiny.
#[derive(Debug, Clone)]
pub struct Tuning {
    /// The CPU's vector instructions.
    pub vectors: Vectors,
    /// Whether ordinary text may skip the state machine on the CPU.
    pub shortcuts: bool,
    /// What a thread reads at a time for itself. It should stay in the second-level cache.
    pub cpu_chunk_bytes: usize,
    /// What a thread works on at a time. It should stay in the first-level cache.
    pub block_bytes: usize,
    /// How large a thread's own groups usually grow before they are merged.
    pub thread_table_bytes: usize,
    /// What a thread reads at a time for the GPU.
    pub gpu_chunk_bytes: usize,
    /// What the GPU works on at a time.
    pub batch_bytes: usize,
    /// How many groups the GPU has room for at first.
    pub gpu_groups: usize,
    /// About how many rows an operator on whole tables holds at a time beyond its result.
    pub wave_rows: usize,
    /// Whether [`Target::Auto`] wakes the GPU without waiting to see if that pays.
    pub wake_at_once: bool,
    /// Whether all long keys get the same hash.
    pub collide: bool,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            vectors: Vectors::best(),
            shortcuts: true,
            cpu_chunk_bytes: 256 << 10,
            block_bytes: 16 << 10,
            thread_table_bytes: 1 << 20,
            gpu_chunk_bytes: 2 << 20,
            batch_bytes: 48 << 20,
            gpu_groups: 1_500_000,
            wave_rows: 1 << 21,
            wake_at_once: false,
            collide: false,
        }
    }
}

/// What a job may use.
#[derive(Clone)]
pub struct Job {
    /// Where it runs.
    pub target: Target,
    /// How many threads work.
    pub threads: usize,
    /// Their cores, which the encoders of its output may borrow.
    pub cores: Option<Arc<Cores>>,
    /// How much of the host's memory it may use.
    pub memory: Memory,
    /// The budget with which its target opens the GPU. Work that exceeds it need not open that to find out.
    pub gpu_memory: Option<usize>,
    /// Where its columns on the GPU get their memory.
    pub pool: LazyPool,
    /// Whether it only passes over chunks, and brings no whole columns to the GPU.
    pub only_scans: bool,
    /// What is known of its GPU before the job uses it.
    pub power: Power,
    /// When an earlier job began to open its GPU, if that is still under way.
    pub gpu_opening_since: Option<Instant>,
    /// That of its process, to which it adds its scans.
    pub lost_time: Arc<LostTime>,
    /// How many bytes of text the jobs that follow it will read. They gain too if it wakes the GPU.
    pub later_bytes: u64,
    /// How much Parquet they will decode, if all of their statement could run on a GPU.
    pub later_decoding: Option<Decoding>,
    /// What lets its GPU do all of it anew.
    pub takeover: Option<Arc<Takeover>>,
    /// The [`Forecast::overhead`] of what else would start with the GPU.
    pub gpu_overhead: f64,
    /// Whom to tell how far it is.
    pub progress: Option<Progress>,
    /// Sizes and strategies.
    pub tuning: Tuning,
}

impl Job {
    /// A job on so many threads, and no GPU.
    pub fn on_cpu(threads: usize) -> Self {
        let tuning = Tuning::default();
        Self {
            target: Target::Cpu,
            threads,
            cores: None,
            memory: Memory::unlimited(),
            gpu_memory: None,
            pool: LazyPool::default(),
            only_scans: false,
            power: Power::USUAL,
            gpu_opening_since: None,
            lost_time: Arc::default(),
            later_bytes: 0,
            later_decoding: None,
            takeover: None,
            gpu_overhead: 0.0,
            progress: None,
            tuning,
        }
    }

    /// How many threads an input of this size, if it is known, is worth.
    pub fn threads_for(&self, size: Option<u64>) -> usize {
        let chunks = size.map_or(u64::MAX, |size| size / self.tuning.cpu_chunk_bytes as u64);
        chunks.clamp(1, self.threads as u64) as usize
    }

    /// Whether it has asked for the GPU by name, and so fails without it.
    pub fn needs_gpu(&self) -> bool {
        matches!(self.target, Target::Gpu(_))
    }

    /// Whether its GPU would take no time to open.
    pub fn is_warm(&self) -> bool {
        matches!(self.target, Target::Auto { warm: true, .. })
    }

    /// Whether the process pays for opening and closing its GPU, whatever this job does.
    pub(crate) fn is_gpu_paid_for(&self) -> bool {
        self.is_warm() || self.gpu_opening_since.is_some()
    }

    /// Whether to wake its GPU, given a forecast of some of its work.
    pub fn wakes_for(&self, forecast: &Forecast) -> bool {
        self.tuning.wake_at_once || forecast.pays(self.is_gpu_paid_for())
    }

    /// Whether it may bring whole columns to a GPU.
    pub fn may_hold_columns(&self) -> bool {
        !self.only_scans && !matches!(self.target, Target::Cpu)
    }

    /// Its pool, for which it opens the GPU unless that has been done.
    pub fn open_pool(&self) -> gpu::Result<Option<Arc<Pool>>> {
        let pool = self.may_hold_columns().then_some(&self.pool);
        pool.map(|pool| pool.get_or_open(|| self.open_gpu())).transpose()
    }

    /// Has its pool give back what it does not keep between queries.
    pub fn rest_pool(&self) {
        self.pool.get().into_iter().for_each(|pool| pool.rest());
    }

    /// Has all that open its GPU get the same device, and so spend from one budget.
    pub fn share_one_budget(&mut self) {
        let before = self.clone();
        let opened = OnceLock::new();
        if let Target::Gpu(open) | Target::Auto { open, .. } = &mut self.target {
            *open = Arc::new(move || opened.get_or_init(|| before.open_gpu()).clone());
        }
    }

    /// Where work beside it runs, such as the compression of its output. That work never needs the GPU,
    /// and takes at most a third of the memory that is free when it joins.
    pub fn target_beside(&self) -> Target {
        if matches!(self.target, Target::Cpu) {
            return Target::Cpu;
        }
        let job = self.clone();
        let open = Arc::new(move || {
            let device = job.open_gpu()?;
            // The job may yet need all that the user has allowed it.
            if device.capacity() < device.info().memory {
                return Err(gpu::Error::Unavailable("its budget is the job's own".into()));
            }
            Ok(device.with_budget(device.room()? / 3))
        });
        Target::Auto { open, warm: self.is_warm() || self.needs_gpu() }
    }

    /// Opens its GPU, within its budget. The columns in its pool count against that.
    pub fn open_gpu(&self) -> gpu::Result<Device> {
        if let Some(pool) = self.pool.get() {
            return Ok(pool.device.without_cache());
        }
        let (Target::Gpu(open) | Target::Auto { open, .. }) = &self.target else {
            return Err(gpu::Error::Unavailable("the job is for the CPU".into()));
        };
        open()
    }
}
