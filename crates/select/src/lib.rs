//! Exact k-th values, quantiles and top-k. Internal: use the `warpmill` crate.
//!
//! A [`Selector`] answers for [`Values`] on the host or on a GPU, whole or in [`Segments`]. Values
//! become unsigned keys that sort the same way. In a long array a sample brackets the wanted ranks,
//! and one read counts and keeps the keys in those `windows`. For many ranks, one read counts in a
//! `grid` and another keeps. `ranks` narrows them from there by radix select, which also bounds the
//! work when the sample misleads. It and `top` drive either device through the same few `passes`.
//! A [`Method`] says which ranks a quantile needs, and `weighted` has those that take a sort.
//!
//! Shorter segments go many at a time. On a GPU the same kernels serve [`TensorRows`], whose answers stay there.

mod bins;
mod coding;
mod cpu;
mod gpu;
mod grid;
mod layout;
mod method;
mod passes;
mod ranks;
mod selector;
mod sketch;
mod top;
mod values;
mod weighted;
mod windows;
mod work;

pub use self::gpu::{Asked, Axis, TensorRows, load_kernels};
pub use coding::{Bfloat16, Element, Float16, Order};
pub use method::{METHODS, Method, Position, constants, interpolate, position};
pub use passes::{Tuning, sample_index, sample_size};
pub use selector::{Nans, Neighbours, Selector};
pub use values::{Segments, Values};
pub use weighted::weighted_quantiles;

/// Why a selection has no answer.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// A K that is 0, or past the count of values.
    #[error("K is {k}, but {}", valid_ranks(*count))]
    Rank {
        /// What was asked for.
        k: u64,
        /// How many values there are, in the shortest segment if there are several.
        count: u64,
    },
    /// A P outside 0 to 1.
    #[error("P is {0}, but it must be from 0 to 1")]
    Fraction(f64),
    /// Segments that do not fit the values.
    #[error("{0}")]
    Segments(String),
    /// Weights that cannot be used.
    #[error("{0}")]
    Weights(String),
    /// The GPU failed.
    #[error(transparent)]
    Gpu(#[from] ::gpu::Error),
}

fn valid_ranks(count: u64) -> String {
    match count {
        0 => "there are no values".into(),
        _ => format!("it must be from 1 to {count}, the number of values"),
    }
}

/// A result whose error is a selection's.
pub type Result<T> = std::result::Result<T, Error>;
