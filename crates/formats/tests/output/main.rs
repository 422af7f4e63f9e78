//! The writers, on Arrow arrays of every type.

mod common;
mod files;
mod partitions;
mod samples;
mod text;
