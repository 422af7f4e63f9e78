//! A node's random choices and the worth of a split. `kernels/choices.cuh` must agree to the last
//! bit, so only the four operations are used on floats.

use crate::layout::{ENTROPY, GOLDEN, MISSING_KEY, MISSING_LEFT, Split};

/// The `number`th random word of a key: SplitMix64, entered at any place.
#[inline(always)]
pub fn draw(key: u64, number: u64) -> u64 {
    let mixed = key.wrapping_add(number.wrapping_add(1).wrapping_mul(GOLDEN));
    let mixed = (mixed ^ mixed >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    mixed ^ mixed >> 31
}

/// A number below `count`, from a random word.
#[inline(always)]
pub fn below(random: u64, count: usize) -> usize {
    ((u128::from(random) * count as u128) >> 64) as usize
}

/// A number from 0 up to 1, from a random word.
#[inline(always)]
pub fn uniform(random: u64) -> f64 {
    (random >> 11) as f64 / (1u64 << 53) as f64
}

/// A word that orders as the value does. The two zeros are one.
#[inline(always)]
pub fn key_of(value: f32) -> u32 {
    let bits = (value + 0.0).to_bits();
    if value.is_nan() { MISSING_KEY } else { bits ^ ((bits as i32 >> 31) as u32 | 1 << 31) }
}

#[inline(always)]
pub fn value_of(key: u32) -> f32 {
    f32::from_bits(key ^ ((!key as i32 >> 31) as u32 | 1 << 31))
}

/// The features in the order that a node's key gives them: a Fisher-Yates shuffle, taken only as
/// far as it is needed.
pub struct Shuffle {
    features: Vec<u32>,
    /// Where each place so far took its feature from.
    taken: Vec<usize>,
}

impl Shuffle {
    pub fn new(features: u32) -> Self {
        Self { features: (0..features).collect(), taken: Vec::new() }
    }

    /// Starts on another node.
    #[inline(always)]
    pub fn restart(&mut self) {
        for (place, from) in self.taken.drain(..).enumerate() {
            self.features[place] = place as u32;
            self.features[from] = from as u32;
        }
    }

    #[inline(always)]
    pub fn next(&mut self, key: u64) -> u32 {
        let place = self.taken.len();
        let from = place + below(draw(!key, place as u64), self.features.len() - place);
        self.taken.push(from);
        self.features.swap(place, from);
        self.features[place]
    }
}

/// A row goes left if its key plus `shift` is at most `bound`. Wrapping takes a missing one left.
#[derive(Clone, Copy, Default)]
pub struct Cut {
    pub shift: u32,
    pub bound: u32,
}

impl Cut {
    /// A uniform cut that has `least` on its left and `greatest` on its right, with any missing
    /// values on a random side. If the two are equal, it parts the values from the missing ones.
    #[inline(always)]
    pub fn between(random: u64, least: u32, greatest: u32, has_missing: bool) -> Self {
        if least == greatest {
            return Self { shift: 0, bound: key_of(f32::MAX) };
        }
        let low = f64::from(value_of(least));
        let share = uniform(random);
        let cut = key_of((low + share * (f64::from(value_of(greatest)) - low)) as f32);
        let shift = u32::from(has_missing) & random as u32;
        Self { shift, bound: if cut < greatest { cut } else { least } + shift }
    }

    /// The split that a tree keeps. Where the node had no missing values, they go with most rows.
    #[inline(always)]
    pub fn split(self, feature: u32, has_missing: bool, most_go_left: bool) -> Split {
        let missing_left = if has_missing { self.shift != 0 } else { most_go_left };
        let feature = feature | if missing_left { MISSING_LEFT } else { 0 };
        Split { cut: self.bound - self.shift, feature, left: 0 }
    }

    #[inline(always)]
    pub fn goes_left(self, key: u32) -> bool {
        key.wrapping_add(self.shift) <= self.bound
    }
}

/// The binary logarithm of a positive value, by the series of the inverse hyperbolic tangent.
#[inline(always)]
pub fn logarithm(value: f64) -> f64 {
    let bits = value.to_bits() as i64;
    let exponent = (bits - std::f64::consts::FRAC_1_SQRT_2.to_bits() as i64) >> 52;
    let near_one = f64::from_bits((bits - (exponent << 52)) as u64);
    let ratio = (near_one - 1.0) / (near_one + 1.0);
    let series = (0..10).rfold(0.0, |sum, at| sum * (ratio * ratio) + 1.0 / f64::from(2 * at + 1));
    exponent as f64 + series * ratio * (2.0 * std::f64::consts::LOG2_E)
}

/// What a class's weight, or a weighted sum of targets, adds to the terms of its side.
#[inline(always)]
pub fn term(criterion: u32, amount: u64) -> f64 {
    let value = amount as i64 as f64;
    value * if criterion == ENTROPY && amount != 0 { logarithm(value) } else { value }
}

/// A side's weight times its impurity, negated, but for what no split of the node changes.
#[inline(always)]
pub fn purity(criterion: u32, terms: f64, weight: u64) -> f64 {
    if criterion == ENTROPY { terms - term(ENTROPY, weight) } else { terms / weight as i64 as f64 }
}

/// The factor that makes whole numbers of a node's targets, as fine as their weighted sum allows.
#[inline(always)]
pub fn scale_of(weight: u64, range: f64) -> f64 {
    ((1u64 << (weight.leading_zeros() - 1).min(40)) as f64 / range).min(1e300)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pair_of_features_is_about_as_likely_to_come_first() {
        for features in [1, 2, 3, 4, 5, 8, 17] {
            let mut pairs = vec![0; (features * features) as usize];
            let each = 1000;
            let mut shuffle = Shuffle::new(features);
            for key in (0..each * features * (features - 1).max(1)).map(|node| draw(7, node.into()))
            {
                shuffle.restart();
                let mut order = Vec::from_iter((0..features).map(|_| shuffle.next(key)));
                pairs[(order[0] * features + order[1.min(order.len() - 1)]) as usize] += 1;
                order.sort_unstable();
                assert!(order.into_iter().eq(0..features));
            }
            pairs.retain(|&count| count > 0);
            assert_eq!(pairs.len() as u32, features * (features - 1).max(1));
            assert!(pairs.iter().all(|count| (800..1200).contains(count)), "{features}: {pairs:?}");
        }
    }

    #[test]
    fn the_logarithm_is_good_to_the_last_digits() {
        for value in (1..5000).chain([1 << 40, i64::MAX]).map(|value| value as f64) {
            assert!((logarithm(value) - value.log2()).abs() < 1e-14, "{value}");
        }
    }
}
