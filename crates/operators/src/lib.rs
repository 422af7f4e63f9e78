//! The operators on tables, and the plans that join them. Internal: use the `warpmill` crate.
//!
//! Every table command builds a [`Plan`]: a chain of pipelines, each of which reads files or the result
//! of the one before. A pipeline fuses its operators into one pass. That of [`rows`] may `explode`,
//! filter, keep the `top` and `project`. One that ends in a [`Summary`] filters, and then has to see
//! all rows to [`aggregate`] or [`profile`] them. Its result is an [`Answer`] in memory.
//!
//! SQL also has operators on whole [`Table`]s in memory: [`join`], [`sort`], [`window`], [`sets`] and
//! [`subquery`]. They compare rows by their `keys`, find them through an `index`, and run on the
//! threads of an [`Executor`], which collects their tables from plans.

pub mod aggregate;
mod answer;
mod executor;
mod explode;
mod index;
pub mod join;
mod keys;
mod plan;
pub mod profile;
mod project;
pub mod resident;
pub mod rows;
pub mod sets;
pub mod sort;
pub mod subquery;
pub mod table;
mod top;
mod unnest;
pub mod window;

pub use answer::Answer;
pub use executor::{Executor, Step};
pub use explode::List;
pub use plan::{Plan, Summary};
pub use table::Table;
pub use top::Top;
pub use unnest::unnest;
