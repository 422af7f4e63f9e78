//! The tables that `explain`, `describe` and `--functions` give.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, StringArray};
use arrow_schema::Schema;
use column::type_name;
use expr::{Expr, FUNCTIONS, Function};
use operators::join::JoinKind;
use operators::sets::SetOperation;
use operators::table::Column;
use operators::{Relation, Step, Table};

use crate::catalog::Catalog;
use crate::node::{BoundQuery, Node, Operator, Test};

pub fn name_of(operator: &Operator) -> &'static str {
    match operator {
        Operator::Scan(_) => "scan",
        Operator::Numbers(..) => "values",
        Operator::Filter(_) => "filter",
        Operator::Compute(_) => "compute",
        Operator::Aggregate { .. } => "aggregate",
        Operator::Inner(_) => "join",
        Operator::Join(JoinKind::Left, _) => "left join",
        Operator::Join(JoinKind::Right, _) => "right join",
        Operator::Join(JoinKind::Full, _) => "full join",
        Operator::Join(JoinKind::Semi, _) => "semi join",
        Operator::Join(JoinKind::Anti, _) => "anti join",
        Operator::Join(JoinKind::AsOf, _) => "asof join",
        Operator::Join(JoinKind::LeftAsOf, _) => "asof left join",
        Operator::Sort(_) => "sort",
        Operator::Limit { .. } => "limit",
        Operator::Distinct(_) => "distinct",
        Operator::Window(..) => "window",
        Operator::Leaders(..) => "first rows of partitions",
        Operator::Unnest(..) => "unnest",
        Operator::Set(set) => match set.operation {
            SetOperation::Union => "union",
            SetOperation::Intersect => "intersect",
            SetOperation::Except => "except",
        },
        Operator::Subquery(subquery) => match subquery.test {
            Test::Exists => "exists",
            Test::Scalar(_) => "subquery",
            Test::Contains(..) => "in",
        },
        Operator::Domain(_) => "outer values",
        Operator::Shared(_) => "shared",
    }
}

fn texts<'a>(cells: impl IntoIterator<Item = impl AsRef<str> + 'a>) -> ArrayRef {
    Arc::new(StringArray::from_iter_values(cells))
}

fn table_of<const N: usize>(columns: [(&str, ArrayRef); N]) -> Relation {
    let rows = columns[0].1.len();
    Table { rows, columns: columns.map(|(name, values)| Column::new(name, values)).into() }.into()
}

/// A line for each operator, with its inputs set in below it.
pub fn plan(mut query: BoundQuery) -> Relation {
    let mut lines = Vec::new();
    add_lines(&mut query.root, 0, &mut lines);
    for (node, _) in &mut query.constants {
        lines.push("constant".into());
        add_lines(node, 1, &mut lines);
    }
    table_of([("plan", texts(lines))])
}

fn add_lines(node: &mut Node, depth: usize, lines: &mut Vec<String>) {
    let mut line = "  ".repeat(depth) + name_of(&node.operator);
    if let Operator::Scan(scan) = &node.operator {
        line += &format!(" {}", scan.reading.input.name);
    }
    let exprs = node.operator.exprs_mut();
    let mut used = Vec::new();
    for id in exprs.iter().flat_map(|expr| Expr::columns(expr)) {
        // The others are computed, and have no name that a user would know.
        if !id.starts_with('#') && !used.contains(&id) {
            used.push(id);
        }
    }
    if !used.is_empty() {
        line += &format!(": {}", used.join(", "));
    }
    lines.push(line);
    for input in &mut node.inputs {
        add_lines(input, depth + 1, lines);
    }
}

/// A row for each step that has run.
pub fn analysis(steps: &[Step]) -> Relation {
    let rows = steps.iter().map(|step| step.rows as i64);
    let seconds = steps.iter().map(|step| step.time.as_micros() as f64 / 1e6);
    table_of([
        ("operator", texts(steps.iter().map(|step| &step.name))),
        ("rows", Arc::new(Int64Array::from_iter_values(rows))),
        ("seconds", Arc::new(Float64Array::from_iter_values(seconds))),
        ("device", texts(steps.iter().map(|step| if step.is_on_gpu { "gpu" } else { "cpu" }))),
    ])
}

/// A row for each column, as `warpmill schema` gives.
pub fn description(schema: &Schema) -> Relation {
    let fields = schema.fields();
    table_of([
        ("column", texts(fields.iter().map(|field| field.name()))),
        ("type", texts(fields.iter().map(|field| type_name(field.data_type())))),
    ])
}

/// A row for each table and view.
pub fn tables(catalog: &Catalog) -> Relation {
    table_of([("name", texts(catalog.names()))])
}

/// A row for each function.
pub fn functions() -> Relation {
    let each = |text: fn(&Function) -> String| texts(FUNCTIONS.iter().map(text));
    table_of([
        ("kind", each(|own| own.family.name().into())),
        ("function", each(|own| format!("{}({})", own.name(), own.example))),
        ("aliases", each(|own| own.names[own.name().len()..].trim().into())),
        ("gives", each(|own| own.meaning.into())),
    ])
}
