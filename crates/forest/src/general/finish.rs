//! From the general grower's nodes to a tree.

use super::{Grower, Node};
use crate::Tree;
use crate::layout::IMPORTANCE_UNIT;
use crate::leaves::Leaves;

impl Grower<'_> {
    /// The nodes that are still in the tree, in preorder.
    fn preorder(&self) -> Vec<&Node> {
        let mut order = Vec::new();
        let mut waiting = vec![0];
        while let Some(at) = waiting.pop() {
            order.push(&self.nodes[at]);
            if let Some(left) = self.nodes[at].children {
                waiting.extend([left + 1, left]);
            }
        }
        order
    }

    pub(super) fn into_tree(self, number: u64) -> Tree {
        let data = self.recipe.data;
        let mut split_counts = vec![0; self.nodes.len()];
        for (at, node) in self.nodes.iter().enumerate().rev() {
            if let Some(left) = node.children {
                split_counts[at] = 1 + split_counts[left] + split_counts[left + 1];
            }
        }

        let order = self.preorder();
        let whole = self.nodes[0].summary.impurity;
        let mut splits = Vec::new();
        let mut importances = vec![0; data.features];
        for node in &order {
            let (Some(left), Some(best)) = (node.children, node.best) else { continue };
            let mut split = best.split;
            split.left = split_counts[left];
            splits.push(split);
            let total: &mut u64 = &mut importances[split.column()];
            *total = total.saturating_add((best.fall / whole * IMPORTANCE_UNIT as f64) as u64);
        }

        let mut tree = Tree::with_splits(number, splits, importances);
        let impurities = order.iter().map(|node| node.summary.impurity).collect();
        let mut leaves = Leaves { impurities, ..Leaves::default() };
        for (leaf, node) in (0..).zip(order.iter().filter(|node| node.children.is_none())) {
            let rows = &self.rows[node.rows.clone()];
            leaves.rows.push(rows.len() as u32);
            leaves.weigh(rows, self.bag);
            let values = constrained_values(node, data.classes.is_empty());
            if !data.classes.is_empty() {
                tree.push_shares(values);
                continue;
            }
            tree.means.extend(values.iter().map(|&(_, value)| value));
            if data.outputs() == 1 && rows.iter().any(|&row| data.target(row) != values[0].1) {
                // The variance serves only to find impurities, which this tree has.
                leaves.keep_targets(leaf, rows, 0.0, data, self.bag, self.key);
            }
        }
        Tree { statistics: Some(leaves), ..tree }
    }
}

/// A leaf's values, moved into its bounds.
fn constrained_values(leaf: &Node, is_regression: bool) -> Vec<(u32, f64)> {
    let level = leaf.summary.level.clamp(leaf.bounds[0], leaf.bounds[1]);
    if level == leaf.summary.level {
        leaf.summary.values.clone()
    } else if is_regression {
        vec![(0, level)]
    } else {
        vec![(0, 1.0 - level), (1, level)]
    }
}
