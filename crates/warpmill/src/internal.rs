//! What the program and the Python package need of this crate's inside. It is no part of the
//! stable interface, and any release may change it.

use clap::Parser;
use exec::Job;
use formats::input::Options;

use crate::Resources;
use crate::cli::flags::InputFlags;
pub use crate::cli::flags::size;
pub use crate::cli::{main, out_of_memory};
pub use crate::files::Destination;

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct Reading {
    #[command(flatten)]
    flags: InputFlags,
}

/// What the command line's input flags mean, or its message about them.
pub fn options(words: &[String]) -> Result<Options, String> {
    let first_line = |error: clap::Error| {
        error
            .to_string()
            .trim_start_matches("error: ")
            .lines()
            .next()
            .unwrap_or_default()
            .to_owned()
    };
    let input = Reading::try_parse_from(words).map_err(first_line)?.flags.open(&[]);
    input.map(|input| input.options).map_err(|error| error.to_string())
}

/// Runs an engine's job within these resources.
pub fn with_job<R>(resources: &Resources, run: impl FnOnce(&Job<'_>) -> R) -> R {
    resources.with_job(run)
}

/// The process's one handle on a GPU.
pub fn open_gpu(ordinal: usize) -> gpu::Result<gpu::Device> {
    Resources::new().open_gpu(ordinal)
}

/// The engine's own error.
pub fn cause(error: crate::Error) -> column::Error {
    error.0
}
