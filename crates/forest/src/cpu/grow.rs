//! Grows one tree, depth first. The twin of `kernels/node.cuh`.
//!
//! A candidate's keys are gathered once, and all else is a plain loop over that copy. When a node's
//! rows would fit the cache they are copied there, and its whole subtree grows from the copy.

use std::ops::Range;

use column::{Vectors, prefetch};
use rayon::prelude::*;

use crate::Data;
use crate::bag::Bag;
use crate::choices::{Cut, Shuffle, draw, purity, scale_of, term};
use crate::layout::{IMPORTANCE_UNIT, MISSING_KEY, Rules, SQUARED_ERROR};
use crate::tree::Shape;

/// Before a node of so many rows, a tree makes sure that it is still wanted.
const LONG_NODE_ROWS: usize = 1 << 10;
/// How many keys a copy may have.
const COPIED_KEYS: usize = 1 << 19;
/// A copy takes every feature, so it does not pay if a node tries fewer than one in so many.
const COPIED_FEATURES: u32 = 64;

/// How many rows are copied at a time.
const TILE_ROWS: usize = 16;

/// Rows of the data or of a copy, as the data has them.
struct View<'a> {
    keys: &'a [u32],
    /// The same keys row by row, if copies are to be made.
    by_row: &'a [u32],
    targets: &'a [u64],
    weights: &'a [u32],
}

struct Node {
    rows: Range<usize>,
    slot: u32,
    depth: u32,
    /// The split whose right child it is, if it is one.
    after: Option<usize>,
}

#[derive(Clone, Copy, Default)]
struct Candidate {
    feature: u32,
    cut: Cut,
    has_missing: bool,
    lefts: usize,
    score: f64,
}

struct Grower<'a> {
    is_wanted: &'a dyn Fn() -> bool,
    rules: &'a Rules,
    vectors: Vectors,
    key: u64,
    tree_weight: f64,
    shape: Shape,
    shuffle: Shuffle,
    /// Of the node's rows: the keys of a candidate and of the best one.
    keys: [Vec<u32>; 2],
    /// Their weights, if they have any, and their weights times their targets in a regression.
    weights: Vec<u64>,
    amounts: Vec<u64>,
    /// Where each class's rows end, and their amount in all. A regression has one run.
    runs: Vec<(usize, u64)>,
    weight: u64,
    scale: f64,
}

/// The keys row by row, if copies of nodes pay. A row then takes a few cache lines, and not one for
/// each feature.
pub fn by_row(data: &Data, rules: &Rules) -> Vec<u32> {
    if rules.features > rules.candidates * COPIED_FEATURES || data.keys.len() <= COPIED_KEYS {
        return Vec::new();
    }
    const PIECE_ROWS: usize = 256;
    let mut keys = vec![0; data.keys.len()];
    let pieces = keys.par_chunks_mut(PIECE_ROWS * data.features).enumerate();
    pieces.for_each(|(piece, keys)| data.copy_rows(piece * PIECE_ROWS, data.features, keys));
    keys
}

/// Grows one tree, unless `is_wanted` turns false on the way.
pub fn grow(
    data: &Data,
    by_row: &[u32],
    bag: &Bag,
    rules: &Rules,
    key: u64,
    vectors: Vectors,
    is_wanted: &dyn Fn() -> bool,
) -> Option<Shape> {
    let mut rows = bag.rows.clone();
    let (splits, leaves, weights, amounts, runs) = Default::default();
    let shape = Shape { splits, rows: Vec::new(), leaves, importances: vec![0; data.features] };
    let keys = [0; 2].map(|_| vec![0; rows.len()]);
    let tree_weight = bag.weight as f64;
    let mut grower = Grower {
        is_wanted,
        rules,
        vectors,
        key,
        tree_weight,
        shape,
        shuffle: Shuffle::new(rules.features),
        keys,
        weights,
        amounts,
        runs,
        weight: 0,
        scale: 1.0,
    };
    let view = View { keys: &data.keys, by_row, targets: &data.targets, weights: &bag.weights };
    let root = Node { rows: 0..rows.len(), slot: 0, depth: 0, after: None };
    grower.grow(
        &view,
        &mut rows,
        0,
        root,
        if by_row.is_empty() { 0 } else { COPIED_KEYS / data.features },
    );
    is_wanted().then_some(Shape { rows, ..grower.shape })
}

/// The least key, the greatest, and the greatest that is not missing.
#[inline(always)]
pub fn range_of(keys: &[u32]) -> (u32, u32, u32) {
    let (least, top) =
        keys.iter().fold((u32::MAX, 0), |(least, top), &key| (least.min(key), top.max(key)));
    let present = || keys.iter().fold(0, |high, key| key.wrapping_add(1).max(high)).wrapping_sub(1);
    (least, top, if top == MISSING_KEY { present() } else { top })
}

#[inline(always)]
fn count_left(keys: &[u32], cut: Cut) -> usize {
    keys.iter().fold(0u32, |lefts, &key| lefts + u32::from(cut.goes_left(key))) as usize
}

#[inline(always)]
fn sum_left(keys: &[u32], amounts: &[u64], cut: Cut) -> u64 {
    let amounts = keys.iter().zip(amounts);
    amounts.fold(0, |sum, (&key, &amount)| {
        sum + (amount & u64::from(cut.goes_left(key)).wrapping_neg())
    })
}

impl Grower<'_> {
    /// Grows all below `root`. `rows` start at `offset` in the tree's. A node of at most `copied`
    /// rows grows from a copy.
    fn grow(
        &mut self,
        view: &View<'_>,
        rows: &mut [u32],
        offset: usize,
        root: Node,
        copied: usize,
    ) {
        let mut waiting = vec![root];
        let mut copy = Vec::new();
        self.vectors.run(
            #[inline(always)]
            || {
                while let Some(Node { rows: range, slot, depth, after }) = waiting.pop() {
                    if range.len() >= LONG_NODE_ROWS && !(self.is_wanted)() {
                        return;
                    }
                    let own = &mut rows[range.clone()];
                    let next = self.shape.splits.len();
                    if let Some(parent) = after {
                        self.shape.splits[parent].left = (next - parent - 1) as u32;
                    }
                    if !self.prepare(view, own, depth) {
                        self.shape.leaves.push((offset + range.start) as u32);
                    } else if (16..=copied).contains(&own.len()) && own.len() < view.targets.len() {
                        let node = Node { rows: 0..own.len(), slot, depth, after: None };
                        self.grow_copy(view, own, offset + range.start, node, &mut copy);
                    } else if let Some(lefts) = self.split(view, own, slot) {
                        let middle = range.start + lefts;
                        let depth = depth + 1;
                        waiting.push(Node {
                            rows: middle..range.end,
                            slot: slot + lefts as u32,
                            depth,
                            after: Some(next),
                        });
                        waiting.push(Node {
                            rows: range.start..middle,
                            slot: slot + 1,
                            depth,
                            after: None,
                        });
                    } else {
                        self.shape.leaves.push((offset + range.start) as u32);
                    }
                }
            },
        );
    }

    fn grow_copy(
        &mut self,
        view: &View<'_>,
        rows: &mut [u32],
        offset: usize,
        node: Node,
        keys: &mut Vec<u32>,
    ) {
        let features = self.rules.features as usize;
        let by_row = view.by_row;
        let of = |row: u32| &by_row[row as usize * features..][..features];
        keys.resize(rows.len() * features, 0);
        for (tile, own) in rows.chunks(TILE_ROWS).enumerate() {
            for &row in rows.iter().skip((tile + 2) * TILE_ROWS).take(TILE_ROWS) {
                of(row).iter().step_by(16).chain(of(row).last()).for_each(prefetch);
            }
            for (feature, column) in keys.chunks_mut(rows.len()).enumerate() {
                let places = column[tile * TILE_ROWS..].iter_mut().zip(own);
                places.for_each(|(key, &row)| *key = by_row[row as usize * features + feature]);
            }
        }
        let mut targets = Vec::with_capacity(rows.len());
        match self.rules.criterion {
            SQUARED_ERROR => targets.extend(rows.iter().map(|&row| view.targets[row as usize])),
            _ => self.runs.iter().for_each(|&(end, _)| targets.resize(end, end as u64)),
        }
        let weights = Vec::from_iter(self.weights.iter().map(|&weight| weight as u32));
        let mut order = Vec::from_iter(0..rows.len() as u32);
        self.grow(
            &View { keys, by_row: &[], targets: &targets, weights: &weights },
            &mut order,
            offset,
            node,
            0,
        );
        order.iter_mut().for_each(|row| *row = rows[*row as usize]);
        rows.copy_from_slice(&order);
    }

    fn least_weight(&self) -> f64 {
        f64::from_bits(self.rules.least_weight_share) * self.tree_weight
    }

    /// Finds the node's weights, amounts and runs, and tells whether it may be split.
    #[inline(always)]
    fn prepare(&mut self, view: &View<'_>, rows: &[u32], depth: u32) -> bool {
        let rules = self.rules;
        let target = |row: u32| view.targets[row as usize];
        let is_one_class = || {
            rules.criterion != SQUARED_ERROR && u64::from(rows[rows.len() - 1]) < target(rows[0])
        };
        if rows.len() < rules.least_split as usize || depth >= rules.most_depth || is_one_class() {
            return false;
        }
        self.weights.clear();
        self.runs.clear();
        self.weight = rows.len() as u64;
        if !view.weights.is_empty() {
            self.weights.extend(rows.iter().map(|&row| u64::from(view.weights[row as usize])));
            self.weight = self.weights.iter().sum();
        }
        if rules.criterion == SQUARED_ERROR {
            self.amounts.clear();
            self.amounts.extend(rows.iter().map(|&row| target(row)));
            let targets = self.amounts.iter().map(|&bits| f64::from_bits(bits));
            let pick = |(low, high), own| {
                (if own < low { own } else { low }, if own > high { own } else { high })
            };
            let (low, high) = targets.fold((f64::MAX, f64::MIN), pick);
            if low == high {
                return false;
            }
            self.scale = scale_of(self.weight, high - low);
            let scale = self.scale;
            self.amounts.iter_mut().for_each(|amount| {
                *amount = ((f64::from_bits(*amount) - low) * scale) as i64 as u64
            });
            self.amounts
                .iter_mut()
                .zip(&self.weights)
                .for_each(|(amount, weight)| *amount *= weight);
            self.runs.push((rows.len(), self.amounts.iter().sum()));
        }
        let mut start = self.runs.last().map_or(0, |run| run.0);
        while start < rows.len() {
            let next = target(rows[start]) as u32;
            let end = start + rows[start..].partition_point(|&row| row < next);
            let weight = self
                .weights
                .get(start..end)
                .map_or((end - start) as u64, |weights| weights.iter().sum());
            self.runs.push((end, weight));
            start = end;
        }
        self.weight as f64 >= 2.0 * self.least_weight()
    }

    /// How many rows a cut of these keys sends left, and its score if it leaves enough on both sides.
    #[inline(always)]
    fn score(&self, keys: &[u32], cut: Cut) -> Option<(usize, f64)> {
        let criterion = self.rules.criterion;
        let amounts = if criterion == SQUARED_ERROR { &self.amounts } else { &self.weights };
        let mut start = 0;
        let mut total = 0;
        let mut left_terms = 0.0;
        let mut right_terms = 0.0;
        for &(end, both) in &self.runs {
            let left = match amounts.get(start..end) {
                Some(amounts) => sum_left(&keys[start..end], amounts, cut),
                None => count_left(&keys[start..end], cut) as u64,
            };
            left_terms += term(criterion, left);
            right_terms += term(criterion, both - left);
            start = end;
            total += left;
        }
        let lefts = if amounts.is_empty() { total as usize } else { count_left(keys, cut) };
        let left_weight = match criterion {
            SQUARED_ERROR if self.weights.is_empty() => lefts as u64,
            SQUARED_ERROR => sum_left(keys, &self.weights, cut),
            _ => total,
        };
        let right_weight = self.weight - left_weight;
        let is_enough = lefts.min(keys.len() - lefts) >= self.rules.least_leaf as usize
            && left_weight.min(right_weight) as i64 as f64 >= self.least_weight();
        let score = purity(criterion, left_terms, left_weight)
            + purity(criterion, right_terms, right_weight);
        is_enough.then_some((lefts, score))
    }

    /// The best candidate, whose keys are then the second of the two lists.
    #[inline(always)]
    fn choose(&mut self, view: &View<'_>, rows: &[u32], slot: u32) -> Option<Candidate> {
        let rules = self.rules;
        let key = draw(self.key, slot.into());
        let stride = view.targets.len();
        assert!((rows[rows.len() - 1] as usize) < stride);
        let mut best = None::<Candidate>;
        let mut tried = 0;
        self.shuffle.restart();
        for place in 0..rules.features {
            let feature = self.shuffle.next(key);
            let column = &view.keys[feature as usize * stride..][..stride];
            let keys = &mut self.keys[0][..rows.len()];
            for (key, &row) in keys.iter_mut().zip(rows) {
                // SAFETY: a node's rows are in order, and the last was checked.
                *key = unsafe { *column.get_unchecked(row as usize) };
            }
            let (least, top, greatest) = range_of(keys);
            if least == top {
                continue;
            }
            let has_missing = top == MISSING_KEY;
            let cut = Cut::between(draw(key, place.into()), least, greatest, has_missing);
            if let Some((lefts, score)) = self.score(&self.keys[0][..rows.len()], cut)
                && best.is_none_or(|best| score > best.score)
            {
                best = Some(Candidate { feature, cut, has_missing, lefts, score });
                self.keys.swap(0, 1);
            }
            tried += 1;
            if tried == rules.candidates {
                break;
            }
        }
        best
    }

    /// Splits a node that is prepared, and gives how many of its rows are now on the left.
    #[inline(always)]
    fn split(&mut self, view: &View<'_>, rows: &mut [u32], slot: u32) -> Option<usize> {
        let Candidate { feature, cut, has_missing, lefts, score } =
            self.choose(view, rows, slot)?;
        let rules = self.rules;
        let terms = self.runs.iter().fold(0.0, |terms, run| terms + term(rules.criterion, run.1));
        let share =
            (score - purity(rules.criterion, terms, self.weight)).max(0.0) / self.tree_weight;
        if share / self.scale / self.scale + f64::EPSILON < f64::from_bits(rules.least_decrease) {
            return None;
        }
        let whole = self.scale * f64::from_bits(rules.target_range);
        self.shape.importances[feature as usize] +=
            (share / whole / whole * IMPORTANCE_UNIT as f64) as u64;
        self.shape.splits.push(cut.split(feature, has_missing, 2 * lefts > rows.len()));

        let [rights, keys] = &mut self.keys;
        let mut placed = 0;
        for (at, &key) in keys[..rows.len()].iter().enumerate() {
            let row = rows[at];
            rows[placed] = row;
            rights[at - placed] = row;
            placed += usize::from(cut.goes_left(key));
        }
        let right = &mut rows[lefts..];
        right.copy_from_slice(&rights[..right.len()]);
        Some(lefts)
    }
}
