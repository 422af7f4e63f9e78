//! What a device does to one long array. `ranks` and `top` decide what to ask for.

use std::ops::{Range, RangeInclusive};

use gpu::Result;

use crate::grid::Grid;
use crate::layout::SAMPLE_MIXER;
use crate::windows::Windows;

/// Sizes that never show in an answer, so that tests can make them tiny.
#[derive(Debug, Clone, Copy)]
pub struct Tuning {
    /// So few keys are sorted on the host.
    pub few_keys: u64,
    /// A longer segment has the whole device to itself.
    pub long_segment: usize,
    /// How many values a CPU thread takes at a time.
    pub piece: usize,
    /// The CPU's instructions.
    pub vectors: fsm::Vectors,
}

impl Default for Tuning {
    fn default() -> Self {
        let vectors = fsm::Vectors::best();
        Self { few_keys: 1 << 14, long_segment: 1 << 18, piece: 1 << 16, vectors }
    }
}

/// A key and the index of its value. Pairs sort in the order of top-k.
pub type Pair = [u64; 2];

/// What a sift found.
pub struct Sifted {
    pub bins: Vec<u64>,
    pub nans: u64,
    /// How many keys are now kept, if that was asked for and they fitted.
    pub kept: Option<u64>,
}

/// What a gather found.
pub enum Gathered {
    /// Every pair, in any order.
    All(Vec<Pair>),
    /// There was no room for all. This is the least of their indices.
    TooMany(u64),
}

/// Kept keys form a stack above the array, each level a part of the one below.
pub trait Passes {
    /// Sorts a sample of the array's keys, and gives those at `places`.
    fn sketch(&mut self, size: usize, places: &[u64]) -> Result<Vec<u64>>;
    /// How many more keys can be kept.
    fn room(&self) -> u64;
    /// Counts the top level's keys. With `keep`, those in the windows become a new level.
    fn sift(&mut self, windows: &Windows, keep: bool) -> Result<Sifted>;
    /// Counts the array's keys in the bins of a grid.
    fn count_grid(&mut self, grid: &Grid) -> Result<Sifted>;
    /// Makes the array's keys in the `wanted` bins the first level, and counts them, if they fit.
    fn keep_grid(&mut self, grid: &Grid, wanted: &[bool]) -> Result<Option<u64>>;
    /// The keys of the top level.
    fn fetch(&mut self) -> Result<Vec<u64>>;
    /// Drops the top level.
    fn release(&mut self);
    /// How many pairs a gather has room for. It is at least one.
    fn pair_room(&self) -> u64;
    /// Lists the pairs of the array that have these indices and keys, if there are at most `room`.
    fn gather(
        &mut self,
        indices: Range<u64>,
        keys: &RangeInclusive<u64>,
        room: u64,
    ) -> Result<Gathered>;
}

/// How many of `count` values are sampled. This balances its cost against that of the keys kept.
pub fn sample_size(count: u64) -> usize {
    (((count as f64).cbrt().powi(2) / 2.0) as usize).clamp(1, 1 << 18)
}

/// Which of `count` values a sample of `size` takes as its `number`th: one from each equal share.
pub fn sample_index(number: usize, size: usize, count: u64) -> u64 {
    let share = |number: usize| number as u64 * count / size as u64;
    let start = share(number);
    let end = share(number + 1);
    let mixed = (number as u64 + 1).wrapping_mul(SAMPLE_MIXER);
    let fraction = (mixed ^ mixed >> 32).wrapping_mul(SAMPLE_MIXER);
    start + ((u128::from(fraction) * u128::from(end - start)) >> 64) as u64
}
