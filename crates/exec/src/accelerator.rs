//! A job's GPU: asleep at first, then started, and perhaps lost.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use gpu::Patience;
use parking_lot::Mutex;

use crate::{Job, Target};

/// `G` is what the job sets up on the device.
pub struct Accelerator<G> {
    is_asleep: AtomicBool,
    /// It ends when the job no longer waits for the GPU to open or to compile.
    pub(crate) patience: Patience,
    /// It is held while the start is either kept or given up.
    deciding: Mutex<()>,
    set_up: OnceLock<G>,
    start_fault: OnceLock<gpu::Error>,
    loss: OnceLock<gpu::Error>,
}

impl<G> Accelerator<G> {
    /// It is asleep if the job may choose its device.
    pub fn new(job: &Job) -> Self {
        Self {
            is_asleep: matches!(job.target, Target::Auto { .. }).into(),
            patience: Patience::default(),
            deciding: Mutex::default(),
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
        let outcome = set_up();
        let _deciding = self.deciding.lock();
        let error = match outcome {
            Ok(_) if self.patience.has_ended() => Patience::too_late(),
            Ok(made) => {
                self.is_asleep.store(false, Relaxed);
                self.set_up.get_or_init(|| made);
                return Ok(());
            }
            Err(error) => error,
        };
        Err(self.start_fault.get_or_init(|| error).clone())
    }

    /// Gives up a start that is under way, since no work is left for the GPU.
    pub(crate) fn abandon_start(&self) {
        let _deciding = self.deciding.lock();
        if self.set_up.get().is_none() {
            self.patience.end();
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
