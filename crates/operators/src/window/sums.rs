//! The exact sum of each frame, as the difference of two running totals.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Float64Type};
use arrow_array::{Array, ArrayRef, Decimal128Array, Float64Array, Int64Array};
use arrow_schema::{DataType, Field};
use column::{Exact, MOST_DIGITS, Result, SHORT_LIMIT, too_many_digits};
use dashu_int::{IBig, UBig};
use rayon::prelude::*;

use super::partitions::Frames;
use crate::keys::words_of;
use crate::table::{Column, of_arrow};

/// Whether the values of a type are numbers that can be added as they are.
pub fn is_one_word(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Int64 | DataType::Decimal64(_, 1..) | DataType::Float64)
}

/// Sums of the digits of integers or of decimals, in that `data_type` if they fit it and a double would not round them.
pub fn of_digits(sums: Vec<Option<i128>>, data_type: &DataType) -> Result<Column> {
    let present = || sums.iter().flatten();
    let places = match *data_type {
        DataType::Decimal64(_, places)
            if present().all(|sum| sum.unsigned_abs() < SHORT_LIMIT.into()) =>
        {
            // Both are exact as doubles, so their quotient is the nearest.
            let scale = 10f64.powi(places.into());
            return column_of(sums.par_iter().map(|&sum| Some(sum? as f64 / scale)).collect());
        }
        DataType::Decimal64(_, places) => places,
        _ if present().all(|&sum| i64::try_from(sum).is_ok()) => {
            let narrow = sums.iter().map(|&sum| Some(sum? as i64));
            return Ok(Column::new("", Arc::new(Int64Array::from_iter(narrow))));
        }
        _ => 0,
    };
    let wide = DataType::Decimal128(MOST_DIGITS as u8, places);
    Ok(Column::new("", Arc::new(Decimal128Array::from(sums).with_data_type(wide))))
}

/// For each place and for the end, how many before it pass a test.
fn running_count(places: usize, passes: impl Fn(usize) -> bool) -> Vec<u32> {
    let mut counts = vec![0; places + 1];
    for place in 0..places {
        counts[place + 1] = counts[place] + u32::from(passes(place));
    }
    counts
}

/// The same for the values that are not missing.
pub fn counts(column: &Column) -> Vec<u32> {
    let nulls = column.values.logical_nulls();
    running_count(column.values.len(), |place| {
        nulls.as_ref().is_none_or(|nulls| nulls.is_valid(place))
    })
}

/// Running totals of integers, each of which stands for itself over one denominator.
pub struct Totals {
    totals: Vec<IBig>,
    pub denominator: UBig,
    /// The running counts of values that are infinite or NaN, on the side of each sign.
    endless: [Vec<u32>; 2],
}

impl Totals {
    pub fn new(terms: impl Iterator<Item = IBig>, denominator: UBig) -> Self {
        let mut totals = vec![IBig::ZERO];
        for term in terms {
            totals.push(&totals[totals.len() - 1] + term);
        }
        Self { totals, denominator, endless: Default::default() }
    }

    pub fn of_values(values: &ArrayRef) -> Result<Self> {
        Ok(match *values.data_type() {
            DataType::Int64 => Self::of_digits(values, 0)?,
            DataType::Decimal64(_, places) => Self::of_digits(values, places)?,
            DataType::Decimal128(_, places @ 0..) => Self::new(
                values
                    .as_primitive::<Decimal128Type>()
                    .iter()
                    .map(|digits| digits.unwrap_or(0).into()),
                Exact::power_of_ten(places as u32),
            ),
            _ => {
                let doubles = arrow_cast::cast(values, &DataType::Float64).map_err(of_arrow)?;
                Self::of_doubles(doubles.as_primitive::<Float64Type>())
            }
        })
    }

    pub fn terms(&self) -> impl Iterator<Item = IBig> {
        self.totals.windows(2).map(|pair| &pair[1] - &pair[0])
    }

    fn of_digits(array: &ArrayRef, places: i8) -> Result<Self> {
        let digits = words_of(array)?;
        let terms = digits.iter().map(|digits| digits.unwrap_or(0).into());
        Ok(Self::new(terms, Exact::power_of_ten(places as u32)))
    }

    fn of_doubles(doubles: &Float64Array) -> Self {
        let split = |value: Option<f64>| {
            value.filter(|value| value.is_finite() && *value != 0.0).map(Exact::split_double)
        };
        let least =
            doubles.iter().filter_map(split).map(|(_, exponent)| exponent).fold(0, i32::min);
        let term = |value| {
            split(value).map_or(IBig::ZERO, |(digits, exponent)| {
                IBig::from(digits) << (exponent - least) as usize
            })
        };
        let endless = [f64::NEG_INFINITY, f64::INFINITY].map(|infinity| {
            let is_endless = |value: f64| value.is_nan() || value == infinity;
            running_count(doubles.len(), |place| {
                doubles.is_valid(place) && is_endless(doubles.value(place))
            })
        });
        Self {
            endless,
            ..Self::new(doubles.iter().map(term), UBig::ONE << least.unsigned_abs() as usize)
        }
    }

    pub fn of(&self, frame: &Range<usize>) -> IBig {
        &self.totals[frame.end] - &self.totals[frame.start]
    }

    /// Whether a frame has values that are infinite or NaN, on the side of each sign.
    pub fn is_endless(&self, frame: &Range<usize>) -> [bool; 2] {
        self.endless.each_ref().map(|counts| counts.get(frame.end) != counts.get(frame.start))
    }

    /// The nearest double to a frame's sum over `count`.
    fn nearest(&self, frame: &Range<usize>, count: u32) -> f64 {
        match self.is_endless(frame) {
            [true, true] => f64::NAN,
            [true, false] => f64::NEG_INFINITY,
            [false, true] => f64::INFINITY,
            [false, false] => Exact::Ratio(self.of(frame), &self.denominator * count).to_f64(),
        }
    }
}

/// The sum or the mean of each frame of a column of integers, decimals or doubles.
pub fn of_frames(numbers: &Column, frames: &Frames<'_>, is_mean: bool) -> Result<Column> {
    let values = &numbers.values;
    let totals = Totals::of_values(values)?;
    let counts = counts(numbers);
    let count_of = |frame: &Range<usize>| {
        Some(counts[frame.end] - counts[frame.start]).filter(|&count| count > 0)
    };
    if !is_mean && let DataType::Decimal128(_, places @ 0..) = *values.data_type() {
        let sum_of = |frame: &Range<usize>| {
            let digits = i128::try_from(totals.of(frame)).ok();
            digits.filter(|digits| digits.unsigned_abs() < 10u128.pow(MOST_DIGITS)).ok_or(())
        };
        let sums = frames.map(|frame| count_of(&frame).map(|_| sum_of(&frame)).transpose());
        let sums: Result<Decimal128Array, ()> = sums.into_iter().collect();
        let sums = sums.map_err(|()| too_many_digits())?;
        let data_type = DataType::Decimal128(MOST_DIGITS as u8, places);
        return Ok(Column::new("", Arc::new(sums.with_data_type(data_type))));
    }
    if !is_mean && matches!(values.data_type(), DataType::Int64 | DataType::Decimal64(..)) {
        // Fewer than 2^32 integers of 64 bits cannot outgrow 128.
        let sums = frames
            .map(|frame| count_of(&frame).and_then(|_| i128::try_from(totals.of(&frame)).ok()));
        return of_digits(sums, values.data_type());
    }
    let result = |frame| {
        count_of(&frame).map(|count| totals.nearest(&frame, if is_mean { count } else { 1 }))
    };
    column_of(frames.map(result))
}

/// A column of computed doubles.
pub fn column_of(doubles: Vec<Option<f64>>) -> Result<Column> {
    let doubles: ArrayRef = Arc::new(Float64Array::from(doubles));
    Column::of_parts(&Field::new("", DataType::Float64, true), &[doubles], false)
}
