//! Lets the threads that encode a job's output borrow the cores of those that scan its input.
//!
//! If all ran at once, the system would stop some in the middle of a chunk, and those with later chunks would
//! wait for them. So for each core that is lent, one scanning thread rests between two chunks.

use parking_lot::{Condvar, Mutex};

/// A job's cores.
#[derive(Default)]
pub struct Cores {
    counts: Mutex<Counts>,
    returned: Condvar,
}

#[derive(Default)]
struct Counts {
    lent: usize,
    resting: usize,
}

impl Cores {
    /// Takes one at once.
    pub fn borrow(&self) -> Core<'_> {
        self.counts.lock().lent += 1;
        Core(self)
    }

    /// Rests for as long as the calling thread's core is lent. Nobody may be waiting for that thread.
    pub(crate) fn give_way(&self) {
        let mut counts = self.counts.lock();
        counts.resting += 1;
        self.returned.wait_while(&mut counts, |counts| counts.resting <= counts.lent);
        counts.resting -= 1;
    }
}

/// A core that is lent. Its thread must drop it before it waits for the scan.
pub struct Core<'a>(&'a Cores);

impl Drop for Core<'_> {
    fn drop(&mut self) {
        self.0.counts.lock().lent -= 1;
        self.0.returned.notify_one();
    }
}
