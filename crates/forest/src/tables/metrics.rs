//! How well predictions match their targets. Rows are added in order, so the figures repeat.

use std::collections::{BTreeMap, HashMap};
use std::f64::consts::LN_2;

use column::{Exact, Kind, Value};
use formats::output::Listing;

use crate::Forest;
use crate::choices::logarithm;

/// Classes past so many make a confusion matrix that nobody could read.
const MOST_SHOWN: usize = 30;
/// Past so many, AUC would hold too much for each row.
const MOST_RANKED: usize = 30;

/// For each probability of one class, by its bits, how many rows of other classes and of that one got it.
#[derive(Clone, Default)]
struct Ranking(HashMap<u64, [u64; 2]>);

impl Ranking {
    /// The chance that a row of the class has a greater probability than one of another, with half of
    /// the ties. It is NaN without rows of both.
    fn area_under_curve(&self) -> f64 {
        let mut counts = Vec::from_iter(&self.0);
        counts.sort_unstable();
        let mut others_below = 0;
        let mut all_own = 0;
        let mut twice_wins = 0;
        for (_, counts) in counts {
            let [others, own] = counts.map(u128::from);
            twice_wins += own * (2 * others_below + others);
            others_below += others;
            all_own += own;
        }
        twice_wins as f64 / (2 * others_below * all_own) as f64
    }
}

#[derive(Clone, Default)]
pub struct Scores {
    /// The model's classes, and then any others that rows had. A regression has none.
    pub(super) labels: Vec<String>,
    /// How many numbers a prediction has.
    values: usize,
    /// How many rows of each class were taken for each.
    confusion: BTreeMap<(usize, usize), u64>,
    /// One for each of the model's classes, unless they are too many.
    rankings: Vec<Ranking>,
    /// The sum of the logarithms of the true classes' probabilities.
    log_likelihood: f64,
    rows: u64,
    /// Of a regression: the targets' mean and squared deviations, and the errors squared and whole.
    mean: f64,
    spread: f64,
    squared: f64,
    absolute: f64,
}

/// The mean of the values that are not NaN.
fn mean_of_known(values: impl Iterator<Item = f64>) -> f64 {
    let known = Vec::from_iter(values.filter(|value| !value.is_nan()));
    known.iter().sum::<f64>() / known.len() as f64
}

impl Scores {
    pub(crate) fn new(classes: &[String]) -> Self {
        let ranked = if classes.len() <= MOST_RANKED { classes.len() } else { 0 };
        Self {
            labels: classes.into(),
            values: classes.len().max(1),
            rankings: vec![Ranking::default(); ranked],
            ..Self::default()
        }
    }

    /// Adds a row's target, of which a class is its number, and what [`Forest::predict`] gave for it.
    pub(crate) fn add(&mut self, target: f64, prediction: &[f64]) {
        self.rows += 1;
        if self.labels.is_empty() {
            self.add_value(target, prediction[0]);
        } else {
            self.add_class(target as usize, prediction);
        }
    }

    fn add_class(&mut self, class: usize, probabilities: &[f64]) {
        *self.confusion.entry((class, Forest::likeliest(probabilities))).or_default() += 1;
        // As in scikit-learn, a certainty that is wrong costs much, but not infinitely much.
        let probability = probabilities.get(class).copied().unwrap_or(0.0);
        self.log_likelihood += logarithm(probability.clamp(f64::EPSILON, 1.0)) * LN_2;
        for (ranked, (ranking, probability)) in
            self.rankings.iter_mut().zip(probabilities).enumerate()
        {
            ranking.0.entry(probability.to_bits()).or_default()[usize::from(ranked == class)] += 1;
        }
    }

    fn add_value(&mut self, target: f64, predicted: f64) {
        let step = target - self.mean;
        self.mean += step / self.rows as f64;
        self.spread += step * (target - self.mean);
        self.squared += (target - predicted) * (target - predicted);
        self.absolute += (target - predicted).abs();
    }

    /// Adds rows, one after another.
    pub(crate) fn add_all(&mut self, targets: impl Iterator<Item = f64>, predictions: &[f64]) {
        for (target, prediction) in targets.zip(predictions.chunks(self.values)) {
            self.add(target, prediction);
        }
    }

    /// Each metric's name and value, the main one first. With no rows a value is NaN.
    pub fn metrics(&self) -> Vec<(&'static str, f64)> {
        let rows = self.rows as f64;
        if self.labels.is_empty() {
            // As in scikit-learn, equal targets give 1 if they are all met, and else 0.
            let r2 = if self.spread > 0.0 {
                1.0 - self.squared / self.spread
            } else {
                f64::from(self.squared == 0.0) * rows / rows
            };
            return vec![
                ("r2", r2),
                ("rmse", (self.squared / rows).sqrt()),
                ("mae", self.absolute / rows),
            ];
        }
        let mut classes = vec![[0.0; 3]; self.labels.len()];
        for (&(target, predicted), &count) in &self.confusion {
            classes[target][0] += if target == predicted { count as f64 } else { 0.0 };
            classes[target][1] += count as f64;
            classes[predicted][2] += count as f64;
        }
        let recalls = classes.iter().map(|[right, actual, _]| right / actual);
        let f1s =
            classes.iter().map(|[right, actual, predicted]| 2.0 * right / (actual + predicted));
        // Of two classes the second has the usual curve, and the first only its mirror image.
        let rankings = if self.values == 2 { &self.rankings[1..] } else { &self.rankings };
        vec![
            ("accuracy", classes.iter().map(|class| class[0]).sum::<f64>() / rows),
            ("balanced_accuracy", mean_of_known(recalls)),
            ("macro_f1", mean_of_known(f1s)),
            ("auc", mean_of_known(rankings.iter().map(Ranking::area_under_curve))),
            ("log_loss", self.log_likelihood.abs() / rows),
        ]
    }

    /// The columns `metric` and `value`, for sets of scores whose names each have a prefix.
    pub fn listing(sets: &[(&str, &Self)]) -> Listing {
        let rows = sets.iter().flat_map(|(prefix, scores)| {
            let value = |value: f64| {
                if value.is_nan() { Value::Missing } else { Value::Number(Exact::Double(value)) }
            };
            let metrics =
                scores.metrics().into_iter().map(move |(name, metric)| (name, value(metric)));
            let all = metrics.chain([("rows", Value::Number(Exact::Integer(scores.rows.into())))]);
            all.map(move |(name, value)| (Value::Text(format!("{prefix}{name}").into()), value))
        });
        let (names, values) = rows.unzip();
        Listing::new([("metric", Kind::Text, names), ("value", Kind::Float, values)])
    }

    /// A row for each class, with how many of its rows were taken for each. A regression has none,
    /// and nor have very many classes.
    pub fn confusion(&self) -> Option<Listing> {
        let labels =
            Some(&self.labels).filter(|labels| (1..=MOST_SHOWN).contains(&labels.len()))?;
        let count = |pair| {
            Value::Number(Exact::Integer(self.confusion.get(&pair).copied().unwrap_or(0).into()))
        };
        let columns = labels.iter().enumerate().map(|(predicted, label)| {
            (
                &**label,
                Kind::Integer,
                (0..labels.len()).map(|target| count((target, predicted))).collect(),
            )
        });
        let targets = labels.iter().map(|label| Value::Text(label.clone().into())).collect();
        Some(Listing::new(
            [("actual \\ predicted", Kind::Text, targets)].into_iter().chain(columns),
        ))
    }
}
