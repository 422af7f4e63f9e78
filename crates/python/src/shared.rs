//! The steps of a job that machines share. What passes between them is plain bytes.

use std::sync::Arc;

use formats::input::{Options, Scope, Sharing, Surveys};
use formats::output::Destination;
use numpy::PyArray1;
use operators::aggregate::shared::{Gathered, Outcome, State, Values, late_text};
use operators::aggregate::{self, ranks};
use operators::{Plan, rows};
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

#[derive(FromPyObject)]
pub enum Aggregation {
    Groups(Grouping),
    Quantiles(Quantiles),
}

impl Aggregation {
    /// The group-by, and the query that its answer is for if that is another.
    fn queries(self) -> PyResult<(aggregate::Query, Option<ranks::Query>)> {
        match self {
            Self::Groups(grouping) => Ok((grouping.into(), None)),
            Self::Quantiles(quantiles) => {
                quantiles.query().map(|ranks| (ranks.as_group_by(), Some(ranks)))
            }
        }
    }
}

#[derive(FromPyObject)]
pub enum Query {
    Aggregation(Aggregation),
    Conversion(Conversion),
}

impl Query {
    /// What its names change in the options. They settle whether a first row is a header, so every
    /// step of a job must know them.
    fn settle(self) -> PyResult<Box<dyn FnOnce(Options) -> Options + Send>> {
        Ok(match self {
            Self::Aggregation(query) => {
                let (query, _) = query.queries()?;
                Box::new(move |options| query.options(options))
            }
            Self::Conversion(query) => {
                let query = rows::Query::from(query);
                Box::new(move |options| query.options(options))
            }
        })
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
    let settle = query.settle()?;
    run(py, input, resources, move |_, origins, options, _| {
        Ok(formats::input::Portion::divisible_rows(origins, file, &settle(options))?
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
    let settle = query.settle()?;
    let (file, start, end) = block;
    run(py, input, resources, move |_, origins, options, _| {
        formats::input::Portion::end_states(origins, file, &settle(options), start..end)
    })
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
    let (grouping, conversion) = match query {
        Query::Aggregation(query) => (Some(query.queries()?.0), None),
        Query::Conversion(query) => (None, Some(rows::Query::from(query))),
    };
    run(py, input, resources, move |job, origins, options, _| {
        let surveys = Arc::<Surveys>::default();
        let sharing = Sharing {
            rows: Scope::Nothing,
            surveyed: scope(Some(portion)),
            surveys: Some(surveys.clone()),
        };
        let options = Options { sharing, ..options };
        // A plan from a part of the rows may fail where that from all does not, which comes later.
        if let Some(query) = grouping {
            let _ = Gathered::new(job, &query, (origins, options), []);
        } else if let Some(query) = conversion {
            let _ = Plan::Read(origins, options)
                .rows(query)
                .write(job, Destination::Batches(&mut |_| Ok(())));
        }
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
    query: Aggregation,
    rows: (Option<Portion>, Vec<PyBackedBytes>),
    surveys: PyBackedBytes,
    input: Input,
    resources: Resources,
) -> PyResult<(Vec<u8>, Option<Vec<u8>>)> {
    let ((query, ranks), (portion, states)) = (query.queries()?, rows);
    run(py, input, resources, move |job, origins, options, _| {
        let input = (origins, within(options, portion, &surveys)?);
        let states = states.iter().map(|bytes| State::from_bytes(bytes));
        let mut state = Gathered::new(job, &query, input, states)?.into_state();
        let values = ranks.map(|_| state.take_values().to_bytes());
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
    /// Each column, with its notice.
    misjudged: Option<Vec<(String, String)>>,
    ranks: Option<(Vec<u64>, bool)>,
}

/// What comes of the state of all rows, given the words of the ranks that an earlier call named.
#[pyfunction]
pub fn finish(
    py: Python<'_>,
    query: Aggregation,
    rows: (PyBackedBytes, Vec<i64>),
    surveys: PyBackedBytes,
    input: Input,
    resources: Resources,
) -> PyResult<Ending> {
    let ((query, ranks), (state, picked)) = (query.queries()?, rows);
    run(py, input, resources, move |job, origins, options, keywords| {
        let input = (origins, within(options, None, &surveys)?);
        let gathered = Gathered::new(job, &query, input, [State::from_bytes(&state)])?;
        let none = Ending::default();
        Ok(match gathered.finish(ranks.as_ref().map(|_| picked))? {
            Outcome::Done(answer) => {
                let answer =
                    ranks.iter().try_fold(*answer, |answer, ranks| ranks.reword(answer))?;
                Ending { answer: Some(table_of(answer, keywords)?), ..none }
            }
            Outcome::Misjudged(names) => {
                let told =
                    names.iter().map(|name| (name.clone(), keywords.respell(&late_text(name))));
                Ending { misjudged: Some(told.collect()), ..none }
            }
            Outcome::Split(_) => unreachable!("only SQL groups by value"),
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
    query: Conversion,
    portion: Option<Portion>,
    file: OutputFile,
    surveys: PyBackedBytes,
    input: Input,
    resources: Resources,
) -> PyResult<Told> {
    let query = rows::Query::from(query);
    run(py, input, resources, move |job, origins, options, keywords| {
        let options = within(options, portion, &surveys)?;
        let report = warpmill::internal::TableFile::from(file)
            .write(job.threads, |out| Plan::Read(origins, options).rows(query).write(job, out))?;
        Ok(told(&report, keywords))
    })
}
