//! A user's own state machine, run over any text.
//!
//! A [`Description`] is built in Rust or read from TOML (`file`), and checks out as a [`Checked`]
//! machine with named labels. Either device marks a chunk's emissions, `rows` makes of those what
//! is [`Wanted`], and [`run`] passes that to the writer.

mod description;
mod file;
mod job;
mod rows;

pub use description::{Checked, Description, Rule};
pub use job::{Query, run};
pub use rows::Wanted;
