//! SQL, from its text to the operators. Internal: use the `warpmill` crate.
//!
//! Text is parsed into [`Statement`]s, which a [`Session`] runs. A query takes three steps:
//!
//! 1. `bind` finds its tables in the `catalog` and its columns in their `input`, and gives a tree of
//!    `node`s. A `fault` there has its place in the text.
//! 2. `push` moves each condition down the tree, as far as it keeps its meaning. `share` finds the tables
//!    that need only be worked out once.
//! 3. `run` fuses what it can into the pipelines of the other commands, and has the operators on whole
//!    tables do the rest. `explain` shows the tree instead. If the GPU fails, the CPU has its `takeover`.
//!
//! An [`Arrangement`] builds such a tree for `convert --sort`.

mod arrangement;
mod bind;
mod catalog;
mod explain;
mod fault;
mod input;
mod node;
mod push;
mod run;
mod session;
mod share;
mod statement;
mod takeover;

pub use arrangement::Arrangement;
pub use catalog::SetOption;
pub use run::Context;
pub use session::Session;
pub use statement::{CopyTarget, Statement};
