//! A forest's rows, on the host or on a GPU.

use std::sync::Arc;

use forest::{
    AnyMatrix, FLOAT_CELLS, ForeignColumn, GpuMatrix, Matrix, SIGNED_CELLS, UNSIGNED_CELLS,
};
use gpu::Pointer;
use pyo3::prelude::*;
use rayon::prelude::*;
use warpmill::internal::open_gpu;

use crate::array::Array;
use crate::errors;
use crate::extent::Extent;

/// A thread checks so many at a time.
const CHECKED_VALUES: usize = 1 << 16;

/// Rows that were made on a GPU.
#[pyclass(frozen, module = "warpmill._native")]
pub struct GpuRows(pub Arc<GpuMatrix>);

/// The columns of a tensor that has so many rows.
fn columns_of(
    Extent { address, count, code: (kind, bytes), .. }: Extent,
    rows: usize,
) -> Vec<ForeignColumn> {
    assert!(
        kind == b'i' || kind == b'u' || kind == b'f' && bytes >= 4,
        "the Python side widens floats"
    );
    let kind = match kind {
        b'i' => SIGNED_CELLS,
        b'u' => UNSIGNED_CELLS,
        _ => FLOAT_CELLS,
    };
    let stride = (count / rows) as u64;
    let column = |place| {
        let cells = Pointer::at(address + place * bytes as u64);
        ForeignColumn { cells, stride, kind, bytes: bytes as u32 }
    };
    (0..stride).map(column).collect()
}

#[pymethods]
impl GpuRows {
    /// The columns of some tensors on one GPU, side by side. Each has so many rows, which are not none. It gives
    /// nothing if the host must look at them, or if there is no room for them.
    #[staticmethod]
    fn of(py: Python<'_>, tensors: Vec<Py<Array>>, rows: usize) -> PyResult<Option<Self>> {
        let extents = Vec::from_iter(tensors.iter().map(|tensor| tensor.get().extent()));
        let gpu = extents[0].gpu.expect("the Python side checks the devices");
        let columns = Vec::from_iter(extents.iter().flat_map(|&extent| columns_of(extent, rows)));
        // SAFETY: the tensors are alive and aligned, and their producers have made our stream wait for them.
        match py.detach(|| unsafe { GpuMatrix::new(&open_gpu(gpu)?, &columns, rows) }) {
            Err(gpu::Error::OutOfMemory(_)) => Ok(None),
            made => Ok(made.map_err(errors::of_job)?.map(|matrix| Self(matrix.into()))),
        }
    }

    fn __len__(&self) -> usize {
        self.0.rows()
    }
}

/// Rows of float32 features.
#[derive(FromPyObject)]
pub enum Rows {
    OnHost(Py<Array>),
    OnGpu(Py<GpuRows>),
}

impl Rows {
    /// Rows on a GPU were checked as they were made.
    pub fn refuse_infinities(&self) -> column::Result<()> {
        let Self::OnHost(values) = self else { return Ok(()) };
        // A loop that does not stop early is compiled to vector instructions.
        let has_one =
            |part: &[f32]| part.iter().fold(false, |has, value| has | value.is_infinite());
        if values.get().as_slice().par_chunks(CHECKED_VALUES).any(has_one) {
            // These are scikit-learn's words.
            let cause = "Input X contains infinity or a value too large for dtype('float32').";
            return Err(column::Error::Usage(cause.into()));
        }
        Ok(())
    }

    pub fn matrix(&self, features: usize) -> AnyMatrix<'_> {
        match self {
            Self::OnHost(values) => Matrix { values: values.get().as_slice(), features }.into(),
            Self::OnGpu(rows) => (&*rows.get().0).into(),
        }
    }
}
