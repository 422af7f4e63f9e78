//! What a grid and a set of windows have in common.

use std::ops::RangeInclusive;

/// A division of all keys into numbered ranges, in order.
pub trait Bins {
    /// The number of the bin of a key.
    fn bin_of(&self, key: u64) -> usize;
    /// The keys of the bin with this number. The greatest of all keys is `last`.
    fn keys_of(&self, number: usize, last: u64) -> RangeInclusive<u64>;
}
