//! A group-by that machines share. Each makes the same plan, scans its own portion of the input, and
//! gives a [`State`]. States merge in any order, and the last one gives the answer.

mod state;

use rayon::ThreadPool;
use table::input::{Options, Origin, Source};
use table::job::{Job, Report, Target, thread_pool};
use table::{Error, Result};

pub use state::{State, Values};

use crate::cpu::Tally;
use crate::groups::Groups;
use crate::held::{self, Sealed};
use crate::key::Hasher;
use crate::plan::{Outline, Plan, Query, plan};
use crate::scan::{Scan, Station, Stop};
use crate::shards::Shards;
use crate::{Answer, distinct};

/// The groups of the rows that a machine has read, and of the states that it was given.
pub struct Gathered {
    source: Source,
    plan: Plan,
    outline: Outline,
    groups: Vec<Groups>,
    sealed: Vec<Sealed>,
    tally: Tally,
    pool: ThreadPool,
    report: Report,
}

/// What comes of all the rows.
pub enum Outcome {
    /// The answer.
    Done(Box<Answer>),
    /// These columns were taken for numbers, and hold text. The job must be done again.
    Misjudged(Vec<String>),
    /// The values were taken out of the states, and those of these ranks from 0 are needed.
    Ranks {
        /// In the order in which their words are to be given.
        ranks: Vec<u64>,
        /// Whether the values are ranked as doubles.
        fractional: bool,
    },
}

impl Gathered {
    /// Scans the rows that the options give to this machine, and merges the states in.
    pub fn new(
        job: &Job<'_>,
        query: &Query,
        (origins, options): (Vec<Origin>, Options),
        states: impl IntoIterator<Item = Result<State>>,
    ) -> Result<Self> {
        let again: Option<Vec<_>> = origins.iter().map(Origin::again).collect();
        let mut source = Source::open(origins, options.clone(), job.tuning.vectors, job.threads)?;
        let (plan, outline) = plan(query, &mut source, Hasher::new(job.tuning.collide))?;
        let (pool, shards) = (thread_pool(job.threads)?, Shards::new(&plan));
        let scanned = Scan::new(job, &plan, &source, (&shards, &pool)).run().and_then(
            |(tally, report, mut station)| {
                let spilled =
                    station.as_mut().and_then(Station::take_held).map(|mut logs| logs.spill());
                shards.held.lock().extend(spilled.transpose().map_err(Stop::GpuLost)?);
                Ok((tally, report))
            },
        );
        let (mut tally, mut report) = match (scanned, again, job.target) {
            (Ok(scanned), ..) => scanned,
            (Err(Stop::Input(failure)), ..) => return Err(failure.into_error()),
            (Err(Stop::GpuLost(error)), Some(again), Target::Auto { .. }) => {
                let job = Job { target: Target::Cpu, ..job.clone() };
                let mut gathered = Self::new(&job, query, (again, options), states)?;
                gathered
                    .report
                    .notices
                    .push(format!("{error}; its part was done again on the CPU"));
                return Ok(gathered);
            }
            (Err(Stop::NoGpu(error) | Stop::GpuLost(error)), ..) => return Err(error.into()),
        };
        for state in states {
            let state = state?;
            pool.install(|| state.merge_into(&plan, &shards, &mut tally));
            state.notices.into_iter().for_each(|notice| source.notice(notice));
        }
        report.dialect = source.dialect();
        let sealed = std::mem::take(&mut *shards.held.lock());
        let groups = shards.into_groups();
        Ok(Self { source, plan, outline, groups, sealed, tally, pool, report })
    }

    /// What another machine can merge.
    pub fn into_state(self) -> State {
        let Self { source, plan, groups, sealed, tally, pool, report, .. } = self;
        let notices = [source.notices(), report.notices].concat();
        pool.install(|| State::new((&groups, sealed), (&plan, tally), notices))
    }

    /// Ends the job, once it has all rows. If the values were taken out of the states, `picked` is
    /// at first empty, and then has the words that [`Outcome::Ranks`] asked for.
    pub fn finish(self, picked: Option<Vec<i64>>) -> Result<Outcome> {
        let Self { source, plan, outline, groups, sealed, tally, pool, mut report } = self;
        let misjudged = plan.programs.wrong_guesses(&tally.seen);
        if !misjudged.is_empty() {
            let name = |&column: &usize| source.names().all()[column].clone();
            return Ok(Outcome::Misjudged(misjudged.iter().map(name).collect()));
        }
        let (mut totals, segments) = pool
            .install(|| distinct::roll_up((plan, &outline), groups, &tally.fractional, &source));
        totals.picked = match (picked, &totals.plan.held[..]) {
            (None, _) => {
                pool.install(|| held::pick(&totals, &segments, (sealed, None), &mut report))?
            }
            (Some(words), [only]) if totals.numbering.count() == 1 => {
                let mut ranks = vec![0; 2 * only.ranks.len()];
                if words.len() != ranks.len() {
                    let count = totals.count(totals.numbering.group(0), only.measure);
                    held::choose(&only.ranks, count, &mut ranks);
                    return Ok(Outcome::Ranks {
                        ranks,
                        fractional: totals.is_fractional(only.measure),
                    });
                }
                vec![words]
            }
            _ => return Err(Error::Usage("only one column's values can be ranked apart".into())),
        };
        report.notices.extend(source.notices().into_iter().chain(tally.left_out.notices()));
        Ok(Outcome::Done(Answer::of_groups(totals, outline, pool, report)?.into()))
    }
}
