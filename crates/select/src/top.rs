//! The least keys of one array with their indices, the earlier index first among equals.
//!
//! They are the keys below some bound, and then as many of the earliest keys at the bound as are
//! still needed. The bound is a guess from a sample or, if that fails, the exact k-th key.

use std::ops::RangeInclusive;

use gpu::Result;
use rayon::prelude::*;

use crate::layout::Coding;
use crate::passes::{Gathered, Pair, Passes, Tuning, sample_size};
use crate::ranks;

/// Fills `top`, which is not empty, from `count` values, of which there are enough.
pub fn find(
    passes: &mut dyn Passes,
    coding: &Coding,
    count: u64,
    tuning: &Tuning,
    top: &mut [Pair],
) -> Result<()> {
    let k = top.len() as u64;
    let size = sample_size(count);
    let per_point = count as f64 / size as f64;
    let expected = k as f64 / per_point;
    let place = (expected + 4.5 * expected.sqrt() + 4.0) as u64;
    let mut pairs = Vec::new();
    if place < size as u64 {
        let bound = passes.sketch(size, &[place])?[0];
        let most = (2.0 * (place + 16) as f64 * per_point) as u64;
        pairs = up_to(passes, count, bound, k, most)?;
    }
    if pairs.len() < top.len() {
        let mut bound = [0];
        ranks::find(passes, coding, count, tuning, &|_, slots| slots[0] = k - 1, &mut bound)?;
        pairs = up_to(passes, count, bound[0], k, k)?;
    }
    pairs.select_nth_unstable(top.len() - 1);
    top.copy_from_slice(&pairs[..top.len()]);
    top.par_sort_unstable();
    Ok(())
}

/// Pairs that include the least `k`. There are fewer than `k` if the bound is too low, or if
/// `most` keys or more are below it.
fn up_to(passes: &mut dyn Passes, count: u64, bound: u64, k: u64, most: u64) -> Result<Vec<Pair>> {
    let mut pairs = match bound.checked_sub(1) {
        Some(high) => earliest(passes, count, 0..=high, most, count)?,
        None => Vec::new(),
    };
    let less = pairs.len() as u64;
    if less >= most {
        pairs.clear();
    } else if less < k {
        pairs.extend(earliest(passes, count, bound..=bound, k - less, 0)?);
    }
    Ok(pairs)
}

/// All pairs with these keys in a start of the array that has `wanted` of them, or else in all of
/// it. It is read in growing stretches, the first of at least `stretch` values.
fn earliest(
    passes: &mut dyn Passes,
    count: u64,
    keys: RangeInclusive<u64>,
    wanted: u64,
    stretch: u64,
) -> Result<Vec<Pair>> {
    let room = wanted.max(4096).min(passes.pair_room());
    let mut pairs = Vec::new();
    let mut start = 0;
    let mut stretch = stretch.max(room);
    while start < count && (pairs.len() as u64) < wanted {
        let end = count.min(start + stretch);
        (start, stretch) = match passes.gather(start..end, &keys, room)? {
            Gathered::TooMany(first) => (first, room),
            Gathered::All(found) => {
                let growth = (room / (2 * found.len() as u64 + 1)).clamp(1, 16);
                pairs.extend(found);
                (end, stretch * growth)
            }
        };
    }
    Ok(pairs)
}
