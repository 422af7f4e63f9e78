//! Valid SQL that cannot be what was meant, such as `1 < x < 5`.
//!
//! Each rule rewrites the tree as it was typed, so that the error can give the whole expression in
//! its right spelling. The rewritten tree is only ever printed.

use column::Names;
use sqlparser::ast::{
    self, BinaryOperator as Operator, Expr as Sql, FunctionArg, FunctionArgExpr, Ident, InTarget,
    UnaryOperator, Value,
};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, Tokenizer};

use super::dialect::Dialect;
use super::functions::is_aggregate;

/// Words that are SQL's even if a column has their name.
pub(super) const OPERATOR_WORDS: [Keyword; 15] = {
    use Keyword::*;
    [AND, OR, NOT, IN, IS, NULL, BETWEEN, AS, TRUE, FALSE, LIKE, ILIKE, WHEN, THEN, ELSE]
};

/// What a mistake means in SQL.
type Cause = &'static str;

const CHAIN: Cause =
    "a comparison gives true or false, and only in parentheses is that compared again";
const BARS: Cause = "`||` joins texts, not tests";
const BARE_VALUE: Cause = "`and` and `or` join tests, not values";
const NULL: Cause = "a comparison with null is never true";
const QUOTED_NAME: Cause = "single quotes make a text, not a column's name";

/// A correction may copy a part of the tree, and copies of copies would grow without bound.
const MOST_CORRECTIONS: usize = 100;

/// A rule rewrites the outermost operation of a tree, if that has its mistake.
type Rule = fn(&mut Sql, &Names) -> Option<Cause>;

const RULES: [Rule; 10] = [
    bars_for_or,
    chained_comparison,
    bare_value,
    values_in_parentheses,
    or_in_list,
    comparison_with_null,
    null_in_list,
    when_null,
    quoted_name_in_test,
    quoted_name_in_aggregate,
];

/// If a tree has mistakes: why the first is one, and the right spelling of the whole.
pub(super) fn find(mut tree: Sql, names: &Names) -> Option<(Cause, String)> {
    let mut causes = Vec::new();
    correct(&mut tree, names, &mut causes);
    let cause = causes.first()?;
    double_quotes(&mut tree);
    Some((cause, print(&tree, names)))
}

/// Corrects a tree and all its parts, and notes why.
fn correct(tree: &mut Sql, names: &Names, causes: &mut Vec<Cause>) {
    // One correction may bring the next to light, as in `x = 1 or null`.
    while causes.len() < MOST_CORRECTIONS
        && let Some(cause) = RULES.iter().find_map(|rule| rule(tree, names))
    {
        causes.push(cause);
    }
    // Brackets, and the words of `case`, keep their parts together.
    let encloses = matches!(tree, Sql::Nested(_) | Sql::Function(_) | Sql::Case { .. });
    let outer = binding(tree);
    for part in parts(tree) {
        let was_one_test = binding(part) == Binding::Tighter;
        correct(part, names, causes);
        // A test that became an `and` or an `or` must stay one operand.
        if was_one_test && binding(part) < outer && !encloses {
            *part = Sql::Nested(part.clone().into());
        }
    }
}

/// How tightly an operation holds its operands.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    Or,
    And,
    Tighter,
}

fn binding(tree: &Sql) -> Binding {
    match tree {
        Sql::BinaryOp { op: Operator::Or, .. } => Binding::Or,
        Sql::BinaryOp { op: Operator::And, .. } => Binding::And,
        _ => Binding::Tighter,
    }
}

/// The operands of an operation.
fn parts(tree: &mut Sql) -> Vec<&mut Sql> {
    match tree {
        Sql::Nested(expr)
        | Sql::IsNull(expr)
        | Sql::IsNotNull(expr)
        | Sql::UnaryOp { expr, .. }
        | Sql::Cast { expr, .. }
        | Sql::Floor { expr, .. }
        | Sql::Ceil { expr, .. }
        | Sql::Extract { expr, .. }
        | Sql::Trim { expr, .. } => vec![expr],
        Sql::BinaryOp { left, right, .. } => vec![left, right],
        Sql::Like { expr, pattern, .. } | Sql::ILike { expr, pattern, .. } => vec![expr, pattern],
        Sql::Between { expr, low, high, .. } => vec![expr, low, high],
        Sql::In { expr, target: InTarget::List(list), .. } => {
            [&mut **expr].into_iter().chain(list).collect()
        }
        Sql::Substring { expr, substring_from, substring_for, .. } => {
            let bounds = [substring_from.as_deref_mut(), substring_for.as_deref_mut()];
            [&mut **expr].into_iter().chain(bounds.into_iter().flatten()).collect()
        }
        Sql::Case { operand, conditions, else_result, .. } => {
            let mut parts = Vec::from_iter(operand.as_deref_mut());
            for arm in conditions {
                parts.extend([&mut arm.condition, &mut arm.result]);
            }
            parts.extend(else_result.as_deref_mut());
            parts
        }
        Sql::Function(ast::Function { args: ast::FunctionArguments::List(list), .. }) => {
            let mut parts = Vec::new();
            for argument in &mut list.args {
                if let FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) = argument {
                    parts.push(expr);
                }
            }
            parts
        }
        _ => Vec::new(),
    }
}

/// Escapes the quotes within texts. sqlparser would take two in a row for one that is escaped.
fn double_quotes(tree: &mut Sql) {
    if let Sql::Value(ast::ValueWithSpan { value: Value::SingleQuotedString(text), .. }) = tree {
        *text = text.replace('\'', "''");
    }
    parts(tree).into_iter().for_each(double_quotes);
}

/// A tree as text, with SQL's words in lower case as the manual has them.
fn print(tree: &Sql, names: &Names) -> String {
    let text = tree.to_string();
    let Ok(tokens) = Tokenizer::new(&Dialect, &text).with_unescape(false).tokenize() else {
        return text;
    };
    let spell = |token: &Token| match token {
        Token::Word(word) if word.keyword == Keyword::NoKeyword => token.to_string(),
        Token::Word(word)
            if OPERATOR_WORDS.contains(&word.keyword) || names.find(&word.value).is_none() =>
        {
            word.value.to_lowercase()
        }
        _ => token.to_string(),
    };
    tokens.iter().map(spell).collect()
}

fn binary(left: Sql, op: Operator, right: Sql) -> Sql {
    Sql::BinaryOp { left: left.into(), op, right: right.into() }
}

fn in_list(subject: Sql, negated: bool, list: Vec<Sql>) -> Sql {
    Sql::In { expr: subject.into(), target: InTarget::List(list), negated, global: false }
}

fn is_null_test(subject: Sql, negated: bool) -> Sql {
    if negated { Sql::IsNotNull(subject.into()) } else { Sql::IsNull(subject.into()) }
}

/// The sides and the operator of a comparison that has no parentheses around it.
fn comparison(tree: &Sql) -> Option<(&Sql, &Operator, &Sql)> {
    use Operator::*;
    match tree {
        Sql::BinaryOp { left, op: op @ (Lt | LtEq | Eq | NotEq | GtEq | Gt), right } => {
            Some((left, op, right))
        }
        _ => None,
    }
}

fn without_parentheses(tree: &Sql) -> &Sql {
    match tree {
        Sql::Nested(inner) => without_parentheses(inner),
        _ => tree,
    }
}

/// The literal that a tree is, but for any sign and parentheses.
fn literal(tree: &Sql) -> Option<&Value> {
    match without_parentheses(tree) {
        Sql::Value(literal) => Some(&literal.value),
        Sql::TypedString(typed) => Some(&typed.value.value),
        Sql::UnaryOp { op: UnaryOperator::Minus | UnaryOperator::Plus, expr } => literal(expr),
        _ => None,
    }
}

fn is_null(tree: &Sql) -> bool {
    literal(tree) == Some(&Value::Null)
}

/// Whether it is a literal other than `true` and `false`, which are tests too.
fn is_value(tree: &Sql) -> bool {
    literal(tree).is_some_and(|value| !matches!(value, Value::Boolean(_)))
}

/// `x = 5 || x = 30` is `x = 5 or x = 30`. SQL reads it as `x = (5 || x) = 30`.
fn bars_for_or(tree: &mut Sql, _: &Names) -> Option<Cause> {
    let (first_test, second_op, last) = comparison(tree)?;
    let (first, first_op, middle) = comparison(first_test)?;
    let (before, after) = split_at_bars(middle)?;
    let first_test = binary(first.clone(), first_op.clone(), before);
    let second_test = binary(after, second_op.clone(), last.clone());
    *tree = binary(first_test, Operator::Or, second_test);
    Some(BARS)
}

/// What was typed before and after a `||` that is outside all parentheses.
fn split_at_bars(tree: &Sql) -> Option<(Sql, Sql)> {
    let Sql::BinaryOp { left, op, right } = tree else { return None };
    if *op == Operator::StringConcat {
        return Some((*left.clone(), *right.clone()));
    }
    if let Some((before, after)) = split_at_bars(left) {
        return Some((before, binary(after, op.clone(), *right.clone())));
    }
    let (before, after) = split_at_bars(right)?;
    Some((binary(*left.clone(), op.clone(), before), after))
}

/// `1 < x < 5` is `1 < x and x < 5`.
fn chained_comparison(tree: &mut Sql, _: &Names) -> Option<Cause> {
    let (first_test, op, last) = comparison(tree)?;
    let (_, first_op, middle) = comparison(first_test)?;
    let is_truth = match literal(last) {
        Some(Value::Boolean(_)) => true,
        // `x < 6 = 1` asks whether a test holds, but `x = y = 1` is a chain.
        Some(Value::Number(digits, _)) if digits == "0" || digits == "1" => {
            *first_op != Operator::Eq || is_value(middle)
        }
        _ => comparison(without_parentheses(last)).is_some(),
    };
    if is_truth && matches!(op, Operator::Eq | Operator::NotEq) {
        return None;
    }
    let second_test = binary(middle.clone(), op.clone(), last.clone());
    *tree = binary(first_test.clone(), Operator::And, second_test);
    Some(CHAIN)
}

/// `x = 1 or 2` is `x in (1, 2)`, and `x > 1 or 2` is `x > 1 or x > 2`.
fn bare_value(tree: &mut Sql, _: &Names) -> Option<Cause> {
    join_bare_values(tree)
}

fn join_bare_values(tree: &mut Sql) -> Option<Cause> {
    let Sql::BinaryOp { left, op: Operator::And | Operator::Or, right } = tree else { return None };
    if !is_value(first_term(right)) {
        return None;
    }
    // In `x = 1 or 2 or 3`, the 2 must join its test before the 3 can.
    let earlier = join_bare_values(left);
    let value = first_term(right).clone();
    let test = last_test(left);
    if let Some(longer) = with_another_value(test, &value) {
        *test = longer;
        *tree = with_first_term(right, left);
    } else if let Some(repeated) = same_test_on(test, value) {
        **right = with_first_term(right, &repeated);
    } else {
        return earlier;
    }
    Some(BARE_VALUE)
}

/// The first of the terms that `and` joins.
fn first_term(tree: &Sql) -> &Sql {
    match tree {
        Sql::BinaryOp { left, op: Operator::And, .. } => first_term(left),
        _ => tree,
    }
}

fn with_first_term(tree: &Sql, term: &Sql) -> Sql {
    match tree {
        Sql::BinaryOp { left, op: Operator::And, right } => {
            binary(with_first_term(left, term), Operator::And, *right.clone())
        }
        _ => term.clone(),
    }
}

/// The test that was typed last in a condition.
fn last_test(tree: &mut Sql) -> &mut Sql {
    match tree {
        Sql::BinaryOp { op: Operator::And | Operator::Or, right: inner, .. }
        | Sql::UnaryOp { op: UnaryOperator::Not, expr: inner }
        | Sql::Nested(inner) => last_test(inner),
        _ => tree,
    }
}

/// A test of equality as a list, with one more value in it.
fn with_another_value(test: &Sql, value: &Sql) -> Option<Sql> {
    if let Sql::In { expr, target: InTarget::List(list), negated, .. } = test {
        let list = list.iter().chain([value]).cloned().collect();
        return Some(in_list(*expr.clone(), *negated, list));
    }
    let (left, op, right) = comparison(test)?;
    let mut sides = [left.clone(), right.clone()];
    if is_value(left) {
        sides.reverse();
    }
    let [subject, first] = sides;
    match op {
        Operator::Eq => Some(in_list(subject, false, vec![first, value.clone()])),
        Operator::NotEq => Some(in_list(subject, true, vec![first, value.clone()])),
        _ => None,
    }
}

/// A test once more, with another value.
fn same_test_on(test: &Sql, value: Sql) -> Option<Sql> {
    let mut repeated = test.clone();
    match &mut repeated {
        Sql::Like { pattern, .. } | Sql::ILike { pattern, .. } => **pattern = value,
        Sql::IsNull(subject) | Sql::Between { expr: subject, negated: false, .. } => {
            return Some(binary(*subject.clone(), Operator::Eq, value));
        }
        Sql::IsNotNull(subject) | Sql::Between { expr: subject, negated: true, .. } => {
            return Some(binary(*subject.clone(), Operator::NotEq, value));
        }
        Sql::BinaryOp { left, right, .. } if comparison(test).is_some() => {
            let old_value = if is_value(left) { left } else { right };
            **old_value = value;
        }
        _ => return None,
    }
    Some(repeated)
}

/// `x = (1 or 2)` is `x in (1, 2)`.
fn values_in_parentheses(tree: &mut Sql, _: &Names) -> Option<Cause> {
    let (subject, op @ (Operator::Eq | Operator::NotEq), right) = comparison(tree)? else {
        return None;
    };
    let values = joined_values(without_parentheses(right))?;
    if values.len() == 1 {
        return None;
    }
    *tree = in_list(subject.clone(), *op == Operator::NotEq, values);
    Some(BARE_VALUE)
}

/// `x in (1 or 2)` is `x in (1, 2)`.
fn or_in_list(tree: &mut Sql, _: &Names) -> Option<Cause> {
    let Sql::In { target: InTarget::List(list), .. } = tree else { return None };
    let values = list.iter().map(joined_values).collect::<Option<Vec<_>>>()?.concat();
    if values.len() == list.len() {
        return None;
    }
    *list = values;
    Some(BARE_VALUE)
}

/// The values that `and` or `or` joins, if there is nothing else.
fn joined_values(tree: &Sql) -> Option<Vec<Sql>> {
    match tree {
        Sql::BinaryOp { left, op: Operator::And | Operator::Or, right } => {
            Some([joined_values(left)?, joined_values(right)?].concat())
        }
        _ => is_value(tree).then(|| vec![tree.clone()]),
    }
}

/// `x = null` is `x is null`, and `x <> null` is `x is not null`.
fn comparison_with_null(tree: &mut Sql, _: &Names) -> Option<Cause> {
    let (left, op, right) = comparison(tree)?;
    let subject = match (is_null(left), is_null(right)) {
        (_, true) => left,
        (true, false) => right,
        (false, false) => return None,
    };
    *tree = is_null_test(subject.clone(), *op != Operator::Eq);
    Some(NULL)
}

/// `x in (1, null)` is `x in (1) or x is null`, and `not in` is its opposite.
fn null_in_list(tree: &mut Sql, _: &Names) -> Option<Cause> {
    let Sql::In { expr, target: InTarget::List(list), negated, .. } = tree else { return None };
    if !list.iter().any(is_null) {
        return None;
    }
    list.retain(|item| !is_null(item));
    let null_test = is_null_test(*expr.clone(), *negated);
    let joint = if *negated { Operator::And } else { Operator::Or };
    *tree = if list.is_empty() { null_test } else { binary(tree.clone(), joint, null_test) };
    Some(NULL)
}

/// `case x when null then …` is `case when x is null then …`.
fn when_null(tree: &mut Sql, _: &Names) -> Option<Cause> {
    let Sql::Case { operand, conditions, .. } = tree else { return None };
    if !conditions.iter().any(|arm| is_null(&arm.condition)) {
        return None;
    }
    let mut subject = *operand.take()?;
    if matches!(subject, Sql::BinaryOp { .. } | Sql::UnaryOp { .. }) {
        subject = Sql::Nested(subject.into());
    }
    // The rule for `x = null` goes on from here.
    for arm in conditions {
        arm.condition = binary(subject.clone(), Operator::Eq, arm.condition.clone());
    }
    Some(NULL)
}

/// `'kind' = 'a'` is `"kind" = 'a'`, if a column has that name. The test has no other column.
fn quoted_name_in_test(tree: &mut Sql, names: &Names) -> Option<Cause> {
    use Sql::*;
    let is_test = comparison(tree).is_some()
        || matches!(tree, In { .. } | Between { .. } | Like { .. } | ILike { .. })
        || matches!(tree, IsNull(_) | IsNotNull(_));
    let mut parts = parts(tree);
    if !is_test || parts.iter().any(|part| literal(part).is_none()) {
        return None;
    }
    requote(parts[0], names)
}

/// `count('v')` is `count("v")`, if a column has that name.
fn quoted_name_in_aggregate(tree: &mut Sql, names: &Names) -> Option<Cause> {
    let Sql::Function(function) = tree else { return None };
    if !is_aggregate(&function.name.to_string()) {
        return None;
    }
    parts(tree).into_iter().find_map(|argument| requote(argument, names))
}

fn requote(tree: &mut Sql, names: &Names) -> Option<Cause> {
    let Sql::Value(ast::ValueWithSpan { value: Value::SingleQuotedString(text), .. }) = tree else {
        return None;
    };
    names.find(text)?;
    *tree = Sql::Identifier(Ident::with_quote('"', text.clone()));
    Some(QUOTED_NAME)
}
