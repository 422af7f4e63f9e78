//! A whole query: its `with`, its body, its order and its limit.

use std::sync::Arc;

use expr::MOST_DEPTH;
use sqlparser::ast::{self, SetExpr};

use super::level::Level;
use super::{Binder, Relation};
use crate::fault::{Fault, Result, refuse_any};
use crate::node::Id;

/// A query within another counts as so many operations.
const QUERY_DEPTH: usize = 2;

/// What a query stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Table,
    /// A part of an expression, which may use that expression's columns.
    Subquery,
}

/// A table of a `with`. It is bound anew wherever it is used.
pub struct CommonTable {
    pub alias: ast::TableAlias,
    pub query: Arc<ast::Query>,
    /// What tells it from any other of its name.
    pub id: Id,
}

/// The clauses that follow a query's body.
#[derive(Clone, Copy, Default)]
pub struct Tail<'t> {
    pub order: Option<&'t ast::OrderBy>,
    pub offset: usize,
    pub limit: Option<usize>,
}

impl Binder<'_> {
    pub(super) fn query(&mut self, query: &ast::Query, role: Role) -> Result<Relation> {
        refuse_any(&[
            (!query.locks.is_empty() || query.for_clause.is_some(), "for"),
            (query.settings.is_some(), "settings"),
            (query.format_clause.is_some(), "format"),
            (!query.pipe_operators.is_empty(), "|>"),
            (query.with.as_ref().is_some_and(|with| with.recursive), "with recursive"),
        ])?;
        self.depth += QUERY_DEPTH;
        if self.depth > MOST_DEPTH {
            let most = MOST_DEPTH / QUERY_DEPTH;
            let cause =
                format!("queries and views lie more than {most} deep, or a view reads itself");
            return Err(cause.into());
        }
        let outer_tables = self.common_tables.len();
        for table in query.with.iter().flat_map(|with| &with.cte_tables) {
            let query = Arc::new(ast::Query::clone(&table.query));
            let id = self.new_id();
            self.common_tables.push(CommonTable { alias: table.alias.clone(), query, id });
        }
        let tail = self.tail(query)?;
        let relation = self.body(&query.body, tail, role)?;
        self.common_tables.truncate(outer_tables);
        self.depth -= QUERY_DEPTH;
        Ok(relation)
    }

    pub(super) fn body(&mut self, body: &SetExpr, tail: Tail<'_>, role: Role) -> Result<Relation> {
        let has_tail = tail.order.is_some() || tail.offset > 0 || tail.limit.is_some();
        let relation = match body {
            SetExpr::Select(select) => return self.select(select, tail, role),
            SetExpr::Query(query) if !has_tail => return self.query(query, role),
            SetExpr::Query(query) => self.query(query, Role::Table)?,
            SetExpr::SetOperation { .. } => self.set_operations(body)?,
            SetExpr::Values(values) => {
                self.values(&Vec::from_iter(values.rows.iter().map(|row| &row.content[..])))?
            }
            _ => return Err(Fault::unsupported("a statement within a query")),
        };
        if has_tail { self.select_all(relation, tail) } else { Ok(relation) }
    }

    fn tail<'t>(&mut self, query: &'t ast::Query) -> Result<Tail<'t>> {
        let (mut limit, offset) = match &query.limit_clause {
            None => (None, None),
            Some(ast::LimitClause::LimitOffset { limit, offset, limit_by })
                if limit_by.is_empty() =>
            {
                (limit.as_ref(), offset.as_ref().map(|offset| &offset.value))
            }
            Some(_) => return Err(Fault::unsupported("this form of `limit`")),
        };
        let mut tail = Tail { order: query.order_by.as_ref(), ..Tail::default() };
        if let Some(fetch) = &query.fetch {
            refuse_any(&[
                (fetch.with_ties, "with ties"),
                (fetch.percent, "percent"),
                (limit.is_some(), "limit … fetch"),
            ])?;
            // `fetch first row only` has no number.
            tail.limit = Some(1);
            limit = fetch.quantity.as_ref();
        }
        self.within(Level::default(), |binder| {
            if let Some(limit) = limit {
                tail.limit = Some(binder.count(limit, "`limit`")?);
            }
            if let Some(offset) = offset {
                tail.offset = binder.count(offset, "`offset`")?;
            }
            Ok(())
        })?;
        Ok(tail)
    }
}
