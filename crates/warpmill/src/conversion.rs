//! The conversion engine's front door.

use std::io::Write;

use exec::{Interrupt, Report};
use formats::output::Destination;
use operators::rows::Query;
use operators::{List, Plan};
use sql::{Arrangement, Context};

use crate::{Batches, Error, Input, Output, Resources, Result, Summary};

/// Selects, filters and explodes rows, in input order unless it sorts them.
///
/// Its steps run in the order explode, filter, top, select, exclude, distinct, sort, offset, limit. Each setter replaces what
/// it was given before.
///
/// ```
/// use warpmill::{Convert, Explode, Input, Resources, Value};
///
/// let trips = "id,path\nT1,\"[[1.5, 2], [3, 4]]\"\n";
/// let points = Convert::new().explode(Explode::new("path").into_columns("x,y")).filter("y > 2");
/// let mut batches = points.batches(Input::new().reader("trips", trips.as_bytes()), &Resources::new())?;
/// assert_eq!(batches.columns(), ["id", "x", "y"]);
/// assert_eq!(batches.next().unwrap()?.value(0, 1), Value::Float(3.0));
/// # Ok::<(), warpmill::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Convert {
    query: Query,
    arrangement: Arrangement,
}

/// How each row becomes one for each item of a list.
#[derive(Debug, Clone)]
#[must_use]
pub struct Explode(List);

impl Explode {
    /// Splits the lists in a column, or in an expression, at the commas of their top level.
    pub fn new(column: impl Into<String>) -> Self {
        Self(List { column: column.into(), ..List::default() })
    }

    /// Splits plain text at `separator`, in place of lists in brackets.
    pub fn separator(self, separator: impl Into<String>) -> Self {
        Self(List { separator: Some(separator.into()), ..self.0 })
    }

    /// Spreads each item's own items over new columns, whose names have commas between them.
    pub fn into_columns(self, names: impl Into<String>) -> Self {
        Self(List { into: Some(names.into()), ..self.0 })
    }

    /// Adds a column that numbers each list's items from 1.
    pub fn index(self, name: impl Into<String>) -> Self {
        Self(List { index: Some(name.into()), ..self.0 })
    }

    /// Says whether an empty list gives one row, and not none.
    pub fn keep_empty(self, keep_empty: bool) -> Self {
        Self(List { keep_empty, ..self.0 })
    }
}

/// Which rows are the best. Their values are numbers, times or text, and a row without one never is.
///
/// The best come first, and the earlier row first among equals. If there are too few, all come.
///
/// ```
/// use warpmill::{Convert, Format, Input, Output, Resources, Top};
///
/// let input = Input::new().reader("scores", "name,score\nAda,5\nBo,4\nCy,5\n".as_bytes());
/// let (best, mut csv) = (Convert::new().top(Top::largest("score", 2)), Vec::new());
/// best.write(input, &mut csv, &Output::new(Format::Csv), &Resources::new())?;
/// assert_eq!(csv, b"name,score\nAda,5\nCy,5\n");
/// # Ok::<(), warpmill::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Top(operators::Top);

impl Top {
    /// So many rows, at least one, with the largest values of a column or expression. Any more, after
    /// commas, settle ties.
    pub fn largest(column: impl Into<String>, rows: usize) -> Self {
        Self(operators::Top { column: column.into(), rows, smallest: false, by: None })
    }

    /// So many rows with the smallest values.
    pub fn smallest(column: impl Into<String>, rows: usize) -> Self {
        Self(operators::Top { smallest: true, ..Self::largest(column, rows).0 })
    }

    /// Takes so many rows of each group. The groups come in the order of their keys.
    pub fn by(self, keys: impl Into<String>) -> Self {
        Self(operators::Top { by: Some(keys.into()), ..self.0 })
    }
}

impl Convert {
    /// All rows and all columns.
    pub fn new() -> Self {
        Self::default()
    }

    /// First makes a row of each item of a list.
    pub fn explode(mut self, explode: Explode) -> Self {
        self.query.list = Some(explode.0);
        self
    }

    /// Keeps only the rows for which `condition` is true, as SQL's `where` does.
    pub fn filter(mut self, condition: impl Into<String>) -> Self {
        self.query.filter = Some(condition.into());
        self
    }

    /// Keeps only the best rows, best first. After [`Convert::explode`], all items are held in
    /// memory for that, with the types that they have in [`Convert::batches`].
    pub fn top(mut self, top: Top) -> Self {
        self.query.top = Some(top.0);
        self
    }

    /// Keeps only the first of the result's rows that are equal.
    pub fn distinct(mut self, distinct: bool) -> Self {
        self.arrangement.is_distinct = distinct;
        self
    }

    /// Sorts the rows, as in `a desc, b`. Missing values come last, and ties keep their order.
    pub fn sort(mut self, keys: impl Into<String>) -> Self {
        self.arrangement.sort = Some(keys.into());
        self
    }

    /// Leaves out the first rows.
    pub fn offset(mut self, rows: usize) -> Self {
        self.arrangement.offset = rows;
        self
    }

    /// Keeps only the first rows.
    pub fn limit(mut self, rows: usize) -> Self {
        self.query.limit = Some(rows);
        self
    }

    /// Lists the result's columns, as names, expressions or `*`.
    pub fn select(mut self, columns: impl Into<String>) -> Self {
        self.query.select = Some(columns.into());
        self
    }

    /// Lists columns to leave out of the result.
    pub fn exclude(mut self, columns: impl Into<String>) -> Self {
        self.query.exclude = Some(columns.into());
        self
    }

    /// Reads the input and writes the result, in large pieces, so `out` needs no buffer. After an
    /// error, `out` may hold the start of the result.
    pub fn write(
        &self,
        input: Input,
        mut out: impl Write + Send,
        output: &Output,
        resources: &Resources,
    ) -> Result<Summary> {
        let destination = Destination::Bytes(&mut out, &output.style());
        self.run(input, resources, destination).map(Summary).map_err(Error)
    }

    /// As [`Convert::write`], to a new file. It can be begun again, which spares most surveys.
    #[cfg(feature = "cli")]
    pub(crate) fn fill(
        &self,
        input: Input,
        mut file: &std::fs::File,
        output: &Output,
        resources: &Resources,
    ) -> Result<Summary> {
        if !self.arrangement.is_empty() {
            return self.write(input, file, output, resources);
        }
        let attempt = |plan: Plan| {
            let emptied = file.set_len(0).and_then(|()| std::io::Seek::rewind(&mut file));
            emptied.map_err(|error| column::Error::Io { file: "the output".into(), error })?;
            plan.write(&resources.job(), Destination::Bytes(&mut file, &output.style()))
        };
        self.plan(input).optimistically(attempt).map(Summary).map_err(Error)
    }

    /// Reads the input as Arrow batches, whose types hold for all of it.
    pub fn batches(&self, input: Input, resources: &Resources) -> Result<Batches> {
        let convert = self.clone();
        let resources = resources.clone();
        Batches::start(move |destination| convert.run(input, &resources, destination))
    }

    fn run(
        &self,
        input: Input,
        resources: &Resources,
        destination: Destination<'_>,
    ) -> column::Result<Report> {
        if self.arrangement.is_empty() {
            return self.plan(input).write(&resources.job(), destination);
        }
        let context =
            Context { new_job: &|| resources.job(), interrupt: Interrupt::default(), output: None };
        self.arrangement.write(&self.query, input.origins, input.options, &context, destination)
    }

    fn plan(&self, input: Input) -> Plan {
        Plan::Read(input.origins, input.options).rows(self.query.clone())
    }
}
