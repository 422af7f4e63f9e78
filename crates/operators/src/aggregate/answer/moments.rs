//! Variances and correlations, from exact totals.
//!
//! Both follow from a spread, `n * sum(x * y) - sum(x) * sum(y)`, which is the covariance times
//! `n * (n - 1)`. If all of a group's values are at home, its spreads are integers of 256 bits.

use arrow_buffer::i256;
use column::Exact;
use dashu_int::ops::UnsignedAbs;
use dashu_int::{IBig, UBig};
use expr::layout::{DIVIDE, MULTIPLY, SUBTRACT};

use super::values::Totals;
use crate::aggregate::groups::Group;
use crate::aggregate::layout::{PRODUCT, SQUARE, SUM};
use crate::aggregate::totals::{big_integer, ratio, sign_extended};

fn spread_of(count: u64, x: &Exact, y: &Exact, products: Exact) -> Option<Exact> {
    // A total is a double only if it is not finite.
    if matches!(products, Exact::Double(_)) {
        return Some(Exact::Double(f64::NAN));
    }
    let scaled = Exact::Integer(count.into()).calculate(MULTIPLY, &products)?;
    scaled.calculate(SUBTRACT, &x.calculate(MULTIPLY, y)?)
}

fn pairs(count: u64) -> UBig {
    UBig::from(u128::from(count) * u128::from(count - 1))
}

fn variance_of(count: u64, sum: Exact, squares: Exact) -> Option<Exact> {
    let spread = spread_of(count, &sum, &sum, squares)?;
    spread.calculate(DIVIDE, &Exact::Integer(pairs(count).into()))
}

/// The standard deviation of a sample of at least one value.
pub fn deviation_of(count: u64, sum: Exact, squares: Exact) -> Option<Exact> {
    variance_of(count, sum, squares).map(Exact::signed_root)
}

/// Pearson's, from the spread of `both` columns and the product of that of `each`. Their scales cancel.
pub fn correlation_of(both: &IBig, each: IBig) -> Option<Exact> {
    let signed_square = IBig::from_parts(both.sign(), both.sqr());
    (!each.is_zero()).then(|| Exact::Root(signed_square, each.unsigned_abs()))
}

/// The part of the measure `x` that holds its products with the values of the measure `y`.
fn products_part(x: usize, y: usize) -> u32 {
    if x == y { SQUARE } else { PRODUCT }
}

impl Totals {
    /// The variance of a sample.
    pub fn variance(&self, group: Group, measure: usize) -> Option<Exact> {
        let count = self.count(group, measure);
        if count < 2 {
            return None;
        }
        if self.has_terms(group, measure) {
            let sum = self.total(group, measure, SUM);
            return variance_of(count, sum, self.total(group, measure, SQUARE));
        }
        let spread = self.spread_at_home(group, measure, measure);
        Some(ratio(spread, pairs(count), self.plan.scale(measure, SQUARE)))
    }

    /// That of a sample, from the measures of x with y and of y with x.
    pub fn covariance(&self, group: Group, x: usize, y: usize) -> Option<Exact> {
        let count = self.count(group, x);
        if count < 2 {
            return None;
        }
        self.spread(group, x, y)?.calculate(DIVIDE, &Exact::Integer(pairs(count).into()))
    }

    /// Pearson's, from the measures of x with y and of y with x.
    pub fn correlation(&self, group: Group, x: usize, y: usize) -> Option<Exact> {
        if self.count(group, x) < 2 {
            return None;
        }
        if self.has_terms(group, x) || self.has_terms(group, y) {
            return self.correlation_with_terms(group, x, y);
        }
        let each = self.spread_at_home(group, x, x) * self.spread_at_home(group, y, y);
        correlation_of(&self.spread_at_home(group, x, y), each)
    }

    fn correlation_with_terms(&self, group: Group, x: usize, y: usize) -> Option<Exact> {
        let both = self.spread(group, x, y)?;
        let Some((top, bottom)) = both.to_ratio() else { return Some(both) };
        let signed_square = Exact::Ratio(&top * (&top).unsigned_abs(), bottom.sqr());
        let each = self.spread(group, x, x)?.calculate(MULTIPLY, &self.spread(group, y, y)?)?;
        signed_square.calculate(DIVIDE, &each).map(Exact::signed_root)
    }

    fn has_terms(&self, Group(shard, number): Group, measure: usize) -> bool {
        self.shards[shard as usize].terms(number, measure).next().is_some()
    }

    fn spread(&self, group: Group, x: usize, y: usize) -> Option<Exact> {
        let x_sum = self.total(group, x, SUM);
        let y_sum = self.total(group, y, SUM);
        let products = self.total(group, x, products_part(x, y));
        spread_of(self.count(group, x), &x_sum, &y_sum, products)
    }

    /// The spread of measures that have no terms, in the scale of their products.
    fn spread_at_home(&self, group: Group, x: usize, y: usize) -> IBig {
        let total = |measure: usize, part: u32| {
            let limbs = sign_extended(self.words_at_home(group, measure, part));
            i256::from_le_bytes(bytemuck::cast(limbs))
        };
        let count = i256::from_i128(self.count(group, x).into());
        let products = count.wrapping_mul(total(x, products_part(x, y)));
        let spread = products.wrapping_sub(total(x, SUM).wrapping_mul(total(y, SUM)));
        big_integer(bytemuck::cast(spread.to_le_bytes()))
    }
}
