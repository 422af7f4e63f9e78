//! Runs a join. The smaller inputs go first, but for any late scans. If its rows go straight into groups, the scan of
//! the largest input may do all the rest. Otherwise that is collected too, and the tables are joined.

use column::{Error, Result};
use expr::Expr;
use operators::Relation;
use operators::join::{JoinKind, Output, join_all, join_two};

use super::inputs::Inputs;
use super::late_scans::{keys_worth_a_filter, take_late_scans};
use super::partners::{MOST_CELLS, fuse};
use super::pipeline::Pipeline;
use super::{Need, Runner};
use crate::explain::name_of;
use crate::node::{Node, Operator};

/// The size of the files that a node scans, if it only filters them and computes. That includes `not in`, which
/// mostly keeps many rows.
fn scanned_bytes(node: &Node) -> Option<u64> {
    match &node.operator {
        Operator::Scan(scan) => scan.reading.input.size(),
        Operator::Filter(_) | Operator::Compute(_) => scanned_bytes(&node.inputs[0]),
        Operator::Subquery(own) if own.is_plain_in() && !own.is_required => {
            scanned_bytes(&node.inputs[0])
        }
        _ => None,
    }
}

fn can_fuse(kind: JoinKind) -> bool {
    matches!(kind, JoinKind::Left | JoinKind::Semi | JoinKind::Anti)
}

/// The same, if it may also join other tables to them in that scan.
fn streamed_bytes(node: &Node) -> Option<u64> {
    match &node.operator {
        Operator::Filter(_) | Operator::Compute(_) => streamed_bytes(&node.inputs[0]),
        Operator::Join(kind, _) if can_fuse(*kind) => streamed_bytes(&node.inputs[0]),
        Operator::Inner(_) => node.inputs.iter().filter_map(streamed_bytes).max(),
        _ => scanned_bytes(node),
    }
}

impl Runner<'_> {
    /// The inner join of any number of inputs. It gets what is needed `below` it, and gives what is
    /// needed above.
    pub(super) fn inner_join(
        &mut self,
        inputs: Vec<Node>,
        conditions: &[Expr],
        below: &Need,
        need: &Need,
    ) -> Result<Pipeline> {
        let size_of = if need.is_grouped { streamed_bytes } else { scanned_bytes };
        let mut nodes = Vec::from_iter(inputs.into_iter().enumerate());
        nodes.sort_by_cached_key(|(_, node)| size_of(node));
        let (last_place, largest) = nodes.pop().expect("a join has tables");
        // A cluster joins the smaller tables within the scan of the largest.
        let late_scans = match self.executor.cluster {
            Some(_) => Vec::new(),
            None => take_late_scans(&mut nodes, &largest, conditions),
        };

        let mut inputs = Inputs::new(conditions);
        for (place, node) in nodes {
            inputs.run(self, place, node, below)?;
        }
        let keys = inputs.wanted_keys();
        let largest =
            self.pipeline(largest, &Need { is_grouped: need.is_grouped, keys, ..below.clone() })?;
        if late_scans.is_empty()
            && let Some(fused) = fuse(self, &largest, None, &inputs.done, conditions, need)?
        {
            return Ok(fused);
        }
        inputs.collect(self, last_place, largest, below)?;
        for (place, scan) in late_scans {
            let keys = keys_worth_a_filter(inputs.wanted_keys(), &scan);
            let pipeline = self.pipeline(scan, below)?;
            inputs.collect_for_keys(self, place, pipeline, &keys, below)?;
        }
        self.join_tables(None, inputs.into_relations(), conditions, need)
    }

    /// The same for any other join, of two.
    pub(super) fn join(
        &mut self,
        kind: JoinKind,
        mut inputs: Vec<Node>,
        conditions: &[Expr],
        below: &Need,
        need: &Need,
    ) -> Result<Pipeline> {
        let right = inputs.remove(1);
        let left = inputs.remove(0);
        // An asof join takes the first or the last of the rows that are equally near.
        let is_asof = matches!(kind, JoinKind::AsOf | JoinKind::LeftAsOf);
        let of_right = Need { is_ordered: below.is_ordered || is_asof, ..below.clone() };

        let may_fuse =
            need.is_grouped && can_fuse(kind) && streamed_bytes(&left) > streamed_bytes(&right);
        if !may_fuse {
            let mut inputs = Inputs::new(if kind.keeps_lone_right() { &[] } else { conditions });
            inputs.run(self, 0, left, below)?;
            inputs.run(self, 1, right, &of_right)?;
            return self.join_tables(Some(kind), inputs.into_relations(), conditions, need);
        }

        let mut inputs = Inputs::new(if kind == JoinKind::Semi { conditions } else { &[] });
        inputs.run(self, 1, right, &of_right)?;
        let left = self.pipeline(left, &Need { is_grouped: true, ..below.clone() })?;
        if let Some(fused) = fuse(self, &left, Some(kind), &inputs.done, conditions, need)? {
            return Ok(fused);
        }
        inputs.collect(self, 0, left, below)?;
        self.join_tables(Some(kind), inputs.into_relations(), conditions, need)
    }

    /// A join of whole tables, which is an inner one unless it has a `kind`.
    fn join_tables(
        &self,
        kind: Option<JoinKind>,
        tables: Vec<Relation>,
        conditions: &[Expr],
        need: &Need,
    ) -> Result<Pipeline> {
        let executor = self.executor;
        let large_tables = tables.iter().filter(|table| table.rows > MOST_CELLS).count();
        if executor.cluster.is_some() && large_tables > 1 {
            return Err(Error::Usage(format!(
                "a cluster does not run a join of two large tables, with over {MOST_CELLS} rows each; warpmill.sql runs it on one machine"
            )));
        }
        let is_wanted = |id: &str| need.columns.contains(id);
        let output = Output { has_column: &is_wanted, is_ordered: need.is_ordered };
        let operator =
            kind.map_or(Operator::Inner(Vec::new()), |kind| Operator::Join(kind, Vec::new()));
        let joined = executor.step(name_of(&operator), || match kind {
            Some(kind) => join_two(executor, kind, tables, conditions, output),
            None => join_all(executor, tables, conditions, output),
        });
        joined.map(Pipeline::of_table)
    }
}
