//! What is valid SQL but seldom meant. It keeps its meaning, and the user is told.

use super::compiler::misused;
use super::{Compiler, Expr};
use crate::layout::*;
use crate::{Names, Number, Result, quoted};

/// Why something that was `typed` as `role` cannot be meant, if it is a constant.
fn constant(names: &Names, role: &str, typed: &str, expr: &Expr) -> Option<String> {
    let mut varies = false;
    expr.each_part(&mut |part| {
        varies |= matches!(part, Expr::Column(_) | Expr::Everything | Expr::Call(..));
    });
    let typed = Some(typed.trim()).filter(|_| !varies)?;
    let numbered = typed.parse::<usize>().ok().and_then(|at| names.all().get(at.checked_sub(1)?));
    let hint = match (expr, numbered) {
        (_, Some(name)) => format!("column {typed} is named {}", quoted(name.as_bytes())),
        (Expr::Text(_), _) => "a name goes in double quotes, or in none".into(),
        _ => names.explain_unknown(typed),
    };
    Some(format!("{role} is the constant {typed}, and uses no column: {hint}"))
}

impl Compiler<'_> {
    /// Refuses a constant that was `typed` as `role`, where a column must have been meant.
    pub fn refuse_constant(&self, role: &str, typed: &str, expr: &Expr) -> Result<()> {
        constant(self.source.names(), role, typed, expr).map_or(Ok(()), misused)
    }

    /// The same as a notice, where a constant has a use.
    pub fn note_constant(&self, role: &str, typed: &str, expr: &Expr) {
        constant(self.source.names(), role, typed, expr)
            .into_iter()
            .for_each(|slip| self.source.notice(slip));
    }

    /// Gives a notice if an expression's outermost operation looks like a slip.
    pub fn note_slip(&self, expr: &Expr) {
        let is_test = |side: &Expr| matches!(side, Expr::Binary(TEST, ..));
        let is_number = |side: &Expr| matches!(side, Expr::Number(number) if number.is_present());
        let is_truth = |side: &Expr| match side {
            Expr::Number(number) => [false, true].map(Number::truth).contains(number),
            other => matches!(other, Expr::Truth(_)) || is_test(other),
        };
        let in_wrong_quotes = |side: &Expr| match side {
            Expr::Text(text) if self.source.names().find(text).is_some() => Some(format!(
                "'{}' is a text, and not the column; a name goes in double quotes, or in none",
                text.escape_debug()
            )),
            _ => None,
        };
        let notice = match expr {
            Expr::Binary(TEST, test, left, right) => match (&**left, &**right) {
                (left, right) if *left == Expr::NULL || *right == Expr::NULL => {
                    Some("a comparison with null is never true; use `is null` or `is not null`".into())
                }
                (left, right) if is_test(left) && !(is_truth(right) && [EQUAL, LESS | GREATER].contains(test)) => Some(
                    "a comparison gives 0 or 1, which is compared again; a range is `x between 1 and 5`, and `and` or `or` joins tests".into(),
                ),
                (left, Expr::Text(_)) => in_wrong_quotes(left),
                _ => None,
            },
            Expr::Binary(AND | OR, _, left, right) if is_test(left) && is_number(right) => Some(
                "a number after `and` or `or` is a test of its own; one of several values is `x in (1, 2)`".into(),
            ),
            Expr::Call(_, arguments) => arguments.first().and_then(in_wrong_quotes),
            _ => None,
        };
        notice.into_iter().for_each(|notice| self.source.notice(notice));
    }
}
