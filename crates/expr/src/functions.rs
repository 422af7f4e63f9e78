//! The names of functions and types, and the expressions that they stand for.

use column::{Error, Kind, Number, time};

use super::Expr;
use crate::layout::*;

/// The functions of a row, as the manual names them.
const FUNCTIONS: [&str; 23] = [
    "abs",
    "cast",
    "ceil",
    "coalesce",
    "date_trunc",
    "day",
    "floor",
    "hour",
    "length",
    "lower",
    "minute",
    "month",
    "nullif",
    "quarter",
    "replace",
    "round",
    "second",
    "substr",
    "to_timestamp",
    "trim",
    "upper",
    "weekday",
    "year",
];

/// The aggregates, likewise. The group-by computes them.
const AGGREGATES: [&str; 10] =
    ["count", "sum", "min", "max", "mean", "var", "std", "median", "quantile", "corr"];
const AGGREGATE_ALIASES: [&str; 7] =
    ["avg", "variance", "var_samp", "stddev", "stddev_samp", "quantile_cont", Expr::COUNT_DISTINCT];

/// What other languages and spreadsheets call some of ours.
const FOREIGN_NAMES: [(&str, &str); 8] = [
    ("average", "mean"),
    ("len", "length"),
    ("nvl", "coalesce"),
    ("sd", "std"),
    ("stdev", "std"),
    ("strip", "trim"),
    ("strptime", "to_timestamp"),
    ("total", "sum"),
];

/// Whether this is the name of an aggregate, in any case.
pub fn is_aggregate(name: &str) -> bool {
    AGGREGATES.iter().chain(&AGGREGATE_ALIASES).any(|known| known.eq_ignore_ascii_case(name))
}

/// The error for a call of something that is neither a function nor an aggregate.
pub fn unknown_function(name: &str) -> Error {
    let advice = match nearest_name(name) {
        Some(nearest) => format!("the nearest is {nearest}()"),
        None => format!(
            "the functions are {}, and the aggregates are {}",
            FUNCTIONS.join(", "),
            AGGREGATES.join(", ")
        ),
    };
    Error::Usage(format!("there is no function or aggregate {name}(); {advice}"))
}

fn nearest_name(name: &str) -> Option<&'static str> {
    if let Some((_, own)) = FOREIGN_NAMES.iter().find(|(foreign, _)| *foreign == name) {
        return Some(own);
    }
    // One wrong letter in three makes another word, as `sin` is not `min`.
    let distance = |known: &&str| strsim::osa_distance(name, known);
    let nearest = FUNCTIONS.into_iter().chain(AGGREGATES).min_by_key(distance)?;
    (distance(&nearest) <= name.len() / 4).then_some(nearest)
}

/// The type that SQL calls this.
pub(super) fn kind_named(name: &str) -> Result<Kind, String> {
    Ok(match name.to_lowercase().as_str() {
        "text" | "varchar" | "string" => Kind::Text,
        "bool" | "boolean" => Kind::Bool,
        "int" | "integer" | "bigint" | "int64" => Kind::Integer,
        "float" | "double" | "double precision" | "real" | "float64" => Kind::Float,
        "date" => Kind::Date,
        "timestamp" | "datetime" => Kind::Timestamp,
        _ => {
            return Err(format!(
                "there is no type {name}; there are int64, float64, bool, date, timestamp and text"
            ));
        }
    })
}

/// A call. One that is no function of a row is left to be an aggregate.
pub(super) fn call(name: &str, mut arguments: Vec<Expr>) -> Result<Expr, String> {
    let unit = |unit: &Expr| match unit {
        Expr::Text(unit) => time::unit(unit),
        _ => None,
    };
    let part =
        if name == "weekday" { Some(WEEK) } else { time::unit(name).filter(|&unit| unit != WEEK) };
    let (operation, counts, example) = match name {
        "abs" => (ABS, 1..=1, "x"),
        "floor" | "ceil" | "ceiling" => (FLOOR, 1..=1, "x"),
        "round" => (ROUND, 1..=2, "x, 2"),
        "lower" => (LOWER, 1..=1, "x"),
        "upper" => (UPPER, 1..=1, "x"),
        "trim" => (TRIM, 1..=1, "x"),
        "length" => (LENGTH, 1..=1, "x"),
        "substr" | "substring" => (SUBSTRING, 2..=3, "x, 1, 3"),
        "replace" => (REPLACE, 3..=3, "x, 'old', 'new'"),
        "coalesce" | "ifnull" => (COALESCE, 1..=usize::MAX, "x, 0"),
        "nullif" => (CHOOSE, 2..=2, "x, 0"),
        "date_trunc" => (TIME_FLOOR, 2..=2, "'month', x"),
        "to_timestamp" => (TO_TIME, 1..=2, "x, '%d/%m/%Y'"),
        _ if part.is_some() => (TIME_PART, 1..=1, "x"),
        _ => return Ok(Expr::Call(name.into(), arguments)),
    };
    let misused = |more: &str| format!("{name}() is used as in {name}({example}){more}");
    if !counts.contains(&arguments.len()) {
        return Err(misused(""));
    }
    Ok(match (operation, &arguments[..]) {
        (FLOOR, [x]) if name != "floor" => x.clone().unary(NEGATE).function(FLOOR, 0).unary(NEGATE),
        (ROUND, [x, Expr::Number(Number { bits: places @ -18..=18, kind: 0 })]) => {
            x.clone().function(ROUND, *places as i32)
        }
        (ROUND, [_, _]) => return Err(misused(", with from -18 to 18 places")),
        (SUBSTRING, [_, _]) => {
            arguments.push(Expr::Number(Number::integer(1 << 40)));
            Expr::Function(SUBSTRING, 0, arguments)
        }
        (CHOOSE, [x, other]) => {
            let same = x.clone().repeatable()?.binary(TEST, EQUAL, other.clone());
            Expr::Function(CHOOSE, 0, vec![x.clone(), same, Expr::NULL])
        }
        (TIME_FLOOR, [name, x]) => {
            let units = ", with year, quarter, month, week, day, hour, minute or second";
            x.clone().function(TIME_FLOOR, unit(name).ok_or_else(|| misused(units))? as i32)
        }
        (TO_TIME, [_, Expr::Text(_)]) => Expr::Function(READ_TIME, 0, arguments),
        (TO_TIME, [_, _]) => return Err(misused("")),
        _ => Expr::Function(operation, part.unwrap_or(0) as i32, arguments),
    })
}
