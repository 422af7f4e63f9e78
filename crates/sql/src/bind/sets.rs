//! `union`, `intersect`, `except` and `values`.

use expr::Expr;
use expr::layout::{CHOOSE, EQUAL};
use operators::sets::SetOperation;
use sqlparser::ast::{self, SetExpr, SetOperator, SetQuantifier};

use super::level::{Field, Level};
use super::query::{Role, Tail};
use super::{Binder, Relation};
use crate::fault::{Fault, Result};
use crate::node::{Node, Operator, Set, column};

impl Binder<'_> {
    pub(super) fn set_operations(&mut self, mut body: &SetExpr) -> Result<Relation> {
        // A chain of them is a tree that leans to the left.
        let mut later = Vec::new();
        while let SetExpr::SetOperation { left, op, set_quantifier, right } = body {
            let operation = match op {
                SetOperator::Union => SetOperation::Union,
                SetOperator::Intersect => SetOperation::Intersect,
                SetOperator::Except | SetOperator::Minus => SetOperation::Except,
            };
            let keeps_repeats = match set_quantifier {
                SetQuantifier::All => true,
                SetQuantifier::None | SetQuantifier::Distinct => false,
                _ => return Err(Fault::unsupported("`by name`")),
            };
            later.push((operation, keeps_repeats, right));
            body = left;
        }
        later.reverse();

        let mut combined = self.body(body, Tail::default(), Role::Table)?;
        // Unions of one kind are one operator, so that a long chain copies its rows once.
        let is_same_union = |one: &(_, bool, _), other: &(_, bool, _)| {
            one.0 == SetOperation::Union && (one.0, one.1) == (other.0, other.1)
        };
        for run in later.chunk_by(is_same_union) {
            let mut relations = vec![combined];
            for (_, _, right) in run {
                relations.push(self.body(right, Tail::default(), Role::Table)?);
            }
            let (operation, keeps_repeats, _) = run[0];
            combined = self.combine(relations, operation, keeps_repeats)?;
        }
        Ok(combined)
    }

    fn combine(
        &mut self,
        relations: Vec<Relation>,
        operation: SetOperation,
        keeps_repeats: bool,
    ) -> Result<Relation> {
        let first = &relations[0].fields;
        if let Some(other) = relations.iter().find(|other| other.fields.len() != first.len()) {
            return Err(format!(
                "queries that are combined need as many columns, but one has {} and another {}",
                first.len(),
                other.fields.len()
            )
            .into());
        }
        let renewed = |field: &Field| Field::new(field.name.clone(), self.id_for(&field.name));
        let fields = Vec::from_iter(first.iter().map(renewed));
        let ids = |fields: &[Field]| fields.iter().map(|field| field.id.clone()).collect();
        let sources = relations.iter().map(|relation| ids(&relation.fields)).collect();
        let set = Set { operation, keeps_repeats, columns: ids(&fields), sources };
        let inputs = relations.into_iter().map(|relation| relation.node).collect();
        Ok(Relation::new(Node::new(Operator::Set(set), inputs), fields))
    }

    /// A table of these rows. Each column is a choice by the number of the row.
    pub(super) fn values(&mut self, rows: &[&[ast::Expr]]) -> Result<Relation> {
        self.count_part()?;
        let width = rows.first().map_or(1, |row| row.len());
        if rows.iter().any(|row| row.len() != width) {
            return Err("the rows of `values` must all have as many columns".into());
        }
        let number = self.new_id();
        let mut choices = vec![vec![Expr::NULL]; width];
        let ((), level) = self.within(Level::default(), |binder| {
            for (row, trees) in (0..).zip(rows) {
                for (choice, tree) in choices.iter_mut().zip(*trees) {
                    choice.push(column(&number).test(EQUAL, Expr::integer(row)));
                    choice.push(binder.expr(tree)?);
                }
            }
            Ok(())
        })?;
        if level.has_aggregate || !level.steps.is_empty() {
            return Err(Fault::unsupported(
                "an aggregate, a window or `in (select …)` within `values`",
            ));
        }

        let mut fields = Vec::new();
        let mut columns = Vec::new();
        for (at, choice) in choices.into_iter().enumerate() {
            let name = format!("col{at}");
            let id = self.id_for(&name);
            columns.push((id.clone(), Expr::Function(CHOOSE, 0, choice)));
            fields.push(Field::new(name, id));
        }
        let numbers = Node::new(Operator::Numbers(number, rows.len()), Vec::new());
        Ok(Relation::new(numbers.compute(columns), fields))
    }
}
