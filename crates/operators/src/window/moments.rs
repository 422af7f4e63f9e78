//! The variance, covariance and correlation of each frame, from exact running totals.

use std::ops::Range;

use arrow_buffer::NullBuffer;
use column::{Exact, Result};
use dashu_int::{IBig, UBig};
use rayon::prelude::*;

use super::number_of;
use super::partitions::Frames;
use super::sums::{Totals, column_of, counts};
use crate::aggregate::answer::correlation_of;
use crate::table::Column;

/// The running totals of two columns, and of their products.
struct Products<'a> {
    factors: [&'a Totals; 2],
    totals: Totals,
}

impl<'a> Products<'a> {
    fn new(x: &'a Totals, y: &'a Totals) -> Self {
        let terms = x.terms().zip(y.terms()).map(|(x, y)| x * y);
        Self { factors: [x, y], totals: Totals::new(terms, &x.denominator * &y.denominator) }
    }

    /// The covariance of a frame of `count` values, times `count * (count - 1)` and the products' denominator.
    /// There is none unless they are all finite.
    fn spread(&self, frame: &Range<usize>, count: u64) -> Option<IBig> {
        let [x, y] = self.factors;
        let is_finite = [x, y].iter().all(|factor| factor.is_endless(frame) == [false; 2]);
        is_finite.then(|| self.totals.of(frame) * count - x.of(frame) * y.of(frame))
    }

    /// What `result` makes of the ratio that is the covariance of that frame.
    fn covariance(&self, frame: &Range<usize>, count: u64, result: fn(IBig, UBig) -> Exact) -> f64 {
        let Some(spread) = self.spread(frame, count) else { return f64::NAN };
        let pairs = count * (count - 1);
        result(spread, &self.totals.denominator * pairs).to_f64()
    }
}

/// The variance of each frame of a column of numbers, or its root, whichever `result` makes of its ratio.
pub fn variances(
    numbers: &Column,
    frames: &Frames<'_>,
    result: fn(IBig, UBig) -> Exact,
) -> Result<Column> {
    let totals = Totals::of_values(&numbers.values)?;
    let squares = Products::new(&totals, &totals);
    of_samples(numbers, frames, &|frame, count| Some(squares.covariance(frame, count, result)))
}

/// The covariance of each frame of two such columns.
pub fn covariances(x: Column, y: Column, frames: &Frames<'_>) -> Result<Column> {
    let [x, y] = paired(x, y)?;
    let x_totals = Totals::of_values(&x.values)?;
    let y_totals = Totals::of_values(&y.values)?;
    let both = Products::new(&x_totals, &y_totals);
    of_samples(&x, frames, &|frame, count| Some(both.covariance(frame, count, Exact::Ratio)))
}

/// Their correlation.
pub fn correlations(x: Column, y: Column, frames: &Frames<'_>) -> Result<Column> {
    let [x, y] = paired(x, y)?;
    let x_totals = Totals::of_values(&x.values)?;
    let y_totals = Totals::of_values(&y.values)?;
    let both = Products::new(&x_totals, &y_totals);
    let x_squares = Products::new(&x_totals, &x_totals);
    let y_squares = Products::new(&y_totals, &y_totals);
    of_samples(&x, frames, &|frame, count| {
        let Some(both) = both.spread(frame, count) else { return Some(f64::NAN) };
        let each = x_squares.spread(frame, count)? * y_squares.spread(frame, count)?;
        correlation_of(&both, each).map(|correlation| correlation.to_f64())
    })
}

type Moment<'a> = dyn Fn(&Range<usize>, u64) -> Option<f64> + Sync + 'a;

/// A `moment` of each frame that has two values or more, from its places and that count.
fn of_samples(numbers: &Column, frames: &Frames<'_>, moment: &Moment<'_>) -> Result<Column> {
    let counts = counts(numbers);
    let (frames, frame_numbers) = frames.distinct();
    let of_frame = |frame: &Range<usize>| {
        let count = u64::from(counts[frame.end] - counts[frame.start]);
        if count < 2 { None } else { moment(frame, count) }
    };
    column_of(frames.par_iter().map(of_frame).collect())?.take(&frame_numbers)
}

/// Two columns, each of which is missing wherever the other is.
fn paired(x: Column, y: Column) -> Result<[Column; 2]> {
    let nulls =
        NullBuffer::union(x.values.logical_nulls().as_ref(), y.values.logical_nulls().as_ref());
    let Some(nulls) = nulls else { return Ok([x, y]) };
    let rows = (0..nulls.len()).map(|row| number_of(nulls.is_valid(row).then_some(row)));
    let rows = Vec::from_iter(rows);
    Ok([x.take(&rows)?, y.take(&rows)?])
}
