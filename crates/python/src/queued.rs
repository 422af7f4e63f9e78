//! Selection from a CUDA tensor that only queues kernels on its library's stream. That library allocates the
//! answers and any working memory.

use std::sync::Arc;

use gpu::{Device, Lender};
use parking_lot::Mutex;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use select::{Asked, Axis, TensorRows};
use warpmill::internal::open_gpu;

use crate::array::with_type;
use crate::errors;
use crate::select::{nans, order};

/// Small buffers share so many lent bytes, since each call to the library takes microseconds.
const SLAB_BYTES: usize = 128 << 10;
/// The driver's own buffers start at multiples of this.
const ALIGNMENT: usize = 256;

fn in_slabs(ask: impl Fn(usize) -> gpu::Result<u64> + Send + Sync + 'static) -> Lender {
    let unused = Mutex::new(0..0);
    Arc::new(move |bytes: usize| {
        if bytes > SLAB_BYTES / 2 {
            return ask(bytes);
        }
        let mut unused = unused.lock();
        let taken = bytes.max(1).next_multiple_of(ALIGNMENT) as u64;
        if unused.end - unused.start < taken {
            let slab = ask(SLAB_BYTES)?;
            *unused = slab..slab + SLAB_BYTES as u64;
        }
        unused.start += taken;
        Ok(unused.start - taken)
    })
}

/// The rows of a tensor, which outlives them.
#[pyclass(frozen, module = "warpmill._native")]
pub struct QueuedRows {
    rows: TensorRows,
    device: Device,
    /// The library's own error, if it had no memory to lend.
    refusal: Arc<Mutex<Option<PyErr>>>,
}

impl QueuedRows {
    fn check(&self, outcome: select::Result<()>) -> PyResult<()> {
        outcome.map_err(|error| self.refusal.lock().take().unwrap_or_else(|| errors::of_job(error)))
    }
}

#[pymethods]
impl QueuedRows {
    /// It gives nothing if the kernels cannot read the tensor as it lies. Its strides count values. `lend` gives
    /// the address of so many bytes, which the library reuses only after the queued work.
    #[staticmethod]
    #[expect(clippy::too_many_arguments, reason = "Python passes them faster than a tuple")]
    fn of(
        gpu: usize,
        stream: usize,
        address: u64,
        kind: char,
        width: usize,
        shape: Vec<usize>,
        strides: Vec<isize>,
        reduced: Vec<usize>,
        largest: bool,
        lend: Py<PyAny>,
    ) -> PyResult<Option<Self>> {
        if address == 0 {
            return Err(PyTypeError::new_err(
                "the tensor has no memory of its own; give a plain one",
            ));
        }
        let axis_at = |place: usize| Axis { length: shape[place], stride: strides[place] };
        let kept =
            Vec::from_iter((0..shape.len()).filter(|place| !reduced.contains(place)).map(axis_at));
        let reduced = Vec::from_iter(reduced.into_iter().map(axis_at));
        let rows = with_type!((kind as u8, width), {
            // SAFETY: the Python side passes what a live tensor says of itself.
            Ok(unsafe { TensorRows::new::<T>(address, &kept, &reduced, order(largest)) })
        });
        let Some(rows) = rows? else { return Ok(None) };
        if !address.is_multiple_of(width as u64) {
            return Ok(None);
        }

        let refusal = Arc::new(Mutex::new(None));
        let own_refusal = refusal.clone();
        let ask = move |bytes: usize| {
            Python::attach(|py| lend.call1(py, (bytes,))?.extract(py)).map_err(|error| {
                *own_refusal.lock() = Some(error);
                gpu::Error::OutOfMemory(bytes)
            })
        };
        let lender = in_slabs(ask);
        let device = open_gpu(gpu).map_err(errors::of_job)?.with_budget(usize::MAX);
        // SAFETY: the stream is the library's current one, for which it also allocates.
        let device = unsafe { device.as_guest(stream, lender) };
        Ok(Some(Self { rows, device: device.map_err(errors::of_job)?, refusal }))
    }

    /// The two addresses are those of new tensors with `k` values and `k` int64 for each row.
    fn top(&self, k: usize, values: u64, indices: u64) -> PyResult<()> {
        // SAFETY: the Python side makes those.
        self.check(unsafe { self.rows.top(&self.device, k, values, indices) })
    }

    /// The address is that of a new tensor with a value for each rank from 0, and each row.
    fn ranks(&self, ranks: Vec<u64>, answers: u64) -> PyResult<()> {
        // SAFETY: the Python side makes that.
        self.check(unsafe { self.rows.answer(&self.device, Asked::Ranks(&ranks), answers) })
    }

    /// The same for quantiles, which are float64 unless the method picks a value.
    fn quantiles(
        &self,
        fractions: Vec<f64>,
        method: &str,
        skip_nans: bool,
        answers: u64,
    ) -> PyResult<()> {
        let asked = Asked::Quantiles(
            &fractions,
            method.parse().map_err(PyValueError::new_err)?,
            nans(skip_nans),
        );
        // SAFETY: the Python side makes that.
        self.check(unsafe { self.rows.answer(&self.device, asked, answers) })
    }
}
