//! Tables in, and results out. Internal: use the `warpmill` crate.
//!
//! An [`input::Source`] cuts files and pipes into chunks of whole records, for any thread to take.
//! The [`Grammar`] of their [`Dialect`] is a state machine that both devices run, as is that of a
//! `list`. Expressions compile to [`expression::Programs`] over [`Number`]s, [`time`]s and texts,
//! which [`cpu`] evaluates a block of rows at a time and the headers in `kernels/` a row to a
//! thread, as set up by [`gpu`]. A [`job`] shares the chunks among the devices, and [`output`]
//! writes what comes of them. Results are [`Exact`], and so are those that follow from a [`rank`].

pub mod cpu;
mod dialect;
mod error;
mod exact;
pub mod expression;
pub mod gpu;
mod identity;
pub mod input;
pub mod job;
mod kind;
pub mod layout;
mod list;
mod names;
mod notation;
mod number;
pub mod output;
pub mod rank;
mod text;
pub mod time;

pub use dialect::{Dialect, Grammar, Misquoted, Spaces};
pub use error::{DataError, Error, Result, quoted};
pub use exact::{Exact, Ties};
pub use fsm::Vectors;
pub use identity::Identity;
pub use kind::Kind;
pub use names::Names;
pub use number::{Cell, Need, Number, passes};
pub use text::Text;
