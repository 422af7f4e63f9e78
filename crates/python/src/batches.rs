//! A conversion that runs a bounded way ahead of whoever takes its rows.

use std::io;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::JoinHandle;

use arrow_array::RecordBatch;
use arrow_schema::ArrowError;
use exec::{Interrupt, Report};
use formats::output::Destination;
use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyIterator};
use warpmill::internal::with_job;

use crate::jobs::{Told, told};
use crate::request::{Conversion, Input, Resources};
use crate::table::{Table, export};
use crate::waiting::Process;
use crate::{errors, waiting};

/// Dropping it ends the job.
#[pyclass(frozen, module = "warpmill._native")]
pub struct Batches {
    receiver: Mutex<Receiver<RecordBatch>>,
    job: Mutex<Option<JoinHandle<column::Result<Report>>>>,
    interrupt: Interrupt,
    process: Process,
}

#[pymethods]
impl Batches {
    #[new]
    fn new(query: Conversion, input: Input, resources: Resources) -> PyResult<Self> {
        let (interrupt, (sender, receiver)) = (Interrupt::default(), sync_channel(2));
        let ((origins, options), resources) =
            (input.open()?.until(interrupt.clone()), resources.get()?);
        let mut send = move |batch| sender.send(batch).or(Err(io::ErrorKind::BrokenPipe.into()));
        let job = waiting::spawn(move || {
            with_job(&resources, |job| {
                let out = Destination::Batches(&mut send);
                convert::run(job, &query.into(), origins, options, out)
            })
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
        Ok(batch.map(|batch| Table { schema: batch.schema(), batches: vec![batch] }))
    }

    /// How the job went, once it is over. Only the first call is told.
    fn finish(&self, py: Python<'_>) -> PyResult<Told> {
        let Some(job) = self.job.lock().take() else { return Ok(Told::default()) };
        waiting::join(py, job).map(told).map_err(errors::of_job)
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
        Some(match table.and_then(|table| Ok(table.cast::<Table>()?.get().batches.clone())) {
            Ok(batches) => Vec::from_iter(batches.into_iter().map(Ok)),
            Err(error) => vec![Err(ArrowError::ExternalError(error.to_string().into()))],
        })
    };
    export(py, like.schema.clone(), std::iter::from_fn(move || Python::attach(&next)).flatten())
}
