//! A result in memory, and the ways in and out that Arrow's PyCapsule interface has.

use std::ffi::CStr;
use std::fs::File;
use std::os::fd::{BorrowedFd, RawFd};

use arrow_array::cast::AsArray;
use arrow_array::ffi::FFI_ArrowSchema;
use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::types::{
    Date32Type, Decimal128Type, Float64Type, Int64Type, TimestampMicrosecondType,
};
use arrow_array::{Array, RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, DataType, SchemaRef};
use formats::output::Destination;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyCapsule};

use crate::errors;

const STREAM: &CStr = c"arrow_array_stream";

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

/// A capsule that releases the stream unless a consumer has moved it out.
pub fn export<'py>(
    py: Python<'py>,
    schema: SchemaRef,
    batches: impl Iterator<Item = Result<RecordBatch, ArrowError>> + Send + 'static,
) -> PyResult<Bound<'py, PyCapsule>> {
    let stream = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new(batches, schema)));
    PyCapsule::new_with_value(py, stream, STREAM)
}

/// One cell. A date is its days, and a timestamp its microseconds.
fn cell(py: Python<'_>, array: &dyn Array, row: usize) -> PyResult<Py<PyAny>> {
    match array.data_type() {
        _ if array.is_null(row) => Ok(py.None()),
        DataType::Utf8 => array.as_string::<i32>().value(row).into_py_any(py),
        DataType::Boolean => array.as_boolean().value(row).into_py_any(py),
        DataType::Int64 => array.as_primitive::<Int64Type>().value(row).into_py_any(py),
        DataType::Decimal128(..) => {
            array.as_primitive::<Decimal128Type>().value(row).into_py_any(py)
        }
        DataType::Date32 => array.as_primitive::<Date32Type>().value(row).into_py_any(py),
        DataType::Timestamp(..) => {
            array.as_primitive::<TimestampMicrosecondType>().value(row).into_py_any(py)
        }
        _ => array.as_primitive::<Float64Type>().value(row).into_py_any(py),
    }
}

#[pymethods]
impl Table {
    fn __len__(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    /// Each column's name and type.
    fn fields(&self) -> Vec<(&str, &'static str)> {
        let name = |data_type: &DataType| match data_type {
            DataType::Utf8 => "text",
            DataType::Boolean => "bool",
            DataType::Int64 => "int64",
            DataType::Decimal128(..) => "decimal128",
            DataType::Date32 => "date",
            DataType::Timestamp(_, None) => "timestamp",
            DataType::Timestamp(..) => "timestamp[UTC]",
            _ => "float64",
        };
        self.schema
            .fields()
            .iter()
            .map(|field| (&**field.name(), name(field.data_type())))
            .collect()
    }

    /// A column's first cells.
    fn cells(&self, py: Python<'_>, column: usize, count: usize) -> PyResult<Vec<Py<PyAny>>> {
        let mut cells = Vec::new();
        for array in self.batches.iter().map(|batch| batch.column(column)) {
            py.check_signals()?;
            for row in 0..array.len().min(count - cells.len()) {
                cells.push(cell(py, array, row)?);
            }
        }
        Ok(cells)
    }

    fn export_schema<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let schema = FFI_ArrowSchema::try_from(&*self.schema).map_err(errors::of_arrow)?;
        PyCapsule::new_with_value(py, schema, c"arrow_schema")
    }

    fn export_stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        export(py, self.schema.clone(), self.batches.clone().into_iter().map(Ok))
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

/// Takes over another library's stream, and writes it to an open file in Arrow's IPC format.
#[pyfunction]
pub fn copy_stream(capsule: &Bound<'_, PyCapsule>, descriptor: RawFd) -> PyResult<()> {
    let (py, stream) = (capsule.py(), capsule.pointer_checked(Some(STREAM))?);
    // SAFETY: a capsule of this name holds an `ArrowArrayStream`, which is left marked as released.
    let stream = unsafe { FFI_ArrowArrayStream::from_raw(stream.as_ptr().cast()) };
    // SAFETY: the caller keeps the file open during the call.
    let file = File::from(unsafe { BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned()?);
    let mut reader =
        py.detach(|| RecordBatchStreamReader::try_new(stream)).map_err(errors::of_arrow)?;
    let mut writer =
        StreamWriter::try_new_buffered(file, &reader.schema()).map_err(errors::of_arrow)?;
    while let Some(written) = py.detach(|| reader.next().map(|batch| writer.write(&batch?))) {
        written.map_err(errors::of_arrow)?;
        py.check_signals()?;
    }
    writer.finish().and_then(|()| writer.flush()).map_err(errors::of_arrow)
}
