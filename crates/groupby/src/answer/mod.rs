//! A finished group-by. It holds the groups and their order, and `values` works out a cell only
//! when it is asked for, so that printing is parallel and needs no second copy.

mod functions;
mod order;
mod values;

use std::thread::JoinHandle;

use rayon::ThreadPool;
use table::job::Report;
use table::output::{Rows, Value};
use table::{Kind, Names, Result};

use crate::groups::Groups;
use crate::plan::{Outline, Plan};
use order::Ranked;
use values::Totals;

/// The rows of a group-by, and an account of the work.
pub struct Answer {
    /// How the work went.
    pub report: Report,
    /// The job's threads, for writing the rows.
    pub pool: ThreadPool,
    totals: Totals,
    outline: Outline,
    rows: Vec<Ranked>,
    /// The thread that is giving the GPU's memory back.
    pub(crate) releasing: Option<JoinHandle<()>>,
}

impl Answer {
    pub(crate) fn new(
        (plan, outline): (Plan, Outline),
        mut shards: Vec<Groups>,
        fractional: &[u32],
        pool: ThreadPool,
        report: Report,
    ) -> Result<Self> {
        if plan.keys.is_empty() && shards.iter().all(|shard| shard.count() == 0) {
            shards[0].insert(0, &[0, 0]);
        }
        let fractional = fractional.iter().zip(&outline.fractional);
        let fractional = fractional.map(|(&seen, &always)| seen != 0 || always).collect();
        let totals = Totals { plan, shards, fractional };
        let rows = pool.install(|| order::arrange(&totals, &outline))?;
        Ok(Self { report, pool, totals, outline, rows, releasing: None })
    }
}

impl Rows for Answer {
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
