//! A finished job. That of a group-by holds the groups and their order, and `values` works out a
//! cell only when it is asked for, so that printing is parallel and needs no second copy.

mod functions;
mod lookalikes;
mod moments;
mod order;
mod values;

use std::thread::JoinHandle;

use column::{Kind, Names, Result, Value};
use exec::Report;
use formats::output::Rows;
use rayon::ThreadPool;

pub use moments::deviation_of;
pub use values::Totals;

use crate::plan::Outline;
use order::Ranked;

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

struct Grouped {
    totals: Totals,
    outline: Outline,
    rows: Vec<Ranked>,
}

impl Answer {
    /// Rows that were worked out already.
    pub fn new(rows: impl Rows + Send + 'static, pool: ThreadPool, report: Report) -> Self {
        Self { rows: Box::new(rows), report, pool, releasing: None }
    }

    pub(crate) fn of_groups(
        totals: Totals,
        outline: Outline,
        pool: ThreadPool,
        mut report: Report,
    ) -> Result<Self> {
        let rows = pool.install(|| order::arrange(&totals, &outline, &mut report.notices))?;
        Ok(Self::new(Grouped { totals, outline, rows }, pool, report))
    }
}

impl Rows for Grouped {
    fn names(&self) -> &Names {
        &self.outline.names
    }

    fn count(&self) -> usize {
        self.rows.len()
    }

    fn kind(&self, column: usize) -> Kind {
        self.outline.columns[column].kind()
    }

    fn value(&self, row: usize, column: usize) -> Value<'_> {
        self.totals.value(self.rows[row].group, &self.outline.columns[column])
    }

    fn prefetch(&self, row: usize) {
        order::prefetch_after(&self.totals, &self.rows, row);
    }
}

impl Drop for Answer {
    fn drop(&mut self) {
        let _ = self.releasing.take().map(JoinHandle::join);
    }
}
