//! Fast, exact work on raw data files, on NVIDIA GPUs and on CPUs.
//!
//! An [`Input`] says what to read and how, and [`Resources`] what a job may use. A `Schema` lists
//! an input's columns and their types. A `GroupBy`, `Ranks`
//! or `Stats` gives a `Table` in memory. A `Convert` selects, filters, explodes and ranks rows, and a
//! `Scan` runs your own `Machine`; both stream their rows. `Sql` joins, sorts and does the rest, and a `Session` keeps its tables on the GPU. Any result is written as an [`Output`]
//! says, or comes as Arrow [`Batches`]. It is the same on every device and with any number of
//! threads. The module `forest` trains Extra Trees on tables, `select` works on arrays of numbers, and `bzip2` on any bytes.
//!
//! ```
//! use warpmill::{Format, GroupBy, Input, Output, Resources, Value};
//!
//! let sales = "town,total\nBonn,0.1\nKöln,7.25\nBonn,0.2\n";
//! let input = Input::new().reader("sales", sales.as_bytes());
//! let table = GroupBy::new("town", "count(*) as n, sum(total) as total")
//!     .sort("n desc")
//!     .run(input, &Resources::new())?;
//! assert_eq!(table.value(0, 2), Value::Float(0.3));
//!
//! let mut csv = Vec::new();
//! table.write(&mut csv, &Output::new(Format::Csv))?;
//! assert_eq!(csv, "town,n,total\nBonn,2,0.3\nKöln,1,7.25\n".as_bytes());
//! # Ok::<(), warpmill::Error>(())
//! ```
//!
//! Each engine is a feature: `bzip2`, `convert`, `forest`, `groupby`, `scan`, `select` and `sql`. The default feature
//! `cli` adds them all and the command line; a program that needs only the library turns it off.

#![warn(missing_docs)]
#![cfg_attr(not(feature = "cli"), allow(dead_code))]

// The command line uses the library as any other program does.
#[cfg(feature = "cli")]
extern crate self as warpmill;

mod batches;
#[cfg(feature = "bzip2")]
pub mod bzip2;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "convert")]
mod conversion;
mod error;
#[cfg(feature = "sql")]
mod files;
#[cfg(feature = "forest")]
pub mod forest;
#[cfg(feature = "groupby")]
mod group_by;
mod input;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod internal;
#[cfg(feature = "scan")]
mod machine;
mod output;
#[cfg(feature = "sql")]
mod read_options;
mod resources;
#[cfg(feature = "groupby")]
mod result;
#[cfg(feature = "convert")]
mod schema;
#[cfg(feature = "select")]
pub mod select;
#[cfg(feature = "groupby")]
mod selection;
#[cfg(feature = "sql")]
mod session;
#[cfg(feature = "sql")]
mod statements;
mod summary;
mod value;

/// The manual's page on the library, so that its examples are tests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;

pub use batches::{ArrowArrayStream, Batch, Batches};
pub use column::rank::Method;
#[cfg(feature = "convert")]
pub use conversion::{Convert, Explode, Top};
pub use error::{Error, ErrorKind, Result};
#[cfg(feature = "groupby")]
pub use group_by::GroupBy;
pub use input::{ColumnType, Input};
#[cfg(feature = "scan")]
pub use machine::{Machine, MachineBuilder, Rule, Scan};
pub use output::{Compression, Format, Output};
pub use resources::{Device, DeviceInfo, Resources, devices};
#[cfg(feature = "groupby")]
pub use result::Table;
#[cfg(feature = "convert")]
pub use schema::Schema;
#[cfg(feature = "groupby")]
pub use selection::{Ranks, Stats};
#[cfg(feature = "sql")]
pub use session::Session;
#[cfg(feature = "sql")]
pub use statements::Sql;
pub use summary::Summary;
pub use value::Value;
