//! Group-bys as cases of the shared harness.

#[path = "../../../formats/tests/harness/mod.rs"]
mod harness;

use column::rank::Rank;
use exec::{Job, Report};
use formats::input::{Options, Origin, Portion, Scope};
use formats::output::Destination;
pub use harness::{Setup, compressed, plain_records};

use warpmill_operators::aggregate::shared::{Gathered, Outcome, State};
use warpmill_operators::aggregate::{Query, ranks};
use warpmill_operators::{Answer, Plan, Summary, profile};

pub type Case = harness::Case<Query>;

impl harness::Engine for Query {
    fn run(
        &self,
        job: &Job,
        origins: Vec<Origin>,
        options: Options,
        to: Destination<'_>,
    ) -> column::Result<Report> {
        Plan::Read(origins, options).summary(Summary::Aggregate(self.clone())).write(job, to)
    }
}

impl harness::Engine for ranks::Query {
    fn run(
        &self,
        job: &Job,
        origins: Vec<Origin>,
        options: Options,
        to: Destination<'_>,
    ) -> column::Result<Report> {
        Plan::Read(origins, options).summary(Summary::Ranks(self.clone())).write(job, to)
    }
}

impl harness::Engine for profile::Query {
    fn run(
        &self,
        job: &Job,
        origins: Vec<Origin>,
        options: Options,
        to: Destination<'_>,
    ) -> column::Result<Report> {
        Plan::Read(origins, options).summary(Summary::Profile(self.clone())).write(job, to)
    }
}

fn written(answer: Answer, to: Destination<'_>) -> column::Result<Report> {
    answer.write(to).map(|()| answer.report.clone())
}

/// These ranks of a column of `file`.
pub fn select(file: impl AsRef<[u8]>, column: &str, ranks: &[Rank]) -> harness::Case<ranks::Query> {
    let query =
        ranks::Query { column: column.into(), ranks: ranks.into(), ..ranks::Query::default() };
    harness::Case::new(file, query)
}

/// The profile of `file`.
pub fn profile(file: impl AsRef<[u8]>) -> harness::Case<profile::Query> {
    harness::Case::new(file, profile::Query::default())
}

/// A group-by of `text`. With no keys it is one row for the whole.
pub fn ask(text: impl AsRef<[u8]>, keys: &str, aggregates: &str) -> Case {
    let keys = Some(keys.to_owned()).filter(|keys| !keys.is_empty());
    Case::new(text, Query { keys, aggregates: aggregates.into(), ..Query::default() })
}

impl Case {
    /// The groups of the `rows` that one machine reads, and of the states that it is given.
    fn gather(&self, rows: Scope, states: &[Vec<u8>]) -> Gathered {
        let folder = tempfile::tempdir().unwrap();
        let mut origins = Vec::new();
        for (number, bytes) in self.files.iter().enumerate() {
            let path = folder.path().join(format!("{number}.csv"));
            std::fs::write(&path, bytes).unwrap();
            origins.push(Origin::Path(path));
        }
        let job = Job::on_cpu(2);
        let mut options = self.options.clone();
        options.sharing.rows = rows;
        let states = states.iter().map(|bytes| State::from_bytes(bytes));
        Gathered::new(&job, &self.query, origins, options, states).unwrap()
    }

    /// The state of one of its files.
    pub fn state_of(&self, input: usize) -> Vec<u8> {
        self.gather(Scope::Only(Portion { input, bytes: None }), &[]).into_state().to_bytes()
    }

    /// The output when each file is scanned apart and their states are merged, as Dask does it.
    pub fn through_states(&self) -> String {
        let states = Vec::from_iter((0..self.files.len()).map(|input| self.state_of(input)));
        let Ok(Outcome::Done(answer)) = self.gather(Scope::Nothing, &states).finish(None) else {
            panic!("no answer to {:?}", self.query);
        };
        let mut out = Vec::new();
        written(*answer, Destination::Bytes(&mut out, &self.style)).unwrap();
        String::from_utf8(out).unwrap()
    }

    pub fn filter(self, condition: &str) -> Self {
        self.with(|case| case.query.filter = Some(condition.into()))
    }
}
