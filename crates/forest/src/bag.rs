//! The rows that a tree grows from, and their weights as whole numbers.

use table::{Error, Result, quoted};

use crate::choices::{below, draw};
use crate::{ClassWeight, Data, Parameters};

/// Weights that are not all whole numbers up to this one become so, in proportion.
const GREATEST_WEIGHT: f64 = (1 << 24) as f64;

pub struct Bag {
    /// In order. None has a weight of zero.
    pub rows: Vec<u32>,
    /// For every row of the data. It is empty if all weigh the same.
    pub weights: Vec<u32>,
    pub weight: u64,
}

/// The key of all of a tree's choices.
pub fn tree_key(seed: u64, tree: u64) -> u64 {
    draw(draw(seed, 0), tree)
}

/// Each row's own weight times that of its class. `copies` says how often each row counts.
fn weigh(data: &Data, parameters: &Parameters, copies: &[u32]) -> Result<Option<Vec<f64>>> {
    let starts = || [0].iter().chain(&data.class_ends).map(|&start| start as usize);
    let classes = || starts().zip(starts().skip(1)).map(|(start, end)| start..end);
    let of_classes: Vec<f64> = match &parameters.class_weight {
        None => return Ok(data.weights.clone()),
        Some(ClassWeight::BalancedSubsample) if parameters.bootstrap => {
            classes().map(|rows| 1.0 / f64::from(copies[rows].iter().sum::<u32>().max(1))).collect()
        }
        Some(ClassWeight::Balanced | ClassWeight::BalancedSubsample) => {
            classes().map(|rows| 1.0 / rows.len() as f64).collect()
        }
        Some(ClassWeight::Given(given)) => {
            let mut weights = vec![1.0; data.classes.len()];
            for (label, weight) in given {
                let unknown = || {
                    Error::Usage(format!(
                        "in --class-weight, there is no class {}",
                        quoted(label.as_bytes())
                    ))
                };
                weights
                    [data.classes.iter().position(|class| class == label).ok_or_else(unknown)?] =
                    *weight;
            }
            weights
        }
    };
    let own = |row: usize| data.weights.as_ref().map_or(1.0, |weights| weights[row]);
    let weights = classes()
        .zip(of_classes)
        .flat_map(|(rows, weight)| rows.map(move |row| (weight * own(row)).min(f64::MAX)));
    Ok(Some(weights.collect()))
}

impl Bag {
    /// The bag of the tree with this number. Without a bootstrap all trees have the same.
    pub fn new(data: &Data, parameters: &Parameters, tree: u64) -> Result<Self> {
        let mut copies = vec![u32::from(!parameters.bootstrap); data.rows];
        if parameters.bootstrap {
            // Drawing only rows that have weight keeps every bag from being empty.
            let weights = weigh(data, parameters, &copies)?;
            let rows = Vec::from_iter(
                (0..data.rows)
                    .filter(|&row| weights.as_ref().is_none_or(|weights| weights[row] > 0.0)),
            );
            let draws =
                parameters.max_samples.map_or(rows.len(), |size| size.of(rows.len(), f64::floor));
            let key = draw(tree_key(parameters.seed, tree), u64::MAX - 1);
            for number in (0..draws as u64).take_while(|_| !rows.is_empty()) {
                copies[rows[below(draw(key, number), rows.len())]] += 1;
            }
        }
        if let Some(weights) = weigh(data, parameters, &copies)? {
            let greatest = weights.iter().copied().fold(0.0, f64::max);
            let are_whole =
                greatest <= GREATEST_WEIGHT && weights.iter().all(|weight| weight.fract() == 0.0);
            for (copies, weight) in copies.iter_mut().zip(weights) {
                let whole =
                    if are_whole { weight } else { (weight / greatest * GREATEST_WEIGHT).round() };
                *copies = copies.saturating_mul((whole as u32).max(u32::from(weight > 0.0)));
            }
        }
        let rows = Vec::from_iter((0..data.rows as u32).filter(|&row| copies[row as usize] > 0));
        let weight = copies.iter().map(|&weight| u64::from(weight)).sum();
        if weight == 0 {
            return Err(Error::data("the input", None, "every row has a weight of zero".into()));
        }
        let is_plain = !parameters.bootstrap && copies.iter().all(|&weight| weight <= 1);
        Ok(Self { rows, weights: if is_plain { Vec::new() } else { copies }, weight })
    }

    #[inline(always)]
    pub fn weight_of(&self, row: u32) -> u64 {
        self.weights.get(row as usize).map_or(1, |&weight| weight.into())
    }
}
