//! The tests of the command line and library, as one program so that they link once.

mod commands;
mod common;
mod destination;
mod library;
mod manual;
mod selection;
