//! Quantile regression forests (Meinshausen, 2006). Each tree has an equal say, which it divides among
//! the training targets of the row's leaf.

use column::{Error, Result};
use rayon::prelude::*;
use select::{Nans, weighted_quantiles};

use crate::Forest;

const PURPOSE: &str = "quantiles";

impl Forest {
    /// Refuses quantiles that it cannot give.
    pub fn check_quantiles(&self, fractions: &[f64]) -> Result<()> {
        if self.outputs != [0] {
            return Err(Error::Usage("--quantiles is for a regression with one output".into()));
        }
        if let Some(fraction) = fractions.iter().find(|&one| !(0.0..=1.0).contains(one)) {
            return Err(Error::Usage(format!(
                "--quantiles are from 0 to 1, but one is {fraction}"
            )));
        }
        self.with_statistics(PURPOSE).map(drop)
    }

    /// The quantiles of each row, given its leaf in each tree.
    pub fn quantiles(&self, leaves: &[u32], fractions: &[f64]) -> Result<Vec<f64>> {
        self.check_quantiles(fractions)?;
        let trees = self.with_statistics(PURPOSE)?;
        let of_row = |leaves: &[u32]| {
            let mut targets = Vec::with_capacity(trees.len());
            let mut weights = Vec::with_capacity(trees.len());
            for (&(tree, statistics), &leaf) in trees.iter().zip(leaves) {
                let only = [(tree.means[leaf as usize], 1)];
                let kept = statistics.spread_of(leaf).map_or(&only[..], |(_, kept)| kept);
                let total: f64 = kept.iter().map(|&(_, weight)| f64::from(weight)).sum();
                for &(target, weight) in kept {
                    targets.push(target);
                    weights.push(f64::from(weight) / total);
                }
            }
            let found = weighted_quantiles(&targets, &weights, fractions, Nans::Skip);
            found.ok().flatten().expect("each leaf has a target with a weight")
        };
        Ok(leaves.par_chunks(trees.len()).flat_map_iter(of_row).collect())
    }
}
