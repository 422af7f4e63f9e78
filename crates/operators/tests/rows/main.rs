//! The tests of the conversion, as one program so that they link once.

mod common;
mod compressed;
mod exchange;
mod expressions;
mod faults;
mod files;
mod fuzz;
mod json;
mod layout;
mod lists;
mod parquet;
mod properties;
mod samples;
mod sifting;
mod texts;
mod top;
mod types;
mod warnings;
