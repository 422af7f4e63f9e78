//! NumPy's 13 definitions of a quantile: which two ranks each takes, and how it weighs them.
//!
//! The arithmetic on doubles is NumPy's, so that a method that jumps does so at the same P.
//! `kernels/quantiles.cu` has the same.

use std::fmt;
use std::str::FromStr;

/// A definition of a quantile. It parses from its name in NumPy, and prints as that.
///
/// The first nine are those of Hyndman and Fan, in their order. Here n is the count of values, and
/// ranks count from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Method {
    /// The least value with at least P of the values at or below it.
    InvertedCdf,
    /// The same, but the mean of two neighbours where exactly P of the values lie below.
    AveragedInvertedCdf,
    /// The value whose rank is nearest to nP, or the even rank on a tie.
    ClosestObservation,
    /// Interpolates at rank nP.
    InterpolatedInvertedCdf,
    /// Interpolates at rank nP + 1/2.
    Hazen,
    /// Interpolates at rank (n + 1)P.
    Weibull,
    /// Interpolates at rank (n - 1)P + 1.
    #[default]
    Linear,
    /// Interpolates at rank (n + 1/3)P + 1/3.
    MedianUnbiased,
    /// Interpolates at rank (n + 1/4)P + 3/8.
    NormalUnbiased,
    /// The lower of the two values that `Linear` takes.
    Lower,
    /// The higher of the two.
    Higher,
    /// The mean of the two.
    Midpoint,
    /// The nearer of the two, or the odd rank on a tie.
    Nearest,
}

impl Method {
    /// Whether its quantile is always one of the values.
    pub fn picks(self) -> bool {
        use Method::*;
        matches!(self, InvertedCdf | ClosestObservation | Lower | Higher | Nearest)
    }
}

/// A place among sorted values.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Position {
    /// A rank from 0.
    pub lower: u64,
    /// How far the place is toward the next rank, from 0 up to 1. At the last rank it is 0.
    pub weight: f64,
}

impl Position {
    /// The higher of the two ranks that are needed.
    pub fn upper(self) -> u64 {
        self.lower + u64::from(self.weight > 0.0)
    }
}

/// Every method with its name.
pub const METHODS: [(Method, &str); 13] = [
    (Method::InvertedCdf, "inverted_cdf"),
    (Method::AveragedInvertedCdf, "averaged_inverted_cdf"),
    (Method::ClosestObservation, "closest_observation"),
    (Method::InterpolatedInvertedCdf, "interpolated_inverted_cdf"),
    (Method::Hazen, "hazen"),
    (Method::Weibull, "weibull"),
    (Method::Linear, "linear"),
    (Method::MedianUnbiased, "median_unbiased"),
    (Method::NormalUnbiased, "normal_unbiased"),
    (Method::Lower, "lower"),
    (Method::Higher, "higher"),
    (Method::Midpoint, "midpoint"),
    (Method::Nearest, "nearest"),
];

/// Hyndman and Fan's alpha and beta in 24ths, if the method interpolates. Its place from 0 is
/// then nP + alpha + P(1 - alpha - beta) - 1.
pub fn constants(method: Method) -> Option<(u8, u8)> {
    match method {
        Method::InterpolatedInvertedCdf => Some((0, 24)),
        Method::Hazen => Some((12, 12)),
        Method::Weibull => Some((0, 0)),
        Method::Linear => Some((24, 24)),
        Method::MedianUnbiased => Some((8, 8)),
        Method::NormalUnbiased => Some((9, 9)),
        _ => None,
    }
}

/// Where the quantile `p` lies among `count` values, of which there is at least one.
pub fn position(method: Method, count: u64, p: f64) -> Position {
    let n = count as f64;
    let last = (count - 1) as f64;
    let linear = last * p;
    let inverted = n * p - 1.0;
    let place = match method {
        Method::Linear => linear,
        Method::Lower => linear.floor(),
        Method::Higher => linear.ceil(),
        Method::Midpoint => (linear.floor() + linear.ceil()) / 2.0,
        Method::Nearest => linear.round_ties_even(),
        Method::InvertedCdf => inverted.ceil(),
        Method::AveragedInvertedCdf if inverted.fract() == 0.0 => inverted + 0.5,
        Method::AveragedInvertedCdf => inverted.ceil(),
        Method::ClosestObservation => match inverted - 0.5 {
            odd if odd % 2.0 == 1.0 => odd,
            other => other.floor() + 1.0,
        },
        _ => {
            let (alpha, beta) = constants(method).expect("the others interpolate");
            let alpha = f64::from(alpha) / 24.0;
            let beta = f64::from(beta) / 24.0;
            n * p + (alpha + p * (1.0 - alpha - beta)) - 1.0
        }
    };
    let place = place.clamp(0.0, last);
    Position { lower: place as u64, weight: place.fract() }
}

impl FromStr for Method {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found =
            METHODS.iter().find(|(_, name)| name.eq_ignore_ascii_case(&text.replace('-', "_")));
        let names = || METHODS.map(|(_, name)| name).join(", ");
        found.map(|(method, _)| *method).ok_or_else(|| format!("the methods are {}", names()))
    }
}

impl fmt::Display for Method {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(METHODS[*self as usize].1)
    }
}

/// The number that lies `weight` of the way from `lower` to `upper`. It never decreases as the
/// weight grows, and never leaves the two. Between opposite infinities it is the nearer.
pub fn interpolate(lower: f64, upper: f64, weight: f64) -> f64 {
    let between = match (lower.is_finite(), upper.is_finite()) {
        _ if weight == 0.0 || lower == upper => return lower,
        (false, false) if weight > 0.5 => upper,
        (false, _) => lower,
        (true, false) => upper,
        _ if (upper - lower).is_finite() => (upper - lower).mul_add(weight, lower),
        _ => (upper / 2.0 - lower / 2.0).mul_add(weight, lower / 2.0) * 2.0,
    };
    between.min(upper)
}
