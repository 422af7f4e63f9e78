//! What passes between SQL's operators. A [`Relation`] is a table whose columns may be `stored` in
//! temporary files, in `parts`. A `collector` makes one from batches, and keeps it in memory if it fits.
//! A `spiller` makes one that is known not to. `moving` takes columns to the GPU and back, and `spelling`
//! compares a column with the cells that it was read from.

mod collector;
mod moving;
mod parts;
mod spelling;
mod spiller;
mod stack;
mod stored;

pub(crate) use collector::Collector;
pub use collector::Thin;
pub use spelling::is_spelled_plainly;
pub(crate) use spiller::Spiller;
pub use stack::stack;
pub use stored::Relation;
pub(crate) use stored::spread;
