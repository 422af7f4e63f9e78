//! Has some threads rest while the GPU starts. The driver starts slowly beside busy cores.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

/// A start that takes longer is compiling kernels or powering the GPU up, and no idle core hastens that.
pub(crate) const LONGEST: Duration = Duration::from_millis(300);

#[derive(Default)]
pub(crate) struct Rest {
    /// How many more threads are to rest.
    wanted: AtomicUsize,
    deadline: OnceLock<Instant>,
    is_over: Mutex<bool>,
    ended: Condvar,
}

impl Rest {
    /// The start began at `since`, perhaps in an earlier job.
    pub fn begin(&self, threads: usize, since: Instant) {
        self.deadline.get_or_init(|| since + LONGEST);
        self.wanted.store(threads, Relaxed);
    }

    /// Waits for the end of the rest, if one more thread is to.
    pub fn join_if_wanted(&self) {
        if let Some(&deadline) = self.deadline.get()
            && self.wanted.fetch_update(Relaxed, Relaxed, |wanted| wanted.checked_sub(1)).is_ok()
        {
            self.ended.wait_while_until(&mut self.is_over.lock(), |is_over| !*is_over, deadline);
        }
    }

    pub fn end(&self) {
        *self.is_over.lock() = true;
        self.ended.notify_all();
    }
}
