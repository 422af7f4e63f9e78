//! The pipeline whose rows are those of its input: explode, filter, top, limit and project.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use column::Result;
use exec::{Job, Report, Target};
use expr::layout::Span;
use expr::{Catalog, Compiler, Expr, Partner, choose_columns, parse};
use formats::input::{Options, Origin, Source};
use formats::output::{Destination, Format, Sink, Style};

use crate::KeyFilter;
use crate::explode::{self, List};
use crate::project::{self, Outputs, Projection, Typing};
use crate::top::{self, FirstRows, Ranking, Top};

/// A conversion, in the words of the command line.
#[derive(Debug, Clone, Default)]
pub struct Query {
    /// The list to explode first, if any.
    pub list: Option<List>,
    /// Which rows are kept.
    pub filter: Option<String>,
    /// Which of those are the best, if only they are kept.
    pub top: Option<Top>,
    /// How many are kept.
    pub limit: Option<usize>,
    /// The output columns, if not all.
    pub select: Option<String>,
    /// Output columns to leave out.
    pub exclude: Option<String>,
    /// Whether columns of numbers and times may go without a survey. If the job then finds a fault in the
    /// data, only a run without this tells whether there is one.
    pub is_optimistic: bool,
    /// What SQL gives in the place of the filter and the columns.
    pub parsed: Option<Box<Parsed>>,
}

/// A filter and output columns, as expressions.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Parsed {
    /// Which rows are kept.
    pub filter: Option<Expr>,
    /// Output columns, each with the keys that a join will seek there. Most other rows are left out.
    pub key_filters: Vec<(Expr, Arc<KeyFilter>)>,
    /// The small tables that its expressions read.
    pub partners: Vec<Arc<Partner>>,
    /// Each output column's name and value.
    pub columns: Vec<(String, Expr)>,
    /// The names of those that keep the spelling of their cells, even in typed output.
    pub spelled: HashSet<String>,
    /// Whether they come from `*`, so that a later file's other columns would be lost.
    pub is_exhaustive: bool,
    /// Whether they go to another operator, which takes [carried](crate::table) columns as they are.
    pub is_intermediate: bool,
    /// The only rows that a sort will keep, if that has a limit.
    pub first_rows: Option<FirstRows>,
    /// The style of their lines, if those go to a sort with their [`Style::keys`].
    #[serde(skip)]
    pub lines: Option<Box<Style>>,
}

impl Query {
    /// The options of its input, with the names that it uses.
    pub fn options(&self, options: Options) -> Options {
        let list = self.list.as_ref().map(|list| list.column.as_str());
        let ranked = self.top.as_ref().map(|top| top.column.as_str());
        let keys = self.top.as_ref().and_then(|top| top.by.as_deref());
        let chosen = self.select.as_deref().or(self.exclude.as_deref());
        options.mentioning([list, ranked, keys, self.filter.as_deref(), chosen])
    }

    /// Whether each row of the input is one of the result.
    pub fn keeps_every_row(&self) -> bool {
        let leaves_out = |parsed: &Parsed| {
            parsed.filter.is_some() || !parsed.key_filters.is_empty() || parsed.first_rows.is_some()
        };
        let has_filter = self.filter.is_some() || self.parsed.as_deref().is_some_and(leaves_out);
        self.tests_every_row() && !has_filter
    }

    /// Whether each row of the input is one of the result, unless it fails a filter.
    pub fn tests_every_row(&self) -> bool {
        self.list.is_none() && self.top.is_none() && self.limit.is_none()
    }

    /// Whether its limit is sure to end it within the first chunks.
    fn reads_only_the_start(&self) -> bool {
        const FEW_ROWS: usize = 10_000;
        if self.limit.is_none_or(|rows| rows > FEW_ROWS) {
            return false;
        }
        let unlimited = Self { limit: None, ..self.clone() };
        unlimited.keeps_every_row()
    }

    fn typing(&self, source: &Source) -> Typing {
        // A job that skips bad rows would take a late change of type for one.
        if !self.is_optimistic || source.options().skip_bad {
            Typing::Surveyed
        } else if self.keeps_every_row() {
            Typing::Presumed
        } else if source.has_path_columns() {
            // Checks would make the job read the files that its filter rules out, and tell of them.
            Typing::Surveyed
        } else {
            Typing::Checked
        }
    }
}

/// Compiles a query, and readies the source to hand out its chunks.
pub(crate) fn bind(
    query: &Query,
    style: &Style,
    source: &mut Source,
) -> Result<(Projection, Option<Ranking>)> {
    let all = match &query.list {
        Some(list) => explode::explode(list, source)?,
        None => source.all_columns()?,
    };
    let parsed = match &query.parsed {
        Some(parsed) => Parsed::clone(parsed),
        None => Parsed {
            columns: choose_columns(
                source,
                all,
                query.select.as_deref(),
                query.exclude.as_deref(),
            )?,
            filter: query.filter.as_deref().map(|text| parse(text, source.names())).transpose()?,
            ..Parsed::default()
        },
    };
    if parsed.is_exhaustive {
        source.want_every_column();
    }
    let outputs = Outputs::new(parsed.columns, style, source)?
        .carrying(&parsed.spelled, parsed.is_intermediate);

    let mut compiler = Compiler::new(source, false);
    compiler.join(&parsed.partners);
    let filter = match &parsed.filter {
        Some(condition) => compiler.number(condition)?.program,
        None => Span::EMPTY,
    };
    let ranking = match &query.top {
        Some(top) => Some(Ranking::bind(top, &mut compiler, source.names())?),
        None => None,
    };
    let outputs = outputs.compile(&mut compiler, source, query.typing(source))?;
    let probe = compiler.probe(parsed.key_filters)?;

    let mut programs = compiler.finish()?;
    if let Some(explosion) = &programs.explosion {
        programs.cpu_only = programs.cpu_only.or(explode::cpu_only(explosion));
    }
    if let Some(ranking) = &ranking {
        let cause = ranking.cpu_only(&programs, source.options().skip_bad);
        programs.cpu_only = programs.cpu_only.or(cause);
    }
    source.start_filtered(&programs, filter)?;
    let projection = outputs.finish(programs, filter, source, query.limit.is_some());
    let of_sort =
        parsed.first_rows.and_then(|first| Ranking::of_first_rows(&first, &projection, source));
    Ok((Projection { probe, ..projection }, ranking.or(of_sort)))
}

/// Fits a job to a destination that takes Arrow's batches.
fn fit_to_batches(job: &mut Job, query: &Query) {
    /// So many threads read whole rows as fast as a GPU's columns could come back.
    const MANY_THREADS: usize = 12;
    let has_use_for_gpu = job.needs_gpu() || job.takeover.is_some();
    if !has_use_for_gpu && query.keeps_every_row() && job.threads >= MANY_THREADS {
        job.target = Target::Cpu;
    }
    // Each chunk becomes a batch, and whoever takes them pays for each.
    job.tuning.cpu_chunk_bytes *= 4;
    // Little of a filtered chunk comes back from the GPU, so most of its time goes on calls of the driver.
    if !query.keeps_every_row() {
        job.tuning.gpu_chunk_bytes *= 2;
    }
}

/// Runs a query on inputs that are read as one table.
pub(crate) fn run(
    job: &Job,
    query: &Query,
    origins: Vec<Origin>,
    options: Options,
    destination: Destination<'_>,
) -> Result<Report> {
    let began = Instant::now();
    let mut job = job.clone();
    if let Destination::Batches(_) = destination {
        fit_to_batches(&mut job, query);
    }
    let mut options = query.options(options);
    if !query.reads_only_the_start() {
        options = options.keeping_text(&job.memory);
    }
    let lines = query.parsed.as_ref().and_then(|parsed| parsed.lines.as_deref());
    let style = lines.unwrap_or(destination.style());
    if let (Format::Template(template), None) = (&style.format, &query.select) {
        options.mentions.add_template(template);
    }
    let mut source = Source::open(origins, options, job.tuning.vectors, job.threads)?;
    let (projection, ranking) = bind(query, style, &mut source)?;
    let phases =
        [("plan", began.elapsed() - source.survey_time()), ("survey types", source.survey_time())];

    let mut sink = Sink::new(&projection.writer, destination, query.limit, job.threads)?;
    let encoders = sink.share_devices(&mut job);
    let (mut report, left_out) = match &ranking {
        Some(ranking) => top::run(&job, &projection, ranking, &source, &mut sink)?,
        None => project::stream(&job, &projection, &source, &mut sink)?,
    };
    let scanned = Instant::now();
    sink.finish()?;
    if let Some(encoders) = encoders {
        report.add(encoders.report());
    }
    // A GPU takes typed input as whole columns, which is only tried once it is open.
    if source.is_typed_input() && !job.needs_gpu() && !job.is_warm() {
        report.cpu_only = None;
    }
    report.dialect = source.dialect();
    report.notices.splice(..0, source.notices().into_iter().chain(left_out.notices()));
    report.phases.splice(..0, phases);
    report.phases.push(("finish writing", scanned.elapsed()));
    Ok(report)
}
