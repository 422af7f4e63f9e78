//! The steps of a job that machines share. What passes between them is plain bytes.

use std::sync::Arc;

use column::Kind;
use formats::input::{JsonOutline, Options, Origin, Scope, Sharing, Source, Surveys};
use formats::output::Destination;
use numpy::PyArray1;
use operators::Plan;
use operators::aggregate::shared::{Gathered, Outcome, State, Values, late_text};
use operators::aggregate::{self, ranks};
use operators::cluster::{Scan, Work};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::errors;
use crate::files::OutputFile;
use crate::jobs::{Told, run, table_of, told};
use crate::request::{Conversion, Grouping, Input, Quantiles, Resources};
use crate::table::Table;

/// An input's place, and unless it is read whole, a range of its bytes and the state at the first.
#[derive(FromPyObject)]
pub struct Portion(usize, Option<(u64, u64, u8)>);

fn scope(portion: Option<Portion>) -> Scope {
    portion.map_or(Scope::Nothing, |Portion(input, bytes)| {
        let bytes = bytes.map(|(start, end, state)| (start..end, state));
        Scope::Only(formats::input::Portion { input, bytes })
    })
}

/// The options for one portion's rows, or for none, with the surveys of all.
fn within(options: Options, portion: Option<Portion>, surveys: &[u8]) -> column::Result<Options> {
    let surveys = Some(Arc::new(Surveys::merged(&[surveys])?));
    Ok(Options {
        sharing: Sharing { rows: scope(portion), surveyed: Scope::All, surveys },
        ..options
    })
}

/// A job as Python has it.
#[derive(FromPyObject)]
pub enum Query {
    /// The bytes of a [`Scan`].
    Scan(PyBackedBytes),
    Groups(Grouping),
    Quantiles(Quantiles),
    Conversion(Conversion),
}

/// A job as each of its steps needs it.
struct Task {
    work: Work,
    /// The query that the answer is for, if that is not the group-by itself.
    ranks: Option<ranks::Query>,
    /// The options that SQL has chosen.
    options: Option<Options>,
}

impl Query {
    fn task(self) -> PyResult<Task> {
        let of_work = |work| Task { work, ranks: None, options: None };
        Ok(match self {
            Self::Scan(bytes) => {
                let (work, options) = Scan::unpack(&bytes).map_err(errors::of_job)?;
                Task { options: Some(options), ..of_work(work) }
            }
            Self::Groups(grouping) => of_work(Work::Groups(grouping.into())),
            Self::Quantiles(quantiles) => {
                let ranks = quantiles.query()?;
                let work = Work::Groups(ranks.as_group_by());
                Task { ranks: Some(ranks), ..of_work(work) }
            }
            Self::Conversion(conversion) => of_work(Work::Rows(conversion.into())),
        })
    }
}

impl Task {
    /// Its options, with its names. Those settle whether a first row is a header, so every step of a job
    /// must know them.
    fn options(&self, given: Options) -> Options {
        let options = match self.options.clone() {
            // An earlier attempt may have found more types.
            Some(own) => Options {
                types: [&own.types[..], &given.types].concat(),
                interrupt: given.interrupt,
                kept_text: given.kept_text,
                json_outline: own.json_outline.or(given.json_outline),
                ..own
            },
            None => given,
        };
        match &self.work {
            Work::Rows(query) => query.options(options),
            Work::Groups(query) => query.options(options),
        }
    }

    fn groups(&self) -> &aggregate::Query {
        let Work::Groups(query) = &self.work else { unreachable!("only groups have states") };
        query
    }

    /// The plan of one portion's rows.
    fn rows(&self, origins: Vec<Origin>, options: Options) -> Plan {
        let Work::Rows(query) = &self.work else { unreachable!("groups merge as states") };
        Plan::Read(origins, options).rows(query.clone())
    }
}

/// The start and the end of the rows of an input, if it can be divided at any byte.
#[pyfunction]
pub fn divisible_rows(
    py: Python<'_>,
    query: Query,
    file: usize,
    input: Input,
    resources: Resources,
) -> PyResult<Option<(u64, u64)>> {
    let task = query.task()?;
    run(py, input, resources, move |_, origins, options, _| {
        Ok(formats::input::Portion::divisible_rows(origins, file, &task.options(options))?
            .map(|rows| (rows.start, rows.end)))
    })
}

/// For each state of an input's grammar at the start of a block, its state at the end.
#[pyfunction]
pub fn end_states(
    py: Python<'_>,
    query: Query,
    block: (usize, u64, u64),
    input: Input,
    resources: Resources,
) -> PyResult<Vec<u8>> {
    let task = query.task()?;
    let (file, start, end) = block;
    run(py, input, resources, move |_, origins, options, _| {
        formats::input::Portion::end_states(origins, file, &task.options(options), start..end)
    })
}

/// The keys that one portion has, if the table is JSON.
#[pyfunction]
pub fn json_outline(
    py: Python<'_>,
    query: Query,
    portion: Portion,
    input: Input,
    resources: Resources,
) -> PyResult<Option<Vec<u8>>> {
    let task = query.task()?;
    run(py, input, resources, move |job, origins, options, _| {
        let sharing =
            Sharing { rows: Scope::Nothing, surveyed: scope(Some(portion)), surveys: None };
        let options = Options { sharing, ..task.options(options) };
        let source = Source::open(origins, options, job.tuning.vectors, job.threads)?;
        Ok(source.options().json_outline.as_ref().map(|outline| outline.to_bytes()))
    })
}

#[pyfunction]
pub fn merge_json_outlines(outlines: Vec<PyBackedBytes>) -> PyResult<Vec<u8>> {
    Ok(JsonOutline::merged(&outlines).map_err(errors::of_job)?.to_bytes())
}

/// What the surveys that a query's plan asks for find in one portion.
#[pyfunction]
pub fn survey(
    py: Python<'_>,
    query: Query,
    portion: Portion,
    input: Input,
    resources: Resources,
) -> PyResult<Vec<u8>> {
    let task = query.task()?;
    run(py, input, resources, move |job, origins, options, _| {
        let surveys = Arc::<Surveys>::default();
        let sharing = Sharing {
            rows: Scope::Nothing,
            surveyed: scope(Some(portion)),
            surveys: Some(surveys.clone()),
        };
        let options = Options { sharing, ..task.options(options) };
        // A plan from a part of the rows may fail where that from all does not, which comes later.
        let _ = match &task.work {
            Work::Groups(query) => Gathered::new(job, query, origins, options, []).map(drop),
            Work::Rows(_) => {
                let nowhere = Destination::Batches(&mut |_| Ok(()));
                task.rows(origins, options).write(job, nowhere).map(drop)
            }
        };
        Ok(surveys.to_bytes())
    })
}

#[pyfunction]
pub fn merge_surveys(surveys: Vec<PyBackedBytes>) -> PyResult<Vec<u8>> {
    Ok(Surveys::merged(&surveys).map_err(errors::of_job)?.to_bytes())
}

/// The state of a portion's rows and of other states together. For quantiles the values come apart.
#[pyfunction]
pub fn gather(
    py: Python<'_>,
    query: Query,
    rows: (Option<Portion>, Vec<PyBackedBytes>),
    surveys: PyBackedBytes,
    input: Input,
    resources: Resources,
) -> PyResult<(Vec<u8>, Option<Vec<u8>>)> {
    let task = query.task()?;
    let (portion, states) = rows;
    run(py, input, resources, move |job, origins, options, _| {
        let options = within(task.options(options), portion, &surveys)?;
        let states = states.iter().map(|bytes| State::from_bytes(bytes));
        let mut state = Gathered::new(job, task.groups(), origins, options, states)?.into_state();
        let values = task.ranks.map(|_| state.take_values().to_bytes());
        Ok((state.to_bytes(), values))
    })
}

/// Words that order as the values which came apart from a state do.
#[pyfunction]
pub fn ranked_words<'py>(
    py: Python<'py>,
    values: &[u8],
    fractional: bool,
) -> PyResult<Bound<'py, PyArray1<i64>>> {
    let words =
        py.detach(|| Values::from_bytes(values).map(|values| values.into_ranked(fractional)));
    Ok(PyArray1::from_vec(py, words.map_err(errors::of_job)?))
}

/// Exactly one of these is there.
#[derive(IntoPyObject, Default)]
pub struct Ending {
    answer: Option<(Table, Told)>,
    /// The types with which the job must be done again: each column, its type, and any notice.
    types: Option<Vec<(String, &'static str, Option<String>)>>,
    ranks: Option<(Vec<u64>, bool)>,
}

/// What comes of the state of all rows, given the words of the ranks that an earlier call named.
#[pyfunction]
pub fn finish(
    py: Python<'_>,
    query: Query,
    rows: (PyBackedBytes, Vec<i64>),
    surveys: PyBackedBytes,
    input: Input,
    resources: Resources,
) -> PyResult<Ending> {
    let task = query.task()?;
    let (state, picked) = rows;
    run(py, input, resources, move |job, origins, options, keywords| {
        let options = within(task.options(options), None, &surveys)?;
        let gathered =
            Gathered::new(job, task.groups(), origins, options, [State::from_bytes(&state)])?;
        let ranks = &task.ranks;
        let none = Ending::default();
        Ok(match gathered.finish(ranks.as_ref().map(|_| picked))? {
            Outcome::Done(answer) => {
                let answer =
                    ranks.iter().try_fold(*answer, |answer, ranks| ranks.reword(answer))?;
                Ending { answer: Some(table_of(answer, keywords)?), ..none }
            }
            Outcome::Misjudged(names) => {
                let as_text = |name: String| {
                    let notice = keywords.respell(&late_text(&name));
                    (name, Kind::Text.name(), Some(notice))
                };
                Ending { types: Some(names.into_iter().map(as_text).collect()), ..none }
            }
            Outcome::Split(types) => {
                let types = types.into_iter().map(|(name, kind)| (name, kind.name(), None));
                Ending { types: Some(types.collect()), ..none }
            }
            Outcome::Ranks { ranks, fractional } => {
                Ending { ranks: Some((ranks, fractional)), ..none }
            }
        })
    })
}

/// Writes a portion's rows, or none, as a file that appears only once it is whole.
#[pyfunction]
pub fn write_portion(
    py: Python<'_>,
    query: Query,
    portion: Option<Portion>,
    file: OutputFile,
    surveys: PyBackedBytes,
    input: Input,
    resources: Resources,
) -> PyResult<Told> {
    let task = query.task()?;
    run(py, input, resources, move |job, origins, options, keywords| {
        let options = within(task.options(options), portion, &surveys)?;
        let report = warpmill::internal::TableFile::from(file)
            .write(job, |out| task.rows(origins, options).write(job, out))?;
        Ok(told(&report, keywords))
    })
}

/// A portion's rows, or none.
#[pyfunction]
pub fn read_portion(
    py: Python<'_>,
    query: Query,
    portion: Option<Portion>,
    surveys: PyBackedBytes,
    input: Input,
    resources: Resources,
) -> PyResult<(Table, Told)> {
    let task = query.task()?;
    run(py, input, resources, move |job, origins, options, keywords| {
        let plan = task.rows(origins, within(task.options(options), portion, &surveys)?);
        let (table, report) = Table::collect(|out| plan.write(job, out))?;
        Ok((table, told(&report, keywords)))
    })
}
