//! Whether a thread does more by feeding the GPU or by working alone.

/// A thread's first seconds with the GPU, in which tables grow and its pace says little.
const TRIAL: f64 = 0.05;
/// The CPU must be faster by this much, since two devices' chunks are never quite alike.
const MARGIN: f64 = 1.1;
/// A GPU that learns from the rows gets this share of the time that the CPU would take for the whole job.
const LEARNING: f64 = 0.2;

/// What a job's threads have done on one device.
#[derive(Debug, Clone, Copy, Default)]
pub struct Pace {
    /// Bytes of input.
    pub bytes: u64,
    /// The seconds of all their steps there, with any waits.
    pub seconds: f64,
}

impl Pace {
    /// Whether the job's `threads` should feed a GPU that has room for more.
    pub fn favours_gpu(cpu: Self, gpu: Self, threads: usize) -> bool {
        gpu.seconds < TRIAL * threads as f64
            || MARGIN * gpu.bytes as f64 * cpu.seconds >= cpu.bytes as f64 * gpu.seconds
    }

    /// Whether it is too soon to judge a GPU that gets faster with the rows that it sees, in a job of `size` bytes.
    /// One of unknown size is taken to be as long again as it has been.
    pub fn is_too_soon(cpu: Self, gpu: Self, size: Option<u64>) -> bool {
        let size = size.unwrap_or(2 * (cpu.bytes + gpu.bytes));
        gpu.seconds * (cpu.bytes as f64) < LEARNING * size as f64 * cpu.seconds
    }
}
