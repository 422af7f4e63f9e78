//! Exact aggregation by key. Internal: use the `warpmill` crate.
//!
//! A [`Query`] becomes a `plan` of keys, measures and formulas. Threads take chunks, and either
//! aggregate them into small `groups` of their own (`cpu`) or send them to the `gpu`. Both keep the
//! same entries, whose `totals` are integers and so merge in any order, into the shared `shards`.
//! `scan` drives that, [`run`] drives it again if it must, and the [`Answer`] works out each result
//! from exact totals when it is asked for.

mod answer;
mod cpu;
mod gpu;
mod groups;
mod job;
mod key;
mod layout;
mod lookup;
mod plan;
mod scan;
mod shards;
mod totals;

pub use crate::gpu::time_resident;
pub use answer::Answer;
pub use job::run;
pub use plan::Query;
