//! Selection from the rows of an array. Answers come row by row, as flat NumPy arrays.

use numpy::PyArray1;
use parking_lot::Mutex;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use warpmill::select::{Nans, Neighbours, Order, Selector, Values};

use crate::array::{Array, Number, with_type};
use crate::extent::{Code, Extent};
use crate::request::Resources;
use crate::waiting::Process;
use crate::{errors, waiting};

/// Selecting from fewer values than this on the host is over before anyone could press Ctrl-C.
const LONG: usize = 1 << 24;

/// The selector that was used last, whose threads and GPU memory are ready. It is locked only along
/// with the interpreter, so a fork never finds it locked.
static IDLE: Mutex<Option<(Process, Resources, Selector)>> = Mutex::new(None);

fn selector_for(resources: &Resources) -> PyResult<Selector> {
    let idle = IDLE.lock().take();
    match idle {
        Some(inherited) if inherited.0 != Process::current() => std::mem::forget(inherited),
        Some((_, made_for, selector)) if made_for == *resources => return Ok(selector),
        _ => {}
    }
    Selector::new(&resources.get()?).map_err(errors::of_library)
}

/// An array, and how it is divided.
#[derive(FromPyObject)]
pub struct Rows(Py<Array>, Division);

#[derive(FromPyObject)]
enum Division {
    /// Into so many rows of one length.
    Even(usize),
    /// At these uint64 places, with the array's two ends.
    Bounds(Py<Array>),
}

impl Rows {
    fn code(&self) -> Code {
        self.0.get().extent().code
    }

    fn ask<T: Number, R: Send + 'static>(
        self,
        py: Python<'_>,
        resources: Resources,
        ask: impl FnOnce(&mut Selector, Values<T>) -> warpmill::Result<R> + Send + 'static,
    ) -> PyResult<R> {
        let Self(array, division) = self;
        let mut selector = selector_for(&resources)?;
        let Extent { gpu, address, count, .. } = array.get().extent();
        let work = move || {
            let values = match gpu {
                // SAFETY: `array` keeps them alive and aligned. Their producer has made the stream
                // of the kernels wait for the work that writes them.
                Some(gpu) => unsafe { Values::on_gpu(gpu, address, count) },
                None => Values::new(array.get().as_slice()),
            };
            let divided = match &division {
                Division::Even(rows) => values.rows(*rows),
                Division::Bounds(bounds) => {
                    values.segments(bytemuck::cast_slice(bounds.get().as_slice::<u64>()))
                }
            };
            let answer = divided.and_then(|values| ask(&mut selector, values));
            // The arrays go back, to be released where the interpreter is locked.
            (answer, selector, (array, division))
        };
        let (answer, selector, _) = if gpu.is_some() || count < LONG {
            py.detach(work)
        } else {
            waiting::run(py, |_| work())?
        };
        let _replaced = IDLE.lock().replace((Process::current(), resources, selector));
        answer.map_err(errors::of_library)
    }
}

fn array_of<T: Number>(py: Python<'_>, numbers: impl IntoIterator<Item = T>) -> Bound<'_, PyAny> {
    PyArray1::from_vec(py, numbers.into_iter().map(T::Given::from).collect()).into_any()
}

pub fn order(largest: bool) -> Order {
    if largest { Order::Largest } else { Order::Smallest }
}

pub fn nans(skip_nans: bool) -> Nans {
    if skip_nans { Nans::Skip } else { Nans::Spread }
}

#[pyfunction]
pub fn kth(
    py: Python<'_>,
    rows: Rows,
    ks: Vec<usize>,
    largest: bool,
    resources: Resources,
) -> PyResult<Bound<'_, PyAny>> {
    with_type!(rows.code(), {
        let found = rows.ask::<T, _>(py, resources, move |selector, values| {
            selector.kth(values, &ks, order(largest))
        })?;
        Ok(array_of(py, found))
    })
}

#[pyfunction]
pub fn top(
    py: Python<'_>,
    rows: Rows,
    k: usize,
    largest: bool,
    resources: Resources,
) -> PyResult<(Bound<'_, PyAny>, Bound<'_, PyArray1<i64>>)> {
    with_type!(rows.code(), {
        let (found, indices) = rows.ask::<T, _>(py, resources, move |selector, values| {
            selector.top(values, k, order(largest))
        })?;
        let indices = indices.into_iter().map(|index| index as i64).collect();
        Ok((array_of(py, found), PyArray1::from_vec(py, indices)))
    })
}

#[pyfunction]
pub fn quantiles<'py>(
    py: Python<'py>,
    rows: Rows,
    fractions: Vec<f64>,
    method: &str,
    skip_nans: bool,
    resources: Resources,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let method = method.parse().map_err(PyValueError::new_err)?;
    let nans = nans(skip_nans);
    let found = with_type!(
        rows.code(),
        rows.ask::<T, _>(py, resources, move |selector, values| selector
            .quantiles(values, &fractions, method, nans))
    );
    Ok(PyArray1::from_vec(py, found?))
}

/// The lower neighbours, the upper ones, and the weights. A weight of NaN marks a quantile with none.
type NeighbourArrays<'py> = (Bound<'py, PyAny>, Bound<'py, PyAny>, Bound<'py, PyArray1<f64>>);

fn neighbour_arrays<T: Number>(
    py: Python<'_>,
    found: Vec<Option<Neighbours<T>>>,
) -> NeighbourArrays<'_> {
    let none = Neighbours { lower: T::default(), upper: T::default(), weight: f64::NAN };
    let all = || found.iter().map(|neighbours| neighbours.unwrap_or(none));
    (
        array_of(py, all().map(|neighbours| neighbours.lower)),
        array_of(py, all().map(|neighbours| neighbours.upper)),
        PyArray1::from_iter(py, all().map(|neighbours| neighbours.weight)),
    )
}

#[pyfunction]
pub fn neighbours<'py>(
    py: Python<'py>,
    rows: Rows,
    fractions: Vec<f64>,
    method: &str,
    skip_nans: bool,
    weights: Option<Py<Array>>,
    resources: Resources,
) -> PyResult<NeighbourArrays<'py>> {
    let method = method.parse().map_err(PyValueError::new_err)?;
    let nans = nans(skip_nans);
    with_type!(rows.code(), {
        let found = rows.ask::<T, _>(py, resources, move |selector, values| {
            let Some(weights) = weights else {
                return selector.neighbours(values, &fractions, method, nans);
            };
            let weights = weights.get().as_slice();
            let picked = selector.weighted_quantiles(values, weights, &fractions, nans)?;
            let alone = |value| Neighbours { lower: value, upper: value, weight: 0.0 };
            Ok(picked.into_iter().map(|value| value.map(alone)).collect())
        })?;
        Ok(neighbour_arrays(py, found))
    })
}

/// Whether a method's answer is one of the values.
#[pyfunction]
pub fn picks(method: &str) -> PyResult<bool> {
    method.parse().map(select::Method::picks).map_err(PyValueError::new_err)
}
