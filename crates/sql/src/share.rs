//! Decides which views and tables of `with` are worked out once for all their uses in a statement.

use std::collections::HashMap;

use crate::node::{Node, Operator, Shared};

/// Whether keeping a table's rows costs little and changes nothing. Groups are as a rule few, and no
/// condition from above could have reached their scan. A key from a text file would lose its spelling.
pub fn is_worth_sharing(node: &Node) -> bool {
    gives_groups(node) && has_stated_types(node)
}

fn gives_groups(node: &Node) -> bool {
    match node.operator {
        Operator::Aggregate { .. } => true,
        Operator::Filter(_) | Operator::Compute(_) | Operator::Sort(_) | Operator::Limit { .. } => {
            gives_groups(&node.inputs[0])
        }
        _ => false,
    }
}

fn has_stated_types(node: &Node) -> bool {
    match &node.operator {
        Operator::Scan(scan) => scan.columns.iter().all(|(_, heading)| heading.is_stated),
        _ => node.inputs.iter().all(has_stated_types),
    }
}

/// Takes the mark off each table that these trees use only once, so that it fuses with what follows.
pub fn unmark_single_uses(mut trees: Vec<&mut Node>) {
    let mut uses = HashMap::new();
    for tree in &trees {
        count_uses(tree, &mut uses);
    }
    for tree in &mut trees {
        unmark(tree, &uses);
    }
}

fn count_uses(node: &Node, uses: &mut HashMap<String, usize>) {
    if let Operator::Shared(Shared { table, .. }) = &node.operator {
        *uses.entry(table.clone()).or_default() += 1;
    }
    for input in &node.inputs {
        count_uses(input, uses);
    }
}

fn unmark(node: &mut Node, uses: &HashMap<String, usize>) {
    for input in &mut node.inputs {
        unmark(input, uses);
    }
    if matches!(&node.operator, Operator::Shared(shared) if uses[&shared.table] == 1) {
        *node = node.inputs.remove(0);
    }
}
