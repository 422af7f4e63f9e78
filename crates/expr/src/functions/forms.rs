//! The functions that are written in terms of others. Each gets as many arguments as the table allows,
//! and fails with what more they must be.

use column::{Kind, Number, time};

use crate::Expr;
use crate::layout::*;
use crate::natives::Native;

type Built = Result<Expr, &'static str>;

const UNITS: &str = ", with year, quarter, month, week, day, hour, minute or second";

pub fn native(name: &str, operands: Vec<Expr>) -> Expr {
    Expr::Function(CALL, Native::number_of(name) as i32, operands)
}

fn take<const N: usize>(arguments: Vec<Expr>) -> [Expr; N] {
    arguments.try_into().expect("the table gives their count")
}

/// Passes a value that is about to be copied.
fn copied(value: Expr) -> Built {
    value.repeatable().or(Err(", on values of at most 100 parts"))
}

fn minus(left: Expr, right: Expr) -> Expr {
    left.binary(SUBTRACT, 0, right)
}

fn times(left: Expr, right: Expr) -> Expr {
    left.binary(MULTIPLY, 0, right)
}

fn ceiling_of(x: Expr) -> Expr {
    x.unary(NEGATE).function(FLOOR, 0).unary(NEGATE)
}

pub fn ceil(mut arguments: Vec<Expr>) -> Built {
    Ok(ceiling_of(arguments.remove(0)))
}

pub fn day_from_sunday(arguments: Vec<Expr>) -> Built {
    let [time] = take(arguments);
    Ok(time.function(TIME_PART, WEEK as i32).binary(REMAINDER, 0, Expr::integer(7)))
}

pub fn round(arguments: Vec<Expr>) -> Built {
    match &arguments[..] {
        [x] => Ok(x.clone().function(ROUND, 0)),
        [x, Expr::Number(Number { bits: places @ -18..=18, kind: 0 })] => {
            Ok(x.clone().function(ROUND, *places as i32))
        }
        _ => Err(", with from -18 to 18 places"),
    }
}

pub fn trunc(mut arguments: Vec<Expr>) -> Built {
    let x = copied(arguments.remove(0))?;
    let is_negative = x.clone().test(LESS, Expr::integer(0));
    Ok(Expr::choice(is_negative, ceiling_of(x.clone()), x.function(FLOOR, 0)))
}

pub fn sign(mut arguments: Vec<Expr>) -> Built {
    let x = copied(arguments.remove(0))?;
    Ok(minus(x.clone().test(GREATER, Expr::integer(0)), x.test(LESS, Expr::integer(0))))
}

pub fn remainder(arguments: Vec<Expr>) -> Built {
    let [x, divisor] = take(arguments);
    Ok(x.binary(REMAINDER, 0, divisor))
}

pub fn pi(_: Vec<Expr>) -> Built {
    Ok(Expr::Number(Number::double(std::f64::consts::PI)))
}

/// `ltrim` or `rtrim`.
pub fn trimmed(name: &str, mut arguments: Vec<Expr>) -> Expr {
    arguments.resize(2, Expr::Text(" ".into()));
    native(name, arguments)
}

pub fn trim(mut arguments: Vec<Expr>) -> Built {
    match arguments.get(1).cloned() {
        Some(unwanted) => Ok(native("rtrim", vec![native("ltrim", arguments), copied(unwanted)?])),
        None => Ok(arguments.remove(0).function(TRIM, 0)),
    }
}

pub fn strlen(mut arguments: Vec<Expr>) -> Built {
    Ok(arguments.remove(0).function(LENGTH, OF_BYTES as i32))
}

pub fn substr(mut arguments: Vec<Expr>) -> Built {
    arguments.resize(3, Expr::integer(1 << 40));
    Ok(Expr::Function(SUBSTRING, 0, arguments))
}

fn joined(left: Expr, right: Expr) -> Expr {
    Expr::Function(CONCATENATE, 0, vec![left, right])
}

pub fn concat(arguments: Vec<Expr>) -> Built {
    let or_empty =
        |part: Expr| Expr::Cast(Kind::Text, part.into()).or_else(Expr::Text(String::new()));
    arguments.into_iter().map(or_empty).reduce(joined).ok_or("")
}

/// Each text gets the separator before it, and the first of those is then cut off.
pub fn concat_ws(mut arguments: Vec<Expr>) -> Built {
    let separator = copied(arguments.remove(0))?;
    let all = concat(arguments.into_iter().map(|part| joined(separator.clone(), part)).collect())?;
    substr(vec![all, separator.function(LENGTH, 0).binary(ADD, 0, Expr::integer(1))])
}

pub fn has_part(place: u32, arguments: Vec<Expr>) -> Built {
    Ok(Expr::Function(HAS_PART, place as i32, arguments))
}

/// Moves the flags of a regular expression into it, and says whether `g` was among them.
fn take_flags(arguments: &mut Vec<Expr>, count: usize) -> Result<bool, &'static str> {
    let flags = match arguments.split_off(count).pop() {
        None => String::new(),
        Some(Expr::Text(flags)) if flags.chars().all(|flag| "gis".contains(flag)) => flags,
        Some(_) => return Err(", and its flags are g, i and s"),
    };
    if let Expr::Text(pattern) = &mut arguments[1] {
        for flag in ["i", "s"].into_iter().filter(|flag| flags.contains(flag)) {
            pattern.insert_str(0, &format!("(?{flag})"));
        }
    }
    Ok(flags.contains('g'))
}

pub fn regexp_matches(mut arguments: Vec<Expr>) -> Built {
    take_flags(&mut arguments, 2)?;
    Ok(Expr::Function(MATCH, 0, arguments))
}

pub fn regexp_extract(mut arguments: Vec<Expr>) -> Built {
    arguments.resize(3, Expr::integer(0));
    Ok(native("regexp_extract", arguments))
}

pub fn regexp_replace(mut arguments: Vec<Expr>) -> Built {
    let is_global = take_flags(&mut arguments, 3)?;
    Ok(native(if is_global { "regexp_replace_all" } else { "regexp_replace" }, arguments))
}

fn unit_of(name: &Expr) -> Result<u32, &'static str> {
    let Expr::Text(name) = name else { return Err(UNITS) };
    time::unit(name.strip_suffix('s').unwrap_or(name)).ok_or(UNITS)
}

pub fn date(mut arguments: Vec<Expr>) -> Built {
    Ok(Expr::Cast(Kind::Date, arguments.remove(0).into()))
}

/// A time in a format of `strftime`.
pub fn spelled_time(format: &str, mut arguments: Vec<Expr>) -> Expr {
    arguments.push(Expr::Text(format.into()));
    native("strftime", arguments)
}

pub fn last_day(mut arguments: Vec<Expr>) -> Built {
    let first_day = arguments.remove(0).function(TIME_FLOOR, MONTH as i32);
    let next_month = native("add_months", vec![first_day, Expr::integer(1)]);
    Ok(minus(date(vec![next_month])?, Expr::integer(1)))
}

pub fn date_trunc(arguments: Vec<Expr>) -> Built {
    let [unit, time] = take(arguments);
    Ok(time.function(TIME_FLOOR, unit_of(&unit)? as i32))
}

pub fn date_diff(arguments: Vec<Expr>) -> Built {
    let [unit, from, to] = take(arguments);
    let unit = unit_of(&unit)?;
    let [from, to] = [copied(from)?, copied(to)?];
    let part = |time: &Expr, unit: u32| time.clone().function(TIME_PART, unit as i32);
    let between = |unit: u32| minus(part(&to, unit), part(&from, unit));
    // A week is seven whole days, wherever they start.
    let start = |time: &Expr| time.clone().function(TIME_FLOOR, unit.max(DAY) as i32);
    let apart = minus(start(&to), start(&from));
    let per = |count: i64| apart.clone().binary(DIVIDE, 0, Expr::integer(count));
    Ok(match unit {
        YEAR => between(YEAR),
        QUARTER => times(between(YEAR), Expr::integer(4)).binary(ADD, 0, between(QUARTER)),
        MONTH => times(between(YEAR), Expr::integer(12)).binary(ADD, 0, between(MONTH)),
        WEEK => trunc(vec![per(7)])?,
        DAY => apart,
        HOUR => per(3600).function(ROUND, 0),
        MINUTE => per(60).function(ROUND, 0),
        _ => apart.function(ROUND, 0),
    })
}

pub fn to_timestamp(arguments: Vec<Expr>) -> Built {
    match &arguments[..] {
        [_] => Ok(Expr::Function(TO_TIME, 0, arguments)),
        [_, Expr::Text(_)] => Ok(Expr::Function(READ_TIME, 0, arguments)),
        _ => Err(""),
    }
}

pub fn nullif(arguments: Vec<Expr>) -> Built {
    let [x, other] = take(arguments);
    Ok(Expr::choice(copied(x.clone())?.test(EQUAL, other), Expr::NULL, x))
}

pub fn choose(arguments: Vec<Expr>) -> Built {
    let [condition, then, otherwise] = take(arguments);
    Ok(Expr::choice(condition, then, otherwise))
}

/// The value that passes `test` against all others that are present.
pub fn extreme(test: u32, arguments: Vec<Expr>) -> Built {
    const MOST_VALUES: usize = 16;
    if arguments.len() > MOST_VALUES {
        return Err(", with at most 16 values");
    }
    let values: Vec<Expr> = arguments.into_iter().map(copied).collect::<Result<_, _>>()?;
    // Later arms win, so a value need only be tested against those before it.
    let mut parts = vec![values[0].clone()];
    for (at, value) in values.iter().enumerate().skip(1) {
        let beats =
            |other: &Expr| value.clone().test(test, other.clone()).or_else(Expr::Truth(true));
        let is_present = value.clone().unary(IS_MISSING).unary(NOT);
        parts.push(values[..at].iter().map(beats).fold(is_present, Expr::and));
        parts.push(value.clone());
    }
    Ok(Expr::Function(CHOOSE, 0, parts))
}

pub fn count_if(mut arguments: Vec<Expr>) -> Built {
    let counted = Expr::choice(arguments.remove(0), Expr::integer(1), Expr::NULL);
    Ok(Expr::Call("count".into(), vec![counted]))
}

/// `min` or `max` of a test.
pub fn truth(name: &str, mut arguments: Vec<Expr>) -> Expr {
    Expr::Call(name.into(), vec![Expr::Cast(Kind::Bool, arguments.remove(0).into())])
}

pub fn var_pop(arguments: Vec<Expr>) -> Built {
    let count = Expr::Call("count".into(), arguments.clone());
    let of_sample = Expr::Call("var".into(), arguments).or_else(Expr::integer(0));
    Ok(times(of_sample, minus(count.clone(), Expr::integer(1))).binary(DIVIDE, 0, count))
}

pub fn date_part(arguments: Vec<Expr>) -> Built {
    const WANTED: &str = ", with the name of a function of times that takes one value";
    let [Expr::Text(part), time] = take(arguments) else { return Err(WANTED) };
    match super::Function::named(&part) {
        Some(known) if known.family == super::Family::Times => {
            super::call(known.name(), vec![time]).or(Err(WANTED))
        }
        _ => Err(WANTED),
    }
}
