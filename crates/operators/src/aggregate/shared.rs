//! A group-by that machines share. Each makes the same plan, scans its own portion of the input, and
//! gives a [`State`]. States merge in any order, and the last one gives the answer.

pub use crate::aggregate::pass::{Gathered, Outcome, late_text};
pub use crate::aggregate::state::{State, Values};

use column::Result;
use exec::{Job, Memory};
use formats::input::{Options, Origin};

use crate::aggregate::pass::{Merged, surviving_the_gpu};
use crate::aggregate::plan::Query;

impl Gathered {
    /// Scans the rows that the options give to this machine, and merges the states in.
    pub fn new(
        job: &Job,
        query: &Query,
        origins: Vec<Origin>,
        options: Options,
        states: impl IntoIterator<Item = Result<State>>,
    ) -> Result<Self> {
        let mut states = states.into_iter();
        // A state travels whole, so it is of no use to keep it out of memory.
        let mut job = Job { memory: Memory::unlimited(), ..job.clone() };
        let (mut gathered, lost) = surviving_the_gpu(&mut job, origins, |job, origins| {
            Self::scan(job, query, None, origins, options.clone(), Some(&mut states))
        })?;
        gathered.report.notices.extend(lost);
        Ok(gathered)
    }

    /// What another machine can merge.
    pub fn into_state(self) -> State {
        let Self { source, plan, merged, tally, pool, report, .. } = self;
        let Merged::Held { groups, side_groups, sealed, .. } = merged else {
            unreachable!("a shared job has no budget")
        };
        let notices = [source.notices(), report.notices].concat();
        pool.install(|| State::new(&plan, &groups, &side_groups, sealed, tally, notices))
    }

    /// Ends the job, once it has all rows. If the values were taken out of the states, `picked` is
    /// at first empty, and then has the words that [`Outcome::Ranks`] asked for.
    pub fn finish(self, picked: Option<Vec<i64>>) -> Result<Outcome> {
        Ok(self.conclude(picked)?)
    }
}
