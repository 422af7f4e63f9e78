//! A job as a chain of pipelines, and the executor that runs them in turn.

use column::{Error, Result};
use exec::{Interrupt, Job, Report};
use formats::input::{Options, Origin, Presumption};
use formats::output::{Destination, Style};

use crate::aggregate::ranks;
use crate::on_gpu::takeover::group_or_scan;
use crate::{Answer, aggregate, profile, rows};

/// A pipeline that must see all rows before it gives any.
#[derive(Debug, Clone)]
pub enum Summary {
    /// A row for each group.
    Aggregate(aggregate::Query),
    /// A row for each k-th value or quantile.
    Ranks(ranks::Query),
    /// A row for each column.
    Profile(profile::Query),
}

/// How a table comes about.
pub enum Plan {
    /// It is these inputs, read as one.
    Read(Vec<Origin>, Options),
    /// It is some of another's rows and columns.
    Rows(Box<Plan>, rows::Query),
    /// It sums another up.
    Summary(Box<Plan>, Summary),
}

/// The inputs of a pipeline.
struct Input {
    origins: Vec<Origin>,
    options: Options,
    /// What the pipelines before it have told the user.
    notices: Vec<String>,
}

impl Plan {
    /// The same table after a query on its rows.
    #[must_use]
    pub fn rows(self, mut query: rows::Query) -> Self {
        if query.list.is_none() || query.top.is_none() {
            return Self::Rows(self.into(), query);
        }
        // The best rows are kept as records of their input, which items are not yet.
        let list = query.list.take();
        let items = rows::Query { list, filter: query.filter.take(), ..rows::Query::default() };
        self.rows(items).rows(query)
    }

    /// Its summary.
    #[must_use]
    pub fn summary(self, summary: Summary) -> Self {
        Self::Summary(self.into(), summary)
    }

    /// Runs it. After a fault in the input, the destination has had some of the rows before that.
    pub fn write(self, job: &Job, destination: Destination<'_>) -> Result<Report> {
        match self {
            Self::Read(..) => self.rows(rows::Query::default()).write(job, destination),
            Self::Rows(before, query) => {
                let Input { origins, options, notices } = before.into_input(job)?;
                let mut report = rows::run(job, &query, origins, options, destination)?;
                report.notices.splice(..0, notices);
                Ok(report)
            }
            Self::Summary(before, summary) => {
                let answer = before.answer(job, &summary, Some(destination.style()))?;
                answer.write(destination)?;
                Ok(answer.report.clone())
            }
        }
    }

    /// Runs it, and keeps its summary. If the `style` in which that will be written is
    /// given, a faulty template is refused before any work.
    pub fn answer(self, job: &Job, summary: &Summary, style: Option<&Style>) -> Result<Answer> {
        match summary {
            Summary::Aggregate(query) => {
                group_or_scan(job, self, query, style, |job, read| read.scan(job, summary, style))
            }
            _ => self.scan(job, summary, style),
        }
    }

    /// The same by a pass over its chunks.
    fn scan(self, job: &Job, summary: &Summary, style: Option<&Style>) -> Result<Answer> {
        let Input { origins, options, notices } = self.into_input(job)?;
        let run = |origins, options| match summary {
            Summary::Aggregate(query) => aggregate::run(job, query, style, origins, options),
            Summary::Ranks(query) => ranks::run(job, query, style, origins, options),
            Summary::Profile(query) => profile::run(job, query, style, origins, options),
        };
        // Nothing is written before all rows are read, so the job can start again.
        let again: Option<Vec<Origin>> = origins.iter().map(Origin::again).collect();
        let mut answer = match again {
            Some(again) => {
                let presumption = Presumption::default();
                let presuming =
                    Options { presumption: Some(presumption.clone()), ..options.clone() };
                match run(origins, presuming) {
                    Err(error) if presumption.may_explain(&error) => run(again, options),
                    outcome => outcome,
                }
            }
            None => run(origins, options),
        }?;
        answer.report.notices.splice(..0, notices);
        Ok(answer)
    }

    /// Runs a plan whose output can be taken back. Where that spares a pass, `attempt` first gets a
    /// form of it that trusts the types of the first rows, and the plan itself only after a fault.
    pub fn optimistically<R>(self, mut attempt: impl FnMut(Self) -> Result<R>) -> Result<R> {
        let Some((optimistic, presumption)) = self.optimistic_twin() else { return attempt(self) };
        match attempt(optimistic) {
            Err(Error::Data(_)) => attempt(self),
            Err(error) if presumption.may_explain(&error) => attempt(self),
            outcome => outcome,
        }
    }

    fn optimistic_twin(&self) -> Option<(Self, Presumption)> {
        let Self::Rows(before, query) = self else { return None };
        let Self::Read(origins, options) = &**before else { return None };
        if !query.tests_every_row() {
            return None;
        }
        let origins = origins.iter().map(Origin::again).collect::<Option<_>>()?;
        let mut options = options.clone();
        let presumption = options.presumption.get_or_insert_default().clone();
        let query = rows::Query { is_optimistic: true, ..query.clone() };
        Some((Self::Read(origins, options).rows(query), presumption))
    }

    /// Runs it as far as the next pipeline needs. Files are read by that pipeline itself.
    fn into_input(self, job: &Job) -> Result<Input> {
        if let Self::Read(origins, options) = self {
            return Ok(Input { origins, options, notices: Vec::new() });
        }
        let options = Options { interrupt: self.options().interrupt.clone(), ..Options::default() };
        let mut batches = Vec::new();
        let mut keep = |batch| {
            batches.push(batch);
            Ok(())
        };
        let report = self.write(job, Destination::Batches(&mut keep))?;
        // The first batch has no rows, and is there for its schema.
        let origin =
            Origin::Batches(crate::table::NAME.into(), batches[0].schema(), batches.into());
        Ok(Input { origins: vec![origin], options, notices: report.notices })
    }

    /// Whether it reads a table that lies on a GPU.
    pub(crate) fn is_resident(&self) -> bool {
        match self {
            Self::Read(origins, _) => origins.first().is_some_and(Origin::is_resident),
            Self::Rows(before, _) | Self::Summary(before, _) => before.is_resident(),
        }
    }

    /// The same plan with another interrupt, if its inputs can be read again.
    pub(crate) fn again(&self, interrupt: &Interrupt) -> Option<Self> {
        Some(match self {
            Self::Read(origins, options) => {
                let origins = origins.iter().map(Origin::again).collect::<Option<_>>()?;
                Self::Read(origins, Options { interrupt: interrupt.clone(), ..options.clone() })
            }
            Self::Rows(before, query) => Self::Rows(before.again(interrupt)?.into(), query.clone()),
            Self::Summary(before, summary) => before.again(interrupt)?.summary(summary.clone()),
        })
    }

    pub(crate) fn options(&self) -> &Options {
        match self {
            Self::Read(_, options) => options,
            Self::Rows(before, _) | Self::Summary(before, _) => before.options(),
        }
    }
}
