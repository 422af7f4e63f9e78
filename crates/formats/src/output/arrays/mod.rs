//! Arrow arrays of any type, on their way to a file or to the caller.
//!
//! An array may have another layout than its field says: views or a dictionary for plain text, for
//! one. [`Picks`] sees through that to the values. On it stand `size`, which measures them, and
//! `canonical`, which lays them out in the field's type.

mod batch;
mod canonical;
mod dictionary;
mod picks;
mod size;

pub use batch::Batch;
pub(super) use canonical::Canonical;
pub(super) use picks::Picks;
pub(super) use size::size_of_values;
