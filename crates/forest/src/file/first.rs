//! The fields of format 1, with which every record starts. These types never change.

use std::collections::HashSet;

use column::Kind;
use serde::{Deserialize, Serialize};

use crate::choices::{key_of, value_of};
use crate::data::{GREATEST_TARGET, MOST_FEATURES};
use crate::layout::{MISSING_LEFT, MIXED, Share, Split};
use crate::{
    CRITERIA, ClassWeight, Feature, Forest, MaxFeatures, Model, Nature, Parameters, Size, Tree,
};

/// The note that has the checksum of the weights by which rows were drawn.
const SAMPLING: &str = "sampling";
/// The types of columns, by their numbers in the file.
const KINDS: [Kind; 7] =
    [Kind::Text, Kind::Bool, Kind::Integer, Kind::Float, Kind::Date, Kind::Timestamp, Kind::Utc];

#[derive(Serialize, Deserialize)]
pub struct Head {
    pub trees: u64,
    target: Column,
    classes: Vec<String>,
    features: Vec<Column>,
    seed: u64,
    criterion: Option<u8>,
    max_features: Option<Amount>,
    max_depth: Option<u64>,
    min_split: Amount,
    min_leaf: Amount,
    min_leaf_weight: f64,
    min_decrease: f64,
    bootstrap: bool,
    max_samples: Option<Amount>,
    class_weight: Option<(u8, Vec<(String, f64)>)>,
    notes: Vec<(String, String)>,
}

#[derive(Serialize, Deserialize)]
pub struct Column {
    name: String,
    expression: Option<String>,
    kind: u8,
    categories: Vec<String>,
}

#[derive(Serialize, Deserialize)]
enum Amount {
    Count(u64),
    Share(f64),
    Sqrt,
    Log2,
}

#[derive(Serialize, Deserialize)]
pub struct Stored {
    number: u64,
    /// The cut, twice the feature plus 1 if missing values go left, and the left subtree's splits.
    splits: Vec<(f32, u32, u32)>,
    /// Each leaf's class, or the number of classes if it is the next of `mixed`.
    classes: Vec<u32>,
    mixed: Vec<Vec<(u32, f64)>>,
    means: Vec<f64>,
    importances: Vec<(u32, u64)>,
}

impl Column {
    pub fn of(feature: &Feature) -> Self {
        let kind = KINDS.iter().position(|&kind| kind == feature.kind()).expect("a stored type");
        Self {
            name: feature.name.clone(),
            expression: feature.expression.clone(),
            kind: kind as u8,
            categories: feature.categories().into(),
        }
    }

    pub fn read(self) -> Option<Feature> {
        let nature = match *KINDS.get(usize::from(self.kind))? {
            Kind::Text => {
                Nature::Categories(Some(self.categories).filter(|texts| texts.is_sorted())?)
            }
            kind => Nature::Typed(kind),
        };
        Some(Feature { name: self.name, expression: self.expression, nature })
    }
}

impl Amount {
    fn of(size: Size) -> Self {
        match size {
            Size::Count(count) => Self::Count(count as u64),
            Size::Share(share) => Self::Share(share),
        }
    }

    fn size(self) -> Option<Size> {
        match self {
            Self::Count(count) => Some(Size::Count(count as usize)),
            Self::Share(share) => Some(Size::Share(share)),
            Self::Sqrt | Self::Log2 => None,
        }
    }
}

pub fn is_sound_target(target: &Feature, classes: &[String]) -> bool {
    (target.kind().is_numeric() || !classes.is_empty())
        && classes.len() < MIXED as usize
        && HashSet::<_>::from_iter(classes).len() == classes.len()
}

impl Head {
    pub fn of(Model { target, classes, features, forest, notes, .. }: &Model) -> Self {
        let parameters = &forest.parameters;
        let mut notes = notes.clone();
        notes.extend(forest.sampling.clone().map(|checksum| (SAMPLING.into(), checksum)));
        Self {
            trees: forest.trees.len() as u64,
            target: Column::of(target),
            classes: classes.clone(),
            notes,
            features: features.iter().map(Column::of).collect(),
            seed: parameters.seed,
            criterion: CRITERIA
                .iter()
                .position(|&(known, _)| Some(known) == parameters.criterion)
                .map(|at| at as u8),
            max_features: parameters.max_features.map(|amount| match amount {
                MaxFeatures::Count(count) => Amount::Count(count as u64),
                MaxFeatures::Share(share) => Amount::Share(share),
                MaxFeatures::Sqrt => Amount::Sqrt,
                MaxFeatures::Log2 => Amount::Log2,
            }),
            max_depth: parameters.max_depth.map(|depth| depth as u64),
            min_split: Amount::of(parameters.min_split),
            min_leaf: Amount::of(parameters.min_leaf),
            min_leaf_weight: parameters.min_leaf_weight,
            min_decrease: parameters.min_decrease,
            bootstrap: parameters.bootstrap,
            max_samples: parameters.max_samples.map(Amount::of),
            class_weight: parameters.class_weight.clone().map(|weight| match weight {
                ClassWeight::Given(given) => (0, given),
                ClassWeight::Balanced => (1, Vec::new()),
                ClassWeight::BalancedSubsample => (2, Vec::new()),
            }),
        }
    }

    /// The model, as yet with no trees.
    pub fn read(self) -> Option<Model> {
        let parameters = Parameters {
            seed: self.seed,
            criterion: match self.criterion {
                Some(at) => Some(CRITERIA.get(usize::from(at))?.0),
                None => None,
            },
            max_features: self.max_features.map(|amount| match amount {
                Amount::Count(count) => MaxFeatures::Count(count as usize),
                Amount::Share(share) => MaxFeatures::Share(share),
                Amount::Sqrt => MaxFeatures::Sqrt,
                Amount::Log2 => MaxFeatures::Log2,
            }),
            max_depth: self.max_depth.map(|depth| depth as usize),
            min_split: self.min_split.size()?,
            min_leaf: self.min_leaf.size()?,
            min_leaf_weight: self.min_leaf_weight,
            min_decrease: self.min_decrease,
            bootstrap: self.bootstrap,
            max_samples: self.max_samples.map_or(Some(None), |amount| amount.size().map(Some))?,
            class_weight: match self.class_weight {
                None => None,
                Some((0, given)) => Some(ClassWeight::Given(given)),
                Some((1, _)) => Some(ClassWeight::Balanced),
                Some((2, _)) => Some(ClassWeight::BalancedSubsample),
                Some(_) => return None,
            },
            ..Parameters::default()
        };
        let target = self.target.read()?;
        let classes = self.classes;
        let features: Vec<_> =
            self.features.into_iter().map(Column::read).collect::<Option<_>>()?;
        let is_sound = parameters.check().is_ok()
            && self.trees > 0
            && (1..=MOST_FEATURES).contains(&features.len())
            && is_sound_target(&target, &classes);
        let mut notes = self.notes;
        let sampling = notes.extract_if(.., |note| note.0 == SAMPLING).last().map(|note| note.1);
        let forest = Forest {
            features: features.len(),
            outputs: vec![classes.len()],
            parameters,
            sampling,
            trees: Vec::new(),
            kept: Default::default(),
        };
        is_sound.then_some(Model { target, classes, further: Vec::new(), features, forest, notes })
    }
}

impl Stored {
    pub fn of(tree: &Tree, classes: u32) -> Self {
        let split = |split: &Split| (value_of(split.cut), split.feature.rotate_left(1), split.left);
        let mixed = tree.shares.split_inclusive(|share| share.last != 0);
        let share = |share: &Share| (share.label, f64::from_bits(share.share));
        Self {
            number: tree.number,
            splits: tree.splits.iter().map(split).collect(),
            classes: tree.classes.iter().map(|&held| held.min(classes)).collect(),
            mixed: mixed.map(|shares| shares.iter().map(share).collect()).collect(),
            means: tree.means.clone(),
            importances: tree.importances.clone(),
        }
    }

    pub fn read(self, forest: &Forest) -> Option<Tree> {
        let Self { number, splits, mut classes, mixed, means, importances } = self;
        let count = forest.outputs.iter().sum::<usize>() as u32;
        let is_feature = |feature: u32| (feature as usize) < forest.features;
        let split = |(cut, feature, left): (f32, u32, u32)| {
            (cut.is_finite() && is_feature(feature / 2)).then_some(Split {
                cut: key_of(cut),
                feature: feature.rotate_right(1),
                left,
            })
        };
        const { assert!(MISSING_LEFT == 1u32.rotate_right(1)) };
        let splits: Vec<_> = splits.into_iter().map(split).collect::<Option<_>>()?;
        let mut mixed = mixed.into_iter();
        let mut shares = Vec::new();
        for class in classes.iter_mut().filter(|class| **class >= count) {
            let leaf = mixed.next().filter(|leaf| {
                *class == count && !leaf.is_empty() && shares.len() < MIXED as usize
            })?;
            *class = MIXED | shares.len() as u32;
            for (at, &(label, share)) in leaf.iter().enumerate() {
                let share = Share {
                    label,
                    last: u32::from(at + 1 == leaf.len()),
                    share: Some(share).filter(|share| (0.0..=1.0).contains(share))?.to_bits(),
                };
                if label >= count {
                    return None;
                }
                shares.push(share);
            }
        }
        let leaves = if count == 0 {
            (0, (splits.len() + 1) * forest.values())
        } else {
            (splits.len() + 1, 0)
        };
        let is_sound = splits.len() < MIXED as usize
            && (classes.len(), means.len()) == leaves
            && mixed.next().is_none()
            && means.iter().all(|mean| mean.abs() <= 2.0 * GREATEST_TARGET)
            && importances.iter().all(|&(feature, total)| is_feature(feature) && total > 0);
        Some(Tree { number, splits, classes, shares, means, importances, ..Tree::default() })
            .filter(|tree| is_sound && tree.visit(|_, _| ()))
    }
}
