//! Group-bys as cases of the shared harness.

#[path = "../../../formats/tests/harness/mod.rs"]
mod harness;

use column::rank::Rank;
use exec::{Job, Report};
use formats::input::{Options, Origin};
use formats::output::{Destination, write_rows};
pub use harness::{Setup, compressed, plain_records};

use warpmill_groupby::{Answer, Query, ranks, stats};

pub type Case = harness::Case<Query>;

impl harness::Engine for Query {
    fn run(
        &self,
        job: &Job<'_>,
        origins: Vec<Origin>,
        options: Options,
        to: Destination<'_>,
    ) -> column::Result<Report> {
        written(warpmill_groupby::run(job, self, Some(to.style()), origins, options)?, to)
    }
}

impl harness::Engine for ranks::Query {
    fn run(
        &self,
        job: &Job<'_>,
        origins: Vec<Origin>,
        options: Options,
        to: Destination<'_>,
    ) -> column::Result<Report> {
        written(ranks::run(job, self, Some(to.style()), origins, options)?, to)
    }
}

impl harness::Engine for stats::Query {
    fn run(
        &self,
        job: &Job<'_>,
        origins: Vec<Origin>,
        options: Options,
        to: Destination<'_>,
    ) -> column::Result<Report> {
        written(stats::run(job, self, Some(to.style()), origins, options)?, to)
    }
}

fn written(answer: Answer, to: Destination<'_>) -> column::Result<Report> {
    write_rows(&*answer.rows, &answer.pool, to).map(|()| answer.report.clone())
}

/// These ranks of a column of `file`.
pub fn select(file: impl AsRef<[u8]>, column: &str, ranks: &[Rank]) -> harness::Case<ranks::Query> {
    let query =
        ranks::Query { column: column.into(), ranks: ranks.into(), ..ranks::Query::default() };
    harness::Case::new(file, query)
}

/// The profile of `file`.
pub fn profile(file: impl AsRef<[u8]>) -> harness::Case<stats::Query> {
    harness::Case::new(file, stats::Query::default())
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
