//! The memory that a thread reads its chunks into. It is pinned once the GPU takes them.

use std::sync::Arc;

use gpu::{Device, Lane, Ring};

use crate::{Scheduler, Tuning, Work};

/// How much larger than its share of the input a chunk's slot is, so that its last record can end
/// in it.
pub const SLOT_EXTRA: usize = (2 << 10) + 1 + column::Text::PADDING;

/// Less GPU memory than this cannot hold a batch and what a block of threads makes of it.
const LEAST_MEMORY: usize = 2 << 20;

/// Opens a scheduler's GPU, and meanwhile maps pinned slots for each of its threads.
pub fn open_with_ring(scheduler: &Scheduler<impl Work>) -> gpu::Result<(Device, Arc<Ring>)> {
    let threads = scheduler.threads;
    let slot_bytes = scheduler.job.tuning.gpu_chunk_bytes + SLOT_EXTRA;
    let (device, ring) = std::thread::scope(|scope| {
        let mapping = scope.spawn(|| Ring::new(threads, slot_bytes));
        let device = scheduler.open_gpu();
        (device, mapping.join().expect("mapping memory does not panic"))
    });
    let device = device?;
    let lacking = LEAST_MEMORY.saturating_sub(device.room()?);
    if lacking > 0 {
        return Err(gpu::Error::OutOfMemory(lacking));
    }
    let ring = ring?;
    let ring = scheduler.monitor.phase("pin memory", || ring.pin(&device));
    Ok((device, Arc::new(ring)))
}

/// One thread's slots.
pub struct InputSlot {
    ordinary: Vec<u8>,
    lane: Option<Lane>,
}

impl InputSlot {
    /// It has no pinned memory yet.
    pub fn new(tuning: &Tuning) -> Self {
        Self { ordinary: vec![0; tuning.cpu_chunk_bytes + SLOT_EXTRA], lane: None }
    }

    /// The slot for a chunk that the CPU works on.
    pub fn for_cpu(&mut self) -> &mut [u8] {
        &mut self.ordinary
    }

    /// Whether its next slot for the GPU is still crossing the link.
    pub fn is_backed_up(&self) -> bool {
        self.lane.as_ref().is_some_and(Lane::is_backed_up)
    }

    /// Lends `fill` a slot of the ring. See [`Lane::with_slot`].
    pub fn for_gpu<R>(
        &mut self,
        ring: &Arc<Ring>,
        fill: impl FnOnce(&mut [u8]) -> R,
    ) -> gpu::Result<R> {
        let lane = match &mut self.lane {
            Some(lane) => lane,
            none => none.insert(ring.lane()?),
        };
        lane.with_slot(fill)
    }
}
