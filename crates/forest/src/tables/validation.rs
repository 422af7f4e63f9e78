//! Sets rows aside for scoring. Each class, or each stretch of a regression's targets, gives its share.

use crate::choices::{draw, uniform};

/// The rows to train on and those to score on, each in order.
#[derive(Default)]
pub struct Division {
    pub trained: Vec<usize>,
    pub scored: Vec<usize>,
}

/// The rows in the order of their targets, and in a random one among equals.
pub fn stratified(seed: u64, targets: &[f64]) -> Vec<usize> {
    let key = draw(seed, 1);
    let entry = |row: usize| (targets[row], draw(key, row as u64), row);
    let mut order = Vec::from_iter((0..targets.len()).map(entry));
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    order.into_iter().map(|(_, _, row)| row).collect()
}

impl Division {
    fn new(order: &[usize], is_scored: impl Fn(usize) -> bool) -> Self {
        let mut division = Self::default();
        for (place, &row) in order.iter().enumerate() {
            if is_scored(place) {
                division.scored.push(row);
            } else {
                division.trained.push(row);
            }
        }
        division.trained.sort_unstable();
        division.scored.sort_unstable();
        division
    }

    /// Scores this share of the rows, at even steps through their `order`.
    pub fn hold_out(order: &[usize], share: f64, seed: u64) -> Self {
        let start = uniform(draw(seed, 2));
        let held_before = |place: usize| (start + share * place as f64) as usize;
        Self::new(order, |place| held_before(place + 1) > held_before(place))
    }

    /// Scores one of so many folds.
    pub fn fold(order: &[usize], fold: usize, folds: usize) -> Self {
        Self::new(order, |place| place % folds == fold)
    }
}
