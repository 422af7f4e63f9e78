//! One tree, as `kernels/layout.h` describes it.
//!
//! A walk down it knows how many splits its subtree has, and that number only falls. So a walk
//! ends, and stays within the tree, if each split's left subtree is smaller than its own.

use std::sync::OnceLock;

use crate::Data;
use crate::bag::Bag;
use crate::layout::{MISSING_KEY, MISSING_LEFT, MIXED, Share, Split};
use crate::leaves::Leaves;

#[derive(Clone, Default)]
pub struct Tree {
    /// Its number among all trees of its seed.
    pub(crate) number: u64,
    pub(crate) splits: Vec<Split>,
    /// For each leaf, its class or its first share, or else its mean in each output. The classes of
    /// several outputs are numbered one after another.
    pub(crate) classes: Vec<u32>,
    pub(crate) shares: Vec<Share>,
    pub(crate) means: Vec<f64>,
    /// The features whose splits lowered the impurity, and by how much in all.
    pub(crate) importances: Vec<(u32, u64)>,
    /// A tree from a file of format 1 has none.
    pub(crate) statistics: Option<Leaves>,
    /// Each leaf's number among the nodes, once someone has asked.
    pub(crate) leaf_nodes: OnceLock<Vec<u32>>,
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
    /// The number of its root among all nodes, in preorder.
    pub fn node(self) -> u32 {
        self.first + self.leaf
    }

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
    /// A tree with no leaves yet. `importances` has one for each feature.
    pub(crate) fn with_splits(number: u64, mut splits: Vec<Split>, importances: Vec<u64>) -> Self {
        splits.shrink_to_fit();
        let importances = (0..).zip(importances).filter(|(_, total)| *total > 0).collect();
        Self { number, splits, importances, ..Self::default() }
    }

    /// Works out the leaves of a shape that grew with this key.
    pub(crate) fn new(number: u64, key: u64, shape: Shape, data: &Data, bag: &Bag) -> Self {
        let Shape { splits, rows, leaves: starts, importances } = shape;
        let mut tree = Self::with_splits(number, splits, importances);
        let mut leaves = Leaves::new(starts, rows.len());
        if data.classes.is_empty() {
            tree.means.reserve_exact(tree.leaves());
        } else {
            tree.classes.reserve_exact(tree.leaves());
        }
        let mut rest = &rows[..];
        for leaf in 0..tree.leaves() {
            let rows =
                rest.split_off(..leaves.rows[leaf] as usize).expect("the leaves share the rows");
            let weight = leaves.weigh(rows, bag) as f64;
            if !data.classes.is_empty() {
                tree.push_classes(rows, weight, data, bag);
            } else if let Some(variance) = tree.push_mean(rows, weight, data, bag) {
                leaves.keep_targets(leaf as u32, rows, variance, data, bag, key);
            }
        }
        Self { statistics: Some(leaves), ..tree }
    }

    /// Adds the leaf of these rows, and gives their variance unless they have one target.
    #[inline(always)]
    fn push_mean(&mut self, rows: &[u32], weight: f64, data: &Data, bag: &Bag) -> Option<f64> {
        // As differences from the first, equal targets give exactly their own value.
        let first = data.target(rows[0]);
        let mut sum = 0.0;
        let mut squares = 0.0;
        let mut differ = false;
        for &row in &rows[1..] {
            let difference = data.target(row) - first;
            let weighted = bag.weight_of(row) as f64 * difference;
            sum += weighted;
            squares += weighted * difference;
            differ |= difference != 0.0;
        }
        let excess = sum / weight;
        self.means.push(first + excess);
        differ.then(|| (squares / weight - excess * excess).max(0.0))
    }

    /// Adds the leaf of these rows, which are in the order of their classes.
    #[inline(always)]
    fn push_classes(&mut self, rows: &[u32], weight: f64, data: &Data, bag: &Bag) {
        let first_class = data.class_of(rows[0]);
        if first_class == data.class_of(rows[rows.len() - 1]) {
            return self.classes.push(first_class);
        }
        let runs = rows.chunk_by(|&a, &b| data.targets[a as usize] == data.targets[b as usize]);
        self.push_shares(runs.map(|run| {
            let own: u64 = run.iter().map(|&row| bag.weight_of(row)).sum();
            (data.class_of(run[0]), own as f64 / weight)
        }));
    }

    /// Adds a leaf with at least one class, and the share of each.
    pub(crate) fn push_shares(&mut self, shares: impl IntoIterator<Item = (u32, f64)>) {
        self.classes.push(MIXED | self.shares.len() as u32);
        let stored = |(label, share): (u32, f64)| Share { label, last: 0, share: share.to_bits() };
        self.shares.extend(shares.into_iter().map(stored));
        self.shares.last_mut().expect("a leaf has a class").last = 1;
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

    /// Visits each of a leaf's values with its place in a prediction.
    #[inline(always)]
    pub(crate) fn each_value(&self, leaf: u32, outputs: usize, mut visit: impl FnMut(usize, f64)) {
        if self.means.is_empty() {
            return self.each_share(leaf, |class, share| visit(class as usize, share));
        }
        for output in 0..outputs {
            visit(output, self.means[leaf as usize * outputs + output]);
        }
    }

    /// Adds a leaf to a row's totals: one for each class, or else for each output the first tree's
    /// value and the sum of the others' differences from it.
    #[inline(always)]
    pub(crate) fn add(&self, leaf: u32, is_first: bool, totals: &mut [f64]) {
        if self.means.is_empty() {
            return self.each_share(leaf, |class, share| totals[class as usize] += share);
        }
        let outputs = totals.as_chunks_mut::<2>().0;
        let means = &self.means[leaf as usize * outputs.len()..];
        for ([first, differences], &mean) in outputs.iter_mut().zip(means) {
            if is_first {
                *first = mean;
            }
            *differences += mean - *first;
        }
    }

    /// Each leaf's number among all nodes, in preorder.
    pub fn leaf_nodes(&self) -> &[u32] {
        self.leaf_nodes.get_or_init(|| {
            let mut nodes = Vec::with_capacity(self.leaves());
            self.visit(|subtree, _| {
                if subtree.size == 0 {
                    nodes.push(subtree.node());
                }
            });
            nodes
        })
    }

    /// What it remembers of its rows. Otherwise the error names the `purpose`.
    pub(crate) fn statistics_for(&self, purpose: &str) -> column::Result<&Leaves> {
        self.statistics.as_ref().ok_or_else(|| {
            column::Error::Usage(format!(
                "{purpose} need to know each leaf's rows, which a model of format 1 lacks; train it again"
            ))
        })
    }

    pub fn number(&self) -> u64 {
        self.number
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
