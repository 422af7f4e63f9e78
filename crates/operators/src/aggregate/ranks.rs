//! The k-th values or the quantiles of one column, a row for each. This is a group-by with no keys,
//! but the numbers of a NumPy array are selected from as they are stored.

use std::time::Instant;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrowPrimitiveType};
use column::rank::{Rank, value_of};
use column::{Error, Exact, Kind, Result, Value};
use exec::{Job, Report, thread_pool};
use expr::Catalog;
use formats::input::{Options, Origin, Source};
use formats::output::{Listing, ResultRows, Style, Writer};
use select::{Element, Order, Selector, Values};

use crate::Answer;
use crate::aggregate::segments;

/// A selection, in the words of the command line.
#[derive(Debug, Clone, Default)]
pub struct Query {
    /// The column or expression.
    pub column: String,
    /// What is wanted of it: either quantiles or k-th values.
    pub ranks: Vec<Rank>,
    /// Which rows count.
    pub filter: Option<String>,
    /// How many rows of the result are kept.
    pub limit: Option<usize>,
    /// The output columns, if not both.
    pub select: Option<String>,
    /// Output columns to leave out.
    pub exclude: Option<String>,
}

/// How many values there are, and the type and value of each rank.
struct Found {
    count: u64,
    kind: Kind,
    values: Vec<Value<'static>>,
}

/// Runs a query on inputs that are read as one table.
pub(crate) fn run(
    job: &Job,
    query: &Query,
    style: Option<&Style>,
    origins: Vec<Origin>,
    options: Options,
) -> Result<Answer> {
    if query.ranks.is_empty() {
        return Err(Error::Usage("no K or P is given".into()));
    }
    if query.ranks.iter().any(|rank| matches!(rank, Rank::Smallest(0) | Rank::Largest(0))) {
        return Err(Error::Usage("K is 0, but it must be from 1 to the number of values".into()));
    }
    let outline = query.listing(Kind::Number, Vec::new())?;
    style.map(|style| Writer::new(style, outline.names())).transpose()?;
    let name = match &origins[..] {
        [only] => only.name(),
        _ => "the input".into(),
    };
    let (found, mut answer) = match from_array(job, query, &origins, &options)? {
        Some(found) => found,
        None => from_table(job, query, origins, options)?,
    };
    for rank in &query.ranks {
        if let &(Rank::Smallest(k) | Rank::Largest(k)) = rank
            && k > found.count
        {
            let cause = select::Error::Rank { k, count: found.count }.to_string();
            return Err(Error::data(&name, None, cause));
        }
    }
    answer.rows = Box::new(query.listing(found.kind, found.values)?);
    Ok(answer)
}

impl Query {
    /// The group-by that finds its values.
    pub fn as_group_by(&self) -> crate::aggregate::Query {
        let Self { column: aggregates, ranks, filter, .. } = self.clone();
        crate::aggregate::Query { aggregates, ranks, filter, ..crate::aggregate::Query::default() }
    }

    /// Its own answer, from that group-by's.
    pub fn reword(&self, mut answer: Answer) -> Result<Answer> {
        let Found { kind, values, .. } = found_in(self, answer.rows.whole()?);
        answer.rows = Box::new(self.listing(kind, values)?);
        Ok(answer)
    }

    fn listing(&self, kind: Kind, values: Vec<Value<'static>>) -> Result<Listing> {
        let asked = self.ranks.iter().take(values.len()).map(|rank| match *rank {
            Rank::Smallest(k) | Rank::Largest(k) => Value::Number(Exact::Integer(k.into())),
            Rank::Quantile(p, _) => Value::Number(p.exact()),
        });
        let first = match self.ranks[0] {
            Rank::Quantile(..) => ("quantile", Kind::Float, asked.collect()),
            _ => ("k", Kind::Integer, asked.collect()),
        };
        let mut listing = Listing::new([first, ("value", kind, values)]);
        listing.given(0);
        listing.truncate(self.limit.unwrap_or(usize::MAX));
        listing.choose(self.select.as_deref(), self.exclude.as_deref())
    }
}

fn from_table(
    job: &Job,
    query: &Query,
    origins: Vec<Origin>,
    options: Options,
) -> Result<(Found, Answer)> {
    let answer = crate::aggregate::run(job, &query.as_group_by(), None, origins, options)?;
    Ok((found_in(query, answer.rows.whole()?), answer))
}

fn found_in(query: &Query, rows: &dyn ResultRows) -> Found {
    let value = |column| match rows.value(0, column) {
        Value::Number(number) => Value::Number(number),
        Value::Time(time, kind) => Value::Time(time, kind),
        _ => Value::Missing,
    };
    let count = if let Value::Number(count) = value(0) { count.to_f64() as u64 } else { 0 };
    let values = (1..=query.ranks.len()).map(value).collect();
    Found { count, kind: rows.kind(1), values }
}

/// The answer, if the query is about all of one column of a file that is a NumPy array.
fn from_array(
    job: &Job,
    query: &Query,
    origins: &[Origin],
    options: &Options,
) -> Result<Option<(Found, Answer)>> {
    let ([origin], None) = (origins, &query.filter) else { return Ok(None) };
    let Some(origin) = origin.again() else { return Ok(None) };
    let began = Instant::now();
    let pool = thread_pool(job.threads)?;
    let options = query.as_group_by().options(options.clone());
    let source = Source::open(vec![origin], options, job.tuning.vectors, job.threads)?;
    let column = source.names().find(&query.column);
    let Some(array) = pool.install(|| column.map_or(Ok(None), |column| source.array(column)))?
    else {
        return Ok(None);
    };
    let read = began.elapsed();
    let bytes = array.get_buffer_memory_size() as u64;
    // Sending values to a GPU takes longer than selecting from them where they are.
    let device = job.needs_gpu().then(|| job.open_gpu()).transpose()?;
    let selector = &mut device.as_ref().map_or_else(Selector::on_cpu, Selector::on_gpu);
    // A float stands for its shortest decimal, as it does in any other command.
    let single = |value: f32| {
        Exact::Double(ryu::Buffer::new().format(value).parse().unwrap_or(f64::NAN) + 0.0)
    };
    macro_rules! of_types {
        ($($stored:ty => $kind:ident, $exact:expr;)*) => {
            None$(.or_else(|| pick::<$stored>(selector, &array, &query.ranks, Kind::$kind, $exact)))*
        };
    }
    let found = pool.install(|| {
        of_types! {
            Float32Type => Float, single;
            Float64Type => Float, |value| Exact::Double(value + 0.0);
            Int8Type => Integer, |value| Exact::Integer(value.into());
            Int16Type => Integer, |value| Exact::Integer(value.into());
            Int32Type => Integer, |value| Exact::Integer(value.into());
            Int64Type => Integer, |value| Exact::Integer(value.into());
            UInt8Type => Integer, |value| Exact::Integer(value.into());
            UInt16Type => Integer, |value| Exact::Integer(value.into());
            UInt32Type => Integer, |value| Exact::Integer(value.into());
            UInt64Type => Integer, |value| Exact::Integer(value.into());
        }
    });
    let Some(found) = found.transpose()? else { return Ok(None) };
    let phases = vec![("read", read), ("select", began.elapsed() - read)];
    let mut report = Report { threads: job.threads, phases, ..Report::default() };
    match device {
        Some(device) => {
            report.note_gpu(&device);
            report.gpu_bytes = bytes;
        }
        None => report.cpu_bytes = bytes,
    }
    Ok(Some((found, Answer::new(Listing::new([]), pool, report))))
}

/// The ranks of an array, if it has this type. NaN is missing.
fn pick<T: ArrowPrimitiveType<Native: Element>>(
    selector: &mut Selector,
    array: &dyn Array,
    ranks: &[Rank],
    kind: Kind,
    exact: impl Fn(T::Native) -> Exact,
) -> Option<Result<Found>> {
    let values = Values::on_host(array.as_primitive_opt::<T>()?.values());
    let choose = |length, nans, slots: &mut [u64]| segments::choose(ranks, length - nans, slots);
    Some(
        selector
            .ranked(values, Order::Smallest, 2 * ranks.len(), &choose)
            .map_err(Error::from)
            .map(|(picked, nans)| {
                let count = array.len() as u64 - nans[0];
                let kind = ranks[0].kind(kind);
                let value = |(rank, pair): (&Rank, &[T::Native])| {
                    value_of(rank.between(count, [exact(pair[0]), exact(pair[1])]), kind)
                };
                Found {
                    count,
                    kind,
                    values: ranks.iter().zip(picked.chunks(2)).map(value).collect(),
                }
            }),
    )
}
