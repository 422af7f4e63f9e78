//! The front doors of the jobs that rank a table's values, and of its profile.

use column::rank::Rank;
use formats::output::Style;
use operators::aggregate::ranks;
use operators::{Summary, profile};

use crate::{Error, Input, Method, Output, Resources, Result, Table};

/// The k-th values or the quantiles of a column of numbers or times, a row for each.
///
/// Missing values are skipped. Each setter replaces what it was given before.
///
/// ```
/// use warpmill::{Input, Method, Ranks, Resources, Value};
///
/// let input = Input::new().reader("delays", "delay\n0.1\nNA\n0.2\n".as_bytes());
/// let table = Ranks::quantiles("delay", &[0.5], Method::Linear).run(input, &Resources::new())?;
/// assert_eq!(table.columns(), ["quantile", "value"]);
/// assert_eq!(table.value(0, 1), Value::Float(0.15));
/// # Ok::<(), warpmill::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Ranks {
    query: ranks::Query,
    /// The quantiles as decimals, which are checked when the job runs.
    fractions: (Vec<String>, Method),
    style: Option<Style>,
}

impl Ranks {
    fn new(column: String, ranks: impl Iterator<Item = Rank>) -> Self {
        let query = ranks::Query { column, ranks: ranks.collect(), ..ranks::Query::default() };
        Self { query, fractions: Default::default(), style: None }
    }

    /// The k-th smallest value of a column or expression for each of `ks`, which count from 1. The
    /// columns are `k` and `value`. A k past the count of values is an error.
    pub fn smallest(column: impl Into<String>, ks: &[u64]) -> Self {
        Self::new(column.into(), ks.iter().copied().map(Rank::Smallest))
    }

    /// The same, counting from the largest.
    pub fn largest(column: impl Into<String>, ks: &[u64]) -> Self {
        Self::new(column.into(), ks.iter().copied().map(Rank::Largest))
    }

    /// The quantile for each of `fractions`, which are from 0 to 1. The columns are `quantile` and
    /// `value`. With no values, each is missing. A fraction stands for its shortest decimal, so 0.07
    /// of 100 values are exactly 7.
    pub fn quantiles(column: impl Into<String>, fractions: &[f64], method: Method) -> Self {
        let decimals = Vec::from_iter(fractions.iter().map(f64::to_string));
        Self::decimal_quantiles(column, &decimals, method)
    }

    /// The same for fractions as text, which are exact up to 24 places.
    pub fn decimal_quantiles(
        column: impl Into<String>,
        fractions: &[impl AsRef<str>],
        method: Method,
    ) -> Self {
        let fractions = fractions.iter().map(|p| p.as_ref().into()).collect();
        Self { fractions: (fractions, method), ..Self::new(column.into(), [].into_iter()) }
    }

    /// Counts only the rows for which `condition` is true, as SQL's `where` does.
    pub fn filter(mut self, condition: impl Into<String>) -> Self {
        self.query.filter = Some(condition.into());
        self
    }

    /// Keeps only the first rows of the result.
    pub fn limit(mut self, rows: usize) -> Self {
        self.query.limit = Some(rows);
        self
    }

    /// Lists the result's columns by name.
    pub fn select(mut self, columns: impl Into<String>) -> Self {
        self.query.select = Some(columns.into());
        self
    }

    /// Lists columns to leave out of the result.
    pub fn exclude(mut self, columns: impl Into<String>) -> Self {
        self.query.exclude = Some(columns.into());
        self
    }

    /// Says how the result will be written, so that a faulty template is refused before any work.
    pub fn for_output(self, output: &Output) -> Self {
        Self { style: Some(output.style()), ..self }
    }

    /// Reads the input and selects from it.
    pub fn run(&self, input: Input, resources: &Resources) -> Result<Table> {
        let mut query = self.query.clone();
        let (fractions, method) = &self.fractions;
        for p in fractions {
            query.ranks.push(Rank::Quantile(p.parse().map_err(Error)?, *method));
        }
        Table::of(input, &Summary::Ranks(query), self.style.as_ref(), resources)
    }
}

/// A profile of every column, a row for each. All its figures are exact.
///
/// The result's columns are `column`, `type`, `rows`, `missing`, `distinct`, `min`, `q1`, `median`,
/// `q3`, `max`, `mean`, `std` and `common`. Each setter replaces what it was given before.
///
/// ```
/// use warpmill::{Input, Resources, Stats, Value};
///
/// let input = Input::new().reader("people", "age\n39\nNA\n50\n".as_bytes());
/// let table = Stats::new().run(input, &Resources::new())?;
/// assert_eq!(table.value(0, 1), Value::Text("int64".into()));
/// assert_eq!(table.value(0, 3), Value::Integer(1));
/// # Ok::<(), warpmill::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Stats {
    query: profile::Query,
    style: Option<Style>,
}

impl Stats {
    /// All rows and all columns.
    pub fn new() -> Self {
        Self::default()
    }

    /// Counts only the rows for which `condition` is true, as SQL's `where` does.
    pub fn filter(mut self, condition: impl Into<String>) -> Self {
        self.query.filter = Some(condition.into());
        self
    }

    /// Lists the columns or expressions to profile.
    pub fn select(mut self, columns: impl Into<String>) -> Self {
        self.query.select = Some(columns.into());
        self
    }

    /// Lists columns not to profile.
    pub fn exclude(mut self, columns: impl Into<String>) -> Self {
        self.query.exclude = Some(columns.into());
        self
    }

    /// Keeps only the first rows of the result, and so profiles only so many columns.
    pub fn limit(mut self, columns: usize) -> Self {
        self.query.limit = Some(columns);
        self
    }

    /// Says how the result will be written. For [`crate::Format::Table`] it then has a `histogram`,
    /// and long texts and figures are shortened.
    pub fn for_output(self, output: &Output) -> Self {
        Self { style: Some(output.style()), ..self }
    }

    /// Reads the input and profiles it.
    pub fn run(&self, input: Input, resources: &Resources) -> Result<Table> {
        Table::of(input, &Summary::Profile(self.query.clone()), self.style.as_ref(), resources)
    }
}
