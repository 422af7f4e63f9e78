//! Trees on the CPU. A thread grows whole trees, and applies all trees to its own rows.

pub mod apply;
pub mod grow;
