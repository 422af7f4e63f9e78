//! Inputs whose columns have types: `parquet`, `arrow` and `npy` files, and tables in `memory` or `stored`.
//!
//! Each is a [`Table`] that lists its rows as [`Stretch`]es, which any thread can decode. Its `head`
//! maps a job's columns to its own, with those that its path adds, and its `cursor` hands the
//! stretches out as chunks. Rows that a filter would drop are left
//! out by their bounds (`prune`) or by the `sieve`. `unite` finds the type that a column has over several inputs.
//!
//! Instead, the GPU may take `whole` columns. Either device decodes Parquet's usual `pages` itself.

mod arrow;
mod cursor;
mod guard;
mod head;
mod int96;
mod memory;
mod npy;
mod pages;
mod parquet;
mod prune;
mod row_group;
mod sieve;
mod stored;
mod unite;
mod whole;

use std::io;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, SchemaRef};
use column::array_access::child_fields;
use column::cell_text::Fallible;
use expr::bounds::Bounds;

pub(super) use self::cursor::Cursor;
pub(super) use self::head::TypedHead;
pub(super) use self::memory::{Memory, bytes_of};
use self::sieve::Sieve;
pub use self::stored::Stored;
pub(super) use self::stored::StoredTable;
pub(super) use self::unite::unite;
pub use self::whole::WholeColumns;
use super::shared::Shared;

/// How deep lists, structs and maps may lie in each other. It bounds every recursion over a type.
const MOST_DEPTH: usize = 50;
/// How many rows stand for the rest, where a column's values must be looked at.
const SAMPLE_ROWS: usize = 2000;

type Decoded = Box<dyn Iterator<Item = Fallible<Run>>>;
type Stretches = Box<dyn Iterator<Item = Fallible<Stretch>> + Send>;

/// The next rows of a stretch.
pub(super) enum Run {
    /// Their selected columns.
    Decoded(RecordBatch),
    /// So many of which the filter keeps none.
    Skipped(usize),
}

/// Consecutive rows of a table, which one thread decodes.
pub(super) struct Stretch {
    /// Their numbers, from 0.
    rows: Range<u64>,
    /// About how many bytes of the input they take.
    bytes: usize,
    /// Gives their selected columns.
    decode: Box<dyn Fn() -> Fallible<Decoded> + Send + Sync>,
}

/// What is read of a table.
pub(super) struct Selection {
    /// Its columns, in rising order.
    columns: Vec<usize>,
    /// For each group of rows that has bounds, which of its rows are read. Any further ones are whole.
    groups: Vec<Range<usize>>,
    /// What finds rows that the filter keeps, from fewer columns.
    sieve: Option<Arc<Sieve>>,
    threads: usize,
}

/// The size of a group of rows.
#[derive(Clone, Copy)]
pub(super) struct Group {
    rows: usize,
    bytes: u64,
}

/// The pages of one column in one group of rows.
pub(super) struct Pages {
    /// The row of the group at which each starts.
    first_rows: Vec<usize>,
    bounds: Bounds,
}

/// An open input of typed columns.
pub(super) trait Table: Send + Sync {
    /// What messages call its format.
    fn format(&self) -> &'static str;

    /// Its columns, with the types that it states.
    fn schema(&self) -> SchemaRef;

    /// The same with the types that they are decoded to, which may have a faster layout.
    fn decoded_schema(&self) -> SchemaRef {
        self.schema()
    }

    /// Whether the bytes of its stretches add up to about the size of its origin.
    fn counts_its_bytes(&self) -> bool {
        false
    }

    /// Its rows, in order.
    fn stretches(self: Arc<Self>, selection: Selection) -> Fallible<Stretches>;

    /// Some of its first rows, unless it has none. The columns are in rising order.
    fn first_rows(self: Arc<Self>, columns: Vec<usize>) -> Fallible<Option<RecordBatch>> {
        let selection = Selection { columns, groups: Vec::new(), sieve: None, threads: 1 };
        let Some(stretch) = self.stretches(selection)?.next() else { return Ok(None) };
        match (stretch?.decode)()?.next().transpose()? {
            Some(Run::Decoded(rows)) => Ok(Some(rows)),
            _ => Ok(None),
        }
    }

    /// The groups of rows that it has bounds for.
    fn groups(&self) -> Vec<Group> {
        Vec::new()
    }

    /// A column's bounds in each of those groups, if they can be trusted.
    fn bounds(&self, _column: usize) -> Option<Bounds> {
        None
    }

    /// The same for each page of a column in one of them.
    fn pages(&self, _group: usize, _column: usize) -> Option<Pages> {
        None
    }

    /// It as a Parquet file, if it is one.
    fn as_parquet(&self) -> Option<&parquet::Parquet> {
        None
    }

    /// How many rows it has, if some of its columns lie on a GPU.
    fn resident_rows(&self) -> Option<usize> {
        None
    }

    /// One of those.
    fn resident_column(&self, _column: usize) -> Option<resident::Column> {
        None
    }

    /// A whole column with its NaNs, if it can be read as one array on the current pool's threads.
    fn whole_column(&self, _column: usize) -> Option<Fallible<ArrayRef>> {
        None
    }
}

/// The formats of files of columns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Container {
    Parquet,
    ArrowFile,
    ArrowStream,
    Npy,
}

/// Opens a file of columns.
pub(super) fn open(file: Shared, container: Container) -> io::Result<Arc<dyn Table>> {
    let table = guard::run(|| -> Fallible<Arc<dyn Table>> {
        Ok(match container {
            Container::Parquet => Arc::new(parquet::Parquet::open(file)?),
            Container::ArrowFile => Arc::new(arrow::Arrow::open(file, false)?),
            Container::ArrowStream => Arc::new(arrow::Arrow::open(file, true)?),
            Container::Npy => Arc::new(npy::Npy::open(&file)?),
        })
    });
    let format = match container {
        Container::Parquet => parquet::FORMAT,
        Container::ArrowFile | Container::ArrowStream => arrow::FORMAT,
        Container::Npy => npy::FORMAT,
    };
    table.map_err(|error| io::Error::other(damaged(format, &*error)))
}

fn damaged(format: &str, cause: &dyn std::error::Error) -> String {
    format!("cannot read it as {format}: {cause}")
}

fn too_deep() -> String {
    format!("its lists and structs lie more than {MOST_DEPTH} deep, which is the limit")
}

/// Whether a type has at most so many levels of others within it.
fn is_within_depth(data_type: &DataType, levels: usize) -> bool {
    let fits = |inner: &DataType| levels > 0 && is_within_depth(inner, levels - 1);
    match data_type {
        DataType::Dictionary(_, values) => fits(values),
        other => child_fields(other).iter().all(|child| fits(child.data_type())),
    }
}
