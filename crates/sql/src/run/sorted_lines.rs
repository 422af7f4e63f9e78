//! A query that ends in a sort of all its rows, and is written as text. Its rows become lines before the
//! sort, which then has a single column to move.

use column::Result;
use formats::output::Destination;
use operators::name_of;
use operators::sort::write_sorted_lines;

use super::pipeline::Pipeline;
use super::tables::compute_keys;
use super::{Need, Runner};
use crate::node::{BoundQuery, Node, Operator};

/// Whether a node is such a sort, perhaps with the output columns computed above it.
pub fn ends_in_sort(node: &Node) -> bool {
    let mut node = node;
    if let Operator::Compute(_) | Operator::Limit { offset: 0, count: None } = node.operator {
        node = &node.inputs[0];
    }
    matches!(node.operator, Operator::Sort(_)) && !gives_groups(&node.inputs[0])
}

/// A group-by sorts its groups itself.
fn gives_groups(node: &Node) -> bool {
    match node.operator {
        Operator::Aggregate { .. } => true,
        Operator::Filter(_) | Operator::Compute(_) | Operator::Sort(_) => {
            gives_groups(&node.inputs[0])
        }
        _ => false,
    }
}

impl Runner<'_> {
    /// Runs a query that [`ends_in_sort`].
    pub(super) fn write_sorted_lines(
        &mut self,
        query: BoundQuery,
        destination: Destination<'_>,
    ) -> Result<()> {
        let executor = self.executor;
        let BoundQuery { root: mut node, columns, .. } = query;
        let mut need = Need::ordered(columns.iter().map(|(_, id)| id.clone()));
        let mut computed = Vec::new();
        if !matches!(node.operator, Operator::Sort(_)) {
            need = need.below(&mut node.operator);
            if let Operator::Compute(own) = node.operator {
                computed = own;
            }
            node = node.inputs.remove(0);
        }
        let below = need.below(&mut node.operator);
        let Operator::Sort(mut keys) = node.operator else { unreachable!("it ends in a sort") };

        let mut pipeline = self.ready(node.inputs.remove(0), &below, Pipeline::can_compute)?;
        let wanted = compute_keys(&mut pipeline, keys.iter_mut().map(|key| &mut key.expr), &need);
        // Values get their types from all rows first, as they do when only some of those are written.
        if !columns.iter().all(|(_, id)| pipeline.passes_on(id)) {
            pipeline = Pipeline::of_table(pipeline.collect(executor, self.context, &wanted)?);
        }
        pipeline.compute(computed);

        let ids = Vec::from_iter(keys.iter().map(|key| name_of(&key.expr)));
        let lines =
            pipeline.collect_lines(executor, self.context, &columns, &ids, destination.style())?;
        let directions = Vec::from_iter(keys.iter().map(|key| key.direction));
        let names = Vec::from_iter(columns.into_iter().map(|(name, _)| name));
        write_sorted_lines(executor, lines, &directions, &names, destination)
    }
}
