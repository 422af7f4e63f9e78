//! How well a model predicts.

use std::fmt;

use exec::Report;

use super::table_of;
use crate::{Result, Summary, Table};

/// Metrics of a model's predictions.
///
/// Classes have `accuracy`, `balanced_accuracy`, `macro_f1`, `auc` and `log_loss`, and a regression
/// has `r2`, `rmse` and `mae`. Those of rows that were out of the bag have `oob_` before their names.
#[derive(Clone)]
pub struct Scores {
    pub(super) main: Option<forest::tables::Scores>,
    pub(super) out_of_bag: Option<forest::tables::Scores>,
    pub(super) report: Report,
}

impl Scores {
    fn sets(&self) -> Vec<(&str, &forest::tables::Scores)> {
        let sets = [("", &self.main), ("oob_", &self.out_of_bag)];
        sets.into_iter().filter_map(|(prefix, scores)| Some((prefix, scores.as_ref()?))).collect()
    }

    /// One metric, if there is one of that name. With no rows it is NaN.
    pub fn get(&self, metric: &str) -> Option<f64> {
        self.sets().into_iter().find_map(|(prefix, scores)| {
            let name = metric.strip_prefix(prefix)?;
            scores.metrics().into_iter().find(|(own, _)| *own == name).map(|(_, value)| value)
        })
    }

    /// The columns `metric` and `value`, with the count of `rows` after each set of metrics.
    pub fn table(&self) -> Result<Table> {
        table_of(forest::tables::Scores::listing(&self.sets()), self.report.clone())
    }

    /// A row for each class, with how many of its rows were taken for each. There is none for a
    /// regression, or for more than 30 classes.
    pub fn confusion(&self) -> Result<Option<Table>> {
        let listing = self.sets().first().and_then(|(_, scores)| scores.confusion());
        listing.map(|listing| table_of(listing, self.report.clone())).transpose()
    }

    /// How the job went.
    pub fn summary(&self) -> Summary {
        Summary(self.report.clone())
    }
}

impl fmt::Debug for Scores {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_list()
            .entries(self.sets().iter().map(|(prefix, scores)| (prefix, scores.metrics())))
            .finish()
    }
}
