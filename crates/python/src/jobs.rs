//! How a job on an input is run, and the jobs whose result is a table in memory or a file.

use exec::{Job, Report};
use formats::input::{Options, Origin};
use formats::output::escape_controls;
use operators::{Answer, Plan, Summary, profile};
use pyo3::prelude::*;
use warpmill::internal::{TableFile, job_of};

use crate::files::OutputFile;
use crate::keywords::Keywords;
use crate::request::{Choice, Conversion, Grouping, Input, Resources};
use crate::table::Table;
use crate::{errors, waiting};

/// A job's notices, and the lines of its account.
pub type Told = (Vec<String>, Vec<String>);

pub fn told(report: &Report, keywords: &Keywords) -> Told {
    // They may hold a file's name, and warnings and logs print it as it is.
    let escaped = |line: &String| escape_controls(line).into_owned();
    let notices = report.notices.iter().map(|notice| escaped(&keywords.respell(notice)));
    (notices.collect(), report.account().iter().map(escaped).collect())
}

/// Runs a job on an input, until it ends or Ctrl-C.
pub fn run<R: Send + 'static>(
    py: Python<'_>,
    input: Input,
    resources: Resources,
    work: impl FnOnce(&Job, Vec<Origin>, Options, &Keywords) -> column::Result<R> + Send + 'static,
) -> PyResult<R> {
    let (origins, mut options) = input.open(py)?;
    let resources = resources.get()?;
    waiting::run(py, move |interrupt| {
        options.interrupt = interrupt;
        let keywords = Keywords::for_inputs(&origins);
        let outcome = work(&job_of(&resources), origins, options, &keywords);
        outcome.map_err(|error| errors::of_job_with(error, &keywords))
    })?
}

pub fn table_of(answer: Answer, keywords: &Keywords) -> column::Result<(Table, Told)> {
    let (table, ()) = Table::collect(|out| answer.write(out))?;
    Ok((table, told(&answer.report, keywords)))
}

#[pyfunction]
pub fn convert(
    py: Python<'_>,
    query: Conversion,
    input: Input,
    resources: Resources,
) -> PyResult<(Table, Told)> {
    run(py, input, resources, move |job, origins, options, keywords| {
        let plan = Plan::Read(origins, options).rows(query.into());
        let (table, report) =
            plan.optimistically(|plan| Table::collect(|out| plan.write(job, out)))?;
        Ok((table, told(&report, keywords)))
    })
}

/// Writes all of an input to a file.
#[pyfunction]
pub fn write_table(
    py: Python<'_>,
    file: OutputFile,
    input: Input,
    resources: Resources,
) -> PyResult<Told> {
    run(py, input, resources, move |job, origins, options, keywords| {
        let report =
            TableFile::from(file).write(job, |out| Plan::Read(origins, options).write(job, out))?;
        Ok(told(&report, keywords))
    })
}

#[pyfunction]
pub fn group_by(
    py: Python<'_>,
    query: Grouping,
    input: Input,
    resources: Resources,
) -> PyResult<(Table, Told)> {
    run(py, input, resources, move |job, origins, options, keywords| {
        let summary = Summary::Aggregate(query.into());
        table_of(Plan::Read(origins, options).answer(job, &summary, None)?, keywords)
    })
}

#[pyfunction]
pub fn stats(
    py: Python<'_>,
    choice: Choice,
    input: Input,
    resources: Resources,
) -> PyResult<(Table, Told)> {
    let Choice { filter, limit, select, exclude } = choice;
    let summary = Summary::Profile(profile::Query { filter, limit, select, exclude });
    run(py, input, resources, move |job, origins, options, keywords| {
        table_of(Plan::Read(origins, options).answer(job, &summary, None)?, keywords)
    })
}

/// A run of a machine, from the name and the text of its file.
#[derive(FromPyObject)]
pub struct Scanning {
    name: String,
    text: String,
    per_line: bool,
    spans: bool,
    counts: bool,
    limit: Option<usize>,
}

#[pyfunction]
pub fn scan(
    py: Python<'_>,
    query: Scanning,
    input: Input,
    resources: Resources,
) -> PyResult<(Table, Told)> {
    use formats::machine::{self, Description, Query, Wanted};
    run(py, input, resources, move |job, origins, options, keywords| {
        let machine = Description::from_toml(&query.name, &query.text)?.check()?;
        let machine = if query.per_line { machine.per_line() } else { machine };
        let wanted = match query {
            Scanning { spans: true, .. } => Wanted::Spans,
            Scanning { counts: true, .. } => Wanted::Counts,
            _ => Wanted::Emissions,
        };
        let query = Query { machine, wanted, limit: query.limit };
        let (table, report) =
            Table::collect(|out| machine::run(job, &query, origins, options, out))?;
        Ok((table, told(&report, keywords)))
    })
}
