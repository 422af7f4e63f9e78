//! Delimited text in, and results out. Internal: use the `warpmill` crate.
//!
//! An [`input::Source`] cuts files and pipes into chunks of whole records, for any thread to take.
//! The [`Grammar`] of their [`Dialect`] is a state machine that both devices run. Expressions
//! compile to [`expression::Programs`] over [`Number`]s, which [`cpu`] evaluates a block of rows at
//! a time and the headers in `kernels/` a row to a thread, as set up by [`gpu`]. Results are
//! [`Exact`] values, and [`output`] writes them.

pub mod cpu;
mod dialect;
mod error;
mod exact;
pub mod expression;
pub mod gpu;
pub mod input;
pub mod layout;
mod names;
mod number;
pub mod output;
mod text;

pub use dialect::{Dialect, Grammar, Spaces};
pub use error::{DataError, Error, Result, quoted};
pub use exact::{Exact, Ties};
pub use fsm::Vectors;
pub use names::Names;
pub use number::{Cell, Number, passes};
pub use text::Text;
