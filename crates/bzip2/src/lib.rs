//! The bzip2 format, in both directions. Internal: use the `warpmill` crate.
//!
//! An [`Encoder`] cuts its input into blocks, has the scheduler code them as tasks, and
//! joins their bits into one stream. A [`Decoder`] has it try every place that looks like the
//! start of a block, and keeps the results that the stream really leads to. The code for one block
//! is in `cpu` and that for a batch in `gpu`, and neither knows of threads. Every choice of the
//! encoder depends on the data and the level alone, so both write the same bytes.

mod bits;
mod cpu;
mod decoder;
mod encoder;
mod extent;
mod fault;
mod format;
mod gpu;
mod layout;
mod readers;
mod runs;

use exec::Target;

pub use cpu::{MOST_TRANSFORMED, Skimmer, inverse, rotations, transform};
pub use decoder::{Decoder, Receipt};
pub use encoder::Encoder;
pub use extent::Extent;
pub use fault::Fault;

/// What an encoder or a decoder may use. Tests make the sizes tiny.
#[derive(Clone)]
pub struct Job {
    /// How many threads work. With one and no GPU, that is the caller's own.
    pub threads: usize,
    /// Where the blocks are coded.
    pub target: Target,
    /// The most blocks in a batch on the GPU.
    pub batch_blocks: usize,
    /// How many bytes the decoder searches for blocks at a time.
    pub span_bytes: usize,
    /// How many bytes the encoder puts in a block for each level. This alone shows in the output.
    pub level_bytes: usize,
}

impl Job {
    /// A job on this many threads.
    pub fn new(threads: usize) -> Self {
        let level_bytes = format::LEVEL_BYTES;
        Self {
            threads,
            target: Target::Cpu,
            batch_blocks: usize::MAX,
            span_bytes: 2 << 20,
            level_bytes,
        }
    }

    fn resources(&self) -> exec::Job {
        exec::Job { target: self.target.clone(), ..exec::Job::on_cpu(self.threads) }
    }
}
