//! A result that is worked out, and waits to be written.

use std::sync::Arc;
use std::thread::JoinHandle;

use column::Result;
use exec::{Report, ThreadPool};
use formats::output::{Destination, Parts, write_rows};

/// The rows of a result, and an account of the work.
pub struct Answer {
    /// The rows.
    pub rows: Box<dyn Parts + Send>,
    /// How the work went.
    pub report: Report,
    /// The job's threads, for writing the rows.
    pool: Arc<ThreadPool>,
    /// The thread that is giving the GPU's memory back.
    pub(crate) releasing: Option<JoinHandle<()>>,
}

impl Answer {
    /// Rows that were worked out already.
    pub fn new(
        rows: impl Parts + Send + 'static,
        pool: impl Into<Arc<ThreadPool>>,
        report: Report,
    ) -> Self {
        Self { rows: Box::new(rows), report, pool: pool.into(), releasing: None }
    }

    /// Writes its rows.
    pub fn write(&self, destination: Destination<'_>) -> Result<()> {
        write_rows(&*self.rows, &self.pool, destination)
    }
}

impl Drop for Answer {
    fn drop(&mut self) {
        let _ = self.releasing.take().map(JoinHandle::join);
    }
}
