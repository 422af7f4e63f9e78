//! Fast, exact group-by on raw delimited text, on NVIDIA GPUs and on CPUs.
//!
//! An [`Input`] says what to read and how, a [`GroupBy`] what to ask of it, and [`Resources`] what
//! the job may use. The result is a [`Table`], which gives its [`Value`]s or writes them as an
//! [`Output`] says. It is the same on every device and with any number of threads.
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
//! Each engine is a feature, so far `groupby`. The default feature `cli` adds the command line;
//! a program that needs only the library turns it off.

#![warn(missing_docs)]
#![cfg_attr(not(feature = "groupby"), allow(dead_code))]

mod error;
#[cfg(feature = "groupby")]
mod group_by;
mod input;
mod output;
mod resources;
#[cfg(feature = "groupby")]
mod result;

pub use error::{Error, ErrorKind, Result};
#[cfg(feature = "groupby")]
pub use group_by::GroupBy;
pub use input::{ColumnType, Input};
pub use output::{Format, Output};
pub use resources::{Device, DeviceInfo, Resources, devices};
#[cfg(feature = "groupby")]
pub use result::{Table, Value};
