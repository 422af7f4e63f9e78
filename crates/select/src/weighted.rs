//! Quantiles of values that have weights, by the method `inverted_cdf`. They take a sort, on the host.

use rayon::prelude::*;

use crate::layout::Coding;
use crate::{Element, Error, Nans, Order, Result};

/// A sort of more values than this is shared between the threads.
const LONG: usize = 1 << 16;

/// For each of `fractions`, the least value that has at least so much of the weight at or below it.
/// There are none if a NaN spreads, or if no value is left.
pub fn weighted_quantiles<T: Element>(
    values: &[T],
    weights: &[f64],
    fractions: &[f64],
    nans: Nans,
) -> Result<Option<Vec<T>>> {
    let coding = Coding::of::<T>(Order::Smallest);
    let mut pairs = Vec::with_capacity(values.len());
    let mut has_nans = false;
    for (&value, &weight) in values.iter().zip(weights) {
        if !(0.0..f64::INFINITY).contains(&weight) {
            return Err(Error::Weights(format!(
                "a weight is {weight}, and not a number from 0 on"
            )));
        }
        let key = value.key(&coding);
        if coding.is_nan_key(key) {
            has_nans = true;
        } else {
            pairs.push((key, weight));
        }
    }
    if pairs.is_empty() || has_nans && nans == Nans::Spread {
        return Ok(None);
    }
    pairs.retain(|&(_, weight)| weight > 0.0);

    // Equal values are sorted by their weights, so that the sums are the same in any order.
    let order = |&(key, weight): &(u64, f64)| (key, weight.to_bits());
    if pairs.len() > LONG {
        pairs.par_sort_unstable_by_key(order);
    } else {
        pairs.sort_unstable_by_key(order);
    }
    let mut total = 0.0;
    for (_, weight) in &mut pairs {
        total += *weight;
        *weight = total;
    }
    if total == 0.0 || total.is_infinite() {
        return Err(Error::Weights(format!("the weights of some values add up to {total}")));
    }
    let quantile = |&fraction: &f64| {
        let place = pairs.partition_point(|(_, so_far)| so_far / total < fraction);
        coding.value(pairs[place].0)
    };
    Ok(Some(fractions.iter().map(quantile).collect()))
}
