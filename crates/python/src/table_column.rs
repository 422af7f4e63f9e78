//! One column of a table, and its memory as NumPy sees it.

use arrow_array::{Array, ArrayRef};
use arrow_buffer::Buffer;
use arrow_schema::{DataType, FieldRef};
use column::{type_name, unit_name};
use numpy::PyArray1;
use numpy::ndarray::ArrayView1;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::c_stream;
use crate::values::values;

#[pyclass(frozen, module = "warpmill._native")]
pub struct Column {
    pub field: FieldRef,
    pub chunks: Vec<ArrayRef>,
}

/// Keeps memory alive for an array of NumPy's.
#[pyclass(frozen, module = "warpmill._native")]
struct Owner(Buffer);

fn shared_bytes(py: Python<'_>, buffer: Buffer) -> PyResult<Bound<'_, PyArray1<u8>>> {
    let owner = Bound::new(py, Owner(buffer))?;
    let bytes = ArrayView1::from(owner.get().0.as_slice());
    // SAFETY: the array holds the owner, and a buffer never moves or changes.
    let array = unsafe { PyArray1::borrow_from_array(&bytes, owner.clone().into_any()) };
    array.call_method1("setflags", (false,))?;
    Ok(array)
}

#[pymethods]
impl Column {
    fn __len__(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.len()).sum()
    }

    fn name(&self) -> &str {
        self.field.name()
    }

    fn type_name(&self) -> String {
        type_name(self.field.data_type())
    }

    /// Its first values.
    fn values(&self, py: Python<'_>, count: usize) -> PyResult<Vec<Py<PyAny>>> {
        let mut all = Vec::new();
        for chunk in &self.chunks {
            if all.len() == count {
                break;
            }
            py.check_signals()?;
            all.extend(values(py, &chunk.slice(0, chunk.len().min(count - all.len())))?);
        }
        Ok(all)
    }

    /// The type of NumPy's that has the same layout, if one has.
    fn dtype(&self) -> Option<String> {
        match self.field.data_type() {
            number if number.is_integer() || number.is_floating() => Some(type_name(number)),
            DataType::Timestamp(unit, _) => Some(format!("datetime64[{}]", unit_name(*unit))),
            DataType::Duration(unit) => Some(format!("timedelta64[{}]", unit_name(*unit))),
            _ => None,
        }
    }

    /// Read-only views of each chunk's values, if they are of one width.
    fn buffers<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyArray1<u8>>>> {
        let Some(width) = self.field.data_type().primitive_width() else { return Ok(Vec::new()) };
        let view = |chunk: &ArrayRef| {
            let data = chunk.to_data();
            let buffer = &data.buffers()[0];
            shared_bytes(py, buffer.slice_with_length(data.offset() * width, data.len() * width))
        };
        self.chunks.iter().map(view).collect()
    }

    /// Whether each value is missing, unless none is.
    fn missing<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyArray1<bool>>> {
        if self.chunks.iter().all(|chunk| chunk.logical_null_count() == 0) {
            return None;
        }
        let mut missing = Vec::new();
        for chunk in &self.chunks {
            match chunk.logical_nulls() {
                Some(validity) => missing.extend(validity.iter().map(|is_valid| !is_valid)),
                None => missing.resize(missing.len() + chunk.len(), false),
            }
        }
        Some(PyArray1::from_vec(py, missing))
    }

    fn export_stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        c_stream::export_column(py, self.field.clone(), self.chunks.clone())
    }
}
