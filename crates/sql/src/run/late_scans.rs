//! A table that is read whole has every key, and so thins out no other scan of its join. If the join's largest
//! table loses rows, the whole one gains by coming after it, since only the partners of those that stay are needed.
//!
//! Which scans wait depends on the tree alone, and so is the same on each device.

use expr::Expr;

use super::inputs::{MOST_FILTER_KEYS, WantedKeys, equal_columns};
use crate::node::{Ids, Node, Operator, Scan};

/// The filter of a key takes about as long to make as so many bytes of a file take to scan.
const BYTES_PER_KEY: u64 = 32;

/// Removes the late scans from a join's `smaller` inputs, which are in order of size, each with its place in the join.
/// It gives them from the largest down, since the keys of one may thin out the next.
pub(super) fn take_late_scans(
    smaller: &mut Vec<(usize, Node)>,
    largest: &Node,
    conditions: &[Expr],
) -> Vec<(usize, Node)> {
    let mut offered = Ids::new();
    let mut late_places = Vec::new();
    for (place, node) in smaller.iter() {
        if is_read_whole(node, &offered, conditions) {
            late_places.push(*place);
        } else {
            offered.extend(node.columns());
        }
    }
    // A scan of text may join the smaller tables on its way, and so needs them first.
    if largest.bytes(Scan::is_text) > 0 || is_read_whole(largest, &offered, conditions) {
        return Vec::new();
    }
    let mut late = Vec::from_iter(smaller.extract_if(.., |(place, _)| late_places.contains(place)));
    late.reverse();
    late
}

/// Whether a node is a typed table with no filter, which no equality ties to the `offered` columns.
fn is_read_whole(node: &Node, offered: &Ids, conditions: &[Expr]) -> bool {
    let Operator::Scan(scan) = &node.operator else { return false };
    let columns = node.columns();
    let mut equalities = conditions.iter().flat_map(equal_columns);
    let is_tied = equalities.any(|[own, other]| columns.contains(own) && offered.contains(other));
    !scan.is_text() && !is_tied
}

/// Those of the `wanted` keys that are few enough for their filter to pay in a late scan.
pub(super) fn keys_worth_a_filter(mut wanted: Vec<WantedKeys>, scan: &Node) -> Vec<WantedKeys> {
    let paid_for = scan.bytes(|_| true) / BYTES_PER_KEY;
    let most_keys = (paid_for as usize).min(MOST_FILTER_KEYS);
    wanted.retain(|keys| keys.rows.rows <= most_keys);
    wanted
}
