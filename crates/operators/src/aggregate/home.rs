//! Which values of an argument are at home: those that an entry adds up as plain integers. The
//! choice is made from the first rows, and only speed depends on it.

use column::Number;
use expr::layout::{KIND_DOUBLE, MOST_PLACES};

/// How many binary exponents a window covers. A value in it has at most 84 bits, so a sum of 128
/// bits has room for 2^43 rows, and so has a product of two sums in 256.
const WINDOW_EXPONENTS: u32 = 32;
/// The biased exponents of the normal doubles, and that of 1.
const LEAST_NORMAL: u32 = 1;
const GREATEST_NORMAL: u32 = 2046;
const EXPONENT_OF_ONE: u32 = 1023;
const FRACTION_BITS: u32 = 52;

/// The values that are at home. Each is kept as a word: a decimal's digits, or a double's bits.
#[derive(Debug, Clone, Copy)]
pub enum Home {
    /// Decimals whose digits fit a word when they are written with this many places.
    Decimals(u32),
    /// The doubles in a window. The GPU has no such home, and makes terms of them.
    Doubles(Window),
}

/// Zero, and the doubles of some consecutive exponents.
#[derive(Debug, Clone, Copy)]
pub struct Window {
    /// The least of those exponents, biased as in a double.
    lowest: u32,
}

/// What one unit of a total stands for: `10^-places * 2^exponent`.
#[derive(Debug, Clone, Copy, Default)]
pub struct Scale {
    pub places: u32,
    pub exponent: i32,
}

/// A value at home, which is `digits * 2^shift` units.
#[derive(Clone, Copy)]
pub struct Units {
    pub digits: i64,
    pub shift: u32,
}

/// Its digits as an argument with `places` places holds them, if it is at home.
#[inline(always)]
pub fn at_home(number: Number, places: u32) -> Option<i64> {
    number.scaled(places).filter(|&digits| digits != i64::MIN && digits != i64::MAX)
}

/// The count of places at which most of these values are at home.
pub fn best_places(sample: &[Number]) -> u32 {
    (0..=MOST_PLACES).rev().max_by_key(|&places| count_at_home(sample, places)).unwrap_or(0)
}

fn count_at_home(sample: &[Number], places: u32) -> usize {
    sample.iter().filter(|&&value| at_home(value, places).is_some()).count()
}

#[inline(always)]
fn biased_exponent(bits: i64) -> u32 {
    (bits >> FRACTION_BITS) as u32 & 0x7FF
}

impl Home {
    /// The home of most of these values, given their [`best_places`].
    pub fn choose(sample: &[Number], places: u32) -> Self {
        let window = Window::around(sample);
        let in_window = sample.iter().filter(|&&value| window.holds(value)).count();
        if in_window > count_at_home(sample, places) {
            Self::Doubles(window)
        } else {
            Self::Decimals(places)
        }
    }

    /// One for totals of doubles whose unit is 2 to this exponent.
    pub fn of_doubles(exponent: i32) -> Self {
        Self::Doubles(Window {
            lowest: (exponent + (EXPONENT_OF_ONE + FRACTION_BITS) as i32) as u32,
        })
    }

    pub fn is_for_doubles(self) -> bool {
        matches!(self, Self::Doubles(_))
    }

    /// The kind of number that has a word of this home as its bits.
    #[inline(always)]
    pub fn kind(self) -> u32 {
        match self {
            Self::Decimals(places) => places,
            Self::Doubles(_) => KIND_DOUBLE,
        }
    }

    pub fn scale(self) -> Scale {
        match self {
            Self::Decimals(places) => Scale { places, exponent: 0 },
            Self::Doubles(Window { lowest }) => {
                let exponent = lowest as i32 - (EXPONENT_OF_ONE + FRACTION_BITS) as i32;
                Scale { places: 0, exponent }
            }
        }
    }

    /// The value of a word, in units of the home's scale.
    #[inline(always)]
    pub fn units(self, word: i64) -> Units {
        let Self::Doubles(Window { lowest }) = self else {
            return Units { digits: word, shift: 0 };
        };
        // Zero is the only double at home that has no leading one.
        let size = word & ((1 << FRACTION_BITS) - 1) | i64::from(word != 0) << FRACTION_BITS;
        let sign = word >> 63;
        let shift = biased_exponent(word).wrapping_sub(lowest) % WINDOW_EXPONENTS;
        Units { digits: (size ^ sign) - sign, shift }
    }
}

impl Window {
    /// The window that has most of these values, with equal room above and below them.
    fn around(sample: &[Number]) -> Self {
        let doubles = sample.iter().filter(|value| value.kind == KIND_DOUBLE);
        let mut exponents = Vec::from_iter(doubles.map(|value| biased_exponent(value.bits)));
        exponents.retain(|exponent| (LEAST_NORMAL..=GREATEST_NORMAL).contains(exponent));
        exponents.sort_unstable();

        let run_from = |first: usize| {
            let limit = exponents[first] + WINDOW_EXPONENTS;
            &exponents[first..exponents.partition_point(|&exponent| exponent < limit)]
        };
        let longest = (0..exponents.len()).map(run_from).max_by_key(|run| run.len());
        let run = longest.unwrap_or(&[EXPONENT_OF_ONE]);
        let room = WINDOW_EXPONENTS - 1 - (run[run.len() - 1] - run[0]);
        let lowest = run[0].saturating_sub(room / 2);
        Self { lowest: lowest.clamp(LEAST_NORMAL, GREATEST_NORMAL + 1 - WINDOW_EXPONENTS) }
    }

    #[inline(always)]
    pub fn holds(self, number: Number) -> bool {
        let within = biased_exponent(number.bits).wrapping_sub(self.lowest) < WINDOW_EXPONENTS;
        (number.kind == KIND_DOUBLE) & (within | (number.bits == 0))
    }
}

impl Scale {
    /// The scale of a product.
    pub fn times(self, other: Self) -> Self {
        Self { places: self.places + other.places, exponent: self.exponent + other.exponent }
    }
}
