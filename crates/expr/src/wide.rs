//! The values on an evaluator's stack that no [`Number`] holds. Each stands there as its index here.
//!
//! On rows these are decimals of up to 38 digits, and most blocks have none. Over groups any
//! non-integer is kept here, so that a result is exact until it is printed.

use column::{Exact, Kind, Number, Wide, passes};

use crate::layout::*;

#[derive(Debug, Default)]
pub(crate) struct WideValues {
    values: Vec<Exact>,
    /// Whether all arithmetic is exact, quotients too.
    is_exact: bool,
}

impl WideValues {
    pub fn start(&mut self, is_exact: bool) {
        self.values.clear();
        self.is_exact = is_exact;
    }

    /// Whether an instruction may have to look here.
    #[inline(always)]
    pub fn is_used(&self) -> bool {
        self.is_exact || !self.values.is_empty()
    }

    /// What stands for a value on the stack.
    pub fn store(&mut self, value: Exact) -> Number {
        if let Exact::Integer(whole) = &value
            && let Ok(whole) = i64::try_from(whole)
        {
            return Number::integer(whole);
        }
        let kept = match Wide::of_exact(&value) {
            Some(wide) if !self.is_exact || matches!(value, Exact::Integer(_)) => {
                match wide.narrow() {
                    Some(number) => return number,
                    None => wide.into(),
                }
            }
            None if !self.is_exact => return Number::stored(value.to_f64()),
            _ => value,
        };
        self.values.push(kept);
        Number { bits: self.values.len() as i64 - 1, kind: KIND_HARD }
    }

    /// The value that a number stands for, if it is kept here.
    pub fn kept(&self, number: Number) -> Option<&Exact> {
        (number.kind == KIND_HARD).then(|| &self.values[number.bits as usize])
    }

    /// Any number's value, if it is present.
    pub fn get(&self, number: Number) -> Option<Exact> {
        self.kept(number).cloned().or_else(|| number.is_present().then(|| number.into()))
    }

    /// The number itself, or its nearest double if it is kept here.
    pub fn nearest(&self, number: Number) -> Number {
        self.kept(number).map_or(number, |value| Number::stored(value.to_f64()))
    }

    /// The value of an operand for which an instruction must be exact.
    pub fn operand(&self, number: Number) -> Option<Exact> {
        if self.is_exact { self.get(number) } else { self.kept(number).cloned() }
    }

    /// The result of an instruction of one operand, if it is arithmetic.
    pub fn unary(&mut self, instruction: &Instruction, value: Exact) -> Option<Number> {
        let zero = Exact::Integer(0.into());
        let result = match (instruction.operation, value) {
            (ABS, value) if value.compare(&zero).is_none_or(|order| order.is_ge()) => value,
            (ABS | NEGATE, Exact::Root(top, bottom)) => Exact::Root(-top, bottom),
            (ABS | NEGATE, value) => zero.calculate(SUBTRACT, &value)?,
            (FLOOR, value) => value.floor(),
            (ROUND, value) => value.round(instruction.bits as i32),
            (TO_DOUBLE, value) if self.is_exact => value.into_real(),
            (TO_INTEGER, value) if self.is_exact => value,
            (TO_INTEGER, _) => return Some(Number::bad(instruction.slot, Kind::Integer)),
            (TO_TIME, value) => {
                let bad = Number::past_limit(instruction.slot, Kind::Timestamp);
                return Some(value.to_time().map_or(bad, Number::integer));
            }
            _ => return None,
        };
        Some(self.store(result))
    }

    /// Applies arithmetic or a test.
    pub fn binary(&mut self, operation: u32, test: u32, left: Number, right: Number) -> Number {
        // Integers are exact as they are, unless their result is too large for one.
        if left.kind == 0
            && right.kind == 0
            && matches!(operation, ADD | SUBTRACT | MULTIPLY | TEST)
        {
            let result = left.binary(operation, test, right);
            if result.kind == 0 {
                return result;
            }
        }
        let is_needed = self.is_exact || left.kind == KIND_HARD || right.kind == KIND_HARD;
        let Some((a, b)) = is_needed.then(|| self.get(left).zip(self.get(right))).flatten() else {
            return self.nearest(left).binary(operation, test, self.nearest(right));
        };
        if operation == TEST {
            // NaN equals itself and is the greatest.
            let by_nan = || a.to_f64().is_nan().cmp(&b.to_f64().is_nan());
            return Number::truth(passes(test, a.compare(&b).unwrap_or_else(by_nan)));
        }
        a.calculate(operation, &b).map_or(Number::MISSING, |result| self.store(result))
    }
}
