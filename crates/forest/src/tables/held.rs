//! The rows of a table, held for training.

use std::collections::HashMap;

use column::{Kind, Number};
use formats::output::{Column, Piece};

use crate::precision::{self, EXACT_IN_FLOAT32};
use crate::{Feature, Nature};

/// Numbers texts as they come.
#[derive(Default)]
pub struct Dictionary(HashMap<Vec<u8>, u32>);

impl Dictionary {
    fn number(&mut self, text: &[u8]) -> u32 {
        let next = self.0.len() as u32;
        self.0.get(text).copied().unwrap_or_else(|| *self.0.entry(text.into()).or_insert(next))
    }

    /// How many texts it has.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The texts in order, and for each number its text's place among them.
    pub fn sorted(self) -> (Vec<String>, Vec<u32>) {
        let mut entries = Vec::from_iter(self.0);
        entries.sort_unstable();
        let mut places = vec![0; entries.len()];
        (0..).zip(&entries).for_each(|(place, (_, number))| places[*number as usize] = place);
        let text = |(text, _)| String::from_utf8(text).expect("texts are checked as they are read");
        (entries.into_iter().map(text).collect(), places)
    }
}

/// All rows so far. A text is its number in its column's dictionary, the target's being the last.
pub struct TrainingRows {
    pub values: Vec<f32>,
    pub targets: Vec<Number>,
    pub weights: Vec<f64>,
    pub dictionaries: Vec<Dictionary>,
    /// For each feature, all its integers or microseconds, once a float32 may have rounded one.
    exact: Vec<Option<Vec<i64>>>,
}

/// Whether a float32 may merge some of a column's values.
fn may_be_merged(column: &Column) -> bool {
    match column.kind {
        Kind::Timestamp | Kind::Utc => true,
        Kind::Integer => {
            column.bits.iter().any(|bits| bits.unsigned_abs() > EXACT_IN_FLOAT32 as u64)
        }
        _ => false,
    }
}

impl TrainingRows {
    pub fn new(features: usize) -> Self {
        Self {
            values: Vec::new(),
            targets: Vec::new(),
            weights: Vec::new(),
            dictionaries: (0..=features).map(|_| Dictionary::default()).collect(),
            exact: vec![None; features],
        }
    }

    /// Adds a piece that has the features, the target, and perhaps the weight.
    pub fn add(&mut self, piece: &Piece) {
        let features = self.exact.len();
        let start = self.values.len();
        self.values.resize(start + piece.rows * features, f32::NAN);
        for (at, column) in piece.columns[..features].iter().enumerate() {
            self.add_feature(at, column, start);
        }
        let target = &piece.columns[features];
        let dictionary = &mut self.dictionaries[features];
        self.targets.extend((0..piece.rows).map(|row| match target.kind {
            Kind::Text => Number::integer(dictionary.number(target.text(row)).into()),
            _ => target.number(row),
        }));
        if let Some(weight) = piece.columns.get(features + 1) {
            self.weights.extend((0..piece.rows).map(|row| weight.number(row).to_f64()));
        }
    }

    /// Fills one feature of the rows whose values begin at `start`.
    fn add_feature(&mut self, at: usize, column: &Column, start: usize) {
        let features = self.exact.len();
        let (earlier, own) = self.values.split_at_mut(start);
        let rows = own.len() / features;
        for (row, value) in own.iter_mut().skip(at).step_by(features).enumerate() {
            match column.kind {
                Kind::Text if column.text(row).is_empty() => {}
                Kind::Text => *value = self.dictionaries[at].number(column.text(row)) as f32,
                kind => *value = precision::plain(column.number(row), kind),
            }
        }
        if self.exact[at].is_none() && may_be_merged(column) {
            // Any earlier values are small integers, which lost nothing.
            let earlier = earlier.iter().skip(at).step_by(features);
            self.exact[at] = Some(earlier.map(|&value| value as i64).collect());
        }
        if let Some(exact) = &mut self.exact[at] {
            exact.extend((0..rows).map(|row| precision::whole(column.number(row))));
        }
    }

    /// Ranks the values of a feature, if float32 has merged some or an `earlier` model ranks them.
    pub fn keep_apart(&mut self, at: usize, feature: &mut Feature, earlier: Option<&Feature>) {
        let features = self.exact.len();
        let exact = self.exact[at].take();
        let earlier_bounds = earlier.map_or(&[][..], Feature::bounds);
        // Trees that are added to others read a feature as those do.
        if earlier_bounds.is_empty() && (earlier.is_some() || exact.is_none())
            || earlier.is_some_and(|earlier| earlier.kind() != feature.kind())
        {
            return;
        }
        let column = || self.values.iter().skip(at).step_by(features);
        let exact = exact.unwrap_or_else(|| column().map(|&value| value as i64).collect());
        let present = exact.iter().zip(column()).filter(|(_, value)| !value.is_nan());
        let present = present.map(|(&exact, _)| exact).collect();
        let bounds = precision::bounds(present, feature.kind(), earlier_bounds);
        if bounds.is_empty() {
            return;
        }
        for (value, exact) in self.values.iter_mut().skip(at).step_by(features).zip(exact) {
            if !value.is_nan() {
                *value = precision::rank(&bounds, exact);
            }
        }
        feature.nature = Nature::Ranked(feature.kind(), bounds);
    }
}
