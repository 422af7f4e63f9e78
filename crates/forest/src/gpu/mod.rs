//! Trees on a GPU. They are grown in batches that fit its memory, applied one at a time, and explained many
//! at a time.

pub mod apply;
mod arena;
pub mod explain;
pub mod grow;
pub mod matrix;

use gpu::{Device, Kernel, Result};

use crate::layout::{
    APPLY_THREADS, ApplyArguments, ExplainArguments, GrowArguments, LARGE_THREADS,
};

/// Loads the modules that grow, apply and explain trees.
pub fn load_kernels(device: &Device) -> Result<()> {
    Kernel::<GrowArguments>::load(device, &grow::MODULE, "plant_trees", LARGE_THREADS)?;
    Kernel::<ExplainArguments>::load(device, &explain::MODULE, "add_walks", APPLY_THREADS)?;
    Kernel::<ApplyArguments>::load(device, &apply::MODULE, "apply_tree", APPLY_THREADS).map(drop)
}
