//! Runs the plans of one statement, collects their rows, and keeps an account of all that.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use arrow_array::RecordBatch;
use column::names::without_number;
use column::{DataError, Error, Result, quoted};
use exec::cost::Decoding;
use exec::{Interrupt, Job, Memory, Report, ThreadPool, thread_pool};
use expr::Expr;
use formats::input::Options;
use formats::output::Destination;
use parking_lot::Mutex;

use crate::cluster::{Cluster, Scan};
use crate::offload::{Cost, Gpu, Offload};
use crate::on_gpu::pipelines::{self, Bound, Done, Grouping};
use crate::on_gpu::{self, Frame, takeover};
use crate::relation::{Collector, Relation, Thin};
use crate::table::{Column, NAME, Table};
use crate::{Answer, Plan, Summary, rows};

/// What one operator did.
#[derive(Debug, Clone)]
pub struct Step {
    /// What it was.
    pub name: String,
    /// How many rows it gave.
    pub rows: usize,
    /// Its own time, without that of its inputs.
    pub time: Duration,
    /// Whether the GPU took part.
    pub is_on_gpu: bool,
}

/// The resources of one statement.
pub struct Executor<'a> {
    /// Each plan gets a new job, since an earlier one may have opened the GPU.
    new_job: &'a (dyn Fn() -> Job + Sync),
    pool: Arc<ThreadPool>,
    offload: Offload,
    /// How many plans are running.
    running: AtomicUsize,
    /// How many bytes of text files its plans have yet to read.
    unread_text: AtomicU64,
    /// See [`Job::later_decoding`].
    later_decoding: Mutex<Option<Decoding>>,
    has_skipped_keys: AtomicBool,
    pub(crate) wave_rows: usize,
    /// The budget of all its operators.
    pub memory: Memory,
    /// What ends the statement early.
    pub interrupt: Interrupt,
    /// The machines that scan its large files, if any.
    pub cluster: Option<Arc<dyn Cluster>>,
    report: Mutex<Report>,
    steps: Mutex<Vec<Step>>,
}

impl<'a> Executor<'a> {
    /// It starts its threads, unless it is given the [`Executor::pool`] of an earlier one.
    pub fn new(
        new_job: &'a (dyn Fn() -> Job + Sync),
        interrupt: Interrupt,
        pool: Option<Arc<ThreadPool>>,
    ) -> Result<Self> {
        let job = new_job();
        let pool = match pool.filter(|pool| pool.current_num_threads() == job.threads) {
            Some(pool) => pool,
            None => thread_pool(job.threads)?.into(),
        };
        Ok(Self {
            new_job,
            pool,
            offload: Offload::new(&job),
            running: 0.into(),
            unread_text: 0.into(),
            later_decoding: Mutex::default(),
            has_skipped_keys: false.into(),
            wave_rows: job.tuning.wave_rows,
            memory: job.memory,
            interrupt,
            cluster: None,
            report: Mutex::default(),
            steps: Mutex::default(),
        })
    }

    /// Says that its plans will read so many more bytes of text files. One of the first can then wake the
    /// GPU for all.
    pub fn expect_text(&self, bytes: u64) {
        self.unread_text.fetch_add(bytes, Relaxed);
    }

    /// Says that the next plan reads so many of those.
    pub fn begin_text(&self, bytes: u64) {
        self.unread_text.store(self.unread_text.load(Relaxed).saturating_sub(bytes), Relaxed);
    }

    /// Whether a scan of typed columns is to do without the filter of a relation's keys. On the GPU the join itself
    /// is quicker.
    pub fn skips_keys_of(&self, relation: &Relation) -> bool {
        let skips = relation.is_resident() && self.job().may_hold_columns();
        self.has_skipped_keys.fetch_or(skips, Relaxed);
        skips
    }

    /// Whether any has, and so has worked on rows that the CPU would have left out.
    pub fn has_skipped_keys(&self) -> bool {
        self.has_skipped_keys.load(Relaxed)
    }

    /// Says that its joins are done, so that those rows can cause no later error.
    pub fn forget_skipped_keys(&self) {
        self.has_skipped_keys.store(false, Relaxed);
    }

    /// Whether a GPU that has yet to open might take over scans of files that have so many bytes.
    pub fn may_be_taken_over(&self, bytes: u64) -> bool {
        takeover::is_possible(&self.job(), bytes)
    }

    /// How much Parquet a GPU would decode for a plan.
    pub fn decoding_of(&self, plan: &Plan) -> Decoding {
        let job = self.job();
        let bound = Bound::new(&job, plan, &self.pool).filter(|own| own.is_likely_to_run(&job));
        bound.map(|bound| bound.input().columns.decoding()).unwrap_or_default()
    }

    /// Says how much Parquet is left after its next plan, if a GPU could do the rest of the statement. It may then
    /// take over any scan.
    pub fn expect_decoding(&self, later: Option<Decoding>) {
        *self.later_decoding.lock() = later;
    }

    /// Runs work on its threads.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }

    /// Its threads.
    pub fn pool(&self) -> Arc<ThreadPool> {
        self.pool.clone()
    }

    pub(crate) fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// Runs work, and notes its time under this name.
    pub(crate) fn phase<T>(&self, name: &'static str, work: impl FnOnce() -> T) -> T {
        let began = Instant::now();
        let result = work();
        self.report
            .lock()
            .add(Report { phases: vec![(name, began.elapsed())], ..Report::default() });
        result
    }

    /// See [`Offload::run`].
    pub(crate) fn on_gpu<T>(
        &self,
        name: &'static str,
        cost: &Cost,
        work: impl FnOnce(&Gpu) -> gpu::Result<Option<T>>,
    ) -> Result<Option<T>> {
        // A plan that is running has the whole budget of GPU memory.
        if self.running.load(Relaxed) > 0 {
            return Ok(None);
        }
        let mut own = Report::default();
        let result = self.offload.run(&(self.new_job)(), name, cost, &mut own, work);
        self.report.lock().add(own);
        result
    }

    /// Has some work write to its report.
    fn reporting<T>(&self, work: impl FnOnce(&mut Report) -> T) -> T {
        let mut own = Report::default();
        let result = work(&mut own);
        self.report.lock().add(own);
        result
    }

    /// See [`on_gpu::attempt`]. The work runs on its threads.
    pub(crate) fn attempt<T: Send>(
        &self,
        name: &'static str,
        work: impl FnOnce(&resident::Gpu) -> resident::Result<T> + Send,
    ) -> Result<Option<T>> {
        let job = (self.new_job)();
        self.reporting(|report| self.install(|| on_gpu::attempt(&job, name, report, work)))
    }

    /// The same, if some of these relations lie on the GPU, or would if that had been open from the start.
    pub(crate) fn on_resident<'r, T: Send>(
        &self,
        relations: impl IntoIterator<Item = &'r Relation>,
        name: &'static str,
        work: impl FnOnce(&resident::Gpu) -> resident::Result<T> + Send,
    ) -> Result<Option<T>> {
        match relations.into_iter().any(Relation::is_resident) || self.has_opened_gpu() {
            true => self.attempt(name, work),
            false => Ok(None),
        }
    }

    /// Whether a GPU that could do all of the statement has opened since that began.
    fn has_opened_gpu(&self) -> bool {
        if self.later_decoding.lock().is_none() {
            return false;
        }
        let job = (self.new_job)();
        job.is_warm() && job.open_gpu().is_ok_and(|device| resident::load_machine_code(&device))
    }

    /// Runs an operator on its threads, as the step of this name.
    pub fn step(
        &self,
        name: &str,
        operator: impl FnOnce() -> Result<Relation> + Send,
    ) -> Result<Relation> {
        self.interrupt.check()?;
        let began = Instant::now();
        let gpu_work = || {
            let report = self.report.lock();
            report.gpu_bytes + report.gpu_steps
        };
        let work_before = gpu_work();
        let table = self.pool.install(operator)?;
        let is_on_gpu = gpu_work() > work_before;
        self.steps.lock().push(Step {
            name: name.into(),
            rows: table.rows,
            time: began.elapsed(),
            is_on_gpu,
        });
        Ok(table)
    }

    /// The plan that reads a relation.
    pub fn read(&self, relation: &Relation) -> Plan {
        let options = Options { interrupt: self.interrupt.clone(), ..Options::default() };
        Plan::Read(vec![relation.origin(NAME)], options)
    }

    /// The job of its next plan.
    fn job(&self) -> Job {
        let later_bytes = self.unread_text.load(Relaxed);
        let later_decoding = *self.later_decoding.lock();
        let memory = self.memory.clone();
        let job = Job { memory, later_bytes, later_decoding, ..(self.new_job)() };
        // Other machines scan a cluster's files.
        if self.cluster.is_some() { Job { only_scans: true, ..job } } else { job }
    }

    /// Runs a plan.
    pub fn write(&self, plan: Plan, destination: Destination<'_>) -> Result<()> {
        let job = self.job();
        let style = destination.style();
        match &plan {
            Plan::Summary(read, Summary::Aggregate(query)) if pipelines::is_at_hand(&job, read) => {
                let grouping = Grouping::bind(&job, read, query, Some(style), &self.pool);
                let group = |report: &mut _| {
                    grouping.map_or(Ok(None), |own| own.run(&job, false, &self.pool, report))
                };
                match self.reporting(group)? {
                    Some(Done::Answer(answer)) => self.write_answer(&answer, destination),
                    _ => self.scan(Job { only_scans: true, ..job }, plan, destination),
                }
            }
            _ => match self.reporting(|report| {
                pipelines::prefiltered(&job, &plan, style, &self.pool, report)
            })? {
                Some(shorter) => match self.scan(job.clone(), shorter, destination) {
                    // A fault's place is among the table's own rows.
                    Err(error @ Error::Data(_)) => self
                        .scan(job, plan, Destination::Bytes(&mut io::sink(), style))
                        .and(Err(error)),
                    outcome => outcome,
                },
                None => self.scan(job, plan, destination),
            },
        }
    }

    fn run_on_gpu(&self, job: &Job, bound: Option<Bound>) -> Result<Option<Done>> {
        let Some(bound) = bound else { return Ok(None) };
        self.reporting(|report| bound.run(job, &self.pool, report))
    }

    fn write_answer(&self, answer: &Answer, destination: Destination<'_>) -> Result<()> {
        self.report.lock().add(answer.report.clone());
        answer.write(destination)
    }

    /// Runs a plan that reads a table on the GPU. It gives the result if that can stay there, and else sends it
    /// to the `destination`, which takes batches.
    pub fn keep(&self, plan: Plan, destination: Destination<'_>) -> Result<Option<Frame>> {
        if !plan.is_resident() {
            return self.write(plan, destination).map(|()| None);
        }
        let job = self.job();
        match self.run_on_gpu(&job, Bound::new(&job, &plan, &self.pool))? {
            Some(Done::Frame(frame)) => Ok(Some(frame)),
            Some(Done::Answer(answer)) => self.write_answer(&answer, destination).map(|()| None),
            None if matches!(plan, Plan::Rows(..)) => self.write(plan, destination).map(|()| None),
            None => self.scan(Job { only_scans: true, ..job }, plan, destination).map(|()| None),
        }
    }

    /// Runs a plan by a pass over its chunks.
    fn scan(&self, job: Job, plan: Plan, mut destination: Destination<'_>) -> Result<()> {
        if let (Some(cluster), Destination::Batches(send)) = (&self.cluster, &mut destination)
            && let Some(scan) = Scan::of_plan(&plan, &**cluster)
        {
            return cluster.run(&scan, send);
        }
        self.running.fetch_add(1, Relaxed);
        let own = plan.write(&job, destination);
        self.running.fetch_sub(1, Relaxed);
        self.report.lock().add(own.map_err(without_line)?);
        Ok(())
    }

    /// Runs a plan, and keeps its rows. `is_stated` tells the columns that have a file's own type. Any
    /// rows that `thin` does not pick among those so far may be left out.
    pub fn collect(
        &self,
        plan: Plan,
        is_stated: &(dyn Fn(&str) -> bool + Sync),
        thin: Option<Thin<'_>>,
    ) -> Result<Relation> {
        self.collect_within(&self.memory, plan, is_stated, thin)
    }

    /// The same for a result that is no larger than a table in memory.
    pub(crate) fn collect_table(&self, plan: Plan, is_stated: bool) -> Result<Table> {
        let all = self.collect_within(&Memory::unlimited(), plan, &|_| is_stated, None)?;
        all.load(0..all.rows)
    }

    fn collect_within(
        &self,
        memory: &Memory,
        plan: Plan,
        is_stated: &(dyn Fn(&str) -> bool + Sync),
        thin: Option<Thin<'_>>,
    ) -> Result<Relation> {
        let start = |first: &RecordBatch| {
            let fields = first.schema_ref().fields().clone();
            let is_stated = fields.iter().map(|field| is_stated(field.name())).collect();
            let mut collector = Collector::new(fields, is_stated, memory);
            thin.into_iter().for_each(|thin| collector.thin_by(thin, self.wave_rows));
            collector
        };
        let gather = |job: &Job, write: &mut dyn FnMut(Destination<'_>) -> Result<()>| {
            let mut collector = None;
            let mut failure = None;
            let mut rows = 0;
            let mut keep = |batch: RecordBatch| {
                rows += batch.num_rows();
                if let Some(takeover) = &job.takeover {
                    takeover.note_results(rows);
                }
                collector.get_or_insert_with(|| start(&batch)).push(batch).map_err(|error| {
                    failure = Some(error);
                    io::Error::from(io::ErrorKind::Other)
                })
            };
            let outcome = write(Destination::Batches(&mut keep));
            failure.map_or(outcome, Err)?;
            let collector = collector.expect("a plan gives at least its schema");
            self.phase("concatenate columns", || collector.finish())
        };

        let on_threads = |job: &Job, plan: Plan| {
            let attempt = |plan| {
                let mut plan = Some(plan);
                gather(job, &mut |destination| {
                    self.scan(job.clone(), plan.take().expect("it runs once"), destination)
                })
            };
            self.install(|| plan.optimistically(attempt))
        };

        let job = self.job();
        let is_at_hand = pipelines::is_at_hand(&job, &plan);
        if !is_at_hand && job.later_decoding.is_none() {
            return on_threads(&job, plan);
        }
        let mut bound = Bound::new(&job, &plan, &self.pool);
        if !is_at_hand {
            bound = bound.filter(|own| own.is_likely_to_run(&job));
            if let Some(input) = bound.as_ref().map(Bound::input)
                && let Some(rows) = self.reporting(|report| {
                    takeover::scan_until_open(&job, &plan, input, true, report, on_threads)
                })?
            {
                return Ok(rows);
            }
        }
        match self.run_on_gpu(&job, bound)? {
            Some(Done::Frame(frame)) => self.carry(&frame, is_stated, memory),
            Some(Done::Answer(answer)) => self.install(|| {
                gather(&job, &mut |destination| self.write_answer(&answer, destination))
            }),
            None => on_threads(&Job { only_scans: true, ..job }, plan),
        }
    }

    /// A result in the types in which columns pass between operators.
    fn carry(
        &self,
        frame: &Frame,
        is_stated: &(dyn Fn(&str) -> bool + Sync),
        memory: &Memory,
    ) -> Result<Relation> {
        if let Some(relation) = self.attempt("carry whole columns", |_| frame.carried(is_stated))? {
            return Ok(relation);
        }
        let fields = frame.schema.fields().clone();
        let are_stated = fields.iter().map(|field| is_stated(field.name())).collect();
        let mut collector = Collector::new(fields, are_stated, memory);
        collector.push(RecordBatch::new_empty(frame.schema.clone()))?;
        self.install(|| {
            frame.download(usize::MAX)?.into_iter().try_for_each(|batch| collector.push(batch))?;
            collector.finish()
        })
    }

    /// Some columns of the rows of a relation for which a condition is true.
    pub(crate) fn filter(
        &self,
        relation: &Relation,
        condition: &Expr,
        names: &[&str],
    ) -> Result<Relation> {
        let parsed = rows::Parsed {
            filter: Some(relation.header().without_guesses(condition)),
            columns: names.iter().map(|&name| (name.into(), Expr::Column(name.into()))).collect(),
            is_intermediate: true,
            ..rows::Parsed::default()
        };
        let query = rows::Query { parsed: Some(parsed.into()), ..rows::Query::default() };
        self.collect(self.read(relation).rows(query), &|_| true, None)
    }

    /// The values of expressions on each row of a table.
    pub fn evaluate(&self, table: &Table, exprs: &[&Expr]) -> Result<Vec<Column>> {
        let mut exprs = Vec::from_iter(exprs.iter().copied().cloned());
        let all =
            self.compute_within(&Memory::unlimited(), table.clone().into(), &mut exprs, "#value ")?;
        let all = all.load(0..table.rows)?;
        let column = |expr: &Expr| all.column(name_of(expr)).expect("each was computed").clone();
        Ok(exprs.iter().map(column).collect())
    }

    /// A relation with a column for each of these expressions that is not one already. Each then names
    /// its column. The new names start with the `prefix`.
    pub fn compute<'e>(
        &self,
        relation: Relation,
        exprs: impl IntoIterator<Item = &'e mut Expr>,
        prefix: &str,
    ) -> Result<Relation> {
        self.compute_within(&self.memory, relation, exprs, prefix)
    }

    fn compute_within<'e>(
        &self,
        memory: &Memory,
        relation: Relation,
        exprs: impl IntoIterator<Item = &'e mut Expr>,
        prefix: &str,
    ) -> Result<Relation> {
        let header = relation.header();
        let mut columns = Vec::new();
        for expr in exprs.into_iter().filter(|expr| !matches!(expr, Expr::Column(_))) {
            let name = format!("{prefix}{}", columns.len());
            columns.push((name.clone(), header.without_guesses(expr)));
            *expr = Expr::Column(name);
        }
        if columns.is_empty() {
            return Ok(relation);
        }
        let parsed = rows::Parsed { columns, is_intermediate: true, ..rows::Parsed::default() };
        let query = rows::Query { parsed: Some(parsed.into()), ..rows::Query::default() };
        let computed =
            self.collect_within(memory, self.read(&relation).rows(query), &|_| false, None)?;
        Ok(relation.beside(computed))
    }

    /// The steps so far, in the order in which they ended.
    pub fn steps(&self) -> Vec<Step> {
        self.steps.lock().clone()
    }

    /// The account of all plans.
    pub fn finish(self) -> Report {
        (self.new_job)().rest_pool();
        Report { temporary_bytes: self.memory.written(), ..self.report.into_inner() }
    }
}

/// The column that an expression is, after [`Executor::compute`].
pub fn name_of(expr: &Expr) -> &str {
    let Expr::Column(name) = expr else { unreachable!("it was computed") };
    name
}

/// The place of a row between two operators is no line of any file, so a message names only its column.
fn without_line(error: Error) -> Error {
    match error {
        Error::Data(DataError { file, column: Some((_, Some(name))), cause, .. })
            if file == NAME =>
        {
            let known = without_number(name.trim_end_matches('\0'));
            let cause =
                cause.replace(&format!("--types \"{name}:"), &format!("--types \"{known}:"));
            let cause = format!("in the column {}, {cause}", quoted(known.as_bytes()));
            Error::data("the query", None, cause)
        }
        other => other,
    }
}
