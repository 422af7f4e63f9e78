//! A way for another thread to end a job early.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use column::{Error, Result};

/// A flag that its clones share. A job looks at it between chunks, and fails once it is raised.
#[derive(Debug, Clone, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// Asks the job to end.
    pub fn raise(&self) {
        self.0.store(true, Relaxed);
    }

    /// Readies it for another job, once the last has ended.
    pub fn lower(&self) {
        self.0.store(false, Relaxed);
    }

    /// Fails if it has been raised.
    pub fn check(&self) -> Result<()> {
        match self.0.load(Relaxed) {
            true => Err(Error::io("the job")(io::ErrorKind::Interrupted.into())),
            false => Ok(()),
        }
    }
}
