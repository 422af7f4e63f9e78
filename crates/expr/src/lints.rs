//! Constants where a column was meant, and tests that are the same for every row. Those that have
//! a use get a notice, and the others an error. `mistakes` has those with a right spelling.

use column::{Names, Result, quoted};

use super::compiler::misused;
use super::{Compiler, Expr};
use crate::layout::*;

/// Why something that was `typed` as `role` cannot be meant, if it is a constant.
fn constant(names: &Names, role: &str, typed: &str, expr: &Expr) -> Option<String> {
    let mut varies = false;
    expr.each_part(&mut |part| {
        varies |= matches!(part, Expr::Column(_) | Expr::Everything | Expr::Call(..));
    });
    if varies {
        return None;
    }
    let typed = typed.trim();
    let hint = match (expr, numbered_column(names, typed)) {
        (_, Some(name)) => format!("column {typed} is named {}", quoted(name.as_bytes())),
        (Expr::Text(_), _) => "a name goes in double quotes, or in none".into(),
        _ => names.explain_unknown(typed),
    };
    Some(format!("{role} is the constant {typed}, and uses no column: {hint}"))
}

/// The name of the column that has this number, from 1.
fn numbered_column<'a>(names: &'a Names, typed: &str) -> Option<&'a String> {
    let number: usize = typed.trim().parse().ok()?;
    names.all().get(number.checked_sub(1)?)
}

impl Compiler<'_> {
    /// Refuses a constant that was `typed` as `role`, where a column must have been meant.
    pub fn refuse_constant(&self, role: &str, typed: &str, expr: &Expr) -> Result<()> {
        constant(self.source.names(), role, typed, expr).map_or(Ok(()), misused)
    }

    /// Checks an output column that `as` gives no name. It may be a constant, with a notice, unless
    /// that is the number or the name of a column.
    pub(super) fn check_unnamed_output(&self, typed: &str, expr: &Expr) -> Result<()> {
        let names = self.source.names();
        let Some(cause) = constant(names, "a column", typed, expr) else { return Ok(()) };
        let is_a_name = matches!(expr, Expr::Text(text) if names.find(text).is_some());
        if is_a_name || numbered_column(names, typed).is_some() {
            return misused(format!("{cause}; for the constant, write `{typed} as NAME`"));
        }
        self.source.notice(cause);
        Ok(())
    }

    /// Gives a notice if an expression's outermost operation is a test that no row can change.
    pub(super) fn warn_of_constant_test(&self, expr: &Expr) {
        let Expr::Binary(TEST, _, left, right) = expr else { return };
        let notice = match (&**left, &**right) {
            // As in `x between null and 5`. The null may also be a subquery's value, so no spelling is advised.
            (left, right) if *left == Expr::NULL || *right == Expr::NULL => {
                "a comparison with null is never true; only `is null` finds a missing value"
            }
            // As in `(1 < x) < 5`.
            (Expr::Binary(TEST, ..), Expr::Number(number))
                if !(0.0..=1.0).contains(&number.to_f64()) =>
            {
                "a comparison gives 0 or 1, which is compared again; `and` or `or` joins tests"
            }
            _ => return,
        };
        self.source.notice(notice.into());
    }
}
