//! Rows in, and rows out in the same order: selecting, filtering and exploding lists. Internal: use
//! the `warpmill` crate.
//!
//! A [`Query`] becomes a `plan` of programs, one for each output column. Either device turns a chunk
//! into lines of text or into columns (`cpu`, `gpu`), and [`run`] passes those to the writer.
//! With `top`, the rows are only the best ones, in the order of their values.

mod cpu;
mod gpu;
mod job;
mod layout;
mod plan;
mod top;

pub use crate::gpu::time_resident;
pub use job::{hastily, run};
pub use plan::{List, Query, Top};
