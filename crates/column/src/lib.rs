//! Types, values and the rows that hold them. Internal: use the `warpmill` crate.
//!
//! A value has a [`Kind`]. It is a [`Number`], a [`Wide`] decimal, a [`time`] or text, and a result is [`Exact`], also one
//! that follows from a [`rank`]. Work is done on a [`Block`] of rows at a time, which gives each
//! column's [`Cells`]. The rows of text stay unparsed until then: the [`Grammar`] of their
//! [`Dialect`] is a state machine that both devices run, and `marks` finds where their cells end.
//! Lines of [`json`] are text too. Typed rows are a [`Batch`] of Arrow's [`arrays`].

pub mod array_access;
pub mod arrays;
mod batch;
mod block;
pub mod cell_text;
mod cells;
mod decimals;
pub mod dialect;
mod digits;
mod error;
mod exact;
mod fault;
mod identity;
mod items;
pub mod json;
mod kind;
mod lanes;
pub mod layout;
mod marks;
pub mod names;
pub mod notation;
mod number;
pub mod rank;
mod records;
mod shape;
mod splitter;
pub mod text;
pub mod time;
mod type_name;
mod value;
mod wide;
mod words;

pub use batch::{Batch, Batches, Rows, Slicer};
pub use block::Block;
pub use cells::{CellBuffer, Cells};
pub use decimals::{UNPARSED, parse_short_decimals};
pub use dialect::{Dialect, Grammar, Misquoted, Spaces};
pub use error::{DataError, Error, Result, quoted};
pub use exact::{Exact, Ties};
pub use fault::{Cause, Fault};
pub use fsm::Vectors;
pub use identity::Identity;
pub use items::Items;
pub use kind::Kind;
pub use lanes::{bits_of_flags, odd_prefixes};
pub use names::Names;
pub use number::{Cell, Need, Number, passes};
pub use shape::{Shape, Widths};
pub use splitter::Splitter;
pub use text::Text;
pub use type_name::{type_name, unit_name};
pub use value::{Value, read_bool, write_value};
pub use wide::{AsDouble, DOUBLE_DIGITS, MOST_DIGITS, SHORT_LIMIT, Wide, too_many_digits};
pub use words::Words;

/// Asks for the cache line of `item`.
#[inline(always)]
pub fn prefetch<T>(item: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has this instruction, and it has no effect on memory.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch(std::ptr::from_ref(item).cast(), _MM_HINT_T0);
    }
    let _ = item;
}
