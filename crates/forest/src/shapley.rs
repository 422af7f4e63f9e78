//! Exact Shapley values, as TreeSHAP defines them (Lundberg and others, 2020): where a feature is left
//! out, a row goes both ways at its splits, in the shares of the training weight.
//!
//! On the path to a leaf, let `z` be the product of the shares at a feature's splits, and `o` 1 if the
//! row follows all of those, or else 0. Let each feature be present with the chance `t`. The leaf is
//! then reached with the product of `f(t) = z (1 - t) + o t` over the features, and a Shapley value is
//! the integral over `t` of that product's slope in one feature's chance:
//!
//! ```text
//! value of the leaf × ∫ (o - z) / f(t) × Π f(t) dt
//! ```
//!
//! That is a polynomial, so a few points of `quadrature` give it exactly. One walk carries the product
//! at each point down the tree, and brings the sum over the leaves back up. The work for a row is
//! nodes × depth / 2, where following each path takes nodes × depth². `kernels/explain.cu` does the
//! same arithmetic in the same order.

use column::Result;
use rayon::prelude::*;

use crate::choices::key_of;
use crate::leaves::Leaves;
use crate::quadrature::{Point, points};
use crate::tree::Subtree;
use crate::{Forest, Matrix, Tree, Workers};

/// How many rows walk a tree together. Each has a bit of a mask, and a lane of each vector.
pub(crate) const LANES: usize = u32::BITS as usize;
pub(crate) type Lanes = [f64; LANES];

/// A forest that is ready to explain any number of rows.
pub struct Explainer<'a> {
    pub(crate) forest: &'a Forest,
    pub(crate) trees: Vec<WeighedTree<'a>>,
}

pub(crate) struct WeighedTree<'a> {
    pub tree: &'a Tree,
    /// The weight of the leaves before each, and then that of all.
    pub weights_before: Vec<u64>,
    pub depth: usize,
    pub points: Vec<Point>,
}

/// What the path so far says of one feature.
#[derive(Clone, Copy)]
struct Condition {
    /// `z`.
    share: f64,
    /// `o`, as a bit for each row.
    followers: u32,
}

/// The way from a split to one of its children.
#[derive(Clone, Copy)]
struct Edge {
    child: Subtree,
    /// That of the child.
    depth: usize,
    feature: usize,
    /// The child's share of the split's weight.
    share: f64,
    before: Condition,
    after: Condition,
}

enum Step {
    Down(Edge),
    Up(Edge),
}

/// One tree's walk with one block of rows.
struct Walk<'a> {
    weighed: &'a WeighedTree<'a>,
    outputs: usize,
    /// How many numbers a prediction has.
    values: usize,
    /// For each feature, the key of each row.
    keys: &'a [[u32; LANES]],
    conditions: Vec<Condition>,
    /// For each depth and point, the product of `f`.
    products: Vec<Lanes>,
    /// For each depth, value and point, the sum over the leaves below of their values times products.
    sums: Vec<Lanes>,
    steps: Vec<Step>,
    /// For each feature and value.
    shapley: Vec<Lanes>,
}

impl<'a> WeighedTree<'a> {
    fn new(tree: &'a Tree, leaves: &Leaves) -> Self {
        let mut weights_before = vec![0];
        for leaf in 0..tree.leaves() {
            weights_before.push(weights_before[leaf] + leaves.weight(leaf as u32));
        }
        // For each split on the way: its feature, and how many different ones there are so far.
        let mut path: Vec<(usize, usize)> = Vec::new();
        let mut most_features: usize = 1;
        tree.visit(|subtree, depth| {
            if subtree.size > 0 {
                path.truncate(depth);
                let feature = tree.splits[subtree.first as usize].column();
                let is_new = path.iter().all(|&(earlier, _)| earlier != feature);
                let count = path.last().map_or(0, |&(_, count)| count) + usize::from(is_new);
                path.push((feature, count));
                most_features = most_features.max(count);
            }
        });
        Self {
            tree,
            weights_before,
            depth: tree.depth(),
            points: points(most_features.div_ceil(2)),
        }
    }

    fn weight(&self, subtree: Subtree) -> f64 {
        let first = subtree.leaf as usize;
        (self.weights_before[first + subtree.size as usize + 1] - self.weights_before[first]) as f64
    }
}

impl<'a> Explainer<'a> {
    pub fn new(forest: &'a Forest) -> Result<Self> {
        let trees = forest.with_statistics("Shapley values")?.into_par_iter();
        Ok(Self {
            forest,
            trees: trees.map(|(tree, leaves)| WeighedTree::new(tree, leaves)).collect(),
        })
    }

    /// The prediction that knows no feature, to which a row's Shapley values add.
    pub fn base(&self) -> Vec<f64> {
        let mut base = vec![0.0; self.forest.values()];
        for WeighedTree { tree, weights_before, .. } in &self.trees {
            let whole = weights_before[tree.leaves()] as f64;
            let mut own = vec![0.0; base.len()];
            for (leaf, ends) in (0..).zip(weights_before.windows(2)) {
                let weight = (ends[1] - ends[0]) as f64;
                tree.each_value(leaf, self.forest.outputs.len(), |at, value| {
                    own[at] += weight * value
                });
            }
            for (total, own) in base.iter_mut().zip(own) {
                *total += own / whole;
            }
        }
        base.into_iter().map(|total| total / self.trees.len() as f64).collect()
    }

    /// For each row and feature, its part in each number of the prediction. The threads find them.
    pub fn explain(&self, matrix: Matrix<'_>, workers: Workers<'_>) -> Result<Vec<f64>> {
        assert_eq!(matrix.features, self.forest.features);
        let each = self.row_width();
        let mut found = vec![0.0; matrix.rows() * each];
        let blocks = matrix.values.par_chunks(LANES * matrix.features);
        blocks.zip(found.par_chunks_mut(LANES * each)).try_for_each(|(values, found)| {
            self.explain_block(Matrix { values, ..matrix }, workers, found)
        })?;
        Ok(found)
    }

    fn explain_block(
        &self,
        block: Matrix<'_>,
        workers: Workers<'_>,
        found: &mut [f64],
    ) -> Result<()> {
        let mut keys = vec![[0; LANES]; block.features];
        for lane in 0..block.rows() {
            for (keys, &value) in keys.iter_mut().zip(block.row(lane)) {
                keys[lane] = key_of(value);
            }
        }
        let mut totals = vec![[0.0; LANES]; self.row_width()];
        // Threads that have no block take some of the trees, which are added in order.
        for wave in self.trees.chunks(rayon::current_num_threads()) {
            workers.go_on()?;
            let walks = wave.par_iter().map(|tree| {
                let walk = Walk::new(tree, self.forest, &keys);
                workers.vectors.run(
                    #[inline(always)]
                    || walk.run(),
                )
            });
            for shapley in Vec::from_par_iter(walks) {
                for (total, own) in totals.as_flattened_mut().iter_mut().zip(shapley.as_flattened())
                {
                    *total += own;
                }
            }
        }
        self.write_means(&totals, found);
        Ok(())
    }

    /// How many numbers a row's explanation has.
    pub(crate) fn row_width(&self) -> usize {
        self.forest.features * self.forest.values()
    }

    /// Gives the rows of a block their means, from the totals of all trees.
    pub(crate) fn write_means(&self, totals: &[Lanes], found: &mut [f64]) {
        for (lane, row) in found.chunks_mut(totals.len()).enumerate() {
            for (value, total) in row.iter_mut().zip(totals) {
                *value = total[lane] / self.trees.len() as f64;
            }
        }
    }
}

/// A mask with all 64 bits for each of these.
#[inline(always)]
fn widen(bits: u32) -> [u64; LANES] {
    std::array::from_fn(|lane| (u64::from(bits) >> lane & 1).wrapping_neg())
}

#[inline(always)]
fn choose(mask: u64, if_set: f64, if_clear: f64) -> f64 {
    f64::from_bits(if_set.to_bits() & mask | if_clear.to_bits() & !mask)
}

/// `f(t)` for a row that follows.
#[inline(always)]
fn reach(share: f64, t: f64) -> f64 {
    share * (1.0 - t) + t
}

impl<'a> Walk<'a> {
    fn new(weighed: &'a WeighedTree<'a>, forest: &Forest, keys: &'a [[u32; LANES]]) -> Self {
        let values = forest.values();
        let levels = (weighed.depth + 1) * weighed.points.len();
        Self {
            weighed,
            outputs: forest.outputs.len(),
            values,
            keys,
            conditions: vec![Condition { share: 1.0, followers: u32::MAX }; keys.len()],
            products: vec![[1.0; LANES]; levels],
            sums: vec![[0.0; LANES]; levels * values],
            steps: Vec::new(),
            shapley: vec![[0.0; LANES]; keys.len() * values],
        }
    }

    #[inline(always)]
    fn run(mut self) -> Vec<Lanes> {
        let root = self.weighed.tree.whole();
        if root.size > 0 {
            self.branch(root, 0);
        }
        while let Some(step) = self.steps.pop() {
            match step {
                Step::Down(edge) => self.go_down(edge),
                Step::Up(edge) => self.go_up(edge),
            }
        }
        self.shapley
    }

    /// Plans the ways to both children of a split.
    #[inline(always)]
    fn branch(&mut self, parent: Subtree, depth: usize) {
        let split = &self.weighed.tree.splits[parent.first as usize];
        let feature = split.column();
        let mut lefts = 0;
        for (lane, &key) in self.keys[feature].iter().enumerate() {
            lefts |= u32::from(split.sends_left(key)) << lane;
        }
        let before = self.conditions[feature];
        for (is_left, takers) in [(false, !lefts), (true, lefts)] {
            let child = parent.part(split, is_left);
            let share = self.weighed.weight(child) / self.weighed.weight(parent);
            let after =
                Condition { share: before.share * share, followers: before.followers & takers };
            self.steps.push(Step::Down(Edge {
                child,
                depth: depth + 1,
                feature,
                share,
                before,
                after,
            }));
        }
    }

    /// Puts the feature's new `f` in the products, in place of its old one.
    #[inline(always)]
    fn go_down(&mut self, edge: Edge) {
        let Edge { child, depth, before, after, .. } = edge;
        let points = &self.weighed.points;
        let followed = widen(before.followers);
        let follows = widen(after.followers);
        let (above, own) = self.products[(depth - 1) * points.len()..].split_at_mut(points.len());
        for ((point, above), own) in points.iter().zip(&*above).zip(&mut *own) {
            let old = reach(before.share, point.place);
            let if_it_follows = reach(after.share, point.place) / old;
            let if_it_turns_away = after.share * (1.0 - point.place) / old;
            for lane in 0..LANES {
                let if_it_followed = choose(follows[lane], if_it_follows, if_it_turns_away);
                own[lane] = above[lane] * choose(followed[lane], if_it_followed, edge.share);
            }
        }

        let level = self.values * points.len();
        let sums = &mut self.sums[depth * level..][..level];
        sums.fill([0.0; LANES]);
        self.steps.push(Step::Up(edge));
        if child.size > 0 {
            self.conditions[edge.feature] = after;
            return self.branch(child, depth);
        }
        let tree = self.weighed.tree;
        tree.each_value(
            child.leaf,
            self.outputs,
            #[inline(always)]
            |at, value| {
                // A constant has no Shapley values, and a large one would cost digits.
                let value = value - tree.means.get(at).unwrap_or(&0.0);
                for (sum, product) in sums[at * points.len()..].iter_mut().zip(&own[..points.len()])
                {
                    for lane in 0..LANES {
                        sum[lane] += value * product[lane];
                    }
                }
            },
        );
    }

    /// Credits the feature with the change in its `(o - z) / f`, for all leaves below the edge.
    #[inline(always)]
    fn go_up(&mut self, Edge { depth, feature, before, after, .. }: Edge) {
        self.conditions[feature] = before;
        let points = &self.weighed.points;
        let followed = widen(before.followers);
        let follows = widen(after.followers);
        let level = self.values * points.len();
        let (above, own) = self.sums[(depth - 1) * level..].split_at_mut(level);
        let shapley = &mut self.shapley[feature * self.values..][..self.values];
        for (number, &Point { place, weight }) in points.iter().enumerate() {
            let old = (1.0 - before.share) / reach(before.share, place);
            let if_it_follows = weight * ((1.0 - after.share) / reach(after.share, place) - old);
            let if_it_turns_away = weight * (-1.0 / (1.0 - place) - old);
            let gains: Lanes = std::array::from_fn(|lane| {
                choose(followed[lane], choose(follows[lane], if_it_follows, if_it_turns_away), 0.0)
            });
            for (value, shapley) in shapley.iter_mut().enumerate() {
                let sum = own[value * points.len() + number];
                let above = &mut above[value * points.len() + number];
                for lane in 0..LANES {
                    shapley[lane] += gains[lane] * sum[lane];
                    above[lane] += sum[lane];
                }
            }
        }
    }
}
