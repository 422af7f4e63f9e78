//! The group-by engine's front door.

use formats::output::{Format, Style};
use operators::Summary;
use operators::aggregate::Query;

use crate::{Input, Output, Resources, Result, Table};

/// A group-by, in the words of the command line.
///
/// Its steps run in the order filter, aggregate, having, sort, limit, select, exclude. Each
/// setter replaces what it was given before.
#[derive(Debug, Clone)]
#[must_use]
pub struct GroupBy {
    query: Query,
    style: Option<Style>,
}

impl GroupBy {
    /// One row for each group, in the order of the keys. Both arguments are lists with commas,
    /// such as `origin, carrier` and `count(*) as n, mean(delay)`.
    pub fn new(keys: impl Into<String>, aggregates: impl Into<String>) -> Self {
        let mut group_by = Self::whole(aggregates);
        group_by.query.keys = Some(keys.into());
        group_by
    }

    /// One row for the whole input.
    pub fn whole(aggregates: impl Into<String>) -> Self {
        Self { query: Query { aggregates: aggregates.into(), ..Query::default() }, style: None }
    }

    /// Counts only the rows for which `condition` is true, as SQL's `where` does.
    pub fn filter(mut self, condition: impl Into<String>) -> Self {
        self.query.filter = Some(condition.into());
        self
    }

    /// Keeps only the groups for which `condition` is true.
    pub fn having(mut self, condition: impl Into<String>) -> Self {
        self.query.having = Some(condition.into());
        self
    }

    /// Orders the groups, as in `n desc, origin`. Missing values come last, and ties are in the
    /// order of the keys.
    pub fn sort(mut self, order: impl Into<String>) -> Self {
        self.query.sort = Some(order.into());
        self
    }

    /// Keeps only the first groups.
    pub fn limit(mut self, groups: usize) -> Self {
        self.query.limit = Some(groups);
        self
    }

    /// Lists the result's columns, as names or expressions.
    pub fn select(mut self, columns: impl Into<String>) -> Self {
        self.query.select = Some(columns.into());
        self
    }

    /// Lists columns to leave out of the result.
    pub fn exclude(mut self, columns: impl Into<String>) -> Self {
        self.query.exclude = Some(columns.into());
        self
    }

    /// Says how the result will be written. A faulty template is then refused before any work,
    /// and for [`crate::Format::OneBrc`] keys are ordered by their bytes even if all are numbers.
    /// For a format that has no types, such as CSV, keys that are read from text stay text.
    pub fn for_output(mut self, output: &Output) -> Self {
        self.query.keys_by_bytes = output.style().format == Format::Challenge;
        self.style = Some(output.style());
        self
    }

    /// Reads the input and aggregates it.
    pub fn run(&self, input: Input, resources: &Resources) -> Result<Table> {
        Table::of(input, &Summary::Aggregate(self.query.clone()), self.style.as_ref(), resources)
    }
}
