//! `t pivot (sum(x) for key in ('a', 'b'))`, which groups by all other columns and has a filtered
//! aggregate for each value.

use sqlparser::ast::{self, BinaryOperator, ExprWithAlias, PivotValueSource};

use super::assemble::Clauses;
use super::items::{Item, item_of};
use super::level::Level;
use super::{Binder, Relation};
use crate::fault::{Fault, Result};

/// An aggregate of only the rows in which a key has a value.
fn filtered(call: &ast::Expr, key: &ast::Expr, value: &ast::Expr) -> Result<ast::Expr> {
    let ast::Expr::Function(mut function) = call.clone() else {
        return Err(format!("a pivot takes aggregates, and `{call}` is none").into());
    };
    let mut test = ast::Expr::IsNotDistinctFrom(key.clone().into(), value.clone().into());
    if let Some(own) = function.filter {
        test = ast::Expr::BinaryOp { left: own, op: BinaryOperator::And, right: test.into() };
    }
    function.filter = Some(test.into());
    Ok(ast::Expr::Function(function))
}

/// What a value or an aggregate adds to the name of a column.
fn name_of(part: &ExprWithAlias) -> String {
    match (&part.alias, &part.expr) {
        (Some(alias), _) => alias.value.clone(),
        (None, ast::Expr::Value(value)) => {
            value.value.clone().into_string().unwrap_or(value.to_string())
        }
        (None, tree) => tree.to_string(),
    }
}

impl Binder<'_> {
    pub(super) fn pivot(
        &mut self,
        from: Relation,
        calls: &[ExprWithAlias],
        key: &[ast::Expr],
        values: &PivotValueSource,
    ) -> Result<Relation> {
        let ([key], PivotValueSource::List(values)) = (key, values) else {
            return Err(Fault::unsupported(
                "a pivot on several keys, or without a list of values,",
            ));
        };
        let (cells, level) = self.within(Level::over(from.fields), |binder| {
            let mut cells = Vec::new();
            for value in values {
                for call in calls {
                    binder.count_part()?;
                    let mut name = name_of(value);
                    if calls.len() > 1 || call.alias.is_some() {
                        name = format!("{name}_{}", name_of(call));
                    }
                    let expr = binder.expr(&filtered(&call.expr, key, &value.expr)?)?;
                    cells.push(Item { name, expr, reading: None });
                }
            }
            Ok(cells)
        })?;
        self.readings.are_all_used = true;
        let others = level
            .fields
            .iter()
            .filter(|field| field.is_listed() && !level.used.contains(&field.id));
        let mut items = Vec::from_iter(others.map(item_of));
        let keys = Some(items.iter().map(|item| item.expr.clone()).collect());
        items.extend(cells);
        self.assemble(from.node, level, Clauses { items, keys, ..Clauses::default() })
    }
}
