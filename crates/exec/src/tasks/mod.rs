//! Work that comes as tasks, whose results are given in order, whoever did them.
//!
//! The owner of a [`TaskQueue`] pushes tasks of some [`TaskKind`] and takes their results. `pending`
//! has the rules for who may take which, and `work` the steps of the threads. [`map_in_order`] is for
//! tasks that are all known at the start, and a [`ThreadQueue`] for plain functions.

mod kind;
mod map;
mod on_threads;
mod pending;
mod queue;
mod work;

pub use kind::{BatchSize, TaskKind};
pub use map::{each_in_order, map_in_order};
pub use on_threads::ThreadQueue;
pub use queue::TaskQueue;
