//! The steps of one pass: plan, scan and merge, and then from all groups to the answer.

use std::time::Instant;

use column::{Error, Kind, Result, quoted};
use exec::{Job, Report, Target, thread_pool};
use expr::Catalog;
use formats::input::{Options, Origin, Source};
use formats::output::{Style, Writer};
use rayon::ThreadPool;

use crate::Answer;
use crate::aggregate::answer::Keys;
use crate::aggregate::cpu::Tally;
use crate::aggregate::distinct;
use crate::aggregate::groups::Groups;
use crate::aggregate::key::Hasher;
use crate::aggregate::log::Sealed;
use crate::aggregate::plan::{Outline, Plan, Query, plan};
use crate::aggregate::scan::{GpuShare, Halt, Scanned, scan};
use crate::aggregate::shards::Shards;
use crate::aggregate::state::State;
use crate::aggregate::{held, segments};

/// Does `work`. If that loses a GPU which the job can do without, and the inputs can be read again,
/// the job moves to the CPU and does it again. The GPU's error then comes with the result.
pub fn surviving_the_gpu<T>(
    job: &mut Job,
    origins: Vec<Origin>,
    mut work: impl FnMut(&Job, Vec<Origin>) -> Result<T, Halt>,
) -> Result<(T, Option<gpu::Error>)> {
    let again: Option<Vec<_>> = origins.iter().map(Origin::again).collect();
    match (work(job, origins), again, &job.target) {
        (Err(Halt::GpuLost(error)), Some(again), Target::Auto { .. }) => {
            job.target = Target::Cpu;
            Ok((work(job, again)?, Some(error)))
        }
        (outcome, ..) => Ok((outcome?, None)),
    }
}

/// The groups of the rows that a machine has read, and of the states that it was given.
pub struct Gathered {
    pub(crate) source: Source,
    pub(crate) plan: Plan,
    outline: Outline,
    pub(crate) groups: Vec<Groups>,
    /// The groups of each of the plan's side tables.
    pub(crate) side_groups: Vec<Vec<Groups>>,
    pub(crate) sealed: Vec<Sealed>,
    pub(crate) tally: Tally,
    pub(crate) pool: ThreadPool,
    pub(crate) report: Report,
    gpu: Option<GpuShare>,
}

/// What comes of all the rows.
pub enum Outcome {
    /// The answer.
    Done(Box<Answer>),
    /// These columns were taken for numbers, and hold text. The job must be done again.
    Misjudged(Vec<String>),
    /// These keys of SQL spell one value in several ways. The job must be done again with these types.
    Split(Vec<(String, Kind)>),
    /// The values were taken out of the states, and those of these ranks from 0 are needed.
    Ranks {
        /// In the order in which their words are to be given.
        ranks: Vec<u64>,
        /// Whether the values are ranked as doubles.
        fractional: bool,
    },
}

/// What the user is told of a column in [`Outcome::Misjudged`].
pub fn late_text(name: &str) -> String {
    let name = quoted(name.as_bytes());
    format!("the column {name} starts with numbers, but a later cell makes it text")
}

impl Gathered {
    /// Scans the rows that the options give to this machine. If the job is shared, it has `states`
    /// to merge in, and leaves no values on the GPU. A faulty `style` is refused before any work.
    pub(crate) fn scan(
        job: &Job,
        (query, style): (&Query, Option<&Style>),
        (origins, options): (Vec<Origin>, Options),
        states: Option<&mut dyn Iterator<Item = Result<State>>>,
    ) -> Result<Self, Halt> {
        let began = Instant::now();
        let mut source =
            Source::open(origins, query.options(options), job.tuning.vectors, job.threads)?;
        let is_typed = style.is_none_or(|style| style.format.is_typed());
        let (plan, outline) = plan(query, is_typed, &mut source, Hasher::new(job.tuning.collide))?;
        style.map(|style| Writer::new(style, &outline.names)).transpose()?;
        let is_sized_by_input = states.is_none() && !source.is_typed_input();
        let pool = thread_pool(if is_sized_by_input {
            job.threads_for(source.size())
        } else {
            job.threads
        })?;
        let planning = began.elapsed() - source.survey_time();

        let mut shards = Shards::new(&plan);
        let Scanned { mut tally, mut report, mut gpu } = scan(job, &source, &shards, &pool)?;
        report.phases.splice(..0, [("plan", planning), ("survey types", source.survey_time())]);
        report.dialect = source.dialect();
        if let Some(states) = states {
            if let Some(mut logs) = gpu.take().as_mut().and_then(GpuShare::take_held) {
                shards.held.lock().push(logs.spill().map_err(Halt::GpuLost)?);
            }
            for state in states {
                let state = state?;
                pool.install(|| state.merge_into(&shards, &mut tally));
                state.notices.into_iter().for_each(|notice| source.notice(notice));
            }
        }
        let sealed = std::mem::take(&mut *shards.held.lock());
        let side_groups = shards.side_tables.drain(..).map(Shards::into_groups).collect();
        let groups = shards.into_groups();
        Ok(Self { source, plan, outline, groups, side_groups, sealed, tally, pool, report, gpu })
    }

    /// See [`Self::finish`].
    pub(crate) fn conclude(self, picked: Option<Vec<i64>>) -> Result<Outcome, Halt> {
        let Self {
            source,
            plan,
            outline,
            groups,
            side_groups,
            sealed,
            tally,
            pool,
            mut report,
            mut gpu,
        } = self;
        let misjudged = plan.programs.wrong_guesses(&tally.seen);
        if !misjudged.is_empty() {
            let name = |&column: &usize| source.names().all()[column].clone();
            return Ok(Outcome::Misjudged(misjudged.iter().map(name).collect()));
        }
        let began = Instant::now();
        let (mut totals, segments) = pool.install(|| {
            distinct::roll_up(plan, &outline, groups, side_groups, &tally.fractional, &source)
        });
        if !totals.plan.distinct.is_empty() {
            report.phases.push(("count distinct values", began.elapsed()));
        }
        if totals
            .plan
            .held
            .iter()
            .any(|held| totals.wide[totals.plan.measures[held.measure].x as usize])
        {
            source.notice("numbers of over 18 digits are ranked as their nearest doubles".into());
        }
        totals.picked = match (picked, &totals.plan.held[..]) {
            (None, _) => {
                let held = (sealed, gpu.as_mut().and_then(GpuShare::take_held));
                pool.install(|| held::pick(&totals, &segments, held, &mut report))
                    .map_err(Halt::GpuLost)?
            }
            (Some(words), [only]) if totals.numbering.count() == 1 => {
                let mut ranks = vec![0; 2 * only.ranks.len()];
                if words.len() != ranks.len() {
                    let count = totals.count(totals.numbering.group(0), only.measure);
                    segments::choose(&only.ranks, count, &mut ranks);
                    let fractional = totals.is_fractional(only.measure);
                    return Ok(Outcome::Ranks { ranks, fractional });
                }
                vec![words]
            }
            _ => Err(Error::Usage("only one column's values can be ranked apart".into()))?,
        };

        let began = Instant::now();
        let releasing = gpu.map(|gpu| std::thread::spawn(move || drop(gpu)));
        let earlier = report.notices.len();
        let keys = pool.install(|| Keys::new(&totals, &outline, &source));
        let split = keys.split_columns(&outline, &source);
        if !split.is_empty() {
            if let Some(releasing) = releasing {
                // The next pass needs the GPU's memory.
                let _ = releasing.join();
            }
            return Ok(Outcome::Split(split));
        }
        let mut answer = Answer::of_groups(totals, outline, keys, pool, report)?;
        // What the reader has to say comes before what the groups' order has.
        let notices = source.notices().into_iter().chain(tally.left_out.notices());
        answer.report.notices.splice(earlier..earlier, notices);
        answer.releasing = releasing;
        answer.report.phases.push(("sort", began.elapsed()));
        Ok(Outcome::Done(answer.into()))
    }
}
