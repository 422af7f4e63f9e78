//! Reads and writes tables. Internal: use the `warpmill` crate.
//!
//! An [`input::Source`] cuts files and pipes into chunks of whole rows, for any thread to take, and
//! finds the types of their columns. The [`stages`] hand those chunks to an operator on either device,
//! and [`output`] writes what comes of them.

pub mod input;
pub mod output;
pub mod resident;
pub mod stages;
