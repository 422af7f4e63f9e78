//! Exact aggregation by key. Internal: use the `warpmill` crate.
//!
//! A [`Query`] becomes a `plan` of keys, measures and formulas. Threads take chunks, and either
//! aggregate them into small `local` tables (`cpu`) or send them to the `gpu`. Both keep the
//! same entries, whose `totals` are integers and so merge in any order, into the shared `shards`.
//! `scan` drives that within a `pass`, [`run`] makes another if it must, and the [`Answer`] works
//! out each result from exact totals when it is asked for. An entry adds up the values that are at
//! `home`, and is `wide` where those are doubles.
//!
//! Medians and quantiles also need their `held` values, and [`ranks`] asks for those of a whole
//! column. A `distinct` count groups by its values until the scan is over. [`stats`] counts the texts of
//! every column in the same tables. [`shared`] has the steps of a job on many machines.

mod answer;
mod cpu;
mod distinct;
mod gpu;
mod groups;
mod held;
mod home;
mod job;
mod key;
mod layout;
mod local;
mod lookup;
mod pass;
mod plan;
pub mod ranks;
mod scan;
mod shards;
pub mod shared;
pub mod stats;
mod totals;
mod wide;

pub use crate::gpu::time_resident;
pub use answer::Answer;
pub use job::run;
pub use plan::Query;
