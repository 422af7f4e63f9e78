//! A job's GPU: asleep at first, then started, and perhaps lost.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use parking_lot::RwLock;

use crate::{Job, Target};

/// `G` is what the job sets up on the device.
pub struct Accelerator<G> {
    is_asleep: AtomicBool,
    /// It is locked while the GPU starts.
    starting: RwLock<()>,
    /// How many more threads are to wait for that.
    to_rest: AtomicUsize,
    set_up: OnceLock<G>,
    start_fault: OnceLock<gpu::Error>,
    loss: OnceLock<gpu::Error>,
}

impl<G> Accelerator<G> {
    /// So many of the job's threads will rest while it starts.
    pub fn new(job: &Job, resting_threads: usize) -> Self {
        Self {
            is_asleep: matches!(job.target, Target::Auto { .. }).into(),
            starting: RwLock::default(),
            to_rest: resting_threads.into(),
            set_up: OnceLock::new(),
            start_fault: OnceLock::new(),
            loss: OnceLock::new(),
        }
    }

    /// Whether it may yet be woken.
    pub fn is_asleep(&self) -> bool {
        self.is_asleep.load(Relaxed)
    }

    /// Ends its sleep. Only the first caller is given true, and that one must start it.
    pub fn wake(&self) -> bool {
        self.is_asleep.swap(false, Relaxed)
    }

    /// Sets the job up on it. If that fails, the cause is kept too.
    pub fn start(&self, set_up: impl FnOnce() -> gpu::Result<G>) -> gpu::Result<()> {
        let _starting = self.starting.write();
        match set_up() {
            Ok(made) => {
                self.is_asleep.store(false, Relaxed);
                self.set_up.get_or_init(|| made);
                Ok(())
            }
            Err(error) => Err(self.start_fault.get_or_init(|| error).clone()),
        }
    }

    /// Between two steps: waits until it has started, if this thread is one of those to rest.
    pub(crate) fn rest(&self) {
        if !self.starting.is_locked_exclusive() {
            return;
        }
        if self.to_rest.fetch_update(Relaxed, Relaxed, |more| more.checked_sub(1)).is_ok() {
            drop(self.starting.read());
        }
    }

    /// What was set up, while the GPU works.
    pub fn get(&self) -> Option<&G> {
        if self.loss.get().is_some() { None } else { self.set_up.get() }
    }

    /// Gives it up after a fault.
    pub fn lose(&self, error: gpu::Error) {
        self.loss.get_or_init(|| error);
    }

    /// Why it could not start.
    pub fn start_fault(&self) -> Option<&gpu::Error> {
        self.start_fault.get()
    }

    /// Why it stopped after it had started.
    pub fn loss(&self) -> Option<&gpu::Error> {
        self.loss.get()
    }

    /// What was set up, even if the GPU was then lost.
    pub fn into_inner(self) -> Option<G> {
        self.set_up.into_inner()
    }
}
