//! The operators on tables, and the plans that join them. Internal: use the `warpmill` crate.
//!
//! Every table command builds a [`Plan`]: a chain of pipelines, each of which reads files or the result
//! of the one before. A pipeline fuses its operators into one pass. That of [`rows`] may `explode`,
//! filter, keep the `top` and `project`. One that ends in a [`Summary`] filters, and then has to see
//! all rows to [`aggregate`] or [`profile`] them. Its result is an [`Answer`] in memory.

pub mod aggregate;
mod answer;
mod explode;
mod plan;
pub mod profile;
mod project;
pub mod resident;
pub mod rows;
mod top;

pub use answer::Answer;
pub use explode::List;
pub use plan::{Plan, Summary};
pub use top::Top;
