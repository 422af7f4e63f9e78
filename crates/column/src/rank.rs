//! Order statistics of a column: which ranks one needs, and its exact value from those.
//!
//! A column's values are ranked as words that order as they do: integers and times as they are, and
//! any others as their nearest doubles. A double stands for its shortest decimal, so the median of
//! 0.1 and 0.2 is 0.15. A P is a decimal too, so 0.07 of 100 values are 7, and not a little more.

use std::str::FromStr;

use dashu_int::{IBig, UBig};
pub use select::Method;

use crate::layout::{ADD, KIND_DOUBLE, MULTIPLY, SUBTRACT};
use crate::{Error, Exact, Kind, Number, Result, Value};

/// A P is taken to this many places, so that its place among 2^40 values fits 128 bits.
const PLACES: u32 = 24;

/// One order statistic.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Rank {
    /// The k-th smallest value, from 1.
    Smallest(u64),
    /// The k-th largest value, from 1.
    Largest(u64),
    /// A quantile.
    Quantile(Fraction, Method),
}

/// A P from 0 to 1.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Fraction {
    /// It is `digits / scale`, and the scale is a power of ten.
    digits: u128,
    scale: u128,
    /// The double that it was rounded from, if that has too many places.
    unrounded: Option<f64>,
}

/// A rank from 0, and the share of the way from its value to the next one.
struct Place {
    lower: u64,
    share: (u128, u128),
}

impl Fraction {
    /// The shortest decimal that reads as `double`.
    pub fn new(double: f64) -> Result<Self> {
        if !(0.0..=1.0).contains(&double) {
            return Err(select::Error::Fraction(double).into());
        }
        let (digits, places, unrounded) = match Exact::shortest(double) {
            Exact::Decimal(digits, places) if places <= PLACES => (digits, places, None),
            long => {
                let (digits, _) = long.round(PLACES as i32).to_ratio().unwrap_or_default();
                (digits, PLACES, Some(double))
            }
        };
        let digits = digits.try_into().expect("it is from 0 to 1");
        Ok(Self { digits, scale: 10u128.pow(places), unrounded })
    }

    /// A number of an expression, with all its digits.
    pub fn of_number(number: Number) -> Result<Self> {
        match Exact::from(number) {
            Exact::Decimal(digits, places) => format!("{digits}e-{places}").parse(),
            other => Self::new(other.to_f64()),
        }
    }

    /// The decimal that the text of a number spells, unless it has too many places.
    fn spelled_by(text: &str) -> Option<Self> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let fraction = fraction.trim_end_matches('0');
        let places = (fraction.len() as i64).checked_sub(exponent.parse().ok()?)?;
        if !(0..=i64::from(PLACES)).contains(&places) {
            return None;
        }
        let digits = format!("{whole}{fraction}").parse().ok()?;
        Some(Self { digits, scale: 10u128.pow(places as u32), unrounded: None })
    }

    /// Its value as it was given.
    pub fn exact(self) -> Exact {
        match self.unrounded {
            Some(double) => Exact::Double(double),
            None => Exact::Decimal(self.digits.into(), self.scale.ilog10()),
        }
    }

    /// The whole part of `count` times it, and the rest in parts of its scale.
    fn times(self, count: u64) -> (u64, u128) {
        // However small a P is, it is past the place of 0.
        let digits = self.digits.max(u128::from(self.unrounded.is_some()));
        let product = u128::from(count) * digits;
        ((product / self.scale) as u64, product % self.scale)
    }

    fn times_rounded_up(self, count: u64) -> u64 {
        let (whole, rest) = self.times(count);
        whole + u64::from(rest > 0)
    }

    fn times_rounded_to_even(self, count: u64) -> u64 {
        let (whole, rest) = self.times(count);
        let is_tie = 2 * rest == self.scale;
        whole + u64::from(2 * rest > self.scale || is_tie && whole % 2 == 1)
    }
}

impl FromStr for Fraction {
    type Err = Error;

    /// The decimal that was typed, which may have more digits than a double keeps.
    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let refused =
            || Error::Usage(format!("P is {text:?}, but it must be a number from 0 to 1"));
        let nearest = Self::new(text.parse().map_err(|_| refused())?)?;
        match Self::spelled_by(text) {
            Some(typed) if typed.digits > typed.scale => Err(refused()),
            Some(typed) => Ok(typed),
            None => Ok(nearest),
        }
    }
}

impl Place {
    fn at(lower: u64) -> Self {
        Self { lower, share: (0, 1) }
    }

    fn halfway_after(lower: u64) -> Self {
        Self { lower, share: (1, 2) }
    }

    /// Where a method that does not interpolate finds a quantile among `count` values, from 1 on.
    /// These are the definitions of [`select::position`], without its rounding of doubles.
    fn of_step(method: Method, p: Fraction, count: u64) -> Self {
        let last = count - 1;
        match method {
            Method::Lower => Self::at(p.times(last).0),
            Method::Higher => Self::at(p.times_rounded_up(last)),
            Method::Nearest => Self::at(p.times_rounded_to_even(last)),
            Method::Midpoint => match p.times(last) {
                (lower, 0) => Self::at(lower),
                (lower, _) => Self::halfway_after(lower),
            },
            // The others count their ranks from 1.
            Method::ClosestObservation => Self::at(p.times_rounded_to_even(count).max(1) - 1),
            Method::InvertedCdf => Self::at(p.times_rounded_up(count).max(1) - 1),
            Method::AveragedInvertedCdf => match p.times(count) {
                (below, 0) if (1..count).contains(&below) => Self::halfway_after(below - 1),
                _ => Self::of_step(Method::InvertedCdf, p, count),
            },
            _ => unreachable!("{method} interpolates"),
        }
    }
}

/// The word of a number that is present, in a column that has non-integers or has none.
#[inline]
pub fn word_of(number: Number, fractional: bool) -> i64 {
    if fractional { reorder(number.to_f64().to_bits() as i64) } else { number.bits }
}

/// Makes a double's bits order as it does, or undoes that.
#[inline(always)]
pub fn reorder(bits: i64) -> i64 {
    bits ^ ((bits >> 63) & i64::MAX)
}

/// The number that a word stands for.
pub fn number_of(word: i64, fractional: bool) -> Exact {
    Number {
        bits: if fractional { reorder(word) } else { word },
        kind: if fractional { KIND_DOUBLE } else { 0 },
    }
    .into()
}

impl Rank {
    /// The quantile `p` by the usual method.
    pub fn linear(p: f64) -> Result<Self> {
        Ok(Self::Quantile(Fraction::new(p)?, Method::Linear))
    }

    /// Whether its value is always one of the column's.
    pub fn picks(self) -> bool {
        let Self::Quantile(_, method) = self else { return true };
        select::constants(method).is_none()
            && ![Method::Midpoint, Method::AveragedInvertedCdf].contains(&method)
    }

    /// Its type in a column of this one.
    pub fn kind(self, column: Kind) -> Kind {
        match column {
            _ if self.picks() => column,
            _ if column.is_time() => column.max(Kind::Timestamp),
            _ => Kind::Float,
        }
    }

    fn place(self, count: u64) -> Option<Place> {
        let last = count.checked_sub(1)?;
        let within = |rank: u64| (rank <= last).then(|| Place::at(rank));
        let (p, method) = match self {
            Self::Smallest(k) => return within(k.checked_sub(1)?),
            Self::Largest(k) => return within(count.checked_sub(k)?),
            Self::Quantile(p, method) => (p, method),
        };
        let Some((alpha, beta)) = select::constants(method) else {
            return Some(Place::of_step(method, p, count));
        };
        let Fraction { digits, scale, .. } = p;
        let alpha = u128::from(alpha);
        let beta = u128::from(beta);
        let unit = 24 * scale;
        let place = (24 * u128::from(count) + 24 - alpha - beta) * digits + alpha * scale;
        let place = place.saturating_sub(unit).min(u128::from(last) * unit);
        Some(Place { lower: (place / unit) as u64, share: (place % unit, unit) })
    }

    /// The two ranks from 0 that it needs of `count` values, unless it has no value there.
    pub fn ranks(self, count: u64) -> Option<[u64; 2]> {
        self.place(count).map(|Place { lower, share }| [lower, lower + u64::from(share.0 > 0)])
    }

    /// Its value, from the values of those ranks, which are integers or doubles.
    pub fn between(self, count: u64, [lower, upper]: [Exact; 2]) -> Option<Exact> {
        let (top, bottom) = self.place(count)?.share;
        let decimal = |value: &Exact| match *value {
            Exact::Double(double) => double.is_finite().then(|| Exact::shortest(double)),
            _ => Some(value.clone()),
        };
        let whole = matches!(lower, Exact::Integer(_));
        if self.picks() || !whole && (top == 0 || lower == upper) {
            return Some(lower);
        }
        let Some((from, to)) = decimal(&lower).zip(decimal(&upper)) else {
            // Between opposite infinities only the side of a half counts.
            let weight = if 2 * top > bottom { 0.75 } else { 0.25 };
            return Some(Exact::Double(select::interpolate(
                lower.to_f64(),
                upper.to_f64(),
                weight,
            )));
        };
        // Without thirds the share is a decimal, and so a value between integers prints in full.
        let places = bottom.ilog10() + 3;
        let digits = UBig::from(top) * UBig::from(10u8).pow(places as usize);
        let share = match whole && (&digits % bottom) == 0 {
            true => Exact::Decimal((digits / bottom).into(), places),
            false => Exact::Ratio(IBig::from(top), bottom.into()),
        };
        from.calculate(ADD, &to.calculate(SUBTRACT, &from)?.calculate(MULTIPLY, &share)?)
    }
}

/// A number as a cell of this type.
pub fn value_of(number: Option<Exact>, kind: Kind) -> Value<'static> {
    match number {
        Some(time) if kind.is_time() => {
            time.to_time().map_or(Value::Missing, |time| Value::Time(time, kind))
        }
        Some(truth) if kind == Kind::Bool => Value::Bool(!truth.is_zero()),
        number => number.map_or(Value::Missing, Value::Number),
    }
}
