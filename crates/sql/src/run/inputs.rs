//! Runs the inputs of an operator that has several. In a join, the keys of each thin out the scans of
//! the later ones.

use column::Result;
use expr::Expr;
use expr::layout::{EQUAL, TEST};
use operators::join::key_filter;
use operators::{Executor, Relation};

use super::pipeline::Pipeline;
use super::{Need, Runner};
use crate::node::{Id, Node};

/// One thread makes a filter. With more keys that pays only for the scan of a table that is larger than theirs.
pub(super) const MOST_FILTER_KEYS: usize = 1 << 22;

/// An input that has run.
pub(super) struct Done {
    place: usize,
    pub rows: Relation,
    pub is_whole_file: bool,
}

/// The inputs so far.
pub(super) struct Inputs<'c> {
    /// A row is not needed if an equality among these finds it no partner in an earlier input.
    conditions: &'c [Expr],
    pub done: Vec<Done>,
}

/// The two columns that a condition says are equal, both ways round.
pub(super) fn equal_columns(condition: &Expr) -> Vec<[&str; 2]> {
    if let Expr::Binary(TEST, EQUAL, left, right) = condition
        && let (Expr::Column(left), Expr::Column(right)) = (&**left, &**right)
    {
        return vec![[left, right], [right, left]];
    }
    Vec::new()
}

/// The values that a column must have, for its row to be of any use.
#[derive(Clone)]
pub(super) struct WantedKeys {
    /// That column.
    pub own: Id,
    /// The rows whose `other` column has those values.
    pub rows: Relation,
    pub other: Id,
}

impl WantedKeys {
    /// Has a scan leave out most rows that have none of them, if it can.
    pub fn thin(&self, executor: &Executor<'_>, pipeline: &mut Pipeline) -> Result<()> {
        if !pipeline.can_filter_keys(&self.own)
            || pipeline.has_stated_types() && executor.skips_keys_of(&self.rows)
        {
            return Ok(());
        }
        if let Some(keys) = key_filter(executor, &self.rows, &self.other)? {
            pipeline.filter_keys(&self.own, keys);
        }
        Ok(())
    }
}

impl<'c> Inputs<'c> {
    pub fn new(conditions: &'c [Expr]) -> Self {
        Self { conditions, done: Vec::new() }
    }

    /// What the inputs so far ask of the later ones.
    pub fn wanted_keys(&self) -> Vec<WantedKeys> {
        let mut all = Vec::new();
        for Done { rows, .. } in self.done.iter().filter(|earlier| !earlier.is_whole_file) {
            for [own, other] in self.conditions.iter().flat_map(equal_columns) {
                if rows.fields().any(|field| field.name() == other) {
                    let rows = rows.only(|id| id == other);
                    all.push(WantedKeys { own: own.into(), rows, other: other.into() });
                }
            }
        }
        all
    }

    /// Runs the input that has this place among the operator's.
    pub fn run(
        &mut self,
        runner: &mut Runner<'_>,
        place: usize,
        node: Node,
        need: &Need,
    ) -> Result<()> {
        let pipeline = runner.pipeline(node, need)?;
        self.collect(runner, place, pipeline, need)
    }

    /// The same for one of which only the last pipeline is left.
    pub fn collect(
        &mut self,
        runner: &Runner<'_>,
        place: usize,
        pipeline: Pipeline,
        need: &Need,
    ) -> Result<()> {
        self.collect_for_keys(runner, place, pipeline, &self.wanted_keys(), need)
    }

    /// The same, where only the `wanted` keys thin it out.
    pub fn collect_for_keys(
        &mut self,
        runner: &Runner<'_>,
        place: usize,
        mut pipeline: Pipeline,
        wanted: &[WantedKeys],
        need: &Need,
    ) -> Result<()> {
        let executor = runner.executor;
        for keys in wanted {
            keys.thin(executor, &mut pipeline)?;
        }
        let is_whole_file = pipeline.is_whole_file();
        let rows = pipeline.collect(executor, runner.context, &need.columns)?;
        self.done.push(Done { place, rows, is_whole_file });

        // Those that wait for the others do so in temporary files, if they must.
        let on_host = Vec::from_iter(self.done.iter_mut().filter(|done| !done.rows.is_resident()));
        if on_host.iter().map(|done| done.rows.bytes()).sum::<usize>() > executor.memory.share() {
            for Done { rows, .. } in on_host {
                *rows = executor.install(|| rows.saved(&executor.memory))?;
            }
        }
        Ok(())
    }

    /// Their rows, in the order of their places.
    pub fn into_relations(mut self) -> Vec<Relation> {
        self.done.sort_by_key(|done| done.place);
        self.done.into_iter().map(|done| done.rows).collect()
    }
}
