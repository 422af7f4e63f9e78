//! One file for each command.

pub mod agg;
pub mod completions;
pub mod devices;
pub mod groupby;
