//! Intervals, such as `interval '1 day 2 hours'` and `interval (n) month`. One is no value of its own:
//! it moves a time, or gives the width of its buckets.

use column::{Cell, Number, quoted, time};
use sqlparser::ast;

use crate::Expr;
use crate::functions::forms::native;
use crate::layout::*;

/// The calendar's units have no fixed length, so an interval counts each of these apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Months,
    Days,
    Micros,
}

/// Counts of steps, in the order in which they are taken.
pub(crate) struct Interval(Vec<(Step, Expr)>);

/// So many of a unit, as steps.
fn steps(count: Expr, unit: &str) -> Result<(Step, Expr), String> {
    let name = unit.to_lowercase();
    let name = name.strip_suffix('s').unwrap_or(&name);
    let (step, each) = match (time::unit(name), name) {
        (Some(YEAR), _) => (Step::Months, 12),
        (Some(QUARTER), _) => (Step::Months, 3),
        (Some(MONTH), _) => (Step::Months, 1),
        (Some(WEEK), _) => (Step::Days, 7),
        (Some(DAY), _) => (Step::Days, 1),
        (Some(HOUR), _) => (Step::Micros, 3600 * SECOND_MICROS),
        (Some(MINUTE), _) | (_, "min") => (Step::Micros, 60 * SECOND_MICROS),
        (Some(_), _) | (_, "sec") => (Step::Micros, SECOND_MICROS),
        (_, "millisecond") => (Step::Micros, 1000),
        (_, "microsecond") => (Step::Micros, 1),
        _ => return Err(format!("{} is no unit of an interval", quoted(unit.as_bytes()))),
    };
    if step != Step::Micros
        && matches!(count, Expr::Number(number) if number.is_present() && number.whole().is_none())
    {
        return Err(format!("an interval has whole {name}s; use a smaller unit"));
    }
    Ok((step, count.binary(MULTIPLY, 0, Expr::integer(each))))
}

fn count_of(text: &str) -> Result<Expr, String> {
    match Cell::parse(text.as_bytes()) {
        Cell::Number(number) if number != Number::MISSING => Ok(Expr::Number(number)),
        _ => Err("an interval is written as in interval '2 days 3 hours'".into()),
    }
}

fn unnested(mut tree: &ast::Expr) -> &ast::Expr {
    while let ast::Expr::Nested(inner) = tree {
        tree = inner;
    }
    tree
}

impl Interval {
    /// Whether a tree is one.
    pub fn is(tree: &ast::Expr) -> bool {
        matches!(unnested(tree), ast::Expr::Interval(_))
    }

    /// Reads a tree that is one. `convert` reads its count.
    pub fn of<E: From<String>>(
        tree: &ast::Expr,
        convert: &mut impl FnMut(&ast::Expr) -> Result<Expr, E>,
    ) -> Result<Self, E> {
        let ast::Expr::Interval(ast::Interval { value, leading_field, last_field: None, .. }) =
            unnested(tree)
        else {
            return Err(format!("`{tree}` is not supported").into());
        };
        let mut parts = Vec::new();
        match (convert(value)?, leading_field) {
            (Expr::Text(count), Some(unit)) => {
                parts.push(steps(count_of(&count)?, &unit.to_string())?)
            }
            (count, Some(unit)) => parts.push(steps(count, &unit.to_string())?),
            (Expr::Text(text), None) if !text.trim().is_empty() => {
                let mut words = text.split_whitespace();
                while let Some(count) = words.next() {
                    parts.push(steps(count_of(count)?, words.next().unwrap_or_default())?);
                }
            }
            _ => return Err(format!("`{tree}` needs a unit, as in interval 3 day").into()),
        }
        parts.sort_by_key(|(step, _)| *step);
        Ok(Self(parts))
    }

    pub fn added_to(self, time: Expr, is_negated: bool) -> Expr {
        let add = |time, (step, count): (Step, Expr)| {
            let name = match step {
                Step::Months => "add_months",
                Step::Days => "add_days",
                Step::Micros => "add_micros",
            };
            native(name, vec![time, if is_negated { count.unary(NEGATE) } else { count }])
        };
        self.0.into_iter().fold(time, add)
    }

    pub fn bucket_of(self, time: Expr) -> Result<Expr, String> {
        let are_months = self.0.iter().all(|(step, _)| *step == Step::Months);
        let mut width = Expr::integer(0);
        for (step, count) in self.0 {
            let each = match step {
                Step::Months if !are_months => {
                    return Err("a bucket cannot have both months and days".into());
                }
                Step::Days => DAY_MICROS,
                _ => 1,
            };
            width = width.binary(ADD, 0, count.binary(MULTIPLY, 0, Expr::integer(each)));
        }
        Ok(native(
            if are_months { "bucket_of_months" } else { "bucket_of_micros" },
            vec![time, width],
        ))
    }
}
