//! Exact aggregation by key.
//!
//! A [`Query`] becomes a `plan` of keys, measures and expressions over groups. Threads take chunks, and either
//! aggregate them into small `local` tables (`cpu`) or send them to the `gpu`. Both keep the
//! same entries, whose `totals` are integers and so merge in any order, into the shared `shards`.
//! A row finds its entry by `lookup`, or else among the `misses`. Entries merge as `incoming` ones.
//! `scan` drives that within a `pass`, `run` makes another if it must, and the `answer` works
//! out each result from exact totals when it is asked for. An entry adds up the values that are at
//! `home`, which may be `doubles`.
//!
//! Medians and quantiles also need their `held` values, and [`ranks`] asks for those of a whole
//! column. A `distinct` count groups by its values until the scan is over, and a profile counts its keys `apart`.
//! What outgrows the memory is `saved`, and such a `spilled` job finishes its groups in `waves`.
//! [`shared`] has the steps of a job on many machines.

pub(crate) mod answer;
pub(crate) mod apart;
mod cpu;
mod distinct;
mod doubles;
pub(crate) mod gpu;
pub(crate) mod groups;
mod held;
pub(crate) mod home;
mod incoming;
mod job;
pub(crate) mod key;
pub(crate) mod layout;
mod local;
mod log;
mod lookup;
mod misses;
pub(crate) mod pass;
pub(crate) mod plan;
pub mod ranks;
mod saved;
pub(crate) mod scan;
pub(crate) mod segments;
pub(crate) mod shards;
pub mod shared;
mod spilled;
mod state;
pub(crate) mod totals;
mod waves;

pub(crate) use job::run;
pub use plan::{Parsed, Query};
