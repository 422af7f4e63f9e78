//! A result that is all in memory.

use std::thread::JoinHandle;

use exec::{Report, ThreadPool};
use formats::output::Rows;

/// The rows of a result, and an account of the work.
pub struct Answer {
    /// The rows.
    pub rows: Box<dyn Rows + Send>,
    /// How the work went.
    pub report: Report,
    /// The job's threads, for writing the rows.
    pub pool: ThreadPool,
    /// The thread that is giving the GPU's memory back.
    pub(crate) releasing: Option<JoinHandle<()>>,
}

impl Answer {
    /// Rows that were worked out already.
    pub fn new(rows: impl Rows + Send + 'static, pool: ThreadPool, report: Report) -> Self {
        Self { rows: Box::new(rows), report, pool, releasing: None }
    }
}

impl Drop for Answer {
    fn drop(&mut self) {
        let _ = self.releasing.take().map(JoinHandle::join);
    }
}
