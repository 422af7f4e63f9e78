//! The tests of the command line and library, as one program so that they link once.

mod access;
mod advice_input;
mod advice_queries;
mod bzip2;
mod bzip2_lines;
mod commands;
mod common;
mod destination;
mod drivers;
mod faults;
mod folders;
mod forest;
mod library;
mod manual;
mod memory;
mod partitions;
mod schema;
mod selection;
mod sql;
mod terminal;
