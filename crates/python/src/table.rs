//! A table in memory.

use arrow_array::RecordBatch;
use arrow_array::ffi::FFI_ArrowSchema;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::SchemaRef;
use column::{Names, type_name};
use formats::output::Destination;
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyCapsule};

use crate::table_column::Column;
use crate::{c_stream, errors};

#[pyclass(frozen, module = "warpmill._native")]
pub struct Table {
    pub schema: SchemaRef,
    pub batches: Vec<RecordBatch>,
}

impl Table {
    /// All that a job sends to its destination, and what it returns.
    pub fn collect<R>(
        job: impl FnOnce(Destination<'_>) -> column::Result<R>,
    ) -> column::Result<(Self, R)> {
        let mut batches = Vec::new();
        let outcome = job(Destination::Batches(&mut |batch| {
            batches.push(batch);
            Ok(())
        }))?;
        Ok((Self { schema: batches.remove(0).schema(), batches }, outcome))
    }
}

#[pymethods]
impl Table {
    fn __len__(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    /// Each column's name and type.
    fn fields(&self) -> Vec<(&str, String)> {
        let fields = self.schema.fields().iter();
        fields.map(|field| (field.name().as_str(), type_name(field.data_type()))).collect()
    }

    /// The column at a place, from 0.
    fn column(&self, at: usize) -> Column {
        let chunks = self.batches.iter().map(|batch| batch.column(at).clone());
        Column { field: self.schema.fields()[at].clone(), chunks: chunks.collect() }
    }

    /// The place of the column with exactly this name.
    fn find(&self, name: &str) -> PyResult<usize> {
        self.schema.index_of(name).map_err(|_| {
            let names = self.schema.fields().iter().map(|field| field.name().clone());
            PyKeyError::new_err(Names::new(names.collect()).explain_unknown(name))
        })
    }

    /// The rows of another library's stream, in that library's memory.
    #[staticmethod]
    fn from_stream(capsule: &Bound<'_, PyCapsule>) -> PyResult<Self> {
        let (schema, batches) = c_stream::import(capsule)?;
        Ok(Self { schema, batches })
    }

    fn export_schema<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let schema = FFI_ArrowSchema::try_from(&*self.schema).map_err(errors::of_arrow)?;
        PyCapsule::new_with_value(py, schema, c"arrow_schema")
    }

    fn export_stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        c_stream::export(py, self.schema.clone(), self.batches.clone().into_iter().map(Ok))
    }

    /// Its bytes in Arrow's IPC stream format.
    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let bytes = py.detach(|| {
            let mut writer = StreamWriter::try_new(Vec::new(), &self.schema)?;
            self.batches.iter().try_for_each(|batch| writer.write(batch))?;
            writer.into_inner()
        });
        Ok(PyBytes::new(py, &bytes.map_err(errors::of_arrow)?))
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        let table = py.detach(|| {
            let reader = StreamReader::try_new(bytes, None)?;
            Ok(Self { schema: reader.schema(), batches: reader.collect::<Result<_, _>>()? })
        });
        table.map_err(errors::of_arrow)
    }
}
