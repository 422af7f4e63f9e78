//! Runs SQL.

use std::path::PathBuf;
use std::sync::Arc;

use formats::input::Options;
use parking_lot::Mutex;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use resident::Gpu;
use sql::Statement;
use warpmill::internal::{job_of, ordinal_of, run_script, set_option, with_counted_threads};

use crate::cluster::Driven;
use crate::errors;
use crate::jobs::{Told, told};
use crate::keywords::Keywords;
use crate::reading::Reading;
use crate::request::{Input, Resources};
use crate::table::{Home, Table};
use crate::waiting::{Process, Workers};

/// The tables that statements have created.
#[pyclass(frozen, module = "warpmill._native")]
pub struct Session {
    /// It has nothing once it is closed.
    open: Mutex<Option<Open>>,
    resources: warpmill::Resources,
    process: Process,
}

#[derive(Clone)]
struct Open {
    tables: sql::Session,
    home: Option<Home>,
    workers: Arc<Workers>,
}

#[pymethods]
impl Session {
    /// One that `stays` opens its GPU now, and leaves its results there.
    #[new]
    fn new(py: Python<'_>, resources: Resources, stays: bool) -> PyResult<Self> {
        let resources = with_counted_threads(&resources.get()?);
        let process = Process::current();
        let tables = sql::Session::new(Options::default(), set_option);
        let mut home = None;
        if stays {
            let pool = py.detach(|| tables.open_gpu(job_of(&resources))).map_err(errors::of_job)?;
            home = pool.map(|pool| Home {
                gpu: Gpu::new(pool),
                ordinal: ordinal_of(&resources),
                process,
            });
        }
        Ok(Self {
            open: Some(Open { tables, home, workers: Arc::default() }).into(),
            resources,
            process,
        })
    }

    /// Runs statements, which also know the tables of a folder and some named ones. `reading` is for any
    /// other file.
    fn run(
        &self,
        py: Python<'_>,
        text: String,
        folder: Option<PathBuf>,
        named: Vec<(String, Input)>,
        reading: Reading,
        cluster: Option<Driven>,
    ) -> PyResult<(Table, Told)> {
        self.process.check()?;
        let open = self.open.lock().clone();
        let Open { mut tables, home, workers } =
            open.ok_or_else(|| PyValueError::new_err("the session is closed"))?;
        tables.read_with(reading.options()?);
        if let Some(cluster) = cluster {
            tables.share_with(Arc::new(cluster));
        }
        if let Some(folder) = folder {
            py.detach(|| tables.define_folder(&folder)).map_err(errors::of_job)?;
        }
        for (name, input) in named {
            let (origins, options) = input.open(py)?;
            tables.define_input(&name, origins, options);
        }
        let resources = self.resources.clone();
        let run = move |interrupt| {
            let statements = Statement::parse_all(&text)?;
            let may_stay = home.is_some();
            Table::keep(home, |out| {
                run_script(&mut tables, &statements, &resources, &interrupt, out, may_stay)
            })
        };
        let (table, report) = workers.run(py, run)?.map_err(errors::of_job)?;
        Ok((table, told(&report, &Keywords::default())))
    }

    /// Frees its tables, once the statements that are running have ended.
    fn close(&self, py: Python<'_>) {
        let open = self.open.lock().take();
        if self.process == Process::current() {
            py.detach(|| drop(open));
        } else {
            std::mem::forget(open);
        }
    }
}

/// A fork has neither a session's threads nor its GPU, and so cannot free them.
impl Drop for Session {
    fn drop(&mut self) {
        if self.process != Process::current() {
            std::mem::forget(self.open.get_mut().take());
        }
    }
}
