//! Decimals of up to 38 digits, which is more than a [`Number`] holds.

use crate::layout::{KIND_DOUBLE, MOST_PLACES};
use crate::{Error, Exact, Number};

/// The most digits, and the most places, that a wide decimal has.
pub const MOST_DIGITS: u32 = 38;
/// A double keeps every decimal of so many digits.
pub const DOUBLE_DIGITS: u32 = 15;
/// So it stands for any decimal whose digits are below this.
pub const SHORT_LIMIT: u64 = 10u64.pow(DOUBLE_DIGITS);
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

/// What the nearest double makes of a decimal. Each is worse than the one before.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub enum AsDouble {
    /// It is how that double prints, such as 0.1.
    Shortest,
    /// It is that double with more digits than it needs, as C's `%.17g` gives 0.10000000000000001.
    Padded,
    /// The double would change it.
    Rounded,
}

/// The error for exact results that no type holds.
pub fn too_many_digits() -> Error {
    Error::Usage(format!(
        "a column of the result has numbers that a double would round, and no decimal of \
         {MOST_DIGITS} digits holds them all; round(x, 6) shortens them, and x / 1 makes them doubles"
    ))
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
        let size = self.digits.unsigned_abs();
        // That of 128 bits divides, which takes many times as long.
        let log = u64::try_from(size).map_or_else(|_| size.checked_ilog10(), u64::checked_ilog10);
        log.map_or(0, |log| log + 1)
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

    /// What its nearest double makes of it.
    pub fn as_double(self) -> AsDouble {
        if self.count_of_digits() <= DOUBLE_DIGITS {
            return AsDouble::Shortest;
        }
        self.plainly_as_double().unwrap_or_else(|| self.as_printed_double())
    }

    /// Finds that out by printing the double.
    fn as_printed_double(self) -> AsDouble {
        let figures_of = |printed: String| {
            let significand = printed.split('e').next().unwrap_or_default();
            significand.replace('.', "").trim_matches(['-', '0']).to_owned()
        };
        let figures = figures_of(self.digits.to_string());
        let double = Exact::from(self).to_f64();
        let places = figures.len() - 1;
        if figures == figures_of(format!("{double:e}")) {
            AsDouble::Shortest
        } else if figures == figures_of(format!("{double:.places$e}")) {
            AsDouble::Padded
        } else {
            AsDouble::Rounded
        }
    }

    /// A quick way that settles nearly all doubles as programs write them, and nothing else.
    /// `expr/kernels/notation.cuh` has its twin.
    fn plainly_as_double(self) -> Option<AsDouble> {
        /// Up to here a power of five is a double.
        const MOST_FIVES: u32 = 22;
        const FRACTION: u64 = (1 << 52) - 1;
        let mut digits = u64::try_from(self.digits.unsigned_abs()).ok()?;
        let mut places = self.places;
        while places > 0 && digits % 10 == 0 {
            digits /= 10;
            places -= 1;
        }
        if digits < SHORT_LIMIT {
            return Some(AsDouble::Shortest);
        }
        if places > MOST_FIVES {
            return None;
        }
        // Powers of two change no significand, so of 10^places only the fives matter.
        let fives = 5u64.pow(places);
        let guess = (digits as f64 / fives as f64).to_bits();
        let shift = 1075 - (guess >> 52) as i32;
        // At a power of two the step between doubles changes.
        let is_near_power = (guess + 2) & FRACTION <= 4;
        if !(1..60).contains(&shift) || is_near_power {
            return None;
        }

        // From here on `unit` is one of the last place, and `step` the way to the next double.
        let unit = 1i64 << shift;
        let step = fives as i64;
        // The guess is off by a step at most, so the high bits of both products cancel.
        let significand = guess & FRACTION | 1 << 52;
        let gap = (digits << shift).wrapping_sub(significand.wrapping_mul(fives)) as i64;
        let gap = [gap - step, gap, gap + step].into_iter().min_by_key(|gap| gap.abs())?;
        if 2 * gap.abs() >= unit {
            return None;
        }
        if unit > 2 * step {
            return Some(AsDouble::Shortest);
        }
        // It is padded if its double is also the nearest to a neighbour with a digit less.
        let last = (digits % 10) as i64;
        let to_shorter = (gap - last * unit).abs().min(gap + (10 - last) * unit);
        match last {
            0 => None,
            _ if 2 * to_shorter < step => Some(AsDouble::Padded),
            _ => Some(AsDouble::Shortest),
        }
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
    fn the_quick_way_agrees_with_printing_the_double() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut quick = 0;
        for round in 0..20_000 {
            let mut double = (1.0 + random.f64()) * 10f64.powi(random.i32(-6..15));
            if round % 100 == 0 {
                let power = 2f64.powi(random.i32(-10..50));
                double = f64::from_bits(power.to_bits().wrapping_add_signed(random.i64(-4..=4)));
            }
            let shortest = written(&double.to_string());
            assert_eq!(shortest.as_double(), AsDouble::Shortest, "{double}");
            quick += usize::from(shortest.plainly_as_double().is_some());

            let places = shortest.places as usize + 1;
            for start in [shortest, written(&format!("{double:.places$}"))] {
                for step in -2..=2 {
                    let near = Wide { digits: start.digits + step, ..start };
                    assert_eq!(near.as_double(), near.as_printed_double(), "{near:?}");
                }
            }
        }
        assert!(quick > 18_000, "{quick}");
    }

    #[test]
    fn of_the_decimals_that_share_a_double_one_is_its_shortest() {
        for text in ["9007199254740992.1", "1234567890123456.7", "0.30000000000000005"] {
            assert_eq!(written(text).as_double(), AsDouble::Rounded, "{text}");
        }
        for text in ["0.10000000000000001", "0.10000000000000000555", "8.199999999999999"] {
            assert_eq!(written(text).as_double(), AsDouble::Padded, "{text}");
        }
        for text in ["9007199254740992.0", "1234567890123456.8", "0.30000000000000004"] {
            assert_eq!(written(text).as_double(), AsDouble::Shortest, "{text}");
        }
    }
}
