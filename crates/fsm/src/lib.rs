//! State machines over bytes, and their parallel scan. Internal: use the `warpmill` crate.
//!
//! A [`Machine`] is a table derived from one readable transition function. What a run of bytes does
//! to it is a [`StateMap`]. Maps compose, so a prefix scan gives every run its true start state
//! with no serial pass (Stehle and Jacobsen, ParPaRaw, arXiv 1905.13415). The [`Scanner`] does that
//! on the GPU and lists the machine's emissions. [`Vectors`] picks the CPU's instructions.

mod cpu;
mod gpu;
pub mod layout;
mod machine;
mod vectors;

pub use crate::gpu::Scanner;
pub use machine::{Machine, StateMap, Step};
pub use vectors::Vectors;
