//! A cast to text goes by its operand's type. So `day::text` is `2024-01-31` even if a text file has
//! `31.01.2024`, as it is once those rows are a table or Parquet.

use std::collections::HashMap;

use column::Kind;
use expr::Expr;
use expr::layout::COALESCE;

use crate::node::{Id, Node, Operator};

/// The columns of times that their files do not write in ISO form, each with its type.
type Dates = HashMap<Id, Kind>;

/// Has a tree's casts to text take the values of such columns, and not their spellings.
pub fn cast_dates_by_value(root: &mut Node) {
    visit(root, &mut Dates::new());
}

fn visit(node: &mut Node, dates: &mut Dates) {
    for input in &mut node.inputs {
        visit(input, dates);
        // A subquery's second input needs these, and they come from its first.
        if let Operator::Subquery(subquery) = &node.operator {
            add_copies(&subquery.correlation.parameters, dates);
        }
    }
    for expr in node.operator.exprs_mut() {
        *expr = expr.replaced(&mut |part| by_value(part, dates));
    }
    match &node.operator {
        Operator::Scan(scan) => {
            for (id, heading) in &scan.columns {
                dates.extend(heading.respelled_time.map(|kind| (id.clone(), kind)));
            }
        }
        Operator::Aggregate { keys, .. } => add_copies(keys, dates),
        Operator::Set(set) => {
            for (place, id) in set.columns.iter().enumerate() {
                let kinds = set.sources.iter().filter_map(|sources| dates.get(&sources[place]));
                let widest = kinds.copied().max();
                dates.extend(widest.map(|kind| (id.clone(), kind)));
            }
        }
        _ => {}
    }
}

/// Adds those of these new columns that are one of the `dates` under another id.
fn add_copies(columns: &[(Id, Expr)], dates: &mut Dates) {
    for (id, value) in columns {
        if let Expr::Column(own) = value
            && let Some(&kind) = dates.get(own)
        {
            dates.insert(id.clone(), kind);
        }
    }
}

/// What takes the place of an expression, if that casts one of the `dates` to text.
fn by_value(expr: &Expr, dates: &Dates) -> Option<Expr> {
    let Expr::Cast(Kind::Text, operand) = expr else { return None };
    let Expr::Column(id) = &**operand else { return None };
    // A column takes the type of its alternative. A cast to a date would drop a later row's clock unseen.
    let alternative = Expr::Cast(*dates.get(id)?, Expr::NULL.into());
    let value = Expr::Function(COALESCE, 0, vec![Expr::clone(operand), alternative]);
    Some(Expr::Cast(Kind::Text, value.into()))
}
