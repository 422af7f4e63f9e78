//! Forests on raw files. `read` gives the columns that a job uses a piece at a time, [`train`] holds
//! them all, and [`predict`] and [`score`] work on one `batch` of rows after another. They read as `habits` says.

mod batch;
mod habits;
mod predict;
mod read;
mod score;
mod train;

use gpu::Device;
use table::Result;
use table::job::{Job, Target};

pub use predict::{Prediction, predict};
pub use score::{Scores, score};
pub use train::{Task, Trained, Training, train};

/// The GPU that a job's trees are for. These kernels have passed only in the emulator, so that is
/// one that was asked for by name.
fn gpu_of(job: &Job<'_>) -> Result<Option<Device>> {
    match job.target {
        Target::Gpu(open) => Ok(Some(open()?.with_budget(job.gpu_memory.unwrap_or(usize::MAX)))),
        _ => Ok(None),
    }
}
