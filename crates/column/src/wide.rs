//! Decimals of up to 38 digits, which is more than a [`Number`] holds.

use crate::layout::{KIND_DOUBLE, MOST_PLACES};
use crate::{Exact, Number};

/// The most digits, and the most places, that a wide decimal has.
pub const MOST_DIGITS: u32 = 38;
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
        if !self.is_longer_than_a_double() {
            return false;
        }
        let own = Exact::from(self.trimmed());
        let written = Exact::Double(own.to_f64()).round(self.trimmed().places as i32);
        own.compare(&written).is_none_or(|order| order.is_ne())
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
