//! The operators on whole columns in the GPU's memory. They take tables that a session holds there, and Parquet.
//!
//! Each gives just what the CPU's operator would, or declines and leaves the step to that. Relations pass
//! between the two as they are, since either fetches the columns that it lacks. `pipelines` filter and
//! compute. A group-by works out its `totals`, keeps only the groups that it has `chosen`, and as a rule has
//! the host make `entries` of those. `join`, `tables` and `subquery` have the rest. A scan that starts on the
//! CPU may have the GPU's `takeover`.

mod chosen;
mod entries;
mod frame;
pub mod join;
pub mod pipelines;
pub mod subquery;
pub mod tables;
pub mod takeover;
mod totals;

use std::time::Instant;

use column::Result;
use exec::{Job, Report};
use resident::{Gpu, Stop};

pub use frame::Frame;

/// Has the job's GPU do some work, and notes that in the report under this name. It gives nothing if the work
/// is left to the CPU.
pub(crate) fn attempt<T>(
    job: &Job,
    name: &'static str,
    report: &mut Report,
    work: impl FnOnce(&Gpu) -> resident::Result<T>,
) -> Result<Option<T>> {
    let began = Instant::now();
    let outcome = match job.open_pool() {
        Ok(None) => return Ok(None),
        Ok(Some(pool)) => {
            let gpu = Gpu::new(pool);
            work(&gpu).inspect(|_| report.note_gpu(gpu.device()))
        }
        Err(error) => Err(error.into()),
    };
    match outcome {
        Ok(result) => {
            report.gpu_steps += 1;
            report.phases.push((name, began.elapsed()));
            return Ok(Some(result));
        }
        Err(Stop::Declined(cause)) => report.declined.push(cause),
        Err(Stop::Gpu(gpu::Error::OutOfMemory(_))) => report.declined.push("too little GPU memory"),
        Err(Stop::Gpu(error)) if job.needs_gpu() => return Err(error.into()),
        Err(Stop::Gpu(error)) => report.notices.push(format!("{error}; the CPU did the rest")),
    }
    Ok(None)
}

/// Leaves a step to the CPU if a part of it has failed there. The CPU then meets the error in its own order.
fn or_decline<T>(outcome: Result<T>) -> resident::Result<T> {
    outcome.or(resident::decline("a step that fails"))
}
