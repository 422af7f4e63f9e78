//! Columns in device memory, and the kernels that work on them. Internal: use the `warpmill` crate.
//!
//! A [`Column`] is some entries and the [`RowNumbers`] that lead to them, so a filter or a join moves only the
//! numbers of rows. It comes by `upload`, leaves by `download`, is made small by `compact`, and
//! passes to other libraries by `exchange`. An [`Evaluator`] runs a job's programs on columns, once they are a `tree`, and leaves some functions `on_threads`. An [`Index`] finds equal keys:
//! it gives a join its `pairs`, and [`Groups`] their totals. [`sort`] orders rows, and `texts` gives texts
//! the ranks for that.
//!
//! Nothing here words an error. Whatever it cannot do just as the CPU would, it [declines](Stop::Declined).

mod columns;
mod compact;
mod download;
mod evaluate;
mod exchange;
mod groups;
mod index;
mod launch;
pub mod layout;
mod on_threads;
mod pairs;
mod ranges;
mod rows;
pub mod sort;
mod texts;
mod tree;
mod upload;

pub use columns::{Bounds, Column, Entries, Meaning, Memory, Words};
pub use download::Plain;
pub use evaluate::Evaluator;
pub use exchange::{ForeignArray, foreign_width};
pub use groups::{Addend, Groups, Sum};
pub use index::{Found, Index, Missing};
pub use launch::{Gpu, load_machine_code};
pub use pairs::Pairs;
pub use rows::{MOST_ROWS, Mask, RowNumbers};

/// Why some work was not done.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stop {
    /// It is left to the CPU, because of this.
    Declined(&'static str),
    /// The GPU failed.
    Gpu(gpu::Error),
}

impl From<gpu::Error> for Stop {
    fn from(error: gpu::Error) -> Self {
        Self::Gpu(error)
    }
}

impl From<Stop> for column::Error {
    /// That of work which the CPU cannot do in the GPU's place, such as a download.
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Declined(cause) => gpu::Error::Failed(format!("it cannot take {cause}")).into(),
            Stop::Gpu(error) => error.into(),
        }
    }
}

/// The result of work that the GPU may not do.
pub type Result<T> = std::result::Result<T, Stop>;

/// Leaves some work to the CPU.
pub fn decline<T>(cause: &'static str) -> Result<T> {
    Err(Stop::Declined(cause))
}
