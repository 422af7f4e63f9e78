//! Exact aggregation by key. Internal: use the `warpmill` crate.
//!
//! A [`Query`] becomes a `plan` of keys, measures and formulas. Threads take chunks, and either
//! aggregate them into small `groups` of their own (`cpu`) or send them to the `gpu`. Both keep the
//! same entries, whose `totals` are integers and so merge in any order, into the shared `shards`.
//! `scan` drives that within a `pass`, [`run`] makes another if it must, and the [`Answer`] works
//! out each result from exact totals when it is asked for.
//!
//! Medians and quantiles also need their `held` values, and [`ranks`] asks for those of a whole
//! column. A `distinct` count is one more key until the scan is over. [`stats`] counts the texts of
//! every column in the same tables. [`shared`] has the steps of a job on many machines.

mod answer;
mod cpu;
mod distinct;
mod gpu;
mod groups;
mod held;
mod job;
mod key;
mod layout;
mod lookup;
mod pass;
mod plan;
pub mod ranks;
mod scan;
mod shards;
pub mod shared;
pub mod stats;
mod totals;

pub use crate::gpu::time_resident;
pub use answer::Answer;
pub use job::run;
pub use plan::Query;
