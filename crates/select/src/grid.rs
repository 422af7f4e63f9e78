//! Bins over all keys, for ranks so many that their windows would hold most keys anyway. A key's
//! bin takes one look-up, where its window takes a search.
//!
//! The sample's range is cut into equal stretches. A full one is halved until its bins are about as
//! full as all others, and sparse ones share a bin.

use std::ops::RangeInclusive;

use crate::bins::Bins;
use crate::layout::{FORM_SHIFT_BITS, GRID_STRETCHES, MOST_BINS};

/// Where more than this share of a sample crowds into bins, windows take fewer passes.
const MOST_CROWDED: f64 = 1.0 / 64.0;

pub struct Grid {
    /// Keys outside these go to the first bin or the last.
    pub low: u64,
    pub high: u64,
    /// A stretch has 2^shift keys.
    pub shift: u32,
    /// For each stretch, what to add to a key's offset from `low`, above how far to shift it first.
    pub forms: Vec<u32>,
    /// The least key of each bin.
    lows: Vec<u64>,
}

impl Grid {
    /// A grid for these points of a sample, each a share and its key, unless they crowd.
    pub fn new(points: &[(f64, u64)]) -> Option<Self> {
        let low = points.first()?.1;
        let high = points.last()?.1;
        let shift = (0..64).find(|shift| (high - low) >> shift < GRID_STRETCHES.into())?;
        let mut shares = vec![0.0; ((high - low) >> shift) as usize + 1];
        let intervals = points.iter().zip(&points[1..]);
        for (from, to) in intervals.clone() {
            let [first, last] = [from.1, to.1].map(|key| ((key - low) >> shift) as usize);
            let each = (to.0 - from.0) / (last - first + 1) as f64;
            shares[first..=last].iter_mut().for_each(|share| *share += each);
        }
        // Halving gives a stretch about 1.5 times the bins that its share asks for.
        let grid = (6..)
            .map(|quarters| f64::from(quarters) / f64::from(4 * MOST_BINS))
            .map(|fullest| Self::divide(low, high, shift, &shares, fullest))
            .find(|grid| grid.bin_count() <= MOST_BINS as usize)?;
        let crowd = |from: u64, to: u64| {
            let bin = grid.bin_of(from);
            bin == grid.bin_of(to) && !matches!(grid.lows[bin..], [a, b, ..] if a + 1 == b)
        };
        let crowded = intervals.filter(|(from, to)| crowd(from.1, to.1));
        let crowded: f64 = crowded.map(|(from, to)| to.0 - from.0).sum();
        (crowded <= MOST_CROWDED).then_some(grid)
    }

    /// Makes bins that hold at most the share `fullest`, as far as keys can be parted.
    fn divide(low: u64, high: u64, shift: u32, shares: &[f64], fullest: f64) -> Self {
        let mut forms = Vec::new();
        let mut lows = Vec::new();
        let mut open = f64::INFINITY;
        for (number, &share) in (0u64..).zip(shares) {
            let parts = ((share / fullest).ceil() as u64).next_power_of_two();
            let start = number << shift;
            let own = shift.saturating_sub(parts.ilog2());
            let joins = open + share <= fullest;
            let first = lows.len() - usize::from(joins);
            if !joins {
                let last = (high - low - start).min((1 << shift) - 1) >> own;
                lows.extend((0..=last).map(|part| low + start + (part << own)));
            }
            open = if joins { open + share } else { share };
            forms.push((first as u32).wrapping_sub((start >> own) as u32) << FORM_SHIFT_BITS | own);
        }
        lows[0] = 0;
        Self { low, high, shift, forms, lows }
    }

    pub fn bin_count(&self) -> usize {
        self.lows.len()
    }

    /// The bin of a key that lies so far above `low`, and not above `high`.
    #[inline(always)]
    pub fn bin_at(form: u32, offset: u64) -> u32 {
        let within = (offset >> (form % (1 << FORM_SHIFT_BITS))) as u32;
        form.wrapping_add(within << FORM_SHIFT_BITS) >> FORM_SHIFT_BITS
    }
}

impl Bins for Grid {
    fn bin_of(&self, key: u64) -> usize {
        let offset = key.clamp(self.low, self.high) - self.low;
        Self::bin_at(self.forms[(offset >> self.shift) as usize], offset) as usize
    }

    fn keys_of(&self, number: usize, last: u64) -> RangeInclusive<u64> {
        self.lows[number]..=self.lows.get(number + 1).map_or(last, |next| next - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grid_of(mut keys: Vec<u64>) -> Option<Grid> {
        keys.sort_unstable();
        let share = |at: usize| at as f64 / keys.len() as f64;
        Grid::new(&Vec::from_iter((0..keys.len()).step_by(10).map(|at| (share(at), keys[at]))))
    }

    #[test]
    fn the_bins_hold_each_key_once_and_in_order() {
        for seed in 0..60 {
            let random = &mut fastrand::Rng::with_seed(seed);
            let span = u64::MAX >> [0, 1, 20, 32, 45, 52][seed as usize % 6];
            let low = random.u64(..=u64::MAX - span);
            let key = |_| low + (random.u64(..=span) >> random.u32(..3));
            let grid = grid_of((0..10_000).map(key).collect()).expect("they do not crowd");
            assert!(grid.bin_count() <= MOST_BINS as usize);
            assert!(grid.forms.len() <= GRID_STRETCHES as usize);
            let mut next = Some(0);
            for bin in 0..grid.bin_count() {
                let (first, last) = grid.keys_of(bin, u64::MAX).into_inner();
                assert!(Some(first) == next && first <= last, "seed {seed}");
                assert_eq!([first, last].map(|key| grid.bin_of(key)), [bin; 2], "seed {seed}");
                next = last.checked_add(1);
            }
            assert_eq!(next, None);
        }
    }

    #[test]
    fn keys_that_crowd_have_no_grid() {
        assert!(grid_of((0..2000).chain([1 << 60]).collect()).is_none());
        assert!(grid_of((0..2000).map(|at| at.min(1900) << 40).collect()).is_none());
        assert!(grid_of((0..2000).map(|at| at << 40).collect()).is_some());
    }
}
