//! Conversions as cases of the shared harness.

#[path = "../../../formats/tests/harness/mod.rs"]
mod harness;

use exec::{Job, Report};
use formats::input::{Options, Origin};
use formats::output::{Destination, Format};
pub use harness::{Setup, compressed, plain_records};

use warpmill_operators::rows::Query;
use warpmill_operators::{List, Plan};

pub type Case = harness::Case<Query>;

impl harness::Engine for Query {
    fn run(
        &self,
        job: &Job,
        origins: Vec<Origin>,
        options: Options,
        to: Destination<'_>,
    ) -> column::Result<Report> {
        Plan::Read(origins, options).rows(self.clone()).write(job, to)
    }
}

pub fn convert(text: impl AsRef<[u8]>) -> Case {
    Case::new(text, Query::default())
}

pub fn explode(text: impl AsRef<[u8]>, column: &str) -> Case {
    Case::new(
        text,
        Query { list: Some(List { column: column.into(), ..List::default() }), ..Query::default() },
    )
}

impl Case {
    pub fn filter(self, condition: &str) -> Self {
        self.with(|case| case.query.filter = Some(condition.into()))
    }

    pub fn select(self, columns: &str) -> Self {
        self.with(|case| case.query.select = Some(columns.into()))
    }

    pub fn json(self) -> Self {
        self.to(Format::JsonLines)
    }

    pub fn list(self, change: impl FnOnce(&mut List)) -> Self {
        self.with(|case| change(case.query.list.as_mut().unwrap()))
    }

    pub fn spread(self, names: &str) -> Self {
        self.list(|list| list.into = Some(names.into()))
    }
}
