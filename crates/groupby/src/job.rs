//! The passes that a job takes. One is enough unless the GPU is lost or a column's type was guessed
//! wrongly.

use std::time::Instant;

use table::input::{Options, Origin, Source};
use table::job::{Job, Target, thread_pool};
use table::output::{Style, Writer};
use table::{Error, Kind, Result, quoted};

use crate::key::Hasher;
use crate::plan::{Query, plan};
use crate::scan::{Scan, Station, Stop};
use crate::shards::Shards;
use crate::{Answer, distinct, held};

/// How a pass ended, if not with an error of the input's.
enum Pass {
    Done(Box<Answer>),
    GpuLost(gpu::Error),
    /// These columns were taken for numbers, and hold text.
    Misjudged(Vec<String>),
}

/// Runs a query on inputs that are read as one table. If the `style` in which it will be written is
/// given, a faulty template is refused before any work.
pub fn run(
    job: &Job<'_>,
    query: &Query,
    style: Option<&Style>,
    mut origins: Vec<Origin>,
    mut options: Options,
) -> Result<Answer> {
    let (mut job, mut notices) = (job.clone(), Vec::new());
    loop {
        let again: Option<Vec<_>> = origins.iter().map(Origin::again).collect();
        origins = match (pass(&job, (query, style), origins, options.clone())?, again) {
            (Pass::Done(mut answer), _) => {
                answer.report.notices.splice(..0, notices);
                return Ok(*answer);
            }
            (Pass::GpuLost(error), Some(again)) if matches!(job.target, Target::Auto { .. }) => {
                notices.push(format!("{error}; the job was done again on the CPU"));
                job.target = Target::Cpu;
                again
            }
            (Pass::GpuLost(error), _) => return Err(error.into()),
            (Pass::Misjudged(names), Some(again)) => {
                notices.extend(names.iter().map(|name| {
                    format!(
                        "the column {} starts with numbers, but a later cell makes it text",
                        quoted(name.as_bytes())
                    )
                }));
                options.types.extend(names.into_iter().map(|name| (name, Kind::Text)));
                again
            }
            (Pass::Misjudged(names), None) => {
                let cause = format!(
                    "the column {} starts with numbers but also holds text, which changes what is \
                     missing in it and how it compares; give --types {}",
                    quoted(names[0].as_bytes()),
                    quoted(format!("{}:text", names[0]).as_bytes()),
                );
                return Err(Error::data("the input", None, cause));
            }
        };
    }
}

fn pass(
    job: &Job<'_>,
    (query, style): (&Query, Option<&Style>),
    origins: Vec<Origin>,
    options: Options,
) -> Result<Pass> {
    let began = Instant::now();
    let mut source = Source::open(origins, options, job.tuning.vectors, job.threads)?;
    let (plan, outline) = plan(query, &mut source, Hasher::new(job.tuning.collide))?;
    style.map(|style| Writer::new(style, &outline.names)).transpose()?;
    let pool = thread_pool(job.threads_for(source.size()))?;
    let planning = began.elapsed() - source.survey_time();

    let shards = Shards::new(&plan);
    let (tally, mut report, mut station) =
        match Scan::new(job, &plan, &source, (&shards, &pool)).run() {
            Ok(scanned) => scanned,
            Err(Stop::Input(failure)) => return Err(failure.into_error()),
            Err(Stop::NoGpu(error)) => return Err(error.into()),
            Err(Stop::GpuLost(error)) => return Ok(Pass::GpuLost(error)),
        };
    let misjudged = plan.programs.wrong_guesses(&tally.seen);
    if !misjudged.is_empty() {
        return Ok(Pass::Misjudged(
            misjudged.iter().map(|&at| source.names().all()[at].clone()).collect(),
        ));
    }
    report.phases.splice(..0, [("plan", planning), ("survey types", source.survey_time())]);

    let (scanned, sealed) = (Instant::now(), std::mem::take(&mut *shards.held.lock()));
    let groups = shards.into_groups();
    let (mut totals, segments) =
        pool.install(|| distinct::roll_up((plan, &outline), groups, &tally.fractional, &source));
    if !totals.plan.distinct.is_empty() {
        report.phases.push(("count distinct values", scanned.elapsed()));
    }
    let on_gpu = station.as_mut().and_then(Station::take_held);
    match pool.install(|| held::pick(&totals, &segments, (sealed, on_gpu), &mut report)) {
        Ok(picked) => totals.picked = picked,
        Err(error) => return Ok(Pass::GpuLost(error)),
    }
    report.dialect = source.dialect();
    report.notices.extend(source.notices().into_iter().chain(tally.left_out.notices()));

    let picked = Instant::now();
    let releasing = station.map(|station| std::thread::spawn(move || drop(station)));
    let mut answer = Answer::of_groups(totals, outline, pool, report)?;
    answer.releasing = releasing;
    answer.report.phases.push(("sort", picked.elapsed()));
    Ok(Pass::Done(answer.into()))
}
