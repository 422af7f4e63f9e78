//! A forest's parameters as Python has them, in both directions.

use forest::{CRITERIA, ClassWeight, MaxFeatures, Size};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

#[derive(FromPyObject, IntoPyObject)]
enum Amount {
    Count(usize),
    Share(f64),
    Name(String),
}

impl From<Size> for Amount {
    fn from(size: Size) -> Self {
        match size {
            Size::Count(count) => Self::Count(count),
            Size::Share(share) => Self::Share(share),
            _ => unreachable!("a model file has no other size"),
        }
    }
}

#[derive(FromPyObject, IntoPyObject)]
enum Weighing {
    Name(String),
    Given(Vec<(String, f64)>),
}

/// The parameters under scikit-learn's names, as a dictionary.
#[derive(FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
pub struct Parameters {
    random_state: u64,
    criterion: Option<String>,
    max_depth: Option<usize>,
    min_samples_split: Amount,
    min_samples_leaf: Amount,
    min_weight_fraction_leaf: f64,
    max_features: Option<Amount>,
    min_impurity_decrease: f64,
    bootstrap: bool,
    max_samples: Option<Amount>,
    class_weight: Option<Weighing>,
    max_leaf_nodes: Option<usize>,
    ccp_alpha: f64,
    monotonic_cst: Option<Vec<i8>>,
}

impl TryFrom<Parameters> for forest::Parameters {
    type Error = PyErr;

    fn try_from(given: Parameters) -> PyResult<Self> {
        let unknown = |name: &str| PyValueError::new_err(format!("no parameter can be {name:?}"));
        let size = |amount| match amount {
            Amount::Count(count) => Ok(Size::Count(count)),
            Amount::Share(share) => Ok(Size::Share(share)),
            Amount::Name(name) => Err(unknown(&name)),
        };
        let criterion = given.criterion.map(|name| {
            CRITERIA
                .iter()
                .find(|known| known.1 == name)
                .map(|known| known.0)
                .ok_or_else(|| unknown(&name))
        });
        let max_features = given.max_features.map(|amount| match amount {
            Amount::Count(count) => Ok(MaxFeatures::Count(count)),
            Amount::Share(share) => Ok(MaxFeatures::Share(share)),
            Amount::Name(name) if name == "sqrt" => Ok(MaxFeatures::Sqrt),
            Amount::Name(name) if name == "log2" => Ok(MaxFeatures::Log2),
            Amount::Name(name) => Err(unknown(&name)),
        });
        let class_weight = given.class_weight.map(|weighing| match weighing {
            Weighing::Given(weights) => Ok(ClassWeight::Given(weights)),
            Weighing::Name(name) if name == "balanced" => Ok(ClassWeight::Balanced),
            Weighing::Name(name) if name == "balanced_subsample" => {
                Ok(ClassWeight::BalancedSubsample)
            }
            Weighing::Name(name) => Err(unknown(&name)),
        });
        Ok(Self {
            seed: given.random_state,
            criterion: criterion.transpose()?,
            max_depth: given.max_depth,
            min_split: size(given.min_samples_split)?,
            min_leaf: size(given.min_samples_leaf)?,
            min_leaf_weight: given.min_weight_fraction_leaf,
            max_features: max_features.transpose()?,
            min_decrease: given.min_impurity_decrease,
            bootstrap: given.bootstrap,
            max_samples: given.max_samples.map(size).transpose()?,
            class_weight: class_weight.transpose()?,
            max_leaves: given.max_leaf_nodes,
            ccp_alpha: given.ccp_alpha,
            monotonic: given.monotonic_cst.unwrap_or_default(),
        })
    }
}

impl From<forest::Parameters> for Parameters {
    fn from(held: forest::Parameters) -> Self {
        let criterion = CRITERIA.iter().find(|known| Some(known.0) == held.criterion);
        Self {
            random_state: held.seed,
            criterion: criterion.map(|known| known.1.into()),
            max_depth: held.max_depth,
            min_samples_split: held.min_split.into(),
            min_samples_leaf: held.min_leaf.into(),
            min_weight_fraction_leaf: held.min_leaf_weight,
            max_features: held.max_features.map(|amount| match amount {
                MaxFeatures::Count(count) => Amount::Count(count),
                MaxFeatures::Share(share) => Amount::Share(share),
                MaxFeatures::Log2 => Amount::Name("log2".into()),
                _ => Amount::Name("sqrt".into()),
            }),
            min_impurity_decrease: held.min_decrease,
            bootstrap: held.bootstrap,
            max_leaf_nodes: held.max_leaves,
            ccp_alpha: held.ccp_alpha,
            monotonic_cst: (!held.monotonic.is_empty()).then_some(held.monotonic),
            max_samples: held.max_samples.map(Amount::from),
            class_weight: held.class_weight.map(|weight| match weight {
                ClassWeight::Given(weights) => Weighing::Given(weights),
                ClassWeight::BalancedSubsample => Weighing::Name("balanced_subsample".into()),
                _ => Weighing::Name("balanced".into()),
            }),
        }
    }
}
