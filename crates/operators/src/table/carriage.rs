//! Chooses the type in which a column is carried. That depends on all its values, so what parts of it
//! show merges.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal64Type, Float64Type};
use arrow_array::{Array, ArrayRef, Decimal64Array, Float64Array};
use arrow_schema::{DataType, Field};
pub use column::arrays::plain_type;
use column::arrays::{LISTS, carried_as, carried_field, is_carried_as, is_text};
use column::{SHORT_LIMIT, Vectors};
use rayon::prelude::*;

use crate::parallel::shares;

/// How many values a thread takes at a time.
const SHARE: usize = 1 << 14;
const DOUBLE_DIGITS: i8 = column::DOUBLE_DIGITS as i8;
/// The mark of a column that has no values, and so only a guess at a type.
const UNTYPED: &str = "untyped";

pub fn is_untyped(field: &Field) -> bool {
    is_carried_as(UNTYPED, field)
}

/// Whether a field's type is only a guess, if its column has no values. Wide decimals are never that.
pub fn may_be_a_guess(field: &Field, is_stated: bool) -> bool {
    let is_known = is_stated || matches!(field.data_type(), DataType::Decimal128(..));
    is_untyped(field) || !is_known
}

/// The field that an untyped column would have if it had values.
pub fn typed_field(field: &Field) -> Field {
    match is_text(field) {
        true => carried_field(field.name(), field.data_type().clone()),
        false => Field::new(field.name(), field.data_type().clone(), true),
    }
}

/// Doubles that are each the nearest to a short decimal.
#[derive(Clone, Copy)]
struct Decimals {
    places: i8,
    greatest_size: f64,
}

/// What the values of a column show.
#[derive(Clone, Copy)]
pub struct Contents {
    has_values: bool,
    decimals: Option<Decimals>,
}

fn scale_of(places: i8) -> f64 {
    10f64.powi(places.into())
}

fn digits_of(value: f64, scale: f64) -> i64 {
    (value * scale + 0.5f64.copysign(value)) as i64
}

fn is_short(digits: i64) -> bool {
    digits.unsigned_abs() < SHORT_LIMIT
}

/// The bits of the greatest size among some doubles, if each is the nearest to a short decimal of this scale. It has no
/// branch and no conversion to an integer, so that vectors do several at once.
#[inline(always)]
fn greatest_short_size(values: impl Iterator<Item = f64>, scale: f64) -> Option<u64> {
    let mut all_fit = true;
    let mut greatest = 0;
    for size in values.map(f64::abs) {
        let digits = (size * scale + 0.5).trunc();
        all_fit &= (digits < SHORT_LIMIT as f64) & (digits / scale == size);
        // Sizes order as their bits do.
        greatest = greatest.max(size.to_bits());
    }
    all_fit.then_some(greatest)
}

impl Decimals {
    fn of(doubles: &Float64Array) -> Option<Self> {
        // With no places they would be taken for integers.
        (1..=DOUBLE_DIGITS).find_map(|places| Self::with_places(doubles, places))
    }

    fn with_places(doubles: &Float64Array, places: i8) -> Option<Self> {
        let scale = scale_of(places);
        let vectors = Vectors::best();
        let of_share = |rows: Range<usize>| {
            let share = doubles.slice(rows.start, rows.len());
            if share.null_count() > 0 {
                return greatest_short_size(share.iter().flatten(), scale);
            }
            vectors.run(
                #[inline(always)]
                || greatest_short_size(share.values().iter().copied(), scale),
            )
        };
        let sizes = shares(doubles.len(), SHARE).map(of_share);
        let greatest = sizes.try_reduce(|| 0, |left, right| Some(left.max(right)))?;
        Some(Self { places, greatest_size: f64::from_bits(greatest) })
    }

    fn merge(self, other: Self) -> Option<Self> {
        let places = self.places.max(other.places);
        let greatest_size = self.greatest_size.max(other.greatest_size);
        is_short(digits_of(greatest_size, scale_of(places)))
            .then_some(Self { places, greatest_size })
    }
}

impl Contents {
    /// Those of values in their [`plain_type`]. Unless that `is_stated` by a file, floats may be decimals.
    pub fn of(values: &ArrayRef, is_stated: bool) -> Self {
        let doubles = if is_stated { None } else { values.as_primitive_opt() };
        Self {
            has_values: values.logical_null_count() < values.len(),
            decimals: doubles.and_then(Decimals::of),
        }
    }

    /// Those of a column that has values, which are decimals with these places if it has any.
    pub fn of_values(places: Option<i8>) -> Self {
        // The size matters only where parts are merged.
        let decimals = places.map(|places| Decimals { places, greatest_size: 0.0 });
        Self { has_values: true, decimals }
    }

    #[must_use]
    pub fn merge(self, other: Self) -> Self {
        Self {
            has_values: self.has_values || other.has_values,
            decimals: self.decimals.zip(other.decimals).and_then(|(own, other)| own.merge(other)),
        }
    }

    /// The field of a column that has these contents, and came with the `given` one.
    pub fn field(self, given: &Field, is_stated: bool) -> Field {
        let data_type = plain_type(given);
        if is_carried_as(LISTS, given) {
            carried_as(LISTS, given.name(), data_type)
        } else if may_be_a_guess(given, is_stated) && !self.has_values {
            carried_as(UNTYPED, given.name(), data_type)
        } else if is_text(given) {
            carried_field(given.name(), data_type)
        } else if let Some(Decimals { places, .. }) = self.decimals {
            carried_field(given.name(), DataType::Decimal64(18, places))
        } else {
            given.clone().with_data_type(data_type).with_nullable(true)
        }
    }
}

/// The doubles among plain values that a field has as decimals, and their scale.
fn to_convert<'a>(values: &'a ArrayRef, field: &Field) -> Option<(&'a Float64Array, f64)> {
    let &DataType::Decimal64(_, places) = field.data_type() else { return None };
    Some((values.as_primitive_opt::<Float64Type>()?, scale_of(places)))
}

/// Plain values in the type of their field, on the threads of the current pool.
pub fn carry(values: ArrayRef, field: &Field) -> ArrayRef {
    let Some((doubles, scale)) = to_convert(&values, field) else { return values };
    let digits =
        Vec::from_par_iter(doubles.values().par_iter().map(|&value| digits_of(value, scale)));
    let decimals = Decimal64Array::new(digits.into(), doubles.nulls().cloned());
    Arc::new(decimals.with_data_type(field.data_type().clone()))
}

/// The same on this thread.
pub fn carry_part(values: ArrayRef, field: &Field) -> ArrayRef {
    let Some((doubles, scale)) = to_convert(&values, field) else { return values };
    let decimals = doubles.unary::<_, Decimal64Type>(|value| digits_of(value, scale));
    Arc::new(decimals.with_data_type(field.data_type().clone()))
}
