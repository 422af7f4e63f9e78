//! Group-bys as cases of the shared harness.

#[path = "../../../table/tests/harness/mod.rs"]
mod harness;

pub use harness::Setup;
use table::input::{Options, Origin};
use table::job::{Job, Report};
use table::output::{Destination, write_rows};
use warpmill_groupby::Query;

pub type Case = harness::Case<Query>;

impl harness::Engine for Query {
    fn run(
        &self,
        job: &Job<'_>,
        origins: Vec<Origin>,
        options: Options,
        to: Destination<'_>,
    ) -> table::Result<Report> {
        let answer = warpmill_groupby::run(job, self, Some(to.style()), origins, options)?;
        write_rows(&answer, &answer.pool, to).map(|()| answer.report.clone())
    }
}

/// A group-by of `text`. With no keys it is one row for the whole.
pub fn ask(text: impl AsRef<[u8]>, keys: &str, aggregates: &str) -> Case {
    let keys = Some(keys.to_owned()).filter(|keys| !keys.is_empty());
    Case::new(text, Query { keys, aggregates: aggregates.into(), ..Query::default() })
}

impl Case {
    pub fn filter(self, condition: &str) -> Self {
        self.with(|case| case.query.filter = Some(condition.into()))
    }
}
