//! Between operators a text file's cells have their column's type, so `1.50` is 1.5. Where its spelling can
//! show, a cell travels as text too, and the answer is then the one that a single pass gives.

use std::collections::HashMap;

use column::Kind;
use expr::Expr;

use crate::node::{Id, Node, Operator, Query, column, spelling_of};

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
        _ => {}
    });
    all
}

/// Has the cells that reach an output of text keep their spelling, as in `convert` and `groupby`.
pub fn spell_outputs(query: &mut Query) {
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
    for input in &mut node.inputs {
        spell_texts(input);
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
