//! The flags that say how a forest is grown. Each also has scikit-learn's name.

use clap::{Args, ValueEnum};
use warpmill::forest::{ClassWeight, Criterion, MaxFeatures, Size, Training};

fn size(text: &str) -> Result<Size, String> {
    let size = text.parse().map(Size::Count).or(text.parse().map(Size::Share));
    size.map_err(|_| "it is a count such as 5, or a share such as 0.01".into())
}

fn max_features(text: &str) -> Result<MaxFeatures, String> {
    Ok(match (text.to_lowercase().as_str(), size(text)) {
        ("sqrt", _) => MaxFeatures::Sqrt,
        ("log2", _) => MaxFeatures::Log2,
        ("all" | "none", _) => MaxFeatures::Share(1.0),
        (_, Ok(Size::Count(count))) => MaxFeatures::Count(count),
        (_, Ok(Size::Share(share))) => MaxFeatures::Share(share),
        _ => return Err("it is sqrt, log2, all, a count such as 5, or a share such as 0.5".into()),
    })
}

fn class_weight(text: &str) -> Result<ClassWeight, String> {
    let pair = |item: &str| {
        let (label, weight) = item.rsplit_once(':')?;
        Some((label.trim().to_owned(), weight.trim().parse().ok()?))
    };
    match text {
        "balanced" => Some(ClassWeight::Balanced),
        "balanced_subsample" | "balanced-subsample" => Some(ClassWeight::BalancedSubsample),
        _ => text.split(',').map(pair).collect::<Option<_>>().map(ClassWeight::Given),
    }
    .ok_or("it is balanced, balanced_subsample, or a list such as spam:5,ham:1".into())
}

#[derive(Clone, Copy, ValueEnum)]
enum Impurity {
    Gini,
    #[value(alias = "log_loss")]
    Entropy,
    #[value(name = "squared_error", alias = "squared-error")]
    SquaredError,
    #[value(name = "absolute_error", alias = "absolute-error")]
    AbsoluteError,
    Poisson,
}

#[derive(Args)]
#[command(next_help_heading = "Forest")]
pub struct ParameterFlags {
    /// How many trees there are [default: 100]
    #[arg(long, value_name = "N", alias = "n-estimators")]
    trees: Option<u64>,
    /// The seed of all random choices [default: 0]
    #[arg(long, value_name = "N", alias = "random-state")]
    seed: Option<u64>,
    /// What makes a split good [default: gini, or squared_error for a regression]
    #[arg(long, value_name = "NAME", ignore_case = true)]
    criterion: Option<Impurity>,
    /// How many features a node tries: sqrt, log2, all, a count or a share [default: sqrt, or all for a regression]
    #[arg(long, value_name = "N", value_parser = max_features)]
    max_features: Option<MaxFeatures>,
    /// The most splits on the way to a leaf [default: no limit]
    #[arg(long, value_name = "N")]
    max_depth: Option<usize>,
    /// The fewest rows of a node that is split, as a count or a share [default: 2]
    #[arg(long, value_name = "N", value_parser = size, alias = "min-samples-split")]
    min_split: Option<Size>,
    /// The fewest rows of a leaf, as a count or a share [default: 1]
    #[arg(long, value_name = "N", value_parser = size, alias = "min-samples-leaf")]
    min_leaf: Option<Size>,
    /// A leaf's least share of the weight [default: 0]
    #[arg(long, value_name = "SHARE", alias = "min-weight-fraction-leaf")]
    min_leaf_weight: Option<f64>,
    /// The least fall in impurity that is worth a split [default: 0]
    #[arg(long, value_name = "X", alias = "min-impurity-decrease")]
    min_decrease: Option<f64>,
    /// The most leaves of a tree, whose best splits are made first [default: no limit]
    #[arg(long, value_name = "N", alias = "max-leaf-nodes")]
    max_leaves: Option<usize>,
    /// Prune the branches that lower the impurity by less than this for each leaf [default: 0]
    #[arg(long, value_name = "X")]
    ccp_alpha: Option<f64>,
    /// For each feature in order: 1 if the prediction must never fall as it rises, -1 if it must never rise, or 0
    #[arg(
        long,
        value_name = "SIGNS",
        value_delimiter = ',',
        allow_hyphen_values = true,
        alias = "monotonic-cst"
    )]
    monotonic: Option<Vec<i8>>,
    /// Give each tree its own sample of the rows, drawn with replacement
    #[arg(long)]
    bootstrap: bool,
    /// The size of that sample, as a count or a share [default: as many as there are rows]
    #[arg(long, value_name = "N", value_parser = size)]
    max_samples: Option<Size>,
    /// balanced, balanced_subsample, or a list such as spam:5,ham:1
    #[arg(long, value_name = "WEIGHTS", value_parser = class_weight, allow_hyphen_values = true)]
    class_weight: Option<ClassWeight>,
    /// The number of the first tree, for forests that are grown apart and then joined [default: 0]
    #[arg(long, value_name = "N")]
    first_tree: Option<u64>,
}

impl ParameterFlags {
    pub fn apply(self, training: Training) -> Training {
        let criterion = self.criterion.map(|impurity| match impurity {
            Impurity::Gini => Criterion::Gini,
            Impurity::Entropy => Criterion::Entropy,
            Impurity::SquaredError => Criterion::SquaredError,
            Impurity::AbsoluteError => Criterion::AbsoluteError,
            Impurity::Poisson => Criterion::Poisson,
        });
        let training = criterion.into_iter().fold(training, Training::criterion);
        let training = self.trees.into_iter().fold(training, Training::trees);
        let training = self.seed.into_iter().fold(training, Training::seed);
        let training = self.max_features.into_iter().fold(training, Training::max_features);
        let training = self.max_depth.into_iter().fold(training, Training::max_depth);
        let training = self.min_split.into_iter().fold(training, Training::min_split);
        let training = self.min_leaf.into_iter().fold(training, Training::min_leaf);
        let training = self.min_leaf_weight.into_iter().fold(training, Training::min_leaf_weight);
        let training = self.min_decrease.into_iter().fold(training, Training::min_decrease);
        let training = self.max_leaves.into_iter().fold(training, Training::max_leaves);
        let training = self.ccp_alpha.into_iter().fold(training, Training::ccp_alpha);
        let training = self.monotonic.into_iter().fold(training, Training::monotonic);
        let training = self.max_samples.into_iter().fold(training, Training::max_samples);
        let training = self.class_weight.into_iter().fold(training, Training::class_weight);
        let training = self.first_tree.into_iter().fold(training, Training::first_tree);
        if self.bootstrap { training.bootstrap(true) } else { training }
    }
}
