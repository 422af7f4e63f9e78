//! Runs statements, and keeps the tables and views that they make.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use column::{Result, quoted};
use exec::Report;
use expr::with_deep_stack;
use formats::input::{Options, Origin};
use formats::output::Destination;
use operators::Executor;
use operators::cluster::Cluster;
use sqlparser::ast;

use crate::bind::bind;
use crate::catalog::{Catalog, Entry, SetOption};
use crate::fault::Fault;
use crate::input::Input;
use crate::node::{Operator, Query};
use crate::run::{Context, Runner};
use crate::statement::{Action, Creation};
use crate::{Statement, explain};

/// Tables by name, and the way in which files are read.
#[derive(Clone)]
pub struct Session {
    catalog: Catalog,
    cluster: Option<Arc<dyn Cluster>>,
}

impl Session {
    /// It reads files with these options, to which `read(…)` adds by `set_option`.
    pub fn new(options: Options, set_option: SetOption) -> Self {
        Self { catalog: Catalog::new(options, set_option), cluster: None }
    }

    /// Has other machines scan its large files.
    pub fn share_with(&mut self, cluster: Arc<dyn Cluster>) {
        self.cluster = Some(cluster);
    }

    /// Names a file, a folder or a pattern.
    pub fn define_path(&mut self, name: &str, path: PathBuf) {
        self.catalog.insert(name, Entry::Path(path));
    }

    /// Names any input. A stream is copied to a temporary file when a query first reads it.
    pub fn define_input(&mut self, name: &str, origins: Vec<Origin>, options: Options) {
        let input = Input::new(name.into(), origins, options);
        self.catalog.insert(name, Entry::Input(Arc::new(input)));
    }

    /// Names each data file and each folder in a folder.
    pub fn define_folder(&mut self, folder: &Path) -> Result<()> {
        self.catalog.insert_folder(folder)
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
        with_deep_stack(|| self.run_here(statement, context, destination))
    }

    fn run_here(
        &mut self,
        statement: &Statement,
        context: &Context<'_>,
        destination: Destination<'_>,
    ) -> Result<Report> {
        let mut executor = Executor::new(context.new_job, context.interrupt.clone())?;
        executor.cluster = self.cluster.clone();
        let runner = Runner::new(&executor, context);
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
            Action::Explain { query, analyzes: false } => {
                let plan = explain::plan(self.bind(query, context)?);
                executor.write(executor.read(&plan), destination)?;
            }
            Action::Explain { query, analyzes: true } => {
                runner.collect(self.bind(query, context)?)?;
                let analysis = explain::analysis(&executor.steps());
                executor.write(executor.read(&analysis), destination)?;
            }
            Action::Create(creation) => self.create(creation, runner, context)?,
            Action::Drop { name, may_be_absent } => {
                if self.catalog.remove(&name.value).is_none() && !may_be_absent {
                    let cause = self.catalog.explain_unknown(&name.value);
                    return Err(Fault::from(cause).at(name.span.start).into());
                }
            }
        }
        Ok(executor.finish())
    }

    fn bind(&self, query: &ast::Query, context: &Context<'_>) -> Result<Query> {
        bind(query, &[], &self.catalog, context)
    }

    fn create(
        &mut self,
        creation: &Creation,
        runner: Runner<'_>,
        context: &Context<'_>,
    ) -> Result<()> {
        let Creation { name, columns, query, .. } = creation;
        if self.catalog.get(&name.value).is_some() && !creation.replaces {
            if creation.may_exist {
                return Ok(());
            }
            let known = quoted(name.value.as_bytes());
            let cause =
                format!("there is a table {known} already; `create or replace` replaces it");
            return Err(Fault::from(cause).at(name.span.start).into());
        }
        // A view is bound too, so that its faults show now.
        let bound = bind(query, columns, &self.catalog, context)?;
        if creation.is_view {
            let view = Entry::View(query.clone(), columns.clone());
            self.catalog.insert(&name.value, view);
        } else {
            let origin = runner.collect(bound)?.origin(&name.value);
            self.define_input(&name.value, vec![origin], Options::default());
        }
        Ok(())
    }
}
