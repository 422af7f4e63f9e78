//! One tree, as `kernels/layout.h` describes it.
//!
//! A walk down it knows how many splits its subtree has, and that number only falls. So a walk
//! ends, and stays within the tree, if each split's left subtree is smaller than its own.

use crate::Data;
use crate::bag::Bag;
use crate::layout::{MISSING_KEY, MISSING_LEFT, MIXED, Share, Split};

#[derive(Clone)]
pub struct Tree {
    /// Its number among all trees of its seed.
    pub(crate) number: u64,
    pub(crate) splits: Vec<Split>,
    /// For each leaf, its class or its first share, or else its mean.
    pub(crate) classes: Vec<u32>,
    pub(crate) shares: Vec<Share>,
    pub(crate) means: Vec<f64>,
    /// The features whose splits lowered the impurity, and by how much in all.
    pub(crate) importances: Vec<(u32, u64)>,
}

/// What a device makes of a bag.
pub struct Shape {
    pub splits: Vec<Split>,
    /// The bag's rows leaf by leaf, each leaf's in order, and where each leaf's start.
    pub rows: Vec<u32>,
    pub leaves: Vec<u32>,
    /// One for each feature.
    pub importances: Vec<u64>,
}

/// A subtree: its first split, how many it has, and its first leaf.
#[derive(Clone, Copy)]
pub struct Subtree {
    pub first: u32,
    pub size: u32,
    pub leaf: u32,
}

impl Subtree {
    /// Its left or its right part, given its first split.
    #[inline(always)]
    pub fn part(self, split: &Split, left: bool) -> Self {
        let pick = |if_left, if_right| std::hint::select_unpredictable(left, if_left, if_right);
        Self {
            first: self.first + 1 + pick(0, split.left),
            size: pick(split.left, self.size - 1 - split.left),
            leaf: self.leaf + pick(0, split.left + 1),
        }
    }
}

impl Split {
    #[inline(always)]
    pub(crate) fn column(&self) -> usize {
        (self.feature & !MISSING_LEFT) as usize
    }

    #[inline(always)]
    pub(crate) fn sends_left(&self, key: u32) -> bool {
        (key <= self.cut) | (key == MISSING_KEY) & (self.feature >= MISSING_LEFT)
    }
}

impl Tree {
    /// Works out the leaves of a shape.
    pub(crate) fn new(number: u64, shape: Shape, data: &Data, bag: &Bag) -> Self {
        let Shape { mut splits, rows, leaves, importances } = shape;
        splits.shrink_to_fit();
        let importances = (0..).zip(importances).filter(|(_, total)| *total > 0).collect();
        let ends = leaves[1..].iter().map(|&end| end as usize).chain([rows.len()]);
        let leaves = leaves.iter().zip(ends).map(|(&start, end)| &rows[start as usize..end]);
        let weight = |rows: &[u32]| rows.iter().map(|&row| bag.weight_of(row)).sum::<u64>() as f64;
        let (mut classes, mut shares, mut means) = (Vec::new(), Vec::new(), Vec::new());
        for rows in leaves {
            if data.classes.is_empty() {
                // As differences from the first, equal targets give exactly their own value.
                let first = data.target(rows[0]);
                let excess: f64 = rows
                    .iter()
                    .map(|&row| bag.weight_of(row) as f64 * (data.target(row) - first))
                    .sum();
                means.push(first + excess / weight(rows));
            } else if data.class_of(rows[0]) == data.class_of(rows[rows.len() - 1]) {
                classes.push(data.class_of(rows[0]));
            } else {
                classes.push(MIXED | shares.len() as u32);
                let whole = weight(rows);
                for run in
                    rows.chunk_by(|&a, &b| data.targets[a as usize] == data.targets[b as usize])
                {
                    let last = u32::from(run.last() == rows.last());
                    shares.push(Share {
                        label: data.class_of(run[0]),
                        last,
                        share: (weight(run) / whole).to_bits(),
                    });
                }
            }
        }
        Self { number, splits, classes, shares, means, importances }
    }

    #[inline(always)]
    pub(crate) fn whole(&self) -> Subtree {
        Subtree { first: 0, size: self.splits.len() as u32, leaf: 0 }
    }

    /// Visits every subtree in preorder, with its depth. It stops and gives false at a split that
    /// does not fit in its own.
    pub(crate) fn visit(&self, mut visit: impl FnMut(Subtree, usize)) -> bool {
        let mut waiting = vec![(self.whole(), 0)];
        while let Some((subtree, depth)) = waiting.pop() {
            visit(subtree, depth);
            if subtree.size > 0 {
                let split = &self.splits[subtree.first as usize];
                if split.left >= subtree.size {
                    return false;
                }
                waiting.extend([false, true].map(|left| (subtree.part(split, left), depth + 1)));
            }
        }
        true
    }

    /// Visits each class of a leaf with its share.
    #[inline(always)]
    pub(crate) fn each_share(&self, leaf: u32, mut visit: impl FnMut(u32, f64)) {
        let held = self.classes[leaf as usize];
        if held < MIXED {
            return visit(held, 1.0);
        }
        for share in &self.shares[(held - MIXED) as usize..] {
            visit(share.label, f64::from_bits(share.share));
            if share.last != 0 {
                break;
            }
        }
    }

    /// Adds a leaf to a row's totals: one for each class, or else the first tree's value and the
    /// sum of the others' differences from it.
    #[inline(always)]
    pub(crate) fn add(&self, leaf: u32, is_first: bool, totals: &mut [f64]) {
        let Some(&mean) = self.means.get(leaf as usize) else {
            return self.each_share(leaf, |class, share| totals[class as usize] += share);
        };
        if is_first {
            totals[0] = mean;
        }
        totals[1] += mean - totals[0];
    }

    pub fn leaves(&self) -> usize {
        self.splits.len() + 1
    }

    /// The most splits on the way to a leaf.
    pub fn depth(&self) -> usize {
        let mut deepest = 0;
        self.visit(|_, depth| deepest = deepest.max(depth));
        deepest
    }
}
