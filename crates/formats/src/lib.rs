//! Reads and writes tables. Internal: use the `warpmill` crate.
//!
//! An [`input::Source`] cuts files and pipes into chunks of whole rows, for any thread to take, and
//! finds the types of their columns. The [`stages`] hand those chunks to an operator on either device,
//! or to the CPU once the GPU has [`sifted`] them, and [`output`] writes what comes of them.
//! A `machine` of the user's own reads text that is no table.

pub mod input;
mod layout;
#[cfg(feature = "machine")]
pub mod machine;
pub mod output;
pub mod preloaded;
pub mod sifted;
pub mod stages;
