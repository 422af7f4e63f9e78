//! A GPU that opens during a job may end that job, and have its caller do it anew in a better way.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use gpu::Device;

use crate::Interrupt;
use crate::cost::Anew;

/// What a job and its caller share for that.
pub struct Takeover {
    pub(crate) anew: Anew,
    /// Whether even fast threads would lose, so that watching their pace would only delay the GPU.
    pub(crate) is_certain: bool,
    /// Readies a GPU for the job while the threads work on, and says whether it could do that at once.
    prepare: Box<dyn Fn(&Device) -> bool + Send + Sync>,
    /// What ends the job.
    interrupt: Interrupt,
    results: AtomicU64,
    has_happened: AtomicBool,
}

impl Takeover {
    /// One that raises the `interrupt`, if it can `prepare` the GPU.
    pub fn new(
        anew: Anew,
        is_certain: bool,
        interrupt: Interrupt,
        prepare: impl Fn(&Device) -> bool + Send + Sync + 'static,
    ) -> Self {
        let prepare = Box::new(prepare);
        Self { anew, is_certain, prepare, interrupt, results: 0.into(), has_happened: false.into() }
    }

    /// Says how many rows or groups the job has gathered by now.
    pub fn note_results(&self, count: usize) {
        self.results.store(count as u64, Relaxed);
    }

    pub(crate) fn results(&self) -> u64 {
        self.results.load(Relaxed)
    }

    pub(crate) fn prepare(&self, device: &Device) -> bool {
        (self.prepare)(device)
    }

    pub(crate) fn end_job(&self) {
        self.has_happened.store(true, Relaxed);
        self.interrupt.raise();
    }

    /// Whether it has ended the job, whose result is then worthless.
    pub fn has_happened(&self) -> bool {
        self.has_happened.load(Relaxed)
    }
}
