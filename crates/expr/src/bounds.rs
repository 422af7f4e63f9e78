//! Which stretches of rows a filter can be true on, from the least and greatest values in each.

use std::cmp::Ordering;

use arrow_array::ArrayRef;
use column::{CellBuffer, Number, arrays, passes};

use crate::layout::*;
use crate::{Programs, arity};

/// What a file says of one column's values in each of its stretches. A missing bound is unknown.
pub struct Bounds {
    /// No value is less than this.
    pub least: ArrayRef,
    /// No value is greater than this.
    pub greatest: ArrayRef,
}

/// What is known of a value on the stack.
enum Term {
    /// It is a column's text, which has not been read as anything yet.
    Cell(u32),
    /// For each stretch, its least and its greatest number or time.
    Between([Vec<Number>; 2]),
    Constant(Number),
    /// For each stretch, whether it can be true.
    Possible(Vec<bool>),
    Unknown,
}

/// For each of so many stretches, whether a filter can be true on one of its rows.
pub fn may_pass(
    programs: &Programs,
    filter: Span,
    stretches: usize,
    bounds_of_slot: &mut dyn FnMut(u32) -> Option<Bounds>,
) -> Vec<bool> {
    let all = Vec::from_iter(0..stretches as u32);
    let mut stack = Vec::new();
    for instruction in programs.program(filter) {
        let Instruction { operation, slot, operand, test, bits } = *instruction;
        let operands = stack.split_off(stack.len() - arity(operation));
        stack.push(match (operation, &operands[..]) {
            (PUSH_CONSTANT, _) => Term::Constant(Number { bits, kind: operand }),
            (PUSH_TEXT, _) => Term::Cell(slot),
            (PUSH_NUMBER, _) => {
                between(bounds_of_slot(slot), |array, out| arrays::numbers(array, &all, out))
            }
            (READ_TIME, [Term::Cell(slot)]) => between(bounds_of_slot(*slot), |array, out| {
                arrays::times(array, &all, test, Number::MISSING, out)
            }),
            (PUSH_TEXT_TEST, _) => bounds_of_slot(slot).map_or(Term::Unknown, |bounds| {
                test_texts(&bounds, &all, test, &programs.texts[operand as usize])
            }),
            (TEST, [Term::Between([least, greatest]), Term::Constant(constant)]) => {
                let order = |bound: &Number| {
                    (bound.is_present() && constant.is_present()).then(|| bound.compare(*constant))
                };
                let orders = least.iter().map(order).zip(greatest.iter().map(order));
                Term::Possible(orders.map(|(low, high)| may_hold(test, low, high)).collect())
            }
            (AND, [Term::Possible(left), Term::Possible(right)]) => {
                Term::Possible(left.iter().zip(right).map(|(left, right)| left & right).collect())
            }
            (OR, [Term::Possible(left), Term::Possible(right)]) => {
                Term::Possible(left.iter().zip(right).map(|(left, right)| left | right).collect())
            }
            (AND, [Term::Possible(only), _] | [_, Term::Possible(only)]) => {
                Term::Possible(only.clone())
            }
            _ => Term::Unknown,
        });
    }
    match stack.pop() {
        Some(Term::Possible(possible)) => possible,
        _ => vec![true; stretches],
    }
}

/// The bounds as `read` gives them, unless it says that they have another type.
fn between(bounds: Option<Bounds>, read: impl Fn(&ArrayRef, &mut Vec<Number>) -> bool) -> Term {
    let mut least = Vec::new();
    let mut greatest = Vec::new();
    match bounds {
        Some(bounds)
            if read(&bounds.least, &mut least) && read(&bounds.greatest, &mut greatest) =>
        {
            // The nearest double to a wide bound may lie on its wrong side.
            if arrays::may_be_wide(&bounds.least) {
                let rounded =
                    least.iter_mut().chain(&mut greatest).filter(|bound| bound.kind == KIND_DOUBLE);
                rounded.for_each(|bound| *bound = Number::MISSING);
            }
            Term::Between([least, greatest])
        }
        _ => Term::Unknown,
    }
}

fn test_texts(bounds: &Bounds, all: &[u32], test: u32, constant: &[u8]) -> Term {
    if !bounds.least.data_type().is_string() {
        return Term::Unknown;
    }
    let [least, greatest] = [&bounds.least, &bounds.greatest].map(|array| {
        let mut buffer = CellBuffer::default();
        let texts = arrays::cells(array, all, &mut buffer).texts();
        Vec::from_iter(texts.map(|bound| Some(bound?.cmp(constant))))
    });
    let orders = least.into_iter().zip(greatest);
    Term::Possible(orders.map(|(low, high)| may_hold(test, low, high)).collect())
}

/// Whether a value can pass a test, given how its bounds compare with the constant.
fn may_hold(test: u32, low: Option<Ordering>, high: Option<Ordering>) -> bool {
    let possible = low.unwrap_or(Ordering::Less)..=high.unwrap_or(Ordering::Greater);
    let outcomes = [Ordering::Less, Ordering::Equal, Ordering::Greater];
    // Bounds in the wrong order say nothing.
    possible.is_empty()
        || outcomes.into_iter().any(|outcome| possible.contains(&outcome) && passes(test, outcome))
}
