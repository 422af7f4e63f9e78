//! Reading rows on the CPU, a cache-sized block at a time and one column after another.
//!
//! `marks` finds where cells end, `block` makes rows and [`Cells`] of that, `evaluate` runs
//! programs over the rows, and `decimals` is the fast path for a column of short numbers.

mod block;
mod decimals;
mod evaluate;
mod marks;

pub use block::{Block, CellBuffer, Cells, Splitter};
pub use decimals::{UNPARSED, parse_short_decimals};
pub use evaluate::Evaluator;
