//! Plans that filter and then compute or group. They are bound as they are for the CPU, and only then are
//! their columns brought to the GPU.

use std::sync::Arc;

use column::Result;
use column::arrays::plain_type;
use exec::{Job, Report, ThreadPool};
use expr::layout::Span;
use expr::{Catalog, Programs};
use formats::input::{Options, Origin, Source, WholeColumns};
use formats::output::{Format, OutputType, Style, Writer};
use resident::{Evaluator, Gpu, decline};

use super::frame::{Frame, stored};
use super::totals::GroupColumns;
use super::{attempt, chosen, entries};
use crate::aggregate::answer::having;
use crate::aggregate::key::Hasher;
use crate::aggregate::plan::{Outline, plan};
use crate::project::Projection;
use crate::{Answer, Plan, Relation, Summary, aggregate, rows};

/// Parquet with fewer values takes the threads less time than the GPU's calls do.
const LEAST_CELLS: usize = 1 << 20;

/// Inputs that are open, and whose columns can be brought to the GPU.
pub(crate) struct Opened {
    source: Source,
    pub columns: WholeColumns,
}

/// A second way to the inputs of a plan, if they may have such columns.
fn open(job: &Job, read: &Plan, options: impl FnOnce(Options) -> Options) -> Option<Source> {
    let Plan::Read(origins, own_options) = read else { return None };
    let first = origins.first()?;
    if !job.may_hold_columns() {
        return None;
    }
    if !(first.is_resident() || first.is_parquet()) {
        return None;
    }
    let origins = origins.iter().map(Origin::again).collect::<Option<_>>()?;
    Source::open(origins, options(own_options.clone()), job.tuning.vectors, job.threads).ok()
}

/// Whether a plan's inputs are worth opening for the GPU now.
pub(crate) fn is_at_hand(job: &Job, read: &Plan) -> bool {
    job.needs_gpu() || job.is_warm() || read.is_resident()
}

impl Opened {
    fn new(source: Source, programs: &Programs, pool: &ThreadPool) -> Option<Self> {
        let columns = pool.install(|| source.whole_columns(&programs.columns))?;
        Some(Self { source, columns })
    }

    /// Whether a GPU that is open would gain.
    pub fn pays(&self, job: &Job) -> bool {
        let is_large = self.columns.cells() >= LEAST_CELLS && self.columns.spare_the_threads();
        let gains = is_large && self.columns.decoding().suits(job.threads, job.power);
        gains || self.columns.are_resident() || job.needs_gpu() || job.tuning.wake_at_once
    }

    /// Whether its columns are within the job's budget. The GPU's own size is known only once that is open.
    fn may_fit(&self, job: &Job) -> bool {
        job.gpu_memory.is_none_or(|most| self.columns.room_needed() <= most)
    }

    /// Its rows that pass a filter.
    fn filtered<'a>(
        &self,
        job: &Job,
        gpu: &'a Gpu,
        programs: &'a Programs,
        filter: Span,
    ) -> resident::Result<Evaluator<'a>> {
        let may_wait = job.needs_gpu() || job.tuning.wake_at_once || self.columns.are_resident();
        if !may_wait && !WholeColumns::load_machine_code(gpu.device()) {
            return decline("kernels that the driver would have to compile");
        }
        let mut evaluator =
            Evaluator::new(gpu, programs, self.columns.load(gpu)?, self.columns.rows());
        evaluator.filter(filter)?;
        Ok(evaluator)
    }
}

/// A pipeline of rows that is bound.
pub(crate) struct BoundProjection {
    input: Opened,
    projection: Projection,
    limit: usize,
}

impl BoundProjection {
    /// That of a query whose rows go out in this style. The CPU meets any mistake in it.
    fn bind(
        job: &Job,
        read: &Plan,
        query: &rows::Query,
        style: &Style,
        pool: &ThreadPool,
    ) -> Option<Self> {
        let mut query = query.clone();
        let parsed = query.parsed.as_mut().filter(|own| own.lines.is_none())?;
        // These only spare the CPU some rows.
        parsed.key_filters.clear();
        parsed.first_rows = None;
        // The CPU reads no more of a file than the limit needs.
        if query.limit.is_some() && !read.is_resident() {
            return None;
        }
        let mut source = open(job, read, |options| query.options(options))?;
        let (projection, _) = rows::bind(&query, style, &mut source).ok()?;
        let input =
            Opened::new(source, &projection.programs, pool).filter(|input| input.pays(job))?;
        Some(Self { input, projection, limit: query.limit.unwrap_or(usize::MAX) })
    }

    fn is_likely_to_run(&self, job: &Job) -> bool {
        let Projection { programs, filter, outputs, is_cast, .. } = &self.projection;
        let mut spans = outputs.iter().map(|output| output.program).chain([*filter]);
        let has_steps = spans.all(|span| programs.is_for_whole_columns(span));
        has_steps && !is_cast.contains(&true) && self.input.may_fit(job)
    }

    fn kept<'a>(&'a self, job: &Job, gpu: &'a Gpu) -> resident::Result<Evaluator<'a>> {
        let Projection { programs, filter, .. } = &self.projection;
        let mut evaluator = self.input.filtered(job, gpu, programs, *filter)?;
        evaluator.limit(self.limit);
        Ok(evaluator)
    }

    fn run(&self, job: &Job, gpu: &Gpu) -> resident::Result<Frame> {
        let Projection { programs, outputs, types, is_cast, writer, .. } = &self.projection;
        if is_cast.contains(&true) {
            return decline("numbers of over 15 digits");
        }
        let mut evaluator = self.kept(job, gpu)?;
        let mut columns = Vec::new();
        for (output, output_type) in outputs.iter().zip(types) {
            columns.push(match (output_type, programs.plain_slot(output.program)) {
                (OutputType::Arrow(field), Some(slot)) => {
                    evaluator.column(slot).as_type(plain_type(field))
                }
                (OutputType::Arrow(_), None) => return decline("a cast"),
                (OutputType::Own(kind), _) => stored(*kind, &evaluator.evaluate(output.program)?)?,
            });
        }
        Ok(Frame { schema: writer.schema.clone(), rows: evaluator.rows(), columns })
    }
}

/// A group-by that is bound.
pub(crate) struct Grouping {
    pub input: Opened,
    plan: aggregate::plan::Plan,
    outline: Outline,
}

/// What a pipeline on the GPU gives.
pub enum Done {
    /// Columns that are still there.
    Frame(Frame),
    /// Groups that the host has finished.
    Answer(Box<Answer>),
}

impl Grouping {
    /// See [`aggregate::run`]. The CPU meets any mistake in the query.
    pub fn bind(
        job: &Job,
        read: &Plan,
        query: &aggregate::Query,
        style: Option<&Style>,
        pool: &ThreadPool,
    ) -> Option<Self> {
        let mut source = open(job, read, |options| query.options(options))?;
        let is_typed = style.is_none_or(|style| style.format.is_typed());
        let (plan, outline) = plan(query, is_typed, &mut source, Hasher::new(false)).ok()?;
        style.map(|style| Writer::new(style, &outline.names)).transpose().ok()?;
        let input = Opened::new(source, &plan.programs, pool).filter(|input| input.pays(job))?;
        Some(Self { input, plan, outline })
    }

    /// Whether the GPU seems to have all its steps, and room for its columns.
    pub fn is_likely_to_run(&self, job: &Job) -> bool {
        self.plan.programs.runs_on_whole_columns() && self.input.may_fit(job)
    }

    /// Whether the host would spend long on each group, only to leave most out. The GPU can spare it that.
    pub fn is_slow_to_choose(&self) -> bool {
        match self.outline.having {
            Some(condition) => !having::is_quick(&self.plan, condition),
            None => self.outline.limit.is_some(),
        }
    }

    /// If it `may_stay`, the result stays on the GPU where that can finish it.
    pub fn run(
        self,
        job: &Job,
        may_stay: bool,
        pool: &Arc<ThreadPool>,
        report: &mut Report,
    ) -> Result<Option<Done>> {
        let Self { input, plan, outline } = self;
        let work = |gpu: &Gpu| {
            let evaluator = input.filtered(job, gpu, &plan.programs, plan.filter)?;
            let mut groups = GroupColumns::new(gpu, evaluator, &plan, &outline)?;
            let frame = chosen::choose(gpu, &mut groups, &plan, &outline, may_stay)?;
            Ok(match frame {
                Some(frame) => Ok(frame),
                None => Err(entries::Fetched::new(gpu, groups, &plan, &outline)?),
            })
        };
        let done = pool.install(|| attempt(job, "group whole columns", report, work))?;
        let Some(done) = done else { return Ok(None) };
        report.dialect = input.source.dialect();
        report.gpu_bytes += input.source.size().unwrap_or(0);
        let fetched = match done {
            Ok(frame) => {
                report.notices.extend(input.source.notices());
                return Ok(Some(Done::Frame(frame)));
            }
            Err(fetched) => fetched,
        };
        let answer =
            fetched.finish(plan, outline, &input.source, job, pool, std::mem::take(report))?;
        Ok(Some(Done::Answer(answer.into())))
    }
}

/// A pipeline of either kind that is bound.
pub(crate) enum Bound {
    Rows(Box<BoundProjection>),
    Groups(Box<Grouping>),
}

impl Bound {
    /// That of a plan whose result is to be Arrow's batches, if an open GPU would gain.
    pub fn new(job: &Job, plan: &Plan, pool: &ThreadPool) -> Option<Self> {
        let style = Style::new(Format::Arrow);
        match plan {
            Plan::Summary(read, Summary::Aggregate(query)) => {
                Some(Self::Groups(Grouping::bind(job, read, query, Some(&style), pool)?.into()))
            }
            Plan::Rows(read, query) => {
                Some(Self::Rows(BoundProjection::bind(job, read, query, &style, pool)?.into()))
            }
            _ => None,
        }
    }

    pub fn input(&self) -> &Opened {
        match self {
            Self::Rows(rows) => &rows.input,
            Self::Groups(grouping) => &grouping.input,
        }
    }

    /// Whether the GPU seems to have all its steps, and room for its columns.
    pub fn is_likely_to_run(&self, job: &Job) -> bool {
        match self {
            Self::Rows(rows) => rows.is_likely_to_run(job),
            Self::Groups(grouping) => grouping.is_likely_to_run(job),
        }
    }

    /// Runs it on the GPU, unless that declines. The result may stay there.
    pub fn run(
        self,
        job: &Job,
        pool: &Arc<ThreadPool>,
        report: &mut Report,
    ) -> Result<Option<Done>> {
        let rows = match self {
            Self::Rows(rows) => rows,
            Self::Groups(grouping) => return grouping.run(job, true, pool, report),
        };
        let frame = pool.install(|| {
            attempt(job, "filter and compute whole columns", report, |gpu| rows.run(job, gpu))
        })?;
        if frame.is_some() {
            report.notices.extend(rows.input.source.notices());
            report.gpu_bytes += rows.input.source.size().unwrap_or(0);
        }
        Ok(frame.map(Done::Frame))
    }
}

/// A plan with the same result whose filter the GPU has done, if its input lies there. Then only the rows
/// that pass come to the host.
pub(crate) fn prefiltered(
    job: &Job,
    plan: &Plan,
    style: &Style,
    pool: &ThreadPool,
    report: &mut Report,
) -> Result<Option<Plan>> {
    let Plan::Rows(read, query) = plan else { return Ok(None) };
    let has_filter = query.parsed.as_ref().is_some_and(|parsed| parsed.filter.is_some());
    let rows = (has_filter && read.is_resident())
        .then(|| BoundProjection::bind(job, read, query, style, pool));
    let Some(rows) = rows.flatten() else { return Ok(None) };
    let source = &rows.input.source;
    let keep = |gpu: &Gpu| {
        let evaluator = rows.kept(job, gpu)?;
        let named = |(slot, &column): (u32, &usize)| {
            let field = source.field(column).expect("a whole column has a type");
            let field = arrow_schema::Field::clone(field).with_name(&source.names().all()[column]);
            (field.into(), evaluator.column(slot).clone())
        };
        let columns = (0..).zip(&rows.projection.programs.columns).map(named);
        Ok(Relation::of_resident(evaluator.rows(), columns))
    };
    let Some(kept) = pool.install(|| attempt(job, "filter whole columns", report, keep))? else {
        return Ok(None);
    };
    report.notices.extend(source.notices());
    let mut query = query.clone();
    query.parsed.iter_mut().for_each(|parsed| parsed.filter = None);
    let options = Options { interrupt: source.options().interrupt.clone(), ..Options::default() };
    Ok(Some(Plan::Read(vec![kept.origin(crate::table::NAME)], options).rows(query)))
}
