//! A conversion that runs a bounded way ahead of whoever takes its rows.

use std::io;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::JoinHandle;

use arrow_array::RecordBatch;
use arrow_schema::ArrowError;
use exec::Interrupt;
use formats::output::Destination;
use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyIterator};
use warpmill::internal::job_of;

use crate::c_stream::export;
use crate::jobs::{Told, told};
use crate::keywords::Keywords;
use crate::request::{Conversion, Input, Resources};
use crate::table::Table;
use crate::waiting::Process;
use crate::{errors, waiting};

/// Dropping it ends the job.
#[pyclass(frozen, module = "warpmill._native")]
pub struct Batches {
    receiver: Mutex<Receiver<RecordBatch>>,
    job: Mutex<Option<JoinHandle<PyResult<Told>>>>,
    interrupt: Interrupt,
    process: Process,
}

#[pymethods]
impl Batches {
    #[new]
    fn new(
        py: Python<'_>,
        query: Conversion,
        input: Input,
        resources: Resources,
    ) -> PyResult<Self> {
        let (origins, mut options) = input.open(py)?;
        let resources = resources.get()?;
        let interrupt = Interrupt::default();
        options.interrupt = interrupt.clone();
        let (sender, receiver) = sync_channel(2);
        let mut send = move |batch| sender.send(batch).or(Err(io::ErrorKind::BrokenPipe.into()));
        let job = waiting::spawn(move || {
            let keywords = Keywords::for_inputs(&origins);
            let out = Destination::Batches(&mut send);
            match operators::Plan::Read(origins, options)
                .rows(query.into())
                .write(&job_of(&resources), out)
            {
                Ok(report) => Ok(told(&report, &keywords)),
                Err(error) => Err(errors::of_job_with(error, &keywords)),
            }
        })?;
        Ok(Self {
            receiver: receiver.into(),
            job: Some(job).into(),
            interrupt,
            process: Process::current(),
        })
    }

    /// The next rows, unless the job is over. The first table has none.
    fn take(&self, py: Python<'_>) -> PyResult<Option<Table>> {
        self.process.check()?;
        let batch = waiting::receive(py, &self.receiver)?;
        Ok(batch.map(|batch| Table::of_batches(batch.schema(), vec![batch])))
    }

    /// How the job went, once it is over. Only the first call is told.
    fn finish(&self, py: Python<'_>) -> PyResult<Told> {
        let Some(job) = self.job.lock().take() else { return Ok(Told::default()) };
        waiting::join(py, job)
    }
}

impl Drop for Batches {
    fn drop(&mut self) {
        self.interrupt.raise();
        if self.process != Process::current() {
            // Here its handle may stand for another thread.
            std::mem::forget(self.job.get_mut().take());
        }
    }
}

/// A stream of the rows of some tables, which have the columns of `like`.
#[pyfunction]
pub fn export_batches<'py>(
    py: Python<'py>,
    like: &Table,
    tables: Py<PyIterator>,
) -> PyResult<Bound<'py, PyCapsule>> {
    let next = move |py: Python<'_>| {
        let table = tables.bind(py).clone().next()?;
        Some(
            match table
                .and_then(|table| table.cast::<Table>()?.get().batches().map_err(errors::of_job))
            {
                Ok(batches) => Vec::from_iter(batches.into_iter().map(Ok)),
                Err(error) => vec![Err(ArrowError::ExternalError(error.to_string().into()))],
            },
        )
    };
    export(py, like.schema.clone(), std::iter::from_fn(move || Python::attach(&next)).flatten())
}
