//! A prediction for each row of a table.

use column::{Error, Result};
use exec::{Job, Report};
use formats::input::{Options, Origin};
use formats::output::Destination;

use super::append::{Form, Results, Selection, append};
use super::batch::Applier;
use crate::{Forest, Model};

/// What is written, in the words of the command line.
#[derive(Debug, Clone, Default)]
pub struct Prediction {
    pub selection: Selection,
    /// Whether each class's probability follows.
    pub probabilities: bool,
    /// The quantiles of the target that follow.
    pub quantiles: Vec<f64>,
    /// Whether the row's leaf in each tree follows.
    pub leaves: bool,
}

impl Prediction {
    fn columns(&self, model: &Model) -> Vec<(String, Form)> {
        let form = if model.classes.is_empty() { Form::Real } else { Form::Class };
        let mut columns = vec![("prediction".to_owned(), form)];
        if self.probabilities {
            columns
                .extend(model.classes.iter().map(|class| (format!("proba_{class}"), Form::Real)));
        }
        columns.extend(self.quantiles.iter().map(|fraction| (format!("q{fraction}"), Form::Real)));
        if self.leaves {
            let trees = model.forest.trees().iter();
            columns.extend(trees.map(|tree| (format!("leaf_{}", tree.number), Form::Whole)));
        }
        columns
    }

    fn needs_leaves(&self) -> bool {
        self.leaves || !self.quantiles.is_empty()
    }

    fn find(&self, forest: &Forest, applier: &mut Applier) -> Result<Vec<f64>> {
        let means = applier.predict()?;
        let leaves = if self.needs_leaves() { applier.leaves()? } else { Vec::new() };
        let mut quantiles = Vec::new();
        if !self.quantiles.is_empty() {
            quantiles = applier.pool.install(|| forest.quantiles(&leaves, &self.quantiles))?;
        }
        let trees = forest.trees().len();
        let mut found = Vec::new();
        for (row, means) in means.chunks(forest.values()).enumerate() {
            found.push(if forest.is_regression() {
                means[0]
            } else {
                Forest::likeliest(means) as f64
            });
            if self.probabilities {
                found.extend(means);
            }
            found.extend(&quantiles[row * self.quantiles.len()..][..self.quantiles.len()]);
            if self.leaves {
                found.extend(leaves[row * trees..][..trees].iter().map(|&leaf| f64::from(leaf)));
            }
        }
        Ok(found)
    }
}

pub fn predict(
    job: &Job,
    model: &Model,
    query: &Prediction,
    origins: Vec<Origin>,
    options: Options,
    destination: Destination<'_>,
) -> Result<Report> {
    let forest = &model.forest;
    if query.probabilities && forest.is_regression() {
        return Err(Error::Usage("--proba is for classes, and this model is a regression".into()));
    }
    if !query.quantiles.is_empty() {
        forest.check_quantiles(&query.quantiles)?;
    }
    let leaves = if query.needs_leaves() { forest.trees().len() } else { 0 };
    let results = Results {
        columns: query.columns(model),
        working_numbers: 2 * forest.values() + leaves,
        find: &|applier| query.find(forest, applier),
    };
    append(job, model, &query.selection, results, origins, options, destination)
}
