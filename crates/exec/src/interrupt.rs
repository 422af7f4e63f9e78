//! A way for another thread to end a job early.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use column::{Error, Result};

/// A flag that its clones share. A job looks at it between chunks, and fails once it is raised.
#[derive(Debug, Clone, Default)]
pub struct Interrupt {
    is_raised: Arc<AtomicBool>,
    parent: Option<Arc<Interrupt>>,
}

impl Interrupt {
    /// One that is raised with it, and may be without it too.
    #[must_use]
    pub fn child(&self) -> Self {
        Self { is_raised: Arc::default(), parent: Some(self.clone().into()) }
    }

    /// Asks the job to end.
    pub fn raise(&self) {
        self.is_raised.store(true, Relaxed);
    }

    /// Readies it for another job, once the last has ended.
    pub fn lower(&self) {
        self.is_raised.store(false, Relaxed);
    }

    /// Fails if it has been raised.
    pub fn check(&self) -> Result<()> {
        match self.is_raised.load(Relaxed) {
            true => Err(Error::io("the job")(io::ErrorKind::Interrupted.into())),
            false => self.parent.as_deref().map_or(Ok(()), Self::check),
        }
    }
}
