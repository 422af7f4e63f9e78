//! What a task queue must know of its tasks.

use gpu::Device;

/// The most that a lane takes at a time, and the device memory that it then needs.
#[derive(Debug, Clone, Copy)]
pub struct BatchSize {
    /// How many tasks.
    pub tasks: usize,
    /// What they weigh together.
    pub weight: usize,
    /// The bytes on the device.
    pub memory: usize,
    /// Whether such batches are sure to come. A lane then takes all its memory at once, since
    /// allocating can wait for the other lanes' kernels.
    pub is_certain: bool,
}

/// Tasks that a thread does one at a time, and a GPU in batches.
///
/// The GPU has a few lanes. Each has a thread and a stream of its own, so that one's copies and
/// narrow kernels overlap another's wide ones.
pub trait TaskKind: Send + Sync + 'static {
    /// One task.
    type Task: Send;
    /// Its result.
    type Done: Send;
    /// A thread's working memory.
    type Scratch: Default;
    /// A lane's.
    type Lane;

    /// How many lanes, with batches of how many tasks, keep a large GPU busy.
    fn lanes(&self) -> (usize, usize);
    /// The size of a batch of so many tasks.
    fn batch(&self, tasks: usize) -> BatchSize;
    /// The bytes on the device that all lanes have in common, for batches of so many tasks.
    fn shared_memory(&self, _tasks: usize) -> usize {
        0
    }
    /// How many bytes of input a task stands for.
    fn weight(task: &Self::Task) -> usize;
    /// Whether a GPU would do it faster than the threads. Only such tasks are a reason to wake one.
    fn suits_gpu(_: &Self::Task) -> bool {
        true
    }
    /// Does one task.
    fn on_cpu(scratch: &mut Self::Scratch, task: &Self::Task) -> Self::Done;
    /// Sets a lane up.
    fn lane(&self, device: &Device, batch: BatchSize) -> gpu::Result<Self::Lane>;
    /// Does a batch.
    fn on_gpu(lane: &mut Self::Lane, tasks: &[Self::Task]) -> gpu::Result<Vec<Self::Done>>;
    /// Waits until the results of a lane's last batch no longer need its memory.
    fn rest(_: &mut Self::Lane) {}
}
