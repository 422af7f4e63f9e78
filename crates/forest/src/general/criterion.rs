//! The value and the impurity of some of a node's rows, as scikit-learn defines them.

use std::f64::consts::LN_2;

use crate::bag::Bag;
use crate::choices::logarithm;
use crate::{Criterion, Data};

#[derive(Clone, Copy)]
struct Example {
    /// A number, or that of a class among those of all outputs.
    target: f64,
    weight: f64,
    /// Its row's place in the node.
    place: usize,
}

/// The rows of one node.
pub struct NodeRows {
    criterion: Criterion,
    /// Those of each output, in the order of their targets.
    outputs: Vec<Vec<Example>>,
}

#[derive(Default)]
pub struct Summary {
    pub rows: usize,
    pub weight: f64,
    /// The mean over the outputs.
    pub impurity: f64,
    /// Each class with its share, or each output with its value.
    pub values: Vec<(u32, f64)>,
    /// What a monotonic constraint bears on: the value, or the share of the second class.
    pub level: f64,
    /// A Poisson leaf must not predict 0.
    pub can_be_leaf: bool,
}

impl NodeRows {
    pub fn new(data: &Data, bag: &Bag, rows: &[u32], criterion: Criterion) -> Self {
        let mut outputs = Vec::new();
        let mut first_class = 0;
        for (output, classes) in data.class_counts().into_iter().enumerate() {
            let example = |(place, &row): (usize, &u32)| Example {
                target: first_class as f64 + data.output(output, row),
                weight: bag.weight_of(row) as f64,
                place,
            };
            let mut examples = Vec::from_iter(rows.iter().enumerate().map(example));
            examples.sort_by(|a, b| a.target.total_cmp(&b.target));
            outputs.push(examples);
            first_class += classes;
        }
        Self { criterion, outputs }
    }

    /// Whether all rows have the same targets.
    pub fn is_pure(&self) -> bool {
        self.outputs.iter().all(|all| all[0].target == all[all.len() - 1].target)
    }

    /// Sums up the rows whose places are `chosen`, of which there is at least one.
    pub fn summarise(&self, chosen: impl Fn(usize) -> bool) -> Summary {
        let mut summary = Summary { can_be_leaf: true, ..Summary::default() };
        let mut examples = Vec::with_capacity(self.outputs[0].len());
        for (output, all) in (0..).zip(&self.outputs) {
            examples.clear();
            examples.extend(all.iter().filter(|example| chosen(example.place)));
            summary.rows = examples.len();
            summary.weight = examples.iter().map(|example: &Example| example.weight).sum();
            let impurity = match self.criterion {
                Criterion::Gini | Criterion::Entropy => self.add_classes(&examples, &mut summary),
                _ => self.add_value(output, &examples, &mut summary),
            };
            summary.impurity += impurity.max(0.0) / self.outputs.len() as f64;
        }
        summary
    }

    /// Adds the shares of one output's classes, and gives its impurity.
    fn add_classes(&self, examples: &[Example], summary: &mut Summary) -> f64 {
        let mut impurity = 0.0;
        for class in examples.chunk_by(|a, b| a.target == b.target) {
            let share = class.iter().map(|example| example.weight).sum::<f64>() / summary.weight;
            summary.values.push((class[0].target as u32, share));
            if class[0].target == 1.0 {
                summary.level = share;
            }
            impurity += class_impurity(self.criterion, share);
        }
        impurity
    }

    /// Adds the value of one output, and gives its impurity.
    fn add_value(&self, output: u32, examples: &[Example], summary: &mut Summary) -> f64 {
        let weight = summary.weight;
        let mean_of = |term: &dyn Fn(f64) -> f64| {
            examples.iter().map(|one| one.weight * term(one.target)).sum::<f64>() / weight
        };
        // As differences from the first, equal targets give exactly their own value.
        let first = examples[0].target;
        let value = match self.criterion {
            Criterion::AbsoluteError => median(examples, weight),
            _ => first + mean_of(&|target| target - first),
        };
        summary.values.push((output, value));
        summary.level = value;
        match self.criterion {
            Criterion::AbsoluteError => mean_of(&|target| (target - value).abs()),
            Criterion::Poisson => {
                summary.can_be_leaf &= value > 0.0;
                let term = |target: f64| match target {
                    0.0 => 0.0,
                    _ => target * logarithm(target / value) * LN_2,
                };
                mean_of(&term)
            }
            _ => mean_of(&|target| (target - value) * (target - value)),
        }
    }
}

/// What a class with this share, which is above 0, adds to a node's impurity.
pub fn class_impurity(criterion: Criterion, share: f64) -> f64 {
    share * if criterion == Criterion::Entropy { -logarithm(share) } else { 1.0 - share }
}

/// The weighted median. Where exactly half the weight lies below a gap, it is the gap's middle.
fn median(sorted: &[Example], weight: f64) -> f64 {
    let mut so_far = 0.0;
    for pair in sorted.windows(2) {
        so_far += pair[0].weight;
        if 2.0 * so_far == weight {
            return pair[0].target.midpoint(pair[1].target);
        } else if 2.0 * so_far > weight {
            return pair[0].target;
        }
    }
    sorted[sorted.len() - 1].target
}
