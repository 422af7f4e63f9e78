//! A quantile of each frame, from the two places that have the values around it.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Float64Type, TimestampMicrosecondType};
use arrow_array::{ArrayRef, TimestampMicrosecondArray};
use arrow_schema::{DataType, TimeUnit};
use column::rank::Rank;
use column::{Exact, Result};
use rayon::prelude::*;

use super::partitions::Frames;
use super::sums;
use super::wavelet::WaveletMatrix;
use crate::Executor;
use crate::keys::{Key, cast, places_of};
use crate::sort::{Direction, order};
use crate::table::{Column, NO_ROW};

/// Up to so many reads of each value, frames are read faster than the values are sorted and indexed.
const MOST_READS: usize = 16;

/// Finds the places of ranks within frames.
enum Finder {
    /// It reads each frame.
    Reading(Key),
    /// It has the places in the order of their values, and for each place its number in that order.
    Indexed(Vec<u32>, WaveletMatrix),
}

impl Finder {
    fn new(executor: &Executor<'_>, values: &Column, frames: &[Range<usize>]) -> Result<Self> {
        let key = Key::of(values)?;
        let places = values.values.len();
        if frames.iter().map(Range::len).sum::<usize>() <= MOST_READS * places {
            return Ok(Self::Reading(key));
        }
        // Missing values come last, where no rank reaches them.
        let sorted = order(executor, &[(key, Direction::default())], places, usize::MAX)?;
        let mut numbers = vec![0; places];
        for (number, &place) in (0..).zip(&sorted) {
            numbers[place as usize] = number;
        }
        Ok(Self::Indexed(sorted, WaveletMatrix::new(numbers)))
    }

    fn find(&self, frame: &Range<usize>, ranks: [u64; 2]) -> [u32; 2] {
        let ranks = ranks.map(|rank| rank as usize);
        match self {
            Self::Reading(key) => {
                let all = frame.start as u32..frame.end as u32;
                let mut present = Vec::from_iter(all.filter(|&place| !key.is_null(place)));
                let compare = |one: &u32, other: &u32| key.compare(*one, key, *other);
                let (below, &mut upper, _) = present.select_nth_unstable_by(ranks[1], compare);
                let lower = (ranks[0] < ranks[1]).then(|| below.iter().copied().max_by(compare));
                [lower.flatten().unwrap_or(upper), upper]
            }
            Self::Indexed(sorted, matrix) => {
                ranks.map(|rank| sorted[matrix.select(frame.clone(), rank) as usize])
            }
        }
    }
}

/// The quantile for each place, from numbers or times that are in the window's order.
pub fn of_frames(
    executor: &Executor<'_>,
    values: &Column,
    frames: &Frames<'_>,
    rank: Rank,
) -> Result<Column> {
    let (frames, frame_numbers) = frames.distinct();
    let finder = Finder::new(executor, values, &frames)?;
    let counts = sums::counts(values);
    // A frame's count of values, and the places around its quantile.
    let locate = |frame: &Range<usize>| {
        let count = u64::from(counts[frame.end] - counts[frame.start]);
        rank.ranks(count).map(|ranks| (count, finder.find(frame, ranks)))
    };
    let located = Vec::from_par_iter(frames.par_iter().map(locate));
    if rank.picks() {
        let places = located.iter().map(|found| found.map_or(NO_ROW, |(_, [lower, _])| lower));
        return values.take(&Vec::from_iter(places))?.take(&frame_numbers);
    }

    let values = widened(&values.values)?;
    let between = |found: &Option<(u64, [u32; 2])>| {
        let (count, places) = (*found)?;
        rank.between(count, places.map(|place| number_at(&values, place as usize)))
    };
    let quantiles = located.par_iter().map(between);
    let column = if values.data_type().is_temporal() {
        let times = Vec::from_par_iter(quantiles.map(|quantile| quantile?.to_time()));
        let times = TimestampMicrosecondArray::from(times);
        Column::new("", Arc::new(times.with_data_type(values.data_type().clone())))
    } else {
        sums::column_of(quantiles.map(|quantile| Some(quantile?.to_f64())).collect())?
    };
    column.take(&frame_numbers)
}

/// Values in the form in which a group-by ranks them: microseconds, integers, or else doubles.
fn widened(values: &ArrayRef) -> Result<ArrayRef> {
    let wide = match values.data_type() {
        DataType::Timestamp(_, zone) => DataType::Timestamp(TimeUnit::Microsecond, zone.clone()),
        DataType::Date32 | DataType::Date64 => DataType::Timestamp(TimeUnit::Microsecond, None),
        other if places_of(other) == Some(0) => DataType::Decimal128(38, 0),
        _ => DataType::Float64,
    };
    cast(values, &wide)
}

/// One of the values that [`widened`] gave.
fn number_at(values: &ArrayRef, place: usize) -> Exact {
    match values.data_type() {
        DataType::Float64 => Exact::Double(values.as_primitive::<Float64Type>().value(place)),
        DataType::Timestamp(..) => {
            Exact::Integer(values.as_primitive::<TimestampMicrosecondType>().value(place).into())
        }
        _ => Exact::Integer(values.as_primitive::<Decimal128Type>().value(place).into()),
    }
}
