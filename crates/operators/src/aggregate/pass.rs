//! The steps of one pass: plan, scan and merge, and then from all groups to the answer.

use std::time::Instant;

use column::{Error, Kind, Result, quoted};
use exec::{Job, Memory, Report, Target, thread_pool};
use expr::Catalog;
use formats::input::{Options, Origin, Source};
use formats::output::{Style, Writer};
use rayon::ThreadPool;

use crate::Answer;
use crate::aggregate::answer::{AllGroups, Columns, Totals};
use crate::aggregate::cpu::Tally;
use crate::aggregate::distinct;
use crate::aggregate::gpu::DeviceLogs;
use crate::aggregate::groups::Groups;
use crate::aggregate::key::Hasher;
use crate::aggregate::log::Sealed;
use crate::aggregate::plan::{Outline, Plan, Query, plan};
use crate::aggregate::scan::{GpuShare, Halt, Scanned, scan};
use crate::aggregate::shards::Shards;
use crate::aggregate::spilled::Spilled;
use crate::aggregate::state::State;
use crate::aggregate::{held, segments};

/// Does `work`. If that loses a GPU which the job can do without, and the inputs can be read again,
/// the job moves to the CPU and does it again. A notice of that then comes with the result.
pub fn surviving_the_gpu<T>(
    job: &mut Job,
    origins: Vec<Origin>,
    mut work: impl FnMut(&Job, Vec<Origin>) -> Result<T, Halt>,
) -> Result<(T, Option<String>)> {
    let again: Option<Vec<_>> = origins.iter().map(Origin::again).collect();
    match (work(job, origins), again, &job.target) {
        (Err(Halt::GpuLost(error)), Some(again), Target::Auto { .. }) => {
            job.target = Target::Cpu;
            Ok((work(job, again)?, Some(format!("{error}; the job was done again on the CPU"))))
        }
        (outcome, ..) => Ok((outcome?, None)),
    }
}

/// The groups of the rows that a machine has read, and of the states that it was given.
pub struct Gathered {
    pub(crate) source: Source,
    pub(crate) plan: Plan,
    outline: Outline,
    pub(crate) merged: Merged,
    memory: Memory,
    pub(crate) tally: Tally,
    pub(crate) pool: ThreadPool,
    pub(crate) report: Report,
    gpu: Option<GpuShare>,
}

/// What a scan has merged.
#[expect(clippy::large_enum_variant, reason = "a scan has only one")]
pub(crate) enum Merged {
    Held {
        groups: Vec<Groups>,
        /// The groups of each of the plan's side tables.
        side_groups: Vec<Vec<Groups>>,
        sealed: Vec<Sealed>,
        on_gpu: Option<DeviceLogs>,
    },
    Spilled(Spilled),
}

impl Merged {
    /// It runs on the threads of the current pool.
    fn new(mut shards: Shards<'_>, on_gpu: Option<DeviceLogs>) -> Result<Self> {
        if shards.has_saved() {
            let sides =
                shards.side_tables.drain(..).map(Shards::into_saved).collect::<Result<_>>()?;
            return Ok(Self::Spilled(Spilled { main: shards.into_saved()?, sides }));
        }
        let sealed = shards.take_held();
        let side_groups = shards.side_tables.drain(..).map(Shards::into_groups).collect();
        Ok(Self::Held { groups: shards.into_groups(), side_groups, sealed, on_gpu })
    }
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
        query: &Query,
        style: Option<&Style>,
        origins: Vec<Origin>,
        options: Options,
        states: Option<&mut dyn Iterator<Item = Result<State>>>,
    ) -> Result<Self, Halt> {
        let began = Instant::now();
        let options = query.options(options).keeping_text(&job.memory);
        let mut source = Source::open(origins, options, job.tuning.vectors, job.threads)?;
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

        let memory = job.memory.clone();
        let shards = Shards::new(&plan, &memory);
        let Scanned { mut tally, mut report, mut gpu } = scan(job, &source, &shards, &pool)?;
        report.phases.splice(..0, [("plan", planning), ("survey types", source.survey_time())]);
        report.dialect = source.dialect();
        let mut on_gpu = gpu.as_mut().and_then(GpuShare::take_held);
        if let Some(logs) = &mut on_gpu
            && (states.is_some()
                || shards.has_saved()
                || logs.may_outgrow(memory.share()).map_err(Halt::GpuLost)?)
        {
            logs.spill(memory.share(), |sealed| shards.hold(sealed)).map_err(Halt::GpuLost)?;
            on_gpu = None;
        }
        if let Some(states) = states {
            gpu = None;
            for state in states {
                let state = state?;
                pool.install(|| state.merge_into(&shards, &mut tally));
                state.notices.into_iter().for_each(|notice| source.notice(notice));
            }
        }
        let merged = pool.install(|| Merged::new(shards, on_gpu))?;
        Ok(Self { source, plan, outline, merged, memory, tally, pool, report, gpu })
    }

    /// See [`Self::finish`].
    pub(crate) fn conclude(self, picked: Option<Vec<i64>>) -> Result<Outcome, Halt> {
        let Self { source, plan, outline, merged, memory, tally, pool, mut report, gpu } = self;
        let misjudged = plan.programs.wrong_guesses(&tally.seen);
        if !misjudged.is_empty() {
            let name = |&column: &usize| source.names().all()[column].clone();
            return Ok(Outcome::Misjudged(misjudged.iter().map(name).collect()));
        }
        let began = Instant::now();
        let seen = &tally.fractional;
        let all = match merged {
            Merged::Spilled(spilled) => {
                let all =
                    pool.install(|| spilled.finish(plan, &outline, seen, &source, &memory))?;
                report.phases.push(("merge the temporary files", began.elapsed()));
                all
            }
            Merged::Held { groups, side_groups, sealed, on_gpu } => {
                let (mut totals, segments) = pool.install(|| {
                    distinct::roll_up(plan, &outline, groups, side_groups, seen, &source)
                });
                if !totals.plan.distinct.is_empty() {
                    report.phases.push(("count distinct values", began.elapsed()));
                }
                totals.picked = match picked {
                    None => pool
                        .install(|| held::pick(&totals, &segments, sealed, on_gpu, &mut report))
                        .map_err(Halt::GpuLost)?,
                    Some(words) => match wanted_ranks(&totals)? {
                        (ranks, _) if ranks.len() == words.len() => vec![words],
                        (ranks, fractional) => return Ok(Outcome::Ranks { ranks, fractional }),
                    },
                };
                AllGroups::of(totals)
            }
        };
        let Totals { plan, wide, .. } = &all.held;
        if plan.held.iter().any(|held| wide[plan.measures[held.measure].x as usize]) {
            source.notice("numbers of over 18 digits are ranked as their nearest doubles".into());
        }

        let began = Instant::now();
        let releasing = gpu.map(|gpu| std::thread::spawn(move || drop(gpu)));
        let earlier = report.notices.len();
        let columns = pool.install(|| Columns::new(&all, outline, &source, &memory))?;
        let split = columns.split_columns(&source);
        if !split.is_empty() {
            if let Some(releasing) = releasing {
                // The next pass needs the GPU's memory.
                let _ = releasing.join();
            }
            return Ok(Outcome::Split(split));
        }
        let mut answer = columns.into_answer(all, &source, &memory, pool.into(), report)?;
        answer.report.temporary_bytes = memory.written();
        // What the reader has to say comes before what the groups' order has.
        let notices = source.notices().into_iter().chain(tally.left_out.notices());
        answer.report.notices.splice(earlier..earlier, notices);
        answer.releasing = releasing;
        answer.report.phases.push(("sort", began.elapsed()));
        Ok(Outcome::Done(answer.into()))
    }
}

/// The ranks from 0 that the one group of a job needs, and whether its values are ranked as doubles.
fn wanted_ranks(totals: &Totals) -> Result<(Vec<u64>, bool)> {
    let ([only], 1) = (&totals.plan.held[..], totals.numbering.count()) else {
        return Err(Error::Usage("only one column's values can be ranked apart".into()));
    };
    let mut ranks = vec![0; 2 * only.ranks.len()];
    segments::choose(
        &only.ranks,
        totals.count(totals.numbering.group(0), only.measure),
        &mut ranks,
    );
    Ok((ranks, totals.is_fractional(only.measure)))
}
