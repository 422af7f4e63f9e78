//! How well predictions match their targets. Rows are added in order, so the figures repeat.

use std::collections::{BTreeMap, HashMap};

use column::{Exact, Kind, Result, Value};
use exec::{Job, Report};
use formats::input::{Options, Origin};
use formats::output::Listing;

use super::batch::{Columns, each_batch};
use super::read::label;
use crate::{Forest, Model};

/// Classes past so many make a confusion matrix that nobody could read.
const MOST_SHOWN: usize = 30;

#[derive(Clone, Default)]
pub struct Scores {
    /// The model's classes, and then any others that rows had. A regression has none.
    labels: Vec<String>,
    /// How many rows of each class were taken for each.
    confusion: BTreeMap<(usize, usize), u64>,
    rows: u64,
    /// Of a regression: the targets' mean and squared deviations, and the errors squared and whole.
    mean: f64,
    spread: f64,
    squared: f64,
    absolute: f64,
}

impl Scores {
    pub(crate) fn new(model: &Model) -> Self {
        Self { labels: model.classes.clone(), ..Self::default() }
    }

    /// Adds a row's target and its prediction. A class is its number.
    pub(crate) fn add(&mut self, target: f64, predicted: f64) {
        self.rows += 1;
        if !self.labels.is_empty() {
            *self.confusion.entry((target as usize, predicted as usize)).or_default() += 1;
            return;
        }
        let step = target - self.mean;
        self.mean += step / self.rows as f64;
        self.spread += step * (target - self.mean);
        self.squared += (target - predicted) * (target - predicted);
        self.absolute += (target - predicted).abs();
    }

    /// Adds rows, given their targets and what [`Forest::predict`] gave for them.
    pub(crate) fn add_all(
        &mut self,
        classes: usize,
        targets: impl Iterator<Item = f64>,
        means: &[f64],
    ) {
        for (target, means) in targets.zip(means.chunks(classes.max(1))) {
            self.add(target, if classes == 0 { means[0] } else { Forest::likeliest(means) as f64 });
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
        let mean = |each: &dyn Fn(&[f64; 3]) -> f64| {
            let values = Vec::from_iter(classes.iter().map(each).filter(|value| !value.is_nan()));
            values.iter().sum::<f64>() / values.len() as f64
        };
        vec![
            ("accuracy", classes.iter().map(|class| class[0]).sum::<f64>() / rows),
            ("balanced_accuracy", mean(&|[right, actual, _]| right / actual)),
            ("macro_f1", mean(&|[right, actual, predicted]| 2.0 * right / (actual + predicted))),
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

/// Scores a model on the rows of a table that pass a filter.
pub fn score(
    job: &Job,
    model: &Model,
    filter: Option<&str>,
    (origins, options): (Vec<Origin>, Options),
) -> Result<(Scores, Report)> {
    let mut source = super::habits::open(job, model, (origins, options))?;
    let compiled = Columns::of(model, &source, true)?.finish(filter)?;
    let (mut scores, classes, kind) =
        (Scores::new(model), model.classes.len(), model.target.kind());
    let mut known = HashMap::<_, _>::from_iter(model.classes.iter().cloned().zip(0..));
    let mut strangers = 0;
    let mut report = each_batch(
        job,
        model,
        (&compiled.reader(&mut source)?, None, 2 * classes),
        |pieces, applier| {
            let mut targets = Vec::new();
            for (column, row) in pieces.iter().flat_map(|piece| {
                (0..piece.rows).map(|row| (&piece.columns[model.features.len()], row))
            }) {
                let label = match kind {
                    _ if classes == 0 => {
                        targets.push(column.number(row).to_f64());
                        continue;
                    }
                    Kind::Text => String::from_utf8_lossy(column.text(row)).into_owned(),
                    _ => label(column.number(row), kind),
                };
                let class = *known.entry(label).or_insert_with_key(|label| {
                    scores.labels.push(label.clone());
                    scores.labels.len() - 1
                });
                strangers += u64::from(class >= classes);
                targets.push(class as f64);
            }
            scores.add_all(classes, targets.into_iter(), &applier.predict()?);
            Ok(())
        },
    )?;
    if let Some(first) = scores.labels.get(classes) {
        let (first, rows) = (
            column::quoted(first.as_bytes()),
            if strangers == 1 { "row has" } else { "rows have" },
        );
        report.notices.push(format!(
            "{strangers} {rows} a class that training did not have, such as {first}"
        ));
    }
    Ok((scores, report))
}
