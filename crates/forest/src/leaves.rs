//! What a tree's leaves remember of their training rows. A prediction needs none of it.

use crate::Data;
use crate::bag::Bag;
use crate::choices::{draw, uniform};

/// A leaf of a regression keeps at most so many of its targets, for quantiles. All of them would make
/// a shallow tree as large as its data.
pub const KEPT_TARGETS: usize = 16;

#[derive(Clone, Default)]
pub struct Leaves {
    /// How many different rows each has.
    pub rows: Vec<u32>,
    /// What they weigh. It is empty if each row weighs 1.
    pub weights: Vec<u64>,
    /// The leaves of a regression whose value is not that of all their rows, from left to right.
    pub spreads: Vec<Spread>,
    /// The targets that those keep, each with its weight.
    pub targets: Vec<(f64, u32)>,
    /// Each node's impurity in preorder, where it does not follow from the leaves.
    pub impurities: Vec<f64>,
}

#[derive(Clone, Copy)]
pub struct Spread {
    pub leaf: u32,
    pub variance: f64,
    /// Where its targets end.
    pub end: usize,
}

impl Leaves {
    /// Leaves that start at these places among so many rows, and have yet to be weighed.
    pub fn new(mut starts: Vec<u32>, rows: usize) -> Self {
        // The starts become counts where they lie, since new memory would slow the GPU's fit.
        starts.shrink_to_fit();
        let mut end = rows as u32;
        for place in starts.iter_mut().rev() {
            let start = *place;
            *place = end - start;
            end = start;
        }
        Self { rows: starts, ..Self::default() }
    }

    /// Notes and gives the weight of the next leaf, which has these rows.
    #[inline(always)]
    pub fn weigh(&mut self, rows: &[u32], bag: &Bag) -> u64 {
        if bag.weights.is_empty() {
            return rows.len() as u64;
        }
        let weight = rows.iter().map(|&row| bag.weight_of(row)).sum();
        self.weights.push(weight);
        weight
    }

    /// Has a leaf that was just weighed keep its targets, or a sample that depends on the tree's `key`.
    pub fn keep_targets(
        &mut self,
        leaf: u32,
        rows: &[u32],
        variance: f64,
        data: &Data,
        bag: &Bag,
        key: u64,
    ) {
        if rows.len() <= KEPT_TARGETS {
            let weighted = |&row: &u32| (data.target(row), bag.weight_of(row) as u32);
            self.targets.extend(rows.iter().map(weighted));
        } else {
            // Even steps through the weight, from a random start, take each row in proportion to its own.
            let step = self.weight(leaf) as f64 / KEPT_TARGETS as f64;
            let start = uniform(draw(!key, leaf.into()));
            let mut place = 0;
            let mut end = bag.weight_of(rows[0]);
            for number in 0..KEPT_TARGETS {
                let point = ((start + number as f64) * step) as u64;
                if bag.weights.is_empty() {
                    place = (point as usize).min(rows.len() - 1);
                } else {
                    while end <= point && place + 1 < rows.len() {
                        place += 1;
                        end += bag.weight_of(rows[place]);
                    }
                }
                self.targets.push((data.target(rows[place]), 1));
            }
        }
        self.spreads.push(Spread { leaf, variance, end: self.targets.len() });
    }

    pub fn weight(&self, leaf: u32) -> u64 {
        match self.weights.get(leaf as usize) {
            Some(&weight) => weight,
            None => self.rows[leaf as usize].into(),
        }
    }

    /// The variance and the kept targets of the spread with this number.
    pub fn spread(&self, number: usize) -> (f64, &[(f64, u32)]) {
        let start = number.checked_sub(1).map_or(0, |before| self.spreads[before].end);
        let Spread { variance, end, .. } = self.spreads[number];
        (variance, &self.targets[start..end])
    }

    /// The same for a leaf, unless all its rows have its value.
    pub fn spread_of(&self, leaf: u32) -> Option<(f64, &[(f64, u32)])> {
        let number = self.spreads.binary_search_by_key(&leaf, |spread| spread.leaf).ok()?;
        Some(self.spread(number))
    }
}
