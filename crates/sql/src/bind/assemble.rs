//! Puts the clauses of a select, and the steps that they need, in the order in which they run.
//!
//! A subquery that uses the outer query's columns runs once for all their values. Its `from` is joined
//! with those, its *domain*, and each later operator keeps the rows of different values apart by their
//! number in it.

use expr::Expr;
use expr::layout::{AND, EQUAL, GREATER, LESS};
use operators::sort::SortKey;
use operators::window::{Bound, Function, Window};

use super::items::Item;
use super::level::{Field, Level, Step};
use super::{Binder, Relation};
use crate::fault::Result;
use crate::node::{Correlation, Ids, Node, Operator, column};

#[derive(Default)]
pub enum Distinct {
    #[default]
    No,
    Rows,
    On(Vec<Expr>),
}

#[derive(Default)]
pub struct Clauses {
    pub items: Vec<Item>,
    pub filter: Option<Expr>,
    /// The keys, if the rows are grouped.
    pub keys: Option<Vec<Expr>>,
    pub having: Option<Expr>,
    pub qualify: Option<Expr>,
    pub distinct: Distinct,
    pub order: Vec<SortKey>,
    pub offset: usize,
    pub limit: Option<usize>,
}

impl Clauses {
    /// The expressions that are over the groups, if there are any.
    pub fn later_exprs(&mut self) -> Vec<&mut Expr> {
        let mut exprs = Vec::from_iter(self.items.iter_mut().map(|item| &mut item.expr));
        exprs.extend(&mut self.having);
        exprs.extend(&mut self.qualify);
        exprs.extend(self.order.iter_mut().map(|key| &mut key.expr));
        if let Distinct::On(keys) = &mut self.distinct {
            exprs.extend(keys);
        }
        exprs
    }
}

/// The steps of a level, each of which is placed where its column is first needed.
pub struct Steps {
    pub all: Vec<Step>,
    placed: Ids,
    pub correlation: Option<Correlation>,
    /// The keys by which the windows for aggregates are partitioned.
    pub group_keys: Vec<Expr>,
}

impl Steps {
    pub fn new(all: Vec<Step>, correlation: Option<Correlation>) -> Self {
        Self { all, placed: Ids::new(), correlation, group_keys: Vec::new() }
    }

    /// The key that keeps the rows of a domain apart, if there is one.
    pub fn number(&self) -> Option<Expr> {
        self.correlation.as_ref().map(|correlation| column(&correlation.number))
    }

    /// The steps that an expression names, and that are not placed yet.
    fn needed_by(&self, expr: &Expr) -> Vec<&Step> {
        let columns = expr.columns();
        let is_needed =
            |step: &&Step| columns.contains(&&*step.id) && !self.placed.contains(&step.id);
        self.all.iter().filter(is_needed).collect()
    }

    /// Refuses what a clause on single rows cannot have.
    pub fn refuse_windows(&self, expr: &Expr, clause: &str) -> Result<()> {
        for step in self.needed_by(expr) {
            let what = match step.operator {
                Operator::Window(..) if !step.is_by_group => "a window; `qualify` tests those",
                Operator::Unnest(..) => "unnest(); that can stand in `from`",
                _ => continue,
            };
            return Err(format!("{clause} cannot have {what}").into());
        }
        Ok(())
    }

    /// A node with the columns that an expression needs.
    pub fn provide(&mut self, node: Node, expr: &Expr) -> Node {
        self.provide_some(node, expr, |_| true)
    }

    fn provide_some(&mut self, mut node: Node, expr: &Expr, is_due: fn(&Step) -> bool) -> Node {
        while let Some(step) = self.needed_by(expr).into_iter().find(|step| is_due(step)) {
            let Step { id, mut operator, subquery, is_by_group } = step.clone();
            self.placed.insert(id);
            if let Operator::Window(_, window) = &mut operator {
                if is_by_group {
                    window.partition.splice(..0, self.group_keys.iter().cloned());
                }
                window.partition.splice(..0, self.number());
            }
            for own in operator.exprs_mut() {
                node = self.provide(node, own);
            }
            node = Node::new(operator, [node].into_iter().chain(subquery).collect());
        }
        node
    }

    /// The rows for which a condition is true. Its parts that need no step come first, so that
    /// subqueries are asked about fewer rows.
    pub fn filter(&mut self, node: Node, condition: Expr) -> Node {
        let parts = condition.into_operands(AND).into_iter();
        let (plain, others): (Vec<_>, Vec<_>) =
            parts.partition(|part| self.needed_by(part).is_empty());
        let mut node = node.filter(plain);
        for part in others {
            node = self.provide(node, &part).filter(vec![part]);
        }
        node
    }
}

pub fn refuse_aggregates(expr: &Expr, clause: &str) -> Result<()> {
    if expr.has_call() {
        return Err(format!("{clause} cannot have an aggregate; `having` tests those").into());
    }
    Ok(())
}

impl Binder<'_> {
    pub(super) fn assemble(
        &mut self,
        mut node: Node,
        level: Level,
        mut clauses: Clauses,
    ) -> Result<Relation> {
        let mut correlation = None;
        if !level.parameters.is_empty() {
            let own = Correlation { number: self.new_id(), parameters: level.parameters };
            let domain = Node::new(Operator::Domain(own.clone()), Vec::new());
            node = Node::new(Operator::Inner(Vec::new()), vec![domain, node]);
            correlation = Some(own);
        }
        let mut steps = Steps::new(level.steps, correlation);

        if let Some(filter) = clauses.filter.take() {
            refuse_aggregates(&filter, "`where`")?;
            steps.refuse_windows(&filter, "`where`")?;
            node = steps.filter(node, filter);
        }
        if let Some(keys) = clauses.keys.take() {
            (node, steps) = self.group(node, steps, keys, &mut clauses, &level.fields)?;
        }
        if let Some(having) = clauses.having.take() {
            steps.refuse_windows(&having, "`having`")?;
            node = steps.filter(node, having);
        }
        // Every window sees the rows that `qualify` drops, and none sees the items of `unnest`.
        for expr in clauses.later_exprs() {
            node = steps
                .provide_some(node, expr, |step| matches!(step.operator, Operator::Window(..)));
        }
        if let Some(qualify) = clauses.qualify.take() {
            node = steps.filter(node, qualify);
        }
        for expr in clauses.later_exprs() {
            node = steps.provide(node, expr);
        }

        let Clauses { items, distinct, order, offset, limit, .. } = clauses;
        let first_of_each = |node: Node, keys: Vec<Expr>| {
            node.then(Operator::Distinct(steps.number().into_iter().chain(keys).collect()))
        };
        if let Distinct::Rows = distinct {
            node = first_of_each(node, items.iter().map(|item| item.expr.clone()).collect());
        }
        if !order.is_empty() {
            node = node.then(Operator::Sort(order));
        }
        if let Distinct::On(keys) = distinct {
            node = first_of_each(node, keys);
        }
        if offset > 0 || limit.is_some() {
            node = match steps.number() {
                Some(number) => self.limit_each(node, number, offset, limit),
                None => node.then(Operator::Limit { offset, count: limit }),
            };
        }
        // The items come last, so that they are worked out only for the rows that stay.
        let relation = self.project(node, items);
        Ok(Relation { correlation: steps.correlation, ..relation })
    }

    /// A limit for each value of a key.
    fn limit_each(&mut self, node: Node, key: Expr, offset: usize, limit: Option<usize>) -> Node {
        let id = self.new_id();
        let window = Window {
            function: Function::RowNumber,
            partition: vec![key],
            order: Vec::new(),
            frame: [Bound::Unbounded, Bound::Unbounded],
        };
        let count = |rows: usize| Expr::integer(rows.try_into().unwrap_or(i64::MAX));
        let mut conditions = vec![column(&id).test(GREATER, count(offset))];
        if let Some(limit) = limit {
            conditions.push(column(&id).test(LESS | EQUAL, count(offset.saturating_add(limit))));
        }
        node.then(Operator::Window(id, window)).filter(conditions)
    }

    fn project(&mut self, node: Node, items: Vec<Item>) -> Relation {
        let mut computed = Vec::new();
        let mut fields = Vec::new();
        for Item { name, expr, reading } in items {
            let id = match expr {
                Expr::Column(id) => id,
                expr => {
                    let id = self.id_for(&name);
                    computed.push((id.clone(), expr));
                    id
                }
            };
            fields.push(Field { reading, ..Field::new(name, id) });
        }
        Relation::new(node.compute(computed), fields)
    }
}
