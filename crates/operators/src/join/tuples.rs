//! The rows of a join, as the numbers of their rows in its tables. A column is gathered only when
//! something needs its values.

use std::sync::Arc;

use column::Result;
use expr::Expr;
use rayon::prelude::*;

use crate::Executor;
use crate::parallel::concatenate;
use crate::table::{Column, NO_ROW, Table};

#[derive(Clone)]
pub struct Member<'a> {
    /// Its place among the join's tables.
    pub place: usize,
    pub table: &'a Table,
    /// Its row in each tuple. Without them it has each row once, in order.
    pub rows: Option<Arc<Vec<u32>>>,
}

#[derive(Clone)]
pub struct Tuples<'a> {
    pub count: usize,
    pub members: Vec<Member<'a>>,
}

impl<'a> Tuples<'a> {
    /// The rows of one table.
    pub fn of(place: usize, table: &'a Table) -> Self {
        Self { count: table.rows, members: vec![Member { place, table, rows: None }] }
    }

    pub fn has(&self, name: &str) -> bool {
        self.members.iter().any(|member| member.table.column(name).is_some())
    }

    /// Whether an expression has columns, and only its own.
    pub fn covers(&self, expr: &Expr) -> bool {
        let columns = expr.columns();
        !columns.is_empty() && columns.iter().all(|name| self.has(name))
    }

    /// These of its tuples, which may repeat or be [`NO_ROW`].
    pub fn select(&self, chosen: &[u32]) -> Self {
        // Where each row has one partner, its columns need not be gathered.
        let stays = |(at, &own): (usize, &u32)| at == own as usize;
        if chosen.len() == self.count && chosen.par_iter().enumerate().all(stays) {
            return self.clone();
        }
        let select = |member: &Member<'a>| {
            let rows = match &member.rows {
                None => concatenate(&[chosen]),
                Some(rows) => chosen
                    .par_iter()
                    .map(|&at| rows.get(at as usize).copied().unwrap_or(NO_ROW))
                    .collect(),
            };
            Member { rows: Some(rows.into()), ..*member }
        };
        Self { count: chosen.len(), members: self.members.iter().map(select).collect() }
    }

    /// Each of its tuples with the one in the same place of others.
    pub fn beside(mut self, others: Self) -> Self {
        self.members.extend(others.members);
        self
    }

    /// Its columns whose names are `wanted`.
    pub fn gather(&self, wanted: impl Fn(&str) -> bool + Copy) -> Result<Table> {
        let mut columns = Vec::new();
        for Member { table, rows, .. } in &self.members {
            let own = table.only(wanted);
            columns.extend(rows.as_ref().map_or(Ok(own.clone()), |rows| own.take(rows))?.columns);
        }
        Ok(Table { rows: self.count, columns })
    }

    /// The values of expressions on each tuple.
    pub fn evaluate(&self, executor: &Executor<'_>, exprs: &[&Expr]) -> Result<Vec<Column>> {
        let names = Vec::from_iter(exprs.iter().flat_map(|expr| expr.columns()));
        executor.evaluate(&self.gather(|name| names.contains(&name))?, exprs)
    }
}
