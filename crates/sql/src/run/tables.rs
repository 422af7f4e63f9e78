//! The operators that need all the rows of their inputs.

use column::Result;
use expr::Expr;
use operators::relation::Thin;
use operators::sets::{SetOperation, combine, distinct, distinct_rows};
use operators::table::Column;
use operators::window::Window;
use operators::{Relation, Table, unnest};

use super::inputs::Inputs;
use super::pipeline::Pipeline;
use super::{Need, Runner, renamed};
use crate::explain::name_of;
use crate::node::{Ids, Node, Operator, Set, Shared, column, is_spelling, spelling_of};

impl Runner<'_> {
    /// Runs an operator. It gets what is needed `below` it, and gives what is needed above.
    pub(super) fn on_tables(
        &mut self,
        operator: Operator,
        mut inputs: Vec<Node>,
        below: &Need,
        need: &Need,
    ) -> Result<Relation> {
        let executor = self.executor;
        let name = name_of(&operator);
        let is_wanted = |id: &str| need.columns.contains(id);
        match operator {
            Operator::Numbers(id, rows) => {
                let numbers = Column::of_rows(&id, &Vec::from_iter(0..rows as u32));
                Ok(Table { rows, columns: vec![numbers] }.into())
            }
            Operator::Domain(correlation) => Ok(self.domains[&correlation.number].clone()),
            Operator::Distinct(mut keys) => {
                let mut pipeline = self.ready(inputs.remove(0), below, Pipeline::can_compute)?;
                let wanted = compute_keys(&mut pipeline, keys.iter_mut(), need);
                let pick = |table: &Table| distinct_rows(executor, table, &keys);
                let columns = Vec::from_iter(keys.iter().map(operators::name_of));
                let thin = Thin { columns: &columns, pick: &pick };
                let table =
                    pipeline.collect_thinned(executor, self.context, &wanted, Some(thin))?;
                executor.step(name, || {
                    Ok(distinct(executor, table, &keys, need.is_ordered)?.only(is_wanted))
                })
            }
            Operator::Window(id, window) => {
                let table = self.table(inputs.remove(0), below)?;
                executor.step(name, || {
                    Ok(table.only(is_wanted).beside(window.evaluate(executor, table, &id)?))
                })
            }
            Operator::Leaders(window, most) => {
                let pipeline = self.ready(inputs.remove(0), below, Pipeline::can_compute)?;
                self.leaders(pipeline, window, most, need, name)
            }
            Operator::Unnest(id, lists) => {
                let table = self.table(inputs.remove(0), below)?;
                executor.step(name, || {
                    let table = table.load_whole("unnest()", &executor.memory)?;
                    let lists = executor.evaluate(&table, &[&lists])?.remove(0);
                    Ok(unnest(executor, &table.only(is_wanted), &lists, &id)?.into())
                })
            }
            Operator::Set(set) => self.set(&set, inputs, need, name),
            Operator::Subquery(subquery) => self.subquery(&subquery, inputs, below, name),
            Operator::Shared(shared) => Ok(self.shared(&shared, inputs.remove(0))?.only(is_wanted)),
            _ => unreachable!("the others are joins, or parts of pipelines"),
        }
    }

    /// See [`Operator::Leaders`]. Rows are dropped while they are collected, and once more at the end.
    fn leaders(
        &self,
        mut pipeline: Pipeline,
        mut window: Window,
        most: usize,
        need: &Need,
        name: &str,
    ) -> Result<Relation> {
        let executor = self.executor;
        let order = window.order.iter_mut().map(|key| &mut key.expr);
        let wanted = compute_keys(&mut pipeline, window.partition.iter_mut().chain(order), need);
        let keys = window.partition.iter().chain(window.order.iter().map(|key| &key.expr));
        let columns = Vec::from_iter(keys.map(operators::name_of));
        let pick = |table: &Table| window.leaders(executor, table, most);
        let thin = Thin { columns: &columns, pick: &pick };
        let rows = pipeline.collect_thinned(executor, self.context, &wanted, Some(thin))?;

        let is_wanted = |id: &str| need.columns.contains(id);
        executor.step(name, || {
            if rows.fits(executor.memory.share()) {
                let table = rows.load(0..rows.rows)?;
                let leaders = pick(&table)?;
                if leaders.len() < table.rows {
                    return Ok(table.only(is_wanted).take(&leaders)?.into());
                }
            }
            Ok(rows.only(is_wanted))
        })
    }

    /// The first use runs the table, with the columns of the later ones too.
    fn shared(&mut self, Shared { table, columns }: &Shared, node: Node) -> Result<Relation> {
        // A table may have one column twice.
        let mut seen = Ids::new();
        let columns = Vec::from_iter(columns.iter().filter(|&id| seen.insert(id.clone())).cloned());
        if !self.shared.contains_key(table) {
            let rows = self.table(node, &Need::ordered(columns.clone()))?;
            self.shared.insert(table.clone(), (rows, columns.clone()));
        }
        let (rows, first_columns) = &self.shared[table];
        Ok(renamed(rows, first_columns, &columns))
    }

    fn set(&mut self, set: &Set, inputs: Vec<Node>, need: &Need, name: &str) -> Result<Relation> {
        // Only `union all` can do without some of its columns.
        let compares_rows = set.operation != SetOperation::Union || !set.keeps_repeats;
        let is_kept = |id: &str| {
            // The values must agree in type, even where only their spellings show.
            let is_needed = need.columns.contains(id) || need.columns.contains(&spelling_of(id));
            is_needed || compares_rows && !is_spelling(id)
        };
        let kept_of = |ids: &[String]| {
            let kept = ids.iter().zip(&set.columns).filter(|(_, own)| is_kept(own));
            Vec::from_iter(kept.map(|(id, _)| id.clone()))
        };
        let ids = Vec::from_iter(set.sources.iter().map(|sources| kept_of(sources)));
        let mut all = Inputs::new(&[]);
        for (place, (node, ids)) in inputs.into_iter().zip(&ids).enumerate() {
            let own = Need { is_ordered: need.is_ordered, ..Need::ordered(ids.clone()) };
            all.run(self, place, node, &own)?;
        }
        let mut tables = all.into_relations();
        for (table, ids) in tables.iter_mut().zip(&ids) {
            *table = renamed(table, ids, &kept_of(&set.columns));
        }
        let executor = self.executor;
        let compared = kept_of(&set.columns).iter().filter(|id| !is_spelling(id)).count();
        executor
            .step(name, || combine(executor, tables, compared, set.operation, set.keeps_repeats))
    }
}

/// Has a pipeline work keys out, so that each is one of its columns. It gives all that are then needed.
pub(super) fn compute_keys<'k>(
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
