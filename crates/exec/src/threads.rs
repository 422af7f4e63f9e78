//! Threads for the loops that come before and after a scheduler's work, such as a sort.

use std::fmt::Display;

use column::{Error, Result};
use parking_lot::{Condvar, Mutex};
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

/// Lets two sets of threads share so many cores. If all ran at once, the one thread that writes would
/// get only its part of a core, and the job would wait for it.
pub struct Cores {
    turns: Mutex<Turns>,
    freed: Condvar,
}

/// Threads get their cores in the order in which they ask, since their outputs are wanted in order.
struct Turns {
    asked: usize,
    granted: usize,
}

impl Cores {
    /// So many idle ones.
    pub fn new(count: usize) -> Self {
        Self { turns: Turns { asked: 0, granted: count }.into(), freed: Condvar::new() }
    }

    /// Waits for an idle one.
    pub fn take(&self) -> Core<'_> {
        let mut turns = self.turns.lock();
        let own = turns.asked;
        turns.asked += 1;
        self.freed.wait_while(&mut turns, |turns| own >= turns.granted);
        Core(self)
    }
}

/// A core in use. Its thread must drop it before it waits for another thread.
pub struct Core<'a>(&'a Cores);

impl Drop for Core<'_> {
    fn drop(&mut self) {
        self.0.turns.lock().granted += 1;
        self.0.freed.notify_all();
    }
}
