//! Threads for the loops that come before and after a scheduler's work, such as a sort.

use std::fmt::Display;

use column::{Error, Result};
pub use rayon::ThreadPool;
use rayon::ThreadPoolBuilder;

/// A pool of this many threads.
pub fn thread_pool(threads: usize) -> Result<ThreadPool> {
    let pool = ThreadPoolBuilder::new().num_threads(threads).build();
    pool.map_err(|error| cannot_start(threads, error))
}

pub(crate) fn cannot_start(threads: usize, cause: impl Display) -> Error {
    let file = format!("cannot start {threads} threads");
    Error::Io { file, error: std::io::Error::other(format!("{cause}; --threads N asks for fewer")) }
}
