//! Between operators a text file's cells have their column's type, so `1.50` is 1.5. Where its spelling can
//! show, a cell travels as text too, and the answer is then the one that a single pass gives.

use std::collections::HashMap;

use column::Kind;
use expr::Expr;
use operators::sets::SetOperation;

use crate::node::{
    BoundQuery, Correlation, Id, Ids, Node, Operator, Set, column, is_spelling, spelled_by,
    spelling_of,
};

/// A column that has cells of a text file.
#[derive(Clone, Copy)]
struct Cells {
    /// Whether its type is text, so that its values are its spellings.
    are_text: bool,
    are_keys: bool,
    /// How it writes dates, if that is known.
    date_pattern: Option<u32>,
}

/// The columns of a node that are cells of text files, or the keys of groups by such.
fn cells_of(node: &Node) -> HashMap<Id, Cells> {
    let mut all = HashMap::new();
    node.each_visible(&mut |visible| match &visible.operator {
        Operator::Scan(scan) => {
            for (id, heading) in scan.columns.iter().filter(|(_, heading)| !heading.is_stated) {
                all.insert(
                    id.clone(),
                    Cells {
                        are_text: heading.is_text,
                        are_keys: false,
                        date_pattern: heading.date_pattern,
                    },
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
        Operator::Set(set) => {
            let first = cells_of(&visible.inputs[0]);
            for (id, source) in set.columns.iter().zip(&set.sources[0]) {
                if let (Some(id), Some(source)) = (spelled_by(id), spelled_by(source)) {
                    all.insert(id.into(), Cells { are_text: false, ..first[source] });
                }
            }
        }
        Operator::Domain(Correlation { parameters, .. }) => {
            for id in parameters.iter().filter_map(|(id, _)| spelled_by(id)) {
                all.insert(
                    id.into(),
                    Cells { are_text: false, are_keys: false, date_pattern: None },
                );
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
        if all.get(id).is_some_and(|cells| !(cells.are_keys && cells.are_text)) {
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
    if let Operator::Set(set) = &mut node.operator {
        spell_set(set, &mut node.inputs, &cells);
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

/// Gives a set operation the spellings of the columns that get only `cells` from its inputs.
fn spell_set(set: &mut Set, inputs: &mut [Node], cells: &HashMap<Id, Cells>) {
    // The later input of `intersect` or `except` gives no rows.
    let kept_inputs = if set.operation == SetOperation::Union { inputs.len() } else { 1 };
    let (kept, others) = set.sources.split_at_mut(kept_inputs);
    let mut blanks = Vec::new();
    for place in 0..set.columns.len() {
        let all = kept.iter().map(|sources| cells.get(&sources[place]));
        let Some(all) = all.collect::<Option<Vec<_>>>() else { continue };
        // In one column, nobody could tell dates with the day first from those with the month first.
        let agree = |pair: &[&Cells]| {
            pair[0].date_pattern.is_some() && pair[0].date_pattern == pair[1].date_pattern
        };
        if all.iter().all(|cells| cells.are_text) || !all.windows(2).all(agree) {
            continue;
        }
        let spelling = spelling_of(&set.columns[place]);
        for sources in kept.iter_mut() {
            sources.push(spelling_of(&sources[place]));
        }
        if let [sources] = others {
            sources.push(spelling.clone());
            blanks.push((spelling.clone(), Expr::Text(String::new())));
        }
        set.columns.push(spelling);
    }
    if let Some(other) = inputs.get_mut(kept_inputs) {
        *other = other.clone().compute(blanks);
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
    if let Operator::Set(set) = &node.operator {
        let places = (0..set.columns.len()).filter(|&place| used.contains(&set.columns[place]));
        for place in Vec::from_iter(places) {
            used.extend(set.sources.iter().map(|sources| sources[place].clone()));
        }
    }
    for expr in node.operator.exprs_mut() {
        used.extend(expr.columns().into_iter().filter(|id| is_spelling(id)).map(Id::from));
    }
    for input in &mut node.inputs {
        add_used_spellings(input, used);
    }
}
