//! A result, kept exact until it is printed, so that it is rounded once.

use std::cmp::Ordering;

use dashu_int::ops::{BitTest, DivEuclid, DivRem, SquareRootRem, UnsignedAbs};
use dashu_int::{IBig, Sign, UBig, Word};

use crate::Number;
use crate::layout::{
    ADD, DIVIDE, FIRST_TIME, KIND_DOUBLE, LAST_TIME, MULTIPLY, REMAINDER, SUBTRACT,
};
use crate::number::calculate;

/// Where rounding sends a value that lies half way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ties {
    /// Away from zero.
    Away,
    /// Towards positive infinity.
    Upward,
}

/// A number of any size. Denominators are never zero.
#[derive(Debug, Clone, PartialEq)]
pub enum Exact {
    /// A whole number of a column that holds no other kind.
    Integer(IBig),
    /// Digits and how many of them are places. It prints in full.
    Decimal(IBig, u32),
    /// A numerator and a denominator. It prints as the nearest double.
    Ratio(IBig, UBig),
    /// The square root of a ratio's size, with the ratio's sign. It prints as the nearest double.
    Root(IBig, UBig),
    /// A double, which may be infinite or NaN.
    Double(f64),
}

/// The double nearest to `digits * 2^exponent`, or to a little more if `inexact`. `digits` has
/// from 55 to 63 bits.
fn nearest_double(digits: u64, inexact: bool, exponent: isize) -> f64 {
    let length = 64 - digits.leading_zeros() as isize;
    let dropped = (length - 53).max(-1074 - exponent);
    if dropped > length {
        return 0.0;
    }
    let kept = digits >> dropped;
    let rest = digits & ((1 << dropped) - 1);
    let half = 1 << (dropped - 1);
    let up = rest > half || rest == half && (inexact || kept % 2 == 1);
    // The leading bit of a normal significand adds one to the exponent, as does a carry out of it.
    let biased = (exponent + dropped + 1074).min(2047) as u64;
    f64::from_bits(((biased << 52) + kept + u64::from(up)).min(f64::INFINITY.to_bits()))
}

/// The whole part of `numerator * 2^shift / denominator`, and whether anything is left.
fn shifted_quotient(numerator: UBig, denominator: &UBig, shift: isize) -> (UBig, bool) {
    let (quotient, remainder) = match usize::try_from(shift) {
        Ok(shift) => (numerator << shift).div_rem(denominator),
        Err(_) => numerator.div_rem(denominator << shift.unsigned_abs()),
    };
    (quotient, !remainder.is_zero())
}

/// The first 64 bits of a number that is not zero, and the power of two that scales them.
fn leading_bits(number: &[Word]) -> (u64, isize) {
    let top = number[number.len() - 1];
    let next = if number.len() > 1 { number[number.len() - 2] } else { 0 };
    let both = (u128::from(top) << 64 | u128::from(next)) << top.leading_zeros();
    ((both >> 64) as u64, 64 * (number.len() as isize - 1) - top.leading_zeros() as isize)
}

/// The double nearest to a ratio or to its root, if the leading bits of both sides settle that.
/// They do for all but about one ratio in a hundred.
fn estimate(numerator: &[Word], denominator: &[Word], root: bool) -> Option<f64> {
    /// More than the dropped bits and the rounding down can move `digits`.
    const ERROR: u64 = 3;
    let (top, top_exponent) = leading_bits(numerator);
    let (bottom, bottom_exponent) = leading_bits(denominator);
    // The quotient has 62 or 63 bits, and so has its root.
    let mut digits = ((u128::from(top) << 62) / u128::from(bottom)) as u64;
    let mut exponent = top_exponent - bottom_exponent - 62;
    if root {
        let shift = 62 + (exponent & 1);
        digits = (u128::from(digits) << shift).isqrt() as u64;
        exponent = (exponent - shift) / 2;
    }
    if digits + ERROR >= 1 << 63 {
        return None;
    }
    let below = nearest_double(digits - ERROR, false, exponent);
    let above = nearest_double(digits + ERROR, false, exponent);
    (below == above).then_some(below)
}

/// The double nearest to a ratio that is not zero, or to its root, by long division.
fn divide(size: UBig, denominator: &UBig, root: bool) -> f64 {
    let magnitude = size.bit_len() as isize - denominator.bit_len() as isize;
    let word = |whole: UBig| u64::try_from(whole).expect("the shift leaves under 64 bits");
    if root {
        let shift = 58 - magnitude / 2;
        let (square, inexact) = shifted_quotient(size, denominator, 2 * shift);
        let (root, rest) = square.sqrt_rem();
        nearest_double(word(root), inexact || !rest.is_zero(), -shift)
    } else {
        let (quotient, inexact) = shifted_quotient(size, denominator, 58 - magnitude);
        nearest_double(word(quotient), inexact, magnitude - 58)
    }
}

fn ratio_to_f64(numerator: &IBig, denominator: &UBig, root: bool) -> f64 {
    let (sign, size) = numerator.as_sign_words();
    let unsigned = match (size, denominator.as_words()) {
        ([], _) => 0.0,
        // Both sides are doubles, so their division rounds once.
        (&[top], &[bottom]) if !root && top.max(bottom) < 1 << 53 => top as f64 / bottom as f64,
        (_, bottom) => estimate(size, bottom, root)
            .unwrap_or_else(|| divide(numerator.unsigned_abs(), denominator, root)),
    };
    if sign == Sign::Negative { -unsigned } else { unsigned }
}

impl From<Number> for Exact {
    /// The value of a number that is present.
    fn from(number: Number) -> Self {
        match number.kind {
            0 => Self::Integer(number.bits.into()),
            KIND_DOUBLE => Self::Double(number.to_f64()),
            places => Self::Decimal(number.bits.into(), places),
        }
    }
}

impl Exact {
    /// The root of its size, with its sign.
    #[must_use]
    pub fn signed_root(self) -> Self {
        match self {
            Self::Ratio(top, bottom) => Self::Root(top, bottom),
            other => other.to_ratio().map_or(other, |(top, bottom)| Self::Root(top, bottom)),
        }
    }

    /// 10 to the power `places`.
    pub fn power_of_ten(places: u32) -> UBig {
        10u128.checked_pow(places).map_or_else(|| UBig::from(10u8).pow(places as usize), UBig::from)
    }

    /// The nearest double.
    pub fn to_f64(&self) -> f64 {
        match self {
            Self::Integer(whole) => ratio_to_f64(whole, &UBig::ONE, false),
            Self::Decimal(digits, places) => {
                ratio_to_f64(digits, &Self::power_of_ten(*places), false)
            }
            Self::Ratio(numerator, denominator) => ratio_to_f64(numerator, denominator, false),
            Self::Root(numerator, denominator) => ratio_to_f64(numerator, denominator, true),
            Self::Double(double) => *double,
        }
    }

    /// The same value, as one that prints as its nearest double.
    #[must_use]
    pub fn into_real(self) -> Self {
        match self {
            Self::Double(_) => self,
            _ => self.to_ratio().map_or(self, |(top, bottom)| Self::Ratio(top, bottom)),
        }
    }

    /// The shortest decimal that reads as a finite double.
    pub fn shortest(double: f64) -> Self {
        let mut buffer = ryu::Buffer::new();
        let text = buffer.format_finite(double);
        let (body, exponent) = text.split_once('e').unwrap_or((text, "0"));
        let places = body.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i32);
        let places = places - exponent.parse::<i32>().expect("an exponent is an integer");
        let digits = body.bytes().filter(u8::is_ascii_digit);
        let size = digits.fold(0, |size, digit| 10 * size + i64::from(digit - b'0'));
        let digits = IBig::from(if double < 0.0 { -size } else { size });
        Self::Decimal(digits * Self::power_of_ten((-places).max(0) as u32), places.max(0) as u32)
    }

    /// The nearest microsecond, if that is a time that can be written.
    pub fn to_time(&self) -> Option<i64> {
        let Self::Integer(micros) = self.round(0) else { return None };
        i64::try_from(micros).ok().filter(|time| (FIRST_TIME..=LAST_TIME).contains(time))
    }

    /// Its numerator and denominator, unless it is a root or not finite.
    pub fn to_ratio(&self) -> Option<(IBig, UBig)> {
        match self {
            Self::Integer(whole) => Some((whole.clone(), UBig::ONE)),
            Self::Decimal(digits, places) => Some((digits.clone(), Self::power_of_ten(*places))),
            Self::Ratio(numerator, denominator) => Some((numerator.clone(), denominator.clone())),
            Self::Double(double) if double.is_finite() => {
                let (significand, exponent) = Self::split_double(*double);
                let up = exponent.max(0) as usize;
                let down = (-exponent).max(0) as usize;
                Some((IBig::from(significand) << up, UBig::ONE << down))
            }
            Self::Root(..) | Self::Double(_) => None,
        }
    }

    /// A finite double as an integer of at most 53 bits and the power of two that scales it.
    #[inline]
    pub fn split_double(double: f64) -> (i64, i32) {
        let biased = double.to_bits() >> 52 & 0x7FF;
        let fraction = double.to_bits() % (1 << 52);
        let size = (fraction | u64::from(biased > 0) << 52) as i64;
        let exponent = if size == 0 { 0 } else { biased.max(1) as i32 - 1075 };
        (if double < 0.0 { -size } else { size }, exponent)
    }

    /// Whether it is zero.
    pub fn is_zero(&self) -> bool {
        match self {
            Self::Integer(top) | Self::Decimal(top, _) => top.is_zero(),
            Self::Ratio(top, _) | Self::Root(top, _) => top.is_zero(),
            Self::Double(double) => *double == 0.0,
        }
    }

    fn as_decimal(&self) -> Option<(&IBig, u32)> {
        match self {
            Self::Integer(whole) => Some((whole, 0)),
            Self::Decimal(digits, places) => Some((digits, *places)),
            _ => None,
        }
    }

    fn is_rational(&self) -> bool {
        !matches!(self, Self::Root(..) | Self::Double(_))
    }

    /// Orders two numbers: exactly, or as doubles if either is a root or a double.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        if !(self.is_rational() && other.is_rational()) {
            return self.to_f64().partial_cmp(&other.to_f64());
        }
        if let Some(((left, own), (right, theirs))) = self.as_decimal().zip(other.as_decimal()) {
            return Some(match own.cmp(&theirs) {
                Ordering::Equal => left.cmp(right),
                Ordering::Less => (left * Self::power_of_ten(theirs - own)).cmp(right),
                Ordering::Greater => left.cmp(&(right * Self::power_of_ten(own - theirs))),
            });
        }
        let (a, b) = self.to_ratio()?;
        let (c, d) = other.to_ratio()?;
        Some((a * d).cmp(&(c * b)))
    }

    /// A total order on numbers with the same nearest double: those that print as that double
    /// are equal, and come before those that print in full. Zero prints in one way.
    pub fn break_tie(&self, other: &Self) -> Ordering {
        match (self.as_decimal().is_some(), other.as_decimal().is_some()) {
            _ if self.is_zero() && other.is_zero() => Ordering::Equal,
            (true, true) => self.compare(other).unwrap_or(Ordering::Equal),
            (left, right) => left.cmp(&right),
        }
    }

    /// Applies an arithmetic instruction: exactly, or on doubles if either side is a root or a
    /// double. Division by zero has no result.
    pub fn calculate(&self, operation: u32, other: &Self) -> Option<Self> {
        if matches!(operation, DIVIDE | REMAINDER) && other.is_zero() {
            return None;
        }
        if !(self.is_rational() && other.is_rational()) {
            return Some(Self::Double(calculate(operation, self.to_f64(), other.to_f64()) + 0.0));
        }
        let combine = |left: IBig, right: IBig| match operation {
            ADD => left + right,
            SUBTRACT => left - right,
            _ => left % right,
        };
        if let (Some((a, p)), Some((b, q)), false) =
            (self.as_decimal(), other.as_decimal(), operation == DIVIDE)
        {
            let places = if operation == MULTIPLY { p + q } else { p.max(q) };
            let digits = match operation {
                MULTIPLY => a * b,
                _ => {
                    combine(a * Self::power_of_ten(places - p), b * Self::power_of_ten(places - q))
                }
            };
            let whole = matches!((self, other), (Self::Integer(_), Self::Integer(_)));
            return Some(if whole { Self::Integer(digits) } else { Self::Decimal(digits, places) });
        }
        let (a, b) = self.to_ratio()?;
        let (c, d) = other.to_ratio()?;
        Some(match operation {
            MULTIPLY => Self::Ratio(a * c, b * d),
            DIVIDE => Self::Ratio(a * d * c.sign(), b * c.unsigned_abs()),
            _ => Self::Ratio(combine(a * &d, c * &b), b * d),
        })
    }

    /// Its digits when rounded to `places` places, if it is finite.
    fn rounded(&self, places: u32, ties: Ties) -> Option<IBig> {
        // `halves` is the size in half units of the last place, rounded down.
        let (sign, halves, exact) = match self {
            Self::Root(numerator, denominator) => {
                let scaled = numerator.unsigned_abs() * Self::power_of_ten(2 * places);
                let (square, inexact) = shifted_quotient(scaled, denominator, 2);
                let (halves, rest) = square.sqrt_rem();
                (numerator.sign(), halves, !inexact && rest.is_zero())
            }
            _ => {
                let (numerator, denominator) = self.to_ratio()?;
                let (sign, size) = numerator.into_parts();
                let (halves, inexact) =
                    shifted_quotient(size * Self::power_of_ten(places), &denominator, 1);
                (sign, halves, !inexact)
            }
        };
        let towards_zero = exact && ties == Ties::Upward && sign == Sign::Negative;
        Some(IBig::from_parts(sign, (halves + u8::from(!towards_zero)) >> 1))
    }

    /// Its value rounded to `places` places, which may be negative, with ties away from zero.
    pub fn round(&self, places: i32) -> Self {
        let up = places.max(0) as u32;
        let down = Self::power_of_ten((-places).max(0) as u32);
        let scaled = match self {
            Self::Integer(_) if places >= 0 => return self.clone(),
            _ if places >= 0 => Some(self.clone()),
            _ => self.calculate(DIVIDE, &Self::Integer(down.clone().into())),
        };
        match scaled.and_then(|scaled| scaled.rounded(up, Ties::Away)) {
            Some(digits) if up == 0 => Self::Integer(digits * down),
            Some(digits) => Self::Decimal(digits, up),
            None => self.clone(),
        }
    }

    /// The greatest integer that is not above it, if it is finite.
    pub fn floor(&self) -> Self {
        let ratio = self.to_ratio().or_else(|| Self::Double(self.to_f64()).to_ratio());
        ratio
            .map_or(self.clone(), |(top, bottom)| Self::Integer(top.div_euclid(IBig::from(bottom))))
    }

    /// Appends its text. With `rounding`, all but integers get exactly that many places.
    pub fn write(&self, rounding: Option<(u32, Ties)>, out: &mut Vec<u8>) {
        match (self, rounding) {
            (Self::Integer(whole), _) => write_decimal(whole, 0, out),
            (_, Some((places, ties))) => match self.rounded(places, ties) {
                Some(digits) => write_decimal(&digits, places, out),
                None => self.write(None, out),
            },
            (Self::Decimal(digits, 0), None) => write_decimal(&(digits * 10), 1, out),
            (Self::Decimal(digits, places), None) => {
                write_decimal(digits, *places, out);
                while matches!(out[..], [.., b'0'..=b'9', b'0']) {
                    out.pop();
                }
            }
            (_, None) => out.extend(ryu::Buffer::new().format(self.to_f64()).as_bytes()),
        }
    }
}

impl std::fmt::Display for Exact {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut text = Vec::new();
        self.write(None, &mut text);
        out.write_str(&String::from_utf8_lossy(&text))
    }
}

fn write_decimal(digits: &IBig, places: u32, out: &mut Vec<u8>) {
    if digits.sign() == Sign::Negative {
        out.push(b'-');
    }
    let size = digits.unsigned_abs();
    let mut short = itoa::Buffer::new();
    let long = &mut String::new();
    let text = match u64::try_from(&size) {
        Ok(size) => short.format(size),
        Err(_) => {
            *long = size.to_string();
            long
        }
    };
    let (whole, fraction) = text.as_bytes().split_at(text.len().saturating_sub(places as usize));
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    if places > 0 {
        out.push(b'.');
        out.resize(out.len() + places as usize - fraction.len(), b'0');
        out.extend_from_slice(fraction);
    }
}
