//! The rows that a tree grows from, and their weights as whole numbers.
//!
//! A row's weight is its own times that of its class. Without a bootstrap, all trees have one
//! [`Bag`] of those weights. With one, as in scikit-learn 1.9, the [`Sampler`] draws each tree's rows
//! in proportion to them, and a row then weighs as many times as it was drawn.

use std::ops::Range;

use column::{Error, Result, quoted};

use crate::choices::{below, draw};
use crate::{ClassWeight, Data, Parameters, Size};

/// Weights that are not all whole numbers up to this one become so, in proportion.
const GREATEST_WEIGHT: f64 = (1 << 24) as f64;
/// The same for a row's chance of being drawn. Those of 2^31 rows add up within 64 bits.
const GREATEST_CHANCE: f64 = (1u64 << 32) as f64;
/// A row's copies are counted in 32 bits.
const MOST_DRAWS: usize = (1 << 31) - 1;

pub struct Bag {
    /// In order. None has a weight of zero.
    pub rows: Vec<u32>,
    /// For every row of the data. It is empty if all weigh the same.
    pub weights: Vec<u32>,
    pub weight: u64,
}

/// Draws the bootstrap sample of each tree.
pub struct Sampler<'a> {
    data: &'a Data,
    parameters: &'a Parameters,
    draws: usize,
    /// There is none if all rows are equally likely.
    distribution: Option<Distribution>,
}

/// The rows' chances, to be drawn from by inversion with a guide table. They are integers, so every
/// machine draws the same rows.
struct Distribution {
    /// For each row, the sum of the chances up to and including its own.
    ends: Vec<u64>,
    /// For each of as many equal stretches of that sum as there are rows, the first row in it.
    guide: Vec<u32>,
}

/// The key of all of a tree's choices.
pub fn tree_key(seed: u64, tree: u64) -> u64 {
    draw(draw(seed, 0), tree)
}

fn greatest(weights: &[f64]) -> f64 {
    weights.iter().copied().fold(0.0, f64::max)
}

/// A weight as a whole number, where the greatest becomes `unit`. Only zero becomes zero.
fn quantize(weight: f64, greatest: f64, unit: f64) -> u64 {
    let whole = (weight / greatest * unit).round() as u64;
    whole.max(u64::from(weight > 0.0))
}

/// The rows of each class.
fn class_rows(data: &Data) -> impl Iterator<Item = Range<usize>> {
    let starts = [0].iter().chain(&data.class_ends);
    starts.zip(&data.class_ends).map(|(&start, &end)| start as usize..end as usize)
}

/// Scales the weights of one class to a sum of 1, unless they are all zero.
fn normalize(weights: &mut [f64]) {
    let greatest = greatest(weights);
    if greatest == 0.0 {
        return;
    }
    // The sum of the weights themselves could overflow.
    let total: f64 = weights.iter().map(|weight| weight / greatest).sum();
    for weight in weights {
        *weight = *weight / greatest / total;
    }
}

/// Each class's weight, which is 1 unless it is given.
fn class_weights(data: &Data, given: &[(String, f64)]) -> Result<Vec<f64>> {
    let mut weights = vec![1.0; data.classes.len()];
    for (label, weight) in given {
        let Some(class) = data.classes.iter().position(|class| class == label) else {
            let label = quoted(label.as_bytes());
            return Err(Error::Usage(format!("in --class-weight, there is no class {label}")));
        };
        weights[class] = *weight;
    }
    Ok(weights)
}

/// Each row's own weight times that of its class, unless there are neither.
fn row_weights(data: &Data, parameters: &Parameters) -> Result<Option<Vec<f64>>> {
    let own_weights = || data.weights.clone().unwrap_or_else(|| vec![1.0; data.rows]);
    let weights = match &parameters.class_weight {
        None => data.weights.clone(),
        // Its classes are balanced later, within each tree's sample.
        Some(ClassWeight::BalancedSubsample) if parameters.bootstrap => data.weights.clone(),
        Some(ClassWeight::Balanced | ClassWeight::BalancedSubsample) => {
            let mut weights = own_weights();
            for rows in class_rows(data) {
                normalize(&mut weights[rows]);
            }
            Some(weights)
        }
        Some(ClassWeight::Given(given)) => {
            let mut weights = own_weights();
            for (rows, factor) in class_rows(data).zip(class_weights(data, given)?) {
                for weight in &mut weights[rows] {
                    *weight = (*weight * factor).min(f64::MAX);
                }
            }
            Some(weights)
        }
    };
    if weights.as_deref().is_some_and(|weights| greatest(weights) == 0.0) {
        return Err(Error::data("the input", None, "every row has a weight of zero".into()));
    }
    Ok(weights)
}

/// How many rows a bootstrap draws. A share is one of the total weight, so that a weight of 2 counts
/// as two rows do.
fn count_draws(data: &Data, parameters: &Parameters, weights: Option<&[f64]>) -> Result<usize> {
    let share = match parameters.max_samples {
        None => return Ok(data.rows),
        Some(Size::Count(count)) => return check_draws(count, data),
        Some(Size::Share(share)) => share,
    };
    let weights = match parameters.class_weight {
        // Balancing moves weight between the classes, and leaves the total as it was.
        Some(ClassWeight::Balanced) => data.weights.as_deref(),
        _ => weights,
    };
    let total = weights.map_or(data.rows as f64, |weights| weights.iter().sum());
    check_draws(((share * total) as usize).max(1), data)
}

fn check_draws(draws: usize, data: &Data) -> Result<usize> {
    if draws <= MOST_DRAWS {
        return Ok(draws);
    }
    Err(Error::Usage(format!(
        "--max-samples would draw more than {MOST_DRAWS} rows for each tree, as a share counts each \
         row by its weight; give it a count of rows, such as {}",
        data.rows
    )))
}

/// What to tell the user if small weights make a share of their total very few rows.
pub fn small_sample_notice(data: &Data, parameters: &Parameters) -> Result<Option<String>> {
    let Some(Size::Share(share)) = parameters.max_samples else { return Ok(None) };
    let weights = row_weights(data, parameters)?;
    let draws = count_draws(data, parameters, weights.as_deref())?;
    let without_weights = Size::Share(share).of(data.rows, f64::floor);
    // scikit-learn warns below the same bound.
    let few = (data.rows as f64).cbrt().max(10.0);
    if draws as f64 >= few || draws >= without_weights {
        return Ok(None);
    }
    Ok(Some(format!(
        "--max-samples is a share of the total weight, so each tree draws only {draws} of the {} \
         rows; give it a count of rows, such as {without_weights}",
        data.rows
    )))
}

impl Bag {
    /// The bag that all trees have without a bootstrap.
    pub fn whole(data: &Data, parameters: &Parameters) -> Result<Self> {
        let weights = match row_weights(data, parameters)? {
            None => vec![1; data.rows],
            Some(weights) => whole_weights(&weights),
        };
        let mut bag = Self::of(weights);
        // Trees grow faster without weights.
        if bag.weight == bag.rows.len() as u64 {
            bag.weights = Vec::new();
        }
        Ok(bag)
    }

    fn of(weights: Vec<u32>) -> Self {
        let rows = (0..weights.len() as u32).filter(|&row| weights[row as usize] > 0).collect();
        let weight = weights.iter().map(|&weight| u64::from(weight)).sum();
        Self { rows, weights, weight }
    }

    #[inline(always)]
    pub fn weight_of(&self, row: u32) -> u64 {
        self.weights.get(row as usize).map_or(1, |&weight| weight.into())
    }
}

fn whole_weights(weights: &[f64]) -> Vec<u32> {
    let greatest = greatest(weights);
    if greatest <= GREATEST_WEIGHT && weights.iter().all(|weight| weight.fract() == 0.0) {
        return weights.iter().map(|&weight| weight as u32).collect();
    }
    weights.iter().map(|&weight| quantize(weight, greatest, GREATEST_WEIGHT) as u32).collect()
}

impl<'a> Sampler<'a> {
    pub fn new(data: &'a Data, parameters: &'a Parameters) -> Result<Self> {
        let weights = row_weights(data, parameters)?;
        let draws = count_draws(data, parameters, weights.as_deref())?;
        let distribution = weights.as_deref().map(Distribution::new);
        Ok(Self { data, parameters, draws, distribution })
    }

    /// A checksum of what the weights decide of the samples, if there are weights.
    pub fn checksum(&self) -> Option<String> {
        let ends = &self.distribution.as_ref()?.ends;
        Some(format!("{}:{:08x}", self.draws, crc32fast::hash(bytemuck::cast_slice(ends))))
    }

    /// The rows that are drawn for the tree with this number.
    pub fn sample(&self, tree: u64) -> impl Iterator<Item = usize> {
        let key = draw(tree_key(self.parameters.seed, tree), u64::MAX - 1);
        (0..self.draws as u64).map(move |number| {
            let random = draw(key, number);
            match &self.distribution {
                Some(distribution) => distribution.row(random),
                None => below(random, self.data.rows),
            }
        })
    }

    /// That tree's bag.
    pub fn bag(&self, tree: u64) -> Bag {
        let mut copies = vec![0; self.data.rows];
        for row in self.sample(tree) {
            copies[row] += 1;
        }
        if self.parameters.class_weight == Some(ClassWeight::BalancedSubsample) {
            balance_sample(self.data, &mut copies);
        }
        Bag::of(copies)
    }
}

/// Multiplies the rows' counts so that each class that was drawn has the same total.
fn balance_sample(data: &Data, copies: &mut [u32]) {
    let inverse_count = |rows: Range<usize>| {
        let count: u32 = copies[rows].iter().sum();
        if count == 0 { 0.0 } else { 1.0 / f64::from(count) }
    };
    let factors = Vec::from_iter(class_rows(data).map(inverse_count));
    let greatest = greatest(&factors);

    // A row that was drawn hundreds of times needs a smaller unit to stay within 32 bits.
    let mut heaviest: f64 = 0.0;
    for (rows, factor) in class_rows(data).zip(&factors) {
        let most_copies = copies[rows].iter().copied().max().unwrap_or(0);
        heaviest = heaviest.max(f64::from(most_copies) * factor / greatest);
    }
    let unit = GREATEST_WEIGHT.min(MOST_DRAWS as f64 / heaviest);

    for (rows, factor) in class_rows(data).zip(factors) {
        let factor = quantize(factor, greatest, unit) as u32;
        for count in &mut copies[rows] {
            *count *= factor;
        }
    }
}

impl Distribution {
    fn new(weights: &[f64]) -> Self {
        let greatest = greatest(weights);
        let mut ends = Vec::with_capacity(weights.len());
        let mut total = 0;
        for &weight in weights {
            total += quantize(weight, greatest, GREATEST_CHANCE);
            ends.push(total);
        }

        let stretches = weights.len() as u128;
        let mut guide = Vec::with_capacity(weights.len());
        let mut row = 0;
        for stretch in 0..stretches {
            let start = (stretch * u128::from(total) / stretches) as u64;
            while ends[row] <= start {
                row += 1;
            }
            guide.push(row as u32);
        }
        Self { ends, guide }
    }

    /// The row that a random word stands for. The search takes one step on average.
    fn row(&self, random: u64) -> usize {
        let total = self.ends[self.ends.len() - 1];
        let point = below(random, total as usize) as u64;
        let mut row = self.guide[below(random, self.guide.len())] as usize;
        while self.ends[row] <= point {
            row += 1;
        }
        row
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_drawn_in_proportion_to_their_weights() {
        let weights = [0.0, 0.5, 0.0, 0.0, 7.0, 0.25, 0.25, 2.0, 0.0];
        let distribution = Distribution::new(&weights);
        // These words are evenly spread, so the counts are exact but for the ends of a row's stretch.
        let mut counts = [0.0; 9];
        for step in 0..10_000 {
            counts[distribution.row(u64::MAX / 10_000 * step)] += 1.0;
        }
        for (count, weight) in counts.into_iter().zip(weights) {
            let slack = if weight == 0.0 { 0.0 } else { 1.0 };
            assert!(f64::abs(count - 1000.0 * weight) <= slack, "{counts:?}");
        }
        assert_eq!(distribution.row(u64::MAX), 7);
    }
}
