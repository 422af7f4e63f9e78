//! How a forest is grown. The meanings and defaults are scikit-learn's.

use column::{Error, Result};

use crate::Data;
use crate::layout::{ENTROPY, GINI, Rules, SQUARED_ERROR};

/// What makes a split good.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Criterion {
    /// Gini impurity, the default for classes.
    Gini,
    /// Shannon entropy.
    Entropy,
    /// Squared error, the default for a regression.
    SquaredError,
    /// Absolute error. A leaf's value is then its median.
    AbsoluteError,
    /// Poisson deviance, for counts.
    Poisson,
}

/// Each criterion with its name in scikit-learn. Its place is its number in a model file.
pub const CRITERIA: [(Criterion, &str); 5] = [
    (Criterion::Gini, "gini"),
    (Criterion::Entropy, "entropy"),
    (Criterion::SquaredError, "squared_error"),
    (Criterion::AbsoluteError, "absolute_error"),
    (Criterion::Poisson, "poisson"),
];

/// A number of rows.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Size {
    /// So many.
    Count(usize),
    /// This share of the training rows, above 0. Only that of a bootstrap sample may be above 1.
    Share(f64),
}

/// How many features that are not constant a node tries.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum MaxFeatures {
    /// The square root of their number, the default for classes.
    Sqrt,
    /// The binary logarithm of their number.
    Log2,
    /// So many.
    Count(usize),
    /// This share of them. The default for a regression is 1.
    Share(f64),
}

/// What each row's weight is multiplied by.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum ClassWeight {
    /// The inverse of its class's total weight, so that all classes weigh the same.
    Balanced,
    /// The inverse of its class's count in each tree's own sample. Without a bootstrap it is `Balanced`.
    BalancedSubsample,
    /// The number beside its class's label, or 1 if that is not listed.
    Given(Vec<(String, f64)>),
}

/// All that decides a tree besides its number and the data.
#[derive(Debug, Clone, PartialEq)]
pub struct Parameters {
    pub seed: u64,
    pub criterion: Option<Criterion>,
    pub max_depth: Option<usize>,
    pub min_split: Size,
    pub min_leaf: Size,
    pub min_leaf_weight: f64,
    pub max_features: Option<MaxFeatures>,
    pub min_decrease: f64,
    pub bootstrap: bool,
    pub max_samples: Option<Size>,
    pub class_weight: Option<ClassWeight>,
    pub max_leaves: Option<usize>,
    /// What a leaf must lower the impurity by, to survive cost-complexity pruning.
    pub ccp_alpha: f64,
    /// For each feature, or for none: 1 if the prediction must not fall as it rises, -1 if it must not
    /// rise, and else 0.
    pub monotonic: Vec<i8>,
}

impl Default for Parameters {
    fn default() -> Self {
        Self {
            seed: 0,
            criterion: None,
            max_depth: None,
            min_split: Size::Count(2),
            min_leaf: Size::Count(1),
            min_leaf_weight: 0.0,
            max_features: None,
            min_decrease: 0.0,
            bootstrap: false,
            max_samples: None,
            class_weight: None,
            max_leaves: None,
            ccp_alpha: 0.0,
            monotonic: Vec::new(),
        }
    }
}

impl Size {
    fn is_from(self, least: usize) -> bool {
        match self {
            Self::Count(count) => count >= least,
            Self::Share(share) => share > 0.0 && share <= 1.0,
        }
    }

    /// The count, of so many rows.
    pub(crate) fn of(self, rows: usize, round: fn(f64) -> f64) -> usize {
        match self {
            Self::Count(count) => count,
            Self::Share(share) => (round(share * rows as f64) as usize).max(1),
        }
    }
}

fn require(checks: &[(bool, &str)]) -> Result<()> {
    checks.iter().find(|check| !check.0).map_or(Ok(()), |check| Err(Error::Usage(check.1.into())))
}

impl Parameters {
    /// The same with the task's defaults filled in, so that equal forests have equal parameters.
    pub(crate) fn resolved(&self, regression: bool) -> Self {
        let mut resolved = self.clone();
        resolved.criterion.get_or_insert(if regression {
            Criterion::SquaredError
        } else {
            Criterion::Gini
        });
        resolved.max_features.get_or_insert(if regression {
            MaxFeatures::Share(1.0)
        } else {
            MaxFeatures::Sqrt
        });
        if let Some(ClassWeight::Given(given)) = &mut resolved.class_weight {
            given.sort_by(|a, b| a.0.cmp(&b.0));
        }
        resolved
    }

    /// Refuses what is wrong whatever the data.
    pub fn check(&self) -> Result<()> {
        let features = match self.max_features {
            Some(MaxFeatures::Count(count)) => Size::Count(count),
            Some(MaxFeatures::Share(share)) => Size::Share(share),
            _ => Size::Count(1),
        };
        let weights = match &self.class_weight {
            Some(ClassWeight::Given(weights)) => &weights[..],
            _ => &[],
        };
        // Rows are drawn with replacement, so a sample may be larger than the data.
        let is_sample_size = match self.max_samples {
            None => true,
            Some(Size::Count(count)) => count >= 1,
            Some(Size::Share(share)) => share > 0.0 && share.is_finite(),
        };
        require(&[
            (self.max_depth != Some(0), "--max-depth is a count from 1"),
            (self.min_split.is_from(2), "--min-split is a count from 2, or a share up to 1.0"),
            (self.min_leaf.is_from(1), "--min-leaf is a count from 1, or a share up to 1.0"),
            ((0.0..=0.5).contains(&self.min_leaf_weight), "--min-leaf-weight is from 0 to 0.5"),
            (
                features.is_from(1),
                "--max-features is sqrt, log2, a count from 1, or a share up to 1.0",
            ),
            (self.min_decrease >= 0.0, "--min-decrease is 0 or more"),
            (is_sample_size, "--max-samples is a count from 1, or a share above 0.0"),
            (self.max_samples.is_none() || self.bootstrap, "--max-samples needs --bootstrap"),
            (
                weights.iter().all(|(_, weight)| (0.0..f64::INFINITY).contains(weight)),
                "a class's weight is 0 or more",
            ),
            (self.max_leaves.is_none_or(|most| most >= 2), "--max-leaves is a count from 2"),
            (self.ccp_alpha >= 0.0, "--ccp-alpha is 0 or more"),
            (
                self.monotonic.iter().all(|sign| (-1..=1).contains(sign)),
                "--monotonic has 1, 0 or -1 for each feature",
            ),
        ])
    }

    /// What only the general grower can do, if it is asked for.
    pub(crate) fn rare_option(&self, data: &Data) -> Option<&'static str> {
        let options = [
            (data.outputs() > 1, "a forest with several outputs"),
            (self.criterion == Some(Criterion::AbsoluteError), "the criterion absolute_error"),
            (self.criterion == Some(Criterion::Poisson), "the criterion poisson"),
            (self.max_leaves.is_some(), "--max-leaves"),
            (self.ccp_alpha > 0.0, "--ccp-alpha"),
            (self.monotonic.iter().any(|&sign| sign != 0), "--monotonic"),
        ];
        options.into_iter().find(|(is_asked, _)| *is_asked).map(|(_, name)| name)
    }

    /// Refuses what does not go with this data.
    fn check_for(&self, data: &Data) -> Result<()> {
        let is_regression = data.classes.is_empty();
        let criterion = self.resolved(is_regression).criterion;
        let is_for_classes = matches!(criterion, Some(Criterion::Gini | Criterion::Entropy));
        let is_free = self.monotonic.is_empty();
        let are_counts = |output| {
            let targets = || (0..data.rows as u32).map(|row| data.output(output, row));
            targets().all(|target| target >= 0.0) && targets().any(|target| target > 0.0)
        };
        require(&[
            (
                is_regression != is_for_classes,
                "the criterion is gini or entropy for classes, and squared_error, absolute_error or \
                 poisson for a regression",
            ),
            (
                !is_regression || self.class_weight.is_none(),
                "--class-weight is for classes, and this is a regression",
            ),
            (
                criterion != Some(Criterion::Poisson) || (0..data.outputs()).all(are_counts),
                "the criterion poisson needs targets that are 0 or more, and not all 0",
            ),
            (
                is_free || self.monotonic.len() == data.features,
                "--monotonic has 1, 0 or -1 for each feature",
            ),
            (
                is_free || data.outputs() == 1 && data.classes.len() <= 2,
                "--monotonic is for one output, which is a number or has two classes",
            ),
        ])
    }

    pub(crate) fn rules(&self, data: &Data) -> Result<Rules> {
        self.check()?;
        self.check_for(data)?;
        let Data { rows, features, .. } = *data;
        let Self { criterion, max_features, .. } = self.resolved(data.classes.is_empty());
        let criterion = match criterion {
            Some(Criterion::Gini) => GINI,
            Some(Criterion::Entropy) => ENTROPY,
            _ => SQUARED_ERROR,
        };
        let candidates = match max_features.expect("it was resolved") {
            MaxFeatures::Sqrt => features.isqrt(),
            MaxFeatures::Log2 => features.ilog2().max(1) as usize,
            MaxFeatures::Count(count) => count,
            MaxFeatures::Share(share) => Size::Share(share).of(features, f64::floor),
        };
        let word = |count: usize| count.try_into().unwrap_or(u32::MAX);
        let least_leaf = self.min_leaf.of(rows, f64::ceil);
        Ok(Rules {
            least_weight_share: self.min_leaf_weight.to_bits(),
            least_decrease: self.min_decrease.to_bits(),
            target_range: data.target_range.to_bits(),
            criterion,
            features: word(features),
            candidates: word(candidates.min(features)),
            most_depth: word(self.max_depth.unwrap_or(usize::MAX)),
            least_split: word(self.min_split.of(rows, f64::ceil).max(least_leaf.saturating_mul(2))),
            least_leaf: word(least_leaf),
        })
    }
}
