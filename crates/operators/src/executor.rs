//! Runs the plans of one statement, collects their tables, and keeps an account of all that.

use std::io;
use std::time::{Duration, Instant};

use column::{DataError, Error, Result, quoted};
use exec::{Interrupt, Job, Report, ThreadPool, thread_pool};
use expr::Expr;
use formats::input::Options;
use formats::output::Destination;
use parking_lot::Mutex;

use crate::table::{Collector, Column, NAME, Table, Thin};
use crate::{Plan, rows};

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
    pool: ThreadPool,
    pub(crate) wave_rows: usize,
    /// What ends the statement early.
    pub interrupt: Interrupt,
    report: Mutex<Report>,
    steps: Mutex<Vec<Step>>,
}

impl<'a> Executor<'a> {
    /// Starts its threads.
    pub fn new(new_job: &'a (dyn Fn() -> Job + Sync), interrupt: Interrupt) -> Result<Self> {
        let job = new_job();
        Ok(Self {
            new_job,
            pool: thread_pool(job.threads)?,
            wave_rows: job.tuning.wave_rows,
            interrupt,
            report: Mutex::default(),
            steps: Mutex::default(),
        })
    }

    /// Runs work on its threads.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }

    /// Runs an operator on its threads, as the step of this name.
    pub fn step(
        &self,
        name: &str,
        operator: impl FnOnce() -> Result<Table> + Send,
    ) -> Result<Table> {
        self.interrupt.check()?;
        let began = Instant::now();
        let gpu_bytes = self.report.lock().gpu_bytes;
        let table = self.pool.install(operator)?;
        let is_on_gpu = self.report.lock().gpu_bytes > gpu_bytes;
        self.steps.lock().push(Step {
            name: name.into(),
            rows: table.rows,
            time: began.elapsed(),
            is_on_gpu,
        });
        Ok(table)
    }

    /// The plan that reads a table in memory.
    pub fn read(&self, table: &Table) -> Plan {
        let options = Options { interrupt: self.interrupt.clone(), ..Options::default() };
        Plan::Read(vec![table.origin(NAME)], options)
    }

    /// Runs a plan.
    pub fn write(&self, plan: Plan, destination: Destination<'_>) -> Result<()> {
        let own = plan.write(&(self.new_job)(), destination).map_err(without_line)?;
        self.report.lock().add(own);
        Ok(())
    }

    /// Runs a plan into a table. `is_stated` tells the columns that have a file's own type.
    pub fn collect(&self, plan: Plan, is_stated: impl Fn(&str) -> bool + Sync) -> Result<Table> {
        self.collect_thinned(plan, &is_stated, None)
    }

    /// The same for a caller that keeps few rows. Any that `thin` does not pick among those so far may
    /// be left out, so that they take no memory.
    pub fn collect_thinned(
        &self,
        plan: Plan,
        is_stated: &(dyn Fn(&str) -> bool + Sync),
        thin: Option<Thin<'_>>,
    ) -> Result<Table> {
        let collected = plan.optimistically(|plan| {
            let mut collector = Collector::new(is_stated, thin, self.wave_rows);
            let mut failure = None;
            let mut keep = |batch| {
                collector.push(batch).map_err(|error| {
                    failure = Some(error);
                    io::Error::from(io::ErrorKind::Other)
                })
            };
            let outcome = self.write(plan, Destination::Batches(&mut keep));
            match failure {
                Some(error) => Err(error),
                None => outcome.map(|()| collector),
            }
        })?;
        self.pool.install(|| collected.table())
    }

    /// The values of expressions on each row of a table.
    pub fn evaluate(&self, table: &Table, exprs: &[&Expr]) -> Result<Vec<Column>> {
        let own = |expr: &Expr| match expr {
            Expr::Column(name) => table.column(name).cloned(),
            _ => None,
        };
        let computed = exprs.iter().enumerate().filter(|(_, expr)| own(expr).is_none());
        let columns = Vec::from_iter(
            computed.map(|(at, &expr)| (format!("#{at}"), table.without_guesses(expr))),
        );
        let mut results = Vec::new();
        if !columns.is_empty() {
            let parsed = rows::Parsed { columns, is_intermediate: true, ..rows::Parsed::default() };
            let query = rows::Query { parsed: Some(parsed), ..rows::Query::default() };
            results = self.collect(self.read(table).rows(query), |_| false)?.columns;
        }
        let mut results = results.into_iter();
        Ok(exprs.iter().filter_map(|expr| own(expr).or_else(|| results.next())).collect())
    }

    /// The steps so far, in the order in which they ended.
    pub fn steps(&self) -> Vec<Step> {
        self.steps.lock().clone()
    }

    /// The account of all plans.
    pub fn finish(self) -> Report {
        self.report.into_inner()
    }
}

/// The place of a row between two operators is no line of any file, so a message names only its column.
fn without_line(error: Error) -> Error {
    match error {
        Error::Data(DataError { file, column: Some((_, Some(name))), cause, .. })
            if file == NAME =>
        {
            Error::data(
                "the query",
                None,
                format!(
                    "in the column {}, {cause}",
                    quoted(name.trim_end_matches('\0').as_bytes())
                ),
            )
        }
        other => other,
    }
}
