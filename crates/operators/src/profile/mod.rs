//! A profile of every column. A group-by's scan counts each column's distinct `texts`, and all else
//! follows exactly (`figures`) from those and from their `ranked` values. `layout` makes the rows of the
//! result.

mod figures;
mod layout;
mod ranked;
mod texts;

use std::time::Instant;

use column::{Error, Result};
use exec::{Job, Memory, thread_pool};
use expr::layout::Span;
use expr::{Catalog, Compiler, Expr, Typed, choose_columns, parse};
use formats::input::{Census, Options, Origin, Source};
use formats::output::{Format, ResultRows, Style, Writer};
use rayon::prelude::*;

use crate::Answer;
use crate::aggregate::key::Hasher;
use crate::aggregate::pass::surviving_the_gpu;
use crate::aggregate::plan::Plan;
use crate::aggregate::scan::{Halt, Scanned, scan};
use crate::aggregate::shards::Shards;
use figures::Profile;

/// What to profile, in the words of the command line.
#[derive(Debug, Clone, Default)]
pub struct Query {
    /// Which rows count.
    pub filter: Option<String>,
    /// The columns or expressions, if not all columns.
    pub select: Option<String>,
    /// Columns to leave out.
    pub exclude: Option<String>,
    /// How many of them are kept.
    pub limit: Option<usize>,
}

/// Profiles inputs that are read as one table. If `style` is a table for people, the result is
/// made to fit a screen, and has a histogram.
pub(crate) fn run(
    job: &Job,
    query: &Query,
    style: Option<&Style>,
    origins: Vec<Origin>,
    options: Options,
) -> Result<Answer> {
    let plain = Style::new(Format::Arrow);
    let style = style.unwrap_or(&plain);
    Writer::new(style, layout::listing(&[], style).names())?;
    let (mut answer, lost) = surviving_the_gpu(&mut job.clone(), origins, |job, origins| {
        profile(job, query, style, origins, options.clone())
    })?;
    answer.report.notices.splice(..0, lost);
    Ok(answer)
}

fn profile(
    job: &Job,
    query: &Query,
    style: &Style,
    origins: Vec<Origin>,
    options: Options,
) -> Result<Answer, Halt> {
    let began = Instant::now();
    let chosen = query.select.as_deref().or(query.exclude.as_deref());
    let options = options.mentioning([query.filter.as_deref(), chosen]).keeping_text(&job.memory);
    let mut source = Source::open(origins, options, job.tuning.vectors, job.threads)?;
    let all = source.all_columns()?;
    let mut columns =
        choose_columns(&source, all, query.select.as_deref(), query.exclude.as_deref())?;
    columns.truncate(query.limit.unwrap_or(usize::MAX));

    let column_of = |(_, expr): &(String, Expr)| match expr {
        Expr::Column(name) => source.names().find(name),
        _ => None,
    };
    source.survey_for_respelling(&Vec::from_iter(columns.iter().filter_map(column_of)))?;
    let mut compiler = Compiler::new(&source, false);
    let filter = match &query.filter {
        Some(text) => compiler.number(&parse(text, source.names())?)?.program,
        None => Span::EMPTY,
    };
    let compile = |(_, expr): &(String, Expr)| Ok((compiler.key(expr)?, compiler.cell_of(expr)?));
    let keys: Vec<(Typed, _)> = columns.iter().map(compile).collect::<Result<_, Error>>()?;
    let programs = compiler.finish()?;
    if query.filter.is_some() {
        source.survey_for_census(&Vec::from_iter(keys.iter().filter_map(|(_, column)| *column)))?;
    }
    source.start_filtered(&programs, filter)?;
    let hasher = Hasher::new(job.tuning.collide);
    let plan = Plan {
        keys: keys.iter().map(|(key, _)| key.program).collect(),
        are_keys_apart: true,
        ..Plan::counting(programs, filter, hasher, source.options().skip_bad)
    };
    let planning = began.elapsed() - source.survey_time();

    let shards = Shards::new(&plan, &Memory::unlimited());
    let pool = thread_pool(source.demand().threads(job))?;
    let Scanned { tally, mut report, gpu } = scan(job, &source, &shards, &pool)?;
    let releasing = gpu.map(|gpu| std::thread::spawn(move || drop(gpu)));
    let scanned = Instant::now();
    let profiles: Vec<_> = pool.install(|| {
        let counts = texts::Counts::new(shards.into_groups(), columns.len());
        let profile = |(at, ((name, _), (key, column))): (usize, (_, (Typed, _)))| {
            (name, Profile::new(&counts.of(at), Census::new(&source, column, key.kind)))
        };
        columns.into_par_iter().zip(keys).enumerate().map(profile).collect()
    });
    profiles
        .iter()
        .filter_map(|(_, profile)| profile.notice.clone())
        .for_each(|notice| source.notice(notice));
    report.dialect = source.dialect();
    report.notices.extend(source.notices().into_iter().chain(tally.left_out.notices()));
    report.phases.splice(..0, [("plan", planning), ("survey types", source.survey_time())]);
    report.phases.push(("profile", scanned.elapsed()));
    let mut answer = Answer::new(layout::listing(&profiles, style), pool, report);
    answer.releasing = releasing;
    Ok(answer)
}
