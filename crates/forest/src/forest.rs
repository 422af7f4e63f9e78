//! Trees together: growing them on either device, and what they say of rows.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ::gpu::Device;
use column::{Error, Result, Vectors};
use exec::Interrupt;
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::bag::{Bag, Sampler, tree_key};
use crate::gpu::apply::Grove;
use crate::gpu::grow::Nursery;
use crate::leaves::Leaves;
use crate::{Data, Matrix, Parameters, Tree, cpu, general};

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

    pub(crate) fn go_on(&self) -> Result<()> {
        self.interrupt.into_iter().chain(self.relief).try_for_each(Interrupt::check)
    }
}

/// At least one tree, in the order of their numbers.
#[derive(Clone)]
pub struct Forest {
    pub(crate) features: usize,
    /// How many classes each output has. Those of a regression have none.
    pub(crate) outputs: Vec<usize>,
    pub(crate) parameters: Parameters,
    /// The checksum of the sampler that drew the trees' rows, if it drew them by weight.
    pub(crate) sampling: Option<String>,
    pub(crate) trees: Vec<Tree>,
    /// Whatever changes the trees must empty this.
    pub(crate) kept: Kept,
}

/// What one prediction leaves for the next. A clone of its forest starts without it.
#[derive(Default)]
pub(crate) struct Kept {
    /// The trees on a GPU.
    pub grove: Mutex<Option<Grove>>,
    /// The seconds that those would have saved so far, while they were not there.
    pub missed_seconds: Mutex<f64>,
}

impl Clone for Kept {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Forest {
    /// Grows the trees with these numbers. It fails for want of memory on a GPU if one does not fit.
    /// With a rare option the threads do all the work.
    pub fn grow(
        data: &Data,
        parameters: &Parameters,
        numbers: Range<u64>,
        workers: Workers<'_>,
    ) -> Result<Self> {
        let rules = parameters.rules(data)?;
        let numbers = Vec::from_iter(numbers);
        if numbers.is_empty() {
            return Err(Error::Usage("a forest has at least one tree".into()));
        }
        let is_rare = parameters.rare_option(data).is_some();
        let gpu = if is_rare { None } else { workers.gpu };
        let data = &*if gpu.is_some() { Cow::Borrowed(data) } else { data.on_host()? };
        let done = AtomicU64::new(0);
        let count = |tree: Tree| {
            (workers.progress)(done.fetch_add(1, Relaxed) + 1);
            tree
        };
        let key = |number: u64| tree_key(parameters.seed, number);
        let finish = |number, shape, bag: &Bag| Tree::new(number, key(number), shape, data, bag);
        let resolved = parameters.resolved(data.classes.is_empty());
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
        if let Some(device) = gpu {
            let mut nursery =
                Nursery::new(device, data, rules, numbers.len(), parameters.bootstrap)?;
            for batch in numbers.chunks(nursery.batch()) {
                workers.go_on()?;
                let own: Vec<_> = batch.par_iter().filter_map(own).collect();
                let bags = if parameters.bootstrap { &own } else { &shared };
                nursery.grow(&Vec::from_iter(batch.iter().copied().map(key)), bags)?;
                let fetch = |(at, &number)| {
                    let bag: &Bag = &bags[at % bags.len()];
                    Ok(count(finish(number, nursery.fetch(at, bag.rows.len())?, bag)))
                };
                trees.extend(batch.par_iter().enumerate().map(fetch).collect::<Result<Vec<_>>>()?);
            }
        } else {
            let by_row = if is_rare { Vec::new() } else { cpu::grow::by_row(data, &rules) };
            let grow = |index: usize| {
                let number = &numbers[index];
                workers.go_on()?;
                let own = own(number);
                let bag = own.as_ref().unwrap_or_else(|| &shared[0]);
                let is_wanted = || workers.go_on().is_ok();
                let key = key(*number);
                let tree = if is_rare {
                    let recipe = general::Recipe { data, parameters: &resolved, rules: &rules };
                    general::grow(recipe, bag, *number, key, &is_wanted)
                } else {
                    cpu::grow::grow(data, &by_row, bag, &rules, key, workers.vectors, &is_wanted)
                        .map(|shape| finish(*number, shape, bag))
                };
                tree.map(count)
                    .ok_or_else(|| workers.go_on().expect_err("an interrupt stays raised"))
            };
            trees = exec::map_in_order(rayon::current_num_threads(), numbers.len(), grow)?;
        }
        Ok(Self {
            features: data.features,
            outputs: data.class_counts(),
            parameters: resolved,
            sampling: sampler.as_ref().and_then(Sampler::checksum),
            trees,
            kept: Kept::default(),
        })
    }

    /// The forest that has the trees of both. They have the same parameters, and no tree in common.
    pub fn join(mut self, other: Self) -> Result<Self> {
        if (self.features, &self.outputs, &self.parameters)
            != (other.features, &other.outputs, &other.parameters)
        {
            return Err(Error::Usage("the two forests differ in their seed or parameters".into()));
        }
        if self.sampling != other.sampling {
            self.sampling = Some(MIXED_SAMPLES.into());
        }
        self.kept = Kept::default();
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

    pub(crate) fn is_regression(&self) -> bool {
        self.outputs[0] == 0
    }

    /// How many numbers a prediction has: one for each class, or else for each output.
    pub fn values(&self) -> usize {
        if self.is_regression() { self.outputs.len() } else { self.outputs.iter().sum() }
    }

    /// How many totals a row has.
    pub(crate) fn width(&self) -> usize {
        if self.is_regression() { 2 * self.values() } else { self.values() }
    }

    /// Whether the GPU's kernel can add up its leaves, which have only one mean there.
    pub(crate) fn fits_kernel(&self) -> bool {
        !self.is_regression() || self.outputs.len() == 1
    }

    /// Appends the mean of what so many trees said of a row.
    pub(crate) fn push_mean(&self, totals: &[f64], trees: usize, means: &mut Vec<f64>) {
        if self.is_regression() {
            let mean = |&[first, differences]: &[f64; 2]| first + differences / trees as f64;
            means.extend(totals.as_chunks().0.iter().map(mean));
        } else {
            means.extend(totals.iter().map(|total| total / trees as f64));
        }
    }

    /// Whether every tree remembers its rows, as those of format 1 do not.
    pub fn has_statistics(&self) -> bool {
        self.trees.iter().all(|tree| tree.statistics.is_some())
    }

    /// Each tree with what it remembers of its rows. Otherwise the error names the `purpose`.
    pub(crate) fn with_statistics(&self, purpose: &str) -> Result<Vec<(&Tree, &Leaves)>> {
        self.trees.iter().map(|tree| Ok((tree, tree.statistics_for(purpose)?))).collect()
    }

    /// For each row, its value in a regression, or else the probability of each class.
    pub fn predict(&self, matrix: Matrix<'_>, workers: Workers<'_>) -> Result<Vec<f64>> {
        assert_eq!(matrix.features, self.features);
        let trees = &self.trees;
        let width = self.width();
        let gpu = if self.fits_kernel() { workers.gpu } else { None };
        Ok(self.means(&match gpu {
            Some(device) => Grove::new(device, trees)?.totals(trees, matrix.into(), width)?,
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
            Some(device) => Grove::new(device, &self.trees)?.leaves(&self.trees, matrix.into())?,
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
}
