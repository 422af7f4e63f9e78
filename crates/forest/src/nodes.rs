//! A tree as scikit-learn holds it: all nodes in preorder, each with its rows, value and impurity.

use column::Result;

use crate::choices::value_of;
use crate::general::class_impurity;
use crate::layout::MISSING_LEFT;
use crate::{Criterion, Model};

/// What a leaf has in place of a child, and of a feature or a threshold.
const NO_CHILD: i64 = -1;
const UNDEFINED: i64 = -2;

/// Each list has an entry for each node.
pub struct Nodes {
    pub left: Vec<i64>,
    pub right: Vec<i64>,
    pub features: Vec<i64>,
    pub thresholds: Vec<f64>,
    pub missing_left: Vec<bool>,
    pub rows: Vec<i64>,
    pub weights: Vec<f64>,
    pub impurities: Vec<f64>,
    /// A whole prediction for each. That of a split is the weighted mean of its leaves.
    pub values: Vec<f64>,
}

impl Nodes {
    fn leaves(count: usize, values: usize) -> Self {
        Self {
            left: vec![NO_CHILD; count],
            right: vec![NO_CHILD; count],
            features: vec![UNDEFINED; count],
            thresholds: vec![UNDEFINED as f64; count],
            missing_left: vec![false; count],
            rows: vec![0; count],
            weights: vec![0.0; count],
            impurities: vec![0.0; count],
            values: vec![0.0; count * values],
        }
    }

    /// Gives a split what follows from its children. Its impurity is the variance of its first value.
    fn add_children(&mut self, node: usize, values: usize) {
        let left = self.left[node] as usize;
        let right = self.right[node] as usize;
        self.rows[node] = self.rows[left] + self.rows[right];
        self.weights[node] = self.weights[left] + self.weights[right];
        let left_share = self.weights[left] / self.weights[node];
        let right_share = self.weights[right] / self.weights[node];
        for at in 0..values {
            self.values[node * values + at] = left_share * self.values[left * values + at]
                + right_share * self.values[right * values + at];
        }
        let gap = self.values[left * values] - self.values[right * values];
        let within = left_share * self.impurities[left] + right_share * self.impurities[right];
        self.impurities[node] = within + left_share * right_share * gap * gap;
    }
}

impl Model {
    /// The nodes of the tree at this place.
    pub fn nodes(&self, place: usize) -> Result<Nodes> {
        let forest = &self.forest;
        let tree = &forest.trees[place];
        let leaves = tree.statistics_for("scikit-learn's trees")?;
        let values = forest.values();
        let count = 2 * tree.leaves() - 1;
        let mut nodes = Nodes::leaves(count, values);
        tree.visit(|subtree, _| {
            let node = subtree.node() as usize;
            if subtree.size == 0 {
                let leaf = subtree.leaf;
                nodes.rows[node] = leaves.rows[leaf as usize].into();
                nodes.weights[node] = leaves.weight(leaf) as f64;
                nodes.impurities[node] =
                    leaves.spread_of(leaf).map_or(0.0, |(variance, _)| variance);
                let own = &mut nodes.values[node * values..];
                return tree.each_value(leaf, forest.outputs.len(), |at, value| own[at] = value);
            }
            let split = &tree.splits[subtree.first as usize];
            nodes.left[node] = subtree.part(split, true).node().into();
            nodes.right[node] = subtree.part(split, false).node().into();
            nodes.features[node] = split.column() as i64;
            nodes.thresholds[node] = self.features[split.column()].threshold(value_of(split.cut));
            nodes.missing_left[node] = split.feature & MISSING_LEFT != 0;
        });
        for node in (0..count).rev() {
            if nodes.left[node] != NO_CHILD {
                nodes.add_children(node, values);
            }
        }

        if !leaves.impurities.is_empty() {
            nodes.impurities.clone_from(&leaves.impurities);
        } else if !forest.is_regression() {
            let criterion = forest.parameters.criterion.unwrap_or(Criterion::Gini);
            for (impurity, shares) in nodes.impurities.iter_mut().zip(nodes.values.chunks(values)) {
                let present = shares.iter().filter(|&&share| share > 0.0);
                *impurity = present.fold(0.0, |sum, &share| sum + class_impurity(criterion, share));
            }
        }
        Ok(nodes)
    }
}
