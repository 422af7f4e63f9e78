//! The tests of the group-by, as one program so that they link once.

mod aggregates;
mod arrays;
mod cells;
mod common;
mod compressed;
mod conditions;
mod distinct;
mod doubles;
mod everyday;
mod keys;
mod properties;
mod ranks;
mod reading;
mod resources;
mod samples;
mod stats;
mod typed;
mod wide;
