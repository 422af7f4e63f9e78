//! The bzip2 format, in both directions. Internal: use the `warpmill` crate.
//!
//! An [`Encoder`] cuts its input into blocks (`runs`), has `workers` code them, and joins their
//! bits into one stream. A [`Decoder`] has workers try every place that looks like the start of a
//! block, and keeps the results that the stream really leads to. The code for one block is in
//! `cpu`, and knows nothing of threads. Every choice of the encoder depends on the data and the
//! level alone.

mod bits;
mod cpu;
mod decoder;
mod encoder;
mod fault;
mod format;
mod runs;
mod workers;

pub use cpu::{MOST_TRANSFORMED, inverse, rotations, transform};
pub use decoder::Decoder;
pub use encoder::Encoder;
pub use fault::Fault;

/// What an encoder or a decoder may use. No result depends on it.
#[derive(Debug, Clone)]
pub struct Job {
    /// How many threads code blocks. With one, that is the caller's own.
    pub threads: usize,
    /// How many bytes the decoder searches for blocks at a time. Tests make it tiny.
    pub span_bytes: usize,
}

impl Job {
    /// A job on this many threads.
    pub fn new(threads: usize) -> Self {
        Self { threads, span_bytes: 2 << 20 }
    }
}
