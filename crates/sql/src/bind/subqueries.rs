//! Subqueries within expressions.

use column::Kind;
use expr::layout::NOT;
use expr::{Expr, Input};
use sqlparser::ast::{self, BinaryOperator};

use super::level::Step;
use super::query::Role;
use super::{Binder, Relation};
use crate::fault::Result;
use crate::node::{Correlation, Id, Operator, Subquery, Test, column};

impl Binder<'_> {
    /// The value of a tree that asks something of a subquery. It gives nothing for any other.
    pub(super) fn subquery_test(&mut self, tree: &ast::Expr) -> Result<Option<Expr>> {
        use ast::Expr as Sql;
        let negated_if = |negated: bool, test: Expr| if negated { test.unary(NOT) } else { test };
        Ok(Some(match tree {
            Sql::Subquery(query) => {
                let relation = self.query(query, Role::Subquery)?;
                let test = Test::Scalar(only_column(&relation)?);
                self.ask(relation, test)?
            }
            Sql::Exists { subquery, negated } => {
                let relation = self.query(subquery, Role::Subquery)?;
                negated_if(*negated, self.ask(relation, Test::Exists)?)
            }
            Sql::In { expr, target: ast::InTarget::Subquery(query), negated, global: false } => {
                negated_if(*negated, self.contains(query, expr)?)
            }
            Sql::AnyOp { left, compare_op: BinaryOperator::Eq, right, .. } => {
                let Sql::Subquery(query) = &**right else { return Ok(None) };
                self.contains(query, left)?
            }
            Sql::AllOp { left, compare_op: BinaryOperator::NotEq, right } => {
                let Sql::Subquery(query) = &**right else { return Ok(None) };
                self.contains(query, left)?.unary(NOT)
            }
            _ => return Ok(None),
        }))
    }

    fn contains(&mut self, query: &ast::Query, operand: &ast::Expr) -> Result<Expr> {
        let operand = self.expr(operand)?;
        let relation = self.query(query, Role::Subquery)?;
        let test = Test::Contains(only_column(&relation)?, operand);
        self.ask(relation, test)
    }

    /// What stands for a subquery's answer.
    fn ask(&mut self, Relation { node, correlation, .. }: Relation, test: Test) -> Result<Expr> {
        self.count_part()?;
        if correlation.is_none() && !matches!(test, Test::Contains(..)) {
            let index = self.constants.len() as u32;
            self.constants.push((node, test));
            // It is replaced before any type is asked for.
            return Ok(Expr::Input(Input { index, kind: Kind::Text, origin: None }));
        }
        let correlation = match correlation {
            Some(correlation) => correlation,
            None => Correlation { number: self.new_id(), parameters: Vec::new() },
        };
        let id = self.new_id();
        let subquery = Subquery { id: id.clone(), test, correlation, is_required: false };
        let operator = Operator::Subquery(subquery);
        let step = Step { id: id.clone(), operator, subquery: Some(node), is_by_group: false };
        self.level().steps.push(step);
        Ok(column(&id))
    }
}

fn only_column(relation: &Relation) -> Result<Id> {
    match &relation.fields[..] {
        [only] => Ok(only.id.clone()),
        all => Err(format!("this subquery must give one column, but gives {}", all.len()).into()),
    }
}
