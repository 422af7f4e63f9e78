//! Decides which views and tables of `with` are worked out once for all their uses in a statement.

use std::collections::{HashMap, HashSet};

use crate::node::{BoundQuery, Id, Ids, Node, Operator, Shared};

/// Whether keeping a table's rows costs little and changes nothing. Groups are as a rule few, and no
/// condition from above could have reached their scan. A shared table would lack the spellings of a text file's keys.
pub fn is_worth_sharing(node: &Node) -> bool {
    gives_groups(node) && !reads_text(node)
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

fn reads_text(node: &Node) -> bool {
    match &node.operator {
        Operator::Scan(scan) => scan.is_text(),
        _ => node.inputs.iter().any(reads_text),
    }
}

/// How a statement uses one table.
#[derive(Default)]
struct Uses {
    count: usize,
    /// The places of the columns that any of them reads.
    places: HashSet<usize>,
}

/// Leaves each shared table only the columns that some use reads. One that is used only once is no longer
/// shared, so that it fuses with what follows.
pub fn settle(query: &mut BoundQuery) {
    let mut read = Ids::from_iter(query.columns.iter().map(|(_, id)| id.clone()));
    read.extend(query.constants.iter().filter_map(|(_, test)| test.column().cloned()));
    each_node(query, &mut |node| note_read_columns(&mut node.operator, &mut read));

    let mut all = HashMap::<String, Uses>::new();
    each_node(query, &mut |node| {
        let Operator::Shared(Shared { table, columns }) = &node.operator else { return };
        let uses = all.entry(table.clone()).or_default();
        uses.count += 1;
        uses.places.extend((0..columns.len()).filter(|&place| read.contains(&columns[place])));
    });

    each_node(query, &mut |node| {
        let Operator::Shared(Shared { table, columns }) = &mut node.operator else { return };
        let Uses { count, places } = &all[table];
        if *count == 1 {
            *node = node.inputs.remove(0);
            return;
        }
        let kept = (0..columns.len()).filter(|place| places.contains(place));
        *columns = kept.map(|place| columns[place].clone()).collect();
    });
}

fn note_read_columns(operator: &mut Operator, read: &mut Ids) {
    for expr in operator.exprs_mut() {
        read.extend(expr.columns().into_iter().map(Id::from));
    }
    match operator {
        Operator::Set(set) => read.extend(set.sources.iter().flatten().cloned()),
        Operator::Subquery(subquery) => read.extend(subquery.test.column().cloned()),
        _ => {}
    }
}

/// Visits all nodes of a query, each after its inputs.
fn each_node(query: &mut BoundQuery, visit: &mut dyn FnMut(&mut Node)) {
    fn descend(node: &mut Node, visit: &mut dyn FnMut(&mut Node)) {
        for input in &mut node.inputs {
            descend(input, visit);
        }
        visit(node);
    }
    for (node, _) in &mut query.constants {
        descend(node, visit);
    }
    descend(&mut query.root, visit);
}
