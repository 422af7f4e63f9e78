//! Selection on a GPU. All that a pass or a batch of segments needs lies in one arena, which is
//! a small share of the values' size and lasts from call to call.

mod answers;
mod passes;
mod pieces;
mod quantiles;
mod routes;
mod rows;
mod sampler;
mod segments;
mod source;
mod tensor;

use gpu::primitives::Sort;
use gpu::{Buffer, Device, Result, Staging, StagingPool};

use self::passes::{Kernels, Launches};
pub use self::quantiles::Asked;
use self::sampler::Samplers;
use self::source::Source;
pub use self::tensor::{Axis, TensorRows};
use crate::layout::{GRID_STRETCHES, MOST_BINS, TOTAL_BINS, WINDOW_SLOTS, Window};
use crate::work::Work;

/// The arena's share of the values' bytes. The sample and the counts come on top.
const ARENA_SHARE: f64 = 0.035;

/// Loads every module that a selection may need.
pub fn load_kernels(device: &Device) -> Result<()> {
    Kernels::load(device)?;
    rows::load_kernels(device)?;
    pieces::load_kernels(device)?;
    quantiles::load_kernels(device)?;
    Sort::<u32>::new(device, 1).map(drop)
}

pub struct Workspace {
    device: Device,
    memory: Option<Memory>,
}

struct Memory {
    device: Device,
    kernels: Kernels,
    samplers: Samplers,
    staging_pool: StagingPool,
    /// A pass sends its small tables and fetches its totals through it, and so waits only once.
    staging: Staging,
    windows: Buffer<Window>,
    forms: Buffer<u32>,
    wanted: Buffer<u8>,
    totals: Buffer<u64>,
    arena: Buffer<u64>,
}

impl Workspace {
    pub fn new(device: &Device) -> Self {
        Self { device: device.clone(), memory: None }
    }

    /// Fills every segment's slots and its number of NaNs.
    pub fn answer(&mut self, work: &Work, slots: &mut [u64], nans: &mut [u64]) -> Result<()> {
        let memory = match &mut self.memory {
            Some(memory) => memory,
            None => self.memory.insert(Memory::new(&self.device)?),
        };
        let bytes = work.parts.values * work.coding.width as usize;
        memory.reserve(
            ((bytes as f64 * ARENA_SHARE) as usize / 8).max(2 * work.tuning.few_keys as usize),
        )?;
        let mut source = Source::new(&self.device, work)?;
        for number in segments::answer_short(memory, &mut source, work, slots, nans)? {
            let range = work.parts.range(number);
            let mut passes = Launches::new(memory, &mut source, range.clone(), work.coding);
            let slots = &mut slots[number * work.width..][..work.width];
            nans[number] = work.drive(&mut passes, range.len(), slots)?;
        }
        Ok(())
    }
}

impl Memory {
    fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            device: device.clone(),
            kernels: Kernels::load(device)?,
            samplers: Samplers::new(device)?,
            staging_pool: StagingPool::new(device),
            staging: Staging::new(device, 1)?,
            windows: Buffer::new(device, WINDOW_SLOTS as usize)?,
            forms: Buffer::new(device, GRID_STRETCHES as usize)?,
            wanted: Buffer::new(device, MOST_BINS as usize)?,
            totals: Buffer::new(device, (TOTAL_BINS + MOST_BINS) as usize)?,
            arena: Buffer::new(device, 2)?,
        })
    }

    /// Grows the arena to `words`, or as far toward that as a quarter of the free memory allows.
    fn reserve(&mut self, words: usize) -> Result<()> {
        if self.arena.len() < words {
            let words = words.min(self.device.room()? / 4 / 8);
            if self.arena.len() < words {
                self.arena = Buffer::new(&self.device, words)?;
            }
        }
        Ok(())
    }
}
