//! Exact selection from arrays of numbers, on the host or on a GPU.
//!
//! A [`Selector`] finds k-th values, top-k and quantiles in [`Values`], which it never changes.
//! Those may be divided into rows or segments, and the answers of each then follow one another.
//! Every NaN is one value that sorts last, and -0 comes before 0.
//!
//! ```
//! use warpmill::select::{Nans, Order, Selector, Values};
//! use warpmill::{Method, Resources};
//!
//! let mut selector = Selector::new(&Resources::new())?;
//! let values = Values::new(&[5, 4, 5, 1]);
//! assert_eq!(selector.kth(values, &[1, 2], Order::Smallest)?, [1, 4]);
//! assert_eq!(selector.top(values, 2, Order::Largest)?, (vec![5, 5], vec![0, 2]));
//! let medians = selector.quantiles(values.rows(2)?, &[0.5], Method::Linear, Nans::Skip)?;
//! assert_eq!(medians, [4.5, 3.0]);
//! # Ok::<(), warpmill::Error>(())
//! ```

use std::fmt;

use exec::{ThreadPool, thread_pool};
use select::Segments;
pub use select::{Bfloat16, Element, Float16, Nans, Neighbours, Order};

use crate::{Device, Error, Method, Resources, Result};

/// One segment on a GPU with at most so many answers gives the host's threads nothing to share.
const FEW_ANSWERS: usize = 1024;

fn failed(error: impl Into<column::Error>) -> Error {
    Error(error.into())
}

/// An array of numbers, and the segments that each get an answer. At first there is one.
#[derive(Clone, Copy)]
pub struct Values<'a, T> {
    values: select::Values<'a, T>,
    /// The number of the GPU that they are on.
    gpu: Option<usize>,
    is_divided: bool,
}

impl<'a, T: Element> Values<'a, T> {
    /// Values in host memory.
    pub fn new(values: &'a [T]) -> Self {
        Self { values: select::Values::on_host(values), gpu: None, is_divided: false }
    }

    /// Values in the memory of the GPU with this number, which is then the one that selects.
    ///
    /// # Safety
    /// `address` is aligned as a `T` is, and leads to `count` of them in that GPU's primary
    /// context. The work that writes them is done, and they stay as they are for `'a`.
    pub unsafe fn on_gpu(gpu: usize, address: u64, count: usize) -> Self {
        // SAFETY: the caller vouches for the values, and `Selector` takes them to that GPU.
        let values = unsafe { select::Values::on_gpu(address, count) };
        Self { values, gpu: Some(gpu), is_divided: false }
    }

    /// The same values as so many rows of one length.
    pub fn rows(self, rows: usize) -> Result<Self> {
        let values = self.values.divided(Segments::Rows(rows)).map_err(failed)?;
        Ok(Self { values, is_divided: rows != 1, ..self })
    }

    /// The same values as segments, of which the ith runs from `bounds[i]` up to `bounds[i + 1]`.
    pub fn segments(self, bounds: &'a [usize]) -> Result<Self> {
        let values = self.values.divided(Segments::Bounds(bounds)).map_err(failed)?;
        Ok(Self { values, is_divided: true, ..self })
    }
}

impl<T> fmt::Debug for Values<'_, T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Values").field("gpu", &self.gpu).finish_non_exhaustive()
    }
}

/// Selects from arrays. It keeps its threads and its GPU memory from call to call.
///
/// Values on a GPU stay there. Those on the host go to a GPU only with [`Device::Gpu`], since the
/// CPU selects from them faster than the bus could carry them.
pub struct Selector {
    resources: Resources,
    pool: ThreadPool,
    /// The selector that was last used on a GPU, and that GPU's number.
    on_gpu: Option<(usize, select::Selector)>,
}

impl Selector {
    /// Starts the threads. A GPU is opened when it is first needed.
    pub fn new(resources: &Resources) -> Result<Self> {
        let pool = thread_pool(resources.thread_count()).map_err(Error)?;
        Ok(Self { resources: resources.clone(), pool, on_gpu: None })
    }

    fn ask<T, R: Send>(
        &mut self,
        values: Values<T>,
        answers: usize,
        ask: impl FnOnce(&mut select::Selector) -> select::Result<R> + Send,
    ) -> Result<R> {
        let ordinal = match (self.resources.chosen_device(), values.gpu) {
            (Device::Gpu(chosen), None) => chosen,
            (_, None) => {
                return self.pool.install(|| ask(&mut select::Selector::on_cpu())).map_err(failed);
            }
            (chosen, Some(ordinal)) if [Device::Auto, Device::Gpu(ordinal)].contains(&chosen) => {
                ordinal
            }
            (chosen, Some(ordinal)) => {
                let cause = format!("the values are on gpu:{ordinal}, but the device is {chosen}");
                return Err(Error(column::Error::Usage(cause)));
            }
        };
        let (_, selector) = match self.on_gpu.take().filter(|(last, _)| *last == ordinal) {
            Some(kept) => self.on_gpu.insert(kept),
            None => {
                let device = self.resources.open_gpu(ordinal).map_err(failed)?;
                self.on_gpu.insert((ordinal, select::Selector::on_gpu(&device)))
            }
        };
        // Waking a thread of the pool, and then this one, would take a good part of the time.
        let is_alone = values.gpu.is_some() && !values.is_divided && answers <= FEW_ANSWERS;
        if is_alone { ask(selector) } else { self.pool.install(|| ask(selector)) }.map_err(failed)
    }

    /// The k-th value for each of `ks`, which count from 1. Every segment must have that many.
    pub fn kth<T: Element>(
        &mut self,
        values: Values<T>,
        ks: &[usize],
        order: Order,
    ) -> Result<Vec<T>> {
        let ks = Vec::from_iter(ks.iter().map(|&k| k as u64));
        self.ask(values, ks.len(), |selector| selector.kth(values.values, &ks, order))
    }

    /// The first `k` values in this order, and their indices within the segment. Among equals the
    /// earlier index comes first. Every segment must have that many, and `k` is at least 1.
    pub fn top<T: Element>(
        &mut self,
        values: Values<T>,
        k: usize,
        order: Order,
    ) -> Result<(Vec<T>, Vec<usize>)> {
        self.ask(values, k, |selector| selector.top(values.values, k, order))
    }

    /// The quantile for each of `fractions`, which are from 0 to 1. With no values it is NaN.
    ///
    /// Values are taken as doubles, and the result never leaves the two that it lies between.
    pub fn quantiles<T: Element>(
        &mut self,
        values: Values<T>,
        fractions: &[f64],
        method: Method,
        nans: Nans,
    ) -> Result<Vec<f64>> {
        self.ask(values, fractions.len(), |selector| {
            selector.quantiles(values.values, fractions, method, nans)
        })
    }

    /// The two values around each of those quantiles, in their own type. There are none where the
    /// quantile is NaN.
    pub fn neighbours<T: Element>(
        &mut self,
        values: Values<T>,
        fractions: &[f64],
        method: Method,
        nans: Nans,
    ) -> Result<Vec<Option<Neighbours<T>>>> {
        self.ask(values, fractions.len(), |selector| {
            selector.neighbours(values.values, fractions, method, nans)
        })
    }

    /// For each of `fractions`, the least value that has at least so much of its segment's weight
    /// at or below it. That is [`Method::InvertedCdf`] with a weight for each value.
    ///
    /// It sorts on the CPU, so the values must be on the host.
    pub fn weighted_quantiles<T: Element>(
        &mut self,
        values: Values<T>,
        weights: &[f64],
        fractions: &[f64],
        nans: Nans,
    ) -> Result<Vec<Option<T>>> {
        if let Device::Gpu(_) = self.resources.chosen_device() {
            let cause = "quantiles with weights run only on the CPU, but the device is a GPU";
            return Err(Error(column::Error::Usage(cause.into())));
        }
        let find = || select::Selector::weighted(values.values, weights, fractions, nans);
        self.pool.install(find).map_err(failed)
    }
}

impl fmt::Debug for Selector {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Selector").field("resources", &self.resources).finish_non_exhaustive()
    }
}
