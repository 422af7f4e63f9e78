//! What the program, its tests and the Python package need of this crate's inside. It is no part of the
//! stable interface, and any release may change it.

use exec::Job;
use formats::input::Options;
use formats::output::Style;

pub use crate::cli::{main, out_of_memory};
pub use crate::files::{Destination, TableFile};
pub use crate::read_options::{column_type, one_byte, set_option, size, typed_columns};
pub use crate::resources::adopt_gpu;
pub use crate::statements::run_script;
use crate::{Input, Output, Resources};

/// How an input is to be read, as the engines take it.
pub fn options_of(input: Input) -> Options {
    input.options
}

/// How an output is to be written, as the engines take it.
pub fn style_of(output: &Output) -> Style {
    output.style()
}

/// These resources, as the engines take them.
pub fn job_of(resources: &Resources) -> Job {
    resources.job()
}

/// The same resources for many jobs, with the cores counted once.
pub fn with_counted_threads(resources: &Resources) -> Resources {
    resources.with_counted_threads()
}

/// The number of the GPU that a job with these resources would use.
pub fn ordinal_of(resources: &Resources) -> usize {
    resources.ordinal()
}

/// The process's one handle on a GPU.
pub fn open_gpu(ordinal: usize) -> gpu::Result<gpu::Device> {
    Resources::new().open_gpu(ordinal)
}

/// The engine's own error.
pub fn cause(error: crate::Error) -> column::Error {
    error.0
}
