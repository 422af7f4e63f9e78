//! Grows a tree with any option, on one thread: several outputs, any `criterion`, a limit on leaves,
//! monotonic constraints and pruning.
//!
//! It makes the random choices of `cpu::grow`, but works in doubles and splits the best node first.

mod criterion;
mod finish;

use std::collections::BinaryHeap;
use std::ops::Range;

use crate::bag::Bag;
use crate::choices::{Cut, Shuffle, draw};
use crate::cpu::grow::range_of;
use crate::layout::{MISSING_KEY, Rules, Split};
use crate::{Data, Parameters, Tree};
pub use criterion::class_impurity;
use criterion::{NodeRows, Summary};

/// What all trees of a forest grow from.
#[derive(Clone, Copy)]
pub struct Recipe<'a> {
    pub data: &'a Data,
    /// With the task's defaults filled in.
    pub parameters: &'a Parameters,
    pub rules: &'a Rules,
}

struct Node {
    rows: Range<usize>,
    /// What its random choices are keyed on.
    slot: u32,
    depth: u32,
    summary: Summary,
    /// The least and the greatest level that the monotonic constraints leave it.
    bounds: [f64; 2],
    /// Its best split, whether or not it has been made.
    best: Option<Candidate>,
    /// Its left child, which the right one follows.
    children: Option<usize>,
}

#[derive(Clone, Copy)]
struct Candidate {
    split: Split,
    /// The fall in the tree's impurity.
    fall: f64,
    /// The level halfway between its two sides.
    middle: f64,
}

struct Grower<'a> {
    recipe: Recipe<'a>,
    bag: &'a Bag,
    key: u64,
    shuffle: Shuffle,
    rows: Vec<u32>,
    /// A parent comes before its children.
    nodes: Vec<Node>,
    /// The nodes that could be split, by the bits of their falls, which are not negative.
    waiting: BinaryHeap<(u64, usize)>,
}

/// Grows one tree, unless `is_wanted` turns false on the way.
pub fn grow(
    recipe: Recipe<'_>,
    bag: &Bag,
    number: u64,
    key: u64,
    is_wanted: &dyn Fn() -> bool,
) -> Option<Tree> {
    let mut grower = Grower {
        recipe,
        bag,
        key,
        shuffle: Shuffle::new(recipe.rules.features),
        rows: bag.rows.clone(),
        nodes: Vec::new(),
        waiting: BinaryHeap::new(),
    };
    grower.add_node(0..bag.rows.len(), 0, 0, [f64::NEG_INFINITY, f64::INFINITY]);
    for _ in 1..recipe.parameters.max_leaves.unwrap_or(usize::MAX) {
        let Some((_, node)) = grower.waiting.pop() else { break };
        if !is_wanted() {
            return None;
        }
        grower.split(node);
    }
    if recipe.parameters.ccp_alpha > 0.0 {
        grower.prune(recipe.parameters.ccp_alpha);
    }
    Some(grower.into_tree(number))
}

impl Grower<'_> {
    /// A node's part of the tree's impurity.
    fn cost(&self, summary: &Summary) -> f64 {
        summary.weight / self.bag.weight as f64 * summary.impurity
    }

    fn add_node(&mut self, rows: Range<usize>, slot: u32, depth: u32, bounds: [f64; 2]) {
        let Recipe { data, parameters, rules } = self.recipe;
        let criterion = parameters.criterion.expect("it was resolved");
        let own = NodeRows::new(data, self.bag, &self.rows[rows.clone()], criterion);
        let summary = own.summarise(|_| true);
        let may_split =
            rows.len() >= rules.least_split as usize && depth < rules.most_depth && !own.is_pure();
        let mut node = Node { rows, slot, depth, summary, bounds, best: None, children: None };
        if may_split {
            node.best = self.choose(&node, &own);
        }
        if let Some(best) = node.best
            && best.fall + f64::EPSILON >= parameters.min_decrease
        {
            self.waiting.push((best.fall.to_bits(), self.nodes.len()));
        }
        self.nodes.push(node);
    }

    /// The best of one random cut for each of some features that are not constant.
    fn choose(&mut self, node: &Node, own: &NodeRows) -> Option<Candidate> {
        let Recipe { data, rules, .. } = self.recipe;
        let key = draw(self.key, node.slot.into());
        let mut best: Option<Candidate> = None;
        let mut tried = 0;
        let mut keys = Vec::new();
        self.shuffle.restart();
        for place in 0..rules.features {
            let feature = self.shuffle.next(key);
            let column = data.column(feature as usize);
            keys.clear();
            keys.extend(self.rows[node.rows.clone()].iter().map(|&row| column[row as usize]));
            let (least, top, greatest) = range_of(&keys);
            if least == top {
                continue;
            }
            let has_missing = top == MISSING_KEY;
            let cut = Cut::between(draw(key, place.into()), least, greatest, has_missing);
            let left = own.summarise(|at| cut.goes_left(keys[at]));
            let right = own.summarise(|at| !cut.goes_left(keys[at]));
            let fall = self.cost(&node.summary) - self.cost(&left) - self.cost(&right);
            let fall = if fall > 0.0 { fall } else { 0.0 };
            if self.allows(node, feature, &left, &right) && best.is_none_or(|best| fall > best.fall)
            {
                let split = cut.split(feature, has_missing, left.rows > right.rows);
                best = Some(Candidate { split, fall, middle: left.level.midpoint(right.level) });
            }
            tried += 1;
            if tried == rules.candidates {
                break;
            }
        }
        best
    }

    fn direction(&self, feature: usize) -> f64 {
        self.recipe.parameters.monotonic.get(feature).map_or(0.0, |&sign| sign.into())
    }

    fn allows(&self, node: &Node, feature: u32, left: &Summary, right: &Summary) -> bool {
        let Recipe { parameters, rules, .. } = self.recipe;
        let is_enough = |side: &Summary| {
            side.rows >= rules.least_leaf as usize
                && side.weight >= parameters.min_leaf_weight * self.bag.weight as f64
                && side.can_be_leaf
        };
        let direction = self.direction(feature as usize);
        let allowed = node.bounds[0]..=node.bounds[1];
        let is_monotonic = direction * (right.level - left.level) >= 0.0
            && allowed.contains(&left.level)
            && allowed.contains(&right.level);
        is_enough(left) && is_enough(right) && (direction == 0.0 || is_monotonic)
    }

    fn split(&mut self, parent: usize) {
        self.nodes[parent].children = Some(self.nodes.len());
        let Node { ref rows, slot, depth, bounds, best, .. } = self.nodes[parent];
        let Range { start, end } = *rows;
        let Candidate { split, middle, .. } = best.expect("only such nodes wait");

        let column = self.recipe.data.column(split.column());
        let rows = &mut self.rows[start..end];
        let (left, right): (Vec<u32>, Vec<u32>) =
            rows.iter().partition(|&&row| split.sends_left(column[row as usize]));
        rows[..left.len()].copy_from_slice(&left);
        rows[left.len()..].copy_from_slice(&right);

        // All below one side of a constrained split must stay under all below the other.
        let lower = [bounds[0], middle];
        let upper = [middle, bounds[1]];
        let (left_bounds, right_bounds) = match self.direction(split.column()) {
            0.0 => (bounds, bounds),
            1.0 => (lower, upper),
            _ => (upper, lower),
        };
        let border = start + left.len();
        self.add_node(start..border, slot + 1, depth + 1, left_bounds);
        self.add_node(border..end, slot + left.len() as u32, depth + 1, right_bounds);
    }

    /// Minimal cost-complexity pruning (Breiman and others, 1984): it keeps the smallest subtree whose
    /// impurity, plus `alpha` for each leaf, is least.
    fn prune(&mut self, alpha: f64) {
        let mut least_costs = vec![0.0; self.nodes.len()];
        for at in (0..self.nodes.len()).rev() {
            let as_leaf = self.cost(&self.nodes[at].summary) + alpha;
            let as_split = match self.nodes[at].children {
                Some(left) => least_costs[left] + least_costs[left + 1],
                None => f64::INFINITY,
            };
            if as_leaf <= as_split {
                self.nodes[at].children = None;
            }
            least_costs[at] = as_leaf.min(as_split);
        }
    }
}
