//! The tests of the group-by, as one program so that they link once.

mod aggregates;
mod common;
mod everyday;
mod properties;
mod reading;
mod resources;
mod samples;
