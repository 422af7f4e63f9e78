//! Weighs all of a join's scans of Parquet before the first one starts. Each may be too short to open a GPU for,
//! although the GPU would gain on them together.

use std::collections::HashSet;
use std::sync::Arc;

use exec::cost::Decoding;
use operators::join::JoinKind;

use super::pipeline::Pipeline;
use super::{Need, Runner};
use crate::input::Reading;
use crate::node::{Ids, Node, Operator, Scan};

/// The scans of a tree that have yet to begin.
pub(super) struct Lookahead(Vec<(Arc<Reading>, Decoding)>);

/// A scan with its filter, and the columns that it gives.
struct FilteredScan {
    reading: Arc<Reading>,
    pipeline: Pipeline,
    columns: Ids,
}

/// Whether the GPU has all operators of a tree, so that no large table would have to come back.
fn stays_on_gpu(node: &Node) -> bool {
    let is_there = match &node.operator {
        Operator::Scan(scan) => !scan.is_text(),
        Operator::Join(kind, _) => !matches!(kind, JoinKind::AsOf | JoinKind::LeftAsOf),
        Operator::Window(..) | Operator::Leaders(..) | Operator::Unnest(..) | Operator::Set(_) => {
            false
        }
        _ => true,
    };
    is_there && node.inputs.iter().all(stays_on_gpu)
}

/// Adds the scans of a tree, but for those of the `shared` tables, which have been seen.
fn find_scans(
    mut node: Node,
    need: &Need,
    shared: &mut HashSet<String>,
    scans: &mut Vec<FilteredScan>,
) {
    let mut below = need.below(&mut node.operator);
    let mut add = |scan: &Scan, conditions: &[_]| {
        let mut pipeline = Pipeline::of_scan(scan.clone());
        pipeline.filter(conditions);
        let ids = scan.columns.iter().map(|(id, _)| id);
        let columns = ids.filter(|&id| need.columns.contains(id)).cloned().collect();
        scans.push(FilteredScan { reading: scan.reading.clone(), pipeline, columns });
    };
    match (&node.operator, node.inputs.first().map(|input| &input.operator)) {
        (Operator::Scan(scan), _) => return add(scan, &[]),
        (Operator::Filter(conditions), Some(Operator::Scan(scan))) => return add(scan, conditions),
        (Operator::Shared(own), _) if !shared.insert(own.table.clone()) => return,
        (Operator::Shared(own), _) => below.columns.extend(own.columns.iter().cloned()),
        (Operator::Subquery(subquery), _) => below.columns.extend(subquery.test.column().cloned()),
        _ => {}
    }
    for input in node.inputs {
        find_scans(input, &below, shared, scans);
    }
}

impl Runner<'_> {
    /// Has the executor expect the scans of the tree that runs next.
    pub(super) fn look_ahead(&mut self, node: &Node, need: &Need) {
        self.executor.expect_decoding(None);
        self.lookahead = self.weigh_scans(node, need);
    }

    fn weigh_scans(&self, node: &Node, need: &Need) -> Option<Lookahead> {
        if !self.executor.may_be_taken_over(node.bytes(|_| true)) || !stays_on_gpu(node) {
            return None;
        }
        let mut scans = Vec::new();
        find_scans(node.clone(), need, &mut self.shared.keys().cloned().collect(), &mut scans);
        // A lone scan weighs itself, if it ends in groups.
        if scans.len() < 2 {
            return None;
        }
        let mut weighed = Vec::new();
        for FilteredScan { reading, pipeline, columns } in scans {
            let columns = Vec::from_iter(columns.into_iter().map(|id| (id.clone(), id)));
            // The scan itself meets any fault.
            let plan = pipeline.into_plan(self.executor, self.context, &columns, true).ok()?;
            weighed.push((reading, self.executor.decoding_of(&plan)));
        }
        Some(Lookahead(weighed))
    }

    /// Tells the executor that the next plan has this scan.
    pub(super) fn begin_scan(&mut self, scan: &Scan) {
        self.executor.begin_text(scan.text_bytes());
        if let Some(Lookahead(later)) = &mut self.lookahead {
            later.retain(|(reading, _)| !Arc::ptr_eq(reading, &scan.reading));
            self.executor.expect_decoding(Some(later.iter().map(|(_, decoding)| *decoding).sum()));
        }
    }
}
