//! Arithmetic on columns of decimals. Nearly all values of one have the same places, so what those
//! decide is worked out once for a block.

use std::cmp::Ordering::{Equal, Greater, Less};

use column::{Number, passes};

use crate::layout::*;

/// Applies an operation to each pair, in place of the left one, and says whether it has. It does
/// only where the first pair are decimals that give an exact result.
pub(crate) fn combine(operation: u32, test: u32, left: &mut [Number], right: &[Number]) -> bool {
    let (Some(first), Some(second)) = (left.first(), right.first()) else { return false };
    let usual = [first.kind, second.kind];
    let places = if operation == MULTIPLY { usual[0] + usual[1] } else { usual[0].max(usual[1]) };
    if places > MOST_PLACES {
        return false;
    }
    let [left_scale, right_scale] = usual.map(|kind| Number::power_of_ten(places - kind));
    let aligned = |a: i64, b: i64| a.checked_mul(left_scale).zip(b.checked_mul(right_scale));
    let decimal = |bits: i64| Number { bits, kind: places };
    let verdicts = [Less, Equal, Greater].map(|order| Number::truth(passes(test, order)));
    let verdict = |a: i64, b: i64| verdicts[usize::from(a >= b) + usize::from(a > b)];
    let pairs = Pairs { operation, test, usual, left, right };
    match operation {
        MULTIPLY => pairs.each(|a, b| a.checked_mul(b).map(decimal)),
        ADD if usual[0] == usual[1] => pairs.each(|a, b| a.checked_add(b).map(decimal)),
        TEST if usual[0] == usual[1] => pairs.each(|a, b| Some(verdict(a, b))),
        ADD => pairs.each(|a, b| aligned(a, b).and_then(|(a, b)| a.checked_add(b)).map(decimal)),
        SUBTRACT => {
            pairs.each(|a, b| aligned(a, b).and_then(|(a, b)| a.checked_sub(b)).map(decimal))
        }
        TEST => pairs.each(|a, b| aligned(a, b).map(|(a, b)| verdict(a, b))),
        _ => return false,
    }
    true
}

/// Applies `and` or `or` to each pair, in place of the left one.
pub(crate) fn logic(operation: u32, left: &mut [Number], right: &[Number]) {
    let is_or = operation == OR;
    for (a, &b) in left.iter_mut().zip(right) {
        // Truths come in no pattern, so nothing here branches on one.
        let either = (a.bits != 0) | (b.bits != 0);
        let both = (a.bits != 0) & (b.bits != 0);
        *a = match a.kind | b.kind {
            0 => Number::truth(if is_or { either } else { both }),
            _ => in_general(operation, 0, *a, b),
        };
    }
}

struct Pairs<'a> {
    operation: u32,
    test: u32,
    /// The places of most values on each side.
    usual: [u32; 2],
    left: &'a mut [Number],
    right: &'a [Number],
}

impl Pairs<'_> {
    /// `exactly` takes the digits of a pair with the usual places. It gives nothing if they overflow.
    #[inline(always)]
    fn each(self, exactly: impl Fn(i64, i64) -> Option<Number>) {
        let Self { operation, test, usual: [left_places, right_places], left, right } = self;
        for (a, &b) in left.iter_mut().zip(right) {
            let is_usual = a.kind == left_places && b.kind == right_places;
            *a = match is_usual.then(|| exactly(a.bits, b.bits)).flatten() {
                Some(result) => result,
                None => in_general(operation, test, *a, b),
            };
        }
    }
}

#[inline(never)]
fn in_general(operation: u32, test: u32, left: Number, right: Number) -> Number {
    left.binary(operation, test, right)
}
