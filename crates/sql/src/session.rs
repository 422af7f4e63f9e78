//! Runs statements, and keeps the tables and views that they make.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use column::{Result, quoted};
use exec::{Job, Report, ThreadPool};
use expr::with_deep_stack;
use formats::input::{Options, Origin};
use formats::output::Destination;
use gpu::{LazyPool, Pool};
use operators::Executor;
use operators::cluster::Cluster;
use operators::on_gpu::{self, Frame};
use parking_lot::Mutex;
use sqlparser::ast;

use crate::bind::bind;
use crate::catalog::{Catalog, Entry, SetOption};
use crate::fault::Fault;
use crate::input::Input;
use crate::node::{BoundQuery, Operator};
use crate::run::{Context, Runner};
use crate::statement::{Action, Creation};
use crate::takeover::{Attempt, run_or_take_over};
use crate::{Statement, explain};

/// Between statements a session keeps at most one part in so many of the GPU's memory idle.
const KEPT_SHARE: usize = 8;

/// Tables by name, and the way in which files are read. Clones share the tables and views that statements
/// create, and may run at the same time. What one of them defines is its own.
#[derive(Clone)]
pub struct Session {
    defined: Catalog,
    shared: Arc<Shared>,
    cluster: Option<Arc<dyn Cluster>>,
}

struct Shared {
    created: Mutex<Catalog>,
    /// Those of the last statement, since starting them takes longer than a small query.
    threads: Mutex<Option<Arc<ThreadPool>>>,
    pool: LazyPool,
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.pool.close();
    }
}

impl Session {
    /// It reads files with these options, to which `read(…)` adds by `set_option`.
    pub fn new(options: Options, set_option: SetOption) -> Self {
        let defined = Catalog::new(options, set_option);
        let shared = Shared {
            created: defined.clone().into(),
            threads: Mutex::default(),
            pool: LazyPool::new(KEPT_SHARE),
        };
        Self { defined, shared: shared.into(), cluster: None }
    }

    /// Opens a job's GPU now. It gives nothing if the job is for the CPU, or can do without a GPU and has none.
    pub fn open_gpu(&self, job: Job) -> Result<Option<Arc<Pool>>> {
        let job = self.with_pool(job);
        match job.open_pool() {
            Err(_) if !job.needs_gpu() => Ok(None),
            outcome => Ok(outcome?),
        }
    }

    fn with_pool(&self, job: Job) -> Job {
        Job { pool: self.shared.pool.clone(), ..job }
    }

    /// All the names that it knows now.
    fn catalog(&self) -> Catalog {
        self.defined.over(&self.shared.created.lock())
    }

    /// Reads files with other options from now on.
    pub fn read_with(&mut self, options: Options) {
        self.defined.options = options;
    }

    /// Has other machines scan its large files.
    pub fn share_with(&mut self, cluster: Arc<dyn Cluster>) {
        self.cluster = Some(cluster);
    }

    /// Names a file, a folder or a pattern.
    pub fn define_path(&mut self, name: &str, path: PathBuf) {
        self.defined.insert(name, Entry::Path(path));
    }

    /// Names any input. A stream is copied to a temporary file when a query first reads it.
    pub fn define_input(&mut self, name: &str, origins: Vec<Origin>, options: Options) {
        let input = Input::new(name.into(), origins, options);
        self.defined.insert(name, Entry::Input(Arc::new(input)));
    }

    /// Names each data file and each folder in a folder.
    pub fn define_folder(&mut self, folder: &Path) -> Result<()> {
        self.defined.insert_folder(folder)
    }

    /// Names the table that lists the functions.
    pub fn define_functions(&mut self, name: &str) {
        self.define_input(name, vec![explain::functions().origin(name)], Options::default());
    }

    /// Runs a statement. Its rows go to `destination`, and so do those of `copy … to`.
    pub fn run(
        &mut self,
        statement: &Statement,
        context: &Context<'_>,
        destination: Destination<'_>,
    ) -> Result<Report> {
        let outcome = self.attempt(context, destination, |session, executor, context, to| {
            session.run_with(statement, executor, context, to)
        });
        outcome.map(|((), report)| report)
    }

    /// The same, but it gives a query's rows if they can stay on the GPU. The `destination` takes batches.
    pub fn keep(
        &mut self,
        statement: &Statement,
        context: &Context<'_>,
        destination: Destination<'_>,
    ) -> Result<(Option<Frame>, Report)> {
        let Action::Query(query) = &statement.0 else {
            return Ok((None, self.run(statement, context, destination)?));
        };
        self.attempt(context, destination, |session, executor, context, to| {
            Runner::new(executor, context).keep(session.bind(query, context)?, to)
        })
    }

    /// Does a statement's work, and does it again on the CPU if the GPU fails.
    fn attempt<T>(
        &mut self,
        context: &Context<'_>,
        destination: Destination<'_>,
        work: impl Fn(&mut Self, &Executor<'_>, &Context<'_>, Destination<'_>) -> Result<T>,
    ) -> Result<(T, Report)> {
        let pool = self.shared.pool.clone();
        run_or_take_over(&pool, context, destination, |context, to| {
            self.with_executor(context, |session, executor, context| {
                work(session, executor, context, to)
            })
        })
    }

    fn with_executor<T>(
        &mut self,
        context: &Context<'_>,
        work: impl FnOnce(&mut Self, &Executor<'_>, &Context<'_>) -> Result<T>,
    ) -> Result<Attempt<T>> {
        let own = self.clone();
        let new_job = || own.with_pool((context.new_job)());
        let context =
            Context { new_job: &new_job, interrupt: context.interrupt.clone(), ..*context };
        with_deep_stack(|| {
            // A statement that runs beside another finds none, and starts its own.
            let threads = own.shared.threads.lock().take();
            let mut executor = Executor::new(&new_job, context.interrupt.clone(), threads)?;
            executor.cluster = own.cluster.clone();
            let outcome = work(self, &executor, &context);
            *own.shared.threads.lock() = Some(executor.pool());
            Ok(Attempt::new(outcome, executor))
        })
    }

    fn run_with(
        &mut self,
        statement: &Statement,
        executor: &Executor<'_>,
        context: &Context<'_>,
        destination: Destination<'_>,
    ) -> Result<()> {
        let runner = Runner::new(executor, context);
        match &statement.0 {
            Action::Query(query) | Action::Copy(query, _) => {
                runner.write(self.bind(query, context)?, destination)?;
            }
            Action::Describe(query) => {
                let mut query = self.bind(query, context)?;
                query.root = query.root.then(Operator::Limit { offset: 0, count: Some(0) });
                let mut batches = Vec::new();
                let mut keep = |batch| {
                    batches.push(batch);
                    Ok(())
                };
                runner.write(query, Destination::Batches(&mut keep))?;
                let description = explain::description(batches[0].schema_ref());
                executor.write(executor.read(&description), destination)?;
            }
            Action::ShowTables => {
                executor.write(executor.read(&explain::tables(&self.catalog())), destination)?;
            }
            Action::Explain { query, analyzes: false } => {
                let plan = explain::plan(self.bind(query, context)?);
                executor.write(executor.read(&plan), destination)?;
            }
            Action::Explain { query, analyzes: true } => {
                runner.collect(self.bind(query, context)?)?;
                let analysis = explain::analysis(&executor.steps());
                executor.write(executor.read(&analysis), destination)?;
            }
            Action::Create(creation) => self.create(creation, executor, runner, context)?,
            Action::Drop { name, may_be_absent } => {
                let defined = self.defined.remove(&name.value);
                let dropped = defined.or_else(|| self.shared.created.lock().remove(&name.value));
                if dropped.is_none() && !may_be_absent {
                    let cause = self.catalog().explain_unknown(&name.value);
                    return Err(Fault::from(cause).at(name.span.start).into());
                }
            }
        }
        Ok(())
    }

    fn bind(&self, query: &ast::Query, context: &Context<'_>) -> Result<BoundQuery> {
        bind(query, &[], &self.catalog(), context)
    }

    fn create(
        &mut self,
        creation: &Creation,
        executor: &Executor<'_>,
        runner: Runner<'_>,
        context: &Context<'_>,
    ) -> Result<()> {
        let Creation { name, columns, query, .. } = creation;
        let catalog = self.catalog();
        if !may_create(creation, &catalog)? {
            return Ok(());
        }
        // A view is bound too, so that its faults show now.
        let bound = bind(query, columns, &catalog, context)?;
        let entry = if creation.is_view {
            Entry::View(query.clone(), columns.clone())
        } else {
            let mut table = runner.collect(bound)?;
            let job = (context.new_job)();
            if job.needs_gpu() || job.is_warm() || table.is_resident() {
                table = on_gpu::tables::hold(executor, &table)?;
            }
            let origins = vec![table.origin(&name.value)];
            Entry::Input(Input::new(name.value.clone(), origins, Options::default()).into())
        };
        // Another thread may have taken the name since.
        let mut created = self.shared.created.lock();
        if may_create(creation, &created)? {
            self.defined.remove(&name.value);
            created.insert(&name.value, entry);
        }
        Ok(())
    }
}

/// Whether a statement is to make its table, given those that there are.
fn may_create(creation: &Creation, catalog: &Catalog) -> Result<bool> {
    let name = &creation.name;
    if creation.replaces || catalog.get(&name.value).is_none() {
        return Ok(true);
    }
    if creation.may_exist {
        return Ok(false);
    }
    let known = quoted(name.value.as_bytes());
    let cause = format!("there is a table {known} already; `create or replace` replaces it");
    Err(Fault::from(cause).at(name.span.start).into())
}
