//! The names of functions and types, and the expressions that they stand for. The `table` has every
//! function, and `forms` builds those that are written in terms of others.

pub(crate) mod forms;
mod table;

use std::ops::RangeInclusive;

use column::{Error, Kind};

use super::Expr;
use crate::layout::TIME_PART;
pub use table::FUNCTIONS;

/// How a call becomes an expression.
#[derive(Clone, Copy)]
enum Build {
    /// It is one instruction.
    Operation(u32),
    /// It takes this unit of a time.
    Part(u32),
    /// It is the native of its name.
    Native,
    /// This makes it of its arguments, or says what more they must be.
    With(fn(Vec<Expr>) -> Result<Expr, &'static str>),
    /// An operator works it out.
    Operator,
    /// The parser knows it, since it has words between its arguments.
    Syntax,
}

/// What a function is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    /// It works on a row's numbers.
    Numbers,
    /// Or on its texts.
    Text,
    /// Or on its lists.
    Lists,
    /// Or on its times.
    Times,
    /// It chooses among its values, or changes their type.
    Choices,
    /// It sums up the rows of a group.
    Aggregates,
    /// It does so by their order or their repeats, which only `sql` can.
    OrderedAggregates,
    /// It looks at the rows around its own.
    Windows,
}

impl Family {
    /// What the list of functions calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Numbers => "numbers",
            Self::Text => "text",
            Self::Lists => "lists",
            Self::Times => "times",
            Self::Choices => "choices",
            Self::Aggregates => "aggregates",
            Self::OrderedAggregates => "ordered aggregates",
            Self::Windows => "windows",
        }
    }
}

/// One of the [`FUNCTIONS`].
pub struct Function {
    /// What it is for.
    pub family: Family,
    /// Its own name, and then any others, with spaces between.
    pub names: &'static str,
    /// The arguments of a call of it.
    pub example: &'static str,
    /// What it gives.
    pub meaning: &'static str,
    counts: RangeInclusive<usize>,
    build: Build,
}

/// What other languages and spreadsheets call some of ours.
const FOREIGN_NAMES: [(&str, &str); 6] = [
    ("average", "mean"),
    ("nvl", "coalesce"),
    ("sd", "std"),
    ("stdev", "std"),
    ("strip", "trim"),
    ("total", "sum"),
];

impl Function {
    /// The one that has this name, in any case.
    pub fn named(name: &str) -> Option<&'static Self> {
        let has_name = |own: &str| own.eq_ignore_ascii_case(name);
        FUNCTIONS.iter().find(|function| function.names.split(' ').any(has_name))
    }

    /// Its own name.
    pub fn name(&self) -> &'static str {
        self.names.split(' ').next().unwrap_or_default()
    }
}

/// Whether this is the name of an aggregate, in any case.
pub fn is_aggregate(name: &str) -> bool {
    name == Expr::COUNT_DISTINCT
        || Function::named(name).is_some_and(|function| function.family == Family::Aggregates)
}

/// The error for a call of something that a command cannot work out.
pub fn unknown_function(name: &str) -> Error {
    if Function::named(name).is_some() {
        return Error::Usage(format!("{name}() works only in `warpmill sql`"));
    }
    let advice = match nearest_name(name) {
        Some(nearest) => format!("the nearest is {nearest}()"),
        None => "`warpmill sql --functions` lists those that there are".into(),
    };
    Error::Usage(format!("there is no function or aggregate {name}(); {advice}"))
}

fn nearest_name(name: &str) -> Option<&'static str> {
    if let Some((_, own)) = FOREIGN_NAMES.iter().find(|(foreign, _)| *foreign == name) {
        return Some(own);
    }
    // One wrong letter in three makes another word, as `tan` is not `min`.
    let distance = |known: &&str| strsim::osa_distance(name, known);
    let nearest = FUNCTIONS.iter().map(Function::name).min_by_key(distance)?;
    (distance(&nearest) <= name.len() / 4).then_some(nearest)
}

/// The type that SQL calls this.
pub(crate) fn kind_named(name: &str) -> Result<Kind, String> {
    let whole = name.to_lowercase();
    // As in DuckDB, the length in `varchar(10)` means nothing.
    let stem = if whole.starts_with("varchar(") { "varchar" } else { &whole };
    Ok(match stem {
        "text" | "varchar" | "string" => Kind::Text,
        "bool" | "boolean" => Kind::Bool,
        "int" | "integer" | "bigint" | "smallint" | "tinyint" | "int64" => Kind::Integer,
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

/// A call, by a name in lower case. One that an operator works out, or that is unknown, stays a call.
pub fn call(name: &str, arguments: Vec<Expr>) -> Result<Expr, String> {
    let Some(function) = Function::named(name) else {
        return Ok(Expr::Call(name.into(), arguments));
    };
    let misused = |more: &str| format!("{name}() is used as in {name}({}){more}", function.example);
    let has_its_own_words =
        function.family == Family::Aggregates && matches!(function.build, Build::Operator);
    if !function.counts.contains(&arguments.len()) && !has_its_own_words {
        return Err(misused(""));
    }
    match function.build {
        Build::Operation(operation) => Ok(Expr::Function(operation, 0, arguments)),
        Build::Part(unit) => Ok(Expr::Function(TIME_PART, unit as i32, arguments)),
        Build::Native => Ok(forms::native(function.name(), arguments)),
        Build::With(build) => build(arguments).map_err(misused),
        Build::Operator => Ok(Expr::Call(function.name().into(), arguments)),
        Build::Syntax => Err(misused("")),
    }
}
