//! Between operators a text file's cells have their column's type, so `1.50` is 1.5. Where its spelling can
//! show, a cell travels as text too, and the answer is then the one that a single pass gives.

use crate::node::{Ids, Node, Operator, Query, column, spelling_of};

/// The columns of a node that are cells of text files.
fn cells_of(node: &Node) -> Ids {
    let mut cells = Ids::new();
    node.each_visible(&mut |operator| {
        if let Operator::Scan(scan) = operator {
            let untyped = scan.columns.iter().filter(|(_, heading)| !heading.is_stated);
            cells.extend(untyped.map(|(id, _)| id.clone()));
        }
    });
    cells
}

/// Has the cells that reach an output of text keep their spelling, as in `convert`.
pub fn spell_outputs(query: &mut Query) {
    let cells = cells_of(&query.root);
    for (_, id) in &mut query.columns {
        if cells.contains(id) {
            *id = spelling_of(id);
        }
    }
}

/// The same for those that a tree's expressions use as text.
pub fn spell_texts(node: &mut Node) {
    let mut cells = Ids::new();
    for input in &mut node.inputs {
        spell_texts(input);
        cells.extend(cells_of(input));
    }
    for expr in node.operator.exprs_mut() {
        *expr = expr.with_spellings(&|id| cells.contains(id).then(|| column(&spelling_of(id))));
    }
}
