//! Functions on doubles. They come from `libm`, so that every machine gives the same digits.

use column::{Kind, Number};

use super::{Body, Call, Native, native};

const ONE: &[Kind] = &[Kind::Number];
const TWO: &[Kind] = &[Kind::Number; 2];

/// An operand outside a function's domain gives a missing value, as a division by zero does.
fn real(call: &Call<'_>, result: f64) -> Option<Number> {
    let was_nan = call.numbers.iter().any(|number| number.is_nan());
    (was_nan || !result.is_nan()).then(|| Number::stored(result))
}

fn logarithm(call: &Call<'_>, of: fn(f64) -> f64) -> Option<Number> {
    if call.double(0) == 0.0 { None } else { real(call, of(call.double(0))) }
}

/// The quotient of two integers without its fraction. Other numbers are simply divided, as in DuckDB.
fn divide_whole(call: &Call<'_>) -> Option<Number> {
    match call.numbers {
        [Number { bits: left, kind: 0 }, Number { bits: right, kind: 0 }, _] => {
            let quotient = i128::from(left).checked_div(right.into())?;
            Some(quotient.try_into().map_or(Number::double(quotient as f64), Number::integer))
        }
        _ if call.double(1) == 0.0 => None,
        _ => real(call, call.double(0) / call.double(1)),
    }
}

const fn float(
    name: &'static str,
    operands: &'static [Kind],
    run: fn(&Call<'_>) -> Option<Number>,
) -> Native {
    native(name, operands, Body::Number(Kind::Float, run))
}

pub const NUMBERS: &[Native] = &[
    float("sqrt", ONE, |call| real(call, libm::sqrt(call.double(0)))),
    float("pow", TWO, |call| real(call, libm::pow(call.double(0), call.double(1)))),
    float("exp", ONE, |call| real(call, libm::exp(call.double(0)))),
    float("ln", ONE, |call| logarithm(call, libm::log)),
    float("log10", ONE, |call| logarithm(call, libm::log10)),
    float("log2", ONE, |call| logarithm(call, libm::log2)),
    float("sin", ONE, |call| real(call, libm::sin(call.double(0)))),
    float("cos", ONE, |call| real(call, libm::cos(call.double(0)))),
    float("asin", ONE, |call| real(call, libm::asin(call.double(0)))),
    float("acos", ONE, |call| real(call, libm::acos(call.double(0)))),
    float("atan2", TWO, |call| real(call, libm::atan2(call.double(0), call.double(1)))),
    float("radians", ONE, |call| real(call, call.double(0).to_radians())),
    native("//", TWO, Body::Number(Kind::Number, divide_whole)),
    native(
        "isnan",
        ONE,
        Body::Number(Kind::Bool, |call| Some(Number::truth(call.numbers[0].is_nan()))),
    ),
];
