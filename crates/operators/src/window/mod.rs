//! Window functions. The rows are sorted into their `partitions`, each function gives its values in that
//! order, and those go back to their rows. `sums` adds frames up exactly, and their `moments` follow from that.
//! `distinct` counts their values, and `quantiles` ranks those, with a `wavelet` matrix where frames are wide.
//! Most functions of `whole` partitions do without the sort. If only the first few rows of each are wanted, the
//! `leaders` alone are sorted.

mod distinct;
mod leaders;
mod moments;
mod partitions;
mod quantiles;
mod sums;
mod wavelet;
mod whole;

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, Float64Array, Int64Array, StringViewArray};
use arrow_schema::DataType::{Date32, Date64, Timestamp};
use column::{Exact, Kind, Result, rank};
use expr::{Expr, unknown_function};

use crate::aggregate::plan::rank_of;
use crate::keys::Key;
use crate::partition::{NUMBER, each_by_keys};
use crate::relation::{Relation, stack};
use crate::sort::{SortKey, restore_order};
use crate::table::{Column, NO_ROW, Table};
use crate::{Executor, name_of};
pub use partitions::Bound;
use partitions::{Frames, Partitions};

/// The frame that is a row's whole partition.
pub const WHOLE_FRAME: [Bound; 2] = [Bound::Unbounded, Bound::Unbounded];

/// What a window works out. Those with an expression skip its missing values, unless they pick a row.
#[derive(Debug, Clone, PartialEq)]
pub enum Function {
    /// The row's number in its partition.
    RowNumber,
    /// That of its first peer.
    Rank,
    /// The number of its set of peers.
    DenseRank,
    /// Its rank as a share.
    PercentRank,
    /// Its part among so many.
    Ntile(usize),
    /// The value so many rows later.
    Lead(Expr, i64),
    /// The value in the frame's first row.
    First(Expr),
    /// That in its last.
    Last(Expr),
    /// How many values the frame has.
    Count(Expr),
    /// How many different ones.
    CountDistinct(Expr),
    /// Their sum.
    Sum(Expr),
    /// Their mean.
    Mean(Expr),
    /// Their variance as a sample.
    Variance(Expr),
    /// Its root.
    Deviation(Expr),
    /// The covariance of the rows that have both values.
    Covariance([Expr; 2]),
    /// Their correlation.
    Correlation([Expr; 2]),
    /// A quantile of the frame's values.
    Quantile(Expr, rank::Rank),
    /// Their least, or their greatest.
    Extreme(Expr, Ordering),
    /// In a partition's first row, its texts joined by a separator. The other rows are missing.
    Joined(Expr, String),
    /// A value in one row of each whole partition. The other rows are missing.
    Picked {
        /// What is taken from that row.
        value: Expr,
        /// The rows that lack one of these do not count.
        required: Vec<Expr>,
        /// Whether the row comes before the others, or after them.
        end: Ordering,
    },
}

/// A window function, and the rows that it looks at.
#[derive(Debug, Clone, PartialEq)]
pub struct Window {
    /// What it works out.
    pub function: Function,
    /// The keys of its partitions.
    pub partition: Vec<Expr>,
    /// The order within each.
    pub order: Vec<SortKey>,
    /// Where each row's frame starts, and where it ends.
    pub frame: [Bound; 2],
}

impl Function {
    /// That for one of a group-by's aggregates.
    pub fn of_aggregate(name: &str, arguments: &[Expr]) -> Result<Self> {
        if let Some(rank) = rank_of(name, arguments)? {
            return Ok(Self::Quantile(arguments[0].clone(), rank));
        }
        Ok(match (name, arguments) {
            ("count", []) => Self::Count(Expr::Truth(true)),
            ("count", [x]) => Self::Count(x.clone()),
            ("sum", [x]) => Self::Sum(x.clone()),
            ("mean", [x]) => Self::Mean(x.clone()),
            ("var", [x]) => Self::Variance(x.clone()),
            ("std", [x]) => Self::Deviation(x.clone()),
            ("covar_samp", [x, y]) => Self::Covariance([x.clone(), y.clone()]),
            ("corr", [x, y]) => Self::Correlation([x.clone(), y.clone()]),
            (Expr::COUNT_DISTINCT, [x]) => Self::CountDistinct(x.clone()),
            ("min", [x]) => Self::Extreme(x.clone(), Ordering::Less),
            ("max", [x]) => Self::Extreme(x.clone(), Ordering::Greater),
            _ => return Err(unknown_function(name)),
        })
    }

    fn arguments(&mut self) -> Vec<&mut Expr> {
        use Function::*;
        match self {
            RowNumber | Rank | DenseRank | PercentRank | Ntile(_) => Vec::new(),
            Lead(x, _)
            | First(x)
            | Last(x)
            | Count(x)
            | CountDistinct(x)
            | Sum(x)
            | Mean(x)
            | Variance(x)
            | Deviation(x)
            | Quantile(x, _)
            | Extreme(x, _)
            | Joined(x, _) => vec![x],
            Covariance(both) | Correlation(both) => both.iter_mut().collect(),
            Picked { value, required, .. } => std::iter::once(value).chain(required).collect(),
        }
    }

    /// Has its arguments read as numbers, where it needs those. They are columns of a table. It gives the
    /// arguments that are then still to be computed.
    fn make_numbers(&mut self, header: &Table) -> Vec<&mut Expr> {
        use Function::*;
        let type_of =
            |x: &Expr| header.column(name_of(x)).expect("it was computed").field.data_type();
        let needs_numbers = match self {
            Sum(_) | Mean(_) | Variance(_) | Deviation(_) | Covariance(_) | Correlation(_) => true,
            Quantile(x, _) => !matches!(type_of(x), Date32 | Date64 | Timestamp(..)),
            _ => false,
        };
        let mut numbers = if needs_numbers { self.arguments() } else { Vec::new() };
        for x in numbers.iter_mut().filter(|x| !sums::is_one_word(type_of(x))) {
            // Adding zero makes a number of whatever can be read as one.
            **x = x.clone().binary(expr::layout::ADD, 0, Expr::integer(0));
        }
        numbers
    }
}

impl Window {
    /// All its expressions.
    pub fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        let mut exprs = self.function.arguments();
        exprs.extend(&mut self.partition);
        exprs.extend(self.order.iter_mut().map(|key| &mut key.expr));
        for bound in &mut self.frame {
            if let Bound::Value(value) = bound {
                exprs.push(value);
            }
        }
        exprs
    }

    /// Its value on each row of a relation, as the one column of this name.
    pub fn evaluate(
        mut self,
        executor: &Executor<'_>,
        relation: Relation,
        name: &str,
    ) -> Result<Relation> {
        let memory = &executor.memory;
        // The types of these depend on all rows, so they are not worked out partition by partition.
        let mut exprs = Vec::from_iter(&mut self.partition);
        if !matches!(self.function, Function::Joined(..)) {
            exprs.extend(self.function.arguments());
        }
        let relation = executor.compute(relation, exprs, "#window ")?;
        let numbers = self.function.make_numbers(&relation.header());
        let relation = executor.compute(relation, numbers, "#number ")?;
        let used = Vec::from_iter(
            self.exprs_mut().into_iter().flat_map(|expr| expr.columns()).map(String::from),
        );
        let relation = relation.only(|name| used.iter().any(|own| own == name));

        if self.partition.is_empty() || relation.fits(memory.share()) {
            let table = relation.load_whole("a window's partition", memory)?;
            return Ok(Table {
                rows: table.rows,
                columns: vec![self.on_table(executor, &table, name)?],
            }
            .into());
        }
        let mut results = Vec::new();
        let keys = Vec::from_iter(self.partition.iter().map(name_of));
        each_by_keys(executor, relation.numbered(NUMBER), &keys, &mut |partition| {
            let table = partition.load_whole("a window's partition", memory)?;
            let result =
                table.only(|name| name == NUMBER).with(self.on_table(executor, &table, name)?);
            results.push(Relation::from(result).saved(memory)?);
            Ok(())
        })?;
        restore_order(executor, stack(&results, memory)?, &[NUMBER])
    }

    fn on_table(&self, executor: &Executor<'_>, table: &Table, name: &str) -> Result<Column> {
        let column = match whole::values(executor, table, self)? {
            Some(column) => column,
            None => self.on_sorted(executor, table, name)?,
        };
        Ok(column.named(name))
    }

    fn on_sorted(&self, executor: &Executor<'_>, table: &Table, name: &str) -> Result<Column> {
        let partitions = Partitions::new(executor, table, &self.partition, &self.order)?;
        let values_of =
            |x: &Expr| Ok::<_, column::Error>(executor.evaluate(table, &[x])?.remove(0));
        let sorted = |x: &Expr| values_of(x)?.take(&partitions.rows);
        let frames = || Frames::new(executor, table, &self.order, &self.frame, &partitions);
        let integers = |values: Vec<i64>| Column::new(name, Arc::new(Int64Array::from(values)));
        let column = match &self.function {
            Function::RowNumber => integers(partitions.map(|at, all| (at - all.start + 1) as i64)),
            Function::Rank => integers(
                partitions.map(|at, all| (partitions.peers(at).start - all.start + 1) as i64),
            ),
            Function::DenseRank => integers(
                partitions
                    .map(|at, all| (partitions.tie(at) - partitions.tie(all.start) + 1).into()),
            ),
            Function::PercentRank => {
                let share = |at, all: Range<usize>| {
                    (partitions.peers(at).start - all.start) as f64 / (all.len() - 1).max(1) as f64
                };
                Column::new(name, Arc::new(Float64Array::from(partitions.map(share))))
            }
            Function::Ntile(parts) => {
                integers(partitions.map(|at, all| ntile(at - all.start, all.len(), *parts)))
            }
            Function::Lead(x, rows) => {
                let later = |at: usize, all: Range<usize>| {
                    at.checked_add_signed(*rows as isize).filter(|at| all.contains(at))
                };
                sorted(x)?.take(&partitions.map(|at, all| number_of(later(at, all))))?
            }
            Function::First(x) => {
                sorted(x)?.take(&frames()?.map(|mut frame| number_of(frame.next())))?
            }
            Function::Last(x) => {
                sorted(x)?.take(&frames()?.map(|mut frame| number_of(frame.next_back())))?
            }
            Function::Count(x) => {
                let counts = sums::counts(&sorted(x)?);
                integers(frames()?.map(|frame| (counts[frame.end] - counts[frame.start]).into()))
            }
            Function::Sum(x) | Function::Mean(x) => sums::of_frames(
                &sorted(x)?,
                &frames()?,
                matches!(self.function, Function::Mean(_)),
            )?,
            Function::Variance(x) => moments::variances(&sorted(x)?, &frames()?, Exact::Ratio)?,
            Function::Deviation(x) => moments::variances(&sorted(x)?, &frames()?, Exact::Root)?,
            Function::Covariance([x, y]) => {
                moments::covariances(sorted(x)?, sorted(y)?, &frames()?)?
            }
            Function::Correlation([x, y]) => {
                moments::correlations(sorted(x)?, sorted(y)?, &frames()?)?
            }
            Function::Quantile(x, rank) => {
                quantiles::of_frames(executor, &sorted(x)?, &frames()?, *rank)?
            }
            Function::CountDistinct(x) => {
                integers(distinct::counts(executor, &sorted(x)?, &frames()?)?)
            }
            Function::Extreme(x, wanted) => {
                let values = sorted(x)?;
                let tree = ExtremeTree::new(Key::of(&values)?, table.rows, *wanted);
                values.take(&frames()?.map(|frame| tree.best_in(frame)))?
            }
            Function::Picked { .. } => unreachable!("its frame is the whole partition"),
            Function::Joined(x, separator) => {
                let texts = sorted(&Expr::Cast(Kind::Text, x.clone().into()))?;
                Column::carried(name, joined(&texts, separator, &partitions))
            }
        };
        column.take(&partitions.places())
    }
}

fn number_of(row: Option<usize>) -> u32 {
    row.map_or(NO_ROW, |row| row as u32)
}

/// The part, from 1, of a row among so many. The first parts have one row more than the others.
fn ntile(row: usize, rows: usize, parts: usize) -> i64 {
    let size = rows / parts;
    let in_larger = rows % parts * (size + 1);
    let part =
        if row < in_larger { row / (size + 1) } else { rows % parts + (row - in_larger) / size };
    part as i64 + 1
}

fn joined(texts: &Column, separator: &str, partitions: &Partitions) -> ArrayRef {
    let texts = texts.values.as_string_view();
    let join = |at: usize, all: Range<usize>| {
        let own = texts.slice(at, if at == all.start { all.len() } else { 0 });
        let present = Vec::from_iter(own.iter().flatten());
        (!present.is_empty()).then(|| present.join(separator))
    };
    Arc::new(StringViewArray::from_iter(partitions.map(join)))
}

/// A segment tree. Each node has the row with the best value below it.
struct ExtremeTree {
    key: Key,
    wanted: Ordering,
    nodes: Vec<u32>,
}

impl ExtremeTree {
    fn new(key: Key, rows: usize, wanted: Ordering) -> Self {
        let mut nodes = vec![NO_ROW; rows];
        nodes.extend((0..rows as u32).map(|row| if key.is_null(row) { NO_ROW } else { row }));
        let mut tree = Self { key, wanted, nodes };
        for at in (1..rows).rev() {
            tree.nodes[at] = tree.better(tree.nodes[2 * at], tree.nodes[2 * at + 1]);
        }
        tree
    }

    fn better(&self, one: u32, other: u32) -> u32 {
        let is_other = one == NO_ROW
            || other != NO_ROW && self.key.compare(other, &self.key, one) == self.wanted;
        if is_other { other } else { one }
    }

    fn best_in(&self, rows: Range<usize>) -> u32 {
        let mut start = rows.start + self.nodes.len() / 2;
        let mut end = rows.end + self.nodes.len() / 2;
        let mut best = NO_ROW;
        while start < end {
            if start % 2 == 1 {
                best = self.better(best, self.nodes[start]);
            }
            if end % 2 == 1 {
                best = self.better(best, self.nodes[end - 1]);
            }
            start = start.div_ceil(2);
            end /= 2;
        }
        best
    }
}
