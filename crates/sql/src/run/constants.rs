//! Runs the subqueries that have one value for all rows, and writes those values into the query. The
//! scans that use them then stay fused, and can skip rows by a file's statistics.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use column::time::Zone;
use column::{Kind, Names, Number, Result};
use expr::Expr;
use operators::subquery::too_many_rows;
use operators::table::{Column, Table};

use super::dates::cast_dates_by_value;
use super::spelling::spell_texts;
use super::{Need, Runner};
use crate::node::{BoundQuery, Node, Operator, Scan, Test, column};

impl Runner<'_> {
    /// Readies a query's tree to be run.
    pub(super) fn prepare(&mut self, query: &mut BoundQuery) -> Result<()> {
        let nodes = query.constants.iter().map(|(node, _)| node).chain([&query.root]);
        self.executor.expect_text(nodes.map(|node| node.bytes(Scan::is_text)).sum());
        let mut values = Vec::new();
        for (mut node, test) in std::mem::take(&mut query.constants) {
            fill_in(&mut node, &values);
            cast_dates_by_value(&mut node);
            spell_texts(&mut node);
            values.push(self.constant(node, &test)?);
        }
        fill_in(&mut query.root, &values);
        cast_dates_by_value(&mut query.root);
        spell_texts(&mut query.root);
        self.look_ahead(
            &query.root,
            &Need::ordered(query.columns.iter().map(|(_, id)| id.clone())),
        );
        Ok(())
    }

    fn constant(&mut self, node: Node, test: &Test) -> Result<Expr> {
        // One row shows that there are any, and two that there are too many.
        let count = Some(if test.column().is_some() { 2 } else { 1 });
        let node = node.then(Operator::Limit { offset: 0, count });
        let need = Need::ordered(test.column().cloned());
        self.look_ahead(&node, &need);
        let table = self.table(node, &need)?;
        match (test, table.rows) {
            (Test::Exists, rows) => Ok(Expr::Truth(rows > 0)),
            (_, 0) => Ok(Expr::NULL),
            (_, 1) => self.executor.install(|| self.literal_of(&table.load(0..1)?.columns[0])),
            _ => Err(too_many_rows()),
        }
    }

    /// The expression for a column's one value, as a user would type that.
    pub(super) fn literal_of(&self, values: &Column) -> Result<Expr> {
        let data_type = values.field.data_type();
        let kind = column::arrays::kind_of(&values.field);
        if values.values.logical_null_count() > 0 {
            return Ok(Expr::NULL);
        }
        let table = Table { rows: 1, columns: vec![values.clone()] };
        let as_text = Expr::Cast(Kind::Text, column(values.name()).into());
        let texts = self.executor.evaluate(&table, &[&as_text])?.remove(0).values;
        let text = texts.as_string_view().value(0).to_owned();
        if let DataType::Timestamp(_, Some(zone)) = data_type
            && Zone::named(zone).is_some_and(|zone| !zone.is_utc())
        {
            return Ok(Expr::Cast(Kind::Timestamp, Expr::Text(text).into()).in_zone(zone));
        }
        Ok(match kind {
            Some(Kind::Text) => Expr::Text(text),
            Some(Kind::Bool) => Expr::Truth(text == "true"),
            Some(kind) if kind.is_time() => Expr::Cast(kind, Expr::Text(text).into()),
            None if data_type.is_temporal() => Expr::Cast(Kind::Timestamp, Expr::Text(text).into()),
            // A long decimal equals the double that was made of it, but not that double's own digits.
            _ if data_type.is_floating() => {
                Expr::Number(Number::stored(text.parse().unwrap_or(f64::NAN)))
            }
            _ => expr::parse(&text, &Names::default())?,
        })
    }
}

fn fill_in(node: &mut Node, values: &[Expr]) {
    if values.is_empty() {
        return;
    }
    node.each_expr(&mut |expr| {
        *expr = expr.replaced(&mut |part| match part {
            Expr::Input(input) => Some(values[input.index as usize].clone()),
            _ => None,
        });
    });
}
