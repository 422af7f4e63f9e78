//! Moves each condition down a tree, as far as it keeps its meaning. Readers then skip rows early, and
//! an inner join learns what ties its tables together.

use expr::Expr;
use expr::layout::{AND, EQUAL, GREATER, LESS, OR, TEST};
use operators::join::JoinKind;

use crate::node::{Ids, Node, Operator, Subquery, Test, column};

/// The same rows by a tree whose conditions lie as low as they can.
pub fn push_down(node: Node) -> Node {
    push(node, Vec::new())
}

/// The rows of a node for which all `conditions` are true.
fn push(Node { operator, mut inputs }: Node, conditions: Vec<Expr>) -> Node {
    match operator {
        Operator::Filter(own) => push(inputs.remove(0), [split(own), conditions].concat()),
        Operator::Inner(own) => push_into_inner(inputs, [split(own), conditions].concat()),
        Operator::Join(kind, own) => push_into_join(kind, split(own), inputs, conditions),
        Operator::Subquery(subquery) => push_past_subquery(subquery, inputs, conditions),
        Operator::Compute(_) | Operator::Sort(_) | Operator::Unnest(..) => {
            let (below, above) = part_at(&operator, conditions);
            push(inputs.remove(0), below).then(operator).filter(above)
        }
        Operator::Window(ref id, ref window) => {
            let mut input = push_down(inputs.remove(0));
            let most = conditions.iter().filter_map(|own| greatest_passing(own, id)).min();
            if let Some(most @ 1..) = most
                && window.has_leaders()
            {
                input = input.then(Operator::Leaders(window.clone(), most));
            }
            input.then(operator).filter(conditions)
        }
        // The others would give other values for the rows that remain.
        _ => Node::new(operator, inputs.into_iter().map(push_down).collect()).filter(conditions),
    }
}

/// The greatest integer that a column may have, if a condition compares it with one, as `n <= 3` does.
fn greatest_passing(condition: &Expr, id: &str) -> Option<usize> {
    let Expr::Binary(TEST, test, left, right) = condition else { return None };
    let (limit, beyond) = match (&**left, &**right) {
        (Expr::Column(own), Expr::Number(limit)) if own == id => (limit, GREATER),
        (Expr::Number(limit), Expr::Column(own)) if own == id => (limit, LESS),
        _ => return None,
    };
    if test & beyond != 0 || !limit.is_present() || limit.has_point() {
        return None;
    }
    let limit = usize::try_from(limit.bits).ok()?;
    if test & EQUAL == 0 { limit.checked_sub(1) } else { Some(limit) }
}

/// The conditions that do without an operator's new columns, and the others.
fn part_at(operator: &Operator, conditions: Vec<Expr>) -> (Vec<Expr>, Vec<Expr>) {
    let new = Ids::from_iter(operator.new_columns().into_iter().cloned());
    let is_below = |condition: &Expr| condition.columns().iter().all(|&id| !new.contains(id));
    conditions.into_iter().partition(is_below)
}

fn is_within(condition: &Expr, columns: &Ids) -> bool {
    condition.columns().iter().all(|&id| columns.contains(id))
}

/// Takes out the conditions that need only these columns.
fn take_within(conditions: &mut Vec<Expr>, columns: &Ids) -> Vec<Expr> {
    conditions.extract_if(.., |condition| is_within(condition, columns)).collect()
}

/// Splits conditions at their `and`.
fn split(conditions: Vec<Expr>) -> Vec<Expr> {
    conditions.into_iter().flat_map(|condition| condition.into_operands(AND)).collect()
}

/// The branches of an `or`, each as the operands of its `and`.
fn branches(condition: &Expr) -> Vec<Vec<Expr>> {
    let branches = condition.clone().into_operands(OR);
    branches.into_iter().map(|branch| branch.into_operands(AND)).collect()
}

/// `(a and b) or (a and c)` becomes `a` and `b or c`, so that a join can use `a`.
fn factor(condition: Expr) -> Vec<Expr> {
    let mut branches = branches(&condition);
    let is_common = |test: &&Expr| branches[1..].iter().all(|branch| branch.contains(test));
    let mut common = Vec::from_iter(branches[0].iter().filter(is_common).cloned());
    if common.is_empty() {
        return vec![condition];
    }
    for branch in &mut branches {
        branch.retain(|test| !common.contains(test));
    }
    // A branch with nothing left is true.
    let rest: Option<Vec<Expr>> = branches.into_iter().map(Expr::all_of).collect();
    common.extend(rest.map(Expr::any_of));
    common
}

/// What an `or` over several tables demands of one, if each of its branches tests that.
fn implied(condition: &Expr, columns: &Ids) -> Option<Expr> {
    let own = |mut branch: Vec<Expr>| Expr::all_of(take_within(&mut branch, columns));
    branches(condition).into_iter().map(own).collect::<Option<_>>().map(Expr::any_of)
}

/// Adds the tables of an inner join to those of the one around it.
fn flatten(node: Node, tables: &mut Vec<Node>, conditions: &mut Vec<Expr>) {
    let Operator::Inner(own) = node.operator else { return tables.push(node) };
    for input in node.inputs {
        flatten(input, tables, conditions);
    }
    conditions.extend(split(own));
}

fn push_into_inner(inputs: Vec<Node>, mut conditions: Vec<Expr>) -> Node {
    let mut tables = Vec::new();
    for input in inputs {
        flatten(input, &mut tables, &mut conditions);
    }
    let mut conditions = Vec::from_iter(conditions.into_iter().flat_map(factor));
    let columns = Vec::from_iter(tables.iter().map(Node::columns));
    let own = Vec::from_iter(columns.iter().map(|columns| take_within(&mut conditions, columns)));

    let mut inputs = Vec::new();
    for ((table, mut own), columns) in tables.into_iter().zip(own).zip(&columns) {
        own.extend(conditions.iter().filter_map(|condition| implied(condition, columns)));
        inputs.push(push(table, own));
    }
    Node::new(Operator::Inner(conditions), inputs)
}

fn push_into_join(kind: JoinKind, own: Vec<Expr>, inputs: Vec<Node>, mut outer: Vec<Expr>) -> Node {
    let mut own = Vec::from_iter(own.into_iter().flat_map(factor));
    // A condition on the result may go to the side whose rows all stay, and one of the join's own
    // to the other side.
    let kept_side = match kind {
        JoinKind::Full => None,
        JoinKind::Right => Some(1),
        _ => Some(0),
    };
    let mut pushed = Vec::new();
    for (side, input) in inputs.into_iter().enumerate() {
        let conditions = match kept_side {
            None => Vec::new(),
            Some(kept) if kept == side => take_within(&mut outer, &input.columns()),
            Some(_) => take_within(&mut own, &input.columns()),
        };
        pushed.push(push(input, conditions));
    }
    Node::new(Operator::Join(kind, own), pushed).filter(outer)
}

fn push_past_subquery(
    mut subquery: Subquery,
    mut inputs: Vec<Node>,
    conditions: Vec<Expr>,
) -> Node {
    let inner = inputs.remove(1);
    let mut outer = inputs.remove(0);
    let mut conditions = conditions;
    subquery.is_required = conditions.contains(&column(&subquery.id));

    // `x in (…)` thins out the table of `x` before that is joined.
    let own_id = Ids::from([subquery.id.clone()]);
    if let Test::Contains(_, operand) = &subquery.test
        && subquery.is_plain_in()
        && conditions
            .iter()
            .any(|condition| !condition.columns().is_empty() && is_within(condition, &own_id))
    {
        while let Operator::Filter(own) = &mut outer.operator {
            conditions.splice(..0, split(std::mem::take(own)));
            outer = outer.inputs.remove(0);
        }
        if matches!(outer.operator, Operator::Inner(_))
            && let Some(at) =
                outer.inputs.iter().position(|table| is_within(operand, &table.columns()))
        {
            let table = outer.inputs.remove(at);
            outer.inputs.insert(at, Node::new(Operator::Subquery(subquery), vec![table, inner]));
            return push(outer, conditions);
        }
    }

    let mut inner = push_down(inner);
    if matches!(subquery.test, Test::Exists) {
        stop_at_first_partner(&mut inner);
    }
    let operator = Operator::Subquery(subquery);
    let (below, above) = part_at(&operator, conditions);
    Node::new(operator, vec![push(outer, below), inner]).filter(above)
}

/// `exists` needs one partner for each row of its domain, and not all pairs.
fn stop_at_first_partner(node: &mut Node) {
    match (&mut node.operator, &mut node.inputs[..]) {
        // Nothing reads the columns.
        (Operator::Compute(_), [input]) => stop_at_first_partner(input),
        (Operator::Inner(conditions), [Node { operator: Operator::Domain(_), .. }, _]) => {
            node.operator = Operator::Join(JoinKind::Semi, std::mem::take(conditions));
        }
        _ => {}
    }
}
