//! The fields that format 2 adds at the end of each record. These types never change.

use column::Kind;
use serde::{Deserialize, Serialize};

use super::first::{Column, is_sound_target};
use crate::data::GREATEST_TARGET;
use crate::layout::MIXED;
use crate::leaves::{Leaves, Spread};
use crate::precision::EXACT_IN_FLOAT32;
use crate::{Model, Nature, Target, Tree};

#[derive(Serialize, Deserialize)]
pub struct Head {
    max_leaves: Option<u64>,
    ccp_alpha: f64,
    monotonic: Vec<i8>,
    further: Vec<(Column, Vec<String>)>,
    /// Each ranked feature's place, its first bound, and the step to each of the others.
    bounds: Vec<(u32, i64, Vec<u64>)>,
}

#[derive(Serialize, Deserialize)]
pub struct Statistics {
    rows: Vec<u32>,
    weights: Vec<u64>,
    spreads: Vec<StoredSpread>,
    impurities: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
struct StoredSpread {
    leaf: u32,
    variance: f64,
    targets: Vec<(f64, u32)>,
}

impl Head {
    pub fn of(model: &Model) -> Self {
        let parameters = &model.forest.parameters;
        let target = |(column, classes): &Target| (Column::of(column), classes.clone());
        let mut all_bounds = Vec::new();
        for (place, feature) in (0..).zip(&model.features) {
            if let Nature::Ranked(_, bounds) = &feature.nature {
                let steps = bounds.windows(2).map(|pair| pair[1].abs_diff(pair[0]));
                all_bounds.push((place, bounds[0], steps.collect()));
            }
        }
        Self {
            max_leaves: parameters.max_leaves.map(|count| count as u64),
            ccp_alpha: parameters.ccp_alpha,
            monotonic: parameters.monotonic.clone(),
            further: model.further.iter().map(target).collect(),
            bounds: all_bounds,
        }
    }

    /// Completes a model that has no trees yet.
    pub fn read(self, mut model: Model) -> Option<Model> {
        let parameters = &mut model.forest.parameters;
        parameters.max_leaves = self.max_leaves.map(|count| count as usize);
        parameters.ccp_alpha = self.ccp_alpha;
        parameters.monotonic = self.monotonic;
        parameters.check().ok()?;

        for (column, classes) in self.further {
            let target = column.read()?;
            if !is_sound_target(&target, &classes) || classes.is_empty() != model.classes.is_empty()
            {
                return None;
            }
            model.forest.outputs.push(classes.len());
            model.further.push((target, classes));
        }
        for (place, first, steps) in self.bounds {
            let feature = model.features.get_mut(place as usize)?;
            let kind = feature.kind();
            let can_be_ranked = kind == Kind::Integer || kind.is_time();
            if !can_be_ranked || steps.len() >= EXACT_IN_FLOAT32 || steps.contains(&0) {
                return None;
            }
            let mut bounds = vec![first];
            for step in steps {
                bounds.push(bounds[bounds.len() - 1].checked_add_unsigned(step)?);
            }
            feature.nature = Nature::Ranked(kind, bounds);
        }
        (model.forest.values() < MIXED as usize).then_some(model)
    }
}

impl StoredSpread {
    fn is_sound(&self) -> bool {
        let is_sound =
            |&(target, weight): &(f64, u32)| target.abs() <= GREATEST_TARGET && weight > 0;
        self.variance >= 0.0 && !self.targets.is_empty() && self.targets.iter().all(is_sound)
    }
}

impl Statistics {
    pub fn of(leaves: &Leaves) -> Self {
        let stored = |(number, spread): (usize, &Spread)| {
            let (variance, targets) = leaves.spread(number);
            StoredSpread { leaf: spread.leaf, variance, targets: targets.into() }
        };
        Self {
            rows: leaves.rows.clone(),
            weights: leaves.weights.clone(),
            spreads: leaves.spreads.iter().enumerate().map(stored).collect(),
            impurities: leaves.impurities.clone(),
        }
    }

    pub fn read(self, tree: &Tree) -> Option<Leaves> {
        let Self { rows, weights, spreads, impurities } = self;
        let count = tree.leaves();
        let total_weight = weights.iter().try_fold(0u64, |sum, &weight| sum.checked_add(weight));
        let is_sound = rows.len() == count
            && !rows.contains(&0)
            && [0, count].contains(&weights.len())
            && !weights.contains(&0)
            && total_weight.is_some()
            && spreads.is_sorted_by(|a, b| a.leaf < b.leaf)
            && spreads.iter().all(|spread| (spread.leaf as usize) < count && spread.is_sound())
            && [0, 2 * count - 1].contains(&impurities.len());
        if !is_sound {
            return None;
        }
        let mut leaves = Leaves { rows, weights, impurities, ..Leaves::default() };
        for StoredSpread { leaf, variance, targets } in spreads {
            leaves.targets.extend(targets);
            leaves.spreads.push(Spread { leaf, variance, end: leaves.targets.len() });
        }
        Some(leaves)
    }
}
