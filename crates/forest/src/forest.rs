//! Trees together: growing them on either device, and what they say of rows.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ::gpu::Device;
use column::{Error, Result, Vectors};
use exec::Interrupt;
use rayon::prelude::*;

use crate::bag::{Bag, Sampler, tree_key};
use crate::gpu::apply::Grove;
use crate::gpu::grow::Nursery;
use crate::{Data, Matrix, Parameters, Tree, cpu};

/// Stands for the checksum of samples that were drawn by different weights.
const MIXED_SAMPLES: &str = "mixed";

/// What does the work, with the threads of the current rayon pool. No result depends on it.
#[derive(Clone, Copy)]
pub struct Workers<'a> {
    pub gpu: Option<&'a Device>,
    pub vectors: Vectors,
    /// Told how many trees have been grown.
    pub progress: &'a (dyn Fn(u64) + Sync),
    /// What ends the growing early.
    pub interrupt: Option<&'a Interrupt>,
    /// The same, for threads that a GPU takes over from.
    pub relief: Option<&'a Interrupt>,
}

impl<'a> Workers<'a> {
    pub fn new(gpu: Option<&'a Device>) -> Self {
        Self { gpu, vectors: Vectors::best(), progress: &|_| (), interrupt: None, relief: None }
    }

    fn go_on(&self) -> Result<()> {
        self.interrupt.into_iter().chain(self.relief).try_for_each(Interrupt::check)
    }
}

/// At least one tree, in the order of their numbers.
#[derive(Clone)]
pub struct Forest {
    pub(crate) features: usize,
    /// A regression has none.
    pub(crate) classes: usize,
    pub(crate) parameters: Parameters,
    /// The checksum of the sampler that drew the trees' rows, if it drew them by weight.
    pub(crate) sampling: Option<String>,
    pub(crate) trees: Vec<Tree>,
}

/// What the trees say of the training rows that their samples lack.
pub struct OutOfBag {
    /// The target and the prediction of each row that some tree's sample lacks. A class is its number.
    pub outcomes: Vec<(f64, f64)>,
    /// What to tell the user, if other rows are in every sample.
    pub notice: Option<String>,
}

impl Forest {
    /// Grows the trees with these numbers. It fails for want of memory on a GPU if one does not fit.
    pub fn grow(
        data: &Data,
        parameters: &Parameters,
        numbers: Range<u64>,
        workers: Workers<'_>,
    ) -> Result<Self> {
        let (rules, numbers) = (parameters.rules(data)?, Vec::from_iter(numbers));
        if numbers.is_empty() {
            return Err(Error::Usage("a forest has at least one tree".into()));
        }
        let done = AtomicU64::new(0);
        let finish = |number, shape, bag: &Bag| {
            let tree = Tree::new(number, shape, data, bag);
            (workers.progress)(done.fetch_add(1, Relaxed) + 1);
            tree
        };
        let key = |number: u64| tree_key(parameters.seed, number);
        // Each tree draws its own bag, or else all share one.
        let mut sampler = None;
        let mut shared = Vec::new();
        if parameters.bootstrap {
            sampler = Some(Sampler::new(data, parameters)?);
        } else {
            shared.push(Bag::whole(data, parameters)?);
        }
        let own = |&number: &u64| sampler.as_ref().map(|sampler| sampler.bag(number));

        let mut trees = Vec::new();
        if let Some(device) = workers.gpu {
            let mut nursery =
                Nursery::new(device, data, rules, numbers.len(), parameters.bootstrap)?;
            for batch in numbers.chunks(nursery.batch()) {
                workers.go_on()?;
                let own: Vec<_> = batch.par_iter().filter_map(own).collect();
                let bags = if parameters.bootstrap { &own } else { &shared };
                nursery.grow(&Vec::from_iter(batch.iter().copied().map(key)), bags)?;
                let fetch = |(at, &number)| {
                    let bag: &Bag = &bags[at % bags.len()];
                    Ok(finish(number, nursery.fetch(at, bag.rows.len())?, bag))
                };
                trees.extend(batch.par_iter().enumerate().map(fetch).collect::<Result<Vec<_>>>()?);
            }
        } else {
            let by_row = cpu::grow::by_row(data, &rules);
            let grow = |index: usize| {
                let number = &numbers[index];
                workers.go_on()?;
                let own = own(number);
                let bag = own.as_ref().unwrap_or_else(|| &shared[0]);
                let is_wanted = || workers.go_on().is_ok();
                let key = key(*number);
                match cpu::grow::grow(
                    (data, &by_row),
                    bag,
                    &rules,
                    key,
                    workers.vectors,
                    &is_wanted,
                ) {
                    Some(shape) => Ok(finish(*number, shape, bag)),
                    None => Err(workers.go_on().expect_err("an interrupt stays raised")),
                }
            };
            trees = exec::map_in_order(rayon::current_num_threads(), numbers.len(), grow)?;
        }
        Ok(Self {
            features: data.features,
            classes: data.classes.len(),
            parameters: parameters.resolved(data.classes.is_empty()),
            sampling: sampler.as_ref().and_then(Sampler::checksum),
            trees,
        })
    }

    /// The forest that has the trees of both. They have the same parameters, and no tree in common.
    pub fn join(mut self, other: Self) -> Result<Self> {
        if (self.features, self.classes, &self.parameters)
            != (other.features, other.classes, &other.parameters)
        {
            return Err(Error::Usage("the two forests differ in their seed or parameters".into()));
        }
        if self.sampling != other.sampling {
            self.sampling = Some(MIXED_SAMPLES.into());
        }
        self.trees.extend(other.trees);
        self.trees.sort_by_key(|tree| tree.number);
        match self.trees.windows(2).find(|pair| pair[0].number == pair[1].number) {
            Some(pair) => Err(Error::Usage(format!("both forests have tree {}", pair[0].number))),
            None => Ok(self),
        }
    }

    pub fn trees(&self) -> &[Tree] {
        &self.trees
    }

    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// The number after that of its last tree.
    pub fn next_number(&self) -> u64 {
        self.trees.last().map_or(0, |tree| tree.number.saturating_add(1))
    }

    /// How many totals a row has.
    pub(crate) fn width(&self) -> usize {
        if self.classes == 0 { 2 } else { self.classes }
    }

    /// Appends the mean of what so many trees said of a row.
    fn push_mean(&self, totals: &[f64], trees: usize, means: &mut Vec<f64>) {
        match self.classes {
            0 => means.push(totals[0] + totals[1] / trees as f64),
            _ => means.extend(totals.iter().map(|total| total / trees as f64)),
        }
    }

    /// For each row, its value in a regression, or else the probability of each class.
    pub fn predict(&self, matrix: Matrix<'_>, workers: Workers<'_>) -> Result<Vec<f64>> {
        assert_eq!(matrix.features, self.features);
        let (trees, width) = (&self.trees, self.width());
        Ok(self.means(&match workers.gpu {
            Some(device) => Grove::new(device, trees)?.totals(matrix, width)?,
            None => cpu::apply::apply(trees, matrix, width, |at, leaf, totals| {
                trees[at].add(leaf, at == 0, totals)
            }),
        }))
    }

    /// The means of what all trees said of some rows.
    pub(crate) fn means(&self, totals: &[f64]) -> Vec<f64> {
        let mut means = Vec::with_capacity(totals.len());
        for totals in totals.chunks(self.width()) {
            self.push_mean(totals, self.trees.len(), &mut means);
        }
        means
    }

    /// For each row, its leaf in each tree. Leaves count from 0, from left to right.
    pub fn leaves(&self, matrix: Matrix<'_>, workers: Workers<'_>) -> Result<Vec<u32>> {
        assert_eq!(matrix.features, self.features);
        Ok(match workers.gpu {
            Some(device) => Grove::new(device, &self.trees)?.leaves(matrix)?,
            None => cpu::apply::apply(&self.trees, matrix, self.trees.len(), |at, leaf, leaves| {
                leaves[at] = leaf
            }),
        })
    }

    /// The first of the likeliest classes.
    pub fn likeliest(probabilities: &[f64]) -> usize {
        (0..probabilities.len())
            .fold(0, |best, at| if probabilities[at] > probabilities[best] { at } else { best })
    }

    /// Each feature's share of the fall in impurity, as a mean over the trees that have a split.
    pub fn importances(&self) -> Vec<f64> {
        let mut shares = vec![0.0; self.features];
        for Tree { importances, .. } in &self.trees {
            let whole: f64 = importances.iter().map(|&(_, total)| total as f64).sum();
            importances
                .iter()
                .for_each(|&(feature, total)| shares[feature as usize] += total as f64 / whole);
        }
        let whole: f64 = shares.iter().sum();
        shares.into_iter().map(|share| if share > 0.0 { share / whole } else { 0.0 }).collect()
    }

    /// The sampler that draws its trees' rows again. With other weights it would draw other rows, and
    /// a tree would then be scored on rows that it has seen.
    pub(crate) fn sampler<'a>(&'a self, data: &'a Data) -> Result<Sampler<'a>> {
        let sampler = Sampler::new(data, &self.parameters)?;
        if sampler.checksum() != self.sampling {
            let cause = "the rows of the earlier trees were not drawn by these weights, so --oob \
                         could score rows that they have seen; leave out --oob or --warm-start";
            return Err(Error::Usage(cause.into()));
        }
        Ok(sampler)
    }

    /// Predicts each row of the training data with the trees whose bags lack it.
    pub fn out_of_bag(&self, data: &Data) -> Result<OutOfBag> {
        const BLOCK: usize = 1 << 12;
        let sampler = self.sampler(data)?;
        let width = self.width();
        let (mut totals, mut votes) = (vec![0.0; data.rows * width], vec![0; data.rows]);
        for trees in self.trees.chunks(rayon::current_num_threads()) {
            let bags: Vec<_> = trees.par_iter().map(|tree| sampler.bag(tree.number)).collect();
            let blocks = totals.par_chunks_mut(BLOCK * width).zip(votes.par_chunks_mut(BLOCK));
            blocks.enumerate().for_each(|(block, (totals, votes))| {
                for (tree, bag) in trees.iter().zip(&bags) {
                    let out = Vec::from_iter(
                        (0..votes.len())
                            .filter(|row| bag.weight_of((block * BLOCK + row) as u32) == 0),
                    );
                    let key = |at: usize, feature| data.column(feature)[block * BLOCK + out[at]];
                    cpu::apply::walk(tree, out.len(), key, |at, leaf| {
                        tree.add(
                            leaf,
                            votes[out[at]] == 0,
                            &mut totals[out[at] * width..][..width],
                        );
                        votes[out[at]] += 1;
                    });
                }
            });
        }
        let mut means = Vec::new();
        let rows = (0..).zip(totals.chunks(width).zip(votes)).filter(|(_, (_, votes))| *votes > 0);
        let outcome = |(row, (totals, votes))| {
            means.clear();
            self.push_mean(totals, votes, &mut means);
            match self.classes {
                0 => (data.target(row), means[0]),
                _ => (data.class_of(row).into(), Self::likeliest(&means) as f64),
            }
        };
        let outcomes = Vec::from_iter(rows.map(outcome));
        let unscored = data.rows - outcomes.len();
        let notice = (unscored > 0).then(|| {
            format!(
                "the out-of-bag scores leave out {unscored} of the {} rows, which every tree has \
                 seen; more --trees or a smaller --max-samples leave out fewer",
                data.rows
            )
        });
        Ok(OutOfBag { outcomes, notice })
    }
}
