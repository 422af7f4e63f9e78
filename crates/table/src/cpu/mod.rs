//! Reading rows on the CPU, a cache-sized block at a time and one column after another.
//!
//! The [`Walker`] drives it. `marks` finds where cells end, `block` makes rows and [`Cells`] of
//! that, `items` makes rows of a list's items, `evaluate` runs programs over the rows, and
//! `decimals` is the fast path for a column of short numbers.

mod block;
mod cells;
mod decimals;
mod evaluate;
mod items;
mod marks;
mod walker;

pub use block::Block;
pub use cells::{CellBuffer, Cells};
pub use decimals::{UNPARSED, parse_short_decimals};
pub use evaluate::{Evaluator, write_value};
pub use walker::{LeftOut, Walker};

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
