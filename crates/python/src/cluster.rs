//! A cluster that Python drives.

use std::io;
use std::path::Path;

use arrow_array::RecordBatch;
use column::{Error, Result};
use operators::cluster::{Cluster, Scan};
use pyo3::prelude::*;

use crate::table::Table;

/// The size above which files are divided, and the function that runs a scan. That takes its bytes, its
/// paths and whether it has groups, and gives an iterator over the tables of its result.
#[derive(FromPyObject)]
pub struct Driven(u64, Py<PyAny>);

fn raised(error: PyErr) -> Error {
    Error::io("the cluster")(error.into())
}

impl Cluster for Driven {
    fn divides(&self, bytes: u64) -> bool {
        bytes > self.0
    }

    fn run(&self, scan: &Scan, send: &mut dyn FnMut(RecordBatch) -> io::Result<()>) -> Result<()> {
        let paths = Vec::from_iter(scan.paths.iter().map(AsRef::<Path>::as_ref));
        let arguments = (scan.to_bytes(), paths, scan.has_groups());
        let tables = Python::attach(|py| self.1.call1(py, arguments)).map_err(raised)?;
        let next = |py: Python<'_>| -> PyResult<Option<Py<Table>>> {
            let table = tables.bind(py).try_iter()?.next().transpose()?;
            Ok(table.map(Bound::cast_into).transpose()?.map(Bound::unbind))
        };
        let mut send = |batch| send(batch).map_err(Error::io("the result"));

        let mut wanted = scan.limit.unwrap_or(usize::MAX);
        let mut schema = None;
        // Rows past the limit do not count, and neither do their faults.
        while (wanted > 0 || schema.is_none())
            && let Some(table) = Python::attach(next).map_err(raised)?
        {
            let own = &table.get().schema;
            if schema.is_none() {
                send(RecordBatch::new_empty(own.clone()))?;
            }
            if schema.get_or_insert_with(|| own.clone()) != own {
                return Err(Error::data("the input", None, "it changed as it was read".into()));
            }
            for batch in table.get().batches()? {
                let rows = batch.num_rows().min(wanted);
                wanted -= rows;
                send(batch.slice(0, rows))?;
            }
        }
        Ok(())
    }
}
