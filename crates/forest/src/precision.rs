//! Keeps times and large integers apart where float32 would merge them.
//!
//! Such a feature has a list of bounds, one between each two values that training saw. A value's number
//! is its rank: how many bounds lie below it. Times are counted in microseconds.

use column::{Kind, Number};
use expr::layout::SECOND_MICROS;
use rayon::prelude::*;

/// A float32 has every whole number up to this one.
pub const EXACT_IN_FLOAT32: usize = 1 << 24;

/// What a value is divided by, since a time's plain number is its seconds.
pub(crate) fn unit(kind: Kind) -> f64 {
    if kind.is_time() { SECOND_MICROS as f64 } else { 1.0 }
}

/// The number of a value whose feature has no bounds.
#[inline(always)]
pub(crate) fn plain(value: Number, kind: Kind) -> f32 {
    if value.is_present() { (value.to_f64() / unit(kind)) as f32 } else { f32::NAN }
}

/// The nearest whole number. That of a missing value means nothing.
#[inline(always)]
pub(crate) fn whole(value: Number) -> i64 {
    if value.kind == 0 || !value.is_present() {
        value.bits
    } else {
        value.to_f64().round_ties_even() as i64
    }
}

pub(crate) fn rank(bounds: &[i64], value: i64) -> f32 {
    bounds.partition_point(|&bound| bound < value) as f32
}

/// The bounds for a feature with these values, or none if float32 keeps them apart. Where trees are
/// added to a feature that has bounds, they include those `earlier` ones.
pub fn bounds(mut values: Vec<i64>, kind: Kind, earlier: &[i64]) -> Vec<i64> {
    values.par_sort_unstable();
    values.dedup();
    let number = |value| plain(Number::integer(value), kind);
    if earlier.is_empty() && values.windows(2).all(|pair| number(pair[0]) < number(pair[1])) {
        return Vec::new();
    }
    let middle = |pair: &[i64]| pair[0].saturating_add_unsigned(pair[1].abs_diff(pair[0]) / 2);
    let step = values.len().div_ceil(EXACT_IN_FLOAT32).max(1);
    let own = Vec::from_iter(values.windows(2).step_by(step).map(middle));
    unite(earlier, &own).unwrap_or_else(|| earlier.into())
}

/// All of both lists, unless they are too many to rank.
pub(crate) fn unite(one: &[i64], other: &[i64]) -> Option<Vec<i64>> {
    let mut all = [one, other].concat();
    all.sort();
    all.dedup();
    (all.len() <= EXACT_IN_FLOAT32).then_some(all)
}

/// The greatest value that goes left at a cut, of a feature with these bounds or with none.
pub(crate) fn last_on_the_left(bounds: &[i64], kind: Kind, cut: f32) -> i64 {
    if !bounds.is_empty() {
        return bounds.get(cut as usize).copied().unwrap_or(i64::MAX);
    }
    // The bits are found from the top down, in the order of unsigned numbers.
    let signed = |bits: u64| (bits ^ 1 << 63) as i64;
    let mut found = 0;
    for bit in (0..u64::BITS).rev() {
        if plain(Number::integer(signed(found | 1 << bit)), kind) <= cut {
            found |= 1 << bit;
        }
    }
    signed(found)
}
