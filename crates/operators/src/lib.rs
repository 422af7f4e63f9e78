//! The operators on tables, and the plans that join them. Internal: use the `warpmill` crate.
//!
//! Every table command builds a [`Plan`]: a chain of pipelines, each of which reads files or the result
//! of the one before. A pipeline fuses its operators into one pass. That of [`rows`] may `explode`,
//! filter, keep the `top` and `project`. One that ends in a [`Summary`] filters, and then has to see
//! all rows to [`aggregate`] or [`profile`] them. Its result is an [`Answer`].
//!
//! SQL also has operators on whole [`Relation`]s: [`join`], [`sort`], [`window`], [`sets`] and [`subquery`].
//! Each works on [`Table`]s in memory, and first divides a relation that is too large for one, by
//! `partition`. They compare rows by their `keys`, find them through an `index`, and run on the threads of
//! an [`Executor`], which collects their inputs from plans. They `offload` a sort or an index to the GPU.
//! Tables whose columns lie there have the operators [`on_gpu`].

pub mod aggregate;
mod answer;
pub mod cluster;
mod executor;
mod explode;
mod index;
pub mod join;
mod keys;
mod offload;
pub mod on_gpu;
mod parallel;
mod partition;
mod plan;
pub mod preloaded;
pub mod profile;
mod project;
mod radix;
pub mod relation;
pub mod rows;
mod sample_sort;
pub mod sets;
pub mod sort;
pub mod subquery;
pub mod table;
mod top;
mod unnest;
pub mod window;

pub use answer::Answer;
pub use executor::{Executor, Step, name_of};
pub use explode::List;
pub use expr::KeyFilter;
pub use plan::{Plan, Summary};
pub use relation::Relation;
pub use table::Table;
pub use top::{FirstRows, Top};
pub use unnest::unnest;
