//! Trees on a GPU. They are grown in batches that fit its memory, and applied one at a time.

pub mod apply;
pub mod grow;

use gpu::{Device, Kernel, Result};

use crate::layout::{APPLY_THREADS, ApplyArguments, GrowArguments, LARGE_THREADS};

/// Loads the modules that grow and apply trees.
pub fn load_kernels(device: &Device) -> Result<()> {
    Kernel::<GrowArguments>::load(device, &grow::MODULE, "plant_trees", LARGE_THREADS)?;
    Kernel::<ApplyArguments>::load(device, &apply::MODULE, "apply_tree", APPLY_THREADS).map(drop)
}
