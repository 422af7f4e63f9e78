//! The value of a cell or of an expression on one row. `expr/kernels/number.cuh` must agree.
//!
//! Decimals stay exact for as long as their digits fit 64 bits, and all else is a double. One of
//! those may be the nearest to a [`crate::Wide`] decimal, which is then kept beside it.

use std::cmp::Ordering;

use crate::layout::*;
use crate::{Exact, Kind};

const POWERS_OF_TEN: [i64; MOST_PLACES as usize + 1] = {
    let mut powers = [1; MOST_PLACES as usize + 1];
    let mut at = 1;
    while at < powers.len() {
        powers[at] = powers[at - 1] * 10;
        at += 1;
    }
    powers
};

/// A decimal, a double, a missing value, or the mark of a bad cell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Number {
    /// A decimal's digits, a double's bits, or a bad cell's slot and the type that it should have.
    pub bits: i64,
    /// A decimal's places, or one of the layout's other kinds.
    pub kind: u32,
}

/// What a cell should have been.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Need {
    /// Its type.
    pub kind: Kind,
    /// Whether that was inferred from the cells before it, so that the job could do with another.
    pub is_inferred: bool,
    /// Whether the cell is good, but what is computed from it passes a limit: that on years if the type
    /// is a time, and else that on widths.
    pub is_past_limit: bool,
}

impl Need {
    /// The need for a type that was inferred, or else asked for.
    pub fn of(kind: Kind, is_inferred: bool) -> Self {
        Self { kind, is_inferred, is_past_limit: false }
    }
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
    pub fn parse(text: &[u8]) -> Self {
        if text.is_empty() {
            return Self::Number(Number::MISSING);
        }
        let text = crate::notation::trim(text);
        Number::parse_decimal(text).map_or_else(|| Self::parse_other(text), Self::Number)
    }

    fn parse_other(text: &[u8]) -> Self {
        const WORDS: [&[u8]; 6] = [b"", b"na", b"n/a", b"#n/a", b"null", b"\\n"];
        match fast_float2::parse::<f64, _>(text) {
            Ok(double) if !double.is_nan() => {
                Self::Number(Number::parse_scientific(text).unwrap_or(Number::double(double)))
            }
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

    /// Whether it is a decimal with places or a double, as `1.0` is and `1` is not.
    #[inline]
    pub fn has_point(&self) -> bool {
        (1..=KIND_DOUBLE).contains(&self.kind)
    }

    /// A double from a typed column. There NaN is a value, which equals itself and is the greatest.
    #[inline(always)]
    pub fn stored(value: f64) -> Self {
        let value = if value.is_nan() { f64::NAN.abs() } else { value + 0.0 };
        Self { bits: value.to_bits() as i64, kind: KIND_DOUBLE }
    }

    /// Whether it is the NaN of [`Number::stored`].
    #[inline(always)]
    pub fn is_nan(self) -> bool {
        self.kind == KIND_DOUBLE && f64::from_bits(self.bits as u64).is_nan()
    }

    /// The mark of a cell that is not what an expression needs. With no cell to blame, it is
    /// missing.
    pub fn bad(slot: u32, kind: Kind) -> Self {
        Self::unfit(slot, Need::of(kind, false))
    }

    /// The mark of a cell from which a value past a limit was computed.
    pub fn past_limit(slot: u32, kind: Kind) -> Self {
        Self::unfit(slot, Need { kind, is_inferred: false, is_past_limit: true })
    }

    /// The same for any need.
    pub fn unfit(slot: u32, need: Need) -> Self {
        if slot == NO_SLOT {
            return Self::MISSING;
        }
        let flags = i64::from(need.is_past_limit) << 1 | i64::from(need.is_inferred);
        let bits = flags << 40 | (need.kind as i64) << 32 | i64::from(slot);
        Self { bits, kind: KIND_BAD }
    }

    /// The slot and the need in the mark of a bad cell.
    pub fn blame(self) -> (u32, Need) {
        let kind = Kind::from_code(u32::from((self.bits >> 32) as u8));
        let flags = self.bits >> 40;
        (
            self.bits as u32,
            Need { kind, is_inferred: flags & 1 != 0, is_past_limit: flags & 2 != 0 },
        )
    }

    /// 1 or 0.
    pub fn truth(holds: bool) -> Self {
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
        let mut value = 0i64;
        let mut point = None;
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

    /// The exact value of a well-formed number with an exponent or with many zeros, if it has at
    /// most 18 digits as a decimal. It has a place even if it is whole, as `1e3` is no integer.
    fn parse_scientific(text: &[u8]) -> Option<Self> {
        let limit = Self::power_of_ten(MOST_PLACES);
        let (body, power) = match text.iter().position(|byte| matches!(byte, b'e' | b'E')) {
            Some(at) => (&text[..at], str::from_utf8(&text[at + 1..]).ok()?.parse::<i32>().ok()?),
            None => (text, 0),
        };
        // The value so far is `digits * 10^exponent`. Zeros wait until another digit follows them.
        let mut digits = 0i64;
        let mut exponent = i64::from(power);
        let mut zeros = 0;
        let mut after_point = false;
        for &byte in body {
            match byte {
                b'+' | b'-' => continue,
                b'.' => {
                    after_point = true;
                    continue;
                }
                b'0' => zeros += u32::from(digits != 0),
                b'1'..=b'9' => {
                    let shifted = digits.checked_mul(10i64.checked_pow(zeros + 1)?)?;
                    digits = shifted.checked_add((byte - b'0').into())?;
                    zeros = 0;
                }
                _ => return None,
            }
            exponent -= i64::from(after_point);
        }
        exponent = if digits == 0 { -1 } else { exponent + i64::from(zeros) };
        let places = (-exponent).max(1);
        let digits =
            digits.checked_mul(10i64.checked_pow((exponent + places).try_into().ok()?)?)?;
        let bits = if text[0] == b'-' { -digits } else { digits };
        (digits < limit && places <= MOST_PLACES.into())
            .then_some(Self { bits, kind: places as u32 })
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
            // The quotient has at least 57 bits, so its lowest can stand for any remainder.
            let dividend = u128::from(self.bits.unsigned_abs()) << 64;
            let divisor = Self::power_of_ten(self.kind) as u128;
            let quotient = (dividend / divisor) | u128::from(!dividend.is_multiple_of(divisor));
            (quotient as f64 / 2f64.powi(64)).copysign(self.bits as f64)
        }
    }

    /// Orders two numbers that are present: exactly if both are decimals, and else as doubles.
    #[inline]
    pub fn compare(self, other: Self) -> Ordering {
        if self.kind.max(other.kind) == KIND_DOUBLE {
            return self.to_f64().total_cmp(&other.to_f64());
        } else if self.kind == other.kind {
            return self.bits.cmp(&other.bits);
        }
        let wide = |a: Self, b: Self| i128::from(a.bits) * i128::from(Self::power_of_ten(b.kind));
        wide(self, other).cmp(&wide(other, self))
    }

    /// Applies an instruction of one operand.
    #[inline(always)]
    pub fn unary(self, operation: u32) -> Self {
        match operation {
            IS_MISSING if self.kind <= KIND_MISSING => Self::truth(self.kind == KIND_MISSING),
            _ if !self.is_present() => self,
            NOT => Self::truth(self.bits == 0),
            ABS if self.bits >= 0 => self,
            FLOOR if self.kind < KIND_DOUBLE => {
                Self::integer(self.bits.div_euclid(Self::power_of_ten(self.kind)))
            }
            FLOOR => Self::stored(self.to_f64().floor()).whole().unwrap_or(self),
            TO_DOUBLE => Self::stored(self.to_f64()),
            _ => Self::integer(0).binary(SUBTRACT, 0, self),
        }
    }

    /// The same value as an integer, if it is one that fits.
    #[inline]
    pub fn whole(self) -> Option<Self> {
        match self.kind {
            0 => Some(self),
            KIND_DOUBLE => {
                let double = self.to_f64();
                // The greatest integer would round to 2^63, which does not fit.
                let is_whole = (double as i64) as f64 == double && double < i64::MAX as f64;
                is_whole.then(|| Self::integer(double as i64))
            }
            places => {
                let scale = Self::power_of_ten(places);
                (self.bits % scale == 0).then(|| Self::integer(self.bits / scale))
            }
        }
    }

    /// Rounds the exact value to from -18 to 18 places, with ties away from zero. A value whose
    /// digits would not fit stays as it is.
    #[inline]
    pub fn round(self, places: i32) -> Self {
        self.round_plain_double(places).unwrap_or_else(|| self.round_exactly(places))
    }

    /// Rounds a double that is so far from a tie that the error of a product cannot matter.
    #[inline(always)]
    fn round_plain_double(self, places: i32) -> Option<Self> {
        /// Below this a product is wrong by at most 2^-14.
        const LIMIT: f64 = (1u64 << 40) as f64;
        const MARGIN: f64 = 1.0 / 1024.0;
        if self.kind != KIND_DOUBLE || places < 0 {
            return None;
        }
        let scaled = self.to_f64() * Self::power_of_ten(places as u32) as f64;
        let nearest = (scaled + 0.5f64.copysign(scaled)) as i64;
        let is_plain = scaled.abs() < LIMIT && (scaled - nearest as f64).abs() < 0.5 - MARGIN;
        is_plain.then_some(Self { bits: nearest, kind: places as u32 })
    }

    fn round_exactly(self, places: i32) -> Self {
        let up = places.max(0) as u32;
        let down = (-places).max(0) as u32;
        let ten = |power: u32| i128::from(Self::power_of_ten(power));
        // The size in halves of the last place, rounded down.
        let halves = if self.kind == KIND_DOUBLE {
            let (significand, exponent) = Exact::split_double(self.to_f64());
            if exponent > 10 {
                return self;
            }
            let scaled = i128::from(significand.abs()) * ten(up);
            let halves = scaled << (exponent + 1).max(0) >> (-1 - exponent).clamp(0, 127);
            // The double nearest to a tie stands for that tie, as 2.01 / 2 does for 1.005.
            let is_tie = halves < 1 << 45
                && (halves + 1) as f64 / (2 * ten(up)) as f64 == self.to_f64().abs();
            (halves + i128::from(is_tie)) / ten(down)
        } else if places >= self.kind as i32 {
            return self;
        } else {
            2 * i128::from(self.bits).abs() / ten(self.kind - up) / ten(down)
        };
        let size = i64::try_from((halves + 1) / 2 * ten(down));
        size.map_or(self, |size| Self { bits: size * self.bits.signum(), kind: up })
    }

    /// Appends the text of a number that is present. If it is `fractional` it has a point.
    pub fn write(self, fractional: bool, out: &mut Vec<u8>) {
        match self.kind {
            KIND_DOUBLE => out.extend(ryu::Buffer::new().format(self.to_f64()).as_bytes()),
            0 if !fractional => out.extend(itoa::Buffer::new().format(self.bits).as_bytes()),
            places => Exact::Decimal(self.bits.into(), places).write(None, out),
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
            _ => self.exactly(operation, other).unwrap_or_else(|| self.otherwise(operation, other)),
        }
    }

    /// The result of arithmetic that is not exact with the places that its operands have.
    #[inline(always)]
    fn otherwise(self, operation: u32, other: Self) -> Self {
        if self.is_nan() || other.is_nan() {
            return Self::stored(f64::NAN);
        }
        let in_doubles = |left: Self, right: Self| {
            Self::double(calculate(operation, left.to_f64(), right.to_f64()))
        };
        if self.kind.max(other.kind) > MOST_PLACES {
            return in_doubles(self, other);
        }
        if operation == DIVIDE
            && let Some((top, bottom)) = self.digits_beside(other)
            && top.unsigned_abs().max(bottom.unsigned_abs()) <= 1 << 53
        {
            return in_doubles(Self::integer(top), Self::integer(bottom));
        }
        // Zeros at the end of an operand must not show in the result.
        let left = self.without_zeros();
        let right = other.without_zeros();
        if let Some(exact) = left.exactly(operation, right) {
            return exact;
        }
        if operation == DIVIDE
            && let Some((top, bottom)) = left.digits_beside(right)
        {
            return in_doubles(Self::integer(top), Self::integer(bottom));
        }
        in_doubles(left, right)
    }

    /// The digits of two decimals at equal places. Their quotient rounds once: 0.3 / 0.1 is 3.
    #[inline(always)]
    fn digits_beside(self, other: Self) -> Option<(i64, i64)> {
        let places = self.kind.max(other.kind);
        self.scaled(places).zip(other.scaled(places))
    }

    /// The same decimal without the zeros at its end. It keeps a place if it has any.
    #[inline(always)]
    fn without_zeros(mut self) -> Self {
        while self.kind > 1 && self.bits % 10 == 0 {
            self = Self { bits: self.bits / 10, kind: self.kind - 1 };
        }
        self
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
pub fn calculate(operation: u32, left: f64, right: f64) -> f64 {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_way_rounds_as_the_exact_one_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300_000 {
            let places = random.i32(0..=18);
            let digits = random.i64(..) >> random.u32(15..64);
            let past = [0.0, 0.5, 0.499, 0.501, random.f64()][random.usize(..5)];
            let double = Number::double((digits as f64 + past) / 10f64.powi(places));
            assert_eq!(double.round(places), double.round_exactly(places), "{double:?}");
        }
    }
}
