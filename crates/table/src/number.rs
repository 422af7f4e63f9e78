//! The value of a cell or of an expression on one row. `kernels/number.cuh` must agree.
//!
//! Plain decimals stay exact for as long as their digits fit 64 bits, and all else is a double.

use std::cmp::Ordering;

use crate::layout::*;

const POWERS_OF_TEN: [i64; MOST_PLACES as usize + 1] = {
    let (mut powers, mut at) = ([1; MOST_PLACES as usize + 1], 1);
    while at < powers.len() {
        powers[at] = powers[at - 1] * 10;
        at += 1;
    }
    powers
};

/// A decimal, a double that is not NaN, a missing value, or the mark of a bad cell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Number {
    /// A decimal's digits, a double's bits, or a bad cell's slot.
    pub bits: i64,
    /// A decimal's places, or one of the layout's other kinds.
    pub kind: u32,
}

/// What a cell holds, read as a number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cell {
    /// A number, or a missing one if the cell is empty.
    Number(Number),
    /// What means missing among numbers, but not among texts: `NA` and its kin, or only spaces.
    Word,
    /// Anything else.
    Text,
}

impl Cell {
    /// Reads a cell. Spaces and tabs around it are ignored.
    #[inline]
    pub fn parse(mut text: &[u8]) -> Self {
        if text.is_empty() {
            return Self::Number(Number::MISSING);
        }
        while let [b' ' | b'\t', rest @ ..] | [rest @ .., b' ' | b'\t'] = text {
            text = rest;
        }
        Number::parse_decimal(text).map_or_else(|| Self::parse_other(text), Self::Number)
    }

    fn parse_other(text: &[u8]) -> Self {
        const WORDS: [&[u8]; 6] = [b"", b"na", b"n/a", b"#n/a", b"null", b"\\n"];
        match fast_float2::parse::<f64, _>(text) {
            Ok(double) if !double.is_nan() => Self::Number(Number::double(double)),
            // The parser also takes C's `nan(payload)`, which Rust's does not.
            Ok(_) if text.len() <= "-nan".len() => Self::Word,
            _ if WORDS.iter().any(|word| text.eq_ignore_ascii_case(word)) => Self::Word,
            _ => Self::Text,
        }
    }
}

impl Number {
    /// No value.
    pub const MISSING: Self = Self { bits: 0, kind: KIND_MISSING };

    /// A whole number.
    pub const fn integer(value: i64) -> Self {
        Self { bits: value, kind: 0 }
    }

    /// A double. NaN is missing, and the two zeros are one.
    pub fn double(value: f64) -> Self {
        match value.is_nan() {
            true => Self::MISSING,
            false => Self { bits: (value + 0.0).to_bits() as i64, kind: KIND_DOUBLE },
        }
    }

    pub(crate) fn truth(holds: bool) -> Self {
        Self::integer(holds.into())
    }

    /// 10 to the power `places`, which is at most 18.
    #[inline]
    pub fn power_of_ten(places: u32) -> i64 {
        POWERS_OF_TEN[places as usize]
    }

    /// At most 18 digits with or without a point, or any integer that fits 64 bits.
    #[inline]
    fn parse_decimal(text: &[u8]) -> Option<Self> {
        let (negative, body) = match text {
            [sign @ (b'-' | b'+'), body @ ..] => (*sign == b'-', body),
            body => (false, body),
        };
        let (mut value, mut point) = (0i64, None);
        for (at, &byte) in body.iter().enumerate() {
            match byte {
                b'0'..=b'9' => value = value.wrapping_mul(10).wrapping_add((byte - b'0').into()),
                b'.' if point.is_none() => point = Some(at),
                _ => return None,
            }
        }
        match body.len() - usize::from(point.is_some()) {
            1..=18 => {
                let kind = point.map_or(0, |at| body.len() - 1 - at) as u32;
                Some(Self { bits: if negative { -value } else { value }, kind })
            }
            _ => str::from_utf8(text).ok()?.parse().ok().map(Self::integer),
        }
    }

    /// Whether it is a decimal or a double.
    #[inline]
    pub fn is_present(self) -> bool {
        self.kind <= KIND_DOUBLE
    }

    /// Whether it is present and not zero.
    #[inline]
    pub fn is_true(self) -> bool {
        self.is_present() && self.bits != 0
    }

    /// Its digits when written with `places` places, if it is a decimal and they fit.
    #[inline]
    pub fn scaled(self, places: u32) -> Option<i64> {
        self.bits.checked_mul(Self::power_of_ten(places.checked_sub(self.kind)?))
    }

    /// The nearest double to a number that is present.
    #[inline]
    pub fn to_f64(self) -> f64 {
        if self.kind == KIND_DOUBLE {
            f64::from_bits(self.bits as u64)
        } else if self.bits.unsigned_abs() <= 1 << 53 || self.kind == 0 {
            self.bits as f64 / Self::power_of_ten(self.kind) as f64
        } else {
            crate::Exact::Decimal(self.bits.into(), self.kind).to_f64()
        }
    }

    /// Orders two numbers that are present: exactly if both are decimals, and else as doubles.
    #[inline]
    pub fn compare(self, other: Self) -> Ordering {
        if self.kind.max(other.kind) == KIND_DOUBLE {
            return self.to_f64().total_cmp(&other.to_f64());
        }
        let wide = |a: Self, b: Self| i128::from(a.bits) * i128::from(Self::power_of_ten(b.kind));
        wide(self, other).cmp(&wide(other, self))
    }

    /// Applies an instruction of one operand.
    #[inline]
    pub fn unary(self, operation: u32) -> Self {
        match operation {
            IS_MISSING if self.kind <= KIND_MISSING => Self::truth(self.kind == KIND_MISSING),
            _ if !self.is_present() => self,
            NOT => Self::truth(self.bits == 0),
            _ => Self::integer(0).binary(SUBTRACT, 0, self),
        }
    }

    /// Applies an instruction of two operands.
    #[inline(always)]
    pub fn binary(self, operation: u32, test: u32, other: Self) -> Self {
        if matches!(operation, AND | OR) {
            // One side can decide alone, so `kind = 'n' and value > 5` passes over other kinds.
            let decides = |side: Self| side.is_present() && side.is_true() == (operation == OR);
            if decides(self) || decides(other) {
                return Self::truth(operation == OR);
            }
        }
        if !(self.is_present() && other.is_present()) {
            return if other.kind > self.kind { other } else { self };
        }
        match operation {
            AND | OR => Self::truth(operation == AND),
            TEST => Self::truth(passes(test, self.compare(other))),
            DIVIDE | REMAINDER if other.bits == 0 => Self::MISSING,
            _ => self.exactly(operation, other).unwrap_or_else(|| {
                Self::double(calculate(operation, self.to_f64(), other.to_f64()))
            }),
        }
    }

    #[inline(always)]
    fn exactly(self, operation: u32, other: Self) -> Option<Self> {
        let kind = match operation {
            MULTIPLY => self.kind + other.kind,
            _ => self.kind.max(other.kind),
        };
        let bits = match operation {
            _ if kind > MOST_PLACES => return None,
            MULTIPLY => self.bits.checked_mul(other.bits)?,
            ADD => self.scaled(kind)?.checked_add(other.scaled(kind)?)?,
            SUBTRACT => self.scaled(kind)?.checked_sub(other.scaled(kind)?)?,
            REMAINDER => self.scaled(kind)?.wrapping_rem(other.scaled(kind)?),
            _ => return None,
        };
        Some(Self { bits, kind })
    }
}

/// Applies an arithmetic instruction to doubles.
#[inline(always)]
pub(crate) fn calculate(operation: u32, left: f64, right: f64) -> f64 {
    match operation {
        ADD => left + right,
        SUBTRACT => left - right,
        MULTIPLY => left * right,
        DIVIDE => left / right,
        _ => left % right,
    }
}

/// Whether a comparison's outcome passes a test.
#[inline(always)]
pub fn passes(test: u32, outcome: Ordering) -> bool {
    test >> (outcome as i32 + 1) & 1 != 0
}
