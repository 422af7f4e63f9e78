//! A guess at where ranks lie, from points of a sorted sample. A wrong guess costs only time.
//!
//! The points are evenly spaced in the angle whose squared sine is their share of the sample. In
//! that measure a sample errs as much at the ends as in the middle, so one reach serves all ranks.

use std::f64::consts::FRAC_PI_2;
use std::ops::RangeInclusive;

use gpu::Result;

use crate::grid::Grid;
use crate::layout::Coding;
use crate::passes::{Passes, sample_size};
use crate::windows::{MOST_WINDOWS, Windows};

/// How many points a bracket has on each side, which is over four standard deviations.
const REACH: usize = 6;

#[derive(Default)]
pub struct Sketch {
    /// For each point, its share of the sample and its key.
    points: Vec<(f64, u64)>,
    /// The keys that several points have, in order. Each gets a window to itself.
    heavy: Vec<u64>,
}

impl Sketch {
    pub fn take(passes: &mut dyn Passes, count: u64) -> Result<Self> {
        let size = sample_size(count);
        let steps = 4 * size.isqrt();
        let share = |step| (step as f64 / steps as f64 * FRAC_PI_2).sin().powi(2);
        let place = |step| ((share(step) * size as f64) as u64).min(size as u64 - 1);
        let mut places = Vec::from_iter((0..=steps).map(place));
        places.dedup();
        let keys = passes.sketch(size, &places)?;
        let repeated = keys.chunk_by(u64::eq).filter(|run| run.len() > 1);
        let heavy = repeated.map(|run| run[0]).collect();
        let shares = places.iter().map(|&place| (place as f64 + 0.5) / size as f64);
        Ok(Self { points: shares.zip(keys).collect(), heavy })
    }

    /// About how many of `count` values are NaN, if those sort last.
    pub fn nans(&self, coding: &Coding, count: u64) -> u64 {
        let first = self.points.partition_point(|point| !coding.is_nan_key(point.1));
        let numbers = match self.points.get(first.max(1) - 1..=first) {
            Some(around) => (around[0].0 + around[around.len() - 1].0) / 2.0,
            None => 1.0,
        };
        ((1.0 - numbers) * count as f64) as u64
    }

    /// Windows that are likely to hold these ranks of `count` keys, the greatest possible of which
    /// is `last`, and about how many keys they would keep.
    pub fn bracket(&self, ranks: &[u64], count: u64, last: u64) -> (Windows, u64) {
        // Interval i runs from point i - 1 to point i.
        let mut wanted = vec![false; self.points.len() + 1];
        for &rank in ranks {
            let at = self.points.partition_point(|point| point.0 * (count as f64) < rank as f64);
            wanted[at.saturating_sub(REACH)..=self.points.len().min(at + REACH)].fill(true);
        }
        let start =
            |interval: usize| interval.checked_sub(1).map_or((0.0, 0), |at| self.points[at]);
        let end = |interval: usize| self.points.get(interval).copied().unwrap_or((1.0, last));
        let intervals = Vec::from_iter((0..wanted.len()).filter(|&interval| wanted[interval]));
        let mut ranges: Vec<RangeInclusive<u64>> = Vec::new();
        for run in intervals.chunk_by(|earlier, later| earlier + 1 == *later) {
            for part in run.chunks(run.len().div_ceil(run.len().div_ceil(3 * REACH))) {
                let low = start(part[0]).1;
                let high = end(part[part.len() - 1]).1;
                match ranges.last().map(|range| *range.end()) {
                    Some(taken) if taken >= high => {}
                    Some(taken) => ranges.push(low.max(taken + 1)..=high),
                    None => ranges.push(low..=high),
                }
            }
        }
        let cut = Vec::from_iter(ranges.iter().flat_map(|range| self.cut(range)));
        let is_cut = cut.len() <= MOST_WINDOWS;
        let kept = intervals.iter().filter(|&&at| !is_cut || start(at).1 < end(at).1);
        let share: f64 = kept.map(|&interval| end(interval).0 - start(interval).0).sum();
        let windows = Windows::new(if is_cut { &cut } else { &ranges }, share);
        (windows, (share * count as f64) as u64)
    }

    /// Bins that each hold about as many keys, if there are such.
    pub fn grid(&self) -> Option<Grid> {
        Grid::new(&self.points)
    }

    /// Cuts a range on both sides of its heavy keys, into no more windows than a pass can have.
    pub fn cut(&self, range: &RangeInclusive<u64>) -> Vec<RangeInclusive<u64>> {
        let heavy = &self.heavy[self.heavy.partition_point(|key| key < range.start())..];
        let mut parts = Vec::new();
        let mut low = *range.start();
        for &key in heavy.iter().take_while(|&key| key <= range.end()).take(MOST_WINDOWS / 2) {
            parts.extend((low < key).then(|| low..=key - 1));
            parts.push(key..=key);
            if key == *range.end() {
                return parts;
            }
            low = key + 1;
        }
        parts.push(low..=*range.end());
        parts
    }
}
