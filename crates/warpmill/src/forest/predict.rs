//! A model applied to a table.

use std::io::Write;

use forest::tables::{Prediction, predict, score};
use formats::output::Destination;

use super::{Model, Scores};
use crate::{Batches, Error, Input, Output, Resources, Result, Summary};

/// The column `prediction` for each row, in input order and bounded memory.
///
/// Features are found by name. A text that training did not have counts as missing. Each setter
/// replaces what it was given before.
#[derive(Debug, Clone)]
#[must_use]
pub struct Predict(Model, Prediction);

impl Predict {
    /// All rows, and no other columns.
    pub fn new(model: &Model) -> Self {
        Self(model.clone(), Prediction::default())
    }

    /// Keeps only the rows for which `condition` is true, as SQL's `where` does.
    pub fn filter(mut self, condition: impl Into<String>) -> Self {
        self.1.selection.filter = Some(condition.into());
        self
    }

    /// Keeps only the first rows.
    pub fn limit(mut self, rows: usize) -> Self {
        self.1.selection.limit = Some(rows);
        self
    }

    /// Lists columns or expressions of the input that come before the prediction. `*` is all.
    pub fn keep(mut self, columns: impl Into<String>) -> Self {
        self.1.selection.keep = Some(columns.into());
        self
    }

    /// Says whether `proba_CLASS` follows for each class.
    pub fn probabilities(self, probabilities: bool) -> Self {
        Self(self.0, Prediction { probabilities, ..self.1 })
    }

    /// Lists quantiles of a regression's target, from 0 to 1, that follow as `q0.05` and so on.
    pub fn quantiles(self, fractions: impl Into<Vec<f64>>) -> Self {
        Self(self.0, Prediction { quantiles: fractions.into(), ..self.1 })
    }

    /// Says whether `leaf_N` follows for each tree. N is its number, and its leaves count from 0,
    /// from left to right.
    pub fn leaves(self, leaves: bool) -> Self {
        Self(self.0, Prediction { leaves, ..self.1 })
    }

    /// Reads the input and writes the result. After an error, `out` may hold the start of it.
    pub fn write(
        &self,
        input: Input,
        mut out: impl Write + Send,
        output: &Output,
        resources: &Resources,
    ) -> Result<Summary> {
        self.run(input, resources, Destination::Bytes(&mut out, &output.style()))
            .map(Summary)
            .map_err(Error)
    }

    /// Compares the predictions with the input's targets, on all rows that pass the filter.
    pub fn score(&self, input: Input, resources: &Resources) -> Result<Scores> {
        let filter = self.1.selection.filter.as_deref();
        let (scores, report) =
            score(&resources.job(), &self.0.0, filter, input.origins, input.options)
                .map_err(Error)?;
        Ok(Scores { main: Some(scores), out_of_bag: None, report })
    }

    /// Reads the input, and gives the result as Arrow batches.
    pub fn batches(&self, input: Input, resources: &Resources) -> Result<Batches> {
        let query = self.clone();
        let resources = resources.clone();
        Batches::start(move |destination| query.run(input, &resources, destination))
    }

    fn run(
        &self,
        input: Input,
        resources: &Resources,
        destination: Destination<'_>,
    ) -> column::Result<exec::Report> {
        predict(&resources.job(), &self.0.0, &self.1, input.origins, input.options, destination)
    }
}
