//! A forest with what it must remember of its table.

use column::{Error, Result, quoted};

use crate::choices::{key_of, value_of};
use crate::precision::{self, last_on_the_left};
use crate::{Feature, Forest, Nature};

#[derive(Clone)]
pub struct Model {
    pub target: Feature,
    /// The labels in their order, of which a regression has none.
    pub classes: Vec<String>,
    /// The outputs after the first.
    pub further: Vec<Target>,
    pub features: Vec<Feature>,
    pub forest: Forest,
    /// Keys and values that say more of its table. A key may repeat.
    pub notes: Vec<(String, String)>,
}

/// An output's column, and the labels of its classes.
pub type Target = (Feature, Vec<String>);

fn differ_in(what: &str) -> Error {
    Error::Usage(format!("the two models differ in {what}"))
}

impl Model {
    /// The values that it has for a key.
    pub(crate) fn noted<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        self.notes.iter().filter(move |note| note.0 == key).map(|note| &*note.1)
    }

    /// Fails if it has several outputs, which this `work` cannot take.
    pub(crate) fn check_one_output(&self, work: &str) -> Result<()> {
        if self.further.is_empty() {
            return Ok(());
        }
        let count = 1 + self.further.len();
        Err(Error::Usage(format!(
            "{work} takes a model with one output, but this has {count}; Python's estimators load it"
        )))
    }

    /// What to tell someone who takes its trees to a library that reads features as float32.
    pub fn float32_notice(&self) -> Option<String> {
        let ranked = self.features.iter().find(|feature| !feature.bounds().is_empty())?;
        Some(format!(
            "other libraries read {} as a float32, which merges values that this model tells apart, \
             so their predictions may differ",
            quoted(ranked.name.as_bytes())
        ))
    }

    /// Fails unless its trees can stand beside those of a model with these columns.
    pub(crate) fn check_columns(
        &self,
        target: &Feature,
        classes: &[String],
        features: &[Feature],
    ) -> Result<()> {
        if self.target != *target {
            return Err(differ_in("the name or type of their target"));
        }
        if self.classes != classes {
            return Err(differ_in("their classes"));
        }
        for at in 0..self.features.len().max(features.len()) {
            let feature = match (self.features.get(at), features.get(at)) {
                (Some(own), Some(other)) if own.is_like(other) => continue,
                (own, other) => own.or(other).expect("one has so many"),
            };
            let name = quoted(feature.name.as_bytes());
            return Err(differ_in(&format!("the place, type or categories of the feature {name}")));
        }
        Ok(())
    }

    /// The model that has the trees of both, and the notes that they share.
    pub fn join(mut self, mut other: Self) -> Result<Self> {
        self.check_columns(&other.target, &other.classes, &other.features)?;
        if self.further != other.further {
            return Err(differ_in("their outputs"));
        }
        for at in 0..self.features.len() {
            if self.features[at] == other.features[at] {
                continue;
            }
            let Some(bounds) = precision::unite(&self.bounds_of(at), &other.bounds_of(at)) else {
                let name = quoted(self.features[at].name.as_bytes());
                return Err(differ_in(&format!("too many values of the feature {name}")));
            };
            self.rank_among(at, &bounds);
            other.rank_among(at, &bounds);
        }
        self.notes.retain(|note| other.notes.contains(note));
        Ok(Self { forest: self.forest.join(other.forest)?, ..self })
    }

    /// Bounds that tell apart all that the trees do, of an integer or a time.
    fn bounds_of(&self, at: usize) -> Vec<i64> {
        let feature = &self.features[at];
        if !feature.bounds().is_empty() {
            return feature.bounds().into();
        }
        let splits = self.forest.trees.iter().flat_map(|tree| &tree.splits);
        let own = splits.filter(|split| split.column() == at);
        own.map(|split| last_on_the_left(&[], feature.kind(), value_of(split.cut))).collect()
    }

    /// Gives a feature bounds that include those, and moves its cuts so that no prediction changes.
    fn rank_among(&mut self, at: usize, bounds: &[i64]) {
        let feature = &mut self.features[at];
        self.forest.kept = Default::default();
        for split in self.forest.trees.iter_mut().flat_map(|tree| &mut tree.splits) {
            if split.column() == at {
                let cut =
                    match last_on_the_left(feature.bounds(), feature.kind(), value_of(split.cut)) {
                        // Such a split parts all values from the missing ones.
                        i64::MAX => f32::MAX,
                        last => precision::rank(bounds, last),
                    };
                split.cut = key_of(cut);
            }
        }
        feature.nature = Nature::Ranked(feature.kind(), bounds.into());
    }
}
