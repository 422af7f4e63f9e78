//! A model's predictions, divided among its features.

use std::io::Write;

use forest::tables::{Selection, explain};
use formats::output::Destination;

use super::Model;
use crate::{Batches, Error, Input, Output, Resources, Result, Summary};

/// Exact Shapley values for each row: the column `base`, and one for each feature. They add up to a
/// regression's prediction, or to the probability of a class.
///
/// Of two classes that is the second. Of more it is each row's likeliest, which a last column
/// `prediction` names. A [`crate::Format::Table`] with no kept columns has a line and a bar for each feature.
#[derive(Debug, Clone)]
#[must_use]
pub struct Explain {
    model: Model,
    selection: Selection,
    class: Option<String>,
}

impl Explain {
    /// All rows, and no other columns.
    pub fn new(model: &Model) -> Self {
        Self { model: model.clone(), selection: Selection::default(), class: None }
    }

    /// Keeps only the rows for which `condition` is true, as SQL's `where` does.
    pub fn filter(mut self, condition: impl Into<String>) -> Self {
        self.selection.filter = Some(condition.into());
        self
    }

    /// Keeps only the first rows.
    pub fn limit(mut self, rows: usize) -> Self {
        self.selection.limit = Some(rows);
        self
    }

    /// Lists columns or expressions of the input that come before `base`. `*` is all.
    pub fn keep(mut self, columns: impl Into<String>) -> Self {
        self.selection.keep = Some(columns.into());
        self
    }

    /// Explains the probability of this class in every row.
    pub fn class(self, label: impl Into<String>) -> Self {
        Self { class: Some(label.into()), ..self }
    }

    /// Reads the input and writes the result. After an error, `out` may hold the start of it.
    pub fn write(
        &self,
        input: Input,
        mut out: impl Write + Send,
        output: &Output,
        resources: &Resources,
    ) -> Result<Summary> {
        let style = output.style();
        self.run(input, resources, Destination::Bytes(&mut out, &style)).map(Summary).map_err(Error)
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
        let class = self.class.as_deref();
        explain(
            &resources.job(),
            &self.model.0,
            &self.selection,
            class,
            input.origins,
            input.options,
            destination,
        )
    }
}
