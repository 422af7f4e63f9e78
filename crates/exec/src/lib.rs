//! Runs jobs on threads and on a GPU. Internal: use the `warpmill` crate.
//!
//! A [`Job`] is the resources that a job may use. The [`Scheduler`] runs any [`Work`] on them: its
//! threads take steps, its `queue` keeps their outputs in order, and its [`Accelerator`] starts the
//! GPU once the [`cost`] model says that this pays. A [`Report`] tells how it went. What does not
//! fit its [`Memory`] goes to temporary files.
//!
//! Three kinds of work are here. A [`Stage`] takes the chunks of an input. A [`TaskQueue`] takes the
//! tasks that its owner pushes, and [`map_in_order`] a count of tasks that is known beforehand.

mod accelerator;
mod cores;
pub mod cost;
mod interrupt;
mod job;
mod memory;
mod monitor;
mod queue;
mod report;
mod rest;
mod scheduler;
mod slot;
mod spill_file;
mod stage;
mod takeover;
mod tasks;
mod threads;

pub use accelerator::Accelerator;
pub use cores::{Core, Cores};
pub use interrupt::Interrupt;
pub use job::{Job, Opener, Progress, Target, Tuning};
pub use memory::{Extent, Memory};
pub use monitor::Monitor;
pub use report::Report;
pub use scheduler::{Demand, Finished, Flow, Scheduler, Work};
pub use slot::{InputSlot, SLOT_EXTRA, open_with_ring};
pub use stage::{Decoder, ENGINES, Stage, Turn, run_in_order};
pub use takeover::Takeover;
pub use tasks::{BatchSize, TaskKind, TaskQueue, ThreadQueue, each_in_order, map_in_order};
pub use threads::{ThreadPool, thread_pool};
