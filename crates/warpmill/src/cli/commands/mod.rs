//! One file for each command.

pub mod agg;
pub mod bzip2;
pub mod completions;
pub mod convert;
pub mod devices;
pub mod explode;
pub mod forest;
pub mod groupby;
pub mod kth;
pub mod quantile;
pub mod scan;
pub mod schema;
pub mod sql;
pub mod stats;
pub mod top;
