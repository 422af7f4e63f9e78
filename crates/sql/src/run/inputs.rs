//! Runs the inputs of an operator that has several. Those of a join go from the smallest to the largest,
//! and the keys of each thin out the scans of the later ones.

use column::Result;
use expr::Expr;
use expr::layout::{EQUAL, TEST};
use operators::Relation;
use operators::join::key_filter;

use super::{Need, Runner};
use crate::node::{Node, Operator};

/// An input that has run.
struct Done {
    place: usize,
    rows: Relation,
    is_whole_file: bool,
}

/// The size of the files that a node scans, if it only filters them and computes.
fn scanned_bytes(node: &Node) -> Option<u64> {
    match &node.operator {
        Operator::Scan(scan) => scan.reading.input.size(),
        Operator::Filter(_) | Operator::Compute(_) => scanned_bytes(&node.inputs[0]),
        _ => None,
    }
}

/// The pairs of columns that conditions say are equal, each both ways round.
fn equal_columns(conditions: &[Expr]) -> Vec<[&str; 2]> {
    let mut pairs = Vec::new();
    for condition in conditions {
        if let Expr::Binary(TEST, EQUAL, left, right) = condition
            && let (Expr::Column(left), Expr::Column(right)) = (&**left, &**right)
        {
            pairs.extend([[left.as_str(), right], [right, left]]);
        }
    }
    pairs
}

impl Runner<'_> {
    /// The rows of the inputs of an inner join.
    pub(super) fn inner_inputs(
        &mut self,
        inputs: Vec<Node>,
        need: &Need,
        conditions: &[Expr],
    ) -> Result<Vec<Relation>> {
        let mut inputs = Vec::from_iter(inputs.into_iter().enumerate());
        inputs.sort_by_cached_key(|(_, node)| scanned_bytes(node));
        self.inputs(
            inputs.into_iter().map(|(place, node)| (place, (node, need.clone()))),
            conditions,
        )
    }

    /// The rows of nodes, in the order of their places. A row is not needed if an equality among the
    /// `conditions` finds it no partner in an earlier node.
    pub(super) fn inputs(
        &mut self,
        inputs: impl Iterator<Item = (usize, (Node, Need))>,
        conditions: &[Expr],
    ) -> Result<Vec<Relation>> {
        let executor = self.executor;
        let pairs = equal_columns(conditions);
        let mut all: Vec<Done> = Vec::new();
        for (place, (node, need)) in inputs {
            let mut pipeline = self.pipeline(node, &need)?;
            for earlier in all.iter().filter(|earlier| !earlier.is_whole_file) {
                for &[own, other] in &pairs {
                    if pipeline.can_filter_keys(own)
                        && earlier.rows.fields().any(|field| field.name() == other)
                        && let Some(keys) = key_filter(executor, &earlier.rows, other)?
                    {
                        pipeline.filter_keys(own, keys);
                    }
                }
            }
            let is_whole_file = pipeline.is_whole_file();
            let rows = pipeline.collect(executor, self.context, &need.columns)?;
            all.push(Done { place, rows, is_whole_file });

            // Those that wait for the others do so in temporary files, if they must.
            if all.iter().map(|done| done.rows.bytes()).sum::<usize>() > executor.memory.share() {
                for Done { rows, .. } in &mut all {
                    *rows = executor.install(|| rows.saved(&executor.memory))?;
                }
            }
        }
        all.sort_by_key(|done| done.place);
        Ok(all.into_iter().map(|done| done.rows).collect())
    }
}
