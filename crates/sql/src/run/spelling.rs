//! Between operators a text file's cells have their column's type, so `1.50` is 1.5. Where its spelling can
//! show, a cell travels as text too, and the answer is then the one that a single pass gives.

use std::collections::HashMap;

use column::Kind;
use expr::Expr;

use crate::node::{
    BoundQuery, Correlation, Id, Ids, Node, Operator, column, is_spelling, spelling_of,
};

/// A column that has cells of a text file.
#[derive(Clone, Copy)]
struct Cells {
    /// See [`Heading::prints_alike`](crate::input::Heading::prints_alike).
    print_alike: bool,
    are_keys: bool,
}

/// The columns of a node that are cells of text files, or the keys of groups by such.
fn cells_of(node: &Node) -> HashMap<Id, Cells> {
    let mut all = HashMap::new();
    node.each_visible(&mut |visible| match &visible.operator {
        Operator::Scan(scan) => {
            for (id, heading) in scan.columns.iter().filter(|(_, heading)| !heading.is_stated) {
                all.insert(
                    id.clone(),
                    Cells { print_alike: heading.prints_alike, are_keys: false },
                );
            }
        }
        Operator::Aggregate { keys, .. } => {
            let below = cells_of(&visible.inputs[0]);
            for (id, key) in keys {
                if let Expr::Column(own) = key
                    && let Some(&cells) = below.get(own)
                {
                    all.insert(id.clone(), Cells { are_keys: true, ..cells });
                }
            }
        }
        Operator::Domain(Correlation { parameters, .. }) => {
            let is_given = |id: &str| parameters.iter().any(|(own, _)| own == id);
            for (id, _) in parameters.iter().filter(|(id, _)| is_given(&spelling_of(id))) {
                all.insert(id.clone(), Cells { print_alike: false, are_keys: false });
            }
        }
        _ => {}
    });
    all
}

/// Has the cells that reach an output of text keep their spelling, as in `convert` and `groupby`.
pub fn spell_outputs(query: &mut BoundQuery) {
    let all = cells_of(&query.root);
    for (_, id) in &mut query.columns {
        // After a join, a key's spelling takes an aggregate of texts, which most keys can do without.
        if all.get(id).is_some_and(|cells| !(cells.are_keys && cells.print_alike)) {
            *id = spelling_of(id);
        }
    }
}

/// The same for those that a tree's expressions use as text. Each group-by also gets the spellings of its
/// keys as aggregates, which are dropped unless something needs them.
pub fn spell_texts(node: &mut Node) {
    let mut cells = HashMap::new();
    for (place, input) in node.inputs.iter_mut().enumerate() {
        match &mut node.operator {
            Operator::Subquery(subquery) if place == 1 => {
                spell_subquery(input, &mut subquery.correlation, &cells);
            }
            _ => spell_texts(input),
        }
        cells.extend(cells_of(input));
    }
    let spelling = |id: &str| cells.contains_key(id).then(|| column(&spelling_of(id)));
    for expr in node.operator.exprs_mut() {
        *expr = expr.with_spellings(&spelling);
    }
    if let Operator::Aggregate { keys, calls } = &mut node.operator {
        for (id, key) in keys {
            if let Expr::Column(own) = key
                && let Some(spelled) = spelling(own)
            {
                let text = Expr::Cast(Kind::Text, spelled.into());
                calls.push((spelling_of(id), Expr::Call("min".into(), vec![text])));
            }
        }
    }
}

/// The same for a subquery, which gets the spellings of the `outer` cells that it uses as text.
fn spell_subquery(inner: &mut Node, correlation: &mut Correlation, outer: &HashMap<Id, Cells>) {
    let spelling = |(id, value): &(Id, Expr)| match value {
        Expr::Column(own) if outer.contains_key(own) => {
            Some((spelling_of(id), column(&spelling_of(own))))
        }
        _ => None,
    };
    let spellings = Vec::from_iter(correlation.parameters.iter().filter_map(spelling));
    correlation.parameters.extend(spellings);
    set_domains(inner, correlation);
    spell_texts(inner);

    let mut used = Ids::new();
    add_used_spellings(inner, &mut used);
    correlation.parameters.retain(|(id, _)| !is_spelling(id) || used.contains(id));
    set_domains(inner, correlation);
}

/// Has the nodes that stand for a subquery's domain give its parameters.
fn set_domains(node: &mut Node, correlation: &Correlation) {
    if let Operator::Domain(own) = &mut node.operator
        && own.number == correlation.number
    {
        own.clone_from(correlation);
    }
    for input in &mut node.inputs {
        set_domains(input, correlation);
    }
}

/// Adds the spellings that a tree needs, given those that are needed of it.
fn add_used_spellings(node: &mut Node, used: &mut Ids) {
    if let Operator::Aggregate { calls, .. } = &mut node.operator {
        calls.retain(|(id, _)| !is_spelling(id) || used.contains(id));
    }
    for expr in node.operator.exprs_mut() {
        used.extend(expr.columns().into_iter().filter(|id| is_spelling(id)).map(Id::from));
    }
    for input in &mut node.inputs {
        add_used_spellings(input, used);
    }
}
