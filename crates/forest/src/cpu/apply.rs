//! Takes rows down trees. One tree takes many rows before the next, so that its upper part stays in
//! the cache, and several rows walk at once, so that their waits for memory overlap.

use rayon::prelude::*;

use crate::choices::key_of;
use crate::{Matrix, Tree};

const WALKERS: usize = 16;
/// How many keys a thread takes at a time.
const BLOCK_KEYS: usize = 1 << 18;

/// Tells `reach` the leaf of each of `rows` rows, given a row's key of a feature.
#[inline(always)]
pub fn walk(
    tree: &Tree,
    rows: usize,
    key: impl Fn(usize, usize) -> u32,
    mut reach: impl FnMut(usize, u32),
) {
    // Through `tree`, each step would load these anew.
    let splits = &tree.splits[..];
    let whole = tree.whole();
    if splits.is_empty() {
        return (0..rows).for_each(|row| reach(row, 0));
    }
    let mut walkers: [_; WALKERS] = std::array::from_fn(|row| (row, whole));
    let mut walking = rows.min(WALKERS);
    let mut next = rows.min(WALKERS);
    while walking > 0 {
        for at in (0..walking).rev() {
            let (row, subtree) = walkers[at];
            let split = &splits[subtree.first as usize];
            let part = subtree.part(split, split.sends_left(key(row, split.column())));
            walkers[at].1 = part;
            if part.size > 0 {
                column::prefetch(&splits[part.first as usize]);
                continue;
            }
            reach(row, part.leaf);
            if next < rows {
                walkers[at] = (next, whole);
                next += 1;
            } else {
                walking -= 1;
                walkers[at] = walkers[walking];
            }
        }
    }
}

/// Gives each row `width` results. `add` is given a tree's place, the row's leaf and those results.
pub fn apply<T: Copy + Default + Send>(
    trees: &[Tree],
    matrix: Matrix<'_>,
    width: usize,
    add: impl Fn(usize, u32, &mut [T]) + Sync,
) -> Vec<T> {
    let mut results = vec![T::default(); matrix.rows() * width];
    let features = matrix.features;
    let block = (BLOCK_KEYS / features)
        .min(matrix.rows().div_ceil(rayon::current_num_threads()))
        .max(WALKERS);
    let blocks =
        matrix.values.par_chunks(block * features).zip(results.par_chunks_mut(block * width));
    blocks.for_each(|(values, results)| {
        let keys = Vec::from_iter(values.iter().map(|&value| key_of(value)));
        let keys = &keys[..];
        let mut leaves = vec![0; values.len() / features];
        for (place, tree) in trees.iter().enumerate() {
            walk(
                tree,
                leaves.len(),
                move |row, feature| keys[row * features + feature],
                |row, leaf| leaves[row] = leaf,
            );
            leaves
                .iter()
                .zip(results.chunks_mut(width))
                .for_each(|(&leaf, results)| add(place, leaf, results));
        }
    });
    results
}
