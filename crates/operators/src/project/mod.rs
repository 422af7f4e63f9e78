//! Filters rows and works out their output columns.
//!
//! A [`Projection`] has a program for each of those. Either device turns a chunk into lines of text or
//! into columns (`cpu`, `gpu`), and [`stream`] passes those to the writer in order.

mod arrays;
pub mod cpu;
pub mod gpu;
mod layout;
mod precision;
mod projection;
mod stream;

pub use projection::{Outputs, Projection, Typing};
pub use stream::stream;
