//! Decimals of up to 38 digits, which is more than a [`Number`] holds.

use crate::layout::{KIND_DOUBLE, MOST_PLACES};
use crate::{Exact, Number};

/// The most digits, and the most places, that a wide decimal has.
pub const MOST_DIGITS: u32 = 38;
/// A double keeps every decimal of so many digits.
pub const DOUBLE_DIGITS: u32 = 15;
/// Any double can be written with fewer digits than this, so a number with fewer may stand for one.
const MORE_THAN_A_DOUBLE: u32 = 18;

/// `digits * 10^-places`. It is an integer if it has no places.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Wide {
    /// Its digits, with its sign.
    pub digits: i128,
    /// How many of them follow the point.
    pub places: u32,
}

impl Wide {
    /// Reads a sign, digits and a point, if more digits than a [`Number`]'s matter among them.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let body = text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text);
        let (whole, mut fraction) = match body.iter().position(|&byte| byte == b'.') {
            Some(point) => (&body[..point], &body[point + 1..]),
            None => (body, &[][..]),
        };
        while let [rest @ .., b'0'] = fraction
            && !rest.is_empty()
        {
            fraction = rest;
        }
        let figures = whole.iter().chain(fraction).skip_while(|&&byte| byte == b'0');
        let count = figures.clone().count() as u32;
        if count <= MOST_PLACES || count.max(fraction.len() as u32) > MOST_DIGITS {
            return None;
        }
        let mut digits = 0;
        for &byte in figures {
            digits = 10 * digits + i128::from(char::from(byte).to_digit(10)?);
        }
        let digits = if text[0] == b'-' { -digits } else { digits };
        Some(Self { digits, places: fraction.len() as u32 })
    }

    /// The same value, if it is an integer or a decimal that has few enough digits.
    pub fn of_exact(value: &Exact) -> Option<Self> {
        let (digits, places) = match value {
            Exact::Integer(whole) => (whole, 0),
            Exact::Decimal(digits, places) => (digits, *places),
            _ => return None,
        };
        let wide = Self { digits: digits.try_into().ok()?, places }.trimmed();
        (wide.count_of_digits().max(wide.places) <= MOST_DIGITS).then_some(wide)
    }

    /// The same value without the zeros at its end. It keeps a place if it has any.
    #[must_use]
    pub fn trimmed(mut self) -> Self {
        // Columns of many places mostly have zeros there, so the first steps are large.
        for step in [16, 8, 4, 2, 1] {
            let power = i128::from(Number::power_of_ten(step));
            while self.places > step && self.digits % power == 0 {
                self = Self { digits: self.digits / power, places: self.places - step };
            }
        }
        self
    }

    /// How many digits it has from the first that is not zero.
    pub fn count_of_digits(self) -> u32 {
        self.digits.unsigned_abs().checked_ilog10().map_or(0, |log| log + 1)
    }

    /// The same value as a decimal [`Number`], if one holds it.
    pub fn narrow(self) -> Option<Number> {
        let bits = self.digits.try_into().ok()?;
        (self.places <= MOST_PLACES).then_some(Number { bits, kind: self.places })
    }

    /// The same value as a [`Number`], or else its nearest double.
    pub fn nearest(self) -> Number {
        self.narrow().unwrap_or_else(|| Number::double(Exact::from(self).to_f64()))
    }

    /// Its digits when it is written with so many places, if that loses nothing.
    pub fn scaled(self, places: u32) -> Option<i128> {
        let power = 10i128.checked_pow(places.abs_diff(self.places))?;
        if places >= self.places {
            self.digits.checked_mul(power)
        } else {
            (self.digits % power == 0).then(|| self.digits / power)
        }
    }

    /// Whether it has more digits than it takes to write a double.
    pub fn is_longer_than_a_double(self) -> bool {
        self.trimmed().count_of_digits() >= MORE_THAN_A_DOUBLE
    }

    /// Whether a double would change it. One does not if this is that double, written with so many
    /// places, as C's `%.20f` writes it.
    pub fn is_rounded_by_a_double(self) -> bool {
        if self.count_of_digits() <= DOUBLE_DIGITS || self.is_plainly_a_double() {
            return false;
        }
        let trimmed = self.trimmed();
        if trimmed.count_of_digits() <= DOUBLE_DIGITS {
            return false;
        }
        let places = trimmed.places as usize;
        let written = format!("{:.places$}", Exact::from(trimmed).to_f64());
        written.replace('.', "").parse() != Ok(trimmed.digits)
    }

    /// A quick test that passes nearly all doubles as programs write them, and nothing else: whether
    /// some double lies within half a unit of the last place. `expr/kernels/notation.cuh` has its twin.
    fn is_plainly_a_double(self) -> bool {
        /// Up to here a power of five is a double.
        const MOST_FIVES: u32 = 22;
        let Ok(digits) = u64::try_from(self.digits.unsigned_abs()) else { return false };
        if self.places > MOST_FIVES {
            return false;
        }
        // Powers of two change no significand, so of 10^places only the fives matter.
        let fives = 5u64.pow(self.places);
        let guess = (digits as f64 / fives as f64).to_bits();
        let significand = guess & ((1 << 52) - 1) | 1 << 52;
        let shift = 1075 - (guess >> 52) as i32;
        if !(1..64).contains(&shift) {
            return false;
        }
        // The guess is off by a step at most, so the high bits of both products cancel.
        let gap = (digits << shift).wrapping_sub(significand.wrapping_mul(fives)) as i64;
        let step = fives as i64;
        [gap - step, gap, gap + step].iter().any(|gap| gap.unsigned_abs() < 1 << (shift - 1))
    }

    /// The same value as a number that is present, unless that is a double.
    pub fn of_number(number: Number) -> Option<Self> {
        (number.kind < KIND_DOUBLE)
            .then(|| Self { digits: number.bits.into(), places: number.kind })
    }
}

impl From<Wide> for Exact {
    fn from(Wide { digits, places }: Wide) -> Self {
        match places {
            0 => Self::Integer(digits.into()),
            _ => Self::Decimal(digits.into(), places),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(text: &str) -> Wide {
        let places = text.split_once('.').map_or(0, |(_, fraction)| fraction.len() as u32);
        Wide { digits: text.replace('.', "").parse().unwrap(), places }
    }

    #[test]
    fn a_double_rounds_just_the_decimals_that_it_is_not_written_as() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut quick = 0;
        for _ in 0..20_000 {
            let double = (1.0 + random.f64()) * 10f64.powi(random.i32(-6..15));
            let shortest = written(&double.to_string());
            quick += usize::from(shortest.is_plainly_a_double());
            for step in -2..=2 {
                let near = Wide { digits: shortest.digits + step, ..shortest };
                let trimmed = near.trimmed();
                let places = trimmed.places as usize;
                let again = written(&format!("{:.places$}", Exact::from(near).to_f64()));
                let is_rounded = trimmed.count_of_digits() > DOUBLE_DIGITS && again != trimmed;
                assert_eq!(near.is_rounded_by_a_double(), is_rounded, "{near:?}");
            }
        }
        assert!(quick > 18_000, "{quick}");
    }

    #[test]
    fn of_two_decimals_that_share_a_double_one_is_rounded() {
        for text in ["9007199254740992.1", "1234567890123456.7", "0.30000000000000005"] {
            assert!(written(text).is_rounded_by_a_double(), "{text}");
        }
        for text in ["9007199254740992.0", "1234567890123456.8", "0.30000000000000004"] {
            assert!(!written(text).is_rounded_by_a_double(), "{text}");
        }
    }
}
