//! Runs a tree of operators. Those that fuse become a `pipeline`, and the others work on whole `tables`.
//! Some have several `inputs`, and `joins` may make small tables the `partners` of a scan, or put them off as `late_scans`.
//! Of the `subqueries`, those that are `constants` run first. Some cells keep their `spelling`.
//! A `sort` may have a limit. A result that is sorted and written as text goes as `sorted_lines`.
//! A `lookahead` tells the executor how much Parquet is to come.

mod constants;
mod dates;
mod inputs;
mod joins;
mod late_scans;
mod lookahead;
mod partners;
mod pipeline;
mod sort;
mod sorted_lines;
mod spelling;
mod subqueries;
mod tables;

use std::collections::HashMap;
use std::path::Path;

use column::{Names, Result};
use exec::{Interrupt, Job};
use expr::Expr;
use formats::output::Destination;
use operators::on_gpu::Frame;
use operators::{Executor, Plan, Relation};

use crate::node::{BoundQuery, Id, Ids, Node, Operator};
use inputs::WantedKeys;
use lookahead::Lookahead;
use pipeline::Pipeline;

/// What a statement runs with.
pub struct Context<'a> {
    /// Gives the resources of each of its passes.
    pub new_job: &'a (dyn Fn() -> Job + Sync),
    /// What ends it early.
    pub interrupt: Interrupt,
    /// The file that it writes, which it must not read as a part of a folder.
    pub output: Option<&'a Path>,
}

/// What later operators need of a node's rows.
#[derive(Clone)]
struct Need {
    /// These columns, as far as it has them.
    columns: Ids,
    /// Whether their order can show.
    is_ordered: bool,
    /// Whether they go straight into groups.
    is_grouped: bool,
    /// The keys that a join above it seeks. A row without them may be left out.
    keys: Vec<WantedKeys>,
}

impl Need {
    fn ordered(columns: impl IntoIterator<Item = Id>) -> Self {
        let columns = columns.into_iter().collect();
        Self { columns, is_ordered: true, is_grouped: false, keys: Vec::new() }
    }

    fn unordered(columns: impl IntoIterator<Item = Id>) -> Self {
        Self { is_ordered: false, ..Self::ordered(columns) }
    }

    /// What an operator needs of its inputs to meet this need. It drops the columns that it would
    /// compute in vain.
    fn below(&self, operator: &mut Operator) -> Self {
        let fuses = matches!(operator, Operator::Filter(_) | Operator::Compute(_));
        let mut below = Self { is_grouped: self.is_grouped && fuses, ..self.clone() };
        // Below any other operator, rows that are left out would change those that remain.
        let passes_keys = fuses || matches!(operator, Operator::Subquery(_));
        below.keys.retain(|keys| passes_keys && !operator.new_columns().contains(&&keys.own));
        match operator {
            Operator::Compute(columns) => columns.retain(|(id, _)| self.columns.contains(id)),
            Operator::Aggregate { calls, .. } => {
                calls.retain(|(id, _)| self.columns.contains(id));
                below = Self { is_grouped: true, ..Self::unordered([]) };
            }
            // These pick rows or values by their order.
            Operator::Limit { .. }
            | Operator::Distinct(_)
            | Operator::Window(..)
            | Operator::Leaders(..) => {
                below.is_ordered = true;
            }
            _ => {}
        }
        for expr in operator.exprs_mut() {
            below.columns.extend(expr.columns().into_iter().map(Id::from));
        }
        below
    }
}

pub struct Runner<'a> {
    executor: &'a Executor<'a>,
    context: &'a Context<'a>,
    /// Those of the subqueries that are running, by the ids of their numbers.
    domains: HashMap<Id, Relation>,
    /// The shared tables that have run, each with the ids of its columns.
    shared: HashMap<String, (Relation, Vec<Id>)>,
    lookahead: Option<Lookahead>,
}

impl<'a> Runner<'a> {
    pub fn new(executor: &'a Executor<'a>, context: &'a Context<'a>) -> Self {
        Self { executor, context, domains: HashMap::new(), shared: HashMap::new(), lookahead: None }
    }

    /// Runs a query, and writes its rows.
    pub fn write(mut self, mut query: BoundQuery, destination: Destination<'_>) -> Result<()> {
        self.prepare(&mut query)?;
        if !destination.style().format.is_typed() {
            spelling::spell_outputs(&mut query);
        }
        // Other machines send columns, since they do not know the style.
        let makes_lines =
            destination.style().format.has_text_lines() && self.executor.cluster.is_none();
        if makes_lines && sorted_lines::ends_in_sort(&query.root) {
            return self.write_sorted_lines(query, destination);
        }
        let plan = self.last_plan(query)?;
        self.executor.write(plan, destination)
    }

    /// Runs a query, and gives its rows if they can stay on the GPU. Else the `destination` gets their batches.
    pub fn keep(
        mut self,
        mut query: BoundQuery,
        destination: Destination<'_>,
    ) -> Result<Option<Frame>> {
        self.prepare(&mut query)?;
        let plan = self.last_plan(query)?;
        self.executor.keep(plan, destination)
    }

    /// Runs all of a query but the pipeline that gives its rows.
    fn last_plan(&mut self, query: BoundQuery) -> Result<Plan> {
        let need = Need::ordered(query.columns.iter().map(|(_, id)| id.clone()));
        let pipeline = self.pipeline(query.root, &need)?;
        self.executor.forget_skipped_keys();
        pipeline.into_plan(self.executor, self.context, &query.columns, false)
    }

    /// Runs a query, and keeps its rows.
    pub fn collect(mut self, mut query: BoundQuery) -> Result<Relation> {
        self.prepare(&mut query)?;
        let (names, ids): (Vec<String>, Vec<Id>) = query.columns.into_iter().unzip();
        let table = self.table(query.root, &Need::ordered(ids.clone()))?;
        Ok(renamed(&table, &ids, Names::distinct(&names).all()))
    }

    fn table(&mut self, node: Node, need: &Need) -> Result<Relation> {
        self.pipeline(node, need)?.collect(self.executor, self.context, &need.columns)
    }

    /// Runs all of a node but its last pipeline, which its caller may extend.
    fn pipeline(&mut self, node: Node, need: &Need) -> Result<Pipeline> {
        let Node { mut operator, mut inputs } = node;
        let below = need.below(&mut operator);
        Ok(match operator {
            Operator::Scan(scan) => {
                self.begin_scan(&scan);
                Pipeline::of_scan(scan)
            }
            Operator::Filter(conditions) => {
                self.filter(inputs.remove(0), &conditions, &below, need)?
            }
            Operator::Compute(columns) => {
                let mut pipeline = self.ready(inputs.remove(0), &below, Pipeline::can_compute)?;
                pipeline.compute(columns);
                pipeline
            }
            Operator::Aggregate { keys, calls } => {
                let mut pipeline = self.ready(inputs.remove(0), &below, Pipeline::can_group)?;
                if let Some(table) = pipeline.table() {
                    pipeline.find_plain_spellings(self.executor, &table)?;
                }
                pipeline.group(keys, calls);
                pipeline
            }
            Operator::Sort(keys) => self.sort(inputs.remove(0), &keys, None, &below, need)?,
            Operator::Limit { offset, count } => {
                self.limit(inputs.remove(0), offset, count, &below)?
            }
            Operator::Inner(conditions) => self.inner_join(inputs, &conditions, &below, need)?,
            Operator::Join(kind, conditions) => {
                self.join(kind, inputs, &conditions, &below, need)?
            }
            other => Pipeline::of_table(self.on_tables(other, inputs, &below, need)?),
        })
    }

    /// A node as a pipeline that `can_take` another operator. If its own cannot, that is run first.
    fn ready(
        &mut self,
        node: Node,
        need: &Need,
        can_take: fn(&Pipeline) -> bool,
    ) -> Result<Pipeline> {
        let pipeline = self.pipeline(node, need)?;
        if can_take(&pipeline) {
            return Ok(pipeline);
        }
        pipeline.collect(self.executor, self.context, &need.columns).map(Pipeline::of_table)
    }

    /// A node's rows for which all conditions are true. It fuses with later operators, unless it is that of `x in (…)`.
    fn filter(
        &mut self,
        input: Node,
        conditions: &[Expr],
        below: &Need,
        need: &Need,
    ) -> Result<Pipeline> {
        let may_be_thinned = match &input.operator {
            Operator::Subquery(own) => own.is_plain_in() && own.is_required,
            _ => false,
        };
        let mut pipeline = self.ready(input, below, Pipeline::can_filter)?;
        pipeline.filter(conditions);
        if !may_be_thinned {
            return Ok(pipeline);
        }
        // Which failing rows are left depends on the device, so a later operator must not take them as its sample.
        pipeline.collect(self.executor, self.context, &need.columns).map(Pipeline::of_table)
    }

    fn limit(
        &mut self,
        mut input: Node,
        offset: usize,
        count: Option<usize>,
        need: &Need,
    ) -> Result<Pipeline> {
        let end = count.map(|count| count.saturating_add(offset));
        let below = need.below(&mut input.operator);
        let mut pipeline = match &input.operator {
            // A sort that knows its limit selects, and orders only what stays.
            Operator::Sort(keys) => self.sort(input.inputs.remove(0), keys, end, &below, need)?,
            _ => self.pipeline(input, need)?,
        };
        if let Some(end) = end {
            pipeline.limit(end);
        }
        if offset == 0 {
            return Ok(pipeline);
        }
        let table = pipeline.collect(self.executor, self.context, &need.columns)?;
        Ok(Pipeline::of_table(table.slice(offset, usize::MAX)))
    }
}

/// These columns of a relation, under new names.
fn renamed(relation: &Relation, ids: &[Id], names: &[String]) -> Relation {
    relation.renamed(ids.iter().zip(names).map(|(id, name)| (id.as_str(), name.as_str())))
}
