//! The operators that need all the rows of their inputs.

use column::Result;
use expr::Expr;
use operators::join::{JoinKind, Output, join_all, join_two};
use operators::sets::{SetOperation, combine, distinct_rows};
use operators::sort::{SortKey, sorted_rows};
use operators::subquery::{Answers, Domain};
use operators::table::{Column, Thin, stack};
use operators::{Table, unnest};

use super::pipeline::Pipeline;
use super::{Need, Runner, renamed};
use crate::explain::name_of;
use crate::node::{Ids, Node, Operator, Set, Subquery, Test, column};

impl Runner<'_> {
    /// Runs an operator. It gets what is needed `below` it, and gives what is needed above.
    pub(super) fn on_tables(
        &mut self,
        operator: Operator,
        mut inputs: Vec<Node>,
        below: &Need,
        need: &Need,
    ) -> Result<Table> {
        let executor = self.executor;
        let name = name_of(&operator);
        let is_wanted = |id: &str| need.columns.contains(id);
        let output = Output { has_column: &is_wanted, is_ordered: need.is_ordered };
        match operator {
            Operator::Numbers(id, rows) => {
                let numbers = Column::of_rows(&id, &Vec::from_iter(0..rows as u32));
                Ok(Table { rows, columns: vec![numbers] })
            }
            Operator::Domain(correlation) => Ok(self.domains[&correlation.number].clone()),
            Operator::Inner(conditions) => {
                let tables = inputs.into_iter().map(|input| self.table(input, below));
                let tables: Vec<Table> = tables.collect::<Result<_>>()?;
                executor.step(name, || join_all(executor, &tables, &conditions, output))
            }
            Operator::Join(kind, conditions) => {
                // An asof join takes the first or the last of the rows that are equally near.
                let is_asof = matches!(kind, JoinKind::AsOf | JoinKind::LeftAsOf);
                let of_right = Need { is_ordered: below.is_ordered || is_asof, ..below.clone() };
                let left = self.table(inputs.remove(0), below)?;
                let tables = [left, self.table(inputs.remove(0), &of_right)?];
                executor.step(name, || join_two(executor, kind, &tables, &conditions, output))
            }
            Operator::Distinct(mut keys) => {
                let mut pipeline = self.ready(inputs.remove(0), below, Pipeline::can_compute)?;
                let wanted = compute_keys(&mut pipeline, keys.iter_mut(), need);
                let pick = |table: &Table| distinct_rows(executor, table, &keys);
                let table =
                    pipeline.collect_thinned(executor, self.context, &wanted, Some(&pick))?;
                executor.step(name, || table.only(is_wanted).take(&pick(&table)?))
            }
            Operator::Window(id, window) => {
                let table = self.table(inputs.remove(0), below)?;
                executor.step(name, || {
                    Ok(table.only(is_wanted).with(window.evaluate(executor, &table, &id)?))
                })
            }
            Operator::Unnest(id, lists) => {
                let table = self.table(inputs.remove(0), below)?;
                executor.step(name, || {
                    let lists = executor.evaluate(&table, &[&lists])?.remove(0);
                    unnest(executor, &table.only(is_wanted), &lists, &id)
                })
            }
            Operator::Set(set) => self.set(&set, inputs, need, name),
            Operator::Subquery(subquery) => self.subquery(&subquery, inputs, below, name),
            _ => unreachable!("the others are parts of pipelines"),
        }
    }

    /// The first `limit` rows of a node by these keys, or all.
    pub(super) fn sort(
        &mut self,
        input: Node,
        keys: &[SortKey],
        limit: Option<usize>,
        below: &Need,
        need: &Need,
    ) -> Result<Pipeline> {
        let executor = self.executor;
        let mut pipeline = self.ready(input, below, Pipeline::can_compute)?;
        if pipeline.can_sort() {
            pipeline.sort(keys);
            return Ok(pipeline);
        }
        let mut keys = keys.to_vec();
        let wanted = compute_keys(&mut pipeline, keys.iter_mut().map(|key| &mut key.expr), need);
        let pick = |table: &Table| sorted_rows(executor, table, &keys, limit.unwrap_or(usize::MAX));
        let thin: Option<Thin<'_>> = if limit.is_some() { Some(&pick) } else { None };
        let table = pipeline.collect_thinned(executor, self.context, &wanted, thin)?;
        let sorted = executor
            .step("sort", || table.only(|id| need.columns.contains(id)).take(&pick(&table)?))?;
        Ok(Pipeline::of_table(sorted))
    }

    fn set(&mut self, set: &Set, inputs: Vec<Node>, need: &Need, name: &str) -> Result<Table> {
        // Only `union all` can do without some of its columns.
        let compares_rows = set.operation != SetOperation::Union || !set.keeps_repeats;
        let kept_of = |ids: &[String]| {
            let is_kept = |(_, own): &(_, &String)| compares_rows || need.columns.contains(*own);
            Vec::from_iter(ids.iter().zip(&set.columns).filter(is_kept).map(|(id, _)| id.clone()))
        };
        let mut tables = Vec::new();
        for (input, sources) in inputs.into_iter().zip(&set.sources) {
            let ids = kept_of(sources);
            let own_need =
                Need { columns: Ids::from_iter(ids.clone()), is_ordered: need.is_ordered };
            tables.push(renamed(&self.table(input, &own_need)?, &ids, &kept_of(&set.columns)));
        }
        self.executor.step(name, || {
            combine(stack(&tables)?, tables[0].rows, set.operation, set.keeps_repeats)
        })
    }

    fn subquery(
        &mut self,
        Subquery { id, test, correlation }: &Subquery,
        mut inputs: Vec<Node>,
        below: &Need,
        name: &str,
    ) -> Result<Table> {
        let executor = self.executor;
        let outer = self.table(inputs.remove(0), below)?;
        let (ids, exprs): (Vec<_>, Vec<_>) =
            correlation.parameters.iter().map(|(id, expr)| (id, expr)).unzip();
        let domain = executor.install(|| {
            let values = executor.evaluate(&outer, &exprs)?;
            let columns = values.iter().zip(&ids).map(|(values, id)| values.named(id)).collect();
            Domain::new(&Table { rows: outer.rows, columns }, &correlation.number)
        })?;

        self.domains.insert(correlation.number.clone(), domain.table.clone());
        let columns = test.column().into_iter().chain([&correlation.number]).cloned().collect();
        let inner = self.table(inputs.remove(0), &Need { columns, is_ordered: false })?;
        self.domains.remove(&correlation.number);

        executor.step(name, || {
            let answers = Answers { rows: inner.rows, numbers: inner.column(&correlation.number) };
            let values = |id| inner.column(id).expect("it was asked for");
            let answered = match test {
                Test::Exists => domain.exists(&answers, id),
                Test::Scalar(own) => domain.scalar(&answers, values(own), id)?,
                Test::Contains(own, operand) => {
                    let operand = executor.evaluate(&outer, &[operand])?.remove(0);
                    domain.contains(&answers, values(own), &operand, id)?
                }
            };
            Ok(outer.with(answered))
        })
    }
}

/// Has a pipeline work keys out, so that each is one of its columns. It gives all that are then needed.
fn compute_keys<'k>(
    pipeline: &mut Pipeline,
    keys: impl Iterator<Item = &'k mut Expr>,
    need: &Need,
) -> Ids {
    let mut wanted = need.columns.clone();
    let mut computed = Vec::new();
    for key in keys {
        if !matches!(key, Expr::Column(_)) {
            let id = format!("#order {}", computed.len());
            computed.push((id.clone(), std::mem::replace(key, column(&id))));
        }
        wanted.extend(key.columns().into_iter().map(String::from));
    }
    pipeline.compute(computed);
    wanted
}
