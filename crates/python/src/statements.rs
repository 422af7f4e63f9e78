//! Runs SQL.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use sql::{Session, Statement};
use warpmill::internal::{run_script, set_option};

use crate::cluster::Driven;
use crate::jobs::{Told, told};
use crate::keywords::Keywords;
use crate::reading::Reading;
use crate::request::{Input, Resources};
use crate::table::Table;
use crate::{errors, waiting};

/// Runs statements on the tables of a folder and on named ones. `reading` is for any other file.
#[pyfunction]
pub fn run_sql(
    py: Python<'_>,
    text: String,
    folder: Option<PathBuf>,
    tables: Vec<(String, Input)>,
    reading: Reading,
    resources: Resources,
    cluster: Option<Driven>,
) -> PyResult<(Table, Told)> {
    let resources = resources.get()?;
    let mut session = Session::new(reading.options()?, set_option);
    if let Some(cluster) = cluster {
        session.share_with(Arc::new(cluster));
    }
    if let Some(folder) = folder {
        py.detach(|| session.define_folder(&folder)).map_err(errors::of_job)?;
    }
    for (name, input) in tables {
        let (origins, options) = input.open(py)?;
        session.define_input(&name, origins, options);
    }
    waiting::run(py, move |interrupt| {
        let statements = Statement::parse_all(&text).map_err(errors::of_job)?;
        let (table, report) = Table::collect(|out| {
            run_script(&mut session, &statements, &resources, &interrupt, out)
        })
        .map_err(errors::of_job)?;
        Ok((table, told(&report, &Keywords::default())))
    })?
}
